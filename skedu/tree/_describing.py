"""Describing new nodes: their weight, prediction and impurity, and whether they may be split."""

import numpy as np

from skedu._core.jit import jit
from skedu.tree._criteria import impurity_of_class, impurity_of_number, least_leaf_weight
from skedu.tree._primitives import unsigned
from skedu.tree._quads import Quad, four, load, quad
from skedu.tree._state import (
    ABSOLUTE_ERROR,
    COUNT,
    ENTROPY,
    GINI,
    NO_GAIN,
    NOTHING,
    PARENT,
    POISSON,
    SQUARED_ERROR,
    SQUARES,
    SUM,
    WEIGHT,
    Growth,
    Record,
    Sample,
)
from skedu.tree._stored import hand_down_histogram, survives_subtraction

#: A sum that is under this share of what it was subtracted from is added up afresh.
_TRUSTED_REST = 1e-4
#: Under this share of the mean square, a variance from the lanes has too few digits.
_TRUSTED_VARIANCE = 1e-6


@jit(part=True)
def describe(sample: Sample, growth: Growth, slot_of: np.ndarray) -> None:
    """Describe the root, or two children, and make their rows' lanes ready for a search."""
    rules, tally, parent = growth.rules[0], growth.tally[0], growth.new[PARENT]
    new = growth.new[: tally.n_new]
    largest = new[len(new) - 1]
    # Large children store histograms, as long as they can keep the lanes that their parent had.
    stores = (parent.stored != NOTHING) & (largest.stop - largest.start >= rules.min_stored_rows)
    if (rules.criterion == GINI) | (rules.criterion == ENTROPY):
        for k in range(len(new)):
            _describe_classes(sample, growth, k, slot_of)
            stores &= survives_subtraction(rules, new[k])
    else:
        for k in range(len(new)):
            is_exact = stores and _describe_from_lanes(sample, growth, k)
            stores = is_exact and survives_subtraction(rules, new[k])
        if not stores:
            for k in range(len(new)):
                _describe_numbers(sample, rules, new[k], growth.values[new[k].id], growth.totals[k])

    for node in new:
        if node.depth == 0:
            rules.root_weight, rules.root_impurity = node.weight, node.impurity
        node.is_open = _may_split(rules, node) & (tally.n_nodes < rules.max_nodes)
        node.draw, node.gain = NOTHING, NO_GAIN
        leaf = growth.grown[node.id]
        leaf.weight, leaf.count, leaf.impurity = node.weight, node.count, node.impurity
        leaf.start, leaf.stop, leaf.depth, leaf.left = node.start, node.stop, node.depth, NOTHING
    hand_down_histogram(tally, growth.free, parent, new, stores)


@jit(part=True)
def _may_split(rules: Record, node: Record) -> bool:
    """The stopping rules."""
    return (
        (node.impurity > 0)
        & (node.depth < rules.max_depth)
        & (node.count >= rules.min_samples_split)
        & (node.weight >= 2 * least_leaf_weight(rules))
    )


@jit(part=True)
def _describe_classes(sample: Sample, growth: Growth, k: int, slot_of: np.ndarray) -> None:
    """Find the weight in each class. Only those present get a slot, so deep nodes cost little."""
    rules, y, lanes = growth.rules[0], sample.y, sample.lanes
    node, sibling, parent = growth.new[k], growth.new[0], growth.new[PARENT]
    rows, total = sample.order[0][node.start : node.stop], growth.totals[k]
    weights, n_outputs = growth.values[node.id], y.shape[1]
    if k == 1 and rules.whole_weights:  # the larger child has the rest of the parent's
        parents, siblings = growth.values[parent.id], growth.values[sibling.id]
        for c in range(len(weights)):
            weights[c] = parents[c] - siblings[c]
        node.weight, node.count = parent.weight - sibling.weight, parent.count - sibling.count
    else:
        for c in range(len(weights)):
            weights[c] = 0.0
        sums = four(0.0)
        for row in rows:
            sums = sums + load(lanes, row)
            for o in range(n_outputs):
                weights[unsigned(y[row, o])] += lanes[row, WEIGHT]
        node.weight, node.count = sums[WEIGHT], sums[COUNT]

    n_present = 0
    for c in range(len(weights)):
        slot_of[c], total[unsigned(n_present)] = n_present, weights[c]
        n_present += weights[c] > 0
    impurity = 0.0
    for slot in range(n_present):
        impurity += impurity_of_class(rules.criterion, total[slot] / node.weight)
    node.impurity = impurity / n_outputs if impurity > 1e-15 else 0.0
    # Two classes are one target, the slot: 0 or 1.
    node.is_scalar = (rules.criterion == GINI) & (n_outputs == 1) & (n_present == 2)
    node.n_sums, node.lane_mean = n_present, total[1] / node.weight

    # With the same classes as in the parent, the rows' slots still hold.
    if node.impurity > 0 and n_present != parent.n_sums:
        for o in range(n_outputs):
            for row in rows:
                slot = slot_of[unsigned(y[row, o])]
                if node.is_scalar:
                    lanes[row, SUM] = slot * lanes[row, WEIGHT]
                else:
                    sample.slots[row, o], sample.amounts[row, o] = slot, lanes[row, WEIGHT]


