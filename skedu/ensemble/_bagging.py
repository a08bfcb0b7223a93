"""Bagging: copies of any estimator, each fitted to its own draw of rows and columns."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, MetaEstimatorMixin, RegressorMixin, clone, is_classifier
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import get_routing_for_object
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
from skedu._core.targets import check_labels, check_targets
from skedu._core.weights import check_sample_weight
from skedu.ensemble._members import (
    check_table,
    class_positions,
    in_all_classes,
    in_parallel,
    merge_by_content,
    seeded_clone,
    take_columns,
    take_rows,
    takes_weights,
    with_input_tags_of,
)
from skedu.ensemble._out_of_bag import average_out_of_bag, scored_rows
from skedu.ensemble._routing import for_rows, is_routing, route, router
from skedu.ensemble._sampling import Bootstrap, Urn
from skedu.tree import DecisionTreeClassifier, DecisionTreeRegressor
from skedu.tree._base import FRACTION, draw_seeds
from skedu.tree._docs import with_shared_docs

_MOST_REDRAWS = 50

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
        if is_classifier(self):
            self.classes_, targets = check_labels(self, y, X.shape[0])
            self.n_classes_, y = len(self.classes_), self.classes_[targets]
        else:
            y = targets = check_targets(self, y, X.shape[0])
        weight = check_sample_weight(sample_weight, len(targets))
        urn = Urn.of(merge_by_content(self, X, targets, weight), weight)
        self._draws = *urn, urn.count(self.max_samples), self.bootstrap
        self._check_options(n_earlier, urn)
        self.estimator_ = clone(self._template())
        params = route(self, "fit", "fit", ["estimator"], fit_params)["estimator"]

        seeds = draw_seeds(self.random_state, self.n_estimators)[n_earlier:]
        seeds = [self._usable_seed(seed, targets) for seed in seeds]
        features = [self._draw_columns(seed) for seed in seeds]
        jobs = (
            (
                self.estimator_,
                seed,
                take_columns(X, columns),
                y,
                urn.rows,
                self._draw_rows(seed),
                params,
            )
            for seed, columns in zip(seeds, features, strict=True)
        )
        members = in_parallel(_fit_member, jobs, self.n_jobs, self.verbose)
        self.estimators_ = getattr(self, "estimators_", []) + members
        self.estimators_features_ = getattr(self, "estimators_features_", []) + features
        self._seeds = (self._seeds[:n_earlier] if n_earlier else []) + seeds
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

    def _draw_rows(self, seed: int) -> np.ndarray:
        """The weight in one member's sample of each row in the urn."""
        *arrays, n_draws, with_replacement = self._draws
        urn = Urn(*arrays)
        if with_replacement:
            return Bootstrap.of(urn.draws).draw(n_draws, seed)
        return urn.without_replacement(n_draws, seed)

    def _usable_seed(self, seed: int, targets: np.ndarray) -> int:
        """Most classifiers refuse a sample of one class, so such a sample is drawn again."""
        classes = targets[self._draws[0]]
        for _ in range(_MOST_REDRAWS if is_classifier(self) and np.ptp(classes) else 0):
            if np.ptp(classes[self._draw_rows(seed) > 0]):
                break
            seed = draw_seeds(seed, 1)[0]
        return seed

    def _draw_columns(self, seed: int) -> np.ndarray:
        n_features = self.n_features_in_
        is_count = isinstance(self.max_features, int | np.integer)
        size = int(self.max_features if is_count else max(self.max_features * n_features, 1))
        if size == n_features and not self.bootstrap_features:
            return np.arange(size)
        return np.sort(
            np.random.default_rng(seed).choice(n_features, size, self.bootstrap_features)
        )

    def _score_out_of_bag(self, X: Any, targets: np.ndarray, weight: np.ndarray) -> None:
        def predict(member: tuple[Any, np.ndarray], rows: np.ndarray) -> np.ndarray:
            return self._opinion(member[0], take_columns(take_rows(X, rows), member[1]), {})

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

    def _opinion(self, member: Any, X: Any, params: dict[str, Any]) -> np.ndarray:
        """What a member adds to the average: numbers, probabilities, or else its vote."""
        if not is_classifier(self):
            return np.ravel(member.predict(X, **params))
        if hasattr(member, "predict_proba"):
            return in_all_classes(self.classes_, member, member.predict_proba(X, **params))
        votes = class_positions(self.classes_, member.predict(X, **params))
        return votes[:, None] == np.arange(self.n_classes_)

    def _average(self, X: Any, caller: str, params: dict[str, Any]) -> np.ndarray:
        X = check_table(self, X, reset=False)
        is_decision = caller == "decision_function"
        callee = caller if is_decision else self._opinion_method()
        params = route(self, caller, callee, ["estimator"], params)["estimator"]
        ask: Callable[..., np.ndarray] = _decision if is_decision else self._opinion
        members = zip(self.estimators_, self.estimators_features_, strict=True)
        jobs = ((member, take_columns(X, columns), params) for member, columns in members)
        opinions = in_parallel(ask, jobs, self.n_jobs, prefer="threads", lazily=True)
        return sum(opinions, np.zeros(1)) / len(self.estimators_)

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """The rows that each member drew, with repeats."""
        check_is_fitted(self)
        rows, _, draws, _, with_replacement = self._draws
        are_counts = with_replacement or (draws == np.floor(draws)).all()
        samples = map(self._draw_rows, self._seeds)
        return [np.repeat(rows, (w if are_counts else w > 0).astype(np.intp)) for w in samples]

    def get_metadata_routing(self) -> Any:
        """Return the routes by which metadata reaches the members."""
        calls = [("fit", "fit"), ("decision_function", "decision_function")]
        callers = "predict", "predict_proba", "predict_log_proba"
        calls += [(caller, self._opinion_method()) for caller in callers]
        return router(self, {"estimator": (self._template(), calls)}).add_self_request(self)

    def __sklearn_tags__(self) -> Tags:
        return with_input_tags_of([self._template()], super().__sklearn_tags__())


def _fit_member(
    template: Any,
    seed: int,
    X: Any,
    y: np.ndarray,
    rows: np.ndarray,
    taken: np.ndarray,
    params: Any,
) -> Any:
    """Pass the sample as weights, which keeps every class in view, or else as repeated rows."""
    member = seeded_clone(template, seed)
    if takes_weights(member) or (
        is_routing() and get_routing_for_object(member).consumes("fit", ["sample_weight"])
    ):
        return member.fit(X, y, sample_weight=np.bincount(rows, taken, len(y)), **params)
    if (taken != np.floor(taken)).any():
        raise ValueError(
            f"{type(member).__name__} does not take sample_weight: use bootstrap=True."
        )
    drawn = np.repeat(rows, taken.astype(np.intp))
    return member.fit(take_rows(X, drawn), y[drawn], **for_rows(params, drawn, len(y)))


def _decision(member: Any, X: Any, params: dict[str, Any]) -> np.ndarray:
    return member.decision_function(X, **params)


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
