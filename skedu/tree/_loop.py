"""The one growth loop behind every tree, forest and booster.

It is the usual recursion, with a list of waiting nodes in place of the call stack::

    DESCRIBE the new nodes: one that is pure, or meets a stopping rule, is a leaf
    SEARCH each of the others for its best split
    let those that gain enough WAIT
    SPLIT a waiting node into two new ones, and repeat

Numba leaves out the code under ``if x is not None`` when the argument x is None, and prunes in no
other case. So the steps test for None in that form, even where an ``else`` would be shorter.
"""

import numpy as np

from skedu._core.jit import jit
from skedu.tree._describing import describe
from skedu.tree._medians import Chain
from skedu.tree._partition import note_split, split
from skedu.tree._search import search_by_histograms
from skedu.tree._state import (
    FULL_GAIN,
    NOTHING,
    PARENT,
    Growth,
    Histogram,
    Record,
    Sample,
    Scratch,
)
from skedu.tree._stored import count_stored, release_histogram
from skedu.tree._table import SparseColumns, Table
from skedu.tree._trials import search_by_trials, suits_trials
from skedu.tree._waiting import has_turn, let_wait, take_next

#: The steps of the loop, at any of which a call can start or end.
DESCRIBE, SEARCH, WAIT, SPLIT, DONE = range(5)


@jit(borrows=True)
def grow(
    step: int,
    feature_range: tuple[int, int],
    table: Table,
    sample: Sample,
    growth: Growth,
    scratch: Scratch,
    histogram: Histogram | None,
    tosses: np.ndarray | None,
    sparse: SparseColumns | None,
    chain: Chain | None,
) -> int:
    """Run the loop from `step` on, and return the step at which it must go on, or DONE.

    Best splits (`histogram`), random ones (`tosses`), `sparse` data and medians (`chain`) are each
    compiled only if they are not None.
    """
    rules, tally, work = growth.rules[0], growth.tally[0], 0.0
    while True:
        new = growth.new[: tally.n_new]
        if step == DESCRIBE:
            describe(sample, growth, scratch.slot_of)
            if len(new) == 2:
                note_split(table, sample, growth, scratch, sparse)
            tally.work_of_search = _work_of_search(rules, new)
            if tally.work_of_search > rules.work_worth_sharing:
                return SEARCH  # for threads to share, each with a range of the features
            work += tally.work_of_search

        if step <= SEARCH:
            _search(feature_range, table, sample, growth, scratch, histogram, tosses, sparse, chain)
            if step == SEARCH:
                return WAIT  # this call was one thread's share

        if step <= WAIT:
            # The smaller child goes last and so first, which keeps the list short.
            for k in range(len(new) - 1, -1, -1):
                if _gains_enough(rules, new[k]):
                    let_wait(rules, tally, growth.waiting, new[k])
                else:
                    release_histogram(tally, growth.free, new[k])

        if tally.n_nodes >= rules.max_nodes or not has_turn(rules, tally, growth.waiting):
            return DONE
        if work > rules.work_in_a_call or not _has_room(growth):
            return SPLIT  # for Python to notice Ctrl-C, and to make room
        take_next(rules, tally, growth.waiting, growth.new, PARENT)
        split(table, sample, growth, scratch, sparse)
        step = DESCRIBE


@jit(part=True)
def _search(
    feature_range: tuple[int, int],
    table: Table,
    sample: Sample,
    growth: Growth,
    scratch: Scratch,
    histogram: Histogram | None,
    tosses: np.ndarray | None,
    sparse: SparseColumns | None,
    chain: Chain | None,
) -> None:
    """Search each open new node in the way that suits it."""
    rules, new, stored = growth.rules[0], growth.new[: growth.tally[0].n_new], growth.stored
    if histogram is not None:
        count_stored(table, sample, new, stored, feature_range, histogram.cells)
    for k in range(len(new)):
        node, total = new[k], growth.totals[k]
        if not node.is_open:
            continue
        if histogram is None or (sparse is None and suits_trials(rules, node)):
            search_by_trials(
                table, sample, rules, node, total, feature_range, scratch, tosses, sparse, chain
            )
        elif histogram is not None:
            search_by_histograms(
                table,
                sample,
                rules,
                node,
                total,
                feature_range,
                stored,
                scratch,
                histogram,
                sparse,
                chain,
            )


@jit(part=True)
def _gains_enough(rules: Record, node: Record) -> bool:
    decrease = (node.gain + 1) / FULL_GAIN * node.impurity * node.weight
    return (node.gain >= 0) & (decrease >= rules.min_decrease * rules.root_weight)


@jit(part=True)
def _work_of_search(rules: Record, new: np.ndarray) -> float:
    """About how many values it will visit."""
    n_open, n_rows = 0, 0.0
    for node in new:
        n_open += node.is_open
        n_rows += node.is_open * (node.stop - node.start)
    if new[0].stored != NOTHING:  # then only one node is counted, and quickly
        n_rows += rules.stored_share * ((new[0].stop - new[0].start) / 2 - n_rows)
    return n_open * rules.work_for_a_node + n_rows * rules.work_for_a_row


@jit(part=True)
def _has_room(growth: Growth) -> bool:
    """Whether the arrays can take the outcome of one more split."""
    rules, tally = growth.rules[0], growth.tally[0]
    return (
        (tally.n_nodes + 2 <= len(growth.grown))
        & (tally.n_waiting < len(growth.waiting))
        & (tally.n_codes + rules.most_categories <= len(growth.codes))
        & ((tally.n_free > 0) | (rules.stored_share == 0))
    )
