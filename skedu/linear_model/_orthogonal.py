"""Least squares by orthogonal factorisation, ``X = Q R``: slower, but it loses no digits.

Each column is measured in units of its own rounding error. Whatever is left of a column after
the others have explained it then counts if it exceeds 1, so units never decide the rank.
"""

import numpy as np
from scipy import linalg, optimize

from skedu._core.memory import allocate
from skedu._core.threads import blocks, map_in_threads, single_threaded_blas
from skedu.linear_model._blocks import patiently
from skedu.linear_model._normal_equations import Problem, Solution
from skedu.linear_model._scaling import Scaling

_EPS = np.finfo(np.float64).eps
_BLOCKS_PER_ROUND = 8


def solve_orthogonally(problem: Problem, tol: float | None, positive: bool) -> Solution:
    """The solution of smallest norm, or if `positive` one without negative coefficients."""
    (n_rows, d), (mean, std) = problem.X.shape, problem.moments
    centre = mean * problem.fit_intercept
    size = np.hypot(std, mean - centre)
    usable = size > 1e-290
    size = np.where(usable, size, 1.0)
    scaling = Scaling(centre, size, usable / size)

    with single_threaded_blas():
        table, means = _compress(problem, scaling)
        R, Y = table[:, :d], table[:, d + 1 :]
        if positive:
            coef, rank = _solve_positive(R, Y, size, problem.alpha), None
        else:
            # Arithmetic errs with a column's spread, and storage with its distance from 0.
            arithmetic = max(tol or 0.0, 16 * _EPS * np.sqrt(max(n_rows, d)))
            error = (arithmetic + 2 * _EPS * np.abs(centre) / size) * np.sqrt(problem.weight.sum())
            coef, rank = _solve_smallest(R / error, Y, size * error, problem.alpha)
    intercept = means[d + 1 :] - (coef * size) @ means[:d] - coef @ centre
    return Solution(coef, intercept, rank, lambda: patiently(np.linalg.svdvals, R * size))


def _compress(problem: Problem, scaling: Scaling) -> tuple[np.ndarray, np.ndarray]:
    """A centred table ``[R, 0, Q'Y]`` of few rows with the same solutions, and the means.

    The triangles of blocks of rows can be stacked and factorised again, so X is never copied.
    """
    n_rows, d = problem.X.shape
    width = d + 1 + problem.Y.shape[1]
    allocate((min(n_rows, width), width), "The factor of X", "Use fewer columns, or solver='auto'.")

    def triangle(table: np.ndarray) -> np.ndarray:
        return patiently(np.linalg.qr, table, mode="r") if len(table) > width else table

    parts = blocks(n_rows, max(2**16 // width, min(8 * width, max(2 * width, 4096))))
    table = np.empty((0, width))
    for some in blocks(len(parts), _BLOCKS_PER_ROUND):
        found = map_in_threads(lambda rows: triangle(problem.table(rows, scaling)), parts[some])
        table = triangle(np.vstack([table, *found]))

    ones = table[:, d]
    means = ones @ table / (ones @ ones) if problem.fit_intercept else np.zeros(width)
    return table - np.outer(ones, means), means


def _solve_smallest(
    R: np.ndarray, Y: np.ndarray, unit: np.ndarray, alpha: float
) -> tuple[np.ndarray, int]:
    """The coefficients and the rank, for columns ``R * unit`` whose errors are their `unit`."""
    projected, triangle, order = patiently(linalg.qr_multiply, R, Y.T, pivoting=True)
    rank = int(np.count_nonzero(np.abs(triangle.diagonal()) > 1))
    coef = np.zeros((Y.shape[1], R.shape[1]))
    if rank == 0:
        return coef, rank
    independent, Y, unit = triangle[:rank, :rank], projected.T[:rank], unit[order]
    if rank == R.shape[1]:
        coef[:, order] = _solve_independent(independent * unit, Y, alpha).T
        return coef, rank

    # Every other column is a mix of the independent ones, less what is only rounding error.
    mix = linalg.solve_triangular(independent, triangle[:rank, rank:])
    mix[np.abs(mix) * linalg.norm(independent, axis=0)[:, None] < 1] = 0
    # The smallest solution lies in the span of the rows of X.
    basis, loadings = _graded_qr(np.vstack([np.eye(rank), mix.T]) * unit[:, None])
    coef[:, order] = (basis @ _solve_independent(independent @ loadings.T, Y, alpha)).T
    return coef, rank


def _graded_qr(B: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """``B = Q T`` with orthonormal Q, accurate in every row however their sizes differ.

    That takes the largest entries on the diagonal, where Gaussian elimination would put them.
    """
    columns = np.argsort(-np.abs(B).max(axis=0), kind="stable")
    place = linalg.lu(B[:, columns], p_indices=True)[0]
    Q, T = patiently(linalg.qr, B[np.ix_(np.argsort(place), columns)], mode="economic")
    return Q[place], T[:, np.argsort(columns)]


def _solve_independent(X: np.ndarray, Y: np.ndarray, alpha: float) -> np.ndarray:
    if alpha:
        # A penalty is one more row for each column, which asks its coefficient to be 0. The
        # larger row of each pair goes on top, or the smaller one would be rounded away.
        root = np.sqrt(alpha)
        strong = (np.abs(X).max(axis=0) < root)[:, None]
        rows, penalty = np.hstack([X, Y]), root * np.eye(len(X), len(X) + Y.shape[1])
        table = np.vstack([np.where(strong, penalty, rows), np.where(strong, rows, penalty)])
        X, Y = np.hsplit(table, [len(X)])
    projected, triangle = patiently(linalg.qr_multiply, X, Y.T)
    return linalg.solve_triangular(triangle, projected.T)


def _solve_positive(R: np.ndarray, Y: np.ndarray, size: np.ndarray, alpha: float) -> np.ndarray:
    scale = np.hypot(size, np.sqrt(alpha))
    R = R * (size / scale)
    if alpha:
        R = np.vstack([R, np.diag(np.sqrt(alpha) / scale)])
        Y = np.vstack([Y, np.zeros((len(size), Y.shape[1]))])
    return np.array([optimize.nnls(R, y, maxiter=30 * len(size))[0] for y in Y.T]) / scale
