"""Search in a k-d tree, which skips most rows when there are few dimensions.

SciPy builds the tree: it splits the rows along one column at a time, down to small leaves. The walk
is done here, because SciPy's own breaks ties as it pleases. It visits the nearer half of a node
first, and skips any node whose bounding box is farther away than the k-th nearest row so far.
"""

import functools

import numpy as np
from scipy.spatial import cKDTree

from skedu._core.jit import jit
from skedu._core.threads import interruptible
from skedu.neighbors._distance import add_gap, finish_distance, total_gaps, total_within
from skedu.neighbors._nearest import Neighbors, no_neighbors, offer

# A node's fields: its rows in the tree's order, and its first child. The second child follows.
_START, _STOP, _CHILD = range(3)
_LEAF, _LEAF_OF_EQUAL_ROWS = -1, -2
_ROWS_PER_PASS = 64
_ROWS_OF_A_SLOW_BUILD = 100_000


class TreeSearch:
    """Keeps the rows in the tree's order and by columns, so that a leaf is measured at once."""

    def __init__(self, X: np.ndarray, p: float, leaf_size: int) -> None:
        self.X, self.p = X, p
        build = functools.partial(cKDTree, X, leaf_size, balanced_tree=False)
        tree = interruptible(build) if len(X) > _ROWS_OF_A_SLOW_BUILD else build()
        self.nodes, self.order = _list_nodes(tree), tree.indices.copy()
        self.columns = np.ascontiguousarray(X.take(self.order, axis=0).T)
        self.boxes = np.empty((len(self.nodes), 2, X.shape[1]))
        _fill_boxes(self.nodes, self.columns, self.boxes)
        self._mark_equal_rows(leaf_size)
        self.queries_per_block = int(np.clip(2**30 // X.size, 8, 512))

    def find(self, queries: np.ndarray, k: int) -> Neighbors:
        """The k nearest rows of each query, as heaps."""
        nearest = no_neighbors(len(queries), k)
        self._walk(queries, nearest)
        return nearest

    def rows_per_query(self) -> float:
        """How many rows a typical query has to measure, judged by a few of the rows themselves."""
        sample = self.X[self.order[:: len(self.X) // 16 + 1]]
        return self._walk(sample, no_neighbors(len(sample), 6)) / len(sample)

    def _walk(self, queries: np.ndarray, nearest: Neighbors) -> int:
        tree = self.nodes, self.boxes, self.columns, self.order
        return _walk(tree, self.X, queries, self.p, *nearest)

    def _mark_equal_rows(self, leaf_size: int) -> None:
        """Equal rows cannot be split, however many. Sorted by index, only the first k matter."""
        start, stop, child = self.nodes.T
        for leaf in np.flatnonzero((child == _LEAF) & (stop - start > leaf_size)):
            if (self.boxes[leaf, 0] == self.boxes[leaf, 1]).all():
                self.order[start[leaf] : stop[leaf]].sort()
                child[leaf] = _LEAF_OF_EQUAL_ROWS


def _list_nodes(tree: cKDTree) -> np.ndarray:
    """The nodes level by level, so that children come after their parents."""
    nodes = [tree.tree]
    fields: list[int] = []
    for node in nodes:
        is_leaf = node.lesser is None
        fields += (node.start_idx, node.end_idx, _LEAF if is_leaf else len(nodes))
        if not is_leaf:
            nodes += (node.lesser, node.greater)
    return np.array(fields, np.intp).reshape(-1, 3)


@jit
def _fill_boxes(nodes: np.ndarray, columns: np.ndarray, boxes: np.ndarray) -> None:
    """The lowest and highest value of each column within each node."""
    for node in range(len(nodes) - 1, -1, -1):
        child = nodes[node, _CHILD]
        for j in range(len(columns)):
            low, high = np.inf, -np.inf
            if child == _LEAF:
                for i in range(nodes[node, _START], nodes[node, _STOP]):
                    low, high = min(low, columns[j, i]), max(high, columns[j, i])
            else:
                low = min(boxes[child, 0, j], boxes[child + 1, 0, j])
                high = max(boxes[child, 1, j], boxes[child + 1, 1, j])
            boxes[node, 0, j], boxes[node, 1, j] = low, high


@jit
def _walk(
    tree: tuple,
    X: np.ndarray,
    queries: np.ndarray,
    p: float,
    distances: np.ndarray,
    rows: np.ndarray,
) -> int:
    """Fill the heaps, and count the rows measured. Totals are distances before their root."""
    nodes, boxes, columns, order = tree
    n_measured = 0
    waiting, waiting_totals = np.empty(len(nodes), np.intp), np.empty(len(nodes))
    totals = np.empty(_ROWS_PER_PASS)
    for query in range(len(queries)):
        limit = np.inf
        waiting[0], waiting_totals[0], n_waiting = 0, 0.0, 1
        while n_waiting:
            n_waiting -= 1
            node = waiting[n_waiting]
            if waiting_totals[n_waiting] > limit:
                continue

            child = nodes[node, _CHILD]
            if child >= 0:
                first, second = _totals_to_boxes(queries, query, boxes, child, p)
                second_is_nearer = second < first
                waiting[n_waiting] = child + 1 - second_is_nearer
                waiting[n_waiting + 1] = child + second_is_nearer
                waiting_totals[n_waiting] = max(first, second)
                waiting_totals[n_waiting + 1] = min(first, second)
                n_waiting += 2
                continue

            stop = nodes[node, _STOP]
            if child == _LEAF_OF_EQUAL_ROWS:
                stop = min(stop, nodes[node, _START] + rows.shape[1])
            for start in range(nodes[node, _START], stop, _ROWS_PER_PASS):
                n = min(stop - start, _ROWS_PER_PASS)
                n_measured += n
                total_gaps(queries, query, columns, start, n, p, totals)
                for i in range(n):
                    if totals[i] <= limit:
                        row = order[start + i]
                        distance = finish_distance(totals[i], queries, query, X, row, p)
                        offer(distances, rows, query, distance, row)
                        limit = total_within(distances[query, 0], p)
    return n_measured


@jit(inline=True)
def _totals_to_boxes(
    queries: np.ndarray, query: int, boxes: np.ndarray, node: int, p: float
) -> tuple[float, float]:
    """From the query to the nearest point in the box of `node`, and in that of its sibling."""
    first = second = 0.0
    a, b = np.uintp(node), np.uintp(node + 1)
    for j in range(queries.shape[1]):
        value = queries[query, j]
        first = add_gap(first, value - min(max(value, boxes[a, 0, j]), boxes[a, 1, j]), p)
        second = add_gap(second, value - min(max(value, boxes[b, 0, j]), boxes[b, 1, j]), p)
    return first, second
