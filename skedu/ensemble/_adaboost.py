"""AdaBoost: each learner is fitted with more weight on the rows that the last one got wrong."""

import math
from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, MetaEstimatorMixin, RegressorMixin, clone, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skedu._core.params import NONE, RANDOM_STATE, VERBOSE, has_methods, integer, one_of, real
from skedu._core.probabilities import logarithm
from skedu._core.progress import IterativeEstimator, Progress, iterative_fit_method
from skedu._core.weights import check_sample_weight
from skedu.activations import softmax
from skedu.ensemble._inputs import check_table, learn_targets, with_input_tags_of
from skedu.ensemble._learners import leaf_predictions, weak_learner
from skedu.ensemble._members import ballots, class_positions, is_own_tree
from skedu.tree import DecisionTreeClassifier, DecisionTreeRegressor
from skedu.tree._base import draw_seeds
from skedu.tree._docs import with_shared_docs
from skedu.tree._stack import Stack, add_predictions, are_small, as_stacks, leaves_by_tree

_documented = with_shared_docs(
    rounds="""\
    n_estimators : int, default=50
        The most rounds. A learner without errors, or no better than chance, ends the fit early.
    learning_rate : float, default=1.0
        A factor on each learner's say.""",
    running="""\
    random_state : int or RandomState, default=None
        Seeds the learners, and the draws of rows.
    verbose : int, default=0
        If positive, show a progress bar.""",
    fitted="""\
    estimators_ : list of estimators
        The learners.
    estimator_ : estimator
        The unfitted learner.
    estimator_weights_, estimator_errors_ : ndarray of shape (n_estimators,)
        Each learner's say and weighted error; 0 and 1 for rounds that were not run.
    feature_importances_ : ndarray of shape (n_features,)
        The learners' importances, averaged by their say.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        The columns' names, if X had any.""",
)


