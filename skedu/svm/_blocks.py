"""Linear algebra for several small programs side by side, each with one constraint sum(x) = b.

A call of cvxopt has a fixed cost that dwarfs a small program, so the programs of all pairs of
classes go in as one, whose matrix P is block-diagonal.
"""

import itertools
from collections.abc import Callable

import numpy as np

from skedu._core.jit import jit
from skedu.svm._cholesky import factorise, padded, solve_backward, solve_forward
from skedu.svm._qp import Vector


class BlockMatrices:
    """P has `blocks` on its diagonal; A has a row of ones for each block."""

    def __init__(self, blocks: list[np.ndarray]) -> None:
        self.sizes = np.array([len(block) for block in blocks])
        #: Block b goes with the entries from edges[b] up to edges[b + 1] of a vector.
        self._edges = np.array([0, *itertools.accumulate(map(len, blocks))])
        self.starts = self._edges[:-1]
        side = padded(max(map(len, blocks)))
        #: Each block lies in the corner of a square of zeros.
        self._values = np.zeros((len(blocks), side, side))
        self._factors = np.empty_like(self._values)
        for square, block in zip(self._values, blocks, strict=True):
            square[: len(block), : len(block)] = block

    def curvatures(self) -> Vector:
        """For each block, the typical curvature along a direction that keeps sum(x)."""
        result = np.empty(len(self.sizes))
        _curvatures(self._values, self.sizes, result)
        return result

    def scale(self, factors: Vector) -> None:
        """Multiply each block by its factor."""
        self._values *= factors[:, None, None]

    def p_times(self, x: Vector) -> Vector:
        result = np.empty(len(x))
        _multiply(self._values, self._edges, x, result)
        return result

    def a_times(self, x: Vector) -> Vector:
        return np.add.reduceat(x, self.starts)

    def a_transposed_times(self, y: Vector) -> Vector:
        return y.repeat(self.sizes)

    def factor(self, diagonal: Vector) -> Callable[[Vector, Vector], None]:
        factors, edges = self._factors, self._edges
        if not factorise(self._values, diagonal, edges, factors):
            raise ArithmeticError("a block is not positive definite")
        ones = np.ones(len(diagonal))  # A', which becomes the solution of R'u = A'
        solve_forward(factors, edges, ones)

        def solve(x: Vector, y: Vector) -> None:
            solve_forward(factors, edges, x)
            _constrain(edges, ones, x, y)
            solve_backward(factors, edges, x)

        return solve


@jit(borrows=True)
def _curvatures(values: np.ndarray, sizes: Vector, result: Vector) -> None:
    """The mean of ``K[i, i] - K[i, j]``, where j is about half a block away from i.

    Two j are tried, because in regression one may be the same row's other multiplier.
    """
    for b, m in enumerate(sizes):
        result[b] = -np.inf
        for away in (m // 2, m // 2 - 1):
            total = 0.0
            for i in range(m):
                total += values[b, i, i] - values[b, i, (i + away) % m]
            result[b] = max(result[b], total / m)


@jit(borrows=True, fast_sums=True)
def _multiply(values: np.ndarray, edges: Vector, x: Vector, result: Vector) -> None:
    for b in range(len(values)):
        part = x[edges[b] : edges[b + 1]]
        for i in range(len(part)):
            total = 0.0
            for j in range(len(part)):
                total += values[b, i, j] * part[j]
            result[edges[b] + i] = total


@jit(borrows=True, fast_sums=True)
def _constrain(edges: Vector, ones: Vector, x: Vector, y: Vector) -> None:
    """Between the two solves: find each block's multiplier y, and take ``y * ones`` from x."""
    for b in range(len(y)):
        block = range(np.uintp(edges[b]), np.uintp(edges[b + 1]))
        along = length = 0.0
        for i in block:
            along += ones[i] * x[i]
            length += ones[i] * ones[i]
        y[b] = (along - y[b]) / length
        for i in block:
            x[i] -= y[b] * ones[i]
