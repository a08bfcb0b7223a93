"""The random splits of extra trees: a uniform threshold, or a coin for each category."""

import numpy as np

from skedu._core.jit import jit
from skedu.tree._primitives import random_bits, random_share
from skedu.tree._state import Record
from skedu.tree._table import Table

#: The rows of `tosses`, which has a column for each of four features. The cut that is TRIED
#: differs from the CUT that is kept where the entries have been replaced by their sides.
#: FALL is the impurity that it removes.
CUT, TRIED, HAS_GAPS, MISSING_LEFT, FALL = range(5)


@jit(part=True)
def toss(
    table: Table,
    feature: int,
    node: Record,
    number: int,
    ends: tuple[float, float],
    has_zeros: bool,
    entries: np.ndarray,
    tosses: np.ndarray,
    trial: int,
) -> None:
    """Draw a split of ``entries[:, trial]``, which lie between `ends`."""
    low, high = ends
    seed, gap = random_bits(node.seed, number + 3), table.gaps[feature]
    has_gaps, missing_left = high == gap, False
    tosses[HAS_GAPS, trial] = has_gaps
    if table.is_categorical[feature] and low < high:
        _toss_categories(entries[:, trial], seed)
        tosses[TRIED, trial] = 0.5
        return
    if has_gaps:
        high, missing_left = _toss_gaps(entries[:, trial], low, gap, seed)
    share = random_share(seed, 0)
    cut = (1 - share) * low + share * high
    if not (low <= cut) & (cut < high):  # rounding, or only one value beside the gaps
        cut = low
    tosses[CUT, trial] = tosses[TRIED, trial] = cut
    tosses[MISSING_LEFT, trial] = missing_left

    # Sparse zeros have no rows to add up, so the other side is tried. Its gain is the same.
    if has_zeros and entries[len(entries) - 1, trial] <= cut:
        for i in range(len(entries)):
            entries[i, trial] = entries[i, trial] <= cut
        tosses[TRIED, trial] = 0.5


@jit(part=True)
def _toss_categories(ranks: np.ndarray, seed: int) -> None:
    """Replace each rank by its side, 0 or 1, in a toss that leaves neither side empty."""
    n_right = 0
    while n_right == 0 or n_right == len(ranks):
        n_right, seed = 0, random_bits(seed, -2)
        for rank in ranks:
            n_right += random_share(seed, int(rank)) < 0.5
    for i in range(len(ranks)):
        ranks[i] = random_share(seed, int(ranks[i])) < 0.5


@jit(part=True)
def _toss_gaps(entries: np.ndarray, low: float, gap: float, seed: int) -> tuple[float, bool]:
    """Send the gaps to a side; return the highest other entry, and whether they went left."""
    high = low
    for entry in entries:
        high = max(high, entry if entry < gap else low)
    go_left = high > low and random_share(seed, 1) < 0.5
    for i in range(len(entries) * go_left):
        entries[i] = entries[i] if entries[i] < gap else low
    return high, go_left


@jit(part=True)
def note_toss(
    table: Table,
    node: Record,
    rows: np.ndarray,
    entries: np.ndarray,
    tosses: np.ndarray,
    trial: int,
    listed: np.ndarray,
) -> None:
    """Make one trial's toss the split of the node, whose feature is already set."""
    node.has_gaps = tosses[HAS_GAPS, trial] > 0
    node.missing_left = tosses[MISSING_LEFT, trial] > 0
    if table.is_categorical[node.feature]:
        ranks, n_listed = table.columns[node.feature], 0
        for i in range(len(rows)):
            listed[node.start + n_listed] = ranks[rows[i]]
            n_listed += entries[i, trial] == 0
        node.n_listed = n_listed
