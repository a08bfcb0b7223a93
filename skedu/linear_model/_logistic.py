"""Logistic regression, for two classes or many."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special

from skedu._core.features import Matrix
from skedu._core.params import (
    BOOLEAN,
    CLASS_WEIGHT,
    N_JOBS,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    integer,
    one_of,
    real,
)
from skedu._core.progress import IterativeEstimator, Progress, Snapshot, iterative_fit_method
from skedu._core.targets import check_labels, require_two_classes
from skedu._core.threads import single_threaded_blas
from skedu._core.weights import check_sample_weight, class_weights
from skedu.activations import softmax
from skedu.linear_model._base import BaseLinearClassifier, split_penalty
from skedu.linear_model._far_values import safe_tolerance
from skedu.linear_model._gradient_descent import GradientDescent
from skedu.linear_model._newton import Newton
from skedu.linear_model._objective import Design, Objective, SoftmaxObjective
from skedu.linear_model._scaling import Scaling, is_far_from_zero, rough_moments
from skedu.linear_model._scores import probabilities
from skedu.losses import LogLoss

_NEWTON = ("auto", "lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga")
#: About the curvature of a row's log loss in a fitted model; it is 1/4 at most.
_TYPICAL_CURVATURE = 0.05


class LogisticRegression(BaseLinearClassifier, IterativeEstimator):
    """A linear model of the probability of each class.

    With two classes ``p = sigmoid(w.x + b)``, and with more, p is the softmax of one such score
    for each class. The fit maximises the likelihood, less a penalty, by minimising::

        sum(-log p(y | x)) + alpha * ((1 - l1_ratio) * |w|**2 / 2 + l1_ratio * sum(|w|))

    With two classes and the default L2 penalty, the gradient in w is::

        sum((p - y) * x) + alpha * w

    Parameters
    ----------
    penalty : {"auto", "l2", "l1", "elasticnet", None}, default="auto"
        ``"auto"`` and ``"elasticnet"`` follow `l1_ratio`. `None` is no penalty.
    C : float, default=None
        ``1 / alpha``; infinity is no penalty. If neither is given, both are 1.
    alpha : float, default=None
        The strength of the penalty. Give this or `C`.
    l1_ratio : float, default=0.0
        The share of the penalty that is L1, which sets weights to exactly 0.
    dual : bool, default=False
        Has no effect: the primal problem has the same solution.
    tol : float, default=1e-4
        Newton's method ends with a step that gains under ``tol / 100`` of the objective. Gradient
        descent ends when no slope of the mean objective exceeds `tol`.
    fit_intercept : bool, default=True
        Whether to learn b, or hold it at 0.
    intercept_scaling : float, default=1
        Has no effect, because b is never penalised.
    class_weight : dict or "balanced", default=None
        A factor on the weight of each class's rows.
    random_state : int or RandomState, default=None
        Has no effect: the same data always give the same model.
    solver : str, default="auto"
        ``"gd"`` is the lecture's gradient descent. ``"auto"`` is Newton's method, which also runs
        for ``"lbfgs"``, ``"liblinear"``, ``"newton-cg"``, ``"newton-cholesky"``, ``"sag"`` and
        ``"saga"``. Every solver takes every penalty.
    eta0 : float, default=None
        For ``solver="gd"``, a fixed rate on the gradient of the mean objective, from zero weights.
        `None` descends in standard units and finds a rate for each step.
    max_iter : int, default=100
        The most steps.
    verbose : int, default=0
        Whether to show a progress bar.
    warm_start : bool, default=False
        Whether `fit` starts from the last fit's weights.
    n_jobs : int, default=None
        Has no effect: a fit uses the cores that threadpoolctl allows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The weights w; one row for two classes.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The constants b.
    n_iter_ : ndarray of shape (1,)
        The number of steps.
    history_ : dict of ndarray
        After each step, the objective (``"loss"``) and the ``"gradient_norm"`` of the mean
        objective in the solver's units.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    Examples
    --------
    >>> from skedu.linear_model import LogisticRegression
    >>> hours, passed = [[1], [2], [3], [4], [5], [6]], [0, 0, 1, 0, 1, 1]
    >>> LogisticRegression().fit(hours, passed).predict_proba([[3.5]]).round(2)
    array([[0.5, 0.5]])
    """

    _rules = {
        "penalty": one_of("auto", "l2", "l1", "elasticnet", None, "deprecated"),
        "C": real(above=0, at_most=np.inf) | NONE,
        "alpha": real(at_least=0) | NONE,
        "l1_ratio": real(at_least=0, at_most=1) | NONE,
        "dual": BOOLEAN,
        "tol": real(at_least=0),
        "fit_intercept": BOOLEAN,
        "intercept_scaling": real(above=0),
        "class_weight": CLASS_WEIGHT,
        "random_state": RANDOM_STATE,
        "solver": one_of("gd", *_NEWTON),
        "eta0": real(above=0) | NONE,
        "max_iter": integer(at_least=0),
        "verbose": VERBOSE,
        "warm_start": BOOLEAN,
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        penalty: str | None = "auto",
        *,
        C: float | None = None,
        alpha: float | None = None,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict | str | None = None,
        random_state: int | np.random.RandomState | None = None,
        solver: str = "auto",
        eta0: float | None = None,
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.eta0 = eta0
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    @iterative_fit_method
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the weights with the least penalised log loss.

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
        features = self._check_features(X, reset=True)
        self.classes_, codes = check_labels(self, y, features.shape[0])
        weight = check_sample_weight(sample_weight, len(codes))
        if self.class_weight is not None:
            weight *= class_weights(self.class_weight, self.classes_, codes, weight)[codes]
        total = weight.sum()
        prior = np.bincount(codes, weight, len(self.classes_)) / total
        require_two_classes(self, int(np.count_nonzero(prior)))

        last_coef = self._coef_to_start_from()
        features, columns = self._narrowed(features, last_coef)
        design = self._design(features, weight)
        if len(prior) == 2:
            objective = Objective(design, codes.astype(np.float64), weight / total, LogLoss())
        else:
            objective = SoftmaxObjective(design, codes, weight / total, len(prior))

        progress = Progress(self, X, y, total=self.max_iter, sample_weight=sample_weight)
        with single_threaded_blas(), progress:
            last_coef = None if last_coef is None else columns.narrow(last_coef)
            solver = self._solver(objective, design, prior, last_coef)

            def model() -> dict[str, Any]:
                coef, intercept = design.to_model(solver.point.V)
                if len(intercept) > 1:
                    intercept -= intercept.mean()
                return {"coef_": columns.widen(coef), "intercept_": intercept}

            self._minimise(solver, progress, model, total)
            self.coef_, self.intercept_ = model().values()
            self.n_iter_ = np.array([progress.n_iter], np.int32)
        if not (solver.converged or progress.stopped):
            self._warn_not_converged()
        return self

    def _minimise(
        self, solver: Newton | GradientDescent, progress: Progress, model: Snapshot, total: float
    ) -> None:
        first_value = solver.point.value
        for _ in progress:
            solver.step()
            if not np.isfinite(solver.point.value):
                break
            slope = solver.objective.gradient_norm(solver.point)
            progress.record(model, loss=total * solver.point.value, gradient_norm=slope)
            if solver.done:
                break
        if self.eta0 is not None and not solver.point.value <= first_value * (1 + 1e-12):
            raise ValueError(
                f"Gradient descent diverged with eta0={self.eta0}. Lower eta0, scale the "
                "features, or leave eta0=None."
            )

    def _penalties(self) -> tuple[float, float]:
        """The strengths of the L2 and the L1 penalty."""
        if self.C is not None and self.alpha is not None:
            raise ValueError("Give C or alpha (which is 1 / C), but not both.")
        alpha = 1 / (self.C or 1.0) if self.alpha is None else self.alpha
        return split_penalty(self.penalty, alpha, self.l1_ratio)

    def _coef_to_start_from(self) -> np.ndarray | None:
        if not (self.warm_start and hasattr(self, "coef_")):
            return None
        n_classes = len(self.classes_)
        if self.coef_.shape != (1 if n_classes == 2 else n_classes, self.n_features_in_):
            raise ValueError(
                "warm_start needs as many features and classes as the last fit had, whose coef_ "
                f"has shape {self.coef_.shape}."
            )
        return self._dense_coef()

    def _design(self, X: Matrix, weight: np.ndarray) -> Design:
        """X and the penalties on the mean loss, in the units in which the solver works."""
        l2, l1 = np.divide(self._penalties(), weight.sum())
        if self.eta0 is None:
            moments = rough_moments(X, weight)
            if not np.isfinite(moments).all():
                self._refuse(X)
            floor = np.sqrt(l2 / _TYPICAL_CURVATURE) + l1
            # Newton's steps allow for the means of sparse columns, through the intercept.
            keeps_zeros = sparse.issparse(X) and self.fit_intercept and self.solver != "gd"
            centred = is_far_from_zero(moments) if keeps_zeros else True
            scaling = Scaling.of(moments, centred=self.fit_intercept & centred, floor=floor)
            if X.shape[1] > X.shape[0] and not (l1 or keeps_zeros):
                scaling = scaling.evened(within=3)
        elif self.solver == "gd":
            scaling = Scaling.none(X.shape[1])
        else:
            raise ValueError("eta0 is the rate of solver='gd'. Newton's method needs none.")
        design = Design(X, scaling, l2, l1, bias=np.inf if self.fit_intercept else 0.0)
        if not design.is_finite:
            self._refuse(X)
        return design

    def _solver(
        self, objective: Objective, design: Design, prior: np.ndarray, last_coef: Any
    ) -> Newton | GradientDescent:
        """The solver, at the last fit's weights or at those that ignore the features."""
        V = np.zeros((objective.n_outputs, design.A.shape[1]))
        if is_warm := last_coef is not None:
            V = design.from_model(last_coef, self.intercept_)
        elif self.fit_intercept and self.eta0 is None:
            log_prior = np.log(np.maximum(prior, 1e-12))
            V[:, -1] = np.diff(log_prior) if len(V) == 1 else log_prior
        if not objective.has_l1:
            V = objective.without_drift(V)
        if self.solver == "gd":
            return GradientDescent(objective, V, self.tol, self.eta0)
        tol = safe_tolerance(design, self.tol / 100)
        return (Newton if is_warm else Newton.from_sample)(objective, V, tol)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Estimate the probability of each class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            A column for each of `classes_`.
        """
        return self._of_scores(X, _probabilities)

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """Estimate the logarithm of each probability, which stays finite where that underflows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            A column for each of `classes_`.
        """
        return self._of_scores(X, _log_probabilities)


def _probabilities(z: np.ndarray) -> np.ndarray:
    return probabilities(z, lambda by_class: softmax(by_class, out=by_class, axis=0))


def _log_probabilities(z: np.ndarray) -> np.ndarray:
    if z.ndim == 1:
        loss = LogLoss().value(np.array([[0.0], [1.0]]), z)  # if the label were 0, and if it were 1
        return np.column_stack(list(-loss))
    return special.log_softmax(np.array(z.T, order="C"), axis=0).T
