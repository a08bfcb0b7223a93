"""Adding up a node's rows by their rank in one column, which takes the place of sorting."""

from typing import Any

import numpy as np

from skedu._core.jit import jit
from skedu.tree._primitives import signed, unsigned
from skedu.tree._quads import add_to, four, load, quad, store
from skedu.tree._state import COUNT, NOTHING, Histogram, Record, Sample

#: Up to this many entries, comparing all pairs is the quickest way to number them in order.
_FEW_ENTRIES = 24
#: `fill_cells` needs room for three more copies of up to this many cells.
CROWDED_BINS = 256


@jit(part=True)
def extremes(ranks: np.ndarray, n: int) -> tuple[int, int]:
    """The lowest and the highest of the first n ranks."""
    low = high = ranks[0]
    for i in range(n):
        low, high = min(low, ranks[i]), max(high, ranks[i])
    return signed(low), signed(high)


@jit(part=True)
def ends_in_use(cells: np.ndarray) -> tuple[int, int]:
    """The first and the last cell that holds a row."""
    low, high = 0, len(cells) - 1
    while cells[low, COUNT] == 0:
        low += 1
    while cells[high, COUNT] == 0:
        high -= 1
    return low, high


@jit(part=True)
def number_bins(
    ranks: np.ndarray, low: int, high: int, bin_of: np.ndarray, histogram: Histogram
) -> int:
    """Give the entries bins in the order of their ranks, with few unused; return how many."""
    n, n_bins = len(ranks), 0
    if n <= _FEW_ENTRIES:
        for i in range(n):
            lower = 0
            for j in range(n):
                lower += ranks[j] < ranks[i]
            bin_of[i] = lower
            n_bins = max(n_bins, lower + 1)
    else:
        # Set one bit for each rank: its bin is the number of bits set before it. Where that
        # bitmap would be too long, number the leading digits first, then six more bits a round.
        bitmap, before = histogram.bitmap, histogram.bits_before
        shift = 0
        while (high - low) >> shift > 256 * n:
            shift += 6
        for i in range(n):
            bin_of[i] = (ranks[i] - low) >> shift
        n_words = ((high - low) >> shift >> 6) + 1
        while True:
            for word in range(n_words):
                bitmap[word] = 0
            for i in range(n):
                bitmap[unsigned(bin_of[i] >> 6)] |= 1 << (bin_of[i] & 63)
            n_bins = 0
            for word in range(n_words):
                before[word] = n_bins
                n_bins += _count_bits(bitmap[word])
            for i in range(n):
                place, bit = unsigned(bin_of[i] >> 6), signed(bin_of[i] & 63)
                bin_of[i] = before[place] + _count_bits(bitmap[place] & ~(-1 << bit))
            if shift == 0:
                break
            shift, n_words = shift - 6, n_bins
            for i in range(n):
                bin_of[i] = bin_of[i] << 6 | (ranks[i] - low) >> shift & 63
    for i in range(n):
        histogram.rank_of_bin[bin_of[i]] = ranks[i]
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
    cells: np.ndarray,
    first: int,
    stop: int,
    bin_of: np.ndarray,
    lanes: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Add up the rows' lanes in the cells from `first` to `stop`.

    An addition must wait for the last one to the same cell. So where rows crowd into few cells,
    they take turns at four copies of them.
    """
    n_bins = stop - first
    spacing = n_bins if 8 * n_bins <= len(rows) and n_bins <= CROWDED_BINS else 0
    for b in range(unsigned(first), unsigned(stop + 3 * spacing)):
        store(cells, b, four(0.0))
    for i in range(len(rows)):
        add_to(cells, bin_of[i] + (i & 3) * spacing, load(lanes, rows[i]))
    for b in range(first, first + spacing):
        for copy in range(1, 4):
            add_to(cells, b, load(cells, b + copy * spacing))


@jit(part=True)
def fill_sums(
    sums: np.ndarray,
    first: int,
    stop: int,
    bin_of: np.ndarray,
    sample: Sample,
    rows: np.ndarray,
    n_sums: int,
) -> None:
    """Tabulate each bin's sum for each class or output, at ``(bin - first) * n_sums + slot``."""
    for k in range((stop - first) * n_sums):
        sums[k] = 0.0
    for o in range(sample.slots.shape[1]):
        for i in range(len(rows)):
            place = (bin_of[i] - first) * n_sums + sample.slots[rows[i], o]
            sums[unsigned(place)] += sample.amounts[rows[i], o]


@jit(part=True)
def link_entries(
    first_entry: np.ndarray, next_entry: np.ndarray, first: int, stop: int, bin_of: np.ndarray
) -> None:
    """Chain each bin's entries, where a table of sums would be mostly empty."""
    for b in range(unsigned(first), unsigned(stop)):
        first_entry[b] = NOTHING
    for i in range(len(bin_of)):
        next_entry[i] = first_entry[bin_of[i]]
        first_entry[bin_of[i]] = i


@jit(part=True)
def add_zeros(
    histogram: Histogram, node: Record, total: np.ndarray, first: int, stop: int, zero_bin: int
) -> None:
    """A sparse column's zeros are whatever its stored entries leave of the node."""
    zeros, n_sums = quad(node.weight, node.count, node.weight * node.lane_mean, 0.0), node.n_sums
    for b in range(first, stop):
        zeros = zeros - load(histogram.cells, b)
    add_to(histogram.cells, zero_bin, zeros)
    for k in range(0 if node.is_scalar else n_sums):
        rest = total[k]
        for b in range(stop - first):
            rest -= histogram.sums[b * n_sums + k]
        histogram.sums[(zero_bin - first) * n_sums + k] += rest
