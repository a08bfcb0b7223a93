"""Merging equal rows and ordering them by content, before a learner draws anything at random.

A weighted table, the same table with rows repeated, and any shuffle of either then give the same
model. The order is the dictionary's, so it survives a change of units or a sparse format.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix
from skedu._core.jit import jit
from skedu._core.threads import map_in_threads

#: The key of a missing value, which sorts last.
_GAP = np.inf
_ROWS_WORTH_A_THREAD = 5000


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
    order, is_new = _sorted_by_content(X, y, weight.nonzero()[0])
    group = np.full(len(weight), -1)
    if is_new.all():
        group[order] = np.arange(len(order))
        return MergedRows(order, weight[order], np.ones(len(order), np.intp), group)
    starts = is_new.nonzero()[0]
    group[order] = is_new.cumsum() - 1
    copies = np.append(starts[1:], len(order)) - starts
    total = np.add.reduceat(weight[order], starts)
    return MergedRows(np.minimum.reduceat(order, starts), total, copies, group)


def _sorted_by_content(X: Matrix, y: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows in order, and which of them differ from the one before."""
    dense, csr = X, None
    if sparse.issparse(X):
        if not X.data.all():
            X = X.copy()
            X.eliminate_zeros()
        dense, csr = None, (X.data, X.indices, X.indptr, X.shape[1])
        keys = np.empty(len(rows))
        _read_first_keys(csr, rows, keys)
    else:
        keys = np.fmin(X[:, 0][rows], _GAP, dtype=np.float64)
    # NumPy sorts the first key faster, and often that leaves no ties to break.
    by_key = keys.argsort()
    rows, keys = rows[by_key], keys[by_key]
    del by_key
    is_new = np.ones(len(rows) + 1, dtype=bool)  # the last ends the last run
    is_new[1:-1] = keys[:-1] != keys[1:]
    if not is_new.all():
        y = np.array(y, dtype=np.float64, order="C").reshape(len(y), -1)
        state = rows, is_new, keys, np.ones(len(rows), np.int32)
        map_in_threads(lambda part: _sort_runs(dense, csr, y, *state, *part), _parts(is_new))
    return rows, is_new[:-1]


def _parts(is_new: np.ndarray) -> list[tuple[int, int]]:
    """The start and the end of some stretches of whole runs, which can be sorted independently."""
    n_rows = len(is_new) - 1
    cuts = {k + int(is_new[k:].argmax()) for k in range(0, n_rows, _ROWS_WORTH_A_THREAD)}
    return list(itertools.pairwise(sorted(cuts | {n_rows})))


@jit(borrows=True)
def _read_first_keys(csr: tuple, rows: np.ndarray, keys: np.ndarray) -> None:
    for k in range(len(rows)):
        keys[k] = _sparse_key(csr, np.uintp(rows[k]), 0)


@jit(borrows=True)
def _sort_runs(
    dense: np.ndarray | None,
    csr: tuple | None,
    y: np.ndarray,
    rows: np.ndarray,
    is_new: np.ndarray,
    keys: np.ndarray,
    n_read: np.ndarray,
    start: int,
    end: int,
) -> None:
    """Multikey quicksort: split the leftmost run of rows until only equal ones are left in it.

    A run lasts from one `is_new` to the next. `n_read` has, at its start, how many keys of its rows
    have been read. They agree in all of those but the latest, which is in `keys`.
    """
    while start < end:
        stop = start + 1
        while not is_new[np.uintp(stop)]:
            stop += 1
        if stop - start == 1 or np.isnan(keys[start]):
            start = stop
            continue

        # Split into the rows below, at and above a pivot. A hashed place for it keeps sorted
        # input quick.
        pivot = keys[start + ((start * 7919 + stop * 104729) % 2**16 * (stop - start) >> 16)]
        low = _move_to_front(keys, rows, start, stop, below=pivot, equal=np.nan)
        high = _move_to_front(keys, rows, low, stop, below=pivot, equal=pivot)
        is_new[low] = is_new[high] = True

        # The rows at the pivot go on to the next key that tells them apart.
        depth, are_equal = n_read[start], high - low > 1
        if high < stop:
            n_read[high] = depth
        while are_equal:
            for k in range(np.uintp(low), np.uintp(high)):
                keys[k] = _key(dense, csr, y, np.uintp(rows[k]), depth)
                are_equal &= keys[k] == keys[np.uintp(low)]
            depth += 1
        n_read[low] = depth


@jit(part=True)
def _key(dense: np.ndarray | None, csr: tuple | None, y: np.ndarray, row: int, depth: int) -> float:
    """A row's keys are its columns and then its targets. After the last comes NaN."""
    if dense is not None:
        n_keys = dense.shape[1]
        if depth < n_keys:
            return _gap_last(dense[row, np.uintp(depth)])
    if csr is not None:
        n_keys = 2 * (csr[2][row + np.uintp(1)] - csr[2][row]) + 1
        if depth < n_keys:
            return _sparse_key(csr, row, depth)
    return _gap_last(y[row, depth - n_keys]) if depth - n_keys < y.shape[1] else np.nan


@jit(part=True)
def _sparse_key(csr: tuple, row: int, depth: int) -> float:
    """Each entry gives two keys, and a 0 ends them. That order is the dense rows' order too."""
    values, columns, starts, width = csr
    entry = np.uintp(starts[row] + depth // 2)
    if entry == np.uintp(starts[row + np.uintp(1)]):
        return 0.0
    if depth % 2:
        return _gap_last(values[entry])
    # The sooner an entry comes, the more its sign counts.
    return columns[entry] - width if values[entry] < 0 else width - columns[entry]


@jit(part=True)
def _gap_last(value: float) -> float:
    return value if value == value else _GAP


@jit(part=True)
def _move_to_front(
    keys: np.ndarray, rows: np.ndarray, start: int, stop: int, below: float, equal: float
) -> int:
    """Partition without branching: keys under `below` or at `equal` go first. Return their end."""
    end = np.uintp(start)
    for k in range(np.uintp(start), np.uintp(stop)):
        key, row = keys[k], rows[k]
        keys[k], rows[k] = keys[end], rows[end]
        keys[end], rows[end] = key, row
        end += np.uintp((key < below) | (key == equal))
    return int(np.intp(end))
