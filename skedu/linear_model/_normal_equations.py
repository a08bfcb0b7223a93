"""Least squares by the normal equations, ``(X'X + alpha I) w = X'y``.

They are the fastest way, but square the condition number. So each solver here returns None
where too few digits would be left, and `_orthogonal` takes over.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg

from skedu._core.features import Matrix
from skedu._core.moments import Moments
from skedu._core.threads import single_threaded_blas
from skedu.linear_model._blocks import (
    add_up,
    cholesky,
    cholesky_solve,
    gram_blocks,
    patiently,
    take_rows,
)
from skedu.linear_model._scaling import Scaling

#: A search for positive weights that takes more rounds than this is taken to cycle.
_MOST_EXCHANGES = 20


@dataclass
class Problem:
    """Minimise ``sum(weight * (Y - X w - b)**2) + alpha * |w|**2`` for each column of Y."""

    X: Matrix
    Y: np.ndarray
    #: All positive.
    weight: np.ndarray
    alpha: float
    fit_intercept: bool
    moments: Moments

    @property
    def is_tall(self) -> bool:
        """Whether there are more rows than columns."""
        return bool(self.X.shape[0] > self.X.shape[1])

    @functools.cached_property
    def _is_weighted(self) -> bool:
        return bool((self.weight != 1).any())

    @property
    def penalty_size(self) -> float:
        """The size of a column that adds as much to the diagonal as the penalty does."""
        return float(np.sqrt(self.alpha) / np.sqrt(self.weight.sum()))

    def standard_units(self) -> Scaling:
        """Units in which the normal equations have a diagonal of about the total weight."""
        return Scaling.of(self.moments, centred=self.fit_intercept, floor=self.penalty_size)

    def table(self, rows: slice, scaling: Scaling) -> np.ndarray:
        """Rows of ``[X, 1, Y]``, times the roots of their weights; 0 for 1 without intercept."""
        n_features = self.X.shape[1]
        table = np.empty((rows.stop - rows.start, n_features + 1 + self.Y.shape[1]))
        scaling.fill(table, take_rows(self.X, rows), bias=1.0)
        if not self.fit_intercept:
            table[:, n_features] = 0
        table[:, n_features + 1 :] = self.Y[rows]
        if self._is_weighted:
            table *= np.sqrt(self.weight[rows, None])
        return table


class Solution(NamedTuple):
    """One row of `coef` and one `intercept` for each target."""

    coef: np.ndarray
    intercept: np.ndarray
    rank: int | None = None
    #: Computes the singular values of the centred X, for those who want them.
    singular_values: Callable[[], np.ndarray] | None = None
    n_iter: np.ndarray | None = None
    converged: bool = True


def solve_tall(problem: Problem, smallest_rcond: float, positive: bool = False) -> Solution | None:
    """Form the normal equations in one pass over X, and solve them by Cholesky's method."""
    (n_rows, d), scaling = problem.X.shape, problem.standard_units()
    width = d + 1 + problem.Y.shape[1]
    # Y'Y is not needed, but a symmetric product takes half the time of another.
    height = width if width < 2 * (d + 1) else d + 1

    def products_of(rows: slice) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            table = problem.table(rows, scaling)
            return table[:, :height].T @ table

    with np.errstate(over="ignore", invalid="ignore"):
        products = add_up(products_of, gram_blocks(n_rows, width), height * width)
    if not np.isfinite(products).all():
        return None

    # The column of ones holds the means, and removing them removes the intercept.
    means = products[d] / products[d, d] if problem.fit_intercept else products[d]
    used = np.flatnonzero(scaling.gain)
    centred = products[used] - np.outer(means[used], products[d])
    gram, right = centred[:, used], centred[:, d + 1 :]
    penalty = (np.sqrt(problem.alpha) * scaling.gain[used]) ** 2
    gram.flat[:: len(used) + 1] += penalty
    solved = _solve_if_safe(gram, right, products.diagonal()[used] + penalty, smallest_rcond)
    if solved is None:
        return None

    weights = np.zeros((problem.Y.shape[1], d))
    weights[:, used] = solved[0].T
    if positive:
        for w, products_with_y in zip(weights, right.T, strict=True):
            if (found := _without_negatives(gram, products_with_y, w[used])) is None:
                return None
            w[used] = found
    coef, intercept = scaling.to_model(weights, means[d + 1 :] - weights @ means[:d])
    singular_values = functools.partial(_singular_values, solved[1], scaling.scale[used])
    return Solution(coef, intercept, len(used), singular_values)


