"""Bagging: copies of any estimator, each fitted to its own draw of rows and columns."""

from typing import Any, ClassVar, Self

import joblib
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, MetaEstimatorMixin, RegressorMixin, clone, is_classifier
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skedu._core.base import Estimator, fit_method
from skedu._core.params import (
    BOOLEAN,
    N_JOBS,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    has_methods,
    integer,
    real,
)
from skedu._core.probabilities import logarithm
from skedu._core.weights import check_sample_weight
from skedu.ensemble._bags import RowDraws, draw_columns, fit_member
from skedu.ensemble._inputs import (
    check_table,
    learn_targets,
    merge_by_content,
    take_columns,
    take_rows,
    with_input_tags_of,
)
from skedu.ensemble._members import (
    ballots,
    class_positions,
    in_all_classes,
    in_parallel,
    is_own_tree,
)
from skedu.ensemble._out_of_bag import average_out_of_bag, scored_rows
from skedu.ensemble._routing import route, router
from skedu.ensemble._sampling import Urn
from skedu.tree import DecisionTreeClassifier, DecisionTreeRegressor
from skedu.tree._base import FRACTION, draw_seeds
from skedu.tree._docs import with_shared_docs
from skedu.tree._stack import add_predictions, as_stacks

_documented = with_shared_docs(
    parameters="""\
    estimator : estimator, default=None
        The model to copy. None is a decision tree.
    n_estimators : int, default=10
        The number of members.
    max_samples : int or float, default=None
        How many rows each member draws, or what share of them. None is as many as there are.
    max_features : int or float, default=1.0
        How many columns each member draws, or what share of them.
    bootstrap : bool, default=True
        Whether rows are drawn with replacement, with their weights as chances.
    bootstrap_features : bool, default=False
        Whether columns are drawn with replacement.
    oob_score : bool, default=False
        Score each row by the members that did not draw it.
    warm_start : bool, default=False
        Keep the members of the last fit, and add more up to `n_estimators`.
    n_jobs : int, default=None
        How many workers share the members. The model does not depend on it.
    random_state : int or RandomState, default=None
        Seeds the draws and the members.
    verbose : int, default=0
        If positive, joblib reports its progress.""",
    fitted="""\
    estimators_ : list of estimators
        The members.
    estimator_ : estimator
        The unfitted model.
    estimators_samples_, estimators_features_ : list of ndarray
        The rows and the columns that each member drew.
    oob_score_ : float
        With `oob_score`, the score over the rows that some member left out.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        The columns' names, if X had any.""",
)


