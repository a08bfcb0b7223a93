"""The change of units under which every solver works: ``a = (x - centre) / scale``.

It changes no model, because penalties and results are converted to match. It only keeps sums
from cancelling and lets one step size suit every column.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix, as_dense
from skedu._core.jit import jit
from skedu._core.moments import Moments, column_moments, hypot
from skedu._core.threads import blocks, map_in_threads

#: A mean below this many deviations does no harm, and leaving it keeps sparse columns sparse.
_HARMLESS_MEAN = 0.45
#: The same for a solver that allows for means itself.
_TOLERABLE_MEAN = 2
_ROWS_IN_SAMPLE = 1000
_VALUES_PER_BLOCK = 2**19


class Scaling(NamedTuple):
    """A centre and a scale for each column."""

    centre: np.ndarray
    scale: np.ndarray
    #: ``1 / scale``, or 0 for a column with nothing to learn from.
    gain: np.ndarray

    @classmethod
    def none(cls, n_features: int) -> "Scaling":
        """The caller's own units."""
        return cls(np.zeros(n_features), np.ones(n_features), np.ones(n_features))

    @classmethod
    def of(cls, moments: Moments, *, centred: bool | np.ndarray, floor: float = 0.0) -> "Scaling":
        """Units in which columns have size 1 at most; only `centred` ones may be moved.

        A penalty adds the same curvature to every coefficient, so that a column far smaller than
        the `floor` that it sets must not be blown up.
        """
        scaling = cls(*np.empty((3, len(moments.mean))))
        _choose_units(*moments, np.full(len(moments.mean), centred, bool), float(floor), *scaling)
        return scaling

    @property
    def typical_scale(self) -> float:
        """The median scale of the columns in use."""
        used = self.scale[self.gain > 0]
        return float(np.partition(used, len(used) // 2)[len(used) // 2]) if len(used) else 1.0

    def evened(self, within: float) -> "Scaling":
        """One scale for all columns `within` this factor of the typical one; others move as far.

        Conjugate gradients then stay in the span of the rows, which with many columns is small.
        """
        typical = self.typical_scale
        scale = typical * (self.scale / self.scale.clip(typical / within, typical * within))
        return Scaling(self.centre, scale, (self.gain > 0) / scale)

    def apply(self, X: Matrix, bias: float = 0.0) -> tuple[Matrix, np.ndarray]:
        """X in these units as float64, and each row's ``|a|**2``, which also shows up gaps.

        A `bias` other than 0 adds a last column of that value: the lecture's constant feature.
        """
        n_rows, n_columns = X.shape[0], X.shape[1] + bool(bias)
        if sparse.issparse(X):
            return self._apply_to_sparse(X, bias)
        A = np.empty((n_rows, n_columns))
        parts = blocks(n_rows, max(_VALUES_PER_BLOCK // n_columns, 16))
        sizes = map_in_threads(lambda rows: self.fill(A[rows], X[rows], bias), parts)
        return A, np.concatenate(sizes)

    def fill(self, out: np.ndarray, X: Matrix, bias: float) -> np.ndarray:
        """Write X and `bias` into the first columns of `out`; return each row's ``|a|**2``."""
        X = as_dense(X)
        sizes = np.empty(len(X))
        _fill_dense(out, sizes, X, self.centre, self.gain, float(bias))
        return sizes

    def _apply_to_sparse(self, X: Matrix, bias: float) -> tuple[Matrix, np.ndarray]:
        # Every row gets an entry for each centred column, and one for the bias.
        full = np.flatnonzero(self.centre != 0)
        at_zero = -self.centre[full] * self.gain[full]
        if bias:
            full, at_zero = np.append(full, X.shape[1]), np.append(at_zero, bias)
        place = np.full(X.shape[1] + 1, -1, np.int32)
        place[full] = np.arange(len(full))
        room = X.nnz + X.shape[0] * len(full)
        index_type = np.int32 if room < 2**31 else np.int64
        parts = np.empty(room), np.empty(room, index_type), np.zeros(X.shape[0] + 1, index_type)
        sizes = np.empty(X.shape[0])
        _fill_sparse(
            *parts, sizes, X.data, X.indices, X.indptr, self.centre, self.gain, full, at_zero, place
        )
        return sparse.csr_array(parts, shape=(X.shape[0], X.shape[1] + bool(bias))), sizes

    def to_model(self, weights: np.ndarray, offset: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The caller's coefficients and intercepts for the scores ``a @ weights.T + offset``."""
        coef = weights / self.scale
        return coef, offset - coef @ self.centre

    def from_model(self, coef: np.ndarray, intercept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of `to_model`."""
        return coef * self.scale, intercept + coef @ self.centre


@jit(borrows=True)
def _choose_units(
    mean: np.ndarray,
    std: np.ndarray,
    centred: np.ndarray,
    floor: float,
    centre: np.ndarray,
    scale: np.ndarray,
    gain: np.ndarray,
) -> None:
    for j in range(len(mean)):
        is_moved = centred[j] & (abs(mean[j]) > _HARMLESS_MEAN * std[j])
        centre[j] = mean[j] if is_moved else 0.0
        size = hypot(std[j], mean[j] - centre[j])
        is_usable = size > 1e-300  # its reciprocal must be finite
        scale[j] = hypot(size if is_usable else 1.0, floor)
        gain[j] = is_usable / scale[j]


def is_far_from_zero(moments: Moments) -> np.ndarray:
    """The columns to centre for a solver that allows for means itself, and keeps the zeros."""
    return np.abs(moments.mean) > _TOLERABLE_MEAN * moments.std


def rough_moments(X: Matrix, weight: np.ndarray) -> Moments:
    """Moments that are good enough to choose units by: those of a sample, where that is safe."""
    stride = X.shape[0] // _ROWS_IN_SAMPLE
    if stride > 3 and not sparse.issparse(X) and weight.max() < 100 * weight.min():
        moments = column_moments(X[::stride], weight[::stride].copy())
        if not moments.constant.any():  # only all rows can prove a column constant
            return moments
    return column_moments(X, weight)


@jit(fast_sums=True, borrows=True)
def _fill_dense(
    out: np.ndarray,
    sizes: np.ndarray,
    X: np.ndarray,
    centre: np.ndarray,
    gain: np.ndarray,
    bias: float,
) -> None:
    for i in range(X.shape[0]):
        size = bias * bias
        for j in range(X.shape[1]):
            out[i, j] = value = (X[i, j] - centre[j]) * gain[j]
            size += value * value
        sizes[i] = size
        if bias:
            out[i, X.shape[1]] = bias


@jit
def _fill_sparse(
    out_values: np.ndarray,
    out_columns: np.ndarray,
    out_starts: np.ndarray,
    sizes: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    centre: np.ndarray,
    gain: np.ndarray,
    full: np.ndarray,
    at_zero: np.ndarray,
    place: np.ndarray,
) -> None:
    """Each row holds the `full` columns first, each at its `place`, then its other entries."""
    end = np.uint64(0)
    for i in range(len(starts) - 1):
        first, size = end, 0.0
        for k in range(len(full)):
            out_values[end], out_columns[end] = at_zero[k], full[k]
            end += np.uint64(1)
        for k in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            j = np.uint64(columns[k])
            value = (values[k] - centre[j]) * gain[j]
            if place[j] >= 0:
                out_values[first + np.uint64(place[j])] = value
            else:
                out_values[end], out_columns[end] = value, j
                size += value * value
                end += np.uint64(1)
        for k in range(first, first + np.uint64(len(full))):
            size += out_values[k] * out_values[k]
        out_starts[i + 1], sizes[i] = end, size
