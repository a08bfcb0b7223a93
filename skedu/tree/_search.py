"""Finding each node's best split: draw a feature, count its histogram, cut it, keep the best."""

import numpy as np

from skedu._core.jit import jit
from skedu.tree._cuts import (
    best_cut,
    best_scalar_cut,
    draw_subset,
    draw_threshold,
    order_categories,
)
from skedu.tree._histograms import (
    add_zeros,
    extremes,
    fill_cells,
    fill_sums,
    gather,
    gather_sparse,
    link_entries,
    number_bins,
    spread_column,
)
from skedu.tree._medians import Chain, absolute_errors
from skedu.tree._primitives import random_bits, random_share
from skedu.tree._state import (
    COUNT,
    ENTROPY,
    FULL_GAIN,
    GINI,
    NOTHING,
    POISSON,
    Record,
    Sample,
    Scratch,
)
from skedu.tree._table import SparseRanks, Table


@jit(borrows=True)
def search(
    table: Table,
    sample: Sample,
    settings: np.ndarray,
    batch: np.ndarray,
    values: np.ndarray,
    first_id: int,
    is_mine: np.ndarray,
    stored: np.ndarray,
    left_ranks: np.ndarray,
    scratch: Scratch,
    sparse: SparseRanks | None,
    chain: Chain | None,
) -> None:
    """Give each open node of `batch` its best split among the features that are this thread's.

    Code for `sparse` data and for medians (`chain`) is compiled only if they are not None.
    """
    rules, n_features = settings[0], len(is_mine)
    for i in range(len(batch)):
        node = batch[i]
        if not node.is_open:
            continue
        node_rows = sample.order[0][node.start : node.stop]
        _load_totals(rules, node, values[first_id + i], scratch.total)
        n_drawn = 0
        # The search goes past `max_features` for as long as it has met only constant columns.
        while n_drawn < (n_features if node.draw == NOTHING else rules.max_features):
            feature = _draw_feature(scratch, node.seed, n_drawn)
            n_drawn += 1
            if not is_mine[feature]:
                continue
            levels = table.high[table.offsets[feature] : table.offsets[feature + 1]]
            is_categorical = table.is_categorical[feature]

            # 1. The ranks of the node's rows in this column, unless its histogram is stored.
            rows, cells = node_rows, scratch.cells
            if node.histogram != NOTHING:
                cells = stored[node.histogram][table.offsets[feature] : table.offsets[feature + 1]]
                low, high = _ends_in_use(cells)
            else:
                if sparse is None:
                    gather(table.ranks[feature], rows, scratch.ranks)
                if sparse is not None:
                    if chain is None:
                        n = gather_sparse(sparse, feature, sample, first_id + i, rows, scratch)
                        rows = scratch.rows[:n]
                    else:
                        spread_column(sparse, feature, rows, scratch.rows)
                        gather(scratch.rows, rows, scratch.ranks)
                low, high = extremes(scratch.ranks, len(rows))
            if low == high:
                continue
            if node.draw == NOTHING:
                node.draw = n_drawn - 1

            # 2. A bin for each row: its side of a random split, its rank, or a closer numbering.
            bins, rank_of_bin, first, stop = scratch.ranks, scratch.ascending, low, high + 1
            threshold, cut, missing_left = np.nan, 0, False
            if rules.random_splits:
                bins, first, stop = scratch.bins, 0, 2
                seed = random_bits(node.seed, n_features + n_drawn + 2)
                if is_categorical:
                    draw_subset(scratch, len(rows), seed)
                else:
                    threshold, cut, missing_left = draw_threshold(
                        scratch, len(rows), levels, low, high, seed
                    )
            elif node.histogram == NOTHING and high - low > 2 * len(rows):
                bins, rank_of_bin = scratch.bins, scratch.rank_of_bin
                first, stop = 0, number_bins(scratch, len(rows), low, high)

            # 3. The histogram.
            first_tabulated = NOTHING
            if node.histogram == NOTHING:
                fill_cells(cells, first, stop, bins, sample.lanes, rows)
            if not node.is_scalar:
                is_small = (stop - first) * node.n_sums <= 2 * len(rows)
                if is_small or is_categorical or sparse is not None:
                    first_tabulated = first
                    fill_sums(scratch.sums, first, stop, bins, sample, rows, node.n_sums)
                if first_tabulated == NOTHING or chain is not None:
                    link_entries(scratch, first, stop, bins, len(rows))
            if sparse is not None and rows[len(rows) - 1] == len(sample.y):
                add_zeros(scratch, node, first, stop, bins[len(rows) - 1])

            # 4. The best cut of each order: gaps last, then first; or one order for each class.
            has_gaps = high == len(levels) - 1
            n_orders = 2 if has_gaps else 1
            if is_categorical:
                n_orders = 1 if node.is_scalar else node.n_sums
            for k in range(1 if rules.random_splits else n_orders):
                order = scratch.ascending[first:stop]
                if is_categorical and not rules.random_splits:
                    order = scratch.reordered[
                        : order_categories(node, scratch, cells, first, stop, k)
                    ]
                elif k == 1:
                    order = scratch.reordered[: _order_last_first(scratch, first, stop)]
                if node.is_scalar:
                    n_left = best_scalar_cut(rules, node, cells, order)
                else:
                    errors = scratch.keys
                    if chain is not None:
                        absolute_errors(chain, sample, node, rows, order, scratch)
                        errors = chain.errors
                    n_left = best_cut(
                        rules, node, sample, scratch, rows, order, first_tabulated, errors
                    )
                # Gaps alone on the left mirror the first order's last cut.
                if n_left == 0 or (k == n_left == 1 and not is_categorical):
                    continue
                node.feature, node.draw, node.threshold = feature, n_drawn - 1, threshold
                if has_gaps:
                    node.missing_left = missing_left or (k == 1 and not is_categorical)
                else:  # gaps at prediction time will follow the majority
                    node.missing_left = node.weight_left > node.weight * (0.5 + 1e-12)
                if not rules.random_splits:
                    _note_cut(node, order[:n_left], rank_of_bin, is_categorical, left_ranks)
                elif is_categorical:
                    _note_subset(node, scratch, len(rows), left_ranks)
                else:
                    node.cut = cut
            if node.gain == FULL_GAIN:
                break

        for k in range(n_drawn):
            scratch.features[scratch.picks[k]] = scratch.picks[k]


