"""The compiled loop under every kind of gradient descent: ``w <- w - rate * slope * x``.

A penalty changes every weight at every step, yet a step on a sparse row should cost only as much
as the row. So the true weights are ``shrink * W``, and the rest is put off until `_settle`.

What a descent does not use is None, and Numba then leaves its code out.
"""

from typing import NamedTuple

import numpy as np

from skedu._core.jit import jit
from skedu._core.prefetch import prefetch
from skedu.linear_model._rows import Rows, add_row, column_at, dot
from skedu.linear_model._visits import Task
from skedu.losses import Loss, value_and_derivative

#: The columns of the table of facts about each row.
_TARGET, _WEIGHT, _OWN_CLASS_WEIGHT, _LARGEST_RATE = range(4)
#: What is recorded of each output and pass.
_LOSS, _MISTAKES, _PENALTY = range(3)
#: How many visits ahead a row is requested from memory.
_LOOK_AHEAD = 8
#: So few values stay in the cache anyway.
_CACHED_VALUES = 2**15


class Rule(NamedTuple):
    """The settings of the loop."""

    fit_intercept: bool
    #: An L2 penalty that is the same for all columns, and one for each.
    l2: float
    column_l2: np.ndarray
    #: `column_l2` is applied once the rates add up to this.
    settle_after: float
    #: The target of the rows outside an output's class, against 1 for those in it.
    negative: float
    stop_without_mistakes: bool
    #: The rate at step t = 0, 1, ... is the first rate over ``(1 + pace * t)**power``.
    pace: float
    power: float


class Model(NamedTuple):
    """Some outputs' weights and intercepts, and room for their slopes at the rows of a batch."""

    W: np.ndarray
    b: np.ndarray
    slopes: np.ndarray


class L1(NamedTuple):
    """An L1 penalty for each column, and an account of how much of it each weight has had."""

    strength: np.ndarray
    #: One number, the sum of the rates so far. A weight is owed that times its strength.
    total_rate: np.ndarray
    received: np.ndarray


def table_of_facts(task: Task, weight: np.ndarray, largest_rate: np.ndarray | float) -> np.ndarray:
    """All that a visit needs besides the row itself, side by side so that it loads at once."""
    facts = np.empty((len(task.y), 4))
    facts[:, _TARGET], facts[:, _LARGEST_RATE] = task.y, largest_rate
    facts[:, _OWN_CLASS_WEIGHT] = with_factor = weight * task.factor
    facts[:, _WEIGHT] = with_factor if task.n_outputs == 1 else weight
    return facts


@jit(borrows=True)
def run_passes(
    rows: Rows,
    facts: np.ndarray,
    loss: Loss,
    rule: Rule,
    batch_size: int | None,
    average_after: int,
    model: Model,
    first_class: int | None,
    l1: L1 | None,
    sums: np.ndarray | None,
    record: np.ndarray,
    orders: np.ndarray,
    first_rate: float,
    t: int,
) -> int:
    """Make a pass along each row of `orders`, starting at step t; return how many were made.

    Output k learns class ``first_class + k`` against the rest; None stands for one output with the
    targets as they are. A `batch_size` of None is 1. From step `average_after` on, `sums` gains the
    weights and, last, the intercept. ``record[k, :, p]`` gains output k's results in pass p.
    """
    n_visits, size = orders.shape[1], 1 if batch_size is None else batch_size
    for p in range(len(orders)):
        shrink, shrink_sum, unsettled = 1.0, 0.0, 0.0
        for first in range(0, n_visits, size):
            batch = orders, p, first, 1 if batch_size is None else min(size, n_visits - first)
            rate = first_rate / _raised(1 + rule.pace * t, rule.power)

            _find_slopes(rows, facts, batch, loss, rule, model, first_class, shrink, record)

            shrink *= max(1 - rate * rule.l2, 0.0)  # the L2 penalty
            unsettled += rate
            if shrink < 1e-4 or unsettled > rule.settle_after:
                _settle(model.W, shrink, unsettled, rule.column_l2, sums, shrink_sum)
                shrink, shrink_sum, unsettled = 1.0, 0.0, 0.0

            _update(rows, facts, batch, rule, model, first_class, rate, shrink, sums, shrink_sum)

            if l1 is not None:
                l1.total_rate[0] += rate
                _truncate_batch(rows, batch, model.W, l1, shrink, sums, shrink_sum)
            if sums is not None:  # noqa: SIM102  (Numba drops only a test that stands alone)
                if t >= average_after:
                    shrink_sum += shrink
                    for k in range(len(model.b)):
                        sums[k, -1] += model.b[k]
            t += 1

        _settle(model.W, shrink, unsettled, rule.column_l2, sums, shrink_sum)
        n_mistakes = 0.0
        for k in range(len(model.b)):
            record[k, _PENALTY, p] = _penalty(model.W, k, rule, l1, sums)
            n_mistakes += record[k, _MISTAKES, p]
        if rule.stop_without_mistakes and not n_mistakes:
            return p + 1
    return len(orders)


@jit(borrows=True)
def take_totals(record: np.ndarray, n_visits: int, totals: np.ndarray) -> None:
    """Empty `record` into each pass's objective and number of mistakes, over all outputs."""
    for p in range(record.shape[2]):
        objective = mistakes = 0.0
        for k in range(len(record)):
            objective += record[k, _LOSS, p] / n_visits + record[k, _PENALTY, p]
            mistakes += record[k, _MISTAKES, p]
            record[k, _LOSS, p] = record[k, _MISTAKES, p] = 0
        totals[0, p], totals[1, p] = objective, mistakes


