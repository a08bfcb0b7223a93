"""Least squares on large sparse data: conjugate gradients on ``(X'X + alpha I) w = X'y``.

They need only products with X, and so keep it sparse.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg.blas import daxpy

from skedu._core.features import Matrix
from skedu._core.threads import single_threaded_blas
from skedu.linear_model._blocks import cut_into_blocks, gram_product, n_pairs, sparse_gram
from skedu.linear_model._normal_equations import Problem, Solution
from skedu.linear_model._scaling import Scaling, is_far_from_zero

#: Columns within this factor of the typical size are left as they are.
_COMPARABLE_SIZE = 30.0
#: Below this share of their first values, the objective and the residual are rounding error.
_ROUNDING = 1e-14
#: An objective that falls by less than this share has levelled off, whatever the tolerance.
_LEVEL = 1e-6
#: A column counts as almost constant if its mean is this many deviations.
_ALMOST_CONSTANT = 1e3


def is_large_and_sparse(X: Matrix) -> bool:
    """Whether treating X as dense would cost more than a few hundred sparse products."""
    dense_work = X.shape[0] * X.shape[1] * (min(X.shape) + 100)
    return sparse.issparse(X) and dense_work > max(5000 * X.nnz, 1e8)


def solve_iteratively(problem: Problem, tol: float, max_iter: int | None) -> Solution:
    """Solve for each target in turn. With an intercept, the targets must be centred."""
    weight, scaling = problem.weight, _units(problem)
    A = scaling.apply(problem.X)[0]
    parts, penalty = cut_into_blocks(A), (np.sqrt(problem.alpha) / scaling.scale) ** 2
    transposed = A.T
    totals = (transposed @ weight) * problem.fit_intercept
    means = totals / weight.sum()
    # With few columns and short rows, as after one-hot encoding, A'A is quicker to read than A.
    gram = sparse_gram(A, weight) if A.shape[1] ** 2 + n_pairs(A) / 40 < 3 * A.size else None

    def times_system(v: np.ndarray) -> np.ndarray:
        product = gram_product(parts, weight, v[None])[0] if gram is None else gram @ v
        product = daxpy(totals, product, a=-(means @ v))  # as if A were centred
        return product + penalty * v if problem.alpha else product

    def solve(y: np.ndarray) -> tuple[np.ndarray, int, bool]:
        right, objective = transposed @ (weight * y), (weight * y) @ y
        most_steps = max_iter or 10 * len(right)
        return _conjugate_gradients(times_system, right, objective, penalty, tol, most_steps)

    with single_threaded_blas():
        weights, n_iter, converged = map(np.array, zip(*map(solve, problem.Y.T), strict=True))
    is_sure = all(converged) and not _may_hide_a_gain(problem)
    return Solution(*scaling.to_model(weights, -weights @ means), n_iter=n_iter, converged=is_sure)


def _may_hide_a_gain(problem: Problem) -> bool:
    """Uncentred, two almost constant columns differ too little to show in the residual."""
    mean, std = problem.moments
    n_constant = np.count_nonzero(np.abs(mean) > _ALMOST_CONSTANT * std)
    return bool(n_constant > 1 and not (problem.fit_intercept or problem.alpha))


def _conjugate_gradients(
    times_system: Callable[[np.ndarray], np.ndarray],
    right: np.ndarray,
    first_objective: float,
    penalty: np.ndarray,
    tol: float,
    most_steps: int,
) -> tuple[np.ndarray, int, bool]:
    """The w that `times_system` turns into `right`, the number of steps, and whether it converged.

    A residual of `tol` times the first is not enough. Where only the penalty holds a weight, it
    errs by the residual over the penalty, so the residual must be small beside the penalty's pull
    too, though not beyond three more digits. And small columns hardly show in the residual, so what
    is left to gain must be under `tol` of the objective as well.
    """
    w, residual, search = np.zeros(len(right)), right.copy(), right.copy()
    error = first_error = residual @ residual
    least_share = 1e-6 if penalty.any() else 1.0
    gains: list[float] = []  # how far each step lowered the objective
    objective = first_objective

    def has_converged() -> bool:
        if error > tol**2 * first_error:
            return False
        pull = penalty * w
        if error > tol**2 * max(10 * (pull @ pull), least_share * first_error):
            return False
        if penalty.all():  # the objective curves at least as much as its penalty does
            with np.errstate(over="ignore"):
                return bool(residual @ (residual / penalty) <= tol * objective)
        # Without that bound, the last tenth of the steps has to stand for those to come.
        lately = sum(gains[len(gains) - len(gains) // 10 :])
        return bool(lately <= max(tol, _LEVEL) * max(objective, 0) + _ROUNDING * first_objective)

    while not has_converged():
        if len(gains) == most_steps:
            return w, len(gains), False
        bent = times_system(search)
        curvature = search @ bent
        if not curvature > 0 or error <= _ROUNDING**2 * first_error:  # only rounding is left
            return w, len(gains), bool(error <= max(tol, _ROUNDING) ** 2 * first_error)
        length = error / curvature
        w = daxpy(search, w, a=length)  # w + length * search, in one pass and in place
        residual = daxpy(bent, residual, a=-length)
        gains.append(length * error)
        objective -= gains[-1]
        error, earlier = residual @ residual, error
        search = residual + error / earlier * search
    return w, len(gains), True


def _units(problem: Problem) -> Scaling:
    """One unit for all columns but outlandish ones, so that the smallest solution is found.

    A penalty singles that solution out by itself. Under a firm one, shrinking the large columns,
    such as frequent words, saves steps. Tall data in mixed units do best in standard units.
    """
    standard = problem.standard_units()
    typical = standard.typical_scale
    small = (standard.scale < typical / 10) & (standard.gain > 0)
    if problem.penalty_size > typical / 10:
        units = Scaling.of(problem.moments, centred=problem.fit_intercept, floor=2 * typical)
    elif problem.alpha and problem.is_tall and small.mean() > 0.1:
        units = standard
    else:
        units = standard.evened(_COMPARABLE_SIZE)
    # Centring would fill in the zeros, and `times_system` allows for moderate means without it.
    return units._replace(centre=units.centre * is_far_from_zero(problem.moments))
