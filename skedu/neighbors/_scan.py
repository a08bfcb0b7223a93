"""The plain search: measure the distance from each query to every row, a tile at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix
from skedu._core.jit import jit
from skedu._core.threads import blocks
from skedu.neighbors._distance import finish_distance, total_gaps, total_within
from skedu.neighbors._nearest import Neighbors, no_neighbors, offer

_PAIRS_PER_TILE = 2**16
_VALUES_PER_TILE = 2**13


class Scan:
    """Works with any metric: ``measure(A, B)`` gives the distances between rows of A and of B."""

    queries_per_block = 128

    def __init__(self, X: Matrix, measure: Callable[[Any, Any], np.ndarray]) -> None:
        self.X, self.measure = X, measure

    def find(self, queries: Matrix, k: int) -> Neighbors:
        """The k nearest rows of each query, as heaps."""
        nearest = no_neighbors(queries.shape[0], k)
        for rows in blocks(self.X.shape[0], min(_PAIRS_PER_TILE // queries.shape[0], 4096)):
            tile = np.ascontiguousarray(self.measure(queries, self.X[rows]), np.float64)
            _offer_tile(tile, rows.start, *nearest)
        return nearest


class MinkowskiScan:
    """The same with the distance compiled in. Tiles lie by columns, as `total_gaps` needs them."""

    queries_per_block = 128

    def __init__(self, X: np.ndarray, p: float) -> None:
        self.X, self.p = X, p
        height = max(_VALUES_PER_TILE // X.shape[1], 64)
        self.tiles = {rows.start: X[rows].T.copy() for rows in blocks(len(X), height)}

    def find(self, queries: np.ndarray, k: int) -> Neighbors:
        """The k nearest rows of each query, as heaps."""
        nearest = no_neighbors(len(queries), k)
        for first_row, columns in self.tiles.items():
            _scan_columns(queries, columns, first_row, self.X, self.p, *nearest)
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


@jit
def _scan_columns(
    queries: np.ndarray,
    columns: np.ndarray,
    first_row: int,
    X: np.ndarray,
    p: float,
    distances: np.ndarray,
    rows: np.ndarray,
) -> None:
    totals = np.empty(columns.shape[1])
    for query in range(len(queries)):
        if distances[query, 0] == 0:  # nothing is nearer, and later rows lose a tie
            continue
        total_gaps(queries, query, columns, 0, len(totals), p, totals)
        limit = total_within(distances[query, 0], p)
        for i in range(len(totals)):
            if totals[i] <= limit:
                distance = finish_distance(totals[i], queries, query, X, first_row + i, p)
                offer(distances, rows, query, distance, first_row + i)
                limit = total_within(distances[query, 0], p)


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
