"""Linear algebra for several small programs side by side, each with one constraint sum(x) = b.

A call of cvxopt has a fixed cost that dwarfs a small program, so the programs of all pairs of
classes go in as one, whose matrix P is block-diagonal.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotrf

from skedu._core.jit import jit
from skedu.svm._qp import Vector


class BlockMatrices:
    """P has `blocks` on its diagonal; A has a row of ones for each block."""

    def __init__(self, blocks: list[np.ndarray]) -> None:
        self.sizes = np.array([len(block) for block in blocks])
        self.starts = np.cumsum(self.sizes) - self.sizes
        self._values = np.concatenate(blocks, axis=None)
        self._factors = np.empty_like(self._values)
        self._value_views, self._factor_views = [], []
        offset = 0
        for block in blocks:
            place = slice(offset, offset := offset + block.size)
            self._value_views.append(self._values[place])
            self._factor_views.append(self._factors[place].reshape(block.shape, order="F"))

    def curvatures(self) -> Vector:
        """For each block, the typical curvature along a direction that keeps sum(x)."""
        result = np.empty(len(self.sizes))
        _curvatures(self._values, self.sizes, result)
        return result

    def scale(self, factors: Vector) -> None:
        """Multiply each block by its factor."""
        for view, factor in zip(self._value_views, factors.tolist(), strict=True):
            view *= factor

    def p_times(self, x: Vector) -> Vector:
        result = np.empty(len(x))
        _multiply(self._values, self.sizes, x, result)
        return result

    def a_times(self, x: Vector) -> Vector:
        return np.add.reduceat(x, self.starts)

    def a_transposed_times(self, y: Vector) -> Vector:
        return y.repeat(self.sizes)

    def factor(self, diagonal: Vector) -> Callable[[Vector, Vector], None]:
        _copy_with_diagonal(self._values, self.sizes, diagonal, self._factors)
        for view in self._factor_views:
            if dpotrf(view, lower=1, clean=0, overwrite_a=1)[1]:
                raise ArithmeticError("the block is not positive definite")
        ones = np.ones(len(diagonal))  # A', which becomes the solution of L u = A'
        _forward(self._factors, self.sizes, ones)

        def solve(x: Vector, y: Vector) -> None:
            _forward(self._factors, self.sizes, x)
            _constrain_and_backward(self._factors, self.sizes, ones, x, y)

        return solve


class TwinMatrices:
    """Regression's whole dual, ``P = [[K, K], [K, K]]``, at the cost of K alone."""

    def __init__(self, K: np.ndarray) -> None:
        self._inner, self._n = BlockMatrices([K]), len(K)
        self.sizes, self.starts = 2 * self._inner.sizes, self._inner.starts
        self.curvatures, self.scale = self._inner.curvatures, self._inner.scale

    def p_times(self, x: Vector) -> Vector:
        half = self._inner.p_times(x[: self._n] + x[self._n :])
        return np.concatenate([half, half])

    def a_times(self, x: Vector) -> Vector:
        return np.add.reduceat(x, self.starts)

    def a_transposed_times(self, y: Vector) -> Vector:
        return y.repeat(self.sizes)

    def factor(self, diagonal: Vector) -> Callable[[Vector, Vector], None]:
        # K sees only the sum of a row's two multipliers, whose diagonals act like parallel springs.
        n = self._n
        total = diagonal[:n] + diagonal[n:]
        share, other_share = diagonal[n:] / total, diagonal[:n] / total
        solve_for_sums = self._inner.factor(diagonal[:n] * share)

        def solve(x: Vector, y: Vector) -> None:
            sums, imbalance = share * x[:n] + other_share * x[n:], (x[:n] - x[n:]) / total
            solve_for_sums(sums, y)
            x[:n], x[n:] = share * sums + imbalance, other_share * sums - imbalance

        return solve


# Blocks lie one after another in a flat array. Each factor L, with L L' = P + diagonal, is stored
# by columns. Loops run over slices from 0, which is what lets Numba vectorise them.


@jit(fast_sums=True)
def _dot(u: Vector, v: Vector) -> float:
    total = 0.0
    for i in range(len(u)):
        total += u[i] * v[i]
    return total


@jit
def _curvatures(values: Vector, sizes: Vector, result: Vector) -> None:
    """The mean of ``K[i, i] - K[i, j]``, where j is half a block away from i."""
    offset = 0
    for block, m in enumerate(sizes):
        total = 0.0
        for i in range(m):
            total += values[offset + i * m + i] - values[offset + i * m + (i + m // 2) % m]
        result[block] = total / m
        offset += m * m


@jit(fast_sums=True)
def _multiply(values: Vector, sizes: Vector, x: Vector, result: Vector) -> None:
    offset = start = 0
    for m in sizes:
        part = x[start : start + m]
        for i in range(m):
            result[start + i] = _dot(part, values[offset + i * m :])
        offset += m * m
        start += m


@jit
def _copy_with_diagonal(values: Vector, sizes: Vector, diagonal: Vector, factors: Vector) -> None:
    for i in range(len(values)):
        factors[i] = values[i]
    offset = start = 0
    for m in sizes:
        for i in range(m):
            # Equal rows make a block singular, and rounding then makes it slightly indefinite.
            factors[offset + i * m + i] *= 1 + 1e-15 * m
            factors[offset + i * m + i] += diagonal[start + i]
        offset += m * m
        start += m


@jit(fast_sums=True)
def _forward(factors: Vector, sizes: Vector, x: Vector) -> None:
    """Overwrite x with the solution of L u = x."""
    offset = start = 0
    for m in sizes:
        for j in range(m):
            value = x[start + j] / factors[offset + j * m + j]
            x[start + j] = value
            rest, column = x[start + j + 1 : start + m], factors[offset + j * m + j + 1 :]
            for i in range(len(rest)):
                rest[i] -= value * column[i]
        offset += m * m
        start += m


@jit(fast_sums=True)
def _constrain_and_backward(
    factors: Vector, sizes: Vector, ones: Vector, x: Vector, y: Vector
) -> None:
    """Finish the solve: find each block's multiplier y, then solve L' u = x - y * ones."""
    offset = start = 0
    for block, m in enumerate(sizes):
        part, part_ones = x[start : start + m], ones[start : start + m]
        y[block] = (_dot(part_ones, part) - y[block]) / _dot(part_ones, part_ones)
        for j in range(m - 1, -1, -1):
            known = _dot(part[j + 1 :], factors[offset + j * m + j + 1 :])
            part[j] = (part[j] - y[block] * part_ones[j] - known) / factors[offset + j * m + j]
        offset += m * m
        start += m
