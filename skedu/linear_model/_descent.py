"""The state of one descent, and the calls that hand its passes to the compiled loop."""

from dataclasses import dataclass

import numpy as np

from skedu._core.features import Matrix
from skedu._core.threads import allowed_threads, blocks, map_in_threads
from skedu.linear_model._rows import shuffle_each, unpack
from skedu.linear_model._scaling import Scaling
from skedu.linear_model._updates import LOSS, MISTAKES, PENALTY, Rule, run_passes
from skedu.linear_model._used_columns import UsedColumns
from skedu.losses import Loss

#: Multiplications in one compiled call, which Ctrl-C has to wait for.
_WORK_PER_CALL = 2**28
_WORK_WORTH_A_THREAD = 2**20


@dataclass
class Schedule:
    """The rate at step t = 1, 2, ... is ``damping * first / (1 + pace * (t - 1))**power``."""

    first: float
    pace: float = 0.0
    power: float = 0.0
    damping: float = 1.0

    def rates(self, n_done: int, n_steps: int) -> np.ndarray:
        """The rates of the steps that follow the first `n_done`."""
        if not (self.pace and self.power):
            return np.full(n_steps, self.damping * self.first)
        rates = np.arange(n_done, n_done + n_steps, dtype=np.float64)
        rates *= self.pace
        rates += 1
        rates **= -float(self.power)
        rates *= self.damping * self.first
        return rates


@dataclass
class Descent:
    """The weights W and intercepts b, a row for each output, on their way down."""

    #: The rows, cut down to `columns` and in the units of `scaling`.
    A: Matrix
    columns: UsedColumns
    scaling: Scaling
    facts: np.ndarray
    order: np.ndarray
    loss: Loss
    rule: Rule
    batch_size: int
    schedule: Schedule
    W: np.ndarray
    b: np.ndarray
    #: The penalties that differ between columns.
    l2: np.ndarray
    l1: np.ndarray | None
    #: The state of the shuffle, or None to keep the order.
    shuffler: int | None
    n_steps: int
    #: The sums of W and b over `n_summed` steps, which begin after step `average_after`.
    sums: np.ndarray | None
    n_summed: int
    average_after: int

    def __post_init__(self) -> None:
        self._rows = unpack(self.A)
        self._l1_received, self._l1_owed = np.zeros_like(self.W), 0.0
        work = len(self.W) * (self.A.size / self.A.shape[0] + 30)  # of one visit
        n_batches = max(int(_WORK_PER_CALL / work) // self.batch_size, 1)
        self._stretches = blocks(len(self.order), n_batches * self.batch_size)
        self._is_long = work * len(self.order) > _WORK_WORTH_A_THREAD
        # The classes learn independently, so any grouping of them gives the same model.
        n_threads = allowed_threads() if self._is_long else 1
        self._groups = blocks(len(self.W), -(-len(self.W) // n_threads))

    def model(self) -> tuple[np.ndarray, np.ndarray]:
        """W and b, or their averages once there are any."""
        if self.sums is None or not self.n_summed:
            return self.W, self.b
        return self.sums[:, :-1] / self.n_summed, self.sums[:, -1] / self.n_summed

    def in_callers_units(self, W: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and intercepts that W and b stand for."""
        coef, intercept = self.scaling.to_model(W, b)
        return self.columns.widen(coef), intercept

    def run(self, n_passes: int) -> tuple[np.ndarray, np.ndarray]:
        """Make some passes, and return the objective and the number of mistakes in each.

        The objective is the mean loss as the rows were visited, plus the penalty at the end.
        """
        n_passes = 1 if self._is_long else n_passes
        orders = self.order[None].repeat(n_passes, axis=0)
        if self.shuffler is not None:
            self.shuffler = shuffle_each(orders, self.shuffler)
        record = np.zeros((len(self.W), 3, n_passes))
        for stretch in self._stretches:
            n_passes = self._run_stretch(orders[:, stretch], record)
        total = record[0] if len(record) == 1 else record.sum(axis=0)
        objective = total[LOSS, :n_passes] / len(self.order) + total[PENALTY, :n_passes]
        return objective, total[MISTAKES, :n_passes].astype(np.intp)

    def _run_stretch(self, orders: np.ndarray, record: np.ndarray) -> int:
        steps_per_pass = -(-orders.shape[1] // self.batch_size)
        rates = self.schedule.rates(self.n_steps, len(orders) * steps_per_pass)
        rates = rates.reshape(len(orders), steps_per_pass)
        n_unaveraged = max(self.average_after - self.n_steps, 0)

        def run_outputs(some: slice) -> int:
            # Threads that write to neighbouring numbers would stall one another.
            b, own_record = self.b[some].copy(), record[some].copy()
            n_passes = run_passes(
                *self._rows,
                self.facts,
                orders,
                rates,
                self.loss,
                self.rule,
                batch_size=self.batch_size if self.batch_size > 1 else None,
                first_class=some.start if len(self.W) > 1 else None,
                W=self.W[some],
                b=b,
                l2=self.l2,
                l1=self.l1,
                received=self._l1_received[some],
                owed=self._l1_owed,
                sums=None if self.sums is None else self.sums[some],
                n_unaveraged=n_unaveraged,
                slopes=np.empty((self.batch_size, len(b))),
                record=own_record,
            )
            self.b[some], record[some] = b, own_record
            return n_passes

        n_passes = map_in_threads(run_outputs, self._groups)[0]
        if self.l1 is not None:  # added up in the kernel's own order, to round as it does
            self._l1_owed = np.cumsum(np.append(self._l1_owed, rates[:n_passes]))[-1]
        self.n_steps += n_passes * steps_per_pass
        if self.sums is not None:
            self.n_summed += max(n_passes * steps_per_pass - n_unaveraged, 0)
        return n_passes
