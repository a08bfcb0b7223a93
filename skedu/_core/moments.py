"""Each column's weighted mean and standard deviation, whatever its units and origin."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix
from skedu._core.jit import jit
from skedu._core.threads import blocks, map_in_threads

#: A column that varies by less than this share of its mean holds only rounding errors.
_ROUNDING = 4 * np.finfo(np.float64).eps
#: Squares of numbers outside this range overflow or lose digits.
_SAFE_TO_SQUARE = (1e-120, 1e120)
_TINY = np.finfo(np.float64).tiny
#: A mean that lies more deviations than this from the origin costs the variance three digits.
_FAR = 30
_VALUES_PER_BLOCK = 2**20


class Moments(NamedTuple):
    """One float64 entry for each column."""

    mean: np.ndarray
    #: The standard deviation, which is exactly 0 for a constant column.
    std: np.ndarray

    @property
    def constant(self) -> np.ndarray:
        """Which columns do not vary."""
        return self.std == 0

    @property
    def scale(self) -> np.ndarray:
        """What to divide by: the standard deviation, or 1 for a constant column."""
        return np.where(self.std == 0, 1.0, self.std)


def column_moments(X: Matrix, weight: np.ndarray | None = None) -> Moments:
    """The moments of a 2-D float array or canonical CSR matrix, usually in one pass.

    A gap or an infinite value in a row of positive weight makes its column's moments NaN.
    """
    return moments_and_density(X, weight)[0]


def moments_and_density(X: Matrix, weight: np.ndarray | None = None) -> tuple[Moments, np.ndarray]:
    """`column_moments`, and the share of the weight on which each column is not 0."""
    share = np.ones(X.shape[0]) if weight is None else weight / weight.max()
    # Sums of distances from a typical row do not cancel, however far from 0 the data lie.
    origin = np.zeros(X.shape[1]) if sparse.issparse(X) else X[share.argmax()].astype(np.float64)
    unit = np.ones(len(origin))
    (mean, std, density, safe_unit), is_unsafe, is_far = _moments_about(X, share, origin, unit)
    if is_unsafe:
        unit = safe_unit
        (mean, std, *_), _, is_far = _moments_about(X, share, origin, unit)
    if is_far:  # the origin was not typical after all
        mean, std, *_ = _moments_about(X, share, mean, unit)[0]
    return Moments(mean, std), density


def _moments_about(
    X: Matrix, weight: np.ndarray, origin: np.ndarray, unit: np.ndarray
) -> tuple[np.ndarray, bool, bool]:
    """Sum the distances from `origin`, measured in `unit`, and `_conclude`."""
    per_unit, total = 1 / unit, weight.sum()

    def dense_sums(rows: slice) -> np.ndarray:
        sums = np.zeros((4, len(origin)))
        _add_dense(X[rows], weight[rows], origin, per_unit, sums)
        return sums

    if sparse.issparse(X):
        by_column = np.zeros((len(origin), 4))
        total = _add_sparse(X.data, X.indices, X.indptr, weight, origin, per_unit, by_column)
        sums = by_column.T
        if origin.any():
            with np.errstate(over="ignore", invalid="ignore"):
                zero = -origin * per_unit
                sums[:3] += (total - sums[3]) * np.array([zero, zero**2, np.abs(zero)])
    else:
        rows_per_block = max(_VALUES_PER_BLOCK // X.shape[1], 64)
        sums, *others = map_in_threads(dense_sums, blocks(len(X), rows_per_block))
        for other in others:
            with np.errstate(over="ignore", invalid="ignore"):
                sums += other
    means = np.divide(sums, total, order="C")
    return means, *_conclude(means, origin, unit)


@jit(borrows=True)
def _conclude(means: np.ndarray, origin: np.ndarray, unit: np.ndarray) -> tuple[bool, bool]:
    """Replace each column's four means by its mean, deviation, density and a safe unit.

    Say whether some column was unsafe to square, and whether one lay far from its origin.
    """
    is_unsafe = is_far = False
    for j in range(len(origin)):
        shift, square, distance, density = means[0, j], means[1, j], means[2, j], means[3, j]
        mean = origin[j] + unit[j] * shift
        std = unit[j] * np.sqrt(np.maximum(square - shift * shift, 0.0))
        is_extreme = (distance > 0) & (distance < _SAFE_TO_SQUARE[0])
        is_extreme |= distance > _SAFE_TO_SQUARE[1]
        is_unsafe |= is_extreme
        is_far |= abs(mean - origin[j]) > _FAR * std
        means[0, j], means[1, j] = mean, 0.0 if std <= _ROUNDING * abs(mean) else std
        means[2, j], means[3, j] = density, max(distance, _TINY) if is_extreme else 1.0
    return is_unsafe, is_far


@jit
def _add_dense(
    X: np.ndarray, weight: np.ndarray, origin: np.ndarray, per_unit: np.ndarray, sums: np.ndarray
) -> None:
    """Add up each column's distances, their squares, their sizes, and the weight off 0."""
    for i in range(X.shape[0]):
        w = weight[i]
        if w > 0:
            for j in range(X.shape[1]):
                distance = (X[i, j] - origin[j]) * per_unit[j]
                sums[0, j] += w * distance
                sums[1, j] += w * distance * distance
                sums[2, j] += w * abs(distance)
                sums[3, j] += w if X[i, j] else 0.0


@jit
def _add_sparse(
    values: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    weight: np.ndarray,
    origin: np.ndarray,
    per_unit: np.ndarray,
    sums: np.ndarray,
) -> float:
    """Also returns the total weight, which a column without zeros then matches to the last bit."""
    total = 0.0
    for i in range(len(weight)):
        w = weight[i]
        total += w
        for k in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            if w > 0 and values[k]:
                j = np.uint64(columns[k])
                distance = (values[k] - origin[j]) * per_unit[j]
                sums[j, 0] += w * distance
                sums[j, 1] += w * distance * distance
                sums[j, 2] += w * abs(distance)
                sums[j, 3] += w
    return total


@jit(part=True)
def hypot(a: float, b: float) -> float:
    """``sqrt(a**2 + b**2)`` for numbers of any size. Unlike NumPy's, it is vectorised."""
    total = abs(a) + abs(b)
    unit = 2.0**600 if total > 1e150 else 2.0**-600 if total < 1e-150 else 1.0
    per_unit = 2.0**-600 if total > 1e150 else 2.0**600 if total < 1e-150 else 1.0
    return unit * np.sqrt((a * per_unit) ** 2 + (b * per_unit) ** 2)


@jit(part=True)
def pooled(
    old: float, old_mean: float, old_std: float, new: float, new_mean: float, new_std: float
) -> tuple[float, float]:
    """The mean and deviation of two groups together, by the law of total variance.

    `old` and `new` are their shares of the weight.
    """
    gap = new_mean - old_mean
    within = hypot(np.sqrt(old) * old_std, np.sqrt(new) * new_std)
    return old_mean + new * gap, hypot(within, np.sqrt(old * new) * gap)
