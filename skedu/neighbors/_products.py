"""Euclidean search by matrix products, which is the fastest way in many dimensions.

Since ``|q - x|² = |q|² + (|x|² - 2 q·x)``, the bracket (a row's *score*) ranks the rows for a
query. It is the dot product of ``(q, 1)`` and ``(-2 x, |x|²)``, so one matrix product gives the
scores of a whole *tile*: a few hundred rows against a block of queries.

Rounding may move a score by up to ``error * (|q|² + |x|²)``, which can dwarf the distance. So
scores only rule out rows that are surely too far, and the few that remain are measured directly
(see `_shortlist`). Here a row's *norm* is ``|x|²``.
"""

import functools

import numpy as np

from skedu._core.jit import jit
from skedu._core.threads import SMALL_PRODUCT, blocks, map_in_threads
from skedu.neighbors._distance import COSINE
from skedu.neighbors._nearest import Neighbors, no_neighbors
from skedu.neighbors._scan import MinkowskiScan
from skedu.neighbors._shortlist import ROWS_PER_GROUP, screen_tiles

_ROWS_PER_RUN = 16  # as many as share a line of the cache in a tile
_VALUES_PER_CALL = 2**23  # of X, so that a compiled call is short and Ctrl-C works
_VALUES_PER_FILL = 2**19  # fewer, so that the threads get equal shares
UNDERFLOW = 1e-30  # exceeds all that float32 can lose near zero, as rows are scaled to about 1
LARGEST_NORM = 1e30  # beyond it, a score could overflow float32


