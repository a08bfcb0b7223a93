"""Solvers for one soft-margin problem, ``sum(share * loss(y, A v)) + penalty(v)``.

Each has `step`, `done`, `converged`, the weights `V` and the objective's `value`.
"""

from collections.abc import Callable

import numpy as np

from skedu._core.jit import jit
from skedu.linear_model._newton import Newton
from skedu.linear_model._objective import Design, Objective
from skedu.linear_model._rows import add_row, borrowing, dot, shuffle, unpack
from skedu.losses import Hinge, SquaredHinge

_NARROWEST_CORNER = 1e-5
#: In standard units, Newton's method needs few steps under this penalty.
_EASY_PENALTY = 0.01
_FALL_OF_PENALTY = 10.0
_ROUGHLY = 0.02
_VALUES_PER_CALL = 2**27


class _Easing:
    """Approaches a hard margin through softer ones, by a penalty that falls to the true one.

    Under a slight penalty, H sees only the few rows inside the margin. Each step then ends where
    the next row enters it, and a thousand support vectors take a thousand steps.
    """

    def __init__(self, newton: Newton) -> None:
        self._newton, self._l2, self._tol = newton, newton.objective.l2, newton.tol
        self._boost, self._fall = 1.0, _FALL_OF_PENALTY
        self._n_steps = self._n_short_steps = 0

    @property
    def is_under_way(self) -> bool:
        """Whether the objective has more than its true penalty."""
        return self._boost > 1

    def excess(self) -> float:
        """What the extra penalty adds to the objective."""
        if not self.is_under_way:
            return 0.0
        return (self._boost - 1) * float(self._l2 @ self._newton.point.V[0] ** 2) / 2

    def step(self) -> None:
        """Take a Newton step, then raise or lower the penalty if it is time to."""
        newton = self._newton
        newton.step()
        self._n_steps += 1
        self._n_short_steps += newton.length < 0.3
        if self.is_under_way and newton.done:
            # Once the support vectors stay the same, the penalty can fall faster.
            self._fall = min(self._fall**2, 1e100) if self._n_steps <= 2 else _FALL_OF_PENALTY
            self._set_boost(self._boost / self._fall)
        elif self._n_short_steps == 2 and not (self.is_under_way or newton.done):
            self._n_short_steps += 1
            if 1e-300 < (typical := np.median(self._l2)) < _EASY_PENALTY / 100:
                self._tol = newton.tol
                self._set_boost(_EASY_PENALTY / typical)

    def _set_boost(self, boost: float) -> None:
        self._boost, self._n_steps = max(boost, 1.0), 0
        self._newton.objective.l2 = self._boost * self._l2
        self._newton.restart(tol=_ROUGHLY if self.is_under_way else self._tol)


class PrimalSquaredHinge:
    """The squared hinge is a parabola in pieces, which suits Newton's method as it is."""

    def __init__(self, design: Design, y: np.ndarray, share: np.ndarray, tol: float) -> None:
        self.design = design
        objective = Objective(design, y, share, SquaredHinge())
        self._newton = Newton.from_sample(objective, np.zeros((1, design.A.shape[1])), tol)
        self._easing = _Easing(self._newton)
        self.done = self.converged = False

    def step(self) -> None:
        """Take one Newton step."""
        newton = self._newton
        self._easing.step()
        self.V, self.value = newton.point.V, newton.point.value - self._easing.excess()
        self.done, self.converged = newton.done, newton.converged


