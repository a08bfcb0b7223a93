"""The training rows as the grower reads them, made once for all the trees of a fit.

The best split depends only on the order of a column's values. So a value is replaced by its *rank*
among the column's distinct values, its *levels*; a *gap* (NaN) gets the rank after the last level.
Binning only makes the levels coarser. Random splits need no order, and keep numbers as they are.
"""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix
from skedu._core.threads import blocks, map_in_threads
from skedu.tree._ranking import Levels, rank_dense, rank_sparse

_VALUES_IN_A_BLOCK = 2**14
_VALUES_WORTH_THREADS = 2**17
#: A column's histograms are worth storing if it has this many rows for each level.
_ROWS_FOR_A_STORED_LEVEL = 16


class Table(NamedTuple):
    """Each row's *entry* in each column: its rank, or its value."""

    #: ``columns[feature, row]``; empty for sparse data.
    columns: np.ndarray
    #: Each feature's entry for a gap: its number of levels, or infinity if it has no ranks.
    gaps: np.ndarray
    is_categorical: np.ndarray
    #: Where each feature's levels start in `low` and `high`.
    first_levels: np.ndarray
    #: The smallest and the largest value of each level, which differ only for a bin.
    low: np.ndarray
    high: np.ndarray
    #: Where each feature's cells start in a stored histogram. One with many levels has none.
    first_cells: np.ndarray
    #: Whether the data is dense, with no category or gap.
    is_plain: bool
    for_random_splits: bool


class SparseColumns(NamedTuple):
    """The entries that a sparse matrix stores, column by column."""

    pointers: np.ndarray
    rows: np.ndarray
    entries: np.ndarray
    #: Each feature's entry for 0.
    zeros: np.ndarray


def read_columns(
    X: Matrix, weight: np.ndarray, is_categorical: np.ndarray, max_bins: int | None, splitter: str
) -> tuple[Table, SparseColumns | None]:
    """Read X, with at most `max_bins` levels of about equal weight in a column of numbers."""
    n_rows = X.shape[0]
    #: The most levels that each column may have; 0 leaves its values as they are.
    limits = np.where(is_categorical, n_rows + 1, min(max_bins or n_rows + 1, n_rows + 1))
    if splitter == "random" and max_bins is None:
        limits[~is_categorical] = 0
    kind = np.float64 if splitter == "random" else _type_of_ranks(X, is_categorical, max_bins)

    columns: np.ndarray
    if sparse.issparse(X):
        columns, by_column = np.empty((0, 0), kind), sparse.csc_array(X)
        layout = by_column.indptr.astype(np.intp), by_column.indices.astype(np.uint32)
        stored = SparseColumns(*layout, np.empty(by_column.nnz, kind), np.zeros(X.shape[1], kind))
        first_levels, (counts, low, high) = _read_sparse(by_column, weight, limits, stored)
    else:
        columns, stored = np.empty(X.shape[::-1], kind), None
        first_levels, (counts, low, high) = _read_dense(X, weight, limits, columns)
    first_cells = np.zeros(len(counts) + 1, np.intp)
    np.cumsum((counts + 1) * (counts * _ROWS_FOR_A_STORED_LEVEL <= n_rows), out=first_cells[1:])
    gaps = np.where(limits, counts, np.inf)
    is_plain = stored is None and not is_categorical.any() and (columns.max(axis=1) < gaps).all()
    levels = first_levels, low, high
    kinds = bool(is_plain), splitter == "random"
    return Table(columns, gaps, is_categorical, *levels, first_cells, *kinds), stored


def _type_of_ranks(X: Matrix, is_categorical: np.ndarray, max_bins: int | None) -> type:
    """Bytes are quicker to count. Only bins get them, as each type is compiled anew."""
    if max_bins is None or max_bins > 255 or sparse.issparse(X):
        return np.uint32
    return np.uint32 if (X[:, is_categorical] >= 255).any() else np.uint8


