"""Euclidean search among wide rows that lie near a few directions, as images do.

A row's *sketch* holds its coordinates along some principal axes, and its distance from their span.
Two sketches are never farther apart than their rows, so a small product of sketches gives a *floor*
under each squared distance. The rows with the lowest floors are measured first. After that, only a
row whose floor is under the k-th distance so far can matter.
"""

import numpy as np

from skedu._core.jit import jit
from skedu._core.threads import blocks, map_in_threads, row_blocks, single_threaded_blas
from skedu.neighbors._distance import COSINE, TINY, distance
from skedu.neighbors._nearest import Neighbors, no_neighbors, offer
from skedu.neighbors._products import LARGEST_NORM, UNDERFLOW, ProductSearch

_FEWEST_ROWS, _FEWEST_COLUMNS = 2048, 256
_MOST_AXES = 126
_SAMPLE_ROWS = 512
_LEAST_SHARE_OF_VARIANCE = 0.75
_ROWS_PER_CHUNK = 2**14
#: Measuring one pair takes as long as this many take in a product of whole rows.
_COST_OF_MEASURING = 32
_SPARE = 1 + 1e-6  # exceeds the rounding of a sum of squares


def principal_axes(X: np.ndarray) -> np.ndarray | None:
    """Orthonormal columns that span most of the variance, or None if a sketch would not pay."""
    n_rows, n_features = X.shape
    if n_rows < _FEWEST_ROWS or n_features < _FEWEST_COLUMNS:
        return None
    sample = X[np.random.default_rng(0).choice(n_rows, _SAMPLE_ROWS + 64, replace=False)]
    sample /= max(np.abs(sample).max(), TINY)
    sample -= sample.mean(axis=0)
    sample, held_out = np.split(sample, [_SAMPLE_ROWS])
    # One step of the power method. Any axes give true floors; better ones only raise them.
    with single_threaded_blas():
        start = sample[: min(n_features // 6, _MOST_AXES)].T
        axes = np.linalg.qr(sample.T @ (sample @ start))[0]
        explained = np.square(held_out @ axes).sum()
    return axes if explained > _LEAST_SHARE_OF_VARIANCE * np.square(held_out).sum() else None


class SketchSearch:
    """Hands queries on to `ProductSearch` where their floors rule out too little."""

    queries_per_block = 256

    def __init__(self, fallback: ProductSearch, axes: np.ndarray) -> None:
        self.fallback, self.axes = fallback, axes
        self.X = X = fallback.X
        self.p, self.centre, self.scale = fallback.p, fallback.centre, fallback.scale
        # Relative to |q|² + |x|²: from the float32 product, and from the root in `_sketch`.
        self.error = 3 * (axes.shape[1] + 5) * 2.0**-23 + 8 * np.sqrt(axes.size * 2.0**-52)
        self.factors = np.empty((len(X), axes.shape[1] + 2), np.float32)
        map_in_threads(self._fill_factors, row_blocks(X, 2**18))
        n_chunks = -(-len(X) // _ROWS_PER_CHUNK)
        self.chunks = blocks(len(X), -(-len(X) // n_chunks))

    def find(self, queries: np.ndarray, k: int) -> Neighbors:
        """The k nearest rows of each query, as heaps."""
        with np.errstate(over="ignore", invalid="ignore"):
            return self._screen(queries, k) or self.fallback.find(queries, k)

    def _sketch(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sketches, and their squared lengths less the allowance for rounding."""
        centred = rows - self.centre
        centred *= self.scale
        norms, along = np.einsum("ij,ij->i", centred, centred), centred @ self.axes
        across = np.sqrt(np.maximum(norms - np.einsum("ij,ij->i", along, along), 0))
        return np.column_stack([along, across]), norms * (1 - self.error)

    def _fill_factors(self, rows: slice) -> None:
        sketches, norms = self._sketch(self.X[rows])
        self.factors[rows, :-1], self.factors[rows, -1] = -2 * sketches, norms

    def _screen(self, queries: np.ndarray, k: int) -> Neighbors | None:
        """Search, unless that would take longer than the fallback does."""
        sketches, norms = self._sketch(queries)
        if 4 * k * _COST_OF_MEASURING > self.chunks[0].stop or not norms.max() < LARGEST_NORM:
            return None
        right = np.ones((self.factors.shape[1], len(queries)), np.float32)
        right[:-1] = sketches.T
        nearest = no_neighbors(len(queries), k)
        for chunk in self.chunks:
            floors = self.factors[chunk] @ right  # rows by queries, less each query's own norm
            # However few the queries, the fallback would have to read all of X.
            affordable = (len(queries) + 8) * len(floors) // _COST_OF_MEASURING
            for cap in (_a_few_lie_under(floors, 2 * k), np.inf):
                limits = np.minimum(self._squared_reach(nearest) - norms, cap)
                pairs = np.flatnonzero(floors <= limits.astype(np.float32))
                if len(pairs) > affordable:
                    return None
                floors.flat[pairs] = np.nan  # so that no pair comes up twice
                row, query = np.divmod(pairs, len(queries))
                self._measure(queries, query, chunk.start + row, nearest)
        return nearest

    def _squared_reach(self, nearest: Neighbors) -> np.ndarray:
        """Each query's k-th distance so far, in the units of the floors."""
        farthest = nearest.distances[:, 0]
        squared = 2 * farthest if self.p == COSINE else np.square(farthest * self.scale)
        return squared * _SPARE + UNDERFLOW

    def _measure(
        self, queries: np.ndarray, query: np.ndarray, row: np.ndarray, nearest: Neighbors
    ) -> None:
        """Offer the pairs from near to far, so that few of them need the slower `distance`."""
        squares = _quick_squared_distances(queries, query, self.X, row)
        order = squares.argsort()
        _offer_pairs(queries, query[order], self.X, row[order], squares[order], self.p, *nearest)


def _a_few_lie_under(values: np.ndarray, n: int) -> np.ndarray:
    """For each column, a bound on n or slightly more of its values. Faster than the n-th lowest."""
    n_groups = 4 * n
    whole = values[: len(values) // n_groups * n_groups]
    lowest_of_groups = whole.reshape(-1, n_groups, values.shape[1]).min(axis=0)
    return np.partition(lowest_of_groups, n - 1, axis=0)[n - 1]


@jit(fast_sums=True)
def _quick_squared_distances(
    queries: np.ndarray, query: np.ndarray, X: np.ndarray, row: np.ndarray
) -> np.ndarray:
    """Summed in any order, so their last digits differ from those of `distance`."""
    squares = np.empty(len(row))
    for i in range(len(row)):
        total = 0.0
        for j in range(X.shape[1]):
            total += (queries[query[i], j] - X[row[i], j]) ** 2
        squares[i] = total
    return squares


@jit(borrows=True)
def _offer_pairs(
    queries: np.ndarray,
    query: np.ndarray,
    X: np.ndarray,
    row: np.ndarray,
    squares: np.ndarray,
    p: float,
    distances: np.ndarray,
    rows: np.ndarray,
) -> None:
    for i in range(len(row)):
        farthest = distances[query[i], 0]
        if squares[i] <= (2 * farthest if p == COSINE else farthest**2) * _SPARE + TINY:
            offer(distances, rows, query[i], distance(queries[query[i]], X[row[i]], p), row[i])