class BaseBagging(MetaEstimatorMixin, Estimator):
    """What the classifier and the regressor share."""

    _rules = {
        "estimator": has_methods("fit", "predict") | NONE,
        "n_estimators": integer(at_least=1),
        "max_samples": integer(at_least=1) | real(above=0) | NONE,
        "max_features": integer(at_least=1) | FRACTION,
        "bootstrap": BOOLEAN,
        "bootstrap_features": BOOLEAN,
        "oob_score": BOOLEAN,
        "warm_start": BOOLEAN,
        "n_jobs": N_JOBS,
        "random_state": RANDOM_STATE,
        "verbose": VERBOSE,
    }
    _default_estimator: ClassVar[Any]

    estimators_: list[Any]
    estimators_features_: list[np.ndarray]
    classes_: np.ndarray
    _seeds: list[int]

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.bootstrap_features = bootstrap_features
        self.oob_score = oob_score
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @fit_method
    @with_shared_docs
    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, **fit_params: Any
    ) -> Self:
        """Fit each member to its own sample.

        Parameters
        ----------
        {fit}
        **fit_params : dict
            For the members' `fit`, if metadata routing is on.

        Returns
        -------
        self
            The fitted ensemble.
        """
        n_earlier = len(getattr(self, "estimators_", ()))
        X = check_table(self, X, reset=not n_earlier)
        earlier_classes = getattr(self, "classes_", None)
        y, targets = learn_targets(self, y, X.shape[0])
        if earlier_classes is not None:  # the earlier members still predict them
            self.classes_ = np.union1d(earlier_classes, self.classes_)
        weight = check_sample_weight(sample_weight, len(targets))
        urn = Urn.of(merge_by_content(self, X, targets, weight), weight)
        self._draws = *urn, urn.count(self.max_samples), self.bootstrap
        self._check_options(n_earlier, urn)
        self.estimator_ = clone(self._template())
        params = route(self, "fit", "fit", ["estimator"], fit_params)["estimator"]

        draws = self._row_draws()
        seeds = draw_seeds(self.random_state, self.n_estimators)[n_earlier:]
        if is_classifier(self):
            self.n_classes_ = len(self.classes_)
            seeds = [draws.with_two_classes(seed, targets) for seed in seeds]
        features = [
            draw_columns(X.shape[1], self.max_features, self.bootstrap_features, seed)
            for seed in seeds
        ]
        jobs = (
            (self.estimator_, X, y, params, draws, *bag)
            for bag in zip(seeds, features, strict=True)
        )
        prefer = "threads" if is_own_tree(self.estimator_) else None  # they grow without the GIL
        members = in_parallel(fit_member, jobs, self.n_jobs, self.verbose, prefer=prefer)
        self.estimators_ = getattr(self, "estimators_", []) + list(members)
        self.estimators_features_ = getattr(self, "estimators_features_", []) + features
        self._seeds = (self._seeds[:n_earlier] if n_earlier else []) + seeds
        # A later fit may have learnt other categories and classes, so its trees read X differently.
        self._is_forest = not n_earlier and self._has_trees_on_every_column()
        if self.oob_score:
            self._score_out_of_bag(X, targets, weight)
        return self

    def _template(self) -> Any:
        return self._default_estimator if self.estimator is None else self.estimator

    def _check_options(self, n_earlier: int, urn: Urn) -> None:
        if self.oob_score and not self.bootstrap:
            raise ValueError("Out of bag estimation is only available if bootstrap=True.")
        if self.oob_score and self.warm_start:
            raise ValueError("Out of bag estimation is only available if warm_start=False.")
        if not self.bootstrap and urn.count(self.max_samples) > urn.count(None):
            raise ValueError("max_samples must be <= n_samples, unless bootstrap=True.")
        if not self.bootstrap_features and self.max_features > self.n_features_in_:
            raise ValueError(f"max_features must be <= n_features, which is {self.n_features_in_}.")
        if self.n_estimators < n_earlier:
            raise ValueError(
                f"n_estimators={self.n_estimators} must be at least len(estimators_)={n_earlier} "
                "when warm_start=True."
            )

    def _has_trees_on_every_column(self) -> bool:
        """Whether the members can predict as a forest does, from one reading of X."""
        every = np.arange(self.n_features_in_)
        return (
            is_own_tree(self.estimator_)
            and is_classifier(self.estimator_) == is_classifier(self)
            and all(np.array_equal(columns, every) for columns in self.estimators_features_)
        )

    def _row_draws(self) -> RowDraws:
        *arrays, n_draws, with_replacement = self._draws
        return RowDraws(Urn(*arrays), n_draws, with_replacement)

    def _score_out_of_bag(self, X: Any, targets: np.ndarray, weight: np.ndarray) -> None:
        def predict(member: tuple[Any, np.ndarray], rows: np.ndarray) -> np.ndarray:
            return self._opinion(*member, take_rows(X, rows), self._opinion_method(), {})

        members = zip(self.estimators_, self.estimators_features_, strict=True)
        averages = average_out_of_bag(members, self.estimators_samples_, len(weight), predict)
        rows = scored_rows(averages, weight)
        if is_classifier(self):
            self.oob_decision_function_ = averages
            is_right = averages[rows].argmax(axis=1) == targets[rows]
            self.oob_score_ = float(np.average(is_right, weights=weight[rows]))
        else:
            self.oob_prediction_ = averages
            self.oob_score_ = r2_score(targets[rows], averages[rows], sample_weight=weight[rows])

    def _opinion_method(self) -> str:
        has_probabilities = is_classifier(self) and hasattr(self._template(), "predict_proba")
        return "predict_proba" if has_probabilities else "predict"

    def _opinion(
        self, member: Any, columns: np.ndarray, X: Any, method: str, params: dict[str, Any]
    ) -> np.ndarray:
        """What a member adds to the average: numbers, scores, probabilities, or else its vote."""
        found = getattr(member, method)(take_columns(X, columns), **params)
        if method == "decision_function":
            if len(member.classes_) < self.n_classes_:
                raise ValueError(
                    "A member's sample lacks one of the classes, so decision_function has no "
                    "score for it. Use predict_proba, or an estimator that takes sample_weight."
                )
            return found
        if method == "predict_proba":
            return in_all_classes(self.classes_, member, found)
        if is_classifier(self):
            return ballots(class_positions(self.classes_, found), self.n_classes_)
        return np.ravel(found)

    def _average(self, X: Any, caller: str, params: dict[str, Any]) -> np.ndarray:
        X = check_table(self, X, reset=False)
        method = caller if caller == "decision_function" else self._opinion_method()
        params = route(self, caller, method, ["estimator"], params)["estimator"]
        if self._is_forest:
            return self._sum_of_trees(X) / len(self.estimators_)
        members = zip(self.estimators_, self.estimators_features_, strict=True)
        jobs = ((*member, X, method, params) for member in members)
        opinions = in_parallel(self._opinion, jobs, self.n_jobs, prefer="threads")
        total = np.array(next(opinions), dtype=float)
        for opinion in opinions:
            total += opinion
        return total / len(self.estimators_)

    def _sum_of_trees(self, X: Any) -> np.ndarray:
        X = self.estimators_[0]._check_features(X)
        stacks = as_stacks([member.tree_ for member in self.estimators_])
        totals = np.zeros((X.shape[0], stacks[0].values.shape[1]))
        add_predictions(stacks, X, totals, joblib.effective_n_jobs(self.n_jobs))
        return totals if is_classifier(self) else totals[:, 0]

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """The rows that each member drew, with repeats."""
        check_is_fitted(self)
        return list(map(self._row_draws().rows, self._seeds))

    def get_metadata_routing(self) -> Any:
        """Return the routes by which metadata reaches the members."""
        calls = [("fit", "fit"), ("decision_function", "decision_function")]
        callers = "predict", "predict_proba", "predict_log_proba"
        calls += [(caller, self._opinion_method()) for caller in callers]
        return router(self, {"estimator": (self._template(), calls)}).add_self_request(self)

    def __sklearn_tags__(self) -> Tags:
        return with_input_tags_of([self._template()], super().__sklearn_tags__())


