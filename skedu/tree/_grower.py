"""Running the growth loop (`_loop`) for one tree after another, on the threads that are allowed.

Threads share the search of a large node by features. Once the waiting nodes are small, each
becomes a branch that one thread grows to the end. The tree is the same for any number of threads.
"""

import contextlib
import itertools
import math
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from skedu._core.threads import allowed_threads, map_in_threads
from skedu.tree._features import keep_better
from skedu.tree._finishing import Grown, Units
from skedu.tree._loop import DESCRIBE, DONE, SEARCH, SPLIT, WAIT
from skedu.tree._planting import count_features, load_sample, new_rules, new_sample, unit_for
from skedu.tree._state import (
    ABSOLUTE_ERROR,
    BEST_FIRST,
    CRITERIA,
    GINI,
    LARGEST_FIRST,
    NODE,
    SQUARED_ERROR,
    Record,
)
from skedu.tree._structure import Tree
from skedu.tree._table import SparseColumns, Table
from skedu.tree._trials import MOST_ROWS_FOR_TRIALS
from skedu.tree._workspace import Sizes, Workspace

# Work is counted in values visited, rows times features.
_WORK_IN_A_CALL = 2**25
_WORK_WORTH_SHARING = 2**17
_HEAD_START = 2**15
_WORK_WORTH_BRANCHES = 2**15
_WORK_WORTH_STORING = 2**14
_DEPTH_WORTH_BRANCHES = 6
_BRANCHES_FOR_A_THREAD = 4


