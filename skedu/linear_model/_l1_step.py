"""Newton's step under an L1 penalty, by coordinate descent on the quadratic model.

In one weight alone the model is a parabola plus ``l1 |v|``, whose minimum is the parabola's
moved towards 0, and exactly 0 if it would cross. That is how the penalty selects features.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from skedu._core.jit import jit
from skedu.linear_model._blocks import cholesky, cholesky_solve
from skedu.linear_model._objective import Objective, Point
from skedu.linear_model._rows import column_at, shuffle, unpack

#: The most weights for which the Hessian is formed.
_MOST_WEIGHTS = 800
#: The same for the sparse columns that are in use, once sweeps over them have stopped being quick.
_FEW_WEIGHTS, _QUICK_SWEEPS = 300, 8
_MOST_ROUNDS = 30
_MOST_SWEEPS = 200
#: Stepping past each weight's own optimum ("over-relaxation") saves about a third of the sweeps.
_RELAXATION = 1.3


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
        self._progress, self._shuffler, self._is_slow = 1.0, 1, False

    def forget(self) -> None:
        """No factor is carried from one step to the next."""

    def __call__(self, point: Point) -> tuple[np.ndarray, float]:
        """The step, and a bound on the objective's slope along it."""
        V = _with_hessian(self._objective, point) if self._forms_hessian else self._select(point)
        step = V - point.V
        slope = np.vdot(point.gradient, step)
        slope += ((np.abs(V) - np.abs(point.V)) @ self._objective.l1).sum()
        self._progress = abs(slope) / point.value if point.value > 0 else 0.0
        return step, float(slope)

    def _select(self, point: Point) -> np.ndarray:
        """Sweep over the columns. If that is slow and few of them matter, form their Hessian."""
        # A weight at 0 stays there unless its gradient outweighs the penalty.
        may_move = (point.V != 0) | (np.abs(point.gradient) > self._objective.l1)
        used = np.flatnonzero(may_move.any(axis=0))
        n_weights = len(point.V) * len(used)
        are_few = sparse.issparse(self._objective.A) and 0 < n_weights <= _FEW_WEIGHTS
        if not (are_few and self._is_slow):
            n_sweeps = _QUICK_SWEEPS if are_few else _MOST_SWEEPS
            V, self._is_slow = self._with_columns(point, may_move, n_sweeps)
            if not (are_few and self._is_slow):
                return V
        V = point.V.copy()
        few = point._replace(V=V[:, used], gradient=point.gradient[:, used])
        V[:, used] = _with_hessian(self._objective.on_columns(used), few)
        return V

    def _with_columns(
        self, point: Point, may_move: np.ndarray, n_sweeps: int
    ) -> tuple[np.ndarray, bool]:
        """Follow how the scores change, so that a weight's update reads only its own column.

        Returns the weights, and whether the sweeps ran out.
        """
        objective, V = self._objective, point.V.copy()
        loss_gradient = point.gradient - objective.l2 * V
        columns, has_intercept = unpack(objective.transposed), objective.has_free_intercept
        moving = [np.flatnonzero(row) for row in may_move[:, : V.shape[1] - has_intercept]]

        def sweep(k: int, change: np.ndarray) -> float:
            self._shuffler = shuffle(moving[k], self._shuffler)
            model = loss_gradient[k], objective.curvature(point, k), objective.l2, objective.l1
            return _sweep_columns(*columns, *model, has_intercept, moving[k], V[k], change)

        change, gained = np.zeros_like(point.bend), 0.0
        for _ in range(n_sweeps):
            gain = sweep(0, change[0]) if len(V) == 1 else _sweep_classes(sweep, point.bend, change)
            gained += gain
            if gain <= gained * min(0.05, max(self._progress**0.5 / 3, 0.003)):
                return V, False
        return V, True


def _with_hessian(objective: Objective, point: Point) -> np.ndarray:
    """Sweeps find which weights are 0; correlated columns then need a direct solve."""
    H, l1 = objective.hessian(point), np.tile(objective.l1, len(point.V))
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


def _sweep_classes(
    sweep: Callable[[int, np.ndarray], float], p: np.ndarray, change: np.ndarray
) -> float:
    """While the others rest, a class has a two-class model in the lead of its score over theirs."""
    gain, mean_change = 0.0, np.einsum("ki,ki->i", p, change)
    for k in range(len(p)):
        before = (change[k] - mean_change) / np.maximum(1 - p[k], 1e-12)
        lead = before.copy()
        gain += sweep(k, lead)
        lead -= before
        change[k] += lead
        mean_change += p[k] * lead
    return gain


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
        until_zero = np.divide(-start, step, out=np.ones(len(free)), where=crosses)
        length = until_zero.min()
        v[free] = np.where(crosses & (until_zero == length), 0.0, start + length * step)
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
    bend: np.ndarray,
    l2: np.ndarray,
    l1: np.ndarray,
    has_intercept: bool,
    moving: np.ndarray,
    v: np.ndarray,
    change: np.ndarray,
) -> float:
    """Update the `moving` weights in turn, and the scores' `change` with them; return the gain.

    The intercept follows each move to its own optimum, by a `shift` of all scores. That is as
    good as centring the column, which saves most sweeps, and it keeps the column sparse.
    """
    total, pull = 0.0, loss_gradient[-1]
    for i in range(len(bend)):
        total += bend[i]
        pull += bend[i] * change[i]
    per_total = 1 / (total + 1e-18) if has_intercept else 0.0
    shift = -pull * per_total
    gain = -0.5 * shift * pull
    for j in moving:
        start, stop = starts[j], starts[j + 1]
        slope, overlap, curvature = loss_gradient[j] + l2[j] * v[j], 0.0, l2[j] + 1e-18
        for position in range(start, stop):
            i, a = column_at(rows, position, start), values[position]
            slope += a * bend[i] * change[i]
            overlap += a * bend[i]
            curvature += a * bend[i] * a
        mean = overlap * per_total
        slope += overlap * shift
        curvature = max(curvature - overlap * mean, 1e-10 * curvature)
        rate = _RELAXATION / curvature
        best = soft_threshold(v[j] - rate * slope, rate * l1[j])
        move, v[j] = best - v[j], best
        if move:
            gain += 0.5 * curvature * move * move
            shift -= move * mean
            for position in range(start, stop):
                change[column_at(rows, position, start)] += move * values[position]
    v[-1] += shift
    for i in range(len(change)):
        change[i] += shift
    return gain
