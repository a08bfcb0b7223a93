"""The impurity of a node, and how much of it a split removes.

With p the classes' shares of the weight and m the mean, averaged over rows and outputs::

    gini            1 - sum(p²)
    entropy         -sum(p log2 p)
    squared error   (y - m)²
    poisson         y log(y / m)
    absolute error  |y - median|

With weight W and impurity I, ``gain = W I(node) - W_left I(left) - W_right I(right)``. What a row
adds to these sums is in its *lanes* and *slots*: see `_state.Sample`.
"""

import math

import numpy as np

from skedu._core.jit import jit
from skedu.tree._primitives import signed, unsigned
from skedu.tree._state import (
    ABSOLUTE_ERROR,
    COUNT,
    GINI,
    NO_GAIN,
    NOTHING,
    POISSON,
    SQUARED_ERROR,
    SQUARES,
    SUM,
    WEIGHT,
    Record,
    Sample,
)

#: A part of the root's sums smaller than this would drown in a subtraction's rounding.
_SMALLEST_TRUSTED_SHARE = 1e-8


@jit(borrows=True)
def describe_classes(
    sample: Sample,
    settings: np.ndarray,
    nodes: np.ndarray,
    values: np.ndarray,
    first: int,
    stop: int,
    slot_of: np.ndarray,
) -> int:
    """Give each node its weight in each class and its impurity; return `_rows_to_visit`."""
    rules, y, lanes = settings[0], sample.y, sample.lanes
    n_outputs = y.shape[1]
    for turn in range(first, stop):
        i, sibling = _smaller_first(nodes, first, turn)
        node, totals = nodes[i], values[i]
        rows = sample.order[0][node.start : node.stop]
        if sibling != NOTHING and rules.whole_weights:
            for k in range(len(totals)):
                totals[k] = values[node.parent, k] - values[sibling, k]
            weight = nodes[node.parent].weight - nodes[sibling].weight
            count = nodes[node.parent].count - nodes[sibling].count
        else:
            for k in range(len(totals)):
                totals[k] = 0.0
            weight = count = 0.0
            for row in rows:
                weight += lanes[row, WEIGHT]
                count += lanes[row, COUNT]
                for o in range(n_outputs):
                    totals[np.uint32(y[row, o])] += lanes[row, WEIGHT]

        # The impurity is sum(p (1 - p)) or -sum(p log2 p), where `share` is p.
        impurity = share = 0.0
        n_present = 0
        for k in range(len(totals)):
            if totals[k] > 0:
                share = totals[k] / weight
                impurity += share * (1 - share if rules.criterion == GINI else -math.log2(share))
                slot_of[k] = n_present  # absent classes get no slot, so deep nodes cost little
                n_present += 1
        node.weight, node.count = weight, count
        node.impurity = impurity / n_outputs if impurity > 1e-15 else 0.0
        node.n_sums, node.lane_mean = n_present, share
        # Gini between two classes is twice the variance of a 0/1 target.
        node.is_scalar = rules.criterion == GINI and n_outputs == 1 and n_present == 2
        _apply_stopping_rules(rules, node, nodes[0])
        if node.is_open and (i == 0 or n_present != nodes[node.parent].n_sums):
            for o in range(n_outputs):
                for row in rows:
                    slot = slot_of[unsigned(y[row, o])]
                    sample.slots[row, o], sample.amounts[row, o] = slot, lanes[row, WEIGHT]
                    lanes[row, SUM] = slot * lanes[row, WEIGHT]
    _hand_down_histograms(rules, nodes, first, stop)
    return _rows_to_visit(nodes[first:stop])