class Grower:
    """Grows trees on one table, in working space that it keeps.

    `model` has the parameters of a decision tree. `n_rows` is the number of the caller's rows, to
    which fractions refer, and `n_classes` has an entry for each output, or is None for numbers.
    """

    def __init__(
        self,
        model: Any,
        table: Table,
        sparse: SparseColumns | None,
        shape: tuple[int, int],
        n_rows: int,
        n_classes: np.ndarray | None,
        n_threads: int | None = None,
    ) -> None:
        self.model, self.table, self.sparse, self.n_classes = model, table, sparse, n_classes
        self.n_threads = n_threads or allowed_threads()
        self.n_features = len(table.gaps)
        self.max_features = count_features(model.max_features, self.n_features)
        self.criterion = ""

        n, n_outputs = shape
        n_slots = n_outputs if n_classes is None else int(n_classes.sum())
        n_levels = int(table.gaps[table.gaps < np.inf].max(initial=0)) + 1
        n_leaves = min(n, model.max_leaf_nodes or n, 2 ** int(min(model.max_depth or 32, 32)))
        n_nodes = min(2 * int(n_leaves), 2**25 // (n_slots + 8) + 1)
        self.sizes = Sizes(n, n_slots, n_levels, n_nodes)
        self.sample = new_sample(n, n_outputs, is_sparse=sparse is not None)
        rules = new_rules(model, n_rows, self.max_features)
        self.trunk = Workspace(table, sparse, rules, self.sizes)
        self.rules = self.trunk.rules
        self.idle_workspaces: list[Workspace] = []

    def grow(
        self, y: np.ndarray, weight: np.ndarray, copies: np.ndarray, seed: int, criterion: str
    ) -> Tree:
        """Grow a tree on the rows of positive weight; each counts as `copies` rows."""
        self.last = self.grow_nodes(y, weight, copies, seed, criterion)
        return self.last.as_tree()

    def leaf_of_each_row(self, leaves: np.ndarray) -> np.ndarray:
        """Write the last tree's leaf for each row that it was grown on, without a traversal."""
        return self.last.label_rows(self.sample.order[0], leaves)

    def grow_nodes(
        self, y: np.ndarray, weight: np.ndarray, copies: np.ndarray, seed: int, criterion: str
    ) -> Grown:
        """`grow`, short of the last copy, for which a lone tree can first let the grower go."""
        if criterion != self.criterion:
            self._plan_work(criterion)
        units = self._plant(y, weight, copies, seed)
        self.rules["min_decrease"] = self.model.min_impurity_decrease / units.impurity
        self._run(self.trunk, DESCRIBE)
        if self.rules["turns"] == LARGEST_FIRST:
            self._grow_branches()
        alpha = self.model.ccp_alpha / units.impurity
        return Grown(*self.trunk.results(), units, alpha, self.n_features, self.n_classes)

    def _plant(self, y: np.ndarray, weight: np.ndarray, copies: np.ndarray, seed: int) -> Units:
        """Load the targets and the weights, in units that keep their squares within range."""
        self.trunk.clear()
        growth = self.trunk.growth

        def load(y: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
            y, one_order = np.require(y, np.float64, ["C", "W"]), self.sample.order[:1]
            self.sample = self.sample._replace(y=y, order=one_order)
            return load_sample(self.sample, weight, copies, growth, seed)

        y_unit, weight_unit = map(unit_for, (y, weight), load(y, weight))
        if y_unit != 1 or weight_unit != 1:
            load(y / y_unit, weight / weight_unit)
        if self.criterion == "absolute_error":
            self._order_by_target(growth.new["stop"][0])
        power = 2 if self.criterion == "squared_error" else 1
        impurity_unit = min(max(math.prod([y_unit] * power), 2.0**-1022), 2.0**1023)
        return Units(y_unit, weight_unit, impurity_unit)

    def _order_by_target(self, n_rows: int) -> None:
        """Medians need the rows in the order of each output."""
        y, rows = self.sample.y, self.sample.order[0, :n_rows]
        order = np.empty(y.shape[::-1], np.uint32)
        order[:, :n_rows] = rows[np.argsort(y[rows].T, axis=1, kind="stable")]
        self.sample = self.sample._replace(order=order)

    def _run(self, workspace: Workspace, step: int) -> None:
        """Call the loop until it is done, and give it what it stops for."""
        while (step := workspace.run(step, self.sample)) != DONE:
            if step == SEARCH:
                self._share_search(workspace)
                step = WAIT
            else:
                workspace.make_room()

    def _share_search(self, owner: Workspace) -> None:
        """Search each share of the features on a copy of the new nodes; keep the best splits."""
        growth, sample, tally = owner.growth, self.sample, owner.tally
        n_threads = self.n_threads if owner is self.trunk else 1
        ranges = _share_features(self.n_features, float(tally["work_of_search"]), n_threads)
        shares = [(sample, growth)] + [
            (
                sample._replace(listed=np.empty_like(sample.listed)),
                growth._replace(new=growth.new.view(np.uint8).copy().view(NODE)),
            )
            for _ in ranges[1:]
        ]

        def search(k: int) -> None:
            with self._borrow_workspace() if k else contextlib.nullcontext(owner) as workspace:
                workspace.run(SEARCH, shares[k][0], ranges[k], shares[k][1])

        map_in_threads(search, range(len(ranges)), n_threads)
        ours = self.table.is_categorical, self.max_features, growth.new[: tally["n_new"]]
        for rival_sample, rival in shares[1:]:
            keep_better(*ours, sample.listed, rival.new, rival_sample.listed)

    def _grow_branches(self) -> None:
        """Grow each of the trunk's waiting nodes on one thread, the largest first."""
        trunk, lock = self.trunk, threading.Lock()
        waiting = trunk.growth.waiting[: trunk.tally["n_waiting"]]

        def grow_branch(node: Record) -> None:
            with self._borrow_workspace() as branch:
                with lock:
                    branch.start_branch(trunk, node)
                self._run(branch, SPLIT)
                with lock:
                    trunk.graft(branch, node)

        map_in_threads(grow_branch, list(waiting[np.argsort(-waiting["priority"])]), self.n_threads)

    @contextlib.contextmanager
    def _borrow_workspace(self) -> Iterator[Workspace]:
        try:
            workspace = self.idle_workspaces.pop()
        except IndexError:
            n_nodes = min(self.sizes.n_nodes, 2 * self.rules["rows_in_a_branch"] + 2)
            sizes, rules = self.sizes._replace(n_nodes=n_nodes), self.trunk.growth.rules
            workspace = Workspace(self.table, self.sparse, rules.copy(), sizes)
        yield workspace
        self.idle_workspaces.append(workspace)

    def _plan_work(self, criterion: str) -> None:
        """Choose the quickest way to the tree. None of this changes which split is the best."""
        rules, table, n_rows = self.rules, self.table, self.sizes.n_rows
        self.criterion, code = criterion, CRITERIA[criterion]
        rules["criterion"] = code
        rules["most_categories"] = table.gaps[table.is_categorical].max(initial=0)

        if self.sparse is None or code == ABSOLUTE_ERROR:
            cost = 1 + self.sizes.n_slots // 16 + 4 * (code == ABSOLUTE_ERROR)
            rules["work_for_a_row"], rules["work_for_a_node"] = self.max_features * cost, 0
        else:
            column_length = 8 + len(self.sparse.rows) // self.n_features
            rules["work_for_a_row"], rules["work_for_a_node"] = 1, self.max_features * column_length
        is_alone = self.n_threads == 1
        rules["work_in_a_call"] = _WORK_IN_A_CALL
        rules["work_worth_sharing"] = _WORK_IN_A_CALL if is_alone else _WORK_WORTH_SHARING
        work = n_rows * rules["work_for_a_row"] + rules["work_for_a_node"]
        if self.model.max_leaf_nodes is not None:
            rules["turns"] = BEST_FIRST
        elif (
            not is_alone
            and work >= _WORK_WORTH_BRANCHES
            and rules["max_depth"] >= _DEPTH_WORTH_BRANCHES
        ):
            rules["turns"] = LARGEST_FIRST
            rules["rows_in_a_branch"] = n_rows // (_BRANCHES_FOR_A_THREAD * self.n_threads)

        rules["most_rows_for_trials"] = rules["stored_share"] = 0
        if code not in (SQUARED_ERROR, GINI) or self.sparse or table.for_random_splits:
            return
        if table.is_plain:
            rules["most_rows_for_trials"] = MOST_ROWS_FOR_TRIALS
        n_stored = np.count_nonzero(np.diff(table.first_cells))
        if (
            self.sizes.n_slots == (2 if code == GINI else 1)
            and 2 * self.max_features >= self.n_features
            and n_rows * n_stored >= _WORK_WORTH_STORING
        ):
            rules["stored_share"] = n_stored / self.n_features
            rules["min_stored_rows"] = 1.5 * table.first_cells[-1] / n_stored + 32


def _share_features(n_features: int, work: float, n_threads: int) -> list[tuple[int, int]]:
    """Ranges of features. The first is longer, as the other threads take time to wake up."""
    n_shares = n_threads * math.ceil(work / _WORK_IN_A_CALL)
    head_start = n_features * min(_HEAD_START / work, 1)
    stops = {
        round(head_start + (n_features - head_start) * (k + 1) / n_shares) for k in range(n_shares)
    }
    return list(itertools.pairwise(sorted({0} | stops)))