def _without_negatives(gram: np.ndarray, right: np.ndarray, w: np.ndarray) -> np.ndarray | None:
    """From the solution w, the best one that is nowhere negative; None if the search cycles.

    Each round holds at 0 the weights that came out negative, and frees those that would rise.
    """
    is_free = np.ones(len(w), bool)
    with single_threaded_blas():
        for _ in range(_MOST_EXCHANGES):
            should_be_free = np.where(is_free, w >= 0, right > gram @ w)
            if np.array_equal(should_be_free, is_free):
                return w
            is_free, w = should_be_free, np.zeros(len(w))
            w[is_free] = patiently(np.linalg.solve, gram[is_free][:, is_free], right[is_free])
    return None


def _singular_values(factor: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Those of ``factor * scale``. Eigenvalues are quicker, but mixed units would blur them."""
    if scale.max() / 10 > scale.min():
        return patiently(np.linalg.svdvals, factor * scale)
    R = factor * (scale / scale.max())
    return scale.max() * np.sqrt(patiently(np.linalg.eigvalsh, R.T @ R)[::-1].clip(0))


def solve_wide(problem: Problem, smallest_rcond: float) -> Solution | None:
    """With more columns than rows, ``w = X'(X X' + alpha I)^-1 y`` is the smaller system."""
    (n_rows, d), (mean, std) = problem.X.shape, problem.moments
    centre = mean * problem.fit_intercept
    size = np.hypot(std, mean - centre)
    unit = max(size.max(), np.sqrt(problem.alpha), 1e-300)  # one for all keeps the norm's meaning
    scaling = Scaling(centre, np.full(d, unit), (size > 0) / unit)
    table = problem.table(slice(0, n_rows), scaling)
    A, ones, Y = table[:, :d], table[:, d], table[:, d + 1 :]

    kernel = patiently(np.matmul, A, A.T)
    system = kernel + (np.sqrt(problem.alpha) / unit) ** 2 * np.eye(n_rows)
    if problem.fit_intercept:
        # Centring leaves no curvature along the ones. Y has no part there, so any will do.
        system += np.outer(ones, ones) * (system.trace() / n_rows / (ones @ ones))
    solved = _solve_if_safe(system, Y, system.diagonal(), smallest_rcond)
    if solved is None:
        return None
    coef, intercept = scaling.to_model(solved[0].T @ A, np.zeros(Y.shape[1]))
    return Solution(
        coef,
        intercept,
        n_rows - problem.fit_intercept,
        lambda: unit * np.sqrt(patiently(np.linalg.eigvalsh, kernel)[::-1].clip(0)),
    )


def _solve_if_safe(
    system: np.ndarray, right: np.ndarray, size: np.ndarray, smallest_rcond: float
) -> tuple[np.ndarray, np.ndarray] | None:
    """The solution and the Cholesky factor. Rounding errors in `system` go with its `size`."""
    if not (len(size) and size.min() > 0):
        return None
    root = np.sqrt(size)
    balanced = system / root / root[:, None]
    with single_threaded_blas():
        factor = cholesky(balanced)
        if factor is None:
            return None
        rcond = linalg.lapack.dpocon(factor, max(np.abs(balanced).sum(axis=0).max(), 1.0))[0]
        if not rcond >= smallest_rcond:
            return None
        with np.errstate(over="ignore"):
            solution = cholesky_solve(factor, right / root[:, None]) / root[:, None]
    return (solution, factor * root) if np.isfinite(solution).all() else None
