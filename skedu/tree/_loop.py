"""The one growth loop behind every tree, forest and booster.

The lecture's recursion, with a list of waiting nodes in place of the call stack::

    describe the new nodes: one that is pure, or meets a stopping rule, is a leaf
    find the best split of each of the others, and let them wait
    split a waiting node into two new ones, and repeat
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
    Bins,
    Growth,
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
    features: tuple[int, int],
    table: Table,
    sample: Sample,
    growth: Growth,
    scratch: Scratch,
    bins: Bins | None,
    tosses: np.ndarray | None,
    sparse: SparseColumns | None,
    chain: Chain | None,
) -> int:
    """Run the loop from `step` on, and return the step at which it must go on, or DONE.

    It stops before a SEARCH that is worth sharing among threads, each of which then does only
    that step, for its range of `features`. It stops before a SPLIT when it needs more room, and
    now and then so that Ctrl-C gets through.

    Best splits (`bins`), random ones (`tosses`), `sparse` data and medians (`chain`) are each
    compiled only if they are not None.
    """
    rules, work = growth.settings[0], 0.0
    while True:
        new = growth.new[: rules.n_new]
        if step == DESCRIBE:
            describe(sample, growth, scratch.slot_of)
            if len(new) == 2:
                note_split(table, sample, growth, scratch, sparse)
            rules.work_of_search = _work_of_search(rules, new)
            if rules.work_of_search > rules.work_worth_sharing:
                return SEARCH
            work += rules.work_of_search

        if step <= SEARCH:
            if bins is not None:
                count_stored(table, sample, new, growth.histograms, features, bins.cells)
            for k in range(len(new)):
                node, total = new[k], growth.totals[k]
                if not node.is_open:
                    continue
                if bins is None or (sparse is None and suits_trials(rules, node)):
                    search_by_trials(
                        table, sample, rules, node, total, features, scratch, tosses, sparse, chain
                    )
                elif bins is not None:
                    stored = growth.histograms
                    search_by_histograms(
                        table,
                        sample,
                        rules,
                        node,
                        total,
                        features,
                        stored,
                        scratch,
                        bins,
                        sparse,
                        chain,
                    )
            if step == SEARCH:
                return WAIT

        if step <= WAIT:
            # The smaller child goes last and so first, which keeps the list short.
            for k in range(len(new) - 1, -1, -1):
                if _gains_enough(rules, new[k]):
                    let_wait(rules, growth.waiting, new[k])
                else:
                    release_histogram(rules, growth.free, new[k])

        if rules.n_nodes >= rules.max_nodes or not has_turn(rules, growth.waiting):
            return DONE
        if work > rules.work_in_a_call or not _has_room(rules, growth):
            return SPLIT
        take_next(rules, growth.waiting, growth.new, PARENT)
        split(table, sample, growth, scratch, sparse)
        step = DESCRIBE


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
    if new[0].histogram != NOTHING:  # then only one node is counted, and quickly
        n_rows += rules.stored_share * ((new[0].stop - new[0].start) / 2 - n_rows)
    return n_open * rules.work_for_a_node + n_rows * rules.work_for_a_row


@jit(part=True)
def _has_room(rules: Record, growth: Growth) -> bool:
    """Whether the arrays can take the outcome of one more split."""
    return (
        (rules.n_nodes + 2 <= len(growth.grown))
        & (rules.n_waiting < len(growth.waiting))
        & (rules.n_codes + rules.most_categories <= len(growth.codes))
        & ((rules.n_free > 0) | (rules.stored_share == 0))
    )
