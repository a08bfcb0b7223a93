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
    tied = np.ones(len(order), dtype=np.bool_)
    if sparse.issparse(X):
        if not X.data.all():
            X = X.copy()
            X.eliminate_zeros()
    else:
        # NumPy sorts the first column faster, and often that leaves no ties to break.
        leading = X[order, 0]
        by_leading = np.argsort(leading)
        order, leading = order[by_leading], leading[by_leading]
        tied[1:] = (leading[:-1] == leading[1:]) | np.isnan(leading[:-1])
    tied[0] = False
    if tied.any():
        if sparse.issparse(X):
            layout = (X.data, X.indices, X.indptr, X.shape[1])
        else:
            no_indices = np.empty(0, np.int32)
            layout = (np.ascontiguousarray(X).ravel(), no_indices, no_indices, X.shape[1])
        _break_ties(
            layout, y, order, tied, np.empty(len(order)), np.empty((len(order), 4), np.intp)
        )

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
    layout: tuple,
    y: np.ndarray,
    order: np.ndarray,
    tied: np.ndarray,
    keys: np.ndarray,
    stack: np.ndarray,
) -> None:
    """Sort each run of `order` that is `tied` to the row before; only equal rows stay tied.

    This is multikey quicksort: split a run into the rows whose key is below, equal to and above a
    pivot, and sort the equal ones by their next key. A row's keys are its columns, then y.
    """
    values, indices, pointers, width = layout
    is_dense, top, start = len(pointers) == 0, 0, 0
    while top or start < len(order):
        if top:
            top -= 1
            low, high, depth, has_keys = stack[top, 0], stack[top, 1], stack[top, 2], stack[top, 3]
        else:
            low, high, depth, has_keys = start, start + 1, 0, 0
            while high < len(order) and tied[high]:
                high += 1
            start = high

        while high - low > 1:
            first = order[low]
            length = width if is_dense else 2 * (pointers[first + 1] - pointers[first]) + 1
            if depth == length + y.shape[1]:
                break
            for k in range(np.uintp(low), np.uintp(low if has_keys else high)):
                row = order[k]
                entry = 0 if is_dense else pointers[row] + depth // 2
                if depth >= length:
                    key = y[row, depth - length]
                elif is_dense:
                    key = values[np.uintp(row * width + depth)]
                elif entry == pointers[row + 1]:
                    key = 0.0
                elif depth % 2:
                    key = values[entry]
                else:  # an entry's place and sign decide first, as they would in the dense row
                    key = indices[entry] - width if values[entry] < 0 else width - indices[entry]
                keys[k] = key if key == key else np.inf  # a gap sorts last

            # Any pivot is right; a scattered choice keeps sorted input from being slow.
            pivot = keys[low + (low * 7919 + high * 104729) % 1000003 * (high - low) // 1000003]
            equal_from = _move_to_front(keys, order, low, high, pivot, -np.inf)
            equal_to = _move_to_front(keys, order, equal_from, high, pivot, pivot)
            for part_low, part_high, cut in (
                (low, equal_from, equal_from),
                (equal_to, high, equal_to),
            ):
                if part_high > part_low:
                    tied[cut] = False
                    stack[top, 0], stack[top, 1], stack[top, 2] = part_low, part_high, depth
                    stack[top, 3] = 1
                    top += part_high - part_low > 1
            low, high, depth, has_keys = equal_from, equal_to, depth + 1, 0


@jit(inline=True)
def _move_to_front(
    keys: np.ndarray, order: np.ndarray, low: int, high: int, below: float, equal: float
) -> int:
    """Partition without branching: keys under `below` or at `equal` go first. Return their end."""
    end = np.uintp(low)
    for k in range(np.uintp(low), np.uintp(high)):
        key, row = keys[k], order[k]
        keys[k], order[k] = keys[end], order[end]
        keys[end], order[end] = key, row
        end += np.uintp((key < below) | (key == equal))
    return int(np.intp(end))
