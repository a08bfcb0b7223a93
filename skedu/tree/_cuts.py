"""Putting a histogram's bins in a row, and finding the best place to cut that row in two."""

import numpy as np

from skedu._core.jit import jit
from skedu.tree._criteria import removable, removed, room_in_leaves
from skedu.tree._primitives import unsigned
from skedu.tree._state import (
    ABSOLUTE_ERROR,
    COUNT,
    FULL_GAIN,
    NOTHING,
    SUM,
    WEIGHT,
    Bins,
    Record,
    Sample,
    Scratch,
)


@jit(part=True)
def best_scalar_cut(rules: Record, node: Record, cells: np.ndarray, order: np.ndarray) -> int:
    """How many bins of `order` should go left, or 0 if no cut beats `node.gain`, which is raised.

    A cut removes ``s² W / (L R)``, as in `_criteria`. Most are ruled out without dividing.
    """
    weight, mean, best = node.weight, node.lane_mean, node.gain
    unit = removable(rules, node) / (weight * FULL_GAIN)
    bar = (best + 0.5) * unit  # to beat the best so far, s² / (L R) must exceed this
    weight_left = count_left = sum_left = 0.0
    n_left = 0
    for k in range(len(order) - 1):
        b = order[k]
        weight_left += cells[b, WEIGHT]
        count_left += cells[b, COUNT]
        sum_left += cells[b, SUM]
        excess = sum_left - weight_left * mean
        balance = weight_left * (weight - weight_left)
        if excess * excess > bar * balance:  # noqa: SIM102  (rarely true, so tested alone)
            if (cells[b, COUNT] > 0) & (room_in_leaves(rules, node, weight_left, count_left) >= 0):
                best, n_left = np.rint(excess * excess / (balance * unit)), k + 1
                bar = (best + 0.5) * unit
    node.gain = min(best, FULL_GAIN)
    return n_left


@jit(part=True)
def best_cut(
    rules: Record,
    node: Record,
    total: np.ndarray,
    sample: Sample,
    scratch: Scratch,
    bins: Bins,
    rows: np.ndarray,
    order: np.ndarray,
    first_tabulated: int,
    errors: np.ndarray,
) -> int:
    """`best_scalar_cut` for any criterion. The bins' sums are tabulated, or else linked."""
    cells, left, n_sums = bins.cells, bins.left, node.n_sums
    everything, best = removable(rules, node), node.gain
    scale = FULL_GAIN / everything
    for slot in range(n_sums):
        left[slot] = 0.0
    weight_left = count_left = 0.0
    n_left = 0
    for k in range(len(order) - 1):
        b = order[k]
        if cells[b, COUNT] == 0:
            continue
        weight_left += cells[b, WEIGHT]
        count_left += cells[b, COUNT]
        if first_tabulated != NOTHING:
            place = unsigned((b - first_tabulated) * n_sums)
            for slot in range(n_sums):
                left[slot] += bins.sums[place + unsigned(slot)]
        elif rules.criterion != ABSOLUTE_ERROR:
            entry = scratch.first_entry[b]
            while entry != NOTHING:
                row = rows[unsigned(entry)]
                for o in range(sample.slots.shape[1]):
                    left[sample.slots[row, o]] += sample.amounts[row, o]
                entry = scratch.next_entry[unsigned(entry)]
        if room_in_leaves(rules, node, weight_left, count_left) < 0:
            continue
        if rules.criterion == ABSOLUTE_ERROR:
            gain = scale * (everything - errors[k])
        else:
            gain = scale * removed(rules, node, left, total, weight_left)
        if gain > best + 0.5:
            best, n_left = np.rint(gain), k + 1
    node.gain = min(best, FULL_GAIN)
    return n_left


@jit(part=True)
def order_gaps_first(order: np.ndarray, first: int, stop: int) -> int:
    """List the last bin and then the others; return how many there are."""
    order[0] = stop - 1
    for k in range(1, stop - first):
        order[k] = first + k - 1
    return stop - first


@jit(part=True)
def order_categories(
    node: Record, bins: Bins, cells: np.ndarray, first: int, stop: int, slot: int
) -> int:
    """Sort the bins in use by their mean, or their share of one class; return how many there are.

    For one number or two classes, the best of all subsets is a cut of this order (Fisher, 1958).
    """
    order, keys = bins.reordered, bins.keys
    n = 0
    for b in range(first, stop):
        if cells[b, COUNT] > 0:
            place = (b - first) * node.n_sums + slot
            keys[b] = (cells[b, SUM] if node.is_scalar else bins.sums[place]) / cells[b, WEIGHT]
            order[n] = b
            n += 1
    stride = n
    while stride > 1:  # Shell's sort
        stride = (stride * 3 + 1) // 7 | 1
        for i in range(stride, n):
            moving, j = order[i], i
            while j >= stride and keys[order[j - stride]] > keys[moving]:
                order[j] = order[j - stride]
                j -= stride
            order[j] = moving
    return n
