"""The training rows as the grower reads them, made once for all the trees of a fit.

The best split depends only on the order of a column's values. So a value is replaced by its *rank*
among the column's distinct values, its *levels*; a gap gets the rank after the last level. Binning
only makes the levels coarser. Random splits need no order, and keep plain numbers as they are.
"""

import threading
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
        columns = np.empty((0, 0), kind)
        stored, (counts, low, high) = _read_sparse(sparse.csc_array(X), weight, limits, kind)
        first_levels = counts.cumsum() - counts
    else:
        columns, stored = np.empty(X.shape[::-1], kind), None
        first_levels, (counts, low, high) = _read_dense(X, weight, limits, columns)
    first_cells = np.zeros(len(counts) + 1, np.intp)
    np.cumsum((counts + 1) * (counts * _ROWS_FOR_A_STORED_LEVEL <= n_rows), out=first_cells[1:])
    gaps = np.where(limits, counts, np.inf)
    is_plain = stored is None and not is_categorical.any() and (columns.max(axis=1) < gaps).all()
    levels = first_levels, low, high
    return Table(columns, gaps, is_categorical, *levels, first_cells, bool(is_plain)), stored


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
    first_levels, counts = np.zeros((2, n_features), np.intp)
    low = np.empty(limits.sum())  # it takes up memory only as far as it is filled
    high = np.empty_like(low) if ((limits > 0) & (limits < n_rows)).any() else low
    n_levels, lock = 0, threading.Lock()

    def rank(features: np.ndarray) -> None:
        nonlocal n_levels
        values = np.ascontiguousarray(X.T[features], np.float64)
        ranks = np.empty(values.shape, columns.dtype)
        found = rank_dense(values, weight, limits[features], ranks)
        with lock:
            start, n_levels = n_levels, n_levels + len(found.low)
        columns[features], counts[features] = ranks, found.counts
        first_levels[features] = start + found.counts.cumsum() - found.counts
        low[start:][: len(found.low)], high[start:][: len(found.low)] = found.low, found.high

    if not limits.all():
        for rows in blocks(n_rows, _VALUES_IN_A_BLOCK // n_features + 64):
            _with_infinite_gaps(X[rows].T, columns[:, rows])
    ranked = np.flatnonzero(limits)
    parts = [ranked[block] for block in blocks(len(ranked), _VALUES_IN_A_BLOCK // n_rows or 1)]
    map_in_threads(rank, parts, None if X.size >= _VALUES_WORTH_THREADS else 1)
    return first_levels, Levels(counts, low[:n_levels], high[:n_levels])


def _read_sparse(
    X: Any, weight: np.ndarray, limits: np.ndarray, kind: type
) -> tuple[SparseColumns, Levels]:
    n_features, ends = X.shape[1], X.indptr[1:]
    layout = X.indptr.astype(np.intp), X.indices.astype(np.uint32)
    if not limits.any():
        entries = _with_infinite_gaps(X.data, np.empty(X.nnz))
        no_levels = Levels(np.zeros(n_features, np.intp), *np.empty((2, 0)))
        return SparseColumns(*layout, entries, np.zeros(n_features)), no_levels

    # Each column gets one more entry, which stands for all of its zeros.
    pointers = X.indptr + np.arange(n_features + 1)
    zeros = pointers[1:] - 1
    values = np.insert(X.data.astype(np.float64, copy=False), ends, 0.0)
    weights = np.insert(weight[X.indices], ends, 0.0)
    weights[zeros] = np.maximum(weight.sum() - np.add.reduceat(weights, pointers[:-1]), 0)
    ranks: np.ndarray = np.empty(len(values), kind)
    levels = rank_sparse(values, pointers, weights, limits, ranks)
    return SparseColumns(*layout, np.delete(ranks, zeros), ranks[zeros]), levels


def _with_infinite_gaps(values: np.ndarray, out: np.ndarray) -> np.ndarray:
    """A gap comes after every value, as its rank would. X itself holds no infinity."""
    return np.fmin(values, np.inf, out=out)