@jit(borrows=True)
def describe_numbers(
    sample: Sample,
    settings: np.ndarray,
    nodes: np.ndarray,
    values: np.ndarray,
    first: int,
    stop: int,
) -> int:
    """Give each node its mean or median and its impurity; return `_rows_to_visit`."""
    rules, y, lanes = settings[0], sample.y, sample.lanes
    n_outputs = y.shape[1]
    for turn in range(first, stop):
        i, sibling = _smaller_first(nodes, first, turn)
        node = nodes[i]
        node.n_sums = n_outputs
        node.is_scalar = rules.criterion == SQUARED_ERROR and n_outputs == 1
        has_roots_lanes = node.is_scalar and (i == 0 or node.histogram != NOTHING)
        if has_roots_lanes and _describe_from_lanes(sample, rules, nodes, i, sibling):
            values[i, 0] = rules.centre + node.lane_mean
        else:
            node.impurity = 0.0
            for o in range(n_outputs):
                values[i, o] = _describe_output(sample, rules.criterion, node, o)
        _apply_stopping_rules(rules, node, nodes[0])
    _hand_down_histograms(rules, nodes, first, stop)

    # Targets are measured from their own node's value, so that no offset can cancel digits.
    for i in range(first, stop):
        node = nodes[i]
        if node.is_open and node.histogram == NOTHING:
            for o in range(n_outputs):
                centre = 0.0 if rules.criterion == POISSON else values[i, o]
                total = 0.0
                for row in sample.order[0][node.start : node.stop]:
                    offset = y[row, o] - centre
                    amount = lanes[row, WEIGHT] * offset
                    total += amount
                    if node.is_scalar:
                        lanes[row, SUM], lanes[row, SQUARES] = amount, amount * offset
                    else:
                        sample.slots[row, o], sample.amounts[row, o] = o, amount
                node.lane_mean = total / node.weight
    return _rows_to_visit(nodes[first:stop])


@jit(part=True)
def _describe_output(sample: Sample, criterion: int, node: Record, o: int) -> float:
    """Add one output's impurity to the node's, and return the node's prediction for it."""
    y, lanes = sample.y, sample.lanes
    rows = sample.order[o if criterion == ABSOLUTE_ERROR else 0][node.start : node.stop]
    origin = y[rows[0], o]  # makes the mean of equal targets exact
    weight = count = total = 0.0
    for row in rows:
        weight += lanes[row, WEIGHT]
        count += lanes[row, COUNT]
        total += lanes[row, WEIGHT] * (y[row, o] - origin)
    value = origin + total / weight

    if criterion == ABSOLUTE_ERROR:
        k, below = 0, lanes[rows[0], WEIGHT]
        while below < weight * (0.5 - 1e-12):
            k += 1
            below += lanes[rows[k], WEIGHT]
        after = k + 1 if below < weight * (0.5 + 1e-12) else k
        value = (y[rows[k], o] + y[rows[after], o]) / 2

    error = 0.0
    for row in rows:
        offset = y[row, o] - value
        if criterion == SQUARED_ERROR:
            loss = offset * offset
        elif criterion == ABSOLUTE_ERROR:
            loss = abs(offset)
        else:
            loss = (y[row, o] * math.log(y[row, o] / value) if y[row, o] else 0.0) - offset
        error += lanes[row, WEIGHT] * loss
    node.weight, node.count = weight, count
    node.impurity += max(error, 0.0) / weight / y.shape[1]
    return value


@jit(part=True)
def _describe_from_lanes(
    sample: Sample, rules: Record, nodes: np.ndarray, i: int, sibling: int
) -> bool:
    """The quick way, while the lanes are measured from the root's mean; False if it is inexact."""
    node, root = nodes[i], nodes[0]
    weight = count = total = squares = 0.0
    if sibling != NOTHING:
        for other, sign in ((signed(node.parent), 1.0), (signed(sibling), -1.0)):
            part = nodes[other]
            weight, count = weight + sign * part.weight, count + sign * part.count
            total += sign * part.weight * part.lane_mean
            squares += sign * part.weight * (part.impurity + part.lane_mean**2)
    scale = root.weight * root.impurity
    if sibling == NOTHING or weight < 1e-4 * root.weight or squares < 1e-4 * scale:
        weight = count = total = squares = 0.0
        for row in sample.order[0][node.start : node.stop]:
            weight += sample.lanes[row, WEIGHT]
            count += sample.lanes[row, COUNT]
            total += sample.lanes[row, SUM]
            squares += sample.lanes[row, SQUARES]
        scale = squares
    node.weight, node.count, node.lane_mean = weight, count, total / weight
    node.impurity = squares / weight - node.lane_mean**2
    return node.impurity > 1e-6 * (scale / weight + 1e-12 * rules.centre**2)


@jit(part=True)
def _smaller_first(nodes: np.ndarray, first: int, turn: int) -> tuple[int, int]:
    """The node to describe next and, if it is the larger of a pair, its sibling: what that has
    left of their parent is quicker to find than the node's own sums."""
    if turn == 0:
        return 0, NOTHING
    left = turn - (turn - first) % 2
    is_larger = nodes[left].stop - nodes[left].start > nodes[left + 1].stop - nodes[left + 1].start
    small, large = left + is_larger, left + 1 - is_larger
    return (small, NOTHING) if turn == left else (large, small)


