"""Euclidean search by matrix products, which is the fastest way in many dimensions.

Since ``|q - x|² = |q|² + (|x|² - 2 q·x)``, the bracket (a row's *score*) ranks the rows for a
query, and one matrix product gives the scores of a whole tile of queries and rows.

Rounding may move a score by up to ``error * (|q|² + |x|²)``, which can dwarf the distance. So
scores only rule out rows that are surely too far, and the few that remain are measured directly.
"""

import functools
from typing import NamedTuple

import numpy as np

from skedu._core.jit import jit
from skedu._core.threads import blocks
from skedu.neighbors._nearest import COSINE, Neighbors, distance, keep_lowest, no_neighbors, offer

_SMALL_PRODUCT = 10**6  # multiplications, up to which OpenBLAS has a faster routine
_ROWS_PER_GROUP = 64  # compared with a query's limit all at once
_VALUES_PER_CALL = 2**21  # of X, so that a compiled call is short and Ctrl-C works
_UNDERFLOW = 1e-30  # exceeds all that float32 can lose near zero, as rows are scaled to about 1
_LARGEST_NORM = 1e30


class _Tiles(NamedTuple):
    """The training rows as the right-hand side of the product, with their rounding errors."""

    factors: np.ndarray  # for each tile, a column (-2 x, |x|² less its error) for each row
    margins: np.ndarray  # how far each row's score may have to rise
    error: float


class ProductSearch:
    """Screens in float32, and in float64 where float32 cannot tell the rows apart."""

    def __init__(self, X: np.ndarray, p: float) -> None:
        self.X, self.p = X, p
        self.queries_per_block, self.rows_per_tile = _tile_shape(X.shape[1])
        # In sorted data each row would beat the one before, and none could be ruled out.
        self.order = np.random.default_rng(0).permutation(len(X))
        # Errors grow with the norms, so put the origin amid the rows, wherever outliers lie.
        sample = np.sort(X[self.order[:63]], axis=0)
        self.centre = sample[len(sample) // 2].copy()
        reach = 1.0 if p == COSINE else _largest_gap(X, self.centre)
        if reach == np.inf:
            raise ValueError("X has values so large that their differences overflow. Rescale it.")
        self.scale = 1 / max(reach, 1e-150)
        self.coarse = self._make_tiles(np.float32)

    @functools.cached_property
    def fine(self) -> _Tiles:
        """The float64 tiles, which most data never needs."""
        return self._make_tiles(np.float64)

    def find(self, queries: np.ndarray, k: int) -> Neighbors:
        """The k nearest rows of each query, as heaps."""
        affordable = len(queries) * (4 * k + 64 + len(self.X) // 64)
        nearest, finished = self._screen(queries, k, self.coarse, affordable)
        return nearest if finished else self._screen(queries, k, self.fine, 2**62)[0]

    def _make_tiles(self, dtype: type) -> _Tiles:
        n_rows, n_features = self.X.shape
        n_tiles = -(-n_rows // self.rows_per_tile)
        width = -(-n_rows // (n_tiles * _ROWS_PER_GROUP)) * _ROWS_PER_GROUP
        factors = np.zeros((n_tiles, n_features + 1, width), dtype)
        norms = np.zeros(n_tiles * width)
        norms[n_rows:] = np.inf  # places past the last row never pass
        _fill_factors(self.X, self.order, self.centre, self.scale, factors, norms)
        if self.p == COSINE:  # a row of zeros counts as a unit row, at right angles to all others
            norms[:n_rows] += np.where(self.X.any(axis=1), 0, 1)[self.order]
        error = 3 * (n_features + 4) * float(np.finfo(dtype).eps)
        factors[:, -1] = (norms * (1 - error)).reshape(n_tiles, width)
        return _Tiles(factors, 2 * error * norms, error)

    def _screen(
        self, queries: np.ndarray, k: int, tiles: _Tiles, affordable: int
    ) -> tuple[Neighbors, bool]:
        """Search, but give up once more than `affordable` pairs have had to be measured."""
        n_tiles, n_factors, width = tiles.factors.shape
        left = np.ones((len(queries), n_factors), tiles.factors.dtype)
        slack = np.empty(len(queries))
        _fill_queries(queries, self.centre, self.scale, tiles.error, left, slack)
        nearest, ceilings = no_neighbors(len(queries), k), np.full((len(queries), k), np.inf)
        for part in blocks(n_tiles, max(_VALUES_PER_CALL // (n_factors * width), 1)):
            rows = slice(part.start * width, part.stop * width)
            affordable = _screen_tiles(
                (left, slack, tiles.factors[part], tiles.margins[rows], self.order[rows]),
                (queries, self.X, self.p),
                ceilings,
                tuple(nearest),
                affordable,
            )
            if affordable < 0:
                return nearest, False
        return nearest, True


def _tile_shape(n_features: int) -> tuple[int, int]:
    """Queries by rows: a small product if one is possible, and otherwise an efficient large one."""
    for n_rows in (256, 128, 64):
        if 128 * n_rows * (n_features + 1) <= _SMALL_PRODUCT:
            return 128, n_rows
    return 256, 256


@jit
def _screen_tiles(
    screen: tuple, exact: tuple, ceilings: np.ndarray, nearest: tuple, affordable: int
) -> int:
    """Shortlist the rows that may be among the k nearest, and measure those that stay so.

    `ceilings` holds the k lowest upper bounds on a query's scores. The highest of them, plus the
    query's own `slack`, is its limit: a row that scores more is farther than k others.
    """
    left, slack, factors, margins, order = screen
    n_queries, k = ceilings.shape
    width = factors.shape[2]
    scores = np.empty((n_queries, width), left.dtype)
    room = 8 * k + 2 * _ROWS_PER_GROUP
    listed_scores = np.empty((n_queries, room))
    listed_rows = np.empty((n_queries, room), np.intp)
    n_listed = np.zeros(n_queries, np.intp)

    for tile in range(len(factors)):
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
                    affordable -= _measure(
                        exact, nearest, query, listed_scores, listed_rows, n, limit
                    )
                    n = 0
                n_listed[query] = n
        if affordable < 0:
            return affordable

    for query in range(n_queries):
        limit = ceilings[query, 0] + slack[query]
        _measure(exact, nearest, query, listed_scores, listed_rows, n_listed[query], limit)
    return affordable


@jit(inline=True)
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


@jit
def _measure(
    exact: tuple,
    nearest: tuple,
    query: int,
    listed_scores: np.ndarray,
    listed_rows: np.ndarray,
    n_listed: int,
    limit: float,
) -> int:
    """Offer the shortlisted rows that are still within the limit, and count them."""
    queries, X, p = exact
    n_measured = 0
    for i in range(n_listed):
        if listed_scores[query, i] <= limit:
            row = listed_rows[query, i]
            offer(nearest[0], nearest[1], query, distance(queries[query], X[row], p), row)
            n_measured += 1
    return n_measured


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
        slack[query] = 2 * error * norm + _UNDERFLOW
        if not norm < _LARGEST_NORM:  # its scores could overflow, so rule nothing out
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
    for tile in range(len(factors)):
        first = tile * width
        for j in range(len(centre)):
            for i in range(min(width, len(order) - first)):
                value = (X[order[first + i], j] - centre[j]) * scale
                factors[tile, j, i] = -2 * value
                norms[first + i] += value * value


@jit
def _largest_gap(X: np.ndarray, centre: np.ndarray) -> float:
    largest = 0.0
    for row in range(len(X)):
        for j in range(len(centre)):
            largest = max(largest, abs(X[row, j] - centre[j]))
    return largest
