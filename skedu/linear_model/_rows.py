"""Compiled access to single rows, with one spelling for dense and for sparse matrices.

A matrix is ``(values, columns, starts)``, as in CSR. A dense one has None for `columns`, and
Numba then compiles only the dense branch. Unsigned positions spare it the test for a negative
index, which would keep it from vectorising.
"""

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix
from skedu._core.jit import jit

Rows = tuple[np.ndarray, np.ndarray | None, np.ndarray]


def unpack(A: Matrix) -> Rows:
    """``(values, columns, starts)`` of a C-ordered array or a CSR matrix."""
    if sparse.issparse(A):
        return A.data, A.indices.view(f"u{A.indices.itemsize}"), A.indptr.astype(np.uint64)
    return A.ravel(), None, np.arange(0, A.size + 1, A.shape[1], dtype=np.uint64)


@jit(part=True)
def column_at(columns: np.ndarray | None, position: int, start: int) -> int:
    """The column of the value at `position`, in a row that begins at `start`."""
    if columns is None:
        return position - start
    return columns[position]


@jit(part=True)
def dot(
    values: np.ndarray, columns: np.ndarray | None, start: int, stop: int, W: np.ndarray, k: int
) -> float:
    """``row @ W[k]``. Fetching scattered weights is faster one by one than as a vector."""
    if columns is None:
        return _dense_dot(values, start, stop, W, k)
    total = 0.0
    while start < stop:  # a `for` would be unrolled, which short rows of varying length pay for
        total += values[start] * W[k, columns[start]]
        start += np.uint64(1)  # type: ignore[assignment]
    return total


@jit(part=True, fast_sums=True)
def _dense_dot(values: np.ndarray, start: int, stop: int, W: np.ndarray, k: int) -> float:
    total = 0.0
    for position in range(start, stop):
        total += values[position] * W[k, position - start]
    return total


@jit(part=True, fast_sums=True)
def add_row(
    values: np.ndarray,
    columns: np.ndarray | None,
    start: int,
    stop: int,
    factor: float,
    W: np.ndarray,
    k: int,
) -> None:
    """``W[k] += factor * row``."""
    for position in range(start, stop):
        W[k, column_at(columns, position, start)] += factor * values[position]


@jit(borrows=True)
def dot_each(values: np.ndarray, V: np.ndarray, out: np.ndarray) -> None:
    """``out = A @ V[0]`` for a dense A, in float64 even if its `values` are float32."""
    width = np.uint64(V.shape[1])
    for i in range(np.uint64(len(out))):
        out[i] = dot(values, None, i * width, i * width + width, V, 0)


@jit(borrows=True)
def add_gram_product(
    values: np.ndarray,
    columns: np.ndarray | None,
    starts: np.ndarray,
    weight: np.ndarray,
    V: np.ndarray,
    out: np.ndarray,
) -> None:
    """``out += V A' diag(weight) A`` for a V of one row, reading each row of A once at most."""
    for i in range(len(weight)):
        if weight[i]:
            factor = weight[i] * dot(values, columns, starts[i], starts[i + 1], V, 0)
            add_row(values, columns, starts[i], starts[i + 1], factor, out, 0)


@jit(borrows=True)
def add_half_gram(
    values: np.ndarray, columns: np.ndarray, starts: np.ndarray, weight: np.ndarray, out: np.ndarray
) -> None:
    """``out + out'`` gains ``A' diag(weight) A``, from each pair of values in a sparse row."""
    for i in range(len(weight)):
        if weight[i]:
            for position in range(starts[i], starts[i + 1]):
                j, factor = columns[position], weight[i] * values[position]
                add_row(values, columns, starts[i], position, factor, out, j)
                out[j, j] += factor * values[position] / 2


@jit
def shuffle(order: np.ndarray, state: int) -> int:
    """Fisher and Yates's shuffle, several times faster than NumPy's; returns the next `state`.

    The random numbers come from Lehmer's generator, whose state is any of 1 to ``2**31 - 2``.
    """
    modulus = 2**31 - 1
    for i in range(len(order) - 1, 0, -1):
        state *= 48271
        state = (state & modulus) + (state >> 31)  # the remainder, without dividing
        state -= modulus if state >= modulus else 0
        j = (state * (i + 1)) >> 31
        order[i], order[j] = order[j], order[i]
    return state


@jit
def shuffle_each(orders: np.ndarray, state: int) -> int:
    """`shuffle` each row of `orders`."""
    for p in range(len(orders)):
        state = shuffle(orders[p], state)
    return state


def first_state(seed: int) -> int:
    """A state for `shuffle`. The generator is linear, so seeds are scrambled by a power first."""
    return pow(int(seed) * 2654435761 + 12345, 5, 2**31 - 1) or 1
