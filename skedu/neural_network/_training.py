"""The training loop of every network. In each epoch, for each batch of shuffled rows:

1. Run forwards to the loss, then backwards to its gradient (`_objective.backpropagate`).
2. Move the weights against the gradient, ``w <- w - rate * gradient`` (`_optimizers`).

`settings` is the estimator, which is only read.
"""

import math
from typing import Any

import numpy as np

from skedu._core.progress import Progress
from skedu._core.threads import blocks
from skedu.neural_network._examples import Examples
from skedu.neural_network._objective import Objective
from skedu.neural_network._optimizers import OPTIMIZERS
from skedu.neural_network._stopping import Monitor, Record, report_collapse, report_divergence

_SMALLEST_ADAPTIVE_RATE = 1e-6
#: A loss has blown up if it grows by these factors: over an epoch, or on one noisy batch.
_EPOCH_BLOW_UP, _BATCH_BLOW_UP = 10, 1000
#: Scores that differ by less than this share of the targets' spread tell no rows apart.
_FLAT_SCORES = 1e-3


class Descent:
    """Mini-batch gradient descent on ``(sum(weight * loss) + penalty) / batch size``."""

    def __init__(
        self,
        settings: Any,
        objective: Objective,
        examples: Examples,
        monitor: Monitor,
        batch_size: int,
        rng: np.random.Generator,
    ) -> None:
        self.settings, self.objective, self.monitor, self.rng = settings, objective, monitor, rng
        self.examples = examples
        self.batches = blocks(len(examples.rows), batch_size)
        self.optimizer = OPTIMIZERS[settings.solver](
            settings, objective.parameters, objective.n_weights
        )
        self.schedule = settings.learning_rate if settings.solver == "sgd" else "constant"
        self.n_rows_seen = 0
        self.n_rate_cuts = 0
        self._untrained_loss = 0.0
        #: The loss of the first batch, and that batch: a yardstick for whether training blew up.
        self._first_batch: tuple[float, tuple] | None = None

    @property
    def rate(self) -> float:
        """The learning rate of the next epoch."""
        rate = self.settings.learning_rate_init
        if self.schedule == "invscaling":
            return rate / (self.n_rows_seen + 1) ** self.settings.power_t
        return rate / 5**self.n_rate_cuts

    def run(self, progress: Progress, record: Record) -> bool:
        """Train for as long as `progress` allows; return whether the loss stopped falling."""
        losses, converged = [], False
        for _ in progress:
            loss, penalty = self.epoch()
            if not math.isfinite(loss + penalty):
                report_divergence(self.settings, "the loss became non-finite")
            losses.append(loss)
            record(self.monitor.observe(loss + penalty, self.objective.parameters))
            can_slow_down = self.schedule == "adaptive" and self.rate > _SMALLEST_ADAPTIVE_RATE
            if self.monitor.stalled and can_slow_down:
                self.n_rate_cuts += 1
                self.monitor.n_stalled = 0
            if converged := self.monitor.stalled:
                break
        self._refuse_blow_up(losses)
        if len(losses) > 1 and self._ignores_its_input():
            report_collapse(self.settings)
        return converged

    def epoch(self) -> tuple[float, float]:
        """Take one step for each batch; return the mean loss and the mean penalty."""
        samples, target, rows, weight, change = self.examples
        settings, rate = self.settings, self.rate
        l1, l2 = settings.alpha * settings.l1_ratio, settings.alpha * (1 - settings.l1_ratio)
        if settings.shuffle and len(self.batches) > 1:
            order = self.rng.permutation(len(rows))
            rows, weight = rows[order], weight[order]

        total_loss = total_penalty = 0.0
        for part in self.batches:
            chosen, n = rows[part], part.stop - part.start
            batch = samples.batch(chosen, change), target.take(chosen, axis=0), weight[part] / n
            loss, gradient = self.objective.loss_and_gradient(*batch)
            if settings.max_grad_norm is not None:
                clip(gradient, settings.max_grad_norm)
            penalty = self.optimizer.step(gradient, rate, l1 / n, l2 / n)

            total_loss += n * loss
            total_penalty += n * penalty
            self._first_batch = self._first_batch or (loss, batch)
        self.n_rows_seen += len(rows)
        return total_loss / len(rows), total_penalty / len(rows)

    def _refuse_blow_up(self, losses: list[float]) -> None:
        """A run can blow up and stay finite, often with all its units dead by the end."""
        assert self._first_batch is not None
        before, batch = self._first_batch
        ordinary = max(before, self.monitor.loss_unit / 2)
        after = self.objective.loss(*batch)  # no epoch's loss shows what the last step did
        is_finite = np.isfinite(self.objective.parameters).all()
        # A stream can blow up a little in each call, so the mark is the loss before them all.
        self._untrained_loss = start = self._untrained_loss or ordinary
        if not (is_finite and after <= max(_BATCH_BLOW_UP * start, before)):
            report_divergence(self.settings, f"the loss grew from {start:.3g} to {after:.3g}")

        peak, last = max(losses), losses[-1]
        if len(losses) == 1 or peak <= 2 * ordinary:
            return
        _, target, rows, weight, _ = self.examples
        baseline = self.objective.output.baseline(target[rows], weight)
        ordinary = max(ordinary, baseline)
        ended_worse = last > 2 * ordinary and not self.settings.early_stopping
        if ended_worse or (peak > _EPOCH_BLOW_UP * ordinary and last > 0.9 * baseline):
            growth = f"the loss grew from {before:.3g} to {peak:.3g}"
            report_divergence(self.settings, f"{growth} and did not recover")

    def _ignores_its_input(self) -> bool:
        """Whether rows that differ, and whose targets do, all get the same scores.

        Steps that are too long can leave a whole layer dead or saturated while the loss stays tame.
        """
        samples, target, rows, _, change = self.examples
        rows = rows[:: len(rows) // 32 + 1]
        assert self._first_batch is not None
        _, (first_inputs, _, _) = self._first_batch
        # With augmentation, only the batches that it has made are in standard units.
        batch = first_inputs if change else samples.batch(rows)
        spread = np.ptp(self.objective.scores(batch), axis=0).max()
        if spread > _FLAT_SCORES * math.sqrt(self.monitor.loss_unit):
            return False
        return all((part[1:] != part[:-1]).sum() for part in (batch.x, target[rows]))

    def state(self) -> dict[str, Any]:
        """What a later call needs in order to go on from here."""
        return {
            "solver": self.settings.solver,
            "memory": self.optimizer.memory,
            "untrained_loss": self._untrained_loss,
            "n_steps": self.optimizer.n_steps,
            "schedule": (self.n_rate_cuts, self.monitor.n_stalled, self.monitor.lowest_loss),
        }

    def resume(self, state: dict[str, Any], n_rows_seen: int, *, same_run: bool) -> None:
        """Go on from an earlier `state`. A new run starts with a fresh rate and patience."""
        self.n_rows_seen = n_rows_seen
        self._untrained_loss = state.get("untrained_loss", 0.0)
        if state.get("solver") == self.settings.solver:
            self.optimizer.memory[...] = state["memory"]
            self.optimizer.n_steps = state["n_steps"]
            if same_run:
                monitor = self.monitor
                self.n_rate_cuts, monitor.n_stalled, monitor.lowest_loss = state["schedule"]


def clip(gradient: np.ndarray, max_norm: float) -> None:
    """Shorten a gradient that is longer than `max_norm`, and keep its direction."""
    norm = math.sqrt(gradient @ gradient)
    if norm == math.inf:  # an exploded gradient's square may overflow while it does not
        norm = float(np.hypot.reduce(gradient, dtype=np.float64))
    if norm > max_norm:
        gradient *= max_norm / norm
