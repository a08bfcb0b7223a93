"""Putting a histogram's bins in a row, and finding the best place to cut that row in two."""

import numpy as np

from skedu._core.jit import jit
from skedu.tree._criteria import entropy_gain, poisson_gain, squared_gain
from skedu.tree._histograms import position_of
from skedu.tree._primitives import random_bits, random_share, signed, unsigned
from skedu.tree._state import (
    ABSOLUTE_ERROR,
    COUNT,
    ENTROPY,
    FULL_GAIN,
    GINI,
    NOTHING,
    POISSON,
    SUM,
    WEIGHT,
    Record,
    Sample,
    Scratch,
)

_FEW_ENTRIES = 64


@jit(part=True)
def best_scalar_cut(rules: Record, node: Record, cells: np.ndarray, order: np.ndarray) -> int:
    """How many bins of `order` should go left, or 0 if no cut beats `node.gain`, which is raised.

    If the left side has weight L, the right R, and the left's targets exceed the mean by a total
    of s, the squared error falls by ``s² (L + R) / (L R)``.
    """
    weight, mean, best = node.weight, node.lane_mean, node.gain
    # Gini between two classes is twice the variance of a 0/1 target.
    unit = node.impurity / FULL_GAIN / (2 if rules.criterion == GINI else 1)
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
            if (cells[b, COUNT] > 0) & _sides_are_large_enough(
                rules, node, weight_left, count_left
            ):
                best, n_left = np.rint(excess * excess / (balance * unit)), k + 1
                bar = (best + 0.5) * unit
                node.weight_left = weight_left
    node.gain = min(best, FULL_GAIN)
    return n_left


@jit(part=True)
def best_cut(
    rules: Record,
    node: Record,
    sample: Sample,
    scratch: Scratch,
    rows: np.ndarray,
    order: np.ndarray,
    first_tabulated: int,
    errors: np.ndarray,
) -> int:
    """`best_scalar_cut` for any criterion. The bins' sums are tabulated, or else linked."""
    cells, left, total, n_sums = scratch.cells, scratch.left, scratch.total, node.n_sums
    n_outputs = sample.y.shape[1]
    impurity = n_outputs * node.weight * node.impurity
    scale, best = FULL_GAIN / impurity, node.gain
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
                left[slot] += scratch.sums[place + unsigned(slot)]
        elif rules.criterion != ABSOLUTE_ERROR:
            entry = scratch.first_entry[b]
            while entry != NOTHING:
                row = rows[unsigned(entry)]
                for o in range(n_outputs):
                    left[sample.slots[row, o]] += sample.amounts[row, o]
                entry = scratch.next_entry[unsigned(entry)]
        if not _sides_are_large_enough(rules, node, weight_left, count_left):
            continue

        weight_right = node.weight - weight_left
        if rules.criterion == ENTROPY:
            gain = entropy_gain(left, total, node, weight_left, weight_right, sample)
        elif rules.criterion == POISSON:
            gain = poisson_gain(left, total, n_sums, weight_left, weight_right)
        elif rules.criterion == ABSOLUTE_ERROR:
            gain = impurity - errors[k]
        else:
            gain = squared_gain(left, total, n_sums, weight_left, weight_right)
        if gain * scale > best + 0.5:
            best, n_left = np.rint(gain * scale), k + 1
            node.weight_left = weight_left
    node.gain = min(best, FULL_GAIN)
    return n_left


@jit(part=True)
def _sides_are_large_enough(rules: Record, node: Record, weight: float, count: float) -> bool:
    # Below this share of the node's weight, a side's own weight is only rounding error.
    least_weight = max(rules.min_weight_leaf, 1e-14 * node.weight)
    return (min(count, node.count - count) >= rules.min_samples_leaf) & (
        min(weight, node.weight - weight) >= least_weight
    )


@jit(part=True)
def order_categories(
    node: Record, scratch: Scratch, cells: np.ndarray, first: int, stop: int, slot: int
) -> int:
    """Sort the bins in use by their mean, or their share of one class; return how many there are.

    For one number or two classes, the best of all subsets is a cut of this order (Fisher, 1958).
    """
    order, keys = scratch.reordered, scratch.keys
    n = 0
    for b in range(first, stop):
        if cells[b, COUNT] > 0:
            place = (b - first) * node.n_sums + slot
            keys[b] = (cells[b, SUM] if node.is_scalar else scratch.sums[place]) / cells[b, WEIGHT]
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


@jit(part=True)
def draw_threshold(
    scratch: Scratch, n: int, levels: np.ndarray, low: int, high: int, seed: int
) -> tuple[float, int, bool]:
    """Put each entry in bin 0 or 1 at random; return the threshold, its rank, the gaps' side."""
    ranks, bins, gap, missing_left = scratch.ranks, scratch.bins, len(levels) - 1, False
    if high == gap:
        high = low
        for i in range(n):
            if ranks[i] != gap:
                high = max(high, signed(ranks[i]))
        missing_left = high > low and random_share(seed, 1) < 0.5
    share = random_share(seed, 0)
    threshold = (1 - share) * levels[low] + share * levels[high]
    if not levels[low] <= threshold < levels[high]:
        threshold = levels[low]
    if n < _FEW_ENTRIES:  # looking at each is quicker than a search that the processor cannot guess
        cut = 0
        for i in range(n):
            cut = max(cut, ranks[i] & -signed(levels[ranks[i]] <= threshold))
    else:
        cut = position_of(threshold, levels, low, high)
    last_left, last_right = np.uint32(cut), np.uint32(gap - missing_left)
    for i in range(n):
        bins[i] = (ranks[i] > last_left) & (ranks[i] <= last_right)
    return threshold, cut, missing_left


@jit(part=True)
def draw_subset(scratch: Scratch, n: int, seed: int) -> None:
    """Put each category in bin 0 or 1 by the toss of a coin, until neither bin is empty."""
    n_right = 0
    while n_right == 0 or n_right == n:
        n_right, seed = 0, random_bits(seed, -2)
        for i in range(n):
            goes_right = random_share(seed, scratch.ranks[i]) < 0.5
            scratch.bins[i] = goes_right
            n_right += goes_right
