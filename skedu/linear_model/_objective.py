"""The penalised loss of a linear model, with its gradient and Hessian.

With A the standardised rows (and a column for the intercept) and V a row of weights for each
output, the objective is ``sum(share * loss(y, A V')) + sum(l2 V**2 / 2 + l1 |V|)``.
"""

import copy
import functools
import itertools
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix
from skedu._core.jit import jit
from skedu._core.threads import map_in_threads
from skedu.linear_model._blocks import (
    Block,
    add_up,
    cut_into_blocks,
    gram_blocks,
    gram_product,
    n_pairs,
    patiently,
    sparse_gram,
    take_rows,
)
from skedu.linear_model._rows import unpack
from skedu.linear_model._scaling import Scaling
from skedu.losses import LogLoss, SoftmaxLogLoss


class Point(NamedTuple):
    """The objective at one V."""

    V: np.ndarray
    value: float
    #: Of all but the L1 term, which has none at 0.
    gradient: np.ndarray
    #: What the Hessian needs of each row, in an array of shape (n_outputs, n_rows).
    bend: np.ndarray


class Design:
    """A data set in standard units, with the penalty in the same units.

    The penalties `l2` and `l1` are given for the caller's coefficients. `bias` is the value of the
    constant feature, whose weight is penalised like the others: infinity makes the intercept
    free, and 0 leaves it out. `constant` is that feature's value in A.
    """

    def __init__(
        self,
        X: Matrix,
        scaling: Scaling,
        l2: float,
        l1: float,
        bias: float,
        constant: float | None = None,
    ) -> None:
        n_values = X.shape[0] * X.shape[1]
        if sparse.issparse(X) and n_values < max(4 * X.nnz, 50_000):
            X = X.toarray()
        if constant is None:  # like any column, a heavily penalised one is best kept small
            constant = 1 / np.hypot(1, np.sqrt(l2) / bias) if bias else 0.0
        self._constant = float(constant)
        self.A, self.row_sizes = scaling.apply(X, self._constant)
        self.is_finite = bool(np.isfinite(self.row_sizes).all())
        self.scaling = scaling
        #: Whether A ends in a column of ones, whose weight has no penalty.
        self.has_free_intercept = bool(bias == np.inf and constant == 1)
        per_unit = np.append(1 / scaling.scale, [self._constant / bias] if bias else [])
        self.l2, self.l1 = (np.sqrt(l2) * per_unit) ** 2, l1 * per_unit

    def to_model(self, V: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The caller's coefficients and intercepts."""
        return self.scaling.to_model(V[:, : len(self.scaling.scale)], self._constant * V[:, -1])

    def from_model(self, coef: np.ndarray, intercept: np.ndarray) -> np.ndarray:
        """The inverse of `to_model`."""
        weights, offset = self.scaling.from_model(coef * (self.scaling.gain > 0), intercept)
        return np.c_[weights, offset / self._constant] if self._constant else weights


class Objective:
    """One score a row, under a loss with a curvature. `share` is each row's part of the weight."""

    n_outputs = 1

    def __init__(self, design: Design, y: np.ndarray, share: np.ndarray, loss: Any) -> None:
        self.A, self.l2, self.l1 = design.A, design.l2, design.l1
        self.y, self.share, self.loss = y, share, loss
        self.has_l1, self.has_free_intercept = bool(self.l1.any()), design.has_free_intercept
        self.blocks = cut_into_blocks(self.A, self.n_outputs)

    def on_rows(self, rows: np.ndarray) -> "Objective":
        """The objective as a sample of the rows estimates it."""
        sample = copy.copy(self)
        sample.A, sample.y, sample.share = self.A[rows], self.y[rows], self.share[rows]
        sample.share *= self.share.sum() / sample.share.sum()
        sample.blocks = cut_into_blocks(sample.A, self.n_outputs)
        return sample

    @functools.cached_property
    def transposed(self) -> Matrix:
        """A copy of ``A.T``, in which the values of each column of A lie together."""
        return _transposed_copy(self.A)

    def on_columns(self, columns: np.ndarray) -> "Objective":
        """The objective in the weights of these columns, if all others are 0."""
        part = copy.copy(self)
        part.transposed = self.transposed[columns]
        part.A = _transposed_copy(part.transposed)
        part.l2, part.l1 = self.l2[columns], self.l1[columns]
        part.blocks = cut_into_blocks(part.A, self.n_outputs)
        return part

    def at(self, V: np.ndarray, out: np.ndarray | None = None) -> Point:
        """The value and the gradient, in one pass over the rows.

        With many classes `bend` outweighs the data, so an earlier one can be given as `out`.
        """
        bend = np.empty((self.n_outputs, len(self.y))) if out is None else out

        def of_block(block: Block) -> tuple[float, np.ndarray]:
            with np.errstate(over="ignore", invalid="ignore"):  # the line search rejects those
                value, slope, bend[:, block.rows] = self._terms(block.rows, _scores(block, V))
                return value, _pull_back(block, slope)

        value, gradient = self.penalty(V), self.l2 * V
        for part_of_value, part_of_gradient in map_in_threads(of_block, self.blocks):
            value += part_of_value
            gradient += part_of_gradient
        return Point(V, float(value), gradient, bend)

    def penalty(self, V: np.ndarray) -> float:
        """The part of the objective that does not depend on the rows."""
        value = 0.5 * float(np.vdot(self.l2 * V, V))
        return value + (np.abs(V) @ self.l1).sum() if self.has_l1 else value

    def negligible(self) -> float:
        """A value that is as good as 0, which only separable classes reach."""
        if not (self.has_l1 or self.l2.any()):
            return 1e-9  # there is no optimum: the loss only tends to 0
        # The slope of a log loss, p - 1, runs out of digits sooner than a hinge's.
        return 1e-11 if isinstance(self.loss, LogLoss | SoftmaxLogLoss) else 1e-15

    def gradient_norm(self, point: Point) -> float:
        """It is 0 at the optimum: an L1 penalty holds a weight of 0 in place as far as it can."""
        gradient = point.gradient
        if self.has_l1:
            held = np.maximum(np.abs(gradient) - self.l1, 0)
            gradient = np.where(point.V == 0, held, gradient + self.l1 * np.sign(point.V))
        return float(np.sqrt(np.vdot(gradient, gradient)))

    def slope_along(self, point: Point, direction: np.ndarray) -> float:
        """How fast the objective changes on passing `point`."""
        gradient = point.gradient + self.l1 * np.sign(point.V) if self.has_l1 else point.gradient
        return float(np.vdot(gradient, direction))

    def _terms(self, rows: slice, Z: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """These rows' weighted loss, its slopes in their scores Z, and their `bend`."""
        y, z, share = self.y[rows], Z[0], self.share[rows]
        slope = share * self.loss.derivative(y, z)
        return share @ self.loss.value(y, z), slope[None], share * self.loss.curvature(y, z)

    def hessian_times(self, point: Point, D: np.ndarray) -> np.ndarray:
        """``H D``, without forming H."""
        return gram_product(self.blocks, point.bend[0], D) + self.l2 * D

    def curvature(self, point: Point, k: int) -> np.ndarray:
        """The second derivative of each row's weighted loss in its score for output k."""
        return point.bend[k]

    def hessian(self, point: Point) -> np.ndarray:
        """``A' diag(curvature) A + diag(l2)``."""
        return self.hessian_of_output(point.bend[0])

    def hessian_of_output(self, curvature: np.ndarray) -> np.ndarray:
        """The Hessian in one output's weights, given its `curvature`."""
        hessian = weighted_gram(self.A, curvature, np.ones((1, len(curvature))))
        hessian.flat[:: len(hessian) + 1] += self.l2
        return hessian

    def column_sums(self, point: Point) -> np.ndarray:
        """For each output, ``curvature @ A`` and ``curvature @ A**2``."""
        sums, rows = np.zeros((2, *point.V.shape)), unpack(self.A)
        for k in range(self.n_outputs):
            _add_rows_and_squares(*rows, self.curvature(point, k), sums[0, k], sums[1, k])
        return sums

    def root_of_hessian(self, point: Point, extra: np.ndarray) -> np.ndarray:
        """A triangle with ``R'R = H + diag(extra)``, by QR, which keeps digits that H loses."""
        R = np.diag(np.sqrt(self.l2 + extra))
        for rows in gram_blocks(*self.A.shape):
            G = np.sqrt(point.bend[0, rows, None]) * _dense_rows(self.A, rows)
            R = patiently(np.linalg.qr, np.vstack([G[point.bend[0, rows] > 0], R]), mode="r")
        return R

    def without_drift(self, D: np.ndarray) -> np.ndarray:
        """A step without the part that no prediction depends on."""
        return D


class SoftmaxObjective(Objective):
    """One score for each class. A row's Hessian in its scores is ``diag(p) - outer(p, p)``."""

    def __init__(self, design: Design, y: np.ndarray, share: np.ndarray, n_classes: int) -> None:
        self.n_outputs = n_classes
        super().__init__(design, y, share, SoftmaxLogLoss())

    def _terms(self, rows: slice, Z: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        y, share = self.y[rows], self.share[rows]
        value, p = self.loss.value_and_probabilities(y, Z.T)
        slope = np.multiply(p.T, share, out=Z)
        slope[y, np.arange(len(y))] -= share
        return share @ value, slope, p.T

    def hessian_times(self, point: Point, D: np.ndarray) -> np.ndarray:
        def of_block(block: Block) -> np.ndarray:
            p, change = point.bend[:, block.rows], _scores(block, D)
            change -= np.einsum("ki,ki->i", p, change)
            change *= p
            change *= self.share[block.rows]
            return _pull_back(block, change)

        return add_up(of_block, self.blocks, D.size) + self.l2 * D

    def curvature(self, point: Point, k: int) -> np.ndarray:
        return self.share * point.bend[k] * (1 - point.bend[k])

    def hessian(self, point: Point) -> np.ndarray:
        n_classes, width = point.V.shape
        hessian = weighted_gram(self.A, self.share, point.bend)
        hessian *= -1
        # The probabilities sum to 1, so each row of blocks sums to 0. That gives the diagonal
        # blocks without the cancellation in p - p**2.
        by_class, k = hessian.reshape(n_classes, width, n_classes, width), np.arange(n_classes)
        by_class[k, :, k] = 0
        by_class[k, :, k] = np.diag(self.l2) - by_class.sum(axis=2)
        return hessian

    def without_drift(self, D: np.ndarray) -> np.ndarray:
        # Softmax ignores what is added to all scores, and an L2 penalty is least without it.
        return D - D.sum(axis=0) / len(D)


def _scores(block: Block, V: np.ndarray) -> np.ndarray:
    if isinstance(block.A, np.ndarray):
        return V @ block.transposed
    return np.ascontiguousarray((block.A @ V.T).T)


def _pull_back(block: Block, slope: np.ndarray) -> np.ndarray:
    """The chain rule: from slopes in the scores to slopes in the weights."""
    return slope @ block.A if isinstance(block.A, np.ndarray) else (block.transposed @ slope.T).T


def _transposed_copy(A: Matrix) -> Matrix:
    return A.T.tocsr() if sparse.issparse(A) else np.ascontiguousarray(A.T)


def _dense_rows(A: Matrix, rows: slice) -> np.ndarray:
    return A[rows] if isinstance(A, np.ndarray) else take_rows(A, rows).toarray()


def work_of_gram(A: Matrix, n_factors: int) -> tuple[float, float]:
    """Roughly what `weighted_gram` costs if it treats A as dense, and if as sparse."""
    width = n_factors * A.shape[1]
    n_grams = n_factors * (n_factors + 1) / 2
    return A.shape[0] * width * (1 + width / 80), n_grams * (n_pairs(A) + 8 * A.size + 100_000)


def weighted_gram(A: Matrix, weight: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """``G' diag(weight) G``, where row i of G is ``kron(factors[:, i], A[i])``."""
    width = len(factors) * A.shape[1]
    as_dense, as_sparse = work_of_gram(A, len(factors))
    if as_sparse < as_dense:
        gram = np.empty((len(factors), A.shape[1]) * 2)
        for k, m in itertools.combinations_with_replacement(range(len(factors)), 2):
            gram[k, :, m] = gram[m, :, k] = sparse_gram(A, weight * factors[k] * factors[m])
        return gram.reshape(width, width)

    def of_rows(rows: slice) -> np.ndarray:
        part = _dense_rows(A, rows)
        G = np.empty((len(part), width))
        G = G[: _fill_products(G, part, np.sqrt(weight[rows]) * factors[:, rows])]
        return G.T @ G

    # With many classes, a block of G can outweigh A.
    parts = gram_blocks(A.shape[0], width, tallness=2 if len(factors) == 1 else 1)
    return add_up(of_rows, parts, width**2)


@jit(borrows=True)
def _add_rows_and_squares(
    values: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    weight: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
) -> None:
    for i in range(len(weight)):
        for position in range(starts[i], starts[i + 1]):
            j, a = columns[position], values[position]
            sums[j] += weight[i] * a
            squares[j] += weight[i] * a * a


@jit
def _fill_products(G: np.ndarray, A: np.ndarray, factors: np.ndarray) -> int:
    """Fill G, leaving out rows of zeros, and return how many rows that took."""
    n_filled = 0
    for i in range(A.shape[0]):
        is_zero = True
        for k in range(len(factors)):
            factor = factors[k, i]
            if abs(factor) < 1e-100:  # products that underflow are very slow
                factor = 0.0
            is_zero &= factor == 0
            out = G[n_filled, k * A.shape[1] :]
            for j in range(A.shape[1]):
                out[j] = factor * A[i, j]
        n_filled += not is_zero
    return n_filled
