"""Linear regression in closed form, with and without a penalty."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import MultiOutputMixin

from skedu._core.base import fit_method
from skedu._core.features import require_finite
from skedu._core.moments import column_moments
from skedu._core.params import (
    ARRAY_LIKE,
    BOOLEAN,
    N_JOBS,
    NONE,
    RANDOM_STATE,
    integer,
    one_of,
    real,
)
from skedu._core.targets import check_targets
from skedu._core.threads import single_threaded_blas
from skedu._core.weights import check_sample_weight
from skedu.linear_model._base import BaseLinearRegressor
from skedu.linear_model._normal_equations import Problem, Solution, solve_tall, solve_wide
from skedu.linear_model._orthogonal import solve_orthogonally
from skedu.linear_model._scaling import rough_moments
from skedu.linear_model._sparse_least_squares import is_large_and_sparse, solve_iteratively
from skedu.linear_model._used_columns import UsedColumns

_DIRECT = ("cholesky", "normal", "qr", "svd")
_ITERATIVE = ("lsqr", "sparse_cg", "sag", "saga", "lbfgs")
#: How many digits the normal equations must keep. Of 16, they lose those of the condition number.
_USUAL_DIGITS, _DIGITS = 9, {"normal": 2, "svd": 12}
#: The most numbers in the dense table of a direct solver that stands in for conjugate gradients.
_LARGEST_TABLE = 2**25


class BaseLeastSquares(MultiOutputMixin, BaseLinearRegressor):
    """Sets up a least-squares problem and picks its solver."""

    _rules = {
        "fit_intercept": BOOLEAN,
        "copy_X": BOOLEAN,
        "positive": BOOLEAN,
        "solver": one_of("auto", *_DIRECT, *_ITERATIVE),
    }
    fit_intercept: bool
    positive: bool
    solver: str

    def _problem(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Problem, UsedColumns, bool]:
        """The unpenalised problem, the columns that it has, and whether y has one dimension."""
        features, columns = self._narrowed(self._check_features(X, reset=True))
        targets = check_targets(self, y, features.shape[0], multi_output=True)
        weight = check_sample_weight(sample_weight, len(targets))
        if not weight.all():
            require_finite(self, features)
            kept = np.flatnonzero(weight)
            features, targets, weight = features[kept], targets[kept], weight[kept]
        is_tall = features.shape[0] > features.shape[1]
        moments = (rough_moments if is_tall else column_moments)(features, weight)
        if not np.isfinite(moments).all():
            self._refuse(features)
        Y = targets.reshape(len(targets), -1)
        problem = Problem(features, Y, weight, 0.0, bool(self.fit_intercept), moments)
        return problem, columns, targets.ndim == 1

    def _solve(
        self, problem: Problem, rank_tol: float | None, tol: float, max_iter: int | None
    ) -> tuple[Solution, str]:
        """Solve for centred targets of size 1, whose squares are safe; also name the solver."""
        # The solvers for tall, dense data remove what is left of the mean themselves.
        may_be_rough = problem.is_tall and not sparse.issparse(problem.X)
        mean, std = (rough_moments if may_be_rough else column_moments)(problem.Y, problem.weight)
        centre = mean * problem.fit_intercept
        size = np.hypot(std, mean - centre)
        unit = size.clip(1e-300)
        problem = replace(problem, Y=problem.Y - centre)
        problem.Y *= (size > 0) / unit

        solution, name = self._run_solver(problem, rank_tol, tol, max_iter)
        with np.errstate(over="ignore"):
            coef, intercept = solution.coef * unit[:, None], solution.intercept * unit + centre
        if not (np.isfinite(coef).all() and np.isfinite(intercept).all()):
            self._refuse(problem.X)
        return solution._replace(coef=coef, intercept=intercept), name

    def _run_solver(
        self, problem: Problem, rank_tol: float | None, tol: float, max_iter: int | None
    ) -> tuple[Solution, str]:
        is_direct = self.positive or self.solver in _DIRECT
        if not is_direct and is_large_and_sparse(problem.X):
            solution = solve_iteratively(problem, tol, max_iter)
            if solution.converged:
                return solution, "sparse_cg"
            if max_iter or min(problem.X.shape) * problem.X.shape[1] > _LARGEST_TABLE:
                self._warn_not_converged("Scale the columns, or try solver='qr'.")
                return solution, "sparse_cg"
        if self.solver != "qr" and (found := self._try_normal(problem, rank_tol)):
            return found, "cholesky"
        require_finite(self, problem.X)
        if self.solver == "normal" and not self.positive:
            raise ValueError(
                "solver='normal' cannot solve this problem: columns of X depend on one another, "
                "so that X'X is singular. Use solver='auto'."
            )
        problem = replace(problem, moments=column_moments(problem.X, problem.weight))
        return solve_orthogonally(problem, rank_tol, self.positive), "qr"

    def _try_normal(self, problem: Problem, rank_tol: float | None) -> Solution | None:
        rcond = 10.0 ** (_DIGITS.get(self.solver, _USUAL_DIGITS) - 16)
        rcond = max(rcond, 100 * (rank_tol or 0) ** 2)
        if not self.positive:
            return (solve_tall if problem.is_tall else solve_wide)(problem, rcond)
        fits_in_memory = problem.is_tall and not is_large_and_sparse(problem.X)
        return solve_tall(problem, rcond, positive=True) if fits_in_memory else None

    def _set_model(self, coef: np.ndarray, intercept: np.ndarray, one_target: bool) -> None:
        self.coef_ = coef[0] if one_target else coef
        self.intercept_ = (intercept[0] if one_target else intercept) if self.fit_intercept else 0.0


class LinearRegression(BaseLeastSquares):
    """Ordinary least squares.

    Minimises ``sum((y - X w - b)**2)``. Setting the gradient to 0 gives the normal equations,
    ``X'X w = X'y`` for centred X and y. Where many w fit equally well, the smallest is returned.

    Parameters
    ----------
    fit_intercept : bool, default=True
        Whether to learn b, or hold it at 0.
    copy_X : bool, default=True
        Has no effect: X is never written to.
    tol : float, default=None
        A column is dependent if the others explain it up to this share of its own spread. `None`
        means up to rounding error. For large sparse X, it is the relative residual at which
        conjugate gradients stop, and `None` means 1e-8.
    n_jobs : int, default=None
        Has no effect: a fit uses the cores that threadpoolctl allows.
    positive : bool, default=False
        Whether to keep all coefficients at 0 or above.
    solver : {"auto", "normal", "qr"}, default="auto"
        ``"normal"`` solves the normal equations, and raises an error if they are singular.
        ``"qr"`` factorises X itself, which is slower but always accurate. ``"auto"`` takes the
        first where it is safe and the second elsewhere, and conjugate gradients for large sparse
        X. The names that `Ridge` takes work too.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The weights w.
    intercept_ : float or ndarray of shape (n_targets,)
        The constant b.
    rank_ : int
        The number of independent columns. Only for dense X, without `positive`.
    singular_ : ndarray of shape (min(n_samples, n_features),)
        The singular values of the centred X. Only for dense X, without `positive`.
    solver_ : {"cholesky", "qr", "sparse_cg"}
        What ran; ``"cholesky"`` stands for the normal equations.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    Examples
    --------
    >>> from skedu.linear_model import LinearRegression
    >>> model = LinearRegression().fit([[0, 1], [1, 1], [2, 0], [3, 2]], [4, 6, 5, 13])
    >>> model.coef_.round(6), model.intercept_.round(6).item()
    (array([2., 3.]), 1.0)
    """

    _rules = BaseLeastSquares._rules | {"tol": real(at_least=0) | NONE, "n_jobs": N_JOBS}

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float | None = None,
        n_jobs: int | None = None,
        positive: bool = False,
        solver: str = "auto",
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive
        self.solver = solver

    @fit_method
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the weights with the least squared error.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each row counts.

        Returns
        -------
        self
            The fitted model.
        """
        problem, columns, one_target = self._problem(X, y, sample_weight)
        solution, self.solver_ = self._solve(problem, self.tol, self.tol or 1e-8, max_iter=None)
        self._set_model(columns.widen(solution.coef), solution.intercept, one_target)
        if solution.singular_values and not (self.positive or sparse.issparse(problem.X)):
            self.rank_ = solution.rank
            self.singular_ = np.zeros(min(problem.X.shape))
            with single_threaded_blas():
                found = solution.singular_values()[: len(self.singular_)]
            self.singular_[: len(found)] = found
        return self


