"""The compiled loop under every kind of gradient descent: ``w <- w - rate * slope * x``.

A penalty changes every weight at every step, yet a step on a sparse row should cost only as much
as the row. So the true weights are ``shrink * W``, and the rest is put off until `_settle`.
"""

from typing import NamedTuple

import numpy as np

from skedu._core.jit import jit
from skedu._core.prefetch import prefetch
from skedu.linear_model._rows import add_row, column_at, dot
from skedu.linear_model._visits import Task
from skedu.losses import Loss, value_and_derivative

#: The columns of the table of facts about each row.
_TARGET, _WEIGHT, _OWN_CLASS_WEIGHT, _LARGEST_RATE = range(4)
#: What is recorded of each output and pass.
LOSS, MISTAKES, PENALTY = range(3)
#: How many visits ahead a row is requested from memory.
_LOOK_AHEAD = 8
#: So few values stay in the cache anyway.
_CACHED_VALUES = 2**17


class Rule(NamedTuple):
    """The settings of the loop."""

    fit_intercept: bool
    #: An L2 penalty that is the same for all columns.
    l2: float
    #: An L2 penalty that differs between columns is applied once the rates add up to this.
    settle_after: float
    #: The target of the rows outside an output's class, against 1 for those in it.
    negative: float
    stop_without_mistakes: bool


def table_of_facts(task: Task, weight: np.ndarray, largest_rate: np.ndarray | float) -> np.ndarray:
    """All that a visit needs besides the row itself, side by side so that it loads at once."""
    facts = np.empty((len(task.y), 4))
    facts[:, _TARGET], facts[:, _LARGEST_RATE] = task.y, largest_rate
    facts[:, _OWN_CLASS_WEIGHT] = with_factor = weight * task.factor
    facts[:, _WEIGHT] = with_factor if task.n_outputs == 1 else weight
    return facts


@jit(borrows=True)
def run_passes(
    values: np.ndarray,
    columns: np.ndarray | None,
    starts: np.ndarray,
    facts: np.ndarray,
    orders: np.ndarray,
    rates: np.ndarray,
    loss: Loss,
    rule: Rule,
    batch_size: int | None,
    first_class: int | None,
    W: np.ndarray,
    b: np.ndarray,
    l2: np.ndarray,
    l1: np.ndarray | None,
    received: np.ndarray,
    owed: float,
    sums: np.ndarray | None,
    n_unaveraged: int,
    slopes: np.ndarray,
    record: np.ndarray,
) -> int:
    """Update W and b along each row of `orders`, one of `rates` a step; return the passes made.

    Output k learns class ``first_class + k`` against the rest. None stands for one output with the
    targets as they are, and for batches of one row; the loops over them then compile away.

    `sums` gains the weights and, last, the intercept after each step but the first `n_unaveraged`.
    `slopes` is room for those of one batch.
    ``record[k, :, p]`` gains output k's loss and its mistakes in pass p, and is given its penalty.
    """
    n_outputs = 1 if first_class is None else len(W)
    for p in range(len(orders)):
        shrink, shrink_sum, unsettled, is_clean = 1.0, 0.0, 0.0, True
        for step in range(rates.shape[1]):
            first, n_rows, rate = step, 1, rates[p, step]
            if batch_size is not None:
                first = step * batch_size
                n_rows = min(batch_size, orders.shape[1] - first)

            # 1. The loss's slope at each row's score. All of a batch meet the same weights.
            for r in range(n_rows):
                if len(values) > _CACHED_VALUES:
                    _look_ahead(values, columns, starts, facts, orders, p, first + r)
                i = orders[p, first + r]
                for k in range(n_outputs):
                    y, weight = facts[i, _TARGET], facts[i, _WEIGHT]
                    if first_class is not None:
                        is_own = y == first_class + k
                        y = 1.0 if is_own else rule.negative
                        weight = facts[i, _OWN_CLASS_WEIGHT] if is_own else weight
                    z = shrink * dot(values, columns, starts[i], starts[i + 1], W, k) + b[k]
                    value, slope = value_and_derivative(loss, y, z)
                    slopes[r, k] = weight * slope
                    record[k, LOSS, p] += weight * value

            # 2. The L2 penalty shrinks all weights.
            shrink *= max(1 - rate * rule.l2, 0.0)
            unsettled += rate
            if shrink < 1e-4 or unsettled > rule.settle_after:
                _settle(W, shrink, unsettled, l2, sums, shrink_sum)
                shrink, shrink_sum, unsettled = 1.0, 0.0, 0.0

            # 3. The update: w <- w - rate * slope * x, and b <- b - rate * slope.
            for r in range(n_rows):
                i = orders[p, first + r]
                start, stop = starts[i], starts[i + 1]
                size = min(rate / n_rows, facts[i, _LARGEST_RATE])
                for k in range(n_outputs):
                    if slopes[r, k] != 0:
                        change = -size * slopes[r, k]
                        add_row(values, columns, start, stop, -size / shrink * slopes[r, k], W, k)
                        b[k] += change * rule.fit_intercept
                        if sums is not None:  # the steps summed so far did not have this change
                            undo = -shrink_sum * change / shrink
                            add_row(values, columns, start, stop, undo, sums, k)
                        record[k, MISTAKES, p] += 1
                        is_clean = False

            # 4. The L1 penalty pulls the weights that these rows use towards 0.
            owed += rate
            if l1 is not None:
                for r in range(n_rows):
                    i = orders[p, first + r]
                    for k in range(n_outputs):
                        for position in range(starts[i], starts[i + 1]):
                            if values[position] != 0:
                                j = column_at(columns, position, starts[i])
                                _truncate(W, k, j, shrink, owed * l1[j], received, sums, shrink_sum)

            # 5. The sums for an averaged model.
            if sums is not None:  # noqa: SIM102  (Numba drops only a test that stands alone)
                if p * rates.shape[1] + step >= n_unaveraged:
                    shrink_sum += shrink
                    for k in range(n_outputs):
                        sums[k, -1] += b[k]

        # At the end of a pass, every weight catches up on its penalties.
        _settle(W, shrink, unsettled, l2, sums, shrink_sum)
        for k in range(n_outputs):
            penalty = 0.0
            for j in range(W.shape[1]):
                if l1 is not None:
                    _truncate(W, k, j, 1.0, owed * l1[j], received, sums, 0.0)
                    penalty += l1[j] * abs(W[k, j])
                penalty += 0.5 * (rule.l2 + l2[j]) * W[k, j] * W[k, j]
            record[k, PENALTY, p] = penalty
        if is_clean and rule.stop_without_mistakes:
            return p + 1
    return len(orders)