@jit(part=True)
def _load_totals(rules: Record, node: Record, value: np.ndarray, total: np.ndarray) -> None:
    """The node's sum for each slot: a class's weight, or an output's total about its centre."""
    n = 0
    for entry in value:
        if rules.criterion == GINI or rules.criterion == ENTROPY:
            total[n] = entry
            n += entry > 0
        else:
            total[n] = entry * node.weight if rules.criterion == POISSON else 0.0
            n += 1


@jit(part=True)
def _draw_feature(scratch: Scratch, seed: int, n_drawn: int) -> int:
    """One step of a Fisher-Yates shuffle. Seeds 0 and 1 of the stream are the children's."""
    features = scratch.features
    pick = n_drawn + int(random_share(seed, n_drawn + 2) * (len(features) - n_drawn))
    feature = features[pick]
    features[pick], scratch.picks[n_drawn] = features[n_drawn], pick
    return feature


@jit(part=True)
def _ends_in_use(cells: np.ndarray) -> tuple[int, int]:
    low, high = 0, len(cells) - 1
    while cells[low, COUNT] == 0:
        low += 1
    while cells[high, COUNT] == 0:
        high -= 1
    return low, high


@jit(part=True)
def _order_last_first(scratch: Scratch, first: int, stop: int) -> int:
    scratch.reordered[0] = stop - 1
    for k in range(1, stop - first):
        scratch.reordered[k] = first + k - 1
    return stop - first


@jit(part=True)
def _note_cut(
    node: Record,
    left_bins: np.ndarray,
    rank_of_bin: np.ndarray,
    is_categorical: bool,
    left_ranks: np.ndarray,
) -> None:
    if is_categorical:
        node.cut = len(left_bins)
        for k in range(len(left_bins)):
            left_ranks[node.start + k] = rank_of_bin[left_bins[k]]
    else:
        node.cut = rank_of_bin[left_bins[len(left_bins) - 1]]


@jit(part=True)
def _note_subset(node: Record, scratch: Scratch, n: int, left_ranks: np.ndarray) -> None:
    node.cut = 0
    for i in range(n):
        left_ranks[node.start + node.cut] = scratch.ranks[i]
        node.cut += scratch.bins[i] == 0


@jit(borrows=True)
def keep_better(
    table: Table,
    max_features: int,
    batch: np.ndarray,
    left_ranks: np.ndarray,
    rivals: np.ndarray,
    rival_ranks: np.ndarray,
) -> None:
    """Merge another thread's splits into `batch`, as if one search had drawn every feature."""
    for i in range(len(batch)):
        node, rival = batch[i], rivals[i]
        if rival.draw == NOTHING:
            continue
        both_count = max(node.draw, rival.draw) < max_features
        if node.draw == NOTHING or (
            rival.gain > node.gain
            if both_count and rival.gain != node.gain
            else rival.draw < node.draw
        ):
            batch[i] = rival
            if rival.gain >= 0 and table.is_categorical[rival.feature]:
                for k in range(rival.start, rival.start + rival.cut):
                    left_ranks[k] = rival_ranks[k]
