"""Turning each column into ranks, once for all the trees of a fit.

A split depends only on the order of a column's values. So a value is replaced by its position
among the column's distinct values, its *levels*; a gap gets the rank after the last level.
Binning only makes the levels coarser.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix
from skedu._core.jit import jit
from skedu._core.threads import blocks, map_in_threads

_VALUES_IN_A_BLOCK = 2**17


class Table(NamedTuple):
    """The training rows as ranks."""

    #: ``ranks[feature, row]``; empty for sparse data.
    ranks: np.ndarray
    #: Where each feature's levels start in `low` and `high`. Its last level stands for gaps.
    offsets: np.ndarray
    #: The smallest and the largest value of each level, which differ only for a bin.
    low: np.ndarray
    high: np.ndarray
    is_categorical: np.ndarray


class SparseRanks(NamedTuple):
    """The ranks of a sparse matrix's stored entries, column by column."""

    pointers: np.ndarray
    rows: np.ndarray
    ranks: np.ndarray
    #: The rank of 0 in each column.
    zero_rank: np.ndarray


def rank_columns(
    X: Matrix, weight: np.ndarray, is_categorical: np.ndarray, max_bins: int | None
) -> tuple[Table, SparseRanks | None]:
    """Rank X's columns, with at most `max_bins` levels of about equal weight for numbers."""
    limits = np.where(is_categorical, X.shape[0] + 1, max_bins or X.shape[0] + 1)
    if sparse.issparse(X):
        return _rank_sparse(sparse.csc_array(X), weight, limits)
    n_rows, n_features = X.shape
    ranks = np.empty((n_features, n_rows), np.uint32)

    def rank_block(block: slice) -> tuple[np.ndarray, ...]:
        columns = np.array(X[:, block].T, dtype=np.float64, order="C")
        order = np.empty(columns.shape, np.intp)
        unsorted = np.empty(len(columns), np.bool_)
        _order_whole_numbers(columns, order, unsorted, np.empty(n_rows + 2, np.intp))
        if unsorted.any():
            order[unsorted] = _argsort(columns[unsorted])
        order += np.arange(0, columns.size, n_rows)[:, None]
        pointers = np.arange(0, columns.size + 1, n_rows)
        weights = np.tile(weight, len(columns)) if max_bins else weight
        found = ranks[block].ravel()
        return _levels(columns.ravel(), order.ravel(), pointers, weights, limits[block], found)

    parts = map_in_threads(rank_block, blocks(n_features, max(_VALUES_IN_A_BLOCK // n_rows, 1)))
    counts, low, high = zip(*parts, strict=True)
    lowest = np.concatenate(low)
    offsets = np.concatenate([[0], *counts]).cumsum()
    highest = np.concatenate(high) if max_bins else lowest
    return Table(ranks, offsets, lowest, highest, is_categorical), None


def _argsort(columns: np.ndarray) -> np.ndarray:
    """NumPy's vectorised sort gives up on NaN. X has no infinity, so that can stand in."""
    return np.fmin(columns, np.inf, out=columns).argsort(axis=1)


def _rank_sparse(X: Any, weight: np.ndarray, limits: np.ndarray) -> tuple[Table, SparseRanks]:
    # Each column gets one more entry, which stands for all of its zeros.
    n_features, ends = X.shape[1], X.indptr[1:]
    pointers = X.indptr + np.arange(n_features + 1)
    values = np.insert(X.data.astype(np.float64), ends, 0.0)
    column = np.repeat(np.arange(n_features), np.diff(pointers))
    weights = np.insert(weight[X.indices], ends, 0.0)
    zeros = pointers[1:] - 1
    weights[zeros] = np.maximum(weight.sum() - np.bincount(column, weights), 0)

    order = np.argsort(values)
    order = order[np.argsort(column[order] * len(order) + np.arange(len(order)))]
    ranks = np.empty(len(values), np.uint32)
    counts, low, high = _levels(values, order, pointers, weights, limits, ranks)
    offsets = np.concatenate([[0], counts]).cumsum()
    table = Table(np.empty((0, 0), np.uint32), offsets, low, high, np.zeros(n_features, np.bool_))
    return table, SparseRanks(
        X.indptr.astype(np.intp), X.indices.astype(np.uint32), np.delete(ranks, zeros), ranks[zeros]
    )


def _levels(
    values: np.ndarray,
    order: np.ndarray,
    pointers: np.ndarray,
    weights: np.ndarray,
    limits: np.ndarray,
    ranks: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """Fill in `ranks`; return each column's number of levels, and the levels' two ends."""
    counts = np.empty(len(limits), np.intp)
    low, high = np.empty((2, (np.minimum(np.diff(pointers), limits) + 1).sum()))
    n_levels = _assign_ranks(values, order, pointers, weights, limits, ranks, counts, low, high)
    return counts, low[:n_levels].copy(), high[:n_levels].copy()


@jit(borrows=True)
def _order_whole_numbers(
    columns: np.ndarray, order: np.ndarray, unsorted: np.ndarray, starts: np.ndarray
) -> None:
    """Counting sort for the columns of small whole numbers; flag the others as `unsorted`."""
    n_rows = columns.shape[1]
    for j in range(len(columns)):
        column = columns[j]
        low = high = column[0]
        i = 0
        while i < n_rows and column[i] == np.floor(column[i]) and high - low < n_rows:
            low, high = min(low, column[i]), max(high, column[i])
            i += 1
        unsorted[j] = i < n_rows or high - low >= n_rows
        if unsorted[j]:
            continue
        for k in range(int(high - low) + 2):
            starts[k] = 0
        for i in range(n_rows):
            starts[int(column[i] - low) + 1] += 1
        for k in range(int(high - low)):
            starts[k + 1] += starts[k]
        for i in range(n_rows):
            k = int(column[i] - low)
            order[j, starts[k]] = i
            starts[k] += 1


@jit(borrows=True)
def _assign_ranks(
    values: np.ndarray,
    order: np.ndarray,
    pointers: np.ndarray,
    weights: np.ndarray,
    limits: np.ndarray,
    ranks: np.ndarray,
    counts: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> int:
    """Walk up each column, and open a level at a new value once the last level is full."""
    level = -1
    for j in range(len(limits)):
        start, stop = pointers[j], pointers[j + 1]
        while stop > start and np.isnan(values[order[stop - 1]]):
            stop -= 1
        n_values, weight_left = 1, 0.0
        if stop - start > limits[j]:
            weight_left = weights[order[start]]
            for i in range(start + 1, stop):
                n_values += values[order[i]] != values[order[i - 1]]
                weight_left += weights[order[i]]
        binned = n_values > limits[j]

        first, room = level + 1, 0.0
        for i in range(start, stop):
            value = values[order[i]]
            if i == start or value != high[level]:
                bins_left = limits[j] - (level + 1 - first)
                if bins_left > 0 and (room <= 1e-9 * weight_left or n_values <= bins_left):
                    level += 1
                    low[level] = value
                    room = weight_left / bins_left
                high[level] = value
                n_values -= 1
            if binned:
                room -= weights[order[i]]
                weight_left -= weights[order[i]]
            ranks[order[i]] = level - first
        level += 1
        low[level] = high[level] = np.nan
        for i in range(stop, pointers[j + 1]):
            ranks[order[i]] = level - first
        counts[j] = level + 1 - first
    return level + 1
