"""Several solvers for one soft-margin problem: the quickest first, and the surest last."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from skedu._core.threads import map_in_threads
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


class Outcome(NamedTuple):
    """What remains of a `Relay`, without its arrays of a number for each row."""

    coef: np.ndarray
    intercept: np.ndarray
    #: The objective after each step.
    values: list[float]
    converged: bool


class Relay:
    """Each solver starts afresh if the one before it has failed."""

    def __init__(self, legs: Sequence[Leg], y: np.ndarray, share: np.ndarray) -> None:
        self._legs, self._problem = list(legs), (y, share)
        self._values: list[float] = []
        self._hand_over()

    def _hand_over(self) -> None:
        start, self._steps_left = self._legs.pop(0)
        self._solver = start(*self._problem)

    @property
    def done(self) -> bool:
        """Whether a solver has converged, or the last one has given up."""
        return self._solver.converged or (self._solver.done and not self._legs)

    def step(self) -> None:
        """Take one step of whichever solver's turn it is."""
        if self._solver.done or not self._steps_left:
            self._hand_over()
        self._steps_left -= 1
        self._solver.step()
        self._values.append(self._solver.value)

    def outcome(self) -> Outcome:
        """The model so far."""
        solver = self._solver
        return Outcome(*solver.design.to_model(solver.V), self._values, solver.converged)


def in_step(relays: list[Relay], n_threads: int | None) -> Iterator[None]:
    """Take a step in each relay that is not done, and pause, until all are."""
    while relays:
        map_in_threads(Relay.step, relays, n_threads)
        yield
        relays = [relay for relay in relays if not relay.done]
