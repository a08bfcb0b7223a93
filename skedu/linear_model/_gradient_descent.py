"""The lecture's gradient descent on a whole objective: ``V <- V - rate * gradient``."""

import numpy as np

from skedu.linear_model._objective import Objective


class GradientDescent:
    """Minimises an objective one `step` at a time, until no slope exceeds `tol`.

    Without a fixed `rate`, each step tries the inverse of the curvature that the last one met
    (Barzilai and Borwein's rule), and halves it until the objective falls.
    """

    stuck = False

    def __init__(self, objective: Objective, V: np.ndarray, tol: float, rate: float | None) -> None:
        self.objective, self.tol = objective, tol
        self.point = objective.at(V)
        self.converged = False
        self._is_fixed, self._rate = rate is not None, rate or 1.0

    @property
    def done(self) -> bool:
        """Whether further steps are of no use."""
        return self.converged

    def step(self) -> None:
        """Go down the gradient, then let an L1 penalty pull each weight towards 0."""
        point = self.point
        while True:
            with np.errstate(over="ignore", invalid="ignore"):  # the caller reports divergence
                V = point.V - self._rate * point.gradient
                V = np.sign(V) * np.maximum(np.abs(V) - self._rate * self.objective.l1, 0)
                self.point = self.objective.at(V, out=point.bend)
            if self._is_fixed or self.point.value <= point.value:
                break
            self._rate /= 2

        move = V - point.V
        self.converged = bool(np.abs(move).max() <= self.tol * self._rate)
        if not self._is_fixed:
            turn = self.point.gradient - point.gradient
            if (curvature := np.vdot(move, turn)) > 0 and (squared := np.vdot(turn, turn)) > 0:
                self._rate = curvature / squared