@jit(part=True)
def _describe_numbers(
    sample: Sample, rules: Record, node: Record, value: np.ndarray, total: np.ndarray
) -> None:
    """Find each output's mean or median, and measure the rows from it, so no digits cancel."""
    y, lanes, criterion = sample.y, sample.lanes, rules.criterion
    node.n_sums = n_outputs = y.shape[1]
    node.is_scalar = is_scalar = (criterion == SQUARED_ERROR) & (n_outputs == 1)
    node.impurity = 0.0
    for o in range(n_outputs):
        rows = sample.order[o if criterion == ABSOLUTE_ERROR else 0][node.start : node.stop]
        origin = y[rows[0], o]  # makes the mean of equal targets exact
        sums, offsets = four(0.0), 0.0
        for row in rows:
            sums = sums + load(lanes, row)
            offsets += lanes[row, WEIGHT] * (y[row, o] - origin)
        node.weight, node.count = sums[WEIGHT], sums[COUNT]
        value[o] = prediction = origin + offsets / node.weight
        if criterion == ABSOLUTE_ERROR:
            value[o] = prediction = _median(rows, y[:, o], lanes, node.weight)

        centre = 0.0 if criterion == POISSON else prediction
        error = amounts = 0.0
        for row in rows:
            error += lanes[row, WEIGHT] * impurity_of_number(criterion, y[row, o], prediction)
            amount = lanes[row, WEIGHT] * (y[row, o] - centre)
            amounts += amount
            if is_scalar:
                lanes[row, SUM] = amount
            else:
                sample.slots[row, o], sample.amounts[row, o] = o, amount
        total[o], node.lane_mean = amounts, amounts / node.weight
        node.impurity += max(error, 0.0) / (node.weight * n_outputs)


@jit(part=True)
def _median(rows: np.ndarray, y: np.ndarray, lanes: np.ndarray, weight: float) -> float:
    """The weighted median of rows that are sorted by y."""
    k, below = 0, lanes[rows[0], WEIGHT]
    while below < weight * (0.5 - 1e-12):
        k += 1
        below += lanes[rows[k], WEIGHT]
    after = k + 1 if below < weight * (0.5 + 1e-12) else k
    return (y[rows[k]] + y[rows[after]]) / 2


@jit(part=True)
def _describe_from_lanes(sample: Sample, growth: Growth, k: int) -> bool:
    """The quick way to a mean, while lanes are measured from the root's. False if it is inexact."""
    rules, node = growth.rules[0], growth.new[k]
    rows = sample.order[0][node.start : node.stop]
    scale = rules.root_weight * rules.root_impurity
    sums = four(0.0)
    if k == 1:
        sums = _lane_sums(growth.new[PARENT]) - _lane_sums(growth.new[0])
    if (
        k == 0
        or sums[WEIGHT] < _TRUSTED_REST * rules.root_weight
        or sums[SQUARES] < _TRUSTED_REST * scale
    ):
        sums = four(0.0)
        for row in rows:
            sums = sums + load(sample.lanes, row)
        scale = sums[SQUARES]
    node.weight, node.count, node.lane_mean = sums[WEIGHT], sums[COUNT], sums[SUM] / sums[WEIGHT]
    node.impurity = sums[SQUARES] / node.weight - node.lane_mean**2
    node.n_sums, node.is_scalar = 1, True
    growth.values[node.id, 0] = rules.centre + node.lane_mean
    if node.impurity > _TRUSTED_VARIANCE * (scale / node.weight + 1e-12 * rules.centre**2):
        return True
    first = sample.y[rows[0], 0]  # a pure node needs no digits
    for row in rows:
        if sample.y[row, 0] != first:
            return False
    growth.values[node.id, 0], node.impurity = first, 0.0
    return True


@jit(part=True)
def _lane_sums(node: Record) -> Quad:
    squares = node.weight * (node.impurity + node.lane_mean**2)
    return quad(node.weight, node.count, node.weight * node.lane_mean, squares)
