"""Carrying out a split: the node's rows are rearranged into those of two new children."""

from typing import Any

import numpy as np

from skedu._core.jit import jit
from skedu.tree._columns import spread_column
from skedu.tree._primitives import random_bits, signed, unsigned
from skedu.tree._state import PARENT, Growth, Sample, Scratch
from skedu.tree._table import SparseColumns, Table


@jit(part=True)
def split(
    table: Table, sample: Sample, growth: Growth, scratch: Scratch, sparse: SparseColumns | None
) -> None:
    """Split ``growth.new[PARENT]``, and make its children the new nodes."""
    tally, node = growth.tally[0], growth.new[PARENT]
    rows, column = sample.order[0][node.start : node.stop], scratch.column
    if sparse is None:
        column = table.columns[node.feature]
    if sparse is not None:
        spread_column(sparse, node.feature, rows, column)

    cut, gap = node.cut, table.gaps[node.feature]
    left_gap = gap if node.has_gaps & node.missing_left else cut
    if table.is_categorical[node.feature]:
        listed = sample.listed[node.start : node.start + node.n_listed]
        node.missing_left = _mark_sides(
            rows, column, listed, int(gap), scratch.marks, scratch.column
        )
        column, cut, left_gap = scratch.column, 0.0, 0.0
    n_left, as_entry = 0, column.dtype.type
    for order in sample.order:
        n_left = _partition(
            order[node.start : node.stop], column, as_entry(cut), as_entry(left_gap), scratch.rows
        )

    left_is_larger = 2 * n_left > len(rows)
    for side in range(2):
        child = growth.new[side ^ left_is_larger]
        child.start = node.start + n_left if side else node.start
        child.stop = node.stop if side else node.start + n_left
        child.depth, child.seed = node.depth + 1, random_bits(node.seed, side)
        child.id, child.constant = tally.n_nodes + side, node.constant
    tally.n_nodes += 2
    tally.n_new = 2
    if sparse is not None:
        for row in rows[n_left:]:
            sample.node_of[row] = node.start + n_left


@jit(part=True)
def _partition(
    rows: np.ndarray, column: np.ndarray, cut: Any, left_gap: Any, right: np.ndarray
) -> int:
    """Move the left rows to the front, keeping both sides in order; return their number.

    Each row is written to both sides and only one side moves on, so there is no branch to guess.
    """
    n_left = 0
    for i in range(len(rows)):
        row = rows[i]
        entry = column[row]
        rows[unsigned(n_left)] = right[unsigned(i - n_left)] = row
        n_left += (entry <= cut) | (entry == left_gap)
    rest = rows[n_left:]
    for k in range(len(rest)):
        rest[k] = right[k]
    return n_left


@jit(part=True)
def _mark_sides(
    rows: np.ndarray,
    column: np.ndarray,
    left_ranks: np.ndarray,
    gap: int,
    marks: np.ndarray,
    sides: np.ndarray,
) -> bool:
    """Write 0 for each row whose rank is listed and 1 for the others; say if gaps are listed."""
    for rank in left_ranks:
        marks[rank] = True
    for row in rows:
        sides[row] = not marks[unsigned(column[row])]
    gaps_are_listed = marks[gap]
    for rank in left_ranks:
        marks[rank] = False
    return gaps_are_listed


@jit(part=True)
def note_split(
    table: Table, sample: Sample, growth: Growth, scratch: Scratch, sparse: SparseColumns | None
) -> None:
    """Once its children are described, write the parent's test down in terms of X."""
    tally, node = growth.tally[0], growth.new[PARENT]
    test, left = growth.grown[node.id], growth.grown[tally.n_nodes - 2]
    test.left, test.feature, test.missing_left = tally.n_nodes - 2, node.feature, node.missing_left
    if not node.has_gaps:  # gaps at prediction time will follow the majority
        test.missing_left = left.weight > node.weight * (0.5 + 1e-12)
    test.threshold, test.first_code, test.n_codes = node.cut, tally.n_codes, 0

    column, gap = scratch.column, table.gaps[node.feature]
    if sparse is None:
        column = table.columns[node.feature]
    first_level, has_ranks = table.first_levels[node.feature], gap < np.inf
    low, high = table.low[first_level:], table.high[first_level:]
    left_rows = sample.order[0][node.start : left.stop]
    right_rows = sample.order[0][left.stop : node.stop]
    if table.is_categorical[node.feature]:
        against_gaps = right_rows if test.missing_left else left_rows
        codes = growth.codes[tally.n_codes :]
        test.n_codes = _list_categories(against_gaps, column, low, scratch.marks, codes)
        test.threshold = np.nan
        tally.n_codes += test.n_codes
    elif has_ranks or node.has_gaps:
        above = column[right_rows[0]]
        for row in right_rows:
            above = min(above, column[row])
            if has_ranks and above == node.cut + 1:
                break
        if above == gap:
            test.threshold = np.inf
        elif has_ranks:
            test.threshold = _between(high[signed(node.cut)], low[signed(above)])


@jit(part=True)
def _between(below: float, above: float) -> float:
    """The middle, or for neighbouring floats the lower one."""
    middle = below / 2 + above / 2
    return middle if below <= middle < above else below


@jit(part=True)
def _list_categories(
    rows: np.ndarray, column: np.ndarray, levels: np.ndarray, marks: np.ndarray, codes: np.ndarray
) -> int:
    """Write the codes that occur in `rows` to `codes`, and return how many there are."""
    n_codes = 0
    for row in rows:
        rank = unsigned(column[row])
        if not marks[rank]:
            marks[rank], codes[n_codes] = True, levels[rank]
            n_codes += 1
    for row in rows:
        marks[unsigned(column[row])] = False
    return n_codes
