"""The state of one descent, and the calls that hand its passes to the compiled loop."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from skedu._core.features import Matrix
from skedu._core.threads import allowed_threads, blocks, map_in_threads
from skedu.linear_model._rows import shuffle_each, unpack
from skedu.linear_model._scaling import Scaling
from skedu.linear_model._updates import L1, Model, Rule, run_passes, take_totals
from skedu.linear_model._used_columns import UsedColumns
from skedu.losses import Loss

#: Multiplications in one compiled call, which Ctrl-C has to wait for.
_WORK_PER_CALL = 2**28
_PASSES_PER_CALL = 20
_WORK_WORTH_A_THREAD = 2**20
#: Enough numbers to fill the processor's unit of caching.
_GAP = 16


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
    #: The rate before it falls with time, and a factor on it that a `Referee` may lower.
    first_rate: float
    damping: float
    W: np.ndarray
    first_b: np.ndarray
    #: The L1 penalty of each column.
    l1: np.ndarray | None
    #: The state of the shuffle, or None to keep the order.
    shuffler: int | None
    n_steps: int
    #: The sums of W and b over `n_summed` steps, which begin after step `average_after`.
    sums: np.ndarray | None
    n_summed: int
    average_after: int

    def __post_init__(self) -> None:
        work = len(self.W) * (self.A.size / self.A.shape[0] + 30)  # of one visit
        n_batches = max(int(_WORK_PER_CALL / work) // self.batch_size, 1)
        self._stretches = blocks(len(self.order), n_batches * self.batch_size)
        is_long = work * len(self.order) > _WORK_WORTH_A_THREAD
        self._most_passes = 1 if is_long else _PASSES_PER_CALL
        # The classes learn independently, so any grouping of them gives the same model.
        n_threads = allowed_threads() if is_long else 1
        groups = blocks(len(self.W), -(-len(self.W) // n_threads))
        self._record = np.zeros((len(self.W), 3, _PASSES_PER_CALL))
        self._totals = np.empty((2, _PASSES_PER_CALL))
        self._models = [self._model_of(outputs) for outputs in groups]
        self._runners = list(map(self._runner, groups, self._models))

    def _model_of(self, outputs: slice) -> Model:
        # Threads that write to neighbouring numbers would stall one another, so leave a gap.
        b = self.first_b[outputs]
        slopes = np.empty((self.batch_size + _GAP, len(b)))
        return Model(self.W[outputs], np.concatenate([b, np.zeros(_GAP)])[: len(b)], slopes)

    def _runner(self, outputs: slice, model: Model) -> Callable[..., int]:
        """`run_passes` for some outputs, given all the arguments that never change."""
        return functools.partial(
            run_passes,
            unpack(self.A),
            self.facts,
            self.loss,
            self.rule,
            self.batch_size if self.batch_size > 1 else None,
            self.average_after,
            model,
            outputs.start if len(self.W) > 1 else None,
            None if self.l1 is None else L1(self.l1, np.zeros(1), np.zeros_like(model.W)),
            None if self.sums is None else self.sums[outputs],
            self._record[outputs],
        )

    @property
    def b(self) -> np.ndarray:
        """The intercepts."""
        return np.concatenate([model.b for model in self._models])

    def model(self) -> tuple[np.ndarray, np.ndarray]:
        """W and b, or their averages once there are any."""
        if self.sums is None or not self.n_summed:
            return self.W, self.b
        return self.sums[:, :-1] / self.n_summed, self.sums[:, -1] / self.n_summed

    def in_callers_units(self, W: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and intercepts that W and b stand for."""
        coef, intercept = self.scaling.to_model(W, b)
        return self.columns.widen(coef), intercept

    def run(self, n_passes: int) -> tuple[list[float], list[float]]:
        """Make some passes, and return the objective and the number of mistakes in each.

        The objective is the mean loss as the rows were visited, plus the penalty at the end.
        """
        orders = self.order[None].repeat(min(n_passes, self._most_passes), axis=0)
        if self.shuffler is not None:
            self.shuffler = shuffle_each(orders, self.shuffler)
        for stretch in self._stretches:
            n_passes = self._run_stretch(orders[:, stretch])
        take_totals(self._record, len(self.order), self._totals)
        objective, mistakes = self._totals[:, :n_passes].tolist()
        return objective, mistakes

    def _run_stretch(self, orders: np.ndarray) -> int:
        start, rate = self.n_steps, self.first_rate * self.damping
        n_passes = map_in_threads(lambda run: run(orders, rate, start), self._runners)[0]
        self.n_steps += n_passes * -(-orders.shape[1] // self.batch_size)
        if self.sums is not None:
            self.n_summed += max(self.n_steps - max(start, self.average_after), 0)
        return n_passes
