"""What the growth loop starts from: a tree's parameters as a record, and its rows as a root."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from skedu._core.jit import jit
from skedu.tree._primitives import unsigned
from skedu.tree._quads import empty_quads, four, quad, store
from skedu.tree._state import NOTHING, PARENT, RULES, Growth, Sample


def count_features(max_features: Any, n_features: int) -> int:
    """How many features a node draws."""
    if max_features is None:
        return n_features
    if isinstance(max_features, str):
        return max(int((math.sqrt if max_features == "sqrt" else math.log2)(n_features)), 1)
    if isinstance(max_features, Integral):
        return min(int(max_features), n_features)
    return max(int(max_features * n_features), 1)


def new_rules(model: Any, n_rows: int, max_features: int) -> np.ndarray:
    """A tree's parameters as one record, with shares of the rows turned into counts."""

    def rows(limit: Any) -> int:
        return int(limit) if isinstance(limit, Integral) else math.ceil(limit * n_rows)

    rules = np.zeros(1, RULES)
    rules["max_depth"] = min(model.max_depth or 2**31, 2**31)
    rules["max_nodes"] = 2 * int(min(model.max_leaf_nodes or 2**31, 2**31)) - 1
    rules["max_features"] = max_features
    rules["min_samples_leaf"] = rows(model.min_samples_leaf)
    rules["min_samples_split"] = max(
        rows(model.min_samples_split), 2 * rows(model.min_samples_leaf)
    )
    rules["min_weight_fraction"] = model.min_weight_fraction_leaf
    return rules


def new_sample(n_rows: int, n_outputs: int, *, is_sparse: bool) -> Sample:
    """Room for `load_sample` to fill."""
    sample = Sample(
        order=np.empty((1, n_rows), np.uint32),
        y=np.empty((0, n_outputs)),
        lanes=empty_quads(n_rows + 1),
        slots=np.empty((n_rows + 1, n_outputs), np.uint32),
        amounts=np.empty((n_rows + 1, n_outputs)),
        node_of=np.empty(n_rows * is_sparse, np.int32),
        listed=np.empty(n_rows, np.uint32),
    )
    sample.slots[n_rows] = sample.amounts[n_rows] = 0
    return sample


@jit(borrows=True, fast_sums=True)
def load_sample(
    sample: Sample,
    weight: np.ndarray,
    copies: np.ndarray,
    growth: Growth,
    seed: int,
) -> tuple[float, float]:
    """Make a root of the rows with weight; return the sums of |y| and of the weights."""
    root, parent, rules, y = growth.new[0], growth.new[PARENT], growth.rules[0], sample.y
    n_whole, size_of_y, total_weight, total = 0, 0.0, 0.0, 0.0
    for row in range(len(y)):
        n_whole += weight[row] == np.floor(weight[row])
        total_weight += weight[row]
        total += weight[row] * y[row, 0]
    for value in y.flat:
        size_of_y += abs(value)
    rules.whole_weights = n_whole == len(y) and total_weight < 2.0**53
    rules.centre = centre = total / total_weight

    n_rows = 0
    for row in range(len(y)):
        offset = y[row, 0] - centre
        amount = weight[row] * offset
        store(sample.lanes, row, quad(weight[row], copies[row], amount, amount * offset))
        sample.order[0, unsigned(n_rows)] = row
        n_rows += weight[row] > 0
    store(sample.lanes, len(y), four(0.0))
    for row in range(len(sample.node_of)):
        sample.node_of[row] = 0 if weight[row] > 0 else NOTHING

    root.seed, root.start, root.stop = seed, 0, n_rows
    root.depth = root.id = root.constant = 0
    # The root gets a parent without classes, whose histogram it takes over.
    parent.n_sums, parent.stored = 0, 0 if rules.stored_share else NOTHING
    growth.tally[0].n_new, rules.n_outputs = 1, y.shape[1]
    return size_of_y, total_weight


def unit_for(values: np.ndarray, total_size: float) -> float:
    """1 for ordinary magnitudes; else a power of two near the largest, which divides exactly."""
    if 1e-30 < total_size < 1e30 or not total_size:
        return 1.0
    return 2.0 ** (math.frexp(np.abs(values).max())[1] - 1)
