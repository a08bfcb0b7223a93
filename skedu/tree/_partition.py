"""Carrying out a split: the node's rows are rearranged into those of two new children."""

import numpy as np

from skedu._core.jit import jit
from skedu.tree._histograms import spread_column
from skedu.tree._primitives import random_bits, signed, unsigned
from skedu.tree._state import FULL_GAIN, NOTHING, Record, Sample
from skedu.tree._table import SparseRanks, Table


@jit(borrows=True)
def split(
    table: Table,
    sample: Sample,
    settings: np.ndarray,
    nodes: np.ndarray,
    first: int,
    stop: int,
    left_ranks: np.ndarray,
    codes: np.ndarray,
    spare: np.ndarray,
    marks: np.ndarray,
    sparse: SparseRanks | None,
) -> tuple[int, int]:
    """Split the nodes that gain enough; return the tree's new size and how many rows moved."""
    rules, n_rows = settings[0], 0
    for i in range(first, stop):
        node = nodes[i]
        decrease = (node.gain + 1) / FULL_GAIN * node.impurity * node.weight / nodes[0].weight
        if node.gain < 0 or decrease < rules.min_decrease:
            continue
        rows = sample.order[0][node.start : node.stop]
        column = spare[1]
        if sparse is None:
            column = table.ranks[node.feature]
        if sparse is not None:
            spread_column(sparse, node.feature, rows, column)
        start, end = table.offsets[node.feature], table.offsets[node.feature + 1]
        low, high, gap = table.low[start:end], table.high[start:end], end - start - 1

        is_categorical = table.is_categorical[node.feature]
        sides, cut, left_gap = column, signed(node.cut), gap if node.missing_left else NOTHING
        if is_categorical:
            sides, cut, left_gap = spare[1], 0, NOTHING
            listed = left_ranks[node.start : node.start + node.cut]
            node.missing_left |= _mark_sides(rows, column, listed, gap, marks, sides)
        for order in sample.order:
            n_left, next_rank = _partition(
                order[node.start : node.stop], sides, cut, left_gap, spare
            )

        node.first_code, node.n_codes = rules.n_codes, 0
        if is_categorical:
            against_gaps = rows[n_left:] if node.missing_left else rows[:n_left]
            _list_categories(node, against_gaps, column, low, marks, codes)
            rules.n_codes += node.n_codes
        else:
            node.threshold = _threshold(node.threshold, high[cut], low[next_rank])

        node.left = rules.n_nodes
        rules.n_nodes += 2
        n_rows += len(rows)
        for side in range(2):
            child = nodes[node.left + side]
            child.start = node.start + n_left if side else node.start
            child.stop = node.stop if side else node.start + n_left
            child.depth, child.seed = node.depth + 1, random_bits(node.seed, side)
            child.parent, child.histogram = i, node.histogram
            if sparse is not None:
                for row in sample.order[0][child.start : child.stop]:
                    sample.node_of[row] = node.left + side
    return rules.n_nodes, n_rows


@jit(part=True)
def _partition(
    rows: np.ndarray, column: np.ndarray, cut: int, left_gap: int, spare: np.ndarray
) -> tuple[int, int]:
    """Move the left rows to the front, in order; return their number and the next rank up.

    Each row is written to both sides and only one side moves on, so there is no branch to guess.
    """
    left, right = spare[0], spare[2]
    n_left = n_right = 0
    for row in rows:
        goes_left = (column[row] <= cut) | (column[row] == left_gap)
        left[unsigned(n_left)] = right[unsigned(n_right)] = row
        n_left += goes_left
        n_right += 1 - goes_left
    for k in range(n_left):
        rows[k] = left[k]
    next_rank, rest = column[right[0]], rows[n_left:]
    for k in range(n_right):
        rest[k] = right[k]
        next_rank = min(next_rank, column[right[k]])
    return n_left, signed(next_rank)


@jit(part=True)
def _threshold(drawn: float, below: float, above: float) -> float:
    """A value with ``below <= value < above``: the one drawn at random, or else the middle."""
    if np.isnan(above):  # only gaps go right
        return np.inf
    if below <= drawn < above:
        return drawn
    middle = below / 2 + above / 2
    return middle if below <= middle < above else below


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
        sides[row] = not marks[column[row]]
    gaps_are_listed = marks[gap]
    for rank in left_ranks:
        marks[rank] = False
    return gaps_are_listed


@jit(part=True)
def _list_categories(
    node: Record,
    rows: np.ndarray,
    column: np.ndarray,
    levels: np.ndarray,
    marks: np.ndarray,
    codes: np.ndarray,
) -> None:
    """Note the codes that occur in `rows`, tagged so that one sort will order every list."""
    for row in rows:
        if not marks[column[row]]:
            marks[column[row]] = True
            codes[node.first_code + node.n_codes] = node.first_code << 32 | int(levels[column[row]])
            node.n_codes += 1
    for row in rows:
        marks[column[row]] = False