class BaseAdaBoost(MetaEstimatorMixin, IterativeEstimator):
    """The rounds, which differ between classes and numbers only in how a learner is judged."""

    _rules = {
        "estimator": has_methods("fit", "predict") | NONE,
        "n_estimators": integer(at_least=1),
        "learning_rate": real(above=0),
        "random_state": RANDOM_STATE,
        "verbose": VERBOSE,
    }
    _default_estimator: ClassVar[Any]

    estimator: Any
    n_estimators: int
    learning_rate: float
    random_state: Any
    classes_: np.ndarray
    estimators_: list[Any]
    estimator_weights_: np.ndarray

    def _losses(self, y: np.ndarray, found: np.ndarray) -> np.ndarray:
        """How wrong a learner is on each row, from 0 to 1."""
        raise NotImplementedError

    def _say(self, error: float) -> float:
        """A learner's weight in the vote: 0 or less if it is no better than chance."""
        n_wrong_classes = max(len(getattr(self, "classes_", ())) - 1, 1)
        odds = (1 - error) / error * n_wrong_classes
        return self.learning_rate * math.log(odds) if odds > 1 + 1e-12 else 0.0

    @iterative_fit_method
    @with_shared_docs
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the learners, one after another.

        Parameters
        ----------
        {fit}

        Returns
        -------
        self
            The fitted booster.
        """
        table = check_table(self, X, reset=True)
        _, targets = learn_targets(self, y, table.shape[0])
        if is_classifier(self):
            self.n_classes_ = len(self.classes_)
        weight = check_sample_weight(sample_weight, len(targets))
        self.estimator_ = clone(
            self._default_estimator if self.estimator is None else self.estimator
        )
        learner = weak_learner(self, table, targets, weight, resample=not is_classifier(self))

        weight, total = learner.weight, learner.weight.sum()
        seeds = draw_seeds(self.random_state, self.n_estimators)
        rounds: list[tuple[Any, float, float]] = []
        log_bound = 0.0
        with Progress(
            self, X, y, total=len(seeds), sample_weight=sample_weight, task_name="round"
        ) as progress:
            for k in progress:
                member, found = learner.fit(weight, seeds[k])
                losses = self._losses(learner.y, found)
                error = float(np.einsum("i,i", weight, losses) / total)
                say = self._say(error) if error else 1.0
                if not say and rounds:
                    break
                if not say and is_classifier(self):
                    raise ValueError(
                        "The first learner is no better than random, so there is nothing to boost. "
                        "Use a stronger estimator, such as a deeper tree."
                    )
                rounds.append((member, say or 1.0, error))

                # Equal to exp(say * losses) once the total is restored, and it cannot overflow.
                weight = weight * np.exp(np.maximum(say * (losses - 1), -600))
                log_bound += say / 2 + math.log(weight.sum() / total)
                weight *= total / weight.sum()
                loss = math.exp(min(log_bound, 700))
                progress.record(lambda: self._attributes(rounds), loss=loss, error=error, say=say)
                if not (error and say):
                    break
            self.__dict__.update(self._attributes(rounds))
        return self

    def _attributes(self, rounds: list[tuple[Any, float, float]]) -> dict[str, Any]:
        members, says, errors = zip(*rounds, strict=True)
        n_unused = self.n_estimators - len(rounds)
        return {
            "estimators_": list(members),
            "estimator_weights_": np.array(says + (0.0,) * n_unused),
            "estimator_errors_": np.array(errors + (1.0,) * n_unused),
        }

    def _read(self, X: Any) -> Any:
        """X for the learners. skedu's trees all read it in the same way, so one does for all."""
        X = check_table(self, X, reset=False)
        return self.estimators_[0]._check_features(X) if is_own_tree(self.estimator_) else X

    def _predictions(self, X: Any) -> Iterator[np.ndarray]:
        """Each learner's numbers, or the positions of its classes."""
        X = self._read(X)
        if is_own_tree(self.estimator_):
            trees = [member.tree_ for member in self.estimators_]
            for tree, leaves in zip(trees, leaves_by_tree(as_stacks(trees), X), strict=True):
                yield leaf_predictions(tree, leaves, is_classifier(self))
        else:
            for member in self.estimators_:
                found = np.ravel(member.predict(X))
                yield class_positions(self.classes_, found) if is_classifier(self) else found

    @with_shared_docs
    def staged_score(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Iterator[float]:
        """Give the accuracy or R² after each round.

        Parameters
        ----------
        {X}
        y : array-like of shape (n_samples,)
            Their true targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights.

        Yields
        ------
        float
            The score.
        """
        metric = accuracy_score if is_classifier(self) else r2_score
        return (metric(y, found, sample_weight=sample_weight) for found in self.staged_predict(X))

    @property
    def feature_importances_(self) -> np.ndarray:
        """The learners' importances, averaged by their say."""
        check_is_fitted(self)
        importances = [member.feature_importances_ for member in self.estimators_]
        return np.average(importances, axis=0, weights=self.estimator_weights_[: len(importances)])

    def __sklearn_tags__(self) -> Tags:
        member = self._default_estimator if self.estimator is None else self.estimator
        return with_input_tags_of([member], super().__sklearn_tags__())


@_documented
class AdaBoostClassifier(ClassifierMixin, BaseAdaBoost):
    """A weighted vote of learners, each fitted to the rows that the earlier ones got wrong.

    A round (SAMME, for K classes) fits a learner to the weighted rows, and then::

        error = the share of the weight on the rows that it gets wrong
        say = learning_rate * (log((1 - error) / error) + log(K - 1))
        w = w * exp(say) for those rows, and all weights are scaled back to their first total

    Parameters
    ----------
    estimator : classifier, default=None
        The weak learner; None is a tree with one split. If it takes no `sample_weight`, it is
        fitted on rows drawn by their weights.
    {rounds}
    {running}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    n_classes_ : int
        Their number.
    history_ : dict of ndarray
        For each round, the learner's "error" and "say", and "loss", the mean of
        ``exp((say of the wrong learners - say of the right ones) / 2)``, which bounds the
        training error.
    {fitted}

    Examples
    --------
    >>> from skedu.ensemble import AdaBoostClassifier
    >>> X, y = [[1], [2], [3], [4], [5], [6]], ["a", "a", "b", "b", "a", "a"]
    >>> AdaBoostClassifier(n_estimators=3).fit(X, y).predict(X).tolist()
    ['a', 'a', 'b', 'b', 'a', 'a']
    """

    _default_estimator = DecisionTreeClassifier(max_depth=1)

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.verbose = verbose

    def _losses(self, y: np.ndarray, found: np.ndarray) -> np.ndarray:
        return (found != y).astype(float)

    def _staged_tallies(self, X: Any) -> Iterator[np.ndarray]:
        """The say behind each class so far, in one array that each round adds to."""
        for k, found in enumerate(self._predictions(X)):
            if k == 0:
                tally = np.zeros((len(found), self.n_classes_))
                row_starts = np.arange(0, tally.size, self.n_classes_)
            tally.ravel()[row_starts + found] += self.estimator_weights_[k]
            yield tally

    def _staged_votes(self, X: Any) -> Iterator[np.ndarray]:
        """Each class's share of the say so far."""
        for k, tally in enumerate(self._staged_tallies(X)):
            yield tally / self.estimator_weights_[: k + 1].sum()

    def _votes(self, X: Any) -> np.ndarray:
        """The last of `_staged_votes`. Small trees give it in one pass."""
        check_is_fitted(self)
        says = self.estimator_weights_[: len(self.estimators_)]
        if is_own_tree(self.estimator_) and are_small(trees := [m.tree_ for m in self.estimators_]):
            X, stack = self._read(X), Stack.of(trees)
            stack = stack._replace(values=ballots(stack.values.argmax(axis=1), self.n_classes_))
            tally = add_predictions(
                [stack.scaled(says)], X, np.zeros((X.shape[0], self.n_classes_))
            )
        else:
            *_, tally = self._staged_tallies(X)
        return tally / says.sum()

    def _decision(self, votes: np.ndarray) -> np.ndarray:
        """A vote counts 1 for its class and ``-1 / (K - 1)`` for each of the others."""
        scores = (self.n_classes_ * votes - 1) / max(self.n_classes_ - 1, 1)
        return scores[:, 1] - scores[:, 0] if self.n_classes_ == 2 else scores

    def _probabilities(self, votes: np.ndarray) -> np.ndarray:
        return softmax(votes * self.n_classes_ / max(self.n_classes_ - 1, 1) ** 2)

    @with_shared_docs
    def predict(self, X: Any) -> np.ndarray:
        """Predict the class with the most say behind it.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels.
        """
        winners = self._votes(X).argmax(axis=1)
        return self.classes_[winners]

    @with_shared_docs
    def decision_function(self, X: Any) -> np.ndarray:
        """Give the weighted vote.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            The lead of the second class, or a score for each of more than two.
        """
        return self._decision(self._votes(X))

    @with_shared_docs
    def predict_proba(self, X: Any) -> np.ndarray:
        """Give the softmax of the weighted vote, which ranks rows but is not calibrated.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        return self._probabilities(self._votes(X))

    @with_shared_docs
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Give the logarithm of `predict_proba`.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        return logarithm(self.predict_proba(X))

    @with_shared_docs
    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Predict after each round.

        Parameters
        ----------
        {X}

        Yields
        ------
        ndarray of shape (n_samples,)
            Labels.
        """
        return (self.classes_[votes.argmax(axis=1)] for votes in self._staged_votes(X))

    @with_shared_docs
    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """Give `decision_function` after each round.

        Parameters
        ----------
        {X}

        Yields
        ------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            Scores.
        """
        return map(self._decision, self._staged_votes(X))

    @with_shared_docs
    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """Give `predict_proba` after each round.

        Parameters
        ----------
        {X}

        Yields
        ------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        return map(self._probabilities, self._staged_votes(X))


@_documented
class AdaBoostRegressor(RegressorMixin, BaseAdaBoost):
    """A weighted median of learners, each fitted to the rows that the earlier ones missed most.

    A round (AdaBoost.R2) fits a learner to rows drawn by their weights, and then::

        L = each row's error as a share of the largest, put through `loss`
        error = the weighted mean of L
        say = learning_rate * log((1 - error) / error)
        w = w * exp(say * L), and all weights are scaled back to their first total

    Parameters
    ----------
    estimator : regressor, default=None
        The weak learner; None is a tree of depth 3.
    {rounds}
    loss : {"linear", "square", "exponential"}, default="linear"
        Takes L as it is, as ``L**2`` or as ``1 - exp(-L)``.
    {running}

    Attributes
    ----------
    history_ : dict of ndarray
        For each round, the learner's "error" and "say", and "loss", the mean over the rows of
        ``exp(sum(say * (L - 1/2)))``.
    {fitted}

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from skedu.ensemble import AdaBoostRegressor
    >>> X, y = make_friedman1(600, random_state=0)
    >>> AdaBoostRegressor(random_state=0).fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.7
    True
    """

    _rules = BaseAdaBoost._rules | {"loss": one_of("linear", "square", "exponential")}
    _default_estimator = DecisionTreeRegressor(max_depth=3)

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        loss: str = "linear",
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.loss = loss
        self.random_state = random_state
        self.verbose = verbose

    def _losses(self, y: np.ndarray, found: np.ndarray) -> np.ndarray:
        errors = np.abs(found - y)
        errors /= errors.max() or 1.0
        if self.loss == "exponential":
            return -np.expm1(-errors)
        return errors**2 if self.loss == "square" else errors

    def _median(self, predictions: np.ndarray) -> np.ndarray:
        """For each row, the least prediction that has half of the say at or below it."""
        order = predictions.argsort(axis=1)
        below = self.estimator_weights_[order].cumsum(axis=1)
        middle, rows = (below >= below[:, -1:] / 2).argmax(axis=1), np.arange(len(order))
        return predictions[rows, order[rows, middle]]

    @with_shared_docs
    def predict(self, X: Any) -> np.ndarray:
        """Predict the learners' weighted median.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples,)
            Predictions.
        """
        return self._median(np.stack(list(self._predictions(X)), axis=1))

    @with_shared_docs
    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Predict after each round.

        Parameters
        ----------
        {X}

        Yields
        ------
        ndarray of shape (n_samples,)
            Predictions.
        """
        predictions = np.stack(list(self._predictions(X)), axis=1)
        return (self._median(predictions[:, : k + 1]) for k in range(predictions.shape[1]))