class _RoundedHinge(Objective):
    """The hinge with its corner rounded over `width`, and moved by each row's multiplier."""

    def __init__(self, design: Design, y: np.ndarray, share: np.ndarray) -> None:
        super().__init__(design, y, share, Hinge())
        self.width, self.multipliers = 1.0, np.zeros(len(y))

    def _terms(self, rows: slice, Z: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        y, share = self.y[rows], self.share[rows]
        unclipped = self.multipliers[rows] + (1 - y * Z[0]) / self.width
        pull = unclipped.clip(0, 1)
        weighted = share * pull
        value = self.width * (weighted @ (unclipped - pull / 2))
        return value, (-y * weighted)[None], share * (pull == unclipped) / self.width


class PrimalHinge:
    """The method of multipliers: Newton's method on a rounded hinge, corrected until it is exact.

    A row's multiplier is the slope of its hinge at the optimum: 0 outside the margin, 1 inside,
    and in between on it. With the right ones, rounding the corner does not move the optimum.
    """

    def __init__(self, design: Design, y: np.ndarray, share: np.ndarray, tol: float) -> None:
        self.design, self._tol = design, max(tol, 1e-12)
        self._hinge = _RoundedHinge(design, y, share)
        self._newton = Newton(self._hinge, np.zeros((1, design.A.shape[1])), _ROUGHLY)
        self._easing = _Easing(self._newton)
        self.done = self.converged = False

    def step(self) -> None:
        """Take one Newton step, and if it was the last, correct the multipliers."""
        hinge, newton = self._hinge, self._newton
        self._easing.step()
        self.V = newton.point.V
        shortfall = 1 - hinge.y * (hinge.A @ self.V[0])
        loss = hinge.share @ np.maximum(shortfall, 0)
        self.value = loss + hinge.penalty(self.V) - self._easing.excess()
        if newton.done:
            hinge.multipliers = (hinge.multipliers + shortfall / hinge.width).clip(0, 1)
            duality_gap = (loss - hinge.share @ (hinge.multipliers * shortfall)) / max(
                self.value, 1e-10
            )
            self.done = self.converged = duality_gap <= self._tol and newton.tol <= self._tol / 10
            hinge.width = max(hinge.width / 3, _NARROWEST_CORNER)
            newton.restart(tol=max(min(duality_gap / 100, newton.tol), self._tol / 100))


class DualDescent:
    """Coordinate descent on the dual, where each step reads a single row: best for sparse text.

    The dual maximises ``sum(a) - |w|**2 / 2`` for ``w = sum(a y x)`` and ``0 <= a <= C``. For the
    squared hinge, a has no upper limit and costs ``a**2 / (4 C)`` instead. Progress is slow where
    columns differ widely in size, and the `fallback` solver then takes over.
    """

    def __init__(
        self,
        design: Design,
        y: np.ndarray,
        share: np.ndarray,
        tol: float,
        is_squared: bool,
        fallback: Callable[[], PrimalHinge | PrimalSquaredHinge],
    ) -> None:
        self.design, self._y, self._tol, self._fallback = design, y, max(tol, 1e-13), fallback
        self._loss = SquaredHinge() if is_squared else Hinge()
        self._rows, self._C = unpack(design.A), share / design.l2[0]
        self._limit = np.where(share > 0, np.inf, 0.0) if is_squared else self._C
        self._softness = is_squared / (2 * np.where(share > 0, self._C, 1.0))
        self._curvature = design.row_sizes + self._softness + 1e-300
        self._a, self.V = np.zeros(len(y)), np.zeros((1, design.A.shape[1]))
        self._moving, self._shuffler = np.flatnonzero(share), 1
        self._gaps: list[float] = []
        self._successor: PrimalHinge | PrimalSquaredHinge | None = None
        self.done = self.converged = False

    def step(self) -> None:
        """Sweep over the rows that may still move, then measure the duality gap on all."""
        if len(self._gaps) > 12 and not min(self._gaps[-10:]) < min(self._gaps[:-10]) / 2:
            self._successor = self._successor or self._fallback()
        if successor := self._successor:
            successor.step()
            self.design, self.V, self.value = successor.design, successor.V, successor.value
            self.done, self.converged = successor.done, successor.converged
            return

        a, y, w = self._a, self._y, self.V[0]
        # Sweep for longer the fewer rows move and the more rounds it takes, within Ctrl-C's limit.
        n_passes = min(2 + len(self._gaps) // 2, 20, _VALUES_PER_CALL // (self.design.A.size + 1))
        n_sweeps = min(max(n_passes * len(y) // max(len(self._moving), 1), 1), 200)
        terms = y, self._limit, self._softness, self._curvature
        self._shuffler = _sweep(
            *self._rows, *terms, self._moving, n_sweeps, self._shuffler, a, self.V
        )

        z, softened = self.design.A @ w, self._softness * a
        primal = w @ w / 2 + self._C @ self._loss.value(y, z)
        dual = a.sum() - w @ w / 2 - a @ softened / 2
        self.value = primal * self.design.l2[0]
        self._gaps.append(primal - dual)
        self.done = self.converged = primal - dual <= self._tol * primal
        # A row at a bound is left out for now if it is pressed against it harder than any other
        # row wants to move.
        slope = y * z - 1 + softened
        pressure = np.where(a == 0, slope, np.where(a == self._limit, -slope, -np.abs(slope)))
        self._moving = np.flatnonzero((pressure < -pressure.min() / 4) & (self._limit > 0))


@borrowing
@jit
def _sweep(
    values: np.ndarray,
    columns: np.ndarray | None,
    starts: np.ndarray,
    y: np.ndarray,
    limit: np.ndarray,
    softness: np.ndarray,
    curvature: np.ndarray,
    moving: np.ndarray,
    n_sweeps: int,
    shuffler: int,
    a: np.ndarray,
    V: np.ndarray,
) -> int:
    """Move each multiplier to its own optimum, in random order, and keep the weights in step."""
    for _ in range(n_sweeps):
        shuffler = shuffle(moving, shuffler)
        for i in moving:
            start, stop = starts[i], starts[i + 1]
            slope = y[i] * dot(values, columns, start, stop, V, 0) - 1 + softness[i] * a[i]
            best = min(max(a[i] - slope / curvature[i], 0.0), limit[i])
            if best != a[i]:
                add_row(values, columns, start, stop, (best - a[i]) * y[i], V, 0)
                a[i] = best
    return shuffler
