"""Adding up a node's rows by their rank in one column, which takes the place of sorting."""

from typing import Any

import numpy as np

from skedu._core.jit import jit
from skedu._core.prefetch import prefetch
from skedu.tree._primitives import add_lanes, signed, unsigned
from skedu.tree._state import COUNT, NOTHING, SUM, WEIGHT, Record, Sample, Scratch
from skedu.tree._table import SparseRanks

#: Up to this many entries, comparing all pairs is the quickest way to number them in order.
_FEW_ENTRIES = 24
#: `fill_cells` needs room for three more copies of up to this many cells.
CROWDED_BINS = 256
_ROWS_AHEAD = 16


@jit(part=True)
def gather(column: np.ndarray, rows: np.ndarray, ranks: np.ndarray) -> None:
    """Copy the ranks of a node's rows out of a dense column."""
    for i in range(len(rows)):
        ranks[i] = column[rows[i]]


@jit(part=True)
def gather_sparse(
    sparse: SparseRanks,
    feature: int,
    sample: Sample,
    node_id: int,
    rows: np.ndarray,
    scratch: Scratch,
) -> int:
    """List the node's stored entries, and one more for all its zeros; return how many."""
    start, stop = sparse.pointers[feature], sparse.pointers[feature + 1]
    n = 0
    if 16 * len(rows) < stop - start:
        for row in rows:
            k = position_of(row, sparse.rows, start, stop)
            scratch.rows[n], scratch.ranks[n] = row, sparse.ranks[k]
            n += sparse.rows[k] == row
    else:
        for k in range(unsigned(start), unsigned(stop)):
            scratch.rows[n], scratch.ranks[n] = sparse.rows[k], sparse.ranks[k]
            n += sample.node_of[sparse.rows[k]] == node_id
    scratch.rows[n], scratch.ranks[n] = len(sample.y), sparse.zero_rank[feature]
    return n + (n < len(rows))


@jit(part=True)
def spread_column(sparse: SparseRanks, feature: int, rows: np.ndarray, column: np.ndarray) -> None:
    """Make one sparse column dense, as far as `rows` are concerned."""
    for row in rows:
        column[row] = sparse.zero_rank[feature]
    for k in range(sparse.pointers[feature], sparse.pointers[feature + 1]):
        column[sparse.rows[k]] = sparse.ranks[k]


@jit(part=True)
def position_of(value: Any, ascending: np.ndarray, start: int, stop: int) -> int:
    """Where `value` is in ``ascending[start:stop]``, if anywhere, by bisection."""
    position, size = signed(start), signed(stop - start)
    while size > 1:
        half = size >> 1
        position += half * (ascending[unsigned(position + half)] <= value)
        size -= half
    return position


@jit(part=True)
def extremes(ranks: np.ndarray, n: int) -> tuple[int, int]:
    """The lowest and the highest of the first n ranks."""
    low = high = ranks[0]
    for i in range(n):
        low, high = min(low, ranks[i]), max(high, ranks[i])
    return signed(low), signed(high)


@jit(part=True)
def number_bins(scratch: Scratch, n: int, low: int, high: int) -> int:
    """Give the n entries bins in the order of their ranks, with few unused; return how many."""
    ranks, bins, rank_of_bin = scratch.ranks, scratch.bins, scratch.rank_of_bin
    n_bins = 0
    if n <= _FEW_ENTRIES:
        for i in range(n):
            lower = 0
            for j in range(n):
                lower += ranks[j] < ranks[i]
            bins[i] = lower
            n_bins = max(n_bins, lower + 1)
    else:
        # Set one bit for each rank: its bin is the number of bits set before it. Where that
        # bitmap would be too long, number the leading digits first, then six more bits a round.
        bitmap, before = scratch.bitmap, scratch.bits_before
        shift = 0
        while (high - low) >> shift > 256 * n:
            shift += 6
        for i in range(n):
            bins[i] = (ranks[i] - low) >> shift
        n_words = ((high - low) >> shift >> 6) + 1
        while True:
            for word in range(n_words):
                bitmap[word] = 0
            for i in range(n):
                bitmap[unsigned(bins[i] >> 6)] |= 1 << (bins[i] & 63)
            n_bins = 0
            for word in range(n_words):
                before[word] = n_bins
                n_bins += _count_bits(bitmap[word])
            for i in range(n):
                place = unsigned(bins[i] >> 6)
                bins[i] = before[place] + _count_bits(bitmap[place] & ~(-1 << (bins[i] & 63)))
            if shift == 0:
                break
            shift, n_words = shift - 6, n_bins
            for i in range(n):
                bins[i] = bins[i] << 6 | (ranks[i] - low) >> shift & 63
    for i in range(n):
        rank_of_bin[bins[i]] = ranks[i]
    return n_bins


