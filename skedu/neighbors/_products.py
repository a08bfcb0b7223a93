"""Euclidean search by matrix products, which is the fastest way in many dimensions.

Since ``|q - x|² = |q|² + (|x|² - 2 q·x)``, the bracket (a row's *score*) ranks the rows for a
query, and one matrix product gives the scores of a whole tile of queries and rows.

Rounding may move a score by up to ``error * (|q|² + |x|²)``, which can dwarf the distance. So
scores only rule out rows that are surely too far, and the few that remain are measured directly.
"""

import functools

import numpy as np

from skedu._core.jit import jit
from skedu._core.threads import blocks, map_in_threads
from skedu.neighbors._nearest import COSINE, Neighbors, distance, keep_lowest, no_neighbors, offer
from skedu.neighbors._scan import MinkowskiScan

_SMALL_PRODUCT = 10**6  # multiplications, up to which OpenBLAS has a faster routine
_ROWS_PER_GROUP = 64  # compared with a query's limit all at once
_VALUES_PER_CALL = 2**21  # of X, so that a compiled call is short and Ctrl-C works
UNDERFLOW = 1e-30  # exceeds all that float32 can lose near zero, as rows are scaled to about 1
LARGEST_NORM = 1e30


class ProductSearch:
    """Screens in float32, and hands a query on where that cannot tell its rows apart."""

    def __init__(self, X: np.ndarray, p: float, dtype: type = np.float32) -> None:
        self.X, self.p, self.dtype = X, p, dtype
        n_rows, n_features = X.shape
        self.queries_per_block, rows_per_tile = _tile_shape(n_features)
        # In sorted data each row would beat the one before, and none could be ruled out.
        self.order = np.random.default_rng(0).permutation(n_rows)
        self.centre, self.scale = centre_and_scale(X, p)
        self.error = 3 * (n_features + 4) * float(np.finfo(dtype).eps)
        # The share of the rows beyond which a query is better left to the fallback.
        self.affordable = 1 / 32 if dtype == np.float32 else 1.0 if p == COSINE else 1 / 12

        n_tiles = -(-n_rows // rows_per_tile)
        width = -(-n_rows // (n_tiles * _ROWS_PER_GROUP)) * _ROWS_PER_GROUP
        #: For each tile, a column (-2 x, |x|² less its error) for each row.
        self.factors = np.zeros((n_tiles, n_features + 1, width), dtype)
        self.parts = blocks(n_tiles, max(_VALUES_PER_CALL // self.factors[0].size, 1))
        norms = np.concatenate(map_in_threads(self._fill_tiles, self.parts))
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
            _screen_tiles(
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


def centre_and_scale(X: np.ndarray, p: float) -> tuple[np.ndarray, float]:
    """An origin amid the rows, since errors grow with the norms, and a unit that suits float32."""
    sample = np.sort(X[:: len(X) // 63 + 1], axis=0)
    centre = sample[len(sample) // 2].copy()  # the median, wherever outliers lie
    reach = 1.0 if p == COSINE else _largest_gaps(X, centre).max()
    if reach == np.inf:
        raise ValueError("X has values so large that their differences overflow. Rescale it.")
    return centre, 1 / max(reach, 1e-150)


def _tile_shape(n_features: int) -> tuple[int, int]:
    """Queries by rows: a small product if one is possible, and otherwise an efficient large one."""
    for n_rows in (256, 128, 64):
        if 128 * n_rows * (n_features + 1) <= _SMALL_PRODUCT:
            return 128, n_rows
    return 256, 256


@jit
def _screen_tiles(screen: tuple, exact: tuple, ceilings: np.ndarray, affordable: float) -> None:
    """Shortlist the rows that may be among the k nearest, and measure those that stay so.

    `ceilings` holds the k lowest upper bounds on a query's scores. The highest of them, plus the
    query's own `slack`, is its limit: a row that scores more is farther than k others. A query that
    has to measure more than the `affordable` share of the rows gives up, with a slack of -inf.
    """
    left, slack, factors, margins, order = screen
    n_queries, k = ceilings.shape
    width = factors.shape[2]
    scores = np.empty((n_queries, width), left.dtype)
    room = 8 * k + 2 * _ROWS_PER_GROUP
    listed_scores = np.empty((n_queries, room))
    listed_rows = np.empty((n_queries, room), np.intp)
    n_listed, n_measured = np.zeros(n_queries, np.intp), np.zeros(n_queries, np.intp)

    for tile in range(len(factors)):
        if _all_gave_up(slack):
            return
        np.dot(left, factors[tile], scores)
        for query in range(n_queries):
            limit = ceilings[query, 0] + slack[query]
            for start in range(0, width, _ROWS_PER_GROUP):
                passed = _bits_under(scores, query, start, scores.dtype.type(limit))
                if not passed:
                    continue
                n = n_listed[query]
                while passed:
                    i = start + _lowest_bit(passed)
                    passed &= passed - 1
                    score, place = scores[query, i], tile * width + i
                    listed_scores[query, n], listed_rows[query, n] = score, order[place]
                    n += 1
                    keep_lowest(ceilings, query, score + margins[place])
                limit = ceilings[query, 0] + slack[query]
                if n > room - _ROWS_PER_GROUP:
                    n = _keep_under(limit, listed_scores[query], listed_rows[query], n)
                    n_measured[query] += n
                    if n_measured[query] > 3 * k + 32 + affordable * (tile + 1) * width:
                        slack[query] = limit = -np.inf
                    else:
                        _measure(exact, query, listed_rows[query], n)
                    n = 0
                n_listed[query] = n

    for query in range(n_queries):
        limit = ceilings[query, 0] + slack[query]
        n = _keep_under(limit, listed_scores[query], listed_rows[query], n_listed[query])
        _measure(exact, query, listed_rows[query], n)


@jit(part=True)
def _all_gave_up(slack: np.ndarray) -> bool:
    for value in slack:  # noqa: SIM110  (Numba cannot compile a generator)
        if value > -np.inf:
            return False
    return True


@jit(part=True)
def _bits_under(scores: np.ndarray, query: int, start: int, limit: float) -> int:
    """A bit for each score of a group, set if it is under the limit. Nearly always none is."""
    bits = 0
    for i in range(_ROWS_PER_GROUP):
        # An unsigned position needs no test for a negative index, so the loop runs as vectors.
        bits |= (1 if scores[query, np.uintp(start + i)] < limit else 0) << i
    return bits


@jit
def _lowest_bit(bits: int) -> int:
    """The position of the lowest set bit. The compiler turns this count into one instruction."""
    below, position = (bits - 1) & ~bits, 0
    while below:
        below &= below - 1
        position += 1
    return position


@jit(part=True)
def _keep_under(limit: float, scores: np.ndarray, rows: np.ndarray, n_listed: int) -> int:
    """Move the listed rows that are still within the limit to the front, and count them."""
    n_kept = 0
    for i in range(n_listed):
        rows[n_kept] = rows[i]
        n_kept += scores[i] <= limit
    return n_kept


@jit(borrows=True)
def _measure(exact: tuple, query: int, listed: np.ndarray, n_listed: int) -> None:
    queries, X, p, distances, rows = exact
    for row in listed[:n_listed]:
        offer(distances, rows, query, distance(queries[query], X[row], p), row)


@jit(fast_sums=True)
def _fill_queries(
    queries: np.ndarray,
    centre: np.ndarray,
    scale: float,
    error: float,
    left: np.ndarray,
    slack: np.ndarray,
) -> None:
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


@jit
def _fill_factors(
    X: np.ndarray,
    order: np.ndarray,
    centre: np.ndarray,
    scale: float,
    factors: np.ndarray,
    norms: np.ndarray,
) -> None:
    width = factors.shape[2]
    for first in range(0, len(order), 16):  # as many rows as share a line of the cache in a tile
        tile, start = divmod(first, width)
        for j in range(len(centre)):
            for i in range(min(16, len(order) - first)):
                value = (X[order[first + i], j] - centre[j]) * scale
                factors[tile, j, start + i] = -2 * value
                norms[first + i] += value * value


@jit
def _largest_gaps(X: np.ndarray, centre: np.ndarray) -> np.ndarray:
    largest = np.zeros(len(centre))  # by column, so that the CPU does several at once
    for row in range(len(X)):
        for j in range(len(centre)):
            gap = abs(X[row, j] - centre[j])
            largest[j] = gap if gap > largest[j] else largest[j]
    return largest
