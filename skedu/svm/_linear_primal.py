"""Newton's method for one soft-margin problem, ``sum(share * loss(y, A v)) + penalty(v)``."""

import numpy as np

from skedu.linear_model._far_values import safe_tolerance
from skedu.linear_model._newton import Newton
from skedu.linear_model._objective import Design, Objective
from skedu.losses import SquaredHinge
from skedu.svm._linear_hinge import HingeObjective, Standing

#: A narrower rounded corner would magnify rounding errors too much.
_NARROWEST_CORNER = 1e-5
#: In standard units, Newton's method needs few steps under this penalty.
_EASY_PENALTY = 0.01
#: An eased penalty falls by at least this factor at a time.
_FALL_OF_PENALTY = 10.0
#: The tolerance for an objective that is only a stage on the way.
_STAGE_TOL = 0.02
#: How often the weights may prove too inexact for their multipliers before the search gives up.
_MOST_RETRIES = 30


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
            self._n_short_steps += 1  # so that easing starts only once
            if 1e-300 < (typical := np.median(self._l2)) < _EASY_PENALTY / 100:
                self._tol = newton.tol
                self._set_boost(_EASY_PENALTY / typical)

    def _set_boost(self, boost: float) -> None:
        self._boost, self._n_steps = max(boost, 1.0), 0
        self._newton.objective.l2 = self._boost * self._l2
        self._newton.restart(tol=_STAGE_TOL if self.is_under_way else self._tol)


class PrimalSquaredHinge:
    """The squared hinge is a parabola in pieces, which suits Newton's method as it is."""

    def __init__(self, design: Design, y: np.ndarray, share: np.ndarray, tol: float) -> None:
        self.design = design
        objective = Objective(design, y, share, SquaredHinge())
        tol = safe_tolerance(design, tol)
        self._newton = Newton.from_sample(objective, np.zeros((1, design.A.shape[1])), tol)
        self._easing = _Easing(self._newton)
        self.done = self.converged = False

    def step(self) -> None:
        """Take one Newton step."""
        newton = self._newton
        self._easing.step()
        self.V, self.value = newton.point.V, newton.point.value - self._easing.excess()
        self.done, self.converged = newton.done, newton.converged


class _RoundedHinge(HingeObjective):
    """The hinge with its corner rounded over `width`, and moved by each row's multiplier."""

    def __init__(self, design: Design, y: np.ndarray, share: np.ndarray) -> None:
        super().__init__(design, y, share)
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
        self._newton = Newton(self._hinge, np.zeros((1, design.A.shape[1])), _STAGE_TOL)
        self._easing, self._n_retries = _Easing(self._newton), 0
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
            self._judge(hinge.standing(self.V, hinge.multipliers))

    def _judge(self, standing: Standing) -> None:
        """Stop, or else work on the part of the duality gap that is too large."""
        hinge, size = self._hinge, max(standing.value, 1e-10)
        self.converged = standing.gap <= self._tol * size
        if standing.gap_of_rows > self._tol * size / 2:
            hinge.width = max(hinge.width / 3, _NARROWEST_CORNER)
            tol = min(standing.gap_of_rows / size / 100, self._newton.tol)
        else:  # a narrow corner magnifies rounding errors in the multipliers
            hinge.width, tol = min(hinge.width * 3, 1.0), self._newton.tol / 100
            self._n_retries += 1
        self.done = self.converged or self._n_retries > _MOST_RETRIES
        self._newton.restart(tol=tol)