@jit(part=True)
def _count_bits(word: Any) -> Any:
    """The compiler knows this idiom, and uses the processor's own instruction."""
    x = unsigned(word)
    x -= (x >> unsigned(1)) & unsigned(0x5555555555555555)
    x = (x & unsigned(0x3333333333333333)) + ((x >> unsigned(2)) & unsigned(0x3333333333333333))
    x = (x + (x >> unsigned(4))) & unsigned(0x0F0F0F0F0F0F0F0F)
    return signed((x * unsigned(0x0101010101010101)) >> unsigned(56))


@jit(part=True)
def fill_cells(
    cells: np.ndarray, first: int, stop: int, bins: np.ndarray, lanes: np.ndarray, rows: np.ndarray
) -> None:
    """Add up the rows' lanes in the cells from `first` to `stop`.

    An addition must wait for the last one to the same cell. So where rows crowd into few cells,
    they take turns at four copies of them.
    """
    n_bins = stop - first
    spacing = n_bins if 8 * n_bins <= len(rows) and n_bins <= CROWDED_BINS else 0
    for b in range(unsigned(first), unsigned(stop + 3 * spacing)):
        cells[b, 0] = cells[b, 1] = cells[b, 2] = cells[b, 3] = 0.0
    for i in range(len(rows)):
        add_lanes(cells, bins[i] + (i & 3) * spacing, lanes, rows[i])
    for b in range(first, first + spacing):
        for copy in range(1, 4):
            add_lanes(cells, b, cells, b + copy * spacing)


@jit(part=True)
def fill_sums(
    sums: np.ndarray,
    first: int,
    stop: int,
    bins: np.ndarray,
    sample: Sample,
    rows: np.ndarray,
    n_sums: int,
) -> None:
    """Tabulate each bin's sum for each class or output, at ``(bin - first) * n_sums + slot``."""
    for k in range((stop - first) * n_sums):
        sums[k] = 0.0
    for o in range(sample.slots.shape[1]):
        for i in range(len(rows)):
            place = (bins[i] - first) * n_sums + sample.slots[rows[i], o]
            sums[unsigned(place)] += sample.amounts[rows[i], o]


@jit(part=True)
def link_entries(scratch: Scratch, first: int, stop: int, bins: np.ndarray, n: int) -> None:
    """Chain each bin's entries, where a table of sums would be mostly empty."""
    for b in range(unsigned(first), unsigned(stop)):
        scratch.first_entry[b] = NOTHING
    for i in range(n):
        scratch.next_entry[i] = scratch.first_entry[bins[i]]
        scratch.first_entry[bins[i]] = i


@jit(part=True)
def add_zeros(scratch: Scratch, node: Record, first: int, stop: int, zero_bin: int) -> None:
    """A sparse column's zeros are whatever its stored entries leave of the node."""
    cells, n_sums = scratch.cells, node.n_sums
    weight, count, total = node.weight, node.count, node.weight * node.lane_mean
    for b in range(first, stop):
        weight, count = weight - cells[b, WEIGHT], count - cells[b, COUNT]
        total -= cells[b, SUM]
    cells[zero_bin, WEIGHT] += weight
    cells[zero_bin, COUNT] += count
    cells[zero_bin, SUM] += total
    for k in range(0 if node.is_scalar else n_sums):
        rest = scratch.total[k]
        for b in range(stop - first):
            rest -= scratch.sums[b * n_sums + k]
        scratch.sums[(zero_bin - first) * n_sums + k] += rest


@jit(borrows=True)
def store_histograms(
    ranks: np.ndarray,
    offsets: np.ndarray,
    first: int,
    stop: int,
    order: np.ndarray,
    lanes: np.ndarray,
    batch: np.ndarray,
    stored: np.ndarray,
) -> None:
    """Count the root and each smaller sibling, and leave the larger one the parent's rest.

    This does the features from `first` to `stop`, all of them at each visit to a row, and so its
    `ranks` are laid out as ``ranks[row, feature]``.
    """
    starts = offsets[first:stop]
    for node in batch:
        if node.subtract_from == NOTHING and (node.depth > 0 or node.histogram == NOTHING):
            continue
        cells = stored[node.histogram]
        own = cells[offsets[first] : offsets[stop]]
        for b in range(len(own)):
            own[b, 0] = own[b, 1] = own[b, 2] = own[b, 3] = 0.0
        rows = order[node.start : node.stop]
        for i in range(len(rows)):
            coming = rows[min(i + _ROWS_AHEAD, len(rows) - 1)]
            prefetch(lanes, 4 * coming)
            prefetch(ranks, coming * ranks.shape[1] + first)
            row, row_ranks = rows[i], ranks[rows[i]][first:]
            for k in range(len(starts)):
                add_lanes(cells, starts[k] + row_ranks[k], lanes, row)
        if node.depth > 0:
            parents = stored[node.subtract_from][offsets[first] : offsets[stop]]
            for b in range(len(own)):
                for lane in range(4):
                    parents[b, lane] -= own[b, lane]
