"""Several solvers for one soft-margin problem: the quickest first, and the surest last."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from skedu.linear_model._objective import Design


class Solver(Protocol):
    """Improves the weights `V`, in the units of `design`, and with them the objective's `value`."""

    design: Design
    V: np.ndarray
    value: float
    #: Whether it has proved that V is optimal, and whether it has done that or given up.
    converged: bool
    done: bool

    def step(self) -> None: ...


class Leg(NamedTuple):
    """What makes a solver from the rows' signs and shares, and how many steps it may take."""

    start: Callable[[np.ndarray, np.ndarray], Solver]
    most_steps: float = np.inf


class Relay:
    """Each solver starts afresh if the one before it has failed."""

    def __init__(self, legs: Sequence[Leg], y: np.ndarray, share: np.ndarray) -> None:
        self._legs, self._problem = list(legs), (y, share)
        self._hand_over()

    def _hand_over(self) -> None:
        start, self._steps_left = self._legs.pop(0)
        self.solver = start(*self._problem)

    @property
    def done(self) -> bool:
        """Whether a solver has converged, or the last one has given up."""
        return self.solver.converged or (self.solver.done and not self._legs)

    def step(self) -> None:
        """Take one step of whichever solver's turn it is."""
        if self.solver.done or not self._steps_left:
            self._hand_over()
        self._steps_left -= 1
        self.solver.step()
