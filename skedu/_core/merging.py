"""Merging equal rows and ordering them by content, before a learner draws anything at random.

A weighted table, the same table with rows repeated, and any shuffle of either then give the same
model. The order is the dictionary's, so it survives a change of units or a sparse format.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix
from skedu._core.jit import jit


class MergedRows(NamedTuple):
    """The distinct rows of positive weight, in order of content."""

    #: The first of the caller's rows that holds each distinct row.
    first: np.ndarray
    #: The total weight of each distinct row.
    weight: np.ndarray
    #: How many of the caller's rows of positive weight each one stands for.
    copies: np.ndarray
    #: For each of the caller's rows, the distinct row it went into, or -1 if its weight is 0.
    group: np.ndarray

    def total(self, values: np.ndarray) -> np.ndarray:
        """Add up one value for each of the caller's rows into one for each distinct row."""
        return np.bincount(self.group + 1, values, minlength=len(self.first) + 1)[1:]


def merge_equal_rows(X: Matrix, y: np.ndarray, weight: np.ndarray) -> MergedRows:
    """Merge the rows that agree in X (2-D or canonical CSR; gaps equal gaps) and in numeric y."""
    y = np.array(y, dtype=np.float64, order="C").reshape(len(y), -1)
    order = np.flatnonzero(weight)
    if sparse.issparse(X):
        layout = (X.data, X.indices, X.indptr, 0)
        tied = np.ones(len(order), dtype=np.bool_)
    else:
        no_indices = np.empty(0, np.int32)
        layout = (np.ascontiguousarray(X).ravel(), no_indices, no_indices, X.shape[1])
        # NumPy sorts the first column much faster, and often that leaves few ties to break.
        leading = X[order, 0]
        by_leading = np.argsort(leading)
        order, leading = order[by_leading], leading[by_leading]
        tied = np.zeros(len(order), dtype=np.bool_)
        tied[1:] = (leading[:-1] == leading[1:]) | np.isnan(leading[:-1])
    if tied[1:].any():
        _break_ties(layout, y, order, tied, np.empty_like(order))
    tied[0] = False

    starts = np.flatnonzero(~tied)
    group = np.full(len(weight), -1)
    group[order] = np.cumsum(~tied) - 1
    if len(starts) == len(order):
        return MergedRows(order, weight[order], np.ones(len(order), np.intp), group)
    return MergedRows(
        first=np.minimum.reduceat(order, starts),
        weight=np.add.reduceat(weight[order], starts),
        copies=np.diff(starts, append=len(order)),
        group=group,
    )


@jit
def _break_ties(
    layout: tuple, y: np.ndarray, order: np.ndarray, tied: np.ndarray, spare: np.ndarray
) -> None:
    """Merge-sort each run of `order` that is `tied`; leave `tied` true for equal rows only."""
    start = 0
    while start < len(order):
        stop = start + 1
        while stop < len(order) and tied[stop]:
            stop += 1
        width = 1
        while width < stop - start:
            for low in range(start, stop, 2 * width):
                middle, high = min(low + width, stop), min(low + 2 * width, stop)
                left, right = low, middle
                for k in range(low, high):
                    if right == high or (
                        left < middle and _compare(layout, y, order[left], order[right]) <= 0
                    ):
                        spare[k] = order[left]
                        left += 1
                    else:
                        spare[k] = order[right]
                        right += 1
            for k in range(start, stop):
                order[k] = spare[k]
            width *= 2
        for k in range(start + 1, stop):
            tied[k] = _compare(layout, y, order[k - 1], order[k]) == 0
        start = stop


@jit(inline=True)
def _compare(layout: tuple, y: np.ndarray, a: int, b: int) -> int:
    """-1, 0 or 1 as row a comes before, equals or comes after row b."""
    values, indices, pointers, n_dense_columns = layout
    sign = 0
    if n_dense_columns:
        for j in range(n_dense_columns):
            sign = _compare_values(values[a * n_dense_columns + j], values[b * n_dense_columns + j])
            if sign:
                break
    else:
        i, j, i_end, j_end = pointers[a], pointers[b], pointers[a + 1], pointers[b + 1]
        while not sign and (i < i_end or j < j_end):
            in_a = j == j_end or (i < i_end and indices[i] <= indices[j])
            in_b = i == i_end or (j < j_end and indices[j] <= indices[i])
            sign = _compare_values(values[i] if in_a else 0.0, values[j] if in_b else 0.0)
            i += in_a
            j += in_b
    for j in range(y.shape[1]):
        if not sign:
            sign = _compare_values(y[a, j], y[b, j])
    return sign


@jit
def _compare_values(u: float, v: float) -> int:
    if u == v:
        return 0
    return int(u > v) - int(u < v) + int(u != u) - int(v != v)  # a gap sorts last
