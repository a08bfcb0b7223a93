"""The one growth loop behind every tree, forest and booster. For a node::

    if the node is pure, or a stopping rule applies: it is a leaf
    find the split with the largest gain
    partition the node's rows
    do the same for both children

Instead of by recursion, nodes are handled in batches of consecutive numbers: a level at a time,
where that is not too much. A batch is described (`_criteria`), searched (`_search`) and split
(`_partition`).
"""

import heapq
import math
from typing import Any, NamedTuple

import numpy as np

from skedu._core.jit import jit
from skedu._core.threads import allowed_threads, map_in_threads
from skedu.tree._criteria import describe_classes, describe_numbers
from skedu.tree._histograms import store_histograms
from skedu.tree._medians import Chain
from skedu.tree._partition import split
from skedu.tree._primitives import empty_lanes
from skedu.tree._pruning import prune
from skedu.tree._search import keep_better, search
from skedu.tree._state import (
    ABSOLUTE_ERROR,
    CRITERIA,
    NODE,
    NOTHING,
    Scratch,
)
from skedu.tree._structure import Tree, finished_tree
from skedu.tree._table import SparseRanks, Table
from skedu.tree._workspace import count_features, load_sample, new_sample, new_scratch, new_settings

# Work is counted in values visited, rows times features.
_WORK_IN_A_BATCH = 2**23
_WORK_IN_A_CALL = 2**25
_WORK_WORTH_THREADS = 2**17
_WORK_WORTH_STORING = 2**14
_NODES_WORTH_SHARING = 32

_FOR_RANKING = ["gain", "impurity", "weight", "start", "stop"]


class Batch(NamedTuple):
    """The nodes numbered from `first` to `stop`, and how many rows they hold."""

    first: int
    stop: int
    n_rows: int


