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
    #: What divides the rate each time that the loss rises or stalls, a sign that noise dominates.
    annealing: float

    def __post_init__(self) -> None:
        #: The passes until the present stretch ends.
        self.passes_left = self.window
        #: The losses, or the numbers of mistakes, of its passes so far.
        self._stretch: list[float] = []
        self._last = self._best = math.inf
        self._n_stalls = 0
        self._has_just_slowed = False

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
        has_risen = mean > self._last
        self._stretch, self._last, self.passes_left = [], mean, self.window
        if "validation_score" in record:
            has_gained, is_noisy = self._has_gained(-record["validation_score"][-1], 1.0), has_risen
        else:
            has_gained = self._has_gained(mean, scale=max(mean, self.smallest_loss))
            is_noisy = has_risen or not has_gained
            # Smaller steps lower the loss at once by taking away noise, which is not progress.
            has_gained &= not self._has_just_slowed
            self._has_just_slowed = is_noisy and self.annealing > 1
            if counts_mistakes:
                self.passes_left = max(math.ceil(_MISTAKES_TO_JUDGE / mean), self.window)
        if is_noisy:
            self.descent.damping /= self.annealing
        return self.tol is not None and self._is_out_of_patience(has_gained)

    def _has_gained(self, badness: float, scale: float) -> bool:
        best, self._best = self._best, min(self._best, badness)
        return self.tol is None or best == math.inf or badness < best - self.tol * scale

    def _is_out_of_patience(self, has_gained: bool) -> bool:
        self._n_stalls = 0 if has_gained else self._n_stalls + 1
        may_slow_down = self.adapts and self.descent.damping > _LOWEST_DAMPING
        if self._n_stalls == self.patience and may_slow_down:
            self.descent.damping /= 5
            self._n_stalls = 0
        return self._n_stalls == self.patience
