"""Cholesky's factorisation ``R'R = P + diagonal`` and its two solves, for a stack of matrices.

Matrix b lies in the corner of a square of zeros, and goes with the entries from ``edges[b]`` up to
``edges[b + 1]`` of a vector. Loops run over unsigned indices, which lets Numba vectorise them.
"""

import numpy as np
from scipy.linalg.lapack import dpotrf

from skedu._core.jit import jit

#: This many numbers fill a vector instruction. Rows of R are worked on in whole multiples of it.
_LANES = 8
#: LAPACK needs this many rows to get up to speed.
_LARGE = 256

_Four = tuple[float, float, float, float]


def padded(size: int) -> int:
    """The side of the square that a matrix of this size needs."""
    return size + -size % _LANES


def factorise(P: np.ndarray, diagonal: np.ndarray, edges: np.ndarray, R: np.ndarray) -> bool:
    """Fill the upper triangles of R; return whether all matrices were positive definite."""
    is_large = P.shape[1] >= _LARGE
    _copy_with_diagonal(P, diagonal, edges, is_large, R)
    if is_large:
        return not any(dpotrf(square.T, lower=1, clean=0, overwrite_a=1)[1] for square in R)
    return _factorise_small(R, edges)


@jit(borrows=True)
def _copy_with_diagonal(
    P: np.ndarray, diagonal: np.ndarray, edges: np.ndarray, whole_square: bool, R: np.ndarray
) -> None:
    """The upper triangles of ``P + diagonal``, padded with the identity."""
    for b in range(len(P)):
        m = edges[b + 1] - edges[b]
        side = P.shape[1] if whole_square else m + -m % _LANES
        for i in range(side):
            for j in range(np.uintp(i - i % _LANES), np.uintp(side)):
                R[b, i, j] = P[b, i, j]
            # Equal rows make P singular, and rounding then makes it slightly indefinite.
            R[b, i, i] = P[b, i, i] * (1 + 1e-15 * m) + (diagonal[edges[b] + i] if i < m else 1.0)


@jit(borrows=True, fast_sums=True)
def _factorise_small(stack: np.ndarray, edges: np.ndarray) -> bool:
    """Row j of R is its own less ``sum(R[k, j] * R[k] for k < j)``, over the root of its entry j.

    Taking four j and four k at once uses each number that is loaded four times.
    """
    for block in range(len(stack)):
        R, m = stack[block], edges[block + 1] - edges[block]
        for top in range(0, m, 4):
            columns = range(np.uintp(top - top % _LANES), np.uintp(m + -m % _LANES))
            for k in range(0, top, 4):
                a, b = _four_down(R, k, top), _four_down(R, k, top + 1)
                c, d = _four_down(R, k, top + 2), _four_down(R, k, top + 3)
                for i in columns:
                    above = _four_down(R, k, i)
                    R[top, i] -= _dot(a, above)
                    R[top + 1, i] -= _dot(b, above)
                    R[top + 2, i] -= _dot(c, above)
                    R[top + 3, i] -= _dot(d, above)
            for j in range(top, top + 4):
                for k in range(top, j):
                    weight = R[k, j]
                    for i in columns:
                        R[j, i] -= weight * R[k, i]
                if not R[j, j] > 0:
                    return False
                weight = 1 / np.sqrt(R[j, j])
                for i in columns:
                    R[j, i] *= weight
    return True


@jit(part=True)
def _four_down(R: np.ndarray, row: int, column: int) -> _Four:
    return R[row, column], R[row + 1, column], R[row + 2, column], R[row + 3, column]


@jit(part=True, fast_sums=True)
def _dot(u: _Four, v: _Four) -> float:
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2] + u[3] * v[3]


@jit(borrows=True, fast_sums=True)
def solve_forward(R: np.ndarray, edges: np.ndarray, vector: np.ndarray) -> None:
    """Overwrite each part x of the vector with the solution of R'u = x."""
    for b in range(len(R)):
        x = vector[edges[b] : edges[b + 1]]
        for j in range(len(x)):
            x[j] = value = x[j] / R[b, j, j]
            for i in range(np.uintp(j + 1), np.uintp(len(x))):
                x[i] -= value * R[b, j, i]


@jit(borrows=True, fast_sums=True)
def solve_backward(R: np.ndarray, edges: np.ndarray, vector: np.ndarray) -> None:
    """Overwrite each part x of the vector with the solution of R u = x."""
    for b in range(len(R)):
        x = vector[edges[b] : edges[b + 1]]
        for j in range(len(x) - 1, -1, -1):
            known = 0.0
            for i in range(np.uintp(j + 1), np.uintp(len(x))):
                known += R[b, j, i] * x[i]
            x[j] = (x[j] - known) / R[b, j, j]