@jit(part=True)
def _apply_stopping_rules(rules: Record, node: Record, root: Record) -> None:
    """Make the node a leaf for now, and leave it open to a split unless a rule forbids one."""
    node.left, node.draw, node.gain = NOTHING, NOTHING, NO_GAIN
    rules.min_weight_leaf = rules.min_weight_fraction * root.weight
    node.is_open = (
        (node.impurity > 0)
        & (node.depth < rules.max_depth)
        & (node.count >= rules.min_samples_split)
        & (node.weight >= 2 * rules.min_weight_leaf)
    )


@jit(part=True)
def _rows_to_visit(batch: np.ndarray) -> int:
    """The work of the search for each feature; 0 if no node is open."""
    n_rows = 0
    for node in batch:
        size = node.stop - node.start
        if node.histogram == NOTHING:
            n_rows += node.is_open * size
        else:  # a stored histogram is counted several times faster, or not at all
            n_rows += 1 + (node.subtract_from != NOTHING or node.depth == 0) * size // 3
    return n_rows


@jit(part=True)
def _hand_down_histograms(rules: Record, nodes: np.ndarray, first: int, stop: int) -> None:
    """Plan to count the smaller of two siblings, and to get the larger one by subtraction."""
    root = nodes[0]
    if first == 0:
        root.subtract_from = NOTHING
        if root.is_open & root.is_scalar & (root.stop >= rules.min_histogram_rows):
            root.histogram, rules.n_histograms = 0, 1
        return
    least_error = _SMALLEST_TRUSTED_SHARE * root.weight * root.impurity
    for i in range(first, stop, 2):
        small, large = nodes[i], nodes[i + 1]
        if small.stop - small.start > large.stop - large.start:
            small, large = large, small
        parents = large.histogram
        small.subtract_from = large.subtract_from = NOTHING
        small.histogram = large.histogram = NOTHING
        if (
            (parents != NOTHING)
            & large.is_open
            & (large.stop - large.start >= rules.min_histogram_rows)
            & (large.weight >= _SMALLEST_TRUSTED_SHARE * root.weight)
            & (large.weight * large.impurity >= least_error)
            & ((small.weight * small.impurity >= least_error) | (not small.is_open))
            & (rules.n_histograms < rules.max_histograms)
        ):
            large.histogram = small.subtract_from = parents
            small.histogram = rules.n_histograms
            rules.n_histograms += 1


@jit(part=True, fast_sums=True)
def squared_gain(
    left: np.ndarray, total: np.ndarray, n_sums: int, weight_left: float, weight_right: float
) -> float:
    """The fall in squared error, or in Gini impurity, which is that of one-hot targets."""
    weight = weight_left + weight_right
    share, squares = weight_left / weight, 0.0
    for k in range(n_sums):
        squares += (left[k] - share * total[k]) ** 2
    return squares / (share * weight_right)


@jit(part=True)
def entropy_gain(
    left: np.ndarray,
    total: np.ndarray,
    node: Record,
    weight_left: float,
    weight_right: float,
    sample: Sample,
) -> float:
    """The information gain, from: weight times entropy = W log W - sum(w log w)."""
    table, n_outputs = sample.x_log_x, sample.y.shape[1]
    after = n_outputs * (_x_log_x(weight_left, table) + _x_log_x(weight_right, table))
    for k in range(node.n_sums):
        after -= _x_log_x(left[k], table) + _x_log_x(total[k] - left[k], table)
    return n_outputs * node.weight * node.impurity - after


@jit(part=True)
def _x_log_x(x: float, table: np.ndarray) -> float:
    whole = signed(x)
    if (whole == x) & (unsigned(whole) < unsigned(len(table))):
        return table[unsigned(whole)]
    return x * math.log2(x) if x > 0 else 0.0


@jit(part=True)
def poisson_gain(
    left: np.ndarray, total: np.ndarray, n_sums: int, weight_left: float, weight_right: float
) -> float:
    """The fall in deviance. A side whose targets are all 0 cannot predict a rate."""
    gain = 0.0
    for k in range(n_sums):
        right, mean = total[k] - left[k], total[k] / (weight_left + weight_right)
        if min(left[k], right) <= 1e-12 * total[k]:
            return -np.inf
        gain += left[k] * math.log(left[k] / (weight_left * mean))
        gain += right * math.log(right / (weight_right * mean))
    return gain
