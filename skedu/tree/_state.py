"""The records and arrays that the steps of the growth loop hand to one another.

A row's *rank* in a column is the position of its value among that column's distinct values
(`_table`). A node's *histogram* for a column has a *cell* for each rank or *bin*, and a cell holds
four sums over its rows, the *lanes*. Running along the cells gives the sums on the left of every
possible cut, and so each cut's gain. With several classes or outputs, each has a further sum, its
*slot*.
"""

from typing import Any, NamedTuple

import numpy as np

#: One entry of an array of one of the record types below, read and written as ``node.depth``.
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

#: Which of the waiting nodes is split next.
NEWEST_FIRST, BEST_FIRST, LARGEST_FIRST = range(3)

#: The four lanes of a row or a histogram cell: sums of w, 1, w t and w t². The target t is 0 or 1
#: for two classes, and else y less a mean, so that few digits cancel. That is the root's mean
#: until `describe` measures a node's rows from their own, which leaves SQUARES out of date.
WEIGHT, COUNT, SUM, SQUARES = range(4)

#: Gains are whole numbers, on a scale where removing all of a node's impurity gives this much.
#: Equally good splits then tie, although their sums were rounded in different orders.
FULL_GAIN = 2.0**36
NO_GAIN = -1.0
NOTHING = -1


def record_type(**fields: type) -> np.dtype:
    """A structured dtype whose fields are attributes."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


#: A node that is being worked on.
NODE = record_type(
    # Where it is: it holds the rows order[start:stop], and is grown[id].
    seed=np.uint64,
    start=np.int32,
    stop=np.int32,
    depth=np.int32,
    id=np.int32,
    # What is in it.
    weight=np.float64,
    count=np.float64,
    impurity=np.float64,
    lane_mean=np.float64,  # the mean of the SUM lane
    constant=np.uint64,  # a bit for each of the first features that is known not to vary
    n_sums=np.int32,  # how many classes or outputs a split must keep sums of
    stored=np.int32,  # which of the stored histograms is its own, if any
    is_open=np.bool_,  # whether the stopping rules allow a split
    is_scalar=np.bool_,  # whether the SUM lane alone decides the split
    # Its best split: entries up to `cut` go left, or else the listed categories do.
    has_gaps=np.bool_,
    missing_left=np.bool_,
    feature=np.int32,
    draw=np.int32,  # how many features were drawn before this one
    n_listed=np.int32,
    cut=np.float64,
    gain=np.float64,
    priority=np.float64,
)

#: What is kept of a node. Its right child is left + 1.
GROWN = record_type(
    weight=np.float64,
    count=np.float64,
    impurity=np.float64,
    threshold=np.float64,
    start=np.int32,
    stop=np.int32,
    depth=np.int32,
    left=np.int32,
    feature=np.int32,
    first_code=np.int32,
    n_codes=np.int32,
    missing_left=np.bool_,
)

#: What holds for the whole of one tree.
RULES = record_type(
    # The tree's parameters.
    criterion=np.int64,
    max_depth=np.int64,
    max_nodes=np.int64,
    max_features=np.int64,
    min_samples_split=np.float64,
    min_samples_leaf=np.float64,
    min_weight_fraction=np.float64,
    min_decrease=np.float64,
    # How the work is arranged. It is counted in values visited.
    turns=np.int64,  # NEWEST_FIRST, BEST_FIRST or LARGEST_FIRST
    work_for_a_row=np.int64,
    work_for_a_node=np.int64,
    work_in_a_call=np.int64,
    work_worth_sharing=np.int64,
    rows_in_a_branch=np.int64,  # LARGEST_FIRST leaves smaller nodes waiting, for threads to grow
    most_rows_for_trials=np.int64,
    min_stored_rows=np.int64,
    stored_share=np.float64,  # of the features
    most_categories=np.int64,
    # What the root holds.
    n_outputs=np.int64,
    whole_weights=np.bool_,  # then sums of weights are exact
    centre=np.float64,  # the mean from which its lanes measure y
    root_weight=np.float64,
    root_impurity=np.float64,
)

#: How much of each array of a `Growth` is in use, and what the next search will take.
TALLY = record_type(
    work_of_search=np.float64,
    n_new=np.int64,
    n_waiting=np.int64,
    n_nodes=np.int64,
    n_codes=np.int64,
    n_free=np.int64,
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
    #: The start of the node that holds each row; kept up for sparse data only.
    node_of: np.ndarray
    #: From a node's start on: the ranks of the categories that its best split sends left.
    listed: np.ndarray


class Growth(NamedTuple):
    """A tree, or one branch of it, while it grows."""

    #: Arrays of one record each, since compiled code cannot be given a bare record to write to.
    rules: np.ndarray
    tally: np.ndarray
    #: The latest nodes (the root, or a smaller and a larger child), and at `PARENT` their parent.
    new: np.ndarray
    #: Their sum for each slot.
    totals: np.ndarray
    #: The nodes whose best split is known, but not yet made.
    waiting: np.ndarray
    #: Every node so far, with its weight in each class or its prediction for each output.
    grown: np.ndarray
    values: np.ndarray
    #: The categories that the grown nodes' splits name.
    codes: np.ndarray
    #: The stored histograms, and the numbers of those that no node owns.
    stored: np.ndarray
    free: np.ndarray


PARENT = 2


class Scratch(NamedTuple):
    """One thread's working space."""

    # For each of the node's entries in the current column, or in four of them.
    rows: np.ndarray
    entries: np.ndarray
    bin_of: np.ndarray
    next_entry: np.ndarray
    quads: np.ndarray
    # For each row: its entry in a sparse column, or its side of a split on categories.
    column: np.ndarray
    # For each bin or category.
    first_entry: np.ndarray
    marks: np.ndarray
    # For each slot.
    slot_of: np.ndarray
    left_sums: np.ndarray
    # The features still to draw from, and the places that the draws have disturbed.
    undrawn: np.ndarray
    picks: np.ndarray
    # Four features that are tried together, and when each was drawn.
    four_features: np.ndarray
    four_draws: np.ndarray


class Histogram(NamedTuple):
    """One thread's histogram of one column. Only the search for best splits has one."""

    cells: np.ndarray
    sums: np.ndarray
    left: np.ndarray
    rank_of_bin: np.ndarray
    ascending: np.ndarray
    reordered: np.ndarray
    keys: np.ndarray
    # A bitmap of ranks, and how many bits are set before each of its words.
    bitmap: np.ndarray
    bits_before: np.ndarray
