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
    share = np.ones(X.shape[0]) if weight is None else weight / weight.max()
    # Sums of distances from one of the rows do not cancel, however far from 0 the data lie.
    heaviest = int(share.argmax())
    origin = X[heaviest : heaviest + 1].toarray()[0] if sparse.issparse(X) else X[heaviest]
    origin = origin.astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        mean, std, reach = _moments_about(X, share, origin, np.ones(len(origin)))
        extreme = (reach > 0) & ((reach < _SAFE_TO_SQUARE[0]) | (reach > _SAFE_TO_SQUARE[1]))
        origin_is_outlier = np.abs(mean - origin) > 30 * std
        if extreme.any() or origin_is_outlier.any():
            unit = np.where(extreme, np.maximum(reach, np.finfo(np.float64).tiny), 1.0)
            origin = np.where(extreme, origin, mean)
            mean, std, _ = _moments_about(X, share, origin, unit)
        return Moments(mean, np.where(std <= _ROUNDING * np.abs(mean), 0.0, std))


def _moments_about(
    X: Matrix, weight: np.ndarray, origin: np.ndarray, unit: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, the deviation and the mean distance from `origin`, reckoned in `unit`."""
    per_unit, total = 1 / unit, weight.sum()

    def dense_sums(rows: slice) -> np.ndarray:
        sums = np.zeros((3, len(origin)))
        _add_dense(np.ascontiguousarray(X[rows]), weight[rows], origin, per_unit, sums)
        return sums

    if sparse.issparse(X):
        sums = np.zeros((5, len(origin)))
        _add_sparse(X.data, X.indices, X.indptr, weight, origin, per_unit, sums)
        sums, stored_weight, n_stored = sums[:3], sums[3], sums[4]
        has_zeros = n_stored < np.count_nonzero(weight)
        zero = np.where(has_zeros, -origin * per_unit, 0.0)
        sums += np.maximum(total - stored_weight, 0) * np.array([zero, zero**2, np.abs(zero)])
    else:
        rows_per_block = max(_VALUES_PER_BLOCK // X.shape[1], 64)
        sums = np.sum(map_in_threads(dense_sums, blocks(len(X), rows_per_block)), axis=0)
    shift, square, reach = sums / total
    return origin + unit * shift, unit * np.sqrt(np.maximum(square - shift**2, 0)), reach


@jit
def _add_dense(
    X: np.ndarray, weight: np.ndarray, origin: np.ndarray, per_unit: np.ndarray, sums: np.ndarray
) -> None:
    for i in range(X.shape[0]):
        w = weight[i]
        if w > 0:
            for j in range(X.shape[1]):
                distance = (X[i, j] - origin[j]) * per_unit[j]
                sums[0, j] += w * distance
                sums[1, j] += w * distance * distance
                sums[2, j] += w * abs(distance)


@jit
def _add_sparse(
    values: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    weight: np.ndarray,
    origin: np.ndarray,
    per_unit: np.ndarray,
    sums: np.ndarray,
) -> None:
    for i in range(len(weight)):
        w = weight[i]
        if w > 0:
            for k in range(starts[i], starts[i + 1]):
                j = columns[k]
                distance = (values[k] - origin[j]) * per_unit[j]
                sums[0, j] += w * distance
                sums[1, j] += w * distance * distance
                sums[2, j] += w * abs(distance)
                sums[3, j] += w
                sums[4, j] += 1
