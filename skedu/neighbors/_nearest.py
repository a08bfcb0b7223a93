"""What "nearest" means: one formula for the distance, and one rule for ties.

A search may rule rows out in any way it likes, but it measures those that remain with `distance`
and ranks them with `offer`. That is why all searches agree to the last bit.
"""

from typing import NamedTuple

import numpy as np

from skedu._core.jit import jit

#: In place of Minkowski's p: the cosine distance, between rows of length 1 or 0.
COSINE = 0.0
#: A sum of powers under this may have lost digits to underflow.
TINY = 1e-290
_MOST_KEPT_SORTED = 512
_NO_ROW = np.iinfo(np.intp).max


class Neighbors(NamedTuple):
    """The k nearest rows of each query. During a search, each line is a heap, farthest first."""

    distances: np.ndarray
    rows: np.ndarray


def no_neighbors(n_queries: int, k: int) -> Neighbors:
    """Heaps of placeholders, which any row displaces."""
    return Neighbors(np.full((n_queries, k), np.inf), np.full((n_queries, k), _NO_ROW))


@jit
def power(gap: float, p: float) -> float:
    """``|gap| ** p``, without the slow general power where p is 1, 2 or 3."""
    size = abs(gap)
    return size * size if p == 2 else size if p == 1 else size * size * size if p == 3 else size**p


@jit
def add_gap(total: float, gap: float, p: float) -> float:
    """Count one more column: add the gap's power, or where p is infinite keep the largest gap."""
    return max(total, abs(gap)) if p == np.inf else total + power(gap, p)


@jit
def root(total: float, p: float) -> float:
    """The distance for a total of all columns' gaps."""
    return np.sqrt(total) if p == 2 else total if p == 1 or p == np.inf else total ** (1 / p)


@jit(borrows=True)
def distance(a: np.ndarray, b: np.ndarray, p: float) -> float:
    """``(sum |a - b| ** p) ** (1 / p)``, by direct subtraction, summed from left to right."""
    total = 0.0
    if p == COSINE:
        dot = 0.0
        for j in range(len(a)):
            dot += a[j] * b[j]
            total += (a[j] - b[j]) ** 2
        # For unit rows this is 1 - dot, but it keeps the digits of a small angle.
        return total / 2 if dot else 1.0

    for j in range(len(a)):
        total = add_gap(total, a[j] - b[j], p)
    if TINY < total < np.inf:
        return root(total, p)

    # The powers may have overflowed or underflowed, so measure in units of the largest gap.
    largest = 0.0
    for j in range(len(a)):
        largest = max(largest, abs(a[j] - b[j]))
    if largest == 0 or largest == np.inf:
        return largest
    total = 0.0
    for j in range(len(a)):
        total = add_gap(total, (a[j] - b[j]) / largest, p)
    return largest * root(total, p)


@jit(part=True)
def total_gaps(
    queries: np.ndarray,
    query: int,
    columns: np.ndarray,
    start: int,
    n: int,
    p: float,
    totals: np.ndarray,
) -> None:
    """The sum in `distance` for n rows stored by columns, so that the CPU does several at once."""
    for i in range(n):
        totals[i] = 0.0
    for j in range(len(columns)):
        value = queries[query, j]
        for i in range(n):
            totals[i] = add_gap(totals[i], value - columns[j, np.uintp(start + i)], p)


@jit
def total_within(reach: float, p: float) -> float:
    """A total that no row within `reach` exceeds, whatever the rounding."""
    return add_gap(0.0, reach * (1 + 1e-10), p) + TINY


@jit(part=True)
def finish_distance(
    total: float, queries: np.ndarray, query: int, X: np.ndarray, row: int, p: float
) -> float:
    """`distance`, for a pair whose total is known."""
    return root(total, p) if TINY < total < np.inf else distance(queries[query], X[row], p)


@jit
def _is_nearer(value: float, row: int, other_value: float, other_row: int) -> bool:
    """Of two rows at the same distance, the one with the lower index is the nearer."""
    return (value < other_value) | ((value == other_value) & (row < other_row))


@jit(part=True)
def _replace_farthest(
    distances: np.ndarray, rows: np.ndarray, query: int, size: int, value: float, row: int
) -> None:
    """Put `row` at the top of the query's heap, and let it sink below all that are farther."""
    hole = 0
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        sibling = min(child + 1, size - 1)
        child += _is_nearer(
            distances[query, child],
            rows[query, child],
            distances[query, sibling],
            rows[query, sibling],
        )
        if not _is_nearer(value, row, distances[query, child], rows[query, child]):
            break
        distances[query, hole], rows[query, hole] = distances[query, child], rows[query, child]
        hole = child
    distances[query, hole], rows[query, hole] = value, row


@jit(part=True)
def offer(distances: np.ndarray, rows: np.ndarray, query: int, value: float, row: int) -> None:
    """Keep `row` if it is nearer than the farthest of the query's k neighbours so far."""
    if _is_nearer(value, row, distances[query, 0], rows[query, 0]):
        _replace_farthest(distances, rows, query, distances.shape[1], value, row)


@jit(borrows=True)
def sort_nearest_first(distances: np.ndarray, rows: np.ndarray) -> None:
    """Turn each heap into a sorted line, by moving its farthest row to the end in turn."""
    for query in range(len(distances)):
        for last in range(distances.shape[1] - 1, 0, -1):
            value, row = distances[query, last], rows[query, last]
            distances[query, last], rows[query, last] = distances[query, 0], rows[query, 0]
            _replace_farthest(distances, rows, query, last, value, row)


@jit(part=True)
def keep_lowest(lowest: np.ndarray, query: int, value: float) -> None:
    """Merge `value` into the query's k lowest values, of which the highest comes first."""
    line, last = lowest[query], lowest.shape[1] - 1
    if last < _MOST_KEPT_SORTED:  # shifting them all needs no branch
        for j in range(last):
            kept, following = (line[j] if line[j] < value else value), line[j + 1]
            line[j] = kept if kept > following else following
        line[last] = min(line[last], value)
    elif value < line[0]:  # a heap
        hole, child = 0, 1
        while child <= last:
            child += line[child] < line[min(child + 1, last)]
            if line[child] <= value:
                break
            line[hole] = line[child]
            hole, child = child, 2 * child + 1
        line[hole] = value
