"""Keeping each query's k nearest rows so far, with one rule for ties.

They are held in a heap with the farthest on top, so one comparison turns most rows away.
"""

from typing import NamedTuple, Protocol

import numpy as np

from skedu._core.features import Matrix
from skedu._core.jit import jit

_NO_ROW = np.iinfo(np.intp).max


class Neighbors(NamedTuple):
    """The k nearest rows of each query. During a search, each line is a heap, farthest first."""

    distances: np.ndarray
    rows: np.ndarray


class Search(Protocol):
    """A way to find the nearest training rows."""

    queries_per_block: int

    def find(self, queries: Matrix, k: int, /) -> Neighbors:
        """The k nearest rows of each query, as heaps."""


def no_neighbors(n_queries: int, k: int) -> Neighbors:
    """Heaps of placeholders, which any row displaces."""
    return Neighbors(np.full((n_queries, k), np.inf), np.full((n_queries, k), _NO_ROW))


@jit(part=True)
def offer(distances: np.ndarray, rows: np.ndarray, query: int, value: float, row: int) -> None:
    """Keep `row` if it is nearer than the farthest of the query's k neighbours so far."""
    if _is_nearer(value, row, distances[query, 0], rows[query, 0]):
        _replace_farthest(distances, rows, query, distances.shape[1], value, row)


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


@jit(borrows=True)
def sort_nearest_first(distances: np.ndarray, rows: np.ndarray) -> None:
    """Turn each heap into a sorted line, by moving its farthest row to the end in turn."""
    for query in range(len(distances)):
        for last in range(distances.shape[1] - 1, 0, -1):
            value, row = distances[query, last], rows[query, last]
            distances[query, last], rows[query, last] = distances[query, 0], rows[query, 0]
            _replace_farthest(distances, rows, query, last, value, row)
