"""The arrays in which one thread runs the growth loop."""

from typing import NamedTuple

import numpy as np

from skedu.tree import _loop
from skedu.tree._histograms import CROWDED_BINS
from skedu.tree._medians import Chain
from skedu.tree._quads import empty_quads
from skedu.tree._state import (
    ABSOLUTE_ERROR,
    GROWN,
    NEWEST_FIRST,
    NODE,
    NOTHING,
    TALLY,
    Growth,
    Histogram,
    Record,
    Sample,
    Scratch,
)
from skedu.tree._table import SparseColumns, Table
from skedu.tree._tosses import FALL
from skedu.tree._trials import MOST_ROWS_FOR_TRIALS

_FIRST_WAITING = 64
_FIRST_HISTOGRAMS = 4


class Sizes(NamedTuple):
    """What decides the arrays' lengths."""

    n_rows: int
    n_slots: int
    #: The most levels of any column, with its gaps.
    n_levels: int
    #: The nodes to make room for at first. Memory costs little until it is written to.
    n_nodes: int


class Workspace:
    """A `growth`, which is extended on demand, and the scratch arrays of its steps."""

    def __init__(
        self, table: Table, sparse: SparseColumns | None, rules: np.ndarray, sizes: Sizes
    ) -> None:
        self.table, self.sparse, self.sizes = table, sparse, sizes
        tally = np.zeros(1, TALLY)
        self.rules, self.tally = rules[0], tally[0]
        self.growth = Growth(
            rules=rules,
            tally=tally,
            new=np.zeros(3, NODE),
            totals=np.zeros((2, sizes.n_slots + 1)),
            waiting=np.empty(_FIRST_WAITING, NODE),
            grown=np.empty(sizes.n_nodes, GROWN),
            values=np.empty((sizes.n_nodes, sizes.n_slots)),
            codes=np.empty(0, np.int64),
            stored=np.empty((0, table.first_cells[-1], 4)),
            free=np.empty(0, np.intp),
        )
        self.all_features = 0, len(table.gaps)
        self.scratch = _new_scratch(table, sizes)
        is_random = table.for_random_splits
        self.histogram = None if is_random else _new_histogram(table, sparse, sizes)
        self.tosses = np.zeros((FALL + 1, 4)) if is_random else None
        self.chain: Chain | None = None

    def run(
        self,
        step: int,
        sample: Sample,
        feature_range: tuple[int, int] | None = None,
        growth: Growth | None = None,
    ) -> int:
        """Call the loop from `step` on; `growth` is another workspace's, to help in its search."""
        growth = growth or self.growth
        uses_medians = growth.rules["criterion"][0] == ABSOLUTE_ERROR
        if uses_medians and self.chain is None:
            self.chain = Chain.for_rows(self.sizes.n_rows)
        return _loop.grow(
            step,
            feature_range or self.all_features,
            self.table,
            sample,
            growth,
            self.scratch,
            self.histogram,
            self.tosses,
            self.sparse,
            self.chain if uses_medians else None,
        )

    def make_room(self, n_nodes: int = 2, n_codes: int = 0) -> None:
        """Extend whatever could not take another split, or these nodes and codes."""
        rules, tally, growth = self.rules, self.tally, self.growth
        n_nodes += tally["n_nodes"]
        n_codes += tally["n_codes"] + rules["most_categories"]
        self.growth = growth._replace(
            waiting=_with_room(growth.waiting, tally["n_waiting"] + 1),
            grown=_with_room(growth.grown, n_nodes),
            values=_with_room(growth.values, n_nodes),
            codes=_with_room(growth.codes, n_codes),
        )
        if rules["stored_share"] and not tally["n_free"]:
            self._add_histograms()

    def _add_histograms(self) -> None:
        n_old, n_cells, _ = self.growth.stored.shape
        n_new = 2 * n_old or _FIRST_HISTOGRAMS
        histograms = empty_quads(n_new * n_cells).reshape(n_new, n_cells, 4)
        histograms[:n_old] = self.growth.stored
        self.growth = self.growth._replace(stored=histograms, free=np.arange(n_new)[::-1].copy())
        self.tally["n_free"] = n_new - n_old

    def clear(self) -> None:
        """Make ready for a first node, which owns histogram 0 if any are stored."""
        rules, tally = self.rules, self.tally
        if rules["stored_share"]:
            if not len(self.growth.free):
                self._add_histograms()
            free = self.growth.free
            free[:], tally["n_free"] = np.arange(len(free))[::-1], len(free) - 1
        tally["n_nodes"], tally["n_codes"], tally["n_waiting"] = 1, 0, 0

    def start_branch(self, trunk: "Workspace", node: Record) -> None:
        """Take over one of the trunk's waiting nodes, as the first node here."""
        self.growth.rules[:] = trunk.growth.rules
        self.clear()
        growth, rules, tally = self.growth, self.rules, self.tally
        rules["turns"], tally["n_waiting"] = NEWEST_FIRST, 1
        rules["work_worth_sharing"] = rules["work_in_a_call"]
        growth.waiting[0], growth.values[0] = node, trunk.growth.values[node["id"]]
        growth.grown[0] = trunk.growth.grown[node["id"]]
        growth.waiting["id"][0] = 0
        if node["stored"] != NOTHING:
            growth.stored[0] = trunk.growth.stored[node["stored"]]
            growth.waiting["stored"][0] = 0

    def graft(self, branch: "Workspace", node: Record) -> None:
        """Add the nodes of a grown branch below the node that it started from."""
        n_nodes, n_codes = self.tally["n_nodes"], self.tally["n_codes"]
        grown, values, codes = branch.results()
        self.make_room(len(grown), len(codes))
        grown["left"] += (n_nodes - 1) * (grown["left"] != NOTHING)
        grown["first_code"] += n_codes
        self.growth.grown[node["id"]] = grown[0]
        _copy_to(self.growth.grown[n_nodes:], grown[1:])
        _copy_to(self.growth.values[n_nodes:], values[1:])
        _copy_to(self.growth.codes[n_codes:], codes)
        self.tally["n_nodes"] += len(grown) - 1
        self.tally["n_codes"] += len(codes)

    def results(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The grown nodes, their values and their codes."""
        growth, n_nodes = self.growth, self.tally["n_nodes"]
        return (
            growth.grown[:n_nodes],
            growth.values[:n_nodes],
            growth.codes[: self.tally["n_codes"]],
        )


def _new_scratch(table: Table, sizes: Sizes) -> Scratch:
    n, n_features, kind = sizes.n_rows + 1, len(table.gaps), table.columns.dtype
    is_random = table.for_random_splits
    return Scratch(
        rows=np.empty(n, np.uint32),
        entries=np.empty(n, kind if is_random else np.uint32),
        bin_of=np.empty(n, np.uint32),
        next_entry=np.empty(n, np.int32),
        quads=empty_quads(n if is_random else MOST_ROWS_FOR_TRIALS),
        column=np.empty(n, kind),
        first_entry=np.empty(sizes.n_levels + 1, np.int32),
        marks=np.zeros(sizes.n_levels, np.bool_),
        slot_of=np.empty(sizes.n_slots, np.uint32),
        left_sums=empty_quads(sizes.n_slots),
        undrawn=np.arange(n_features, dtype=np.uint32),
        picks=np.empty(n_features, np.uint32),
        four_features=np.empty(4, np.uint32),
        four_draws=np.empty(4, np.intp),
    )


def _new_histogram(table: Table, sparse: SparseColumns | None, sizes: Sizes) -> Histogram:
    n_bins = sizes.n_levels + 1
    # The sums of these columns are tabulated however many they are.
    n_tabulated = n_bins if sparse else int(table.gaps[table.is_categorical].max(initial=0)) + 1
    return Histogram(
        cells=empty_quads(n_bins + 3 * CROWDED_BINS),
        sums=np.empty(max(2 * sizes.n_rows + 2, n_tabulated * sizes.n_slots)),
        left=np.empty(sizes.n_slots + 1),
        rank_of_bin=np.empty(n_bins, np.uint32),
        ascending=np.arange(n_bins, dtype=np.uint32),
        reordered=np.empty(n_bins, np.uint32),
        keys=np.empty(n_bins),
        bitmap=np.empty(n_bins // 64 + 2, np.int64),
        bits_before=np.empty(n_bins // 64 + 2, np.uint32),
    )


def _with_room(array: np.ndarray, length: int) -> np.ndarray:
    if length <= len(array):
        return array
    longer = np.empty((2 * length, *array.shape[1:]), array.dtype)
    _copy_to(longer, array)
    return longer


def _copy_to(target: np.ndarray, source: np.ndarray) -> None:
    """NumPy copies records field by field, and bytes in one go."""
    target[: len(source)].view(np.uint8)[:] = source.view(np.uint8)
