"""Histograms that a large node stores, for all the columns with few levels.

Of two children only the smaller is then counted: the larger has what that leaves of the parent's.
"""

import numpy as np

from skedu._core.jit import jit
from skedu.tree._quads import add_to, four, load, store
from skedu.tree._state import NOTHING, Record, Sample
from skedu.tree._table import Table

#: A part of the root's sums smaller than this would drown in a subtraction's rounding.
_SMALLEST_TRUSTED_SHARE = 1e-8
#: The lanes of this many rows stay in the cache from one column to the next.
_ROWS_IN_A_RUN = 2**13


@jit(part=True)
def survives_subtraction(rules: Record, node: Record) -> bool:
    """Whether the node could find its split in sums that were subtracted from the root's."""
    if node.impurity == 0:
        return True
    least = _SMALLEST_TRUSTED_SHARE * rules.root_weight * (node.depth > 0)
    is_large = (node.weight >= least) & (node.weight * node.impurity >= least * rules.root_impurity)
    return node.is_scalar & is_large


@jit(part=True)
def hand_down_histogram(
    tally: Record, free: np.ndarray, parent: Record, new: np.ndarray, stores: bool
) -> None:
    """Give the parent's histogram to the larger child, and a free one to the smaller."""
    smallest, largest = new[0], new[len(new) - 1]
    if stores and (smallest.is_open | largest.is_open):
        if len(new) == 2:
            tally.n_free -= 1
            smallest.stored = free[tally.n_free]
        largest.stored = parent.stored
    else:
        release_histogram(tally, free, parent)
        smallest.stored = largest.stored = NOTHING


@jit(part=True)
def release_histogram(tally: Record, free: np.ndarray, node: Record) -> None:
    """Take back the histogram of a node that needs it no longer."""
    if node.stored != NOTHING:
        free[tally.n_free] = node.stored
        tally.n_free += 1


@jit(part=True)
def count_stored(
    table: Table,
    sample: Sample,
    new: np.ndarray,
    stored: np.ndarray,
    feature_range: tuple[int, int],
    spare_cells: np.ndarray,
) -> None:
    """Fill in the new nodes' histograms, if they have any, for a range of features."""
    counted, starts = new[0], table.first_cells
    if counted.stored == NOTHING:
        return
    cells = stored[counted.stored]
    first, stop = feature_range
    for b in range(starts[first], starts[stop]):
        store(cells, b, four(0.0))
    for start in range(counted.start, counted.stop, _ROWS_IN_A_RUN):
        rows = sample.order[0][start : min(start + _ROWS_IN_A_RUN, counted.stop)]
        one = _next_stored(starts, first, stop)
        while one < stop:
            other = _next_stored(starts, one + 1, stop)
            # A last column without a partner is counted twice.
            column = table.columns[other if other < stop else one]
            others = cells[starts[other] :] if other < stop else spare_cells
            _count_two(rows, sample.lanes, table.columns[one], cells[starts[one] :], column, others)
            one = _next_stored(starts, other + 1, stop)
    if len(new) == 2:
        rest = stored[new[1].stored]
        for b in range(starts[first], starts[stop]):
            store(rest, b, load(rest, b) - load(cells, b))


@jit(part=True)
def _next_stored(first_cells: np.ndarray, feature: int, stop: int) -> int:
    while feature < stop and first_cells[feature] == first_cells[feature + 1]:
        feature += 1
    return feature


@jit(part=True)
def _count_two(
    rows: np.ndarray,
    lanes: np.ndarray,
    ranks: np.ndarray,
    cells: np.ndarray,
    other_ranks: np.ndarray,
    other_cells: np.ndarray,
) -> None:
    """Two columns' cells fit in the fastest cache, and share the reading of each row."""
    for row in rows:
        amounts, rank, other_rank = load(lanes, row), ranks[row], other_ranks[row]
        add_to(cells, rank, amounts)
        add_to(other_cells, other_rank, amounts)