def _read_dense(
    X: np.ndarray, weight: np.ndarray, limits: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, Levels]:
    """Fill in `columns`; return where each one's levels start, and the levels."""
    n_rows, n_features = X.shape

    def rank(features: np.ndarray) -> Levels:
        values = np.ascontiguousarray(X.T[features], np.float64)
        ranks = np.empty(values.shape, columns.dtype)
        levels = rank_dense(values, weight, limits[features], ranks)
        columns[features] = ranks
        return levels

    if not limits.all():
        for rows in blocks(n_rows, _VALUES_IN_A_BLOCK // n_features + 64):
            _with_infinite_gaps(X[rows].T, columns[:, rows])
    return _rank_in_blocks(rank, np.full(n_features, n_rows), limits)


def _read_sparse(
    X: Any, weight: np.ndarray, limits: np.ndarray, stored: SparseColumns
) -> tuple[np.ndarray, Levels]:
    """`_read_dense` for the `stored` entries of a matrix without categories."""
    total_weight = weight.sum()

    def rank(features: np.ndarray) -> Levels:
        # Each column gets one more entry, which stands for all of its zeros.
        pointers = stored.pointers[features[0] : features[-1] + 2]
        own, ends = slice(pointers[0], pointers[-1]), pointers[1:] - pointers[0]
        values = np.insert(X.data[own].astype(np.float64, copy=False), ends, 0.0)
        weights = np.insert(weight[X.indices[own]], ends, 0.0)
        zeros = ends + np.arange(len(features))
        starts = np.r_[0, zeros + 1]
        in_full_columns = zeros[np.diff(pointers) == len(weight)]
        values[in_full_columns] = values[in_full_columns - 1]  # a 0 would widen a bin
        weights[zeros] = np.maximum(total_weight - np.add.reduceat(weights, starts[:-1]), 0)
        ranks = np.empty(len(values), stored.entries.dtype)
        levels = rank_sparse(values, starts, weights, limits[features], ranks)
        stored.entries[own], stored.zeros[features] = np.delete(ranks, zeros), ranks[zeros]
        return levels

    if not limits.any():
        _with_infinite_gaps(X.data, stored.entries)
    return _rank_in_blocks(rank, np.diff(stored.pointers) + 1, limits)


def _rank_in_blocks(
    rank: Callable[[np.ndarray], Levels], lengths: np.ndarray, limits: np.ndarray
) -> tuple[np.ndarray, Levels]:
    """Rank a few columns at a time, which fit in the cache, and put their levels together."""
    first_levels, counts = np.zeros((2, len(limits)), np.intp)
    low = np.empty(np.minimum(lengths, limits).sum())  # takes up memory only as it is filled
    high = np.empty_like(low) if ((limits > 0) & (limits < lengths)).any() else low
    n_levels, lock = 0, threading.Lock()

    def add_levels(features: np.ndarray) -> None:
        nonlocal n_levels
        found = rank(features)
        with lock:
            start, n_levels = n_levels, n_levels + len(found.low)
        counts[features] = found.counts
        first_levels[features] = start + found.counts.cumsum() - found.counts
        low[start:][: len(found.low)], high[start:][: len(found.low)] = found.low, found.high

    ranked = np.flatnonzero(limits)
    if len(ranked):
        ends = lengths[ranked].cumsum()
        block = ends // _VALUES_IN_A_BLOCK
        parts = np.split(ranked, np.flatnonzero(block[1:] > block[:-1]) + 1)
        map_in_threads(add_levels, parts, None if ends[-1] >= _VALUES_WORTH_THREADS else 1)
    return first_levels, Levels(counts, low[:n_levels], high[:n_levels])


def _with_infinite_gaps(values: np.ndarray, out: np.ndarray) -> np.ndarray:
    """A gap comes after every value, as its rank would. X itself holds no infinity."""
    return np.fmin(values, np.inf, out=out)