class Grower:
    """Grows trees on one table, one after another, in working space that it keeps.

    `model` has the parameters of a decision tree. `n_rows` is the number of the caller's rows, to
    which fractions refer, and `n_classes` has an entry for each output, or is None for numbers.
    """

    def __init__(
        self,
        model: Any,
        table: Table,
        sparse: SparseRanks | None,
        shape: tuple[int, int],
        n_rows: int,
        n_classes: np.ndarray | None,
        n_threads: int | None = None,
    ) -> None:
        self.model, self.table, self.sparse, self.n_classes = model, table, sparse, n_classes
        self.n_threads = n_threads or allowed_threads()
        self.n_features = len(table.is_categorical)
        self.max_features = count_features(model.max_features, self.n_features)
        self.settings = new_settings(model, n_rows, self.max_features)
        self.rules = self.settings[0]

        n, n_outputs = shape
        self.n_slots = n_outputs if n_classes is None else int(n_classes.sum())
        self.n_levels = int(np.diff(table.offsets).max())
        self.has_categories = bool(table.is_categorical.any())
        self.sample = new_sample(n, n_outputs, is_sparse=sparse is not None)
        # Memory costs little until it is written to, so make room for any tree within reason.
        n_leaves = min(n, model.max_leaf_nodes or n, 2 ** int(min(model.max_depth or 32, 32)))
        n_nodes = min(2 * int(n_leaves), 2**25 // (self.n_slots + 16) + 1)
        self.nodes, self.values = np.empty(n_nodes, NODE), np.empty((n_nodes, self.n_slots))
        self.codes = np.empty(0, np.int64)
        self.left_ranks = np.empty(n * self.has_categories, np.uint32)
        self.spare = np.empty((3, n), np.uint32)
        self.marks = np.zeros(self.n_levels, np.bool_)
        self.slot_of = np.empty(self.n_slots, np.uint32)
        self.idle_scratch: list[tuple[Scratch, Chain | None]] = []
        self.shares: dict[int, list[tuple[np.ndarray, range]]] = {}
        self._plan_histograms(n)

    def grow(
        self, y: np.ndarray, weight: np.ndarray, copies: np.ndarray, seed: int, criterion: str
    ) -> Tree:
        """Grow a tree on the rows of positive weight; each counts as `copies` rows."""
        root = self._plant(y, weight, copies, seed, criterion)
        if self.model.max_leaf_nodes is None:
            self._grow_every_node(root)
        else:
            self._grow_best_first(root, self.model.max_leaf_nodes)
        nodes = self.nodes[: self.n_nodes]
        alpha = self.model.ccp_alpha / self.impurity_unit
        n_kept = prune(nodes, alpha) if alpha else len(nodes)
        return finished_tree(self, nodes, n_kept)

    def leaf_of_each_row(self, leaves: np.ndarray) -> np.ndarray:
        """Write the last tree's leaf for each row that it was grown on, without a traversal."""
        _label_rows(self.nodes[: self.n_nodes], self.sample.order[0], leaves)
        return leaves

    def _grow_every_node(self, root: Batch) -> None:
        """Search and split the waiting nodes, whose children then wait in turn."""
        waiting = [root]
        while waiting:
            batch = waiting.pop()
            if batch.stop - batch.first > 2 and self._work(batch) > _WORK_IN_A_BATCH:
                waiting += self._halves(batch)
            elif self._search(batch) and (children := self._split(batch)).n_rows:
                waiting.append(children)

    def _grow_best_first(self, batch: Batch, max_leaves: int) -> None:
        """Always split the leaf that gains most."""
        candidates: list[tuple[float, int, int]] = []
        for n_leaves in range(1, max_leaves + 1):
            if n_leaves == max_leaves:
                self._describe(batch)
            elif self._search(batch):
                found = self.nodes[batch.first : batch.stop][_FOR_RANKING].tolist()
                for i, (gain, impurity, weight, start, stop) in enumerate(found, batch.first):
                    if gain >= 0:
                        heapq.heappush(candidates, (-gain * impurity * weight, i, stop - start))
            if n_leaves == max_leaves or not candidates:
                return
            _, best, n_rows = heapq.heappop(candidates)
            batch = self._split(Batch(best, best + 1, n_rows))
            if not batch.n_rows:  # even the best split gains too little
                return

    def _plant(
        self, y: np.ndarray, weight: np.ndarray, copies: np.ndarray, seed: int, criterion: str
    ) -> Batch:
        """Load the targets and the weights, in units that keep their squares within range."""
        self.n_nodes = 1
        n_rows, largest_y, largest_weight = load_sample(
            self.sample, y, weight, copies, self.settings, self.nodes, seed
        )
        self.y_unit, self.weight_unit = _unit_for(largest_y), _unit_for(largest_weight)
        if self.y_unit != 1 or self.weight_unit != 1:
            y, weight = y / self.y_unit, weight / self.weight_unit
            n_rows, _, _ = load_sample(
                self.sample, y, weight, copies, self.settings, self.nodes, seed
            )
        self.rules["criterion"] = code = CRITERIA[criterion]
        power = 2 if criterion == "squared_error" else 1
        self.impurity_unit = min(max(math.prod([self.y_unit] * power), 2.0**-1022), 2.0**1023)
        self.rules["min_decrease"] = self.model.min_impurity_decrease / self.impurity_unit

        self.uses_medians = code == ABSOLUTE_ERROR
        #: The sample, with an order of the rows for each output where medians need that.
        self.ordered_sample = self.sample
        if self.uses_medians:
            rows = self.sample.order[0, :n_rows]
            by_target = np.ascontiguousarray(rows[np.argsort(y[rows].T, axis=1, kind="stable")])
            self.sample.order[0, :n_rows] = by_target[0]
            if len(by_target) > 1:
                self.ordered_sample = self.sample._replace(order=by_target)
        return Batch(0, 1, n_rows)

    def _describe(self, batch: Batch) -> int:
        """Give each node its value and impurity; return how many rows a search will visit."""
        tree = self.ordered_sample, self.settings, self.nodes, self.values
        if self.n_classes is None:
            return describe_numbers(*tree, batch.first, batch.stop)
        return describe_classes(*tree, batch.first, batch.stop, self.slot_of)

    def _search(self, batch: Batch) -> bool:
        """Find the best splits, on several threads if that is much work; False if none is open."""
        n_rows = self._describe(batch)
        if not n_rows:
            return False
        nodes = self.nodes[batch.first : batch.stop]
        work = self._work(Batch(batch.first, batch.stop, n_rows))
        if work < _WORK_WORTH_THREADS or (self.n_threads == 1 and work <= _WORK_IN_A_CALL):
            self._search_share(batch.first, nodes, self.left_ranks, *self._shares_of_features(1)[0])
        elif len(nodes) >= _NODES_WORTH_SHARING:
            self._share_nodes(batch.first, nodes)
        else:
            n_shares = min(self.n_threads * (1 + work // _WORK_IN_A_CALL), self.n_features)
            self._share_features(batch.first, nodes, n_shares)
        return True

    def _share_nodes(self, first: int, nodes: np.ndarray) -> None:
        """Let threads take runs of siblings with about equal numbers of rows."""
        n_rows = (nodes["stop"][1::2] - nodes["start"][::2]).cumsum()
        targets = np.linspace(0, n_rows[-1], 3 * self.n_threads, endpoint=False)
        edges = sorted({len(nodes), *(2 * n_rows.searchsorted(targets)).tolist()})
        every_feature = self._shares_of_features(1)[0]

        def search_run(run: slice) -> None:
            self._search_share(first + run.start, nodes[run], self.left_ranks, *every_feature)

        map_in_threads(search_run, list(map(slice, edges, edges[1:])), self.n_threads)

    def _share_features(self, first: int, nodes: np.ndarray, n_shares: int) -> None:
        """Search each share of the features on a copy of the nodes, and keep the best splits."""
        shares = self._shares_of_features(n_shares)
        found = [(nodes, self.left_ranks)]
        found += [
            (nodes.view(np.uint8).copy().view(NODE), np.empty_like(self.left_ranks))
            for _ in shares[1:]
        ]
        map_in_threads(
            lambda k: self._search_share(first, *found[k], *shares[k]),
            range(n_shares),
            self.n_threads,
        )
        for rivals in found[1:]:
            keep_better(self.table, self.max_features, *found[0], *rivals)

    def _search_share(
        self,
        first: int,
        nodes: np.ndarray,
        left_ranks: np.ndarray,
        is_mine: np.ndarray,
        features: range,
    ) -> None:
        table, sample = self.table, self.ordered_sample
        if len(self.stored):
            store_histograms(
                self.narrow_ranks,
                table.offsets,
                features.start,
                features.stop,
                sample.order[0],
                sample.lanes,
                nodes,
                self.stored,
            )
        try:
            scratch, chain = self.idle_scratch.pop()
        except IndexError:
            always_tabulated = self.has_categories or self.sparse is not None
            sizes = len(sample.y), self.n_levels, self.n_slots, self.n_features
            scratch, chain = new_scratch(*sizes, always_tabulated), None
        if self.uses_medians and chain is None:
            chain = Chain.for_rows(len(sample.y))
        search(
            table,
            sample,
            self.settings,
            nodes,
            self.values,
            first,
            is_mine,
            self.stored,
            left_ranks,
            scratch,
            self.sparse,
            chain if self.uses_medians else None,
        )
        self.idle_scratch.append((scratch, chain))

    def _split(self, batch: Batch) -> Batch:
        """Split the nodes that have a good enough split, and return their children."""
        first_child = self.n_nodes
        n_nodes = min(first_child + 2 * (batch.stop - batch.first), 2 * len(self.sample.y))
        if n_nodes > len(self.nodes):
            self.nodes = _extended(self.nodes, n_nodes)
            self.values = _extended(self.values, n_nodes)
        if self.has_categories and self.rules["n_codes"] + batch.n_rows > len(self.codes):
            self.codes = _extended(self.codes, self.rules["n_codes"] + batch.n_rows)
        self.n_nodes, n_rows = split(
            self.table,
            self.ordered_sample,
            self.settings,
            self.nodes,
            batch.first,
            batch.stop,
            self.left_ranks,
            self.codes,
            self.spare,
            self.marks,
            self.sparse,
        )
        return Batch(first_child, self.n_nodes, n_rows)

    def _work(self, batch: Batch) -> int:
        """About how many values a search of the batch visits."""
        if self.sparse is None:
            cost = 1 + self.n_slots // 16 + 4 * self.uses_medians
            return batch.n_rows * self.max_features * cost
        column_length = 8 + len(self.sparse.rows) // self.n_features
        return (batch.stop - batch.first) * column_length * self.max_features

    def _halves(self, batch: Batch) -> list[Batch]:
        """Cut a batch between two pairs of siblings."""
        middle = batch.first + (batch.stop - batch.first) // 4 * 2
        nodes = self.nodes[batch.first : middle]
        n_rows = int((nodes["stop"] - nodes["start"]).sum())
        return [
            Batch(middle, batch.stop, batch.n_rows - n_rows),
            Batch(batch.first, middle, n_rows),
        ]

    def _shares_of_features(self, n_shares: int) -> list[tuple[np.ndarray, range]]:
        """For each share, its features as a mask and as a range."""
        if n_shares not in self.shares:
            owner = np.arange(self.n_features) * n_shares // self.n_features
            edges = np.searchsorted(owner, range(n_shares + 1)).tolist()
            self.shares[n_shares] = [
                (owner == k, range(*edges[k : k + 2])) for k in range(n_shares)
            ]
        return self.shares[n_shares]

    def _plan_histograms(self, n: int) -> None:
        """Store large nodes' histograms if the columns have few levels and are all searched."""
        n_cells, n_values = int(self.table.offsets[-1]), n * self.max_features
        n_stored, min_rows = 0, 3 * n_cells // (2 * self.max_features) + 32
        if (
            self.sparse is None
            and self.n_slots <= 2
            and not self.rules["random_splits"]
            and 2 * self.max_features >= self.n_features
            and n_values >= _WORK_WORTH_STORING
            and n >= min_rows
        ):
            n_stored = max(n_values // 8, 2**18) // n_cells + 1
            narrow = np.min_scalar_type(self.n_levels - 1)
            self.narrow_ranks = np.ascontiguousarray(self.table.ranks.astype(narrow).T)
        self.stored = empty_lanes(n_stored * n_cells).reshape(n_stored, n_cells, 4)
        self.rules["max_histograms"] = n_stored
        self.rules["min_histogram_rows"] = min_rows if n_stored else n + 1


def _unit_for(largest: float) -> float:
    """1 for ordinary magnitudes; else a power of two near `largest`, which divides exactly."""
    return 1.0 if 1e-30 < largest < 1e30 or not largest else 2.0 ** (math.frexp(largest)[1] - 1)


def _extended(array: np.ndarray, length: int) -> np.ndarray:
    longer = np.empty((2 * length, *array.shape[1:]), array.dtype)
    longer[: len(array)].view(np.uint8)[:] = array.view(np.uint8)  # records copy field by field
    return longer


@jit(borrows=True)
def _label_rows(nodes: np.ndarray, order: np.ndarray, leaves: np.ndarray) -> None:
    for node in nodes:
        if node.left == NOTHING and node.number != NOTHING:
            for row in order[node.start : node.stop]:
                leaves[row] = node.number
