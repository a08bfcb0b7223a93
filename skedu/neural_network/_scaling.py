"""The units in which a network trains: every input and target near 0, with a spread near 1."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from skedu._core.features import Matrix, as_dense
from skedu._core.jit import jit
from skedu._core.moments import moments_and_density, pooled
from skedu._core.threads import map_in_threads, row_blocks
from skedu.neural_network._samples import Samples
from skedu.neural_network.layers import Dense

_VALUES_PER_BLOCK = 2**19
#: A sparse matrix that is fuller than this trains faster as a dense one.
_DENSE_FROM = 0.1


class Summary(NamedTuple):
    """What the rows seen so far say about each column or channel."""

    weight: np.ndarray
    mean: np.ndarray
    std: np.ndarray
    #: The share of values that are not 0, or 1 where zeros are numbers like any other.
    filled: np.ndarray

    @classmethod
    def of(cls, samples: Samples, weight: np.ndarray, *, count_zeros: bool = False) -> "Summary":
        """Summarise the last axis of the samples."""
        table, weight = samples.table(), samples.table_weight(weight)
        moments, density = moments_and_density(table, weight)
        columns = np.empty((4, len(density)))
        columns[0], columns[1:3], columns[3] = weight.sum(), moments, density if count_zeros else 1
        _require_representable(columns)
        by_position = columns.reshape(4, -1, samples.row_shape[-1]).swapaxes(0, 1).copy()
        _add_to_first(by_position)
        return cls(*by_position[0])

    def joined(self, other: Self) -> "Summary":
        """The summary of two sets of rows together."""
        both = np.array([self, other])
        _add_to_first(both)
        return Summary(*both[0])


@jit(borrows=True)
def _add_to_first(parts: np.ndarray) -> None:
    """Add a stack of summaries into the first."""
    weight, mean, std, filled = parts[0, 0], parts[0, 1], parts[0, 2], parts[0, 3]
    for part in parts[1:]:
        for j in range(len(weight)):
            total = weight[j] + part[0, j]
            old, new = weight[j] / total, part[0, j] / total
            weight[j] = total
            mean[j], std[j] = pooled(old, mean[j], std[j], new, part[1, j], part[2, j])
            filled[j] += new * (part[3, j] - filled[j])


@jit
def _shift_and_scale(
    table: np.ndarray, centre: np.ndarray, factor: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(table)):
        for j in range(len(centre)):
            out[i, j] = (table[i, j] - centre[j]) * factor[j]


class Units(NamedTuple):
    """``standard = (value - centre) / scale``, along the last axis."""

    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def unchanged(cls, n_columns: int) -> Self:
        """The caller's own units."""
        return cls(np.zeros(n_columns), np.ones(n_columns))

    @classmethod
    def of_inputs(cls, summary: Summary) -> Self:
        """The mean and the standard deviation, except for columns that are mostly zeros.

        A pixel at the border, a rare word or a rare category has a tiny deviation, and dividing by
        that would make its few values shout down the rest. So a column that is at most a quarter
        full keeps its zeros and is divided by the typical size of its other values. Between a
        quarter and a half the rule changes gradually, so that more rows never make it jump.
        """
        _, mean, std, filled = summary
        typical = np.hypot(mean, std) / np.sqrt(np.where(filled > 0, filled, 1))
        fullness = (4 * filled - 1).clip(0, 1)
        scale = fullness * std + (1 - fullness) * typical
        # Nothing is learnt about a constant column, so its weights should count for little.
        cautious = np.maximum(np.abs(mean), max(scale.max(), 1.0))
        return cls(fullness * mean, np.where(scale > 0, scale, cautious))

    def standardize(self, values: Matrix, dtype: DTypeLike) -> Matrix:
        """Convert values to these units, in float64, and only then round them to `dtype`."""
        if sparse.issparse(values):
            if values.nnz < _DENSE_FROM * values.shape[0] * values.shape[1]:
                return self._standardize_sparse(values, dtype)
            table = values
        else:
            table = values.reshape(len(values), -1)
        centre, factor = self.centre, 1 / self.scale
        if values.ndim > 2:  # the channels come round once for each pixel or step
            centre, factor = np.tile([centre, factor], table.shape[1] // len(centre))
        result = np.empty(table.shape, dtype)

        def convert(rows: slice) -> None:
            block = as_dense(table[rows])
            _shift_and_scale(np.ascontiguousarray(block), centre, factor, result[rows])

        map_in_threads(convert, row_blocks(result, _VALUES_PER_BLOCK))
        return result.reshape(values.shape)

    def _standardize_sparse(self, X: Matrix, dtype: DTypeLike) -> Matrix:
        if self.centre.any():  # only columns that are largely full already have a centre
            X = X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array([self.centre])
        with np.errstate(over="ignore"):  # training reports what overflows
            values = (X.data / self.scale[X.indices]).astype(dtype)
        return sparse.csr_array((values, X.indices, X.indptr), shape=X.shape)

    def inverse(self) -> "Units":
        """The change of units that undoes this one."""
        return Units(-self.centre / self.scale, 1 / self.scale)

    def before(self, layer: Dense) -> Dense:
        """One layer that does the same as standardising and then `layer`."""
        with np.errstate(all="ignore"):
            weights = layer.weights / self.scale[:, None]
            bias = layer.bias - self.centre @ weights
        _require_representable(bias)  # an infinite weight shows in the bias
        return Dense(weights, bias)

    def after(self, layer: Dense) -> Dense:
        """One layer that does the same as `layer` and then standardising."""
        with np.errstate(all="ignore"):
            weights, bias = layer.weights / self.scale, (layer.bias - self.centre) / self.scale
        _require_representable(weights, bias)
        return Dense(weights, bias)


def _require_representable(*arrays: np.ndarray) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise ValueError(
            "X or y has values too large or too small for a network in float64. Rescale them."
        )
