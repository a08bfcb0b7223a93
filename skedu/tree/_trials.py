"""Finding a split by trial: put a cut in each of four features, and add up the rows on its left.

A random split is one trial. In a node of a few rows, trying every row's value as the cut is also
the quickest way to the best split.
"""

import numpy as np

from skedu._core.jit import jit
from skedu.tree._columns import gather_sparse
from skedu.tree._criteria import has_squared_error, removable, removed, room_in_leaves
from skedu.tree._features import (
    draw_feature,
    draws_wanted,
    is_worth_trying,
    note_constant,
    put_back,
)
from skedu.tree._histograms import link_entries
from skedu.tree._medians import Chain, absolute_errors
from skedu.tree._quads import Quad, add_to, four, if_at_most, larger, load, quad, smaller, store
from skedu.tree._state import (
    COUNT,
    FULL_GAIN,
    NO_GAIN,
    NOTHING,
    SUM,
    WEIGHT,
    Record,
    Sample,
    Scratch,
)
from skedu.tree._table import SparseColumns, Table
from skedu.tree._tosses import GAIN, TRIED, note_toss, toss

MOST_ROWS_FOR_TRIALS = 24
_ROUNDER = 1.5 * 2.0**52  # adding this leaves no room for a fraction
_BOTH_SIDES = np.arange(2, dtype=np.uint32)


@jit(part=True)
def suits_trials(rules: Record, node: Record) -> bool:
    """Whether trials are quicker than histograms, although they grow as the square of the rows."""
    return (node.stop - node.start) * (2 - node.is_scalar) <= rules.most_rows_for_trials


@jit(part=True)
def search_by_trials(
    table: Table,
    sample: Sample,
    rules: Record,
    node: Record,
    total: np.ndarray,
    features: tuple[int, int],
    scratch: Scratch,
    tosses: np.ndarray | None,
    sparse: SparseColumns | None,
    chain: Chain | None,
) -> None:
    """Give the node the best of its drawn features' random splits (`tosses`), or of all splits."""
    drawn, draws, entries = scratch.four_features, scratch.four_draws, scratch.quads
    n_features, n_drawn = len(scratch.features), 0
    while n_drawn < draws_wanted(rules, node, n_features):
        # 1. Up to four features. Sparse columns have rows of their own, and so go alone.
        n_lanes, most_lanes = 0, 4 if sparse is None else 1
        most_draws = rules.max_features if n_drawn < rules.max_features else n_features
        while n_lanes < most_lanes and n_drawn < most_draws:
            feature = draw_feature(scratch.features, scratch.picks, node.seed, n_drawn)
            drawn[n_lanes], draws[n_lanes] = feature, n_drawn
            n_lanes += is_worth_trying(node, feature, features)
            n_drawn += 1
        if n_lanes == 0:
            continue

        # 2. Their entries, side by side.
        rows = sample.order[0][node.start : node.stop]
        low = high = four(0.0)
        if sparse is None:
            low, high = _gather_four(table.columns, drawn, n_lanes, rows, entries)
        if sparse is not None:
            rows = scratch.rows[
                : gather_sparse(sparse, drawn[0], sample.node_of, rows, scratch, chain)
            ]
            if len(rows) == 1:
                continue
            low, high = _copy_to_lanes(scratch.entries[: len(rows)], entries)

        # 3. A cut for each, and its gain.
        cuts, gains = low, four(NO_GAIN)
        if tosses is not None:
            for lane in range(n_lanes):
                ends = low[lane], high[lane]
                has_zeros = rows[len(rows) - 1] == len(sample.y)
                seed = n_features + draws[lane]
                toss(
                    table,
                    drawn[lane],
                    node,
                    seed,
                    ends,
                    has_zeros,
                    entries[: len(rows)],
                    tosses,
                    lane,
                )
        for i in range(1 if tosses is not None else len(rows)):
            tried = load(entries, i)
            if tosses is not None:
                tried = load(tosses, TRIED)
            weight, count, squares = _try(
                sample, node, total, rows, entries, tried, scratch.left_sums
            )
            found = squares * node.weight / (weight * (node.weight - weight))
            if tosses is not None and not has_squared_error(rules.criterion):
                for lane in range(n_lanes):
                    if chain is None:
                        left = scratch.left_sums[:, lane]
                        tosses[GAIN, lane] = removed(rules, node, left, total, weight[lane])
                    if chain is not None:
                        error = _absolute_error(
                            chain, sample, node, rows, scratch, lane, tried[lane]
                        )
                        tosses[GAIN, lane] = removable(rules, node) - error
                found = load(tosses, GAIN)
            found = found * (FULL_GAIN / removable(rules, node)) + _ROUNDER - _ROUNDER
            found = if_at_most(0.0, room_in_leaves(rules, node, weight, count), found, NO_GAIN)
            # Of equally good cuts the lowest wins, as in a histogram.
            cuts = if_at_most(
                gains, found, if_at_most(found, gains, smaller(cuts, tried), tried), cuts
            )
            gains = larger(found, gains)

        # 4. The best of them.
        gains = smaller(gains, four(FULL_GAIN))
        for lane in range(n_lanes):
            if low[lane] == high[lane]:
                note_constant(node, drawn[lane])
                continue
            if node.draw == NOTHING:
                node.draw = draws[lane]
            elif draws[lane] >= rules.max_features:
                break
            if gains[lane] > node.gain:
                node.gain, node.feature, node.draw = gains[lane], drawn[lane], draws[lane]
                node.cut, node.has_gaps = cuts[lane], False
                if tosses is not None:
                    note_toss(table, node, rows, entries, tosses, lane, sample.listed)
    put_back(scratch.features, scratch.picks, n_drawn)


