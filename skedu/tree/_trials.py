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
from skedu.tree._tosses import CUT, FALL, TRIED, note_toss, toss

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
    feature_range: tuple[int, int],
    scratch: Scratch,
    tosses: np.ndarray | None,
    sparse: SparseColumns | None,
    chain: Chain | None,
) -> None:
    """Give the node the best of its drawn features' random splits (`tosses`), or of all splits."""
    drawn, draws, entries = scratch.four_features, scratch.four_draws, scratch.quads
    n_features, n_drawn = len(scratch.undrawn), 0
    while n_drawn < draws_wanted(rules, node, n_features):
        # 1. Up to four features. Sparse columns have rows of their own, and so go alone.
        n_trials, most_trials = 0, 4 if sparse is None else 1
        most_draws = rules.max_features if n_drawn < rules.max_features else n_features
        while n_trials < most_trials and n_drawn < most_draws:
            feature = draw_feature(scratch.undrawn, scratch.picks, node.seed, n_drawn)
            drawn[n_trials], draws[n_trials] = feature, n_drawn
            n_trials += is_worth_trying(node, feature, feature_range)
            n_drawn += 1
        if n_trials == 0:
            continue

        # 2. Their entries, side by side.
        rows = sample.order[0][node.start : node.stop]
        low = high = four(0.0)
        if sparse is None:
            low, high = _gather_four(table.columns, drawn, n_trials, rows, entries)
        if sparse is not None:
            n_entries = gather_sparse(sparse, drawn[0], sample.node_of, rows, scratch, chain)
            if n_entries == 1:
                continue
            rows = scratch.rows[:n_entries]
            low, high = _copy_to_quads(scratch.entries[:n_entries], entries)

        # 3. A cut for each, and its gain.
        if tosses is not None:
            has_zeros, own = rows[len(rows) - 1] == len(sample.y), entries[: len(rows)]
            for trial in range(n_trials):
                number, ends = n_features + draws[trial], (low[trial], high[trial])
                toss(table, drawn[trial], node, number, ends, has_zeros, own, tosses, trial)
            cuts = load(tosses, CUT)
            gains = _try_tosses(sample, rules, node, total, rows, scratch, tosses, n_trials, chain)
        else:
            cuts, gains = _try_every_cut(
                sample, rules, node, total, rows, entries, scratch.left_sums
            )

        # 4. The best of them.
        for trial in range(n_trials):
            if low[trial] == high[trial]:
                note_constant(node, drawn[trial])
                continue
            if node.draw == NOTHING:
                node.draw = draws[trial]
            elif draws[trial] >= rules.max_features:
                break
            if gains[trial] > node.gain:
                node.gain, node.feature, node.draw = gains[trial], drawn[trial], draws[trial]
                node.cut, node.has_gaps = cuts[trial], False
                if tosses is not None:
                    note_toss(table, node, rows, entries, tosses, trial, sample.listed)
    put_back(scratch.undrawn, scratch.picks, n_drawn)


@jit(part=True)
def _try_every_cut(
    sample: Sample,
    rules: Record,
    node: Record,
    total: np.ndarray,
    rows: np.ndarray,
    entries: np.ndarray,
    left_sums: np.ndarray,
) -> tuple[Quad, Quad]:
    """Each feature's best cut and its gain. Of equal ones the lowest wins, as in a histogram."""
    best_cuts, best_gains = four(np.inf), four(NO_GAIN)
    for i in range(len(rows)):
        cuts = load(entries, i)
        weight, count, fall = _try(sample, node, total, rows, entries, cuts, left_sums)
        gains = _as_gains(rules, node, weight, count, fall)
        unless_worse = if_at_most(gains, best_gains, smaller(best_cuts, cuts), cuts)
        best_cuts = if_at_most(best_gains, gains, unless_worse, best_cuts)
        best_gains = larger(gains, best_gains)
    return best_cuts, best_gains


@jit(part=True)
def _try_tosses(
    sample: Sample,
    rules: Record,
    node: Record,
    total: np.ndarray,
    rows: np.ndarray,
    scratch: Scratch,
    tosses: np.ndarray,
    n_trials: int,
    chain: Chain | None,
) -> Quad:
    """The gains of the cuts that were tossed, by any criterion."""
    cuts, left_sums = load(tosses, TRIED), scratch.left_sums
    weight, count, fall = _try(sample, node, total, rows, scratch.quads, cuts, left_sums)
    if not has_squared_error(rules.criterion):
        for trial in range(n_trials):
            if chain is not None:
                error = _absolute_error(chain, sample, node, rows, scratch, trial, cuts[trial])
                tosses[FALL, trial] = removable(rules, node) - error
            else:
                tosses[FALL, trial] = removed(
                    rules, node, left_sums[:, trial], total, weight[trial]
                )
        fall = load(tosses, FALL)
    return _as_gains(rules, node, weight, count, fall)


@jit(part=True)
def _as_gains(rules: Record, node: Record, weight_left: Quad, count_left: Quad, fall: Quad) -> Quad:
    """What cuts remove, as whole gains; NO_GAIN where a side would be too small."""
    gains = fall * (FULL_GAIN / removable(rules, node)) + _ROUNDER - _ROUNDER
    room = room_in_leaves(rules, node, weight_left, count_left)
    return if_at_most(0.0, room, smaller(four(FULL_GAIN), gains), NO_GAIN)


@jit(part=True)
def _gather_four(
    columns: np.ndarray, drawn: np.ndarray, n_trials: int, rows: np.ndarray, entries: np.ndarray
) -> tuple[Quad, Quad]:
    """Copy four columns' entries, and return their extremes. Spare trials repeat the last one."""
    last = n_trials - 1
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
def _copy_to_quads(column: np.ndarray, entries: np.ndarray) -> tuple[Quad, Quad]:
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
    """The weight and count on the left of each cut, and the squared error that it removes."""
    lanes = sample.lanes
    weight = count = amount = four(0.0)
    for i in range(len(rows)):
        entry, row = load(entries, i), rows[i]
        weight = weight + if_at_most(entry, cuts, lanes[row, WEIGHT], 0.0)
        count = count + if_at_most(entry, cuts, lanes[row, COUNT], 0.0)
        amount = amount + if_at_most(entry, cuts, lanes[row, SUM], 0.0)
    factor = node.weight / (weight * (node.weight - weight))  # W / (L R)
    if node.is_scalar:
        excess = amount - weight * node.lane_mean
        return weight, count, excess * excess * factor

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
    return weight, count, squares * factor


@jit(part=True)
def _absolute_error(
    chain: Chain,
    sample: Sample,
    node: Record,
    rows: np.ndarray,
    scratch: Scratch,
    trial: int,
    cut: float,
) -> float:
    """What one cut leaves, with its two sides as bins."""
    sides = scratch.bin_of[: len(rows)]
    for i in range(len(rows)):
        sides[i] = scratch.quads[i, trial] > cut
    link_entries(scratch.first_entry, scratch.next_entry, 0, 2, sides)
    absolute_errors(chain, sample, node, rows, _BOTH_SIDES, scratch)
    return chain.errors[0]
