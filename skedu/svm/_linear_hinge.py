"""The hinge objective of one soft-margin problem, and the proof that some weights minimise it.

``max(0, 1 - y w.x)`` is at least ``a (1 - y w.x)`` for any multiplier a from 0 to 1. So the least
value of ``sum(share a (1 - y w.x)) + penalty(w)``, the dual, is a floor under the objective.
The lecture's alpha is a times the row's C, and its slack is the `shortfall` where that is positive.
"""

from typing import NamedTuple

import numpy as np

from skedu.linear_model._objective import Design, Objective
from skedu.losses import Hinge


class Standing(NamedTuple):
    """How good some weights and multipliers are."""

    #: ``1 - y w.x`` for each row.
    shortfall: np.ndarray
    gradient: np.ndarray
    value: float
    #: The two parts of the duality gap: the multipliers are not the slopes of the rows' hinges,
    #: and the weights are not the best ones for these multipliers.
    gap_of_rows: float
    gap_of_weights: float

    @property
    def gap(self) -> float:
        """The value minus the dual's. The optimum is at most this much lower."""
        return self.gap_of_rows + self.gap_of_weights


class HingeObjective(Objective):
    """``sum(share * max(0, 1 - y A v)) + penalty(v)``."""

    def __init__(self, design: Design, y: np.ndarray, share: np.ndarray) -> None:
        super().__init__(design, y, share, Hinge())
        self._largest = np.sqrt(design.row_sizes.max())

    def gradient(self, V: np.ndarray, a: np.ndarray) -> np.ndarray:
        """The gradient of all but the L1 term, with the multipliers a as the hinges' slopes."""
        return self.l2 * V[0] - (self.share * self.y * a) @ self.A

    def standing(self, V: np.ndarray, a: np.ndarray) -> Standing:
        """Compare the objective at V with the dual at a."""
        shortfall, pull = 1 - self.y * (self.A @ V[0]), self.share * a
        loss = self.share @ np.maximum(shortfall, 0)
        penalty, total_pull = self.penalty(V), pull.sum()
        floor, gradient = pull @ shortfall, self.gradient(V, a)
        # A slight penalty would magnify what is only the rounding error of the gradient's sum.
        force = np.maximum(np.abs(gradient) - 1e-15 * total_pull * self._largest, 0)
        if self.has_l1:  # the dual is finite only once a is scaled to leave no force above l1
            fall = floor + penalty - total_pull / max((force / self.l1).max(), 1)
        else:
            fall = force @ (force / (self.l2 + 1e-300)) / 2
        return Standing(shortfall, gradient, loss + penalty, loss - floor, fall)
