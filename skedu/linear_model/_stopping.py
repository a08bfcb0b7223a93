"""When a descent has levelled off, and when it should take smaller steps."""

import math
from dataclasses import dataclass

from skedu.linear_model._descent import Descent

#: "adaptive" stops dividing the rate once it has fallen to this share.
_LOWEST_DAMPING = 1e-4
#: Progress over fewer steps or mistakes than these is mostly luck.
STEPS_TO_JUDGE, _MISTAKES_TO_JUDGE = 1000, 35
#: A rate that stays high makes progress in fewer steps.
_BRISK_STEPS_TO_JUDGE = 300
_MOST_PASSES_JUDGED_AS_ONE = 10


def passes_to_judge(steps_per_pass: float, is_brisk: bool) -> int:
    """How many passes make a stretch that is long enough to show progress."""
    n_steps = _BRISK_STEPS_TO_JUDGE if is_brisk else STEPS_TO_JUDGE
    return min(math.ceil(n_steps / steps_per_pass), _MOST_PASSES_JUDGED_AS_ONE)


@dataclass
class Referee:
    """Ends a descent once `patience` stretches in a row have made too little progress."""

    descent: Descent
    tol: float | None
    patience: int
    #: The passes in a stretch. A perceptron that makes few mistakes gets more.
    window: int
    #: A loss that tends to 0 falls by a large share for ever, so `tol` applies to this at least.
    smallest_loss: float
    #: Whether a stall divides the rate by 5, instead of ending the descent.
    adapts: bool
    #: What divides the rate each time that the loss rises, a sign that noise dominates.
    annealing: float

    def __post_init__(self) -> None:
        #: The passes until the present stretch ends.
        self.passes_left = self.window
        #: The losses, or the numbers of mistakes, of its passes so far.
        self._stretch: list[float] = []
        self._last = self._best = math.inf
        self._n_stalls = 0

    def is_over(self, record: dict[str, list]) -> bool:
        """Take in the history of the latest passes, which never run past a stretch's end."""
        counts_mistakes = "mistakes" in record
        if counts_mistakes and not record["mistakes"][-1]:
            return True
        self._stretch += record["mistakes" if counts_mistakes else "loss"]
        self.passes_left -= len(record["loss"])
        if self.passes_left:
            return False

        mean = sum(self._stretch) / len(self._stretch)
        if mean > self._last:
            self.descent.damping /= self.annealing
        self._stretch, self._last, self.passes_left = [], mean, self.window
        if "validation_score" in record:
            return self._has_stalled(-record["validation_score"][-1], scale=1.0)
        if counts_mistakes:
            self.passes_left = max(math.ceil(_MISTAKES_TO_JUDGE / mean), self.window)
        return self._has_stalled(mean, scale=max(mean, self.smallest_loss))

    def _has_stalled(self, badness: float, scale: float) -> bool:
        if self.tol is None:
            return False
        has_gained = self._best == math.inf or badness < self._best - self.tol * scale
        self._n_stalls = 0 if has_gained else self._n_stalls + 1
        self._best = min(self._best, badness)
        may_slow_down = self.adapts and self.descent.damping > _LOWEST_DAMPING
        if self._n_stalls == self.patience and may_slow_down:
            self.descent.damping /= 5
            self._n_stalls = 0
        return self._n_stalls == self.patience