@jit(part=True)
def _gather_four(
    columns: np.ndarray, drawn: np.ndarray, n_lanes: int, rows: np.ndarray, entries: np.ndarray
) -> tuple[Quad, Quad]:
    """Copy four columns' entries, and return their extremes. Spare lanes repeat the last one."""
    last = n_lanes - 1
    a, b = columns[drawn[0]], columns[drawn[min(1, last)]]
    c, d = columns[drawn[min(2, last)]], columns[drawn[last]]
    low, high = four(np.inf), four(-np.inf)
    for i in range(len(rows)):
        row = rows[i]
        entry = quad(float(a[row]), float(b[row]), float(c[row]), float(d[row]))
        store(entries, i, entry)
        low, high = smaller(entry, low), larger(entry, high)
    return low, high


@jit(part=True)
def _copy_to_lanes(column: np.ndarray, entries: np.ndarray) -> tuple[Quad, Quad]:
    low, high = four(np.inf), four(-np.inf)
    for i in range(len(column)):
        entry = four(float(column[i]))
        store(entries, i, entry)
        low, high = smaller(entry, low), larger(entry, high)
    return low, high


@jit(part=True)
def _try(
    sample: Sample,
    node: Record,
    total: np.ndarray,
    rows: np.ndarray,
    entries: np.ndarray,
    cuts: Quad,
    left_sums: np.ndarray,
) -> tuple[Quad, Quad, Quad]:
    """The weight and count on the left of each cut, and the s² of `_criteria`."""
    lanes = sample.lanes
    weight = count = amount = four(0.0)
    for i in range(len(rows)):
        entry, row = load(entries, i), rows[i]
        weight = weight + if_at_most(entry, cuts, lanes[row, WEIGHT], 0.0)
        count = count + if_at_most(entry, cuts, lanes[row, COUNT], 0.0)
        amount = amount + if_at_most(entry, cuts, lanes[row, SUM], 0.0)
    if node.is_scalar:
        excess = amount - weight * node.lane_mean
        return weight, count, excess * excess

    for slot in range(node.n_sums):
        store(left_sums, slot, four(0.0))
    for o in range(sample.slots.shape[1]):
        for i in range(len(rows)):
            amount = if_at_most(load(entries, i), cuts, sample.amounts[rows[i], o], 0.0)
            add_to(left_sums, sample.slots[rows[i], o], amount)
    squares, share = four(0.0), weight / node.weight
    for slot in range(node.n_sums):
        excess = load(left_sums, slot) - share * total[slot]
        squares = squares + excess * excess
    return weight, count, squares


@jit(part=True)
def _absolute_error(
    chain: Chain,
    sample: Sample,
    node: Record,
    rows: np.ndarray,
    scratch: Scratch,
    lane: int,
    cut: float,
) -> float:
    """What one cut leaves, with its two sides as bins."""
    sides = scratch.bins[: len(rows)]
    for i in range(len(rows)):
        sides[i] = scratch.quads[i, lane] > cut
    link_entries(scratch.first_entry, scratch.next_entry, 0, 2, sides)
    absolute_errors(chain, sample, node, rows, _BOTH_SIDES, scratch)
    return chain.errors[0]