class ProductSearch:
    """Scores in float32, and hands a query on where that cannot tell its rows apart."""

    def __init__(self, X: np.ndarray, p: float, dtype: type = np.float32) -> None:
        self.X, self.p, self.dtype = X, p, dtype
        n_rows, n_features = X.shape
        self.queries_per_block, rows_per_tile = _tile_shape(n_features)
        self.order = _shuffled_in_runs(n_rows)
        self.error = 3 * (n_features + 4) * float(np.finfo(dtype).eps)
        # The share of the rows beyond which a query is better left to the fallback.
        self.affordable = 1 / 32 if dtype == np.float32 else 1.0 if p == COSINE else 1 / 12

        n_tiles = -(-n_rows // rows_per_tile)
        width = -(-n_rows // (n_tiles * ROWS_PER_GROUP)) * ROWS_PER_GROUP
        #: For each tile, a column (-2 x, |x|² less its error) for each row.
        self.factors = np.empty((n_tiles, n_features + 1, width), dtype)
        self.factors[-1] = 0  # the last tile may have places to spare
        self.parts = blocks(n_tiles, _VALUES_PER_CALL // self.factors[0].size or 1)
        pieces = blocks(n_tiles, _VALUES_PER_FILL // self.factors[0].size or 1)

        # Errors grow with the norms, so the origin moves amid the rows: to a sample's median.
        sample = np.sort(X[:: n_rows // 63 + 1], axis=0)
        self.centre = sample[len(sample) // 2].copy()
        for rows in (sample, X):  # the sample's scale will do, unless it has missed an outlier
            self.scale = 1.0 if p == COSINE else _scale_to_one(rows, self.centre)
            norms = np.concatenate(map_in_threads(self._fill_tiles, pieces))
            if norms[:n_rows].max() < LARGEST_NORM:
                break
        if p == COSINE:  # a row of zeros counts as a unit row, at right angles to all others
            norms[:n_rows] += np.where(X.any(axis=1), 0, 1)[self.order]
        self.factors[:, -1] = (norms * (1 - self.error)).reshape(n_tiles, width)
        #: How far each row's score may have to rise.
        self.margins = 2 * self.error * norms

    @functools.cached_property
    def fallback(self) -> "ProductSearch | MinkowskiScan":
        """Products in float64, and after those the plain scan. Most data needs neither."""
        if self.dtype == np.float32:
            return ProductSearch(self.X, self.p, np.float64)
        return MinkowskiScan(self.X, self.p)

    def find(self, queries: np.ndarray, k: int) -> Neighbors:
        """The k nearest rows of each query, as heaps."""
        left = np.ones((len(queries), self.factors.shape[1]), self.dtype)
        slack = np.empty(len(queries))
        _fill_queries(queries, self.centre, self.scale, self.error, left, slack)
        nearest, ceilings = no_neighbors(len(queries), k), np.full((len(queries), k), np.inf)
        for part in self.parts:
            places = self._places(part)
            screen_tiles(
                (left, slack, self.factors[part], self.margins[places], self.order[places]),
                (queries, self.X, self.p, *nearest),
                ceilings,
                self.affordable,
            )
        if (given_up := slack == -np.inf).any():
            found = self.fallback.find(queries[given_up], k)
            nearest.distances[given_up], nearest.rows[given_up] = found
        return nearest

    def _places(self, tiles: slice) -> slice:
        """Where the rows of some tiles are in `order`."""
        width = self.factors.shape[2]
        return slice(tiles.start * width, tiles.stop * width)

    def _fill_tiles(self, tiles: slice) -> np.ndarray:
        """Write ``-2 x`` into the factors, and return ``|x|²``."""
        factors, rows = self.factors[tiles], self.order[self._places(tiles)]
        norms = np.zeros(len(factors) * factors.shape[2])
        norms[len(rows) :] = np.inf  # places past the last row never pass
        _fill_factors(self.X, rows, self.centre, self.scale, factors, norms)
        return norms


def _shuffled_in_runs(n_rows: int) -> np.ndarray:
    """The order of the search. In sorted data, each row would otherwise beat the one before.

    Short runs of rows stay together, because memory is slow to give up single rows at random.
    """
    firsts = np.random.default_rng(0).permutation(np.arange(0, n_rows, _ROWS_PER_RUN))
    order = np.add.outer(firsts, np.arange(_ROWS_PER_RUN))
    return order[order < n_rows]


def _scale_to_one(X: np.ndarray, centre: np.ndarray) -> float:
    """The factor that brings the largest gap between X and the centre to 1, as suits float32."""
    with np.errstate(over="ignore"):
        largest = np.max([X.max(axis=0) - centre, centre - X.min(axis=0)])
    if largest == np.inf:
        raise ValueError("X has values so large that their differences overflow. Rescale it.")
    return 1 / max(largest, 1e-150)


def _tile_shape(n_features: int) -> tuple[int, int]:
    """Queries by rows: a small product if one is possible, and otherwise an efficient large one."""
    for n_rows in (256, 128, 64):
        if 128 * n_rows * (n_features + 1) <= SMALL_PRODUCT:
            return 128, n_rows
    return 256, 512


@jit(fast_sums=True)
def _fill_queries(
    queries: np.ndarray,
    centre: np.ndarray,
    scale: float,
    error: float,
    left: np.ndarray,
    slack: np.ndarray,
) -> None:
    """Write each centred and scaled query into `left`, and bound its rounding in `slack`."""
    for query in range(len(queries)):
        norm = 0.0
        for j in range(len(centre)):
            value = (queries[query, j] - centre[j]) * scale
            left[query, j] = value
            norm += value * value
        slack[query] = 2 * error * norm + UNDERFLOW
        if not norm < LARGEST_NORM:  # its scores could overflow, so rule nothing out
            slack[query] = np.inf
            for j in range(len(centre)):
                left[query, j] = 0


@jit(fast_sums=True)
def _fill_factors(
    X: np.ndarray,
    order: np.ndarray,
    centre: np.ndarray,
    scale: float,
    factors: np.ndarray,
    norms: np.ndarray,
) -> None:
    """Centre and scale a run of rows at a time, then turn it into columns of its tile."""
    width = factors.shape[2]
    run = np.empty((_ROWS_PER_RUN, len(centre)), factors.dtype)
    for first in range(0, len(order), _ROWS_PER_RUN):
        tile, start = divmod(first, width)
        n = min(_ROWS_PER_RUN, len(order) - first)
        for i in range(n):
            row, norm = order[first + i], 0.0
            for j in range(len(centre)):
                value = (X[row, j] - centre[j]) * scale
                run[i, j] = -2 * value
                norm += value * value
            norms[first + i] = norm
        for j in range(len(centre)):
            for i in range(n):
                factors[tile, j, np.uintp(start + i)] = run[i, j]
