"""When a descent has levelled off, and when it should take smaller steps."""

from dataclasses import dataclass

import numpy as np

from skedu.linear_model._descent import Schedule

#: "adaptive" stops dividing the rate once it has fallen to this share.
_LOWEST_DAMPING = 1e-4


@dataclass
class Referee:
    """Ends a descent once `patience` judgements in a row have found too little progress."""

    tol: float | None
    patience: int
    #: Progress is measured against the best loss so far, but against no less than this.
    smallest_scale: float
    #: Whether a stall divides the rate by 5, instead of ending the descent.
    adapts: bool
    #: Whether the rate is halved each time that the loss rises, a sign that noise dominates.
    anneals: bool

    def __post_init__(self) -> None:
        self._best = self._last = np.inf
        self._n_stalls = 0

    def anneal(self, loss: float, schedule: Schedule) -> None:
        """Take in the training loss."""
        if self.anneals and loss > self._last:
            schedule.damping /= 2
        self._last = loss

    def is_over(self, loss: float, schedule: Schedule) -> bool:
        """Take in what is being judged, for which lower is better."""
        if self.tol is None:
            return False
        margin = self.tol * max(min(self._best, loss), self.smallest_scale)
        has_gained = self._best == np.inf or loss < self._best - margin
        self._n_stalls = 0 if has_gained else self._n_stalls + 1
        self._best = min(self._best, loss)
        if self._n_stalls < self.patience:
            return False
        if self.adapts and schedule.damping > _LOWEST_DAMPING:
            schedule.damping /= 5
            self._n_stalls = 0
            return False
        return True
