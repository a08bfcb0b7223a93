"""Sorting columns, and giving each value the rank of its level."""

from typing import NamedTuple

import numpy as np

from skedu._core.jit import jit
from skedu.tree._primitives import unsigned

_LARGEST = np.iinfo(np.int64).max


class Levels(NamedTuple):
    """How many levels each column has, and their smallest and largest values, end to end."""

    counts: np.ndarray
    low: np.ndarray
    high: np.ndarray


def rank_dense(
    values: np.ndarray, weight: np.ndarray, limits: np.ndarray, ranks: np.ndarray
) -> Levels:
    """Fill in ``ranks[j]`` for each column ``values[j]``, with at most ``limits[j]`` levels."""
    ascending, order = _sort(values)
    n_rows = values.shape[1]
    pointers = np.arange(0, values.size + 1, n_rows)
    return _rank(ascending.ravel(), order.ravel(), pointers, weight, limits, ranks.ravel(), n_rows)


def rank_sparse(
    values: np.ndarray,
    pointers: np.ndarray,
    weights: np.ndarray,
    limits: np.ndarray,
    ranks: np.ndarray,
) -> Levels:
    """`rank_dense` for columns that lie end to end, with a weight for each value."""
    order = _sort(values[None])[1][0]
    column = np.repeat(np.arange(len(limits), dtype=np.uint32), np.diff(pointers))
    by_column = column[order].astype(np.int64) << 32 | np.arange(len(order))
    by_column.sort()
    order = order[by_column.astype(np.uint32)]
    return _rank(values[order], order, pointers, weights, limits, ranks, 0)


def _sort(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sort each row, gaps last, and say where each value came from.

    NumPy sorts several times faster than it argsorts. So a value's position is written over its
    last bits, which only disturbs the order of values that are nearly equal.
    """
    mask = 2 ** values.shape[1].bit_length() - 1
    keys, order = np.empty(values.shape, np.int64), np.empty(values.shape, np.uint32)
    _pack(values, values.view(np.int64), mask, keys)
    keys.sort(axis=1)
    ascending, is_disturbed = keys.view(np.float64), np.empty(len(values), np.bool_)
    _unpack(keys, mask, values, ascending, order, is_disturbed)
    for j in np.flatnonzero(is_disturbed):
        mending = ascending[j].argsort(kind="stable")  # quick on what is almost in order
        ascending[j], order[j] = ascending[j, mending], order[j, mending]
    return ascending, order


@jit(borrows=True)
def _pack(values: np.ndarray, bits: np.ndarray, mask: int, keys: np.ndarray) -> None:
    for j in range(len(values)):
        for i in range(values.shape[1]):
            key = bits[j, i] ^ (bits[j, i] >> 63 & _LARGEST)  # negative floats run backwards
            keys[j, i] = (_LARGEST if np.isnan(values[j, i]) else key) & ~mask | i


@jit(borrows=True)
def _unpack(
    keys: np.ndarray,
    mask: int,
    values: np.ndarray,
    ascending: np.ndarray,
    order: np.ndarray,
    is_disturbed: np.ndarray,
) -> None:
    for j in range(len(keys)):
        last, n_falls = -np.inf, 0
        for i in range(keys.shape[1]):
            order[j, i] = position = unsigned(keys[j, i] & mask)
            ascending[j, i] = value = values[j, position]
            last, n_falls = value, n_falls + (value < last)
        is_disturbed[j] = n_falls > 0


def _rank(
    ascending: np.ndarray,
    order: np.ndarray,
    pointers: np.ndarray,
    weight: np.ndarray,
    limits: np.ndarray,
    ranks: np.ndarray,
    stride: int,
) -> Levels:
    """Column j's sorted values start at ``pointers[j]``, and its ranks at ``j * stride``."""
    lengths = np.diff(pointers)
    # The levels never overtake the values that are still to be read, and so can replace them.
    high = ascending if (limits >= lengths).all() else np.empty(np.minimum(lengths, limits).sum())
    levels = Levels(np.empty(len(limits), np.intp), ascending, high)
    n_levels = _assign_ranks(ascending, order, pointers, weight, limits, ranks, stride, levels)
    return Levels(levels.counts, levels.low[:n_levels], levels.high[:n_levels])


@jit(borrows=True)
def _assign_ranks(
    ascending: np.ndarray,
    order: np.ndarray,
    pointers: np.ndarray,
    weight: np.ndarray,
    limits: np.ndarray,
    ranks: np.ndarray,
    stride: int,
    levels: Levels,
) -> int:
    """Walk up each column, and open a level at a new value once the last level is full."""
    n_levels = 0
    for j in range(len(limits)):
        values, rows = ascending[pointers[j] : pointers[j + 1]], order[pointers[j] :]
        low, high, own = levels.low[n_levels:], levels.high[n_levels:], ranks[j * stride :]
        n = len(values)
        while n and np.isnan(values[n - 1]):
            n -= 1
        values_left, weight_left = 1, 0.0
        for i in range(n if n > limits[j] else 0):
            values_left += values[i] != values[max(i - 1, 0)]
            weight_left += weight[rows[i]]
        is_binned = values_left > limits[j]

        count, room, last = 0, 0.0, np.nan
        for i in range(n):
            value = values[i]
            if value != last:
                bins_left = limits[j] - count
                if bins_left > 0 and (room <= 1e-9 * weight_left or values_left <= bins_left):
                    low[unsigned(count)], room = value, weight_left / bins_left * is_binned
                    count += 1
                high[unsigned(count - 1)] = last = value
                values_left -= 1
            if is_binned:
                room -= weight[rows[i]]
                weight_left -= weight[rows[i]]
            own[rows[i]] = count - 1
        for i in range(n, len(values)):
            own[rows[i]] = count
        levels.counts[j] = count
        n_levels += count
    return n_levels
