"""Putting a histogram's bins in a row, and finding the best place to cut that row in two."""

import numpy as np

from skedu._core.jit import jit
from skedu.tree._criteria import removable, removed, room_in_leaves
from skedu.tree._medians import Chain, absolute_errors
from skedu.tree._primitives import unsigned
from skedu.tree._state import (
    COUNT,
    FULL_GAIN,
    NOTHING,
    SUM,
    WEIGHT,
    Histogram,
    Record,
    Sample,
    Scratch,
)


@jit(part=True)
def best_scalar_cut(
    rules: Record, node: Record, cells: np.ndarray, bin_order: np.ndarray, least_left: int
) -> tuple[int, float]:
    """How many bins of `bin_order` should go left, and the gain; 0 bins if none beats the node's.

    A cut removes ``s² W / (L R)``, as in `_criteria`. Most are ruled out without dividing.
    """
    weight, mean, best = node.weight, node.lane_mean, node.gain
    unit = removable(rules, node) / (weight * FULL_GAIN)
    bar = (best + 0.5) * unit  # to beat the best so far, s² / (L R) must exceed this
    weight_left = count_left = sum_left = 0.0
    n_left = 0
    for k in range(len(bin_order) - 1):
        b = bin_order[k]
        weight_left += cells[b, WEIGHT]
        count_left += cells[b, COUNT]
        sum_left += cells[b, SUM]
        excess = sum_left - weight_left * mean
        balance = weight_left * (weight - weight_left)
        if excess * excess > bar * balance:
            is_cut = (cells[b, COUNT] > 0) & (k + 1 >= least_left)
            if is_cut & (room_in_leaves(rules, node, weight_left, count_left) >= 0):
                best, n_left = np.rint(excess * excess / (balance * unit)), k + 1
                bar = (best + 0.5) * unit
    return n_left, min(best, FULL_GAIN)


@jit(part=True)
def best_cut(
    rules: Record,
    node: Record,
    total: np.ndarray,
    sample: Sample,
    scratch: Scratch,
    histogram: Histogram,
    rows: np.ndarray,
    bin_order: np.ndarray,
    least_left: int,
    first_tabulated: int,
    chain: Chain | None,
) -> tuple[int, float]:
    """`best_scalar_cut` for any criterion. The bins' sums are tabulated, or else linked."""
    cells, left, n_sums = histogram.cells, histogram.left, node.n_sums
    if chain is not None:
        absolute_errors(chain, sample, node, rows, bin_order, scratch)
    everything, best = removable(rules, node), node.gain
    scale = FULL_GAIN / everything
    for slot in range(n_sums):
        left[slot] = 0.0
    weight_left = count_left = 0.0
    n_left = 0
    for k in range(len(bin_order) - 1):
        b = bin_order[k]
        if cells[b, COUNT] == 0:
            continue
        weight_left += cells[b, WEIGHT]
        count_left += cells[b, COUNT]
        if first_tabulated != NOTHING:
            place = unsigned((b - first_tabulated) * n_sums)
            for slot in range(n_sums):
                left[slot] += histogram.sums[place + unsigned(slot)]
        elif chain is None:
            entry = scratch.first_entry[b]
            while entry != NOTHING:
                row = rows[unsigned(entry)]
                for o in range(sample.slots.shape[1]):
                    left[sample.slots[row, o]] += sample.amounts[row, o]
                entry = scratch.next_entry[unsigned(entry)]
        if k + 1 < least_left or room_in_leaves(rules, node, weight_left, count_left) < 0:
            continue
        if chain is not None:
            gain = scale * (everything - chain.errors[k])
        else:
            gain = scale * removed(rules, node, left, total, weight_left)
        if gain > best + 0.5:
            best, n_left = np.rint(gain), k + 1
    return n_left, min(best, FULL_GAIN)


@jit(part=True)
def order_gaps_first(bin_order: np.ndarray, first: int, stop: int) -> int:
    """List the last bin and then the others; return how many there are."""
    bin_order[0] = stop - 1
    for k in range(1, stop - first):
        bin_order[k] = first + k - 1
    return stop - first


@jit(part=True)
def order_categories(
    node: Record, histogram: Histogram, cells: np.ndarray, first: int, stop: int, slot: int
) -> int:
    """Sort the bins in use by their mean, or their share of one class; return how many there are.

    For one number or two classes, the best of all subsets is a cut of this order (Fisher, 1958).
    """
    bin_order, keys = histogram.reordered, histogram.keys
    n = 0
    for b in range(first, stop):
        if cells[b, COUNT] > 0:
            place = (b - first) * node.n_sums + slot
            keys[b] = (cells[b, SUM] if node.is_scalar else histogram.sums[place]) / cells[
                b, WEIGHT
            ]
            bin_order[n] = b
            n += 1
    stride = n
    while stride > 1:  # Shell's sort
        stride = (stride * 3 + 1) // 7 | 1
        for i in range(stride, n):
            moving, j = bin_order[i], i
            while j >= stride and keys[bin_order[j - stride]] > keys[moving]:
                bin_order[j] = bin_order[j - stride]
                j -= stride
            bin_order[j] = moving
    return n
