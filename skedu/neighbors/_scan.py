"""The plain search: measure the distance from each query to every row, a tile at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix
from skedu._core.jit import jit
from skedu._core.threads import blocks
from skedu.neighbors._nearest import Neighbors, distance, no_neighbors, offer

_ROWS_PER_TILE = 512


class Scan:
    """Works with any metric: ``measure(A, B)`` gives the distances between rows of A and of B."""

    queries_per_block = 128

    def __init__(self, X: Matrix, measure: Callable[[Any, Any], np.ndarray]) -> None:
        self.X, self.measure = X, measure

    def find(self, queries: Matrix, k: int) -> Neighbors:
        """The k nearest rows of each query, as heaps."""
        nearest = no_neighbors(queries.shape[0], k)
        for rows in blocks(self.X.shape[0], _ROWS_PER_TILE):
            tile = np.ascontiguousarray(self.measure(queries, self.X[rows]), np.float64)
            _offer_tile(tile, rows.start, *nearest)
        return nearest


class Lookup:
    """For precomputed distances. In a sparse matrix, only the stored entries can be neighbours."""

    queries_per_block = 128

    def find(self, distances: Matrix, k: int) -> Neighbors:
        """The k nearest rows of each query, as heaps."""
        nearest = no_neighbors(distances.shape[0], k)
        if not sparse.issparse(distances):
            _offer_tile(distances, 0, *nearest)
        elif (fewest := np.diff(distances.indptr).min()) < k:
            raise ValueError(
                f"{k} neighbors are needed for each query, but a row of the sparse distance "
                f"matrix stores only {fewest}. Lower n_neighbors, or store more distances."
            )
        else:
            _offer_stored(distances.data, distances.indices, distances.indptr, *nearest)
        return nearest


def minkowski_tile(queries: np.ndarray, X: np.ndarray, p: float) -> np.ndarray:
    """`distance` for every pair of a query and a row."""
    tile = np.zeros((len(queries), len(X)))
    if p in (1, np.inf) and len(queries) >= 4:  # enough of them to repay the transposing
        _combine_gaps(queries, np.ascontiguousarray(X.T), p == 1, tile)
    else:
        _measure_pairs(queries, X, p, tile)
    return tile


@jit
def _measure_pairs(queries: np.ndarray, X: np.ndarray, p: float, tile: np.ndarray) -> None:
    for query in range(len(queries)):
        for row in range(len(X)):
            tile[query, row] = distance(queries[query], X[row], p)


@jit
def _combine_gaps(queries: np.ndarray, columns: np.ndarray, add: bool, tile: np.ndarray) -> None:
    """Sum the gaps or take the largest. With the rows innermost, the CPU does several at once."""
    for query in range(len(queries)):
        for j in range(len(columns)):
            value = queries[query, j]
            for row in range(columns.shape[1]):
                gap, so_far = abs(value - columns[j, row]), tile[query, row]
                tile[query, row] = so_far + gap if add else max(so_far, gap)


@jit
def _offer_tile(tile: np.ndarray, first_row: int, distances: np.ndarray, rows: np.ndarray) -> None:
    for query in range(len(tile)):
        farthest = distances[query, 0]
        for i in range(tile.shape[1]):
            value = tile[query, i]
            if not value > farthest:
                # A pair that the metric cannot compare is as far apart as can be.
                offer(distances, rows, query, np.inf if np.isnan(value) else value, first_row + i)
                farthest = distances[query, 0]


@jit
def _offer_stored(
    data: np.ndarray,
    indices: np.ndarray,
    indptr: np.ndarray,
    distances: np.ndarray,
    rows: np.ndarray,
) -> None:
    for query in range(len(distances)):
        for entry in range(indptr[query], indptr[query + 1]):
            offer(distances, rows, query, data[entry], np.intp(indices[entry]))