class Ridge(BaseLeastSquares):
    """Least squares with an L2 penalty, which shrinks the weights.

    Minimises ``sum((y - X w - b)**2) + alpha * |w|**2``, whose normal equations are
    ``(X'X + alpha I) w = X'y`` for centred X and y.

    Parameters
    ----------
    alpha : float or array-like of shape (n_targets,), default=1.0
        The strength of the penalty.
    fit_intercept : bool, default=True
        Whether to learn b, which is not penalised, or hold it at 0.
    copy_X : bool, default=True
        Has no effect: X is never written to.
    max_iter : int, default=None
        The most steps of conjugate gradients; `None` means ten for each column, after which a
        direct solver takes over if it fits in memory.
    tol : float, default=1e-4
        Conjugate gradients stop at this relative residual, or under a slight penalty at one up to
        1,000 times lower, so that the weights are about that accurate. The objective must also be
        within this share of its minimum.
    solver : str, default="auto"
        ``"auto"``, ``"normal"`` or ``"qr"``, as in `LinearRegression`. Of scikit-learn's names,
        ``"cholesky"`` runs ``"auto"`` without conjugate gradients; so does ``"svd"``, but it turns
        to ``"qr"`` unless the normal equations keep 12 digits; and ``"lsqr"``, ``"sparse_cg"``,
        ``"sag"``, ``"saga"`` and ``"lbfgs"`` run ``"auto"``.
    positive : bool, default=False
        Whether to keep all coefficients at 0 or above.
    random_state : int or RandomState, default=None
        Has no effect: no solver is random.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The weights w.
    intercept_ : float or ndarray of shape (n_targets,)
        The constant b.
    n_iter_ : ndarray of shape (n_targets,)
        The steps of conjugate gradients, or 1 for a direct solver.
    solver_ : {"cholesky", "qr", "sparse_cg"}
        What ran; ``"cholesky"`` stands for the normal equations.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    Examples
    --------
    >>> from skedu.linear_model import Ridge
    >>> Ridge(alpha=2).fit([[-1], [0], [1]], [-3, 0, 3]).coef_
    array([1.5])
    """

    _rules = BaseLeastSquares._rules | {
        "alpha": real(at_least=0) | ARRAY_LIKE,
        "max_iter": integer(at_least=1) | NONE,
        "tol": real(at_least=0),
        "random_state": RANDOM_STATE,
    }

    def __init__(
        self,
        alpha: ArrayLike = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state

    @fit_method
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the weights with the least penalised squared error.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each row counts.

        Returns
        -------
        self
            The fitted model.
        """
        problem, columns, one_target = self._problem(X, y, sample_weight)
        alphas = self._alpha_for_each(problem.Y.shape[1])
        coef, intercept = np.empty((len(alphas), problem.X.shape[1])), np.empty(len(alphas))
        self.n_iter_ = np.ones(len(alphas), np.intp)
        for alpha in set(alphas.tolist()):
            targets = np.flatnonzero(alphas == alpha)
            Y = problem.Y if len(targets) == len(alphas) else problem.Y.take(targets, axis=1)
            penalised = replace(problem, Y=Y, alpha=alpha)
            tol = max(self.tol, 1e-15)
            solution, self.solver_ = self._solve(penalised, None, tol, self.max_iter)
            coef[targets], intercept[targets] = solution.coef, solution.intercept
            if solution.n_iter is not None:
                self.n_iter_[targets] = solution.n_iter
        self._set_model(columns.widen(coef), intercept, one_target)
        if len(coef) == 1:
            self.coef_ = self.coef_.ravel()  # as in scikit-learn, also for a y of one column
        return self

    def _alpha_for_each(self, n_targets: int) -> np.ndarray:
        alphas = np.asarray(self.alpha, dtype=np.float64).ravel()
        if len(alphas) not in (1, n_targets) or not (np.isfinite(alphas) & (alphas >= 0)).all():
            raise ValueError(
                f"alpha must be one number >= 0, or one for each of the {n_targets} targets. "
                f"Got {self.alpha!r}."
            )
        return np.broadcast_to(alphas, n_targets)
