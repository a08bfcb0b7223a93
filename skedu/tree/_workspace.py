"""Setting up a grower: its settings, its working space, and the rows of each new tree."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from skedu._core.jit import jit
from skedu.tree._histograms import CROWDED_BINS
from skedu.tree._primitives import empty_lanes, unsigned
from skedu.tree._state import COUNT, NOTHING, SETTINGS, SQUARES, SUM, WEIGHT, Sample, Scratch

_X_LOG_X = np.arange(2**14) * np.log2(np.maximum(np.arange(2**14), 1))


def count_features(max_features: Any, n_features: int) -> int:
    """How many features a node draws."""
    if max_features is None:
        return n_features
    if isinstance(max_features, str):
        return max(int((math.sqrt if max_features == "sqrt" else math.log2)(n_features)), 1)
    if isinstance(max_features, Integral):
        return min(int(max_features), n_features)
    return max(int(max_features * n_features), 1)


def new_settings(model: Any, n_rows: int, max_features: int) -> np.ndarray:
    """A tree's parameters as one record, with shares of the rows turned into counts."""

    def rows(limit: Any) -> int:
        return int(limit) if isinstance(limit, Integral) else math.ceil(limit * n_rows)

    settings = np.zeros(1, SETTINGS)
    rules = settings[0]
    rules["max_depth"] = min(model.max_depth or 2**31, 2**31)
    rules["max_features"] = max_features
    rules["min_samples_leaf"] = rows(model.min_samples_leaf)
    rules["min_samples_split"] = max(
        rows(model.min_samples_split), 2 * rows(model.min_samples_leaf)
    )
    rules["min_weight_fraction"] = model.min_weight_fraction_leaf
    rules["random_splits"] = model.splitter == "random"
    return settings


def new_sample(n_rows: int, n_outputs: int, *, is_sparse: bool) -> Sample:
    """Room for `load_sample` to fill."""
    return Sample(
        order=np.empty((1, n_rows), np.uint32),
        y=np.empty((n_rows, n_outputs)),
        lanes=empty_lanes(n_rows + 1),
        slots=np.zeros((n_rows + 1, n_outputs), np.uint32),
        amounts=np.zeros((n_rows + 1, n_outputs)),
        node_of=np.empty(n_rows * is_sparse, np.int32),
        x_log_x=_X_LOG_X,
    )


def new_scratch(
    n_rows: int, n_levels: int, n_slots: int, n_features: int, always_tabulated: bool
) -> Scratch:
    """Room for one thread to search any node, in any column."""
    n, n_bins = n_rows + 1, n_levels + 1
    return Scratch(
        rows=np.empty(n, np.uint32),
        ranks=np.empty(n, np.uint32),
        bins=np.empty(n, np.uint32),
        next_entry=np.empty(n, np.int32),
        cells=empty_lanes(n_bins + 3 * CROWDED_BINS),
        sums=np.empty(max(2 * n, always_tabulated * n_bins * n_slots)),
        first_entry=np.empty(n_bins, np.int32),
        rank_of_bin=np.empty(n_bins, np.uint32),
        ascending=np.arange(n_bins, dtype=np.uint32),
        reordered=np.empty(n_bins, np.uint32),
        keys=np.empty(n_bins),
        left=np.empty(n_slots + 1),
        total=np.empty(n_slots + 1),
        bitmap=np.empty(n_bins // 64 + 2, np.int64),
        bits_before=np.empty(n_bins // 64 + 2, np.uint32),
        features=np.arange(n_features),
        picks=np.empty(n_features, np.intp),
    )


@jit(borrows=True, fast_sums=True)
def load_sample(
    sample: Sample,
    y: np.ndarray,
    weight: np.ndarray,
    copies: np.ndarray,
    settings: np.ndarray,
    nodes: np.ndarray,
    seed: int,
) -> tuple[int, float, float]:
    """Make a root of the rows with weight; return their number, largest |y| and largest weight."""
    root, rules, lanes = nodes[0], settings[0], sample.lanes
    n_rows, n_whole, largest_y, largest_weight, total_weight, total = 0, 0, 0.0, 0.0, 0.0, 0.0
    for row in range(len(y)):
        sample.order[0, unsigned(n_rows)] = row
        n_rows += weight[row] > 0
        largest_weight = max(largest_weight, weight[row])
    for row in range(len(y)):
        n_whole += weight[row] == np.floor(weight[row])
        total_weight += weight[row]
        total += weight[row] * y[row, 0]
    rules.whole_weights = n_whole == len(y) and total_weight < 2.0**53
    rules.centre = centre = total / total_weight
    for row in range(len(y)):
        amount = weight[row] * (y[row, 0] - centre)
        lanes[row, WEIGHT], lanes[row, COUNT] = weight[row], copies[row]
        lanes[row, SUM], lanes[row, SQUARES] = amount, amount * (y[row, 0] - centre)
    for o in range(y.shape[1]):
        for row in range(len(y)):
            sample.y[row, o] = y[row, o]
            largest_y = max(largest_y, abs(y[row, o]))
    for lane in range(4):
        lanes[len(y), lane] = 0.0
    for row in range(len(sample.node_of)):
        sample.node_of[row] = 0 if weight[row] > 0 else NOTHING

    root.seed, root.start, root.stop, root.depth = seed, 0, n_rows, 0
    root.parent = root.histogram = NOTHING
    rules.n_nodes, rules.n_histograms, rules.n_codes = 1, 0, 0
    return n_rows, largest_y, largest_weight
