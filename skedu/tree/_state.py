"""The records and arrays that the steps of the growth loop hand to one another.

A row's *rank* in a column is the position of its value among that column's distinct values
(`_table`). A node's *histogram* for a column has a *cell* for each rank or *bin*, and a cell holds
four sums over its rows, the *lanes*. Running along the cells gives the sums on the left of every
possible cut, and so each cut's gain. With several classes or outputs, each has a further sum, its
*slot*.
"""

from typing import Any, NamedTuple

import numpy as np

#: One entry of an array of `NODE` or `SETTINGS`, read and written as ``node.depth``.
Record = Any

SQUARED_ERROR, GINI, ENTROPY, POISSON, ABSOLUTE_ERROR = range(5)
CRITERIA = {
    "squared_error": SQUARED_ERROR,
    "gini": GINI,
    "entropy": ENTROPY,
    "log_loss": ENTROPY,
    "poisson": POISSON,
    "absolute_error": ABSOLUTE_ERROR,
}

#: The four lanes of a row or a histogram cell: sums of w, 1, w y and w y².
WEIGHT, COUNT, SUM, SQUARES = range(4)

#: Gains are whole numbers, on a scale where removing all of a node's impurity gives this much.
#: Equally good splits then tie exactly, in whatever order their sums were rounded.
FULL_GAIN = 2.0**36
NO_GAIN = -1.0
NOTHING = -1


def record_type(**fields: type) -> np.dtype:
    """A structured dtype whose fields are attributes."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


NODE = record_type(
    # Where it is: it holds the rows order[start:stop], and its right child is left + 1.
    seed=np.uint64,
    start=np.int32,
    stop=np.int32,
    depth=np.int32,
    parent=np.int32,
    left=np.int32,
    # What is in it.
    weight=np.float64,
    count=np.float64,
    impurity=np.float64,
    lane_mean=np.float64,  # the mean of the SUM lane
    n_sums=np.int32,  # how many classes or outputs a split must keep sums of
    histogram=np.int32,  # which of the stored histograms is its own, if any
    subtract_from=np.int32,  # the parent's histogram, which less this one is the sibling's
    is_open=np.bool_,  # whether the stopping rules allow a split
    is_scalar=np.bool_,  # whether the SUM lane alone decides the split
    # Its best split: ranks up to `cut` go left, or else `cut` listed categories do.
    missing_left=np.bool_,
    gain=np.float64,
    threshold=np.float64,
    weight_left=np.float64,
    feature=np.int32,
    draw=np.int32,  # how many features were drawn before this one
    cut=np.int32,
    n_codes=np.int32,
    first_code=np.int64,
    # Once it is grown: the size and cost of its subtree, and its number in the finished tree.
    n_nodes=np.int32,
    number=np.int32,
    cost=np.float64,
)

#: Compiled code gets `settings`, an array of one such record, and calls that record `rules`.
SETTINGS = record_type(
    criterion=np.int64,
    max_depth=np.int64,
    max_features=np.int64,
    min_samples_split=np.float64,
    min_samples_leaf=np.float64,
    min_weight_fraction=np.float64,
    min_decrease=np.float64,
    random_splits=np.bool_,
    # Storing a histogram pays for nodes of this many rows, and there is room for this many.
    min_histogram_rows=np.int64,
    max_histograms=np.int64,
    # These change as the tree grows.
    min_weight_leaf=np.float64,
    whole_weights=np.bool_,  # then sums of weights are exact
    centre=np.float64,  # the mean from which the root's lanes measure y
    n_nodes=np.int64,
    n_histograms=np.int64,
    n_codes=np.int64,
)


class Sample(NamedTuple):
    """One tree's targets and weights. A last, weightless row stands in for sparse zeros."""

    #: The rows, node by node. Absolute error keeps one order for each output, sorted by it.
    order: np.ndarray
    #: ``y[row, output]``: a number, or a class's position among those of all the outputs.
    y: np.ndarray
    #: ``lanes[row]`` is what the row adds to a histogram cell.
    lanes: np.ndarray
    #: Where one sum is not enough, the row also adds ``amounts[row, o]`` to ``slots[row, o]``.
    slots: np.ndarray
    amounts: np.ndarray
    #: The node that holds each row; kept up for sparse data only.
    node_of: np.ndarray
    #: x log x for small whole numbers.
    x_log_x: np.ndarray


class Scratch(NamedTuple):
    """One thread's working space for the search."""

    # For each of the node's entries in the current column.
    rows: np.ndarray
    ranks: np.ndarray
    bins: np.ndarray
    next_entry: np.ndarray
    # For each bin.
    cells: np.ndarray
    sums: np.ndarray
    first_entry: np.ndarray
    rank_of_bin: np.ndarray
    ascending: np.ndarray
    reordered: np.ndarray
    keys: np.ndarray
    # For each class or output.
    left: np.ndarray
    total: np.ndarray
    # A bitmap of ranks, and how many bits are set before each of its words.
    bitmap: np.ndarray
    bits_before: np.ndarray
    # The features still to draw from, and the places that the draws have disturbed.
    features: np.ndarray
    picks: np.ndarray