@_documented
class BaggingClassifier(ClassifierMixin, BaseBagging):
    """The average of copies of one classifier, each fitted to its own random sample.

    Members without `predict_proba` vote instead. Averaging cancels the part of their errors that
    is due to the sample, so it helps most with models that follow their data closely.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    n_classes_ : int
        Their number.
    oob_decision_function_ : ndarray of shape (n_samples, n_classes)
        With `oob_score`, the probabilities behind it; NaN for a row that every member drew.
    {fitted}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skedu.ensemble import BaggingClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> bag = BaggingClassifier(n_estimators=30, oob_score=True, random_state=0).fit(X, y)
    >>> bag.oob_score_ > 0.9
    True
    """

    _default_estimator = DecisionTreeClassifier()

    @with_shared_docs
    def predict(self, X: Any, **params: Any) -> np.ndarray:
        """Predict the class with the highest `predict_proba`.

        Parameters
        ----------
        {X}
        **params : dict
            For the members, if metadata routing is on.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels.
        """
        winners = self._average(X, "predict", params).argmax(axis=1)
        return self.classes_[winners]

    @with_shared_docs
    def predict_proba(self, X: Any, **params: Any) -> np.ndarray:
        """Give the members' mean probability of each class, or its share of their votes.

        Parameters
        ----------
        {X}
        **params : dict
            For the members, if metadata routing is on.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        return self._average(X, "predict_proba", params)

    @with_shared_docs
    def predict_log_proba(self, X: Any, **params: Any) -> np.ndarray:
        """Give the logarithm of `predict_proba`.

        Parameters
        ----------
        {X}
        **params : dict
            For the members, if metadata routing is on.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        return logarithm(self._average(X, "predict_log_proba", params))

    @available_if(lambda self: hasattr(self._template(), "decision_function"))
    @with_shared_docs
    def decision_function(self, X: Any, **params: Any) -> np.ndarray:
        """Give the mean of the members' decision functions.

        Parameters
        ----------
        {X}
        **params : dict
            For the members, if metadata routing is on.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            Scores.
        """
        return self._average(X, "decision_function", params)


@_documented
class BaggingRegressor(RegressorMixin, BaseBagging):
    """The average of copies of one regressor, each fitted to its own random sample.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    oob_prediction_ : ndarray of shape (n_samples,)
        With `oob_score`, the predictions behind it; NaN for a row that every member drew.
    {fitted}

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from skedu.ensemble import BaggingRegressor
    >>> X, y = make_friedman1(600, random_state=0)
    >>> BaggingRegressor(random_state=0).fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.7
    True
    """

    _default_estimator = DecisionTreeRegressor()

    @with_shared_docs
    def predict(self, X: Any, **params: Any) -> np.ndarray:
        """Predict the mean of the members' predictions.

        Parameters
        ----------
        {X}
        **params : dict
            For the members, if metadata routing is on.

        Returns
        -------
        ndarray of shape (n_samples,)
            Predictions.
        """
        return self._average(X, "predict", params)
