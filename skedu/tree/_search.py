"""Finding a node's best split: draw a feature, count its histogram, cut it, keep the best."""

import numpy as np

from skedu._core.jit import jit
from skedu.tree._columns import gather, gather_sparse
from skedu.tree._cuts import best_cut, best_scalar_cut, order_categories, order_gaps_first
from skedu.tree._features import (
    draw_feature,
    draws_wanted,
    is_worth_trying,
    note_constant,
    put_back,
)
from skedu.tree._histograms import (
    add_zeros,
    ends_in_use,
    extremes,
    fill_cells,
    fill_sums,
    link_entries,
    number_bins,
)
from skedu.tree._medians import Chain, absolute_errors
from skedu.tree._state import NOTHING, Bins, Record, Sample, Scratch
from skedu.tree._table import SparseColumns, Table


@jit(part=True)
def search_by_histograms(
    table: Table,
    sample: Sample,
    rules: Record,
    node: Record,
    total: np.ndarray,
    features: tuple[int, int],
    stored: np.ndarray,
    scratch: Scratch,
    bins: Bins,
    sparse: SparseColumns | None,
    chain: Chain | None,
) -> None:
    """Give the node its best split among the drawn features that are in the range `features`."""
    n_drawn = 0
    while n_drawn < draws_wanted(rules, node, len(scratch.features)):
        feature = draw_feature(scratch.features, scratch.picks, node.seed, n_drawn)
        n_drawn += 1
        if not is_worth_trying(node, feature, features):
            continue
        is_categorical = table.is_categorical[feature]
        first_cell, stop_cell = table.first_cells[feature], table.first_cells[feature + 1]
        is_stored = (node.histogram != NOTHING) & (first_cell < stop_cell)

        # 1. The lowest and highest rank among the node's rows.
        rows, cells = sample.order[0][node.start : node.stop], bins.cells
        if is_stored:
            cells = stored[node.histogram][first_cell:stop_cell]
            low, high = ends_in_use(cells)
        else:
            if sparse is None:
                gather(table.columns[feature], rows, scratch.entries)
            if sparse is not None:
                n_entries = gather_sparse(sparse, feature, sample.node_of, rows, scratch, chain)
                rows = scratch.rows[:n_entries]
            low, high = extremes(scratch.entries, len(rows))
        if low == high:
            note_constant(node, feature)
            continue
        if node.draw == NOTHING:
            node.draw = n_drawn - 1

        # 2. The histogram. A row's bin is its rank, or a closer numbering of the ranks in use.
        bin_of, rank_of_bin, first, stop = scratch.entries, bins.ascending, low, high + 1
        if not is_stored:
            if high - low > 2 * len(rows):
                bin_of, rank_of_bin = scratch.bins, bins.rank_of_bin
                first, stop = 0, number_bins(scratch.entries[: len(rows)], low, high, bin_of, bins)
            fill_cells(cells, first, stop, bin_of, sample.lanes, rows)
        first_tabulated = NOTHING
        if not node.is_scalar:
            is_small = (stop - first) * node.n_sums <= 2 * len(rows)
            if is_small or is_categorical or sparse is not None:
                first_tabulated = first
                fill_sums(bins.sums, first, stop, bin_of, sample, rows, node.n_sums)
            if first_tabulated == NOTHING or chain is not None:
                link_entries(
                    scratch.first_entry, scratch.next_entry, first, stop, bin_of[: len(rows)]
                )
        if sparse is not None and rows[len(rows) - 1] == len(sample.y):
            add_zeros(bins, node, total, first, stop, bin_of[len(rows) - 1])

        # 3. The best cut of each order: gaps last, then first; or one order for each class.
        has_gaps = high == table.gaps[feature]
        n_orders = (1 if node.is_scalar else node.n_sums) if is_categorical else 1 + has_gaps
        for k in range(n_orders):
            order = bins.ascending[first:stop]
            if is_categorical:
                order = bins.reordered[: order_categories(node, bins, cells, first, stop, k)]
            elif k == 1:
                order = bins.reordered[: order_gaps_first(bins.reordered, first, stop)]
            if node.is_scalar:
                n_left = best_scalar_cut(rules, node, cells, order)
            else:
                errors = bins.keys
                if chain is not None:
                    absolute_errors(chain, sample, node, rows, order, scratch)
                    errors = chain.errors
                n_left = best_cut(
                    rules, node, total, sample, scratch, bins, rows, order, first_tabulated, errors
                )
            # Gaps alone on the left mirror the first order's last cut.
            if n_left == 0 or (k == n_left == 1 and not is_categorical):
                continue
            node.feature, node.draw = feature, n_drawn - 1
            node.has_gaps, node.missing_left = has_gaps, k == 1
            node.cut = n_left if is_categorical else rank_of_bin[order[n_left - 1]]
            for i in range(n_left if is_categorical else 0):
                sample.listed[node.start + i] = rank_of_bin[order[i]]
    put_back(scratch.features, scratch.picks, n_drawn)