@jit(borrows=True)
def _settle(
    W: np.ndarray,
    shrink: float,
    unsettled: float,
    l2: np.ndarray,
    sums: np.ndarray | None,
    shrink_sum: float,
) -> None:
    """Bring W and `sums` up to date. Dividing applies `l2` without overshooting 0."""
    for k in range(W.shape[0]):
        for j in range(W.shape[1]):
            if sums is not None:
                sums[k, j] += shrink_sum * W[k, j]
            W[k, j] *= shrink / (1 + unsettled * l2[j])


@jit(part=True)
def _truncate(
    W: np.ndarray,
    k: int,
    j: int,
    shrink: float,
    owed: float,
    received: np.ndarray,
    sums: np.ndarray | None,
    shrink_sum: float,
) -> None:
    """Pull a weight towards 0, never past it, by the L1 penalty that it has not yet received.

    Keeping that account (Tsuruoka, Tsujii and Ananiadou's) stops noise from reviving a weight.
    """
    weight = shrink * W[k, j]
    pull = owed + received[k, j] if weight > 0 else owed - received[k, j]
    change = min(pull, abs(weight)) * (-1.0 if weight > 0 else 1.0)
    received[k, j] += change
    W[k, j] = (weight + change) / shrink
    if sums is not None:
        sums[k, j] -= shrink_sum * change / shrink


@jit(part=True)
def _look_ahead(
    values: np.ndarray,
    columns: np.ndarray | None,
    starts: np.ndarray,
    facts: np.ndarray,
    orders: np.ndarray,
    p: int,
    visit: int,
) -> None:
    """In shuffled order, waiting for memory would take longer than the arithmetic."""
    if visit + 2 * _LOOK_AHEAD < orders.shape[1]:
        prefetch(starts, orders[p, visit + 2 * _LOOK_AHEAD])
        i = orders[p, visit + _LOOK_AHEAD]
        prefetch(facts, i * facts.shape[1])
        start = np.int64(starts[i])
        for position in range(start, min(np.int64(starts[i + 1]) + 7, start + 128), 8):
            prefetch(values, position)
            prefetch(columns, position)
