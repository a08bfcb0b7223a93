"""Newton's step under an L1 penalty, by coordinate descent on the quadratic model.

In one weight alone the model is a parabola plus ``l1 |v|``, whose minimum is the parabola's
moved towards 0, and exactly 0 if it would cross. That is how the penalty selects features.
"""

import functools

import numpy as np
from scipy import sparse

from skedu._core.jit import jit
from skedu.linear_model._blocks import cholesky, cholesky_solve
from skedu.linear_model._objective import Objective, Point
from skedu.linear_model._rows import column_at, shuffle, unpack

#: The most weights for which the Hessian is formed.
_MOST_WEIGHTS = 800
_MOST_ROUNDS = 30
_MOST_SWEEPS = 200
#: Stepping past each weight's own optimum ("over-relaxation") saves about a third of the sweeps.
_OVERSHOOT = 1.3


class L1Step:
    """Minimises ``g'step + step'H step / 2 + l1 |V + step|``."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        (n_rows, width), n_outputs = objective.A.shape, objective.n_outputs
        n_weights = n_outputs * width
        is_dense = not sparse.issparse(objective.A) or n_rows * width < 30 * objective.A.nnz
        self._forms_hessian = n_weights <= 100 or (
            is_dense and n_weights <= min(_MOST_WEIGHTS, 4 * n_rows)
        )
        self._progress, self._shuffler = 1.0, 1

    def forget(self) -> None:
        """Nothing is carried from one step to the next."""

    def __call__(self, point: Point) -> tuple[np.ndarray, float]:
        """The step, and a bound on the objective's slope along it."""
        solve = self._with_hessian if self._forms_hessian else self._with_columns
        V = solve(point)
        step = V - point.V
        slope = np.vdot(point.gradient, step)
        slope += ((np.abs(V) - np.abs(point.V)) @ self._objective.l1).sum()
        self._progress = abs(slope) / point.value if point.value > 0 else 0.0
        return step, float(slope)

    def _with_hessian(self, point: Point) -> np.ndarray:
        """Sweeps find which weights are 0; correlated columns then need a direct solve."""
        H, l1 = self._objective.hessian(point), np.tile(self._objective.l1, len(point.V))
        H.flat[:: len(H) + 1] += 1e-12 * H.diagonal() + 1e-18 * (H.diagonal().max() or 1.0)
        v, gradient = point.V.flatten(), point.gradient.flatten()
        gained = 0.0
        for _ in range(_MOST_ROUNDS):
            gain = _sweep_hessian(H, l1, v, gradient, 10)
            gain += _solve_on_support(H, l1, v, gradient)
            gained += gain
            if gain <= 1e-3 * gained:
                break
        return v.reshape(point.V.shape)

    @functools.cached_property
    def _columns(self) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
        A = self._objective.A
        return unpack(A.T.tocsr() if sparse.issparse(A) else np.ascontiguousarray(A.T))

    def _with_columns(self, point: Point) -> np.ndarray:
        """Follow how the scores change, so that a weight's update reads only its own column."""
        objective, V = self._objective, point.V.copy()
        bend, p = point.bend, None
        if objective.n_outputs > 1:
            bend, p = point.bend * objective.share, point.bend
        # A weight at 0 stays there unless its gradient outweighs the penalty.
        moving = np.flatnonzero((V != 0) | (np.abs(point.gradient) > objective.l1))
        model = point.gradient - objective.l2 * V, objective.l2, objective.l1, bend, p
        change, mean_change, gained = np.zeros_like(bend), np.zeros(bend.shape[1]), 0.0
        for _ in range(_MOST_SWEEPS):
            self._shuffler = shuffle(moving, self._shuffler)
            gain = _sweep_columns(*self._columns, *model, moving, V, change, mean_change)
            gained += gain
            if gain <= gained * min(0.05, max(self._progress**0.5 / 3, 0.003)):
                break
        return V


def _solve_on_support(H: np.ndarray, l1: np.ndarray, v: np.ndarray, gradient: np.ndarray) -> float:
    """Move the weights that are not 0 to their optimum, dropping those that reach 0 on the way."""
    gain = 0.0
    for _ in range(8):
        free = np.flatnonzero((v != 0) | (l1 == 0))
        rows, start = H[free], v[free]
        factor = cholesky(rows[:, free]) if len(free) else None
        if factor is None:
            break
        downhill = -gradient[free] - l1[free] * np.sign(start)
        step = cholesky_solve(factor, downhill)
        crosses = (l1[free] > 0) & (np.sign(start + step) != np.sign(start))
        reach = np.divide(-start, step, out=np.ones(len(free)), where=crosses)
        length = reach.min()
        v[free] = np.where(crosses & (reach == length), 0.0, start + length * step)
        gradient += (v[free] - start) @ rows
        gain += length * (1 - length / 2) * (downhill @ step)
        if length == 1:
            break
    return gain


@jit
def soft_threshold(value: float, amount: float) -> float:
    """Move `value` towards 0 by `amount`, but not past it."""
    return max(value - amount, 0.0) + min(value + amount, 0.0)


@jit
def _sweep_hessian(
    H: np.ndarray, l1: np.ndarray, v: np.ndarray, gradient: np.ndarray, n_sweeps: int
) -> float:
    """Update each weight in turn, and the model's `gradient` with it; return the gain."""
    gain = 0.0
    for _ in range(n_sweeps):
        for j in range(len(v)):
            best = soft_threshold(v[j] - gradient[j] / H[j, j], l1[j] / H[j, j])
            move, v[j] = best - v[j], best
            if move:
                gain += 0.5 * H[j, j] * move * move
                for other in range(len(v)):
                    gradient[other] += move * H[j, other]
    return gain


@jit(fast_sums=True, borrows=True)
def _sweep_columns(
    values: np.ndarray,
    rows: np.ndarray | None,
    starts: np.ndarray,
    loss_gradient: np.ndarray,
    l2: np.ndarray,
    l1: np.ndarray,
    bend: np.ndarray,
    p: np.ndarray | None,
    moving: np.ndarray,
    V: np.ndarray,
    change: np.ndarray,
    mean_change: np.ndarray,
) -> float:
    """One sweep, where a row's Hessian in its scores is ``diag(bend) - outer(bend, p or 0)``."""
    gain = 0.0
    for weight in moving:
        k, j = weight // V.shape[1], weight % V.shape[1]
        start, stop = starts[j], starts[j + 1]
        slope, curvature = loss_gradient[k, j] + l2[j] * V[k, j], l2[j] + 1e-18
        for position in range(start, stop):
            i, a = column_at(rows, position, start), values[position]
            if p is None:
                slope += a * bend[k, i] * change[k, i]
                curvature += a * a * bend[k, i]
            else:
                slope += a * bend[k, i] * (change[k, i] - mean_change[i])
                curvature += a * a * bend[k, i] * (1 - p[k, i])
        reach = _OVERSHOOT / curvature
        best = soft_threshold(V[k, j] - reach * slope, reach * l1[j])
        move, V[k, j] = best - V[k, j], best
        if move:
            gain += 0.5 * curvature * move * move
            for position in range(start, stop):
                i, a = column_at(rows, position, start), values[position]
                change[k, i] += move * a
                if p is not None:
                    mean_change[i] += move * a * p[k, i]
    return gain
