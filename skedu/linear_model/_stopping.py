"""When a descent has levelled off, and when it should take smaller steps."""

from dataclasses import dataclass

import numpy as np

from skedu.linear_model._descent import Schedule

#: "adaptive" stops dividing the rate once it has fallen to this share.
_LOWEST_DAMPING = 1e-4
#: Progress over fewer steps or mistakes than these is mostly luck.
_STEPS_TO_JUDGE, _MISTAKES_TO_JUDGE = 1000, 100
_MOST_PASSES_JUDGED_AS_ONE = 10


def passes_to_judge(steps_per_pass: float) -> int:
    """How many passes make a stretch that is long enough to show progress."""
    return min(int(np.ceil(_STEPS_TO_JUDGE / steps_per_pass)), _MOST_PASSES_JUDGED_AS_ONE)


@dataclass
class Referee:
    """Ends a descent once `patience` stretches in a row have made too little progress."""

    schedule: Schedule
    tol: float | None
    patience: int
    #: The passes in a stretch.
    window: int
    #: A loss that tends to 0 falls by a large share for ever, so `tol` applies to this at least.
    smallest_loss: float
    #: Whether a stall divides the rate by 5, instead of ending the descent.
    adapts: bool
    #: Whether the rate is halved each time that the loss rises, a sign that noise dominates.
    anneals: bool

    def __post_init__(self) -> None:
        self.losses: list[float] = []
        self._mistakes: list[int] = []
        self._best, self._n_stalls = np.inf, 0

    def is_over(self, record: dict[str, np.ndarray]) -> bool:
        """Take in the history of the latest passes, which never run past a stretch's end."""
        self.losses += record["loss"].tolist()
        if "mistakes" in record:
            self._mistakes += record["mistakes"].tolist()
            if not self._mistakes[-1]:
                return True
        if len(self.losses) % self.window:
            return False

        latest, earlier = self.losses[-self.window :], self.losses[-2 * self.window : -self.window]
        if self.anneals and earlier and sum(latest) > sum(earlier):
            self.schedule.damping /= 2

        if "validation_score" in record:
            return self._has_stalled(-record["validation_score"][-1], scale=1.0)
        if "mistakes" not in record:
            loss = sum(latest) / self.window
            return self._has_stalled(loss, scale=max(loss, self.smallest_loss))
        if sum(self._mistakes) < _MISTAKES_TO_JUDGE:
            return False
        per_pass, self._mistakes = sum(self._mistakes) / len(self._mistakes), []
        return self._has_stalled(per_pass, scale=per_pass)

    def _has_stalled(self, badness: float, scale: float) -> bool:
        if self.tol is None:
            return False
        has_gained = self._best == np.inf or badness < self._best - self.tol * float(scale)
        self._n_stalls = 0 if has_gained else self._n_stalls + 1
        self._best = min(self._best, float(badness))
        if (
            self._n_stalls == self.patience
            and self.adapts
            and self.schedule.damping > _LOWEST_DAMPING
        ):
            self.schedule.damping /= 5
            self._n_stalls = 0
        return self._n_stalls == self.patience
