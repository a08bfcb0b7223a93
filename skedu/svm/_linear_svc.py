"""The soft-margin classifier without a kernel, for many rows or many columns."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skedu._core.params import (
    BOOLEAN,
    CLASS_WEIGHT,
    RANDOM_STATE,
    VERBOSE,
    integer,
    one_of,
    only,
    real,
)
from skedu._core.progress import IterativeEstimator, Progress, iterative_fit_method
from skedu._core.targets import check_labels, require_two_classes
from skedu._core.threads import allowed_threads, blocks, map_in_threads, single_threaded_blas
from skedu._core.weights import check_sample_weight, class_weights
from skedu.linear_model._base import BaseLinearClassifier
from skedu.linear_model._used_columns import UsedColumns
from skedu.svm._linear_plan import plan
from skedu.svm._linear_relay import Outcome, Relay, in_step

_VALUES_WORTH_THREADS = 500_000
#: From this many rows on, memory matters more than keeping every thread busy.
_MANY_ROWS = 10_000


class LinearSVC(BaseLinearClassifier, IterativeEstimator):
    """A linear support vector machine, in its primal form.

    With y of -1 or 1, it finds the widest margin that few rows violate, by minimising::

        |w|**2 / 2 + C * sum(max(0, 1 - y * (w.x + b))**2)

    The plain hinge loss has no square. With more than two classes, each is separated from the
    rest. Unlike that of `SVC`, the time grows only in proportion to the number of rows.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        ``|w|**2 / 2``, or ``sum(|w|)``, which sets weights to exactly 0.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        The cost of a violation. Each goes with either penalty.
    dual : "auto" or bool, default="auto"
        Has no effect. The dual is solved where that is faster, as for sparse, wide or small data.
        Newton's method solves the rest: on the primal or, for the hinge, on both at once.
    tol : float, default=1e-4
        The fit ends within about ``tol / 100`` of the least objective, as a share of it. With the
        hinge loss, the duality gap proves that.
    C : float, default=1.0
        The price of violations; a lower one gives a wider margin.
    multi_class : {"ovr"}, default="ovr"
        One class against the rest.
    fit_intercept : bool, default=True
        Whether to learn b, or hold it at 0.
    intercept_scaling : float, default=1
        The intercept is penalised as the weight of a constant feature of this value. For that, a
        column more than 100 standard deviations from 0, such as a year, counts from its mean.
    class_weight : dict or "balanced", default=None
        A factor on C for each class's rows.
    verbose : int, default=0
        Whether to show a progress bar.
    random_state : int or RandomState, default=None
        Has no effect: the same data always give the same model.
    max_iter : int, default=1000
        The most Newton steps or rounds on the dual.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The weights w; one row for two classes.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The constants b.
    n_iter_ : int
        The iterations of the slowest class.
    history_ : dict of ndarray
        The objective (``"loss"``) after each iteration, summed over the classes.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    Examples
    --------
    >>> from skedu.svm import LinearSVC
    >>> model = LinearSVC(loss="hinge", C=10).fit([[-3], [-2], [2], [4]], [0, 0, 1, 1])
    >>> model.decision_function([[-2], [2]]).round(3)  # the nearest rows lie on the margin
    array([-1.,  1.])
    """

    _rules = {
        "penalty": one_of("l2", "l1"),
        "loss": one_of("squared_hinge", "hinge"),
        "dual": one_of("auto") | BOOLEAN,
        "tol": real(above=0),
        "C": real(above=0),
        "multi_class": only("ovr", "skedu does not have 'crammer_singer'"),
        "fit_intercept": BOOLEAN,
        "intercept_scaling": real(above=0),
        "class_weight": CLASS_WEIGHT,
        "verbose": VERBOSE,
        "random_state": RANDOM_STATE,
        "max_iter": integer(at_least=1),
    }

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict | str | None = None,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = None,
        max_iter: int = 1000,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter

    @iterative_fit_method
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the hyperplane with the widest soft margin.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each row counts.

        Returns
        -------
        self
            The fitted model.
        """
        features, columns = self._narrowed(self._check_features(X, reset=True))
        self.classes_, codes = check_labels(self, y, features.shape[0])
        weight = check_sample_weight(sample_weight, len(codes))
        require_two_classes(self, int(np.count_nonzero(np.bincount(codes, weight))))
        factors = class_weights(self.class_weight, self.classes_, codes, weight)
        share = weight / weight.sum()
        n_threads = None if features.size > _VALUES_WORTH_THREADS else 1

        progress = Progress(self, X, y, total=self.max_iter, sample_weight=sample_weight)
        with single_threaded_blas(), progress:
            legs = plan(self, features, weight)

            def against_the_rest(k: int) -> Relay:
                return Relay(legs, *_one_against_the_rest(k, codes, share, factors))

            outcomes = self._solve(against_the_rest, weight, columns, progress, n_threads)
            self.coef_, self.intercept_ = _model(outcomes, columns).values()
            self.n_iter_ = progress.n_iter
        if not (progress.stopped or all(outcome.converged for outcome in outcomes)):
            ran_out = self.n_iter_ == self.max_iter
            self._warn_not_converged(
                "Raise max_iter or tol." if ran_out else "Scale the columns, or lower C."
            )
        return self

    def _solve(
        self,
        relay_of: Callable[[int], Relay],
        weight: np.ndarray,
        columns: UsedColumns,
        progress: Progress,
        n_threads: int | None,
    ) -> list[Outcome]:
        """Solve each class's problem, and record the sum of their objectives."""
        unit = self.C * weight.sum()  # the solvers minimise the mean loss, without C

        def side_by_side(classes: Sequence[int]) -> list[Outcome]:
            relays = map_in_threads(relay_of, classes, n_threads)
            for _ in itertools.islice(in_step(relays, n_threads), self.max_iter):
                if progress.watched:
                    now = [relay.outcome() for relay in relays]
                    loss = unit * sum(outcome.values[-1] for outcome in now)
                    progress.record(functools.partial(_model, now, columns), loss=loss)
                if progress.stopped:
                    break
            return [relay.outcome() for relay in relays]

        positives = [1] if len(self.classes_) == 2 else range(len(self.classes_))
        if progress.watched:
            return side_by_side(positives)
        # A few classes at a time need less memory.
        per_thread = 3 if len(weight) < _MANY_ROWS else 1
        batches = blocks(len(positives), per_thread * allowed_threads())
        outcomes = [outcome for some in batches for outcome in side_by_side(positives[some])]
        progress.record_many(loss=unit * _total_values(outcomes))
        return outcomes


def _one_against_the_rest(
    k: int, codes: np.ndarray, share: np.ndarray, factors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's y of -1 or 1, and its share of the loss, in the problem of class k.

    As in scikit-learn, the class weights of the rest count only if the rest is one class.
    """
    is_own = codes == k
    if len(factors) == 2:
        share = share * factors[codes]
    elif factors[k] != 1:
        share = np.where(is_own, factors[k] * share, share)
    return 2.0 * is_own - 1, share


def _total_values(outcomes: list[Outcome]) -> np.ndarray:
    """The objectives' sum after each step; a class that is done keeps its last value."""
    totals = np.zeros(max(len(outcome.values) for outcome in outcomes))
    for outcome in outcomes:
        totals += outcome.values + outcome.values[-1:] * (len(totals) - len(outcome.values))
    return totals


def _model(outcomes: list[Outcome], columns: UsedColumns) -> dict[str, Any]:
    return {
        "coef_": columns.widen(np.vstack([outcome.coef for outcome in outcomes])),
        "intercept_": np.concatenate([outcome.intercept for outcome in outcomes]),
    }
