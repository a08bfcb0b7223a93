"""The Minkowski distance, ``(sum |a - b| ** p) ** (1 / p)``.

A *gap* is ``a - b`` in one column, and a *total* is the sum before its root is taken. A search may
rule rows out in any way it likes, but it measures those that remain by this one formula. That is
why all searches agree to the last bit.
"""

import numpy as np

from skedu._core.jit import jit

#: In place of Minkowski's p: the cosine distance, between rows of length 1 or 0.
COSINE = 0.0
#: A sum of powers under this may have lost digits to underflow.
TINY = 1e-290


@jit(borrows=True)
def distance(a: np.ndarray, b: np.ndarray, p: float) -> float:
    """``(sum |a - b| ** p) ** (1 / p)``, by direct subtraction, summed from left to right."""
    total = 0.0
    if p == COSINE:
        dot = 0.0
        for j in range(len(a)):
            dot += a[j] * b[j]
            total += (a[j] - b[j]) ** 2
        # For unit rows this is 1 - dot, but it keeps the digits of a small angle.
        return total / 2 if dot else 1.0

    for j in range(len(a)):
        total = add_gap(total, a[j] - b[j], p)
    if TINY < total < np.inf:
        return root(total, p)

    # The powers may have overflowed or underflowed, so measure in units of the largest gap.
    largest = 0.0
    for j in range(len(a)):
        largest = max(largest, abs(a[j] - b[j]))
    if largest == 0 or largest == np.inf:
        return largest
    total = 0.0
    for j in range(len(a)):
        total = add_gap(total, (a[j] - b[j]) / largest, p)
    return largest * root(total, p)


@jit
def power(gap: float, p: float) -> float:
    """``|gap| ** p``, without the slow general power where p is 1, 2 or 3."""
    size = abs(gap)
    return size * size if p == 2 else size if p == 1 else size * size * size if p == 3 else size**p


@jit
def add_gap(total: float, gap: float, p: float) -> float:
    """Count one more column: add the gap's power, or where p is infinite keep the largest gap."""
    return max(total, abs(gap)) if p == np.inf else total + power(gap, p)


@jit
def root(total: float, p: float) -> float:
    """The distance for a total of all columns' gaps."""
    return np.sqrt(total) if p == 2 else total if p == 1 or p == np.inf else total ** (1 / p)


@jit(part=True)
def total_gaps(
    queries: np.ndarray,
    query: int,
    columns: np.ndarray,
    start: int,
    n: int,
    p: float,
    totals: np.ndarray,
) -> None:
    """The sum in `distance` for n rows stored by columns, so that the CPU does several at once."""
    for i in range(n):
        totals[i] = 0.0
    for j in range(len(columns)):
        value = queries[query, j]
        for i in range(n):
            totals[i] = add_gap(totals[i], value - columns[j, np.uintp(start + i)], p)


@jit
def total_within(reach: float, p: float) -> float:
    """A total that no row within `reach` exceeds, whatever the rounding."""
    return add_gap(0.0, reach * (1 + 1e-10), p) + TINY


@jit(part=True)
def finish_distance(
    total: float, queries: np.ndarray, query: int, X: np.ndarray, row: int, p: float
) -> float:
    """`distance`, for a pair whose total is known."""
    return root(total, p) if TINY < total < np.inf else distance(queries[query], X[row], p)
