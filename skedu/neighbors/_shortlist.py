"""Ruling rows out by scores that are only known to within their rounding.

A row's score is a little too low, and with its *margin* added it is a *ceiling*, a little too high.
A query's *limit* is its k-th lowest ceiling so far, plus a *slack* for its own rounding. A row that
scores more than the limit is surely farther than k others. The rest are listed, and measured.
"""

import numpy as np

from skedu._core.jit import jit
from skedu.neighbors._distance import distance
from skedu.neighbors._nearest import offer

ROWS_PER_GROUP = 64  # compared with a query's limit all at once
_MOST_KEPT_SORTED = 512


@jit
def screen_tiles(screen: tuple, exact: tuple, ceilings: np.ndarray, affordable: float) -> None:
    """Shortlist the rows that may be among the k nearest, and measure those that stay so.

    `screen` holds the arrays of `ProductSearch`, and `exact` what `_measure` needs. A query that
    has to measure more than the `affordable` share of the rows gives up, with a slack of -inf.
    """
    left, slack, factors, margins, order = screen
    n_queries, k = ceilings.shape
    width = factors.shape[2]
    scores = np.empty((n_queries, width), left.dtype)
    room = 8 * k + 2 * ROWS_PER_GROUP
    listed_scores = np.empty((n_queries, room))
    listed_rows = np.empty((n_queries, room), np.intp)
    n_listed, n_measured = np.zeros(n_queries, np.intp), np.zeros(n_queries, np.intp)

    for tile in range(len(factors)):
        if _all_gave_up(slack):
            return
        np.dot(left, factors[tile], scores)
        for query in range(n_queries):
            limit = ceilings[query, 0] + slack[query]
            for start in range(0, width, ROWS_PER_GROUP):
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
                if n > room - ROWS_PER_GROUP:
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
def keep_lowest(lowest: np.ndarray, query: int, value: float) -> None:
    """Merge `value` into the query's k lowest values, of which the highest comes first."""
    line, last = lowest[query], lowest.shape[1] - 1
    if last < _MOST_KEPT_SORTED:  # a sorted line: shifting all of it needs no branch
        for j in range(last):
            kept, following = (line[j] if line[j] < value else value), line[j + 1]
            line[j] = kept if kept > following else following
        line[last] = min(line[last], value)
    elif value < line[0]:  # too many to shift, so a heap
        hole, child = 0, 1
        while child <= last:
            child += line[child] < line[min(child + 1, last)]
            if line[child] <= value:
                break
            line[hole] = line[child]
            hole, child = child, 2 * child + 1
        line[hole] = value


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
    for i in range(ROWS_PER_GROUP):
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
