"""Search among sparse rows, at a cost that follows the number of columns that they share.

Where only one of q and x is non-zero, ``|q - x|ᵖ`` is ``|q|ᵖ + |x|ᵖ``. So the sum over all columns
is ``sum |q|ᵖ + sum |x|ᵖ``, corrected in the shared ones. This form can cancel, so it only rules
rows out, and those that remain are measured directly.
"""

import numpy as np

from skedu._core.features import Matrix
from skedu._core.jit import jit
from skedu.neighbors._distance import COSINE, TINY, distance, power
from skedu.neighbors._nearest import Neighbors, no_neighbors, offer
from skedu.neighbors._shortlist import keep_lowest

_EPSILON = float(np.finfo(np.float64).eps)


class SparseSearch:
    """Keeps X by columns, to find the rows that share one with a query, and by rows."""

    def __init__(self, X: Matrix, p: float) -> None:
        self.p, self.exponent = p, 2.0 if p == COSINE else p
        self.by_row, self.by_column = _arrays_of(X), _arrays_of(X.tocsc())
        with np.errstate(over="ignore"):
            # For the cosine, a row of zeros counts as a unit row at right angles to all others.
            self.sizes = np.ones(X.shape[0]) if p == COSINE else abs(X).power(p).sum(axis=1)
        self.longest_row = int(np.diff(X.indptr).max())
        self.queries_per_block = int(np.clip(2**26 // (X.nnz + X.shape[0]), 1, 256))

    def find(self, queries: Matrix, k: int) -> Neighbors:
        """The k nearest rows of each query, as heaps."""
        nearest = no_neighbors(queries.shape[0], k)
        most_columns = self.longest_row + int(np.diff(queries.indptr).max())
        _search(
            (_arrays_of(queries), self.by_row, self.by_column),
            self.sizes,
            self.p,
            self.exponent,
            np.empty((2, most_columns)),
            np.full(nearest.distances.shape, np.inf),
            tuple(nearest),
        )
        return nearest


def _arrays_of(X: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return X.data, X.indices, X.indptr


@jit
def _search(
    matrices: tuple,
    sizes: np.ndarray,
    p: float,
    exponent: float,
    pair: np.ndarray,
    ceilings: np.ndarray,
    nearest: tuple,
) -> None:
    """A row's size is ``sum |x|ᵖ``, and its floor and ceiling bound its sum less the query's size.

    `pair` is room for the two rows that are being measured.
    """
    queries, by_row, by_column = matrices
    error = 8 * (pair.shape[1] + 4) * (exponent + 1) * _EPSILON
    floors = np.empty(len(sizes))
    for query in range(len(ceilings)):
        for row in range(len(sizes)):
            floors[row] = sizes[row] * (1 - error)
        query_size = _correct_shared_columns(queries, query, by_column, exponent, floors)

        # A row whose floor is above the k lowest ceilings is farther than k others.
        limit = np.inf
        for row in range(len(sizes)):
            if -np.inf < floors[row] < limit:
                keep_lowest(ceilings, query, floors[row] + 2 * error * sizes[row])
                limit = ceilings[query, 0]
        limit += 2 * error * query_size + TINY

        for row in range(len(sizes)):
            if not limit < floors[row] < np.inf:  # a sum that overflowed rules nothing out
                n = _align(queries, query, by_row, row, pair)
                offer(nearest[0], nearest[1], query, distance(pair[0, :n], pair[1, :n], p), row)


@jit
def _correct_shared_columns(
    queries: tuple, query: int, by_column: tuple, p: float, sums: np.ndarray
) -> float:
    """Add ``|q - x|ᵖ - |q|ᵖ - |x|ᵖ`` for each shared column, and return ``sum |q|ᵖ``."""
    query_data, query_columns, query_starts = queries
    data, rows, starts = by_column
    query_size = 0.0
    for entry in range(query_starts[query], query_starts[query + 1]):
        q, column = query_data[entry], query_columns[entry]
        query_size += power(q, p)
        for i in range(np.uintp(starts[column]), np.uintp(starts[column + 1])):
            x = data[i]
            correction = -2 * q * x if p == 2 else power(q - x, p) - power(q, p) - power(x, p)
            sums[np.uintp(rows[i])] += correction
    return query_size


@jit
def _align(A: tuple, a: int, B: tuple, b: int, pair: np.ndarray) -> int:
    """Write two rows side by side in `pair`, less the columns that both lack; return the width."""
    (a_data, a_columns, a_starts), (b_data, b_columns, b_starts) = A, B
    i, a_end, j, b_end = a_starts[a], a_starts[a + 1], b_starts[b], b_starts[b + 1]
    n = 0
    while i < a_end or j < b_end:
        in_a = j == b_end or (i < a_end and a_columns[i] <= b_columns[j])
        in_b = i == a_end or (j < b_end and b_columns[j] <= a_columns[i])
        pair[0, n] = a_data[i] if in_a else 0.0
        pair[1, n] = b_data[j] if in_b else 0.0
        i, j, n = i + in_a, j + in_b, n + 1
    return n