@jit(part=True)
def _find_slopes(
    rows: Rows,
    facts: np.ndarray,
    batch: tuple,
    loss: Loss,
    rule: Rule,
    model: Model,
    first_class: int | None,
    shrink: float,
    record: np.ndarray,
) -> None:
    """The loss's slope at each row's score ``z = w.x + b``. A batch meets the same weights."""
    (values, columns, starts), (orders, p, first, n_rows), (W, b, slopes) = rows, batch, model
    for r in range(n_rows):
        if len(values) > _CACHED_VALUES:
            _look_ahead(rows, facts, orders, p, first + r)
        i = np.uintp(orders[p, first + r])
        for k in range(1 if first_class is None else len(W)):
            y, weight = facts[i, _TARGET], facts[i, _WEIGHT]
            if first_class is not None:
                is_own = y == first_class + k
                y = 1.0 if is_own else rule.negative
                weight = facts[i, _OWN_CLASS_WEIGHT] if is_own else weight
            z = shrink * dot(values, columns, starts[i], starts[i + np.uintp(1)], W, k) + b[k]
            value, slope = value_and_derivative(loss, y, z)
            slopes[r, k] = weight * slope
            record[k, _LOSS, p] += weight * value
            record[k, _MISTAKES, p] += slopes[r, k] != 0


@jit(part=True)
def _update(
    rows: Rows,
    facts: np.ndarray,
    batch: tuple,
    rule: Rule,
    model: Model,
    first_class: int | None,
    rate: float,
    shrink: float,
    sums: np.ndarray | None,
    shrink_sum: float,
) -> None:
    """``w <- w - rate * slope * x`` and ``b <- b - rate * slope``, averaged over the batch."""
    (values, columns, starts), (orders, p, first, n_rows), (W, b, slopes) = rows, batch, model
    for r in range(n_rows):
        i = np.uintp(orders[p, first + r])
        start, stop = starts[i], starts[i + np.uintp(1)]
        size = min(rate / n_rows, facts[i, _LARGEST_RATE])
        for k in range(1 if first_class is None else len(W)):
            slope = slopes[r, k]
            if slope != 0:
                change = -size / shrink * slope
                add_row(values, columns, start, stop, change, W, k)
                b[k] -= size * rule.fit_intercept * slope
                if sums is not None:  # the steps summed so far did not have this change
                    add_row(values, columns, start, stop, -shrink_sum * change, sums, k)


@jit(part=True)
def _raised(base: float, power: float) -> float:
    """``base**power``. A general power takes as long as a step, and the defaults need none."""
    if power == 0:
        return 1.0
    if power == 0.25:
        return np.sqrt(np.sqrt(base))
    if power == 0.75:
        return np.sqrt(base * np.sqrt(base))
    return base if power == 1 else base**power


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


@jit(borrows=True, fast_sums=True)
def _penalty(W: np.ndarray, k: int, rule: Rule, l1: L1 | None, sums: np.ndarray | None) -> float:
    """Output k's penalty, once all of its settled weights have caught up on the L1 part."""
    penalty = 0.0
    for j in range(W.shape[1]):
        if l1 is not None:
            _truncate(W, k, j, l1, 1.0, sums, 0.0)
            penalty += l1.strength[j] * abs(W[k, j])
        penalty += 0.5 * (rule.l2 + rule.column_l2[j]) * W[k, j] * W[k, j]
    return penalty


@jit(part=True)
def _truncate_batch(
    rows: Rows,
    batch: tuple,
    W: np.ndarray,
    l1: L1,
    shrink: float,
    sums: np.ndarray | None,
    shrink_sum: float,
) -> None:
    """Apply the L1 penalty to the weights that these rows use."""
    (values, columns, starts), (orders, p, first, n_rows) = rows, batch
    for r in range(n_rows):
        i = orders[p, first + r]
        for k in range(len(W)):
            for position in range(starts[i], starts[i + 1]):
                if values[position] != 0:
                    j = column_at(columns, position, starts[i])
                    _truncate(W, k, j, l1, shrink, sums, shrink_sum)


@jit(part=True)
def _truncate(
    W: np.ndarray, k: int, j: int, l1: L1, shrink: float, sums: np.ndarray | None, shrink_sum: float
) -> None:
    """Pull a weight towards 0, never past it, by the L1 penalty that it has not yet received.

    Keeping that account (Tsuruoka, Tsujii and Ananiadou's) stops noise from reviving a weight.
    """
    weight, owed = shrink * W[k, j], l1.total_rate[0] * l1.strength[j]
    pull = owed + l1.received[k, j] if weight > 0 else owed - l1.received[k, j]
    change = min(pull, abs(weight)) * (-1.0 if weight > 0 else 1.0)
    l1.received[k, j] += change
    W[k, j] = (weight + change) / shrink
    if sums is not None:
        sums[k, j] -= shrink_sum * change / shrink


@jit(part=True)
def _look_ahead(rows: Rows, facts: np.ndarray, orders: np.ndarray, p: int, visit: int) -> None:
    """In shuffled order, waiting for memory would take longer than the arithmetic."""
    values, columns, starts = rows
    if visit + 2 * _LOOK_AHEAD < orders.shape[1]:
        prefetch(starts, orders[p, visit + 2 * _LOOK_AHEAD])
        i = orders[p, visit + _LOOK_AHEAD]
        prefetch(facts, i * facts.shape[1])
        # The same length for all rows, because a loop that varies is mispredicted.
        start, length = np.int64(starts[i]), min(int(len(values) / len(facts)) + 15, 128)
        for position in range(start, start + length, 8):
            prefetch(values, position)
            prefetch(columns, position)
