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
from skedu.tree._medians import Chain
from skedu.tree._state import NOTHING, Histogram, Record, Sample, Scratch
from skedu.tree._table import SparseColumns, Table


@jit(part=True)
def search_by_histograms(
    table: Table,
    sample: Sample,
    rules: Record,
    node: Record,
    total: np.ndarray,
    feature_range: tuple[int, int],
    stored: np.ndarray,
    scratch: Scratch,
    histogram: Histogram,
    sparse: SparseColumns | None,
    chain: Chain | None,
) -> None:
    """Give the node its best split among the drawn features that are in `feature_range`."""
    n_drawn = 0
    while n_drawn < draws_wanted(rules, node, len(scratch.undrawn)):
        feature = draw_feature(scratch.undrawn, scratch.picks, node.seed, n_drawn)
        n_drawn += 1
        if not is_worth_trying(node, feature, feature_range):
            continue
        is_categorical = table.is_categorical[feature]
        first_cell, stop_cell = table.first_cells[feature], table.first_cells[feature + 1]
        is_stored = (node.stored != NOTHING) & (first_cell < stop_cell)

        # 1. The lowest and highest rank among the node's rows.
        rows, cells = sample.order[0][node.start : node.stop], histogram.cells
        if is_stored:
            cells = stored[node.stored][first_cell:stop_cell]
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
        bin_of, rank_of_bin, first, stop = scratch.entries, histogram.ascending, low, high + 1
        if not is_stored:
            if high - low > 2 * len(rows):
                bin_of, rank_of_bin = scratch.bin_of, histogram.rank_of_bin
                first, stop = (
                    0,
                    number_bins(scratch.entries[: len(rows)], low, high, bin_of, histogram),
                )
            fill_cells(cells, first, stop, bin_of, sample.lanes, rows)
        first_tabulated = NOTHING
        if not node.is_scalar:
            is_small = (stop - first) * node.n_sums <= 2 * len(rows)
            if is_small or is_categorical or sparse is not None:
                first_tabulated = first
                fill_sums(histogram.sums, first, stop, bin_of, sample, rows, node.n_sums)
            if first_tabulated == NOTHING or chain is not None:
                link_entries(
                    scratch.first_entry, scratch.next_entry, first, stop, bin_of[: len(rows)]
                )
        if sparse is not None and rows[len(rows) - 1] == len(sample.y):
            add_zeros(histogram, node, total, first, stop, bin_of[len(rows) - 1])

        # 3. The best cut of each order: gaps last, then first; or one order for each class.
        has_gaps = high == table.gaps[feature]
        n_orders = (1 if node.is_scalar else node.n_sums) if is_categorical else 1 + has_gaps
        for k in range(n_orders):
            bin_order, least_left = histogram.ascending[first:stop], 1
            if is_categorical:
                n_bins = order_categories(node, histogram, cells, first, stop, k)
                bin_order = histogram.reordered[:n_bins]
            elif k == 1:
                n_bins = order_gaps_first(histogram.reordered, first, stop)
                # Gaps alone on the left would mirror the first order's last cut.
                bin_order, least_left = histogram.reordered[:n_bins], 2
            if node.is_scalar:
                n_left, gain = best_scalar_cut(rules, node, cells, bin_order, least_left)
            else:
                n_left, gain = best_cut(
                    rules,
                    node,
                    total,
                    sample,
                    scratch,
                    histogram,
                    rows,
                    bin_order,
                    least_left,
                    first_tabulated,
                    chain,
                )
            if n_left == 0:
                continue
            node.gain, node.feature, node.draw = gain, feature, n_drawn - 1
            node.has_gaps, node.missing_left = has_gaps, k == 1
            node.cut, node.n_listed = rank_of_bin[bin_order[n_left - 1]], n_left * is_categorical
            for i in range(node.n_listed):
                sample.listed[node.start + i] = rank_of_bin[bin_order[i]]
    put_back(scratch.undrawn, scratch.picks, n_drawn)
