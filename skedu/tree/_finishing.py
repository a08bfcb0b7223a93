"""From the growth loop's records to a fitted `Tree`: pruned, renumbered, in the caller's units."""

from typing import NamedTuple

import numpy as np

from skedu._core.jit import jit
from skedu.tree._pruning import prune
from skedu.tree._state import NOTHING
from skedu.tree._structure import UNDEFINED, Tree, empty_tree
from skedu.tree._traversal import note_low_codes


class Units(NamedTuple):
    """What 1 in the growth loop stands for."""

    y: float
    weight: float
    impurity: float


class Grown:
    """A tree's nodes in the order in which they were made, less those that `alpha` prunes."""

    def __init__(
        self,
        nodes: np.ndarray,
        values: np.ndarray,
        codes: np.ndarray,
        units: Units,
        alpha: float,
        n_features: int,
        n_classes: np.ndarray | None,
    ) -> None:
        self.nodes, self.values, self.codes, self.units = nodes, values, codes, units
        self.n_features, self.n_classes = n_features, n_classes
        if alpha:
            prune(nodes, alpha, np.empty(len(nodes)))
        #: Each node's number in the fitted tree; negative below a pruned node.
        self.numbers = np.empty(len(nodes), np.int32)
        self.n_kept = _number_depth_first(nodes, self.numbers)

    def as_tree(self) -> Tree:
        """Copy the nodes out of the grower's working space."""
        tree, n_classes = empty_tree(self.n_kept, self.n_features), self.n_classes
        value = np.empty((self.n_kept, self.values.shape[1]))
        grown = self.nodes, self.values, self.numbers, self.units, n_classes is not None
        tree.max_depth = _copy_nodes(*grown, tree.splits, tree.details, tree.statistics, value)
        if len(self.codes):
            tree.codes = _sorted_codes(self.codes, tree.details)
            note_low_codes(tree.splits, tree.details, tree.codes)

        if n_classes is None:
            tree.n_classes, tree.value = np.ones(value.shape[1], np.intp), value[:, :, None]
        elif len(n_classes) == 1:
            tree.n_classes, tree.value = n_classes, value[:, None]
        else:
            exists = np.arange(n_classes.max()) < n_classes[:, None]
            tree.n_classes, tree.value = n_classes, np.zeros((self.n_kept, *exists.shape))
            tree.value[:, exists] = value
        return tree

    def label_rows(self, order: np.ndarray, leaves: np.ndarray) -> np.ndarray:
        """Write each row's leaf to `leaves`, from the `order` that the splits left the rows in."""
        _label_rows(self.nodes, self.numbers, order, leaves)
        return leaves


def _sorted_codes(codes: np.ndarray, details: np.ndarray) -> np.ndarray:
    """Each node's codes in ascending order, node after node; `details` then point to these."""
    counts = details["n_codes"]
    firsts = counts.cumsum() - counts
    places = np.repeat(details["first_code"] - firsts, counts) + np.arange(counts.sum())
    details["first_code"] = firsts
    tagged = np.repeat(firsts << 32, counts) | codes[places]
    return (np.sort(tagged) & 0xFFFFFFFF).astype(np.float64)


@jit(borrows=True)
def _number_depth_first(nodes: np.ndarray, numbers: np.ndarray) -> int:
    """Number the nodes that the root still reaches, and return how many they are."""
    sizes = numbers  # until a node is numbered, minus the size of its subtree
    for i in range(len(nodes) - 1, -1, -1):
        left = nodes[i].left
        sizes[i] = -1 if left == NOTHING else sizes[left] + sizes[left + 1] - 1
    n_kept, numbers[0] = -sizes[0], 0
    for i in range(len(nodes)):
        left = nodes[i].left
        if left != NOTHING and numbers[i] >= 0:
            numbers[left], numbers[left + 1] = numbers[i] + 1, numbers[i] + 1 - sizes[left]
    return n_kept


@jit(borrows=True)
def _copy_nodes(
    nodes: np.ndarray,
    sums: np.ndarray,
    numbers: np.ndarray,
    units: Units,
    has_classes: bool,
    splits: np.ndarray,
    details: np.ndarray,
    statistics: np.ndarray,
    value: np.ndarray,
) -> int:
    """Write each numbered node to its place, and return the tree's depth."""
    depth = 0
    for i in range(len(nodes)):
        node, number = nodes[i], numbers[i]
        if number < 0:
            continue
        depth = max(depth, node.depth)
        split, detail, facts = splits[number], details[number], statistics[number]
        facts["impurity"], facts["count"] = node.impurity * units.impurity, node.count
        facts["weight"] = node.weight * units.weight
        divisor, source, target = (
            node.weight if has_classes else 1 / units.y,
            sums[i],
            value[number],
        )
        for k in range(len(source)):
            target[k] = source[k] / divisor
        if node.left == NOTHING:
            detail.left = split.right = NOTHING
            split.feature = split.threshold = UNDEFINED
        else:
            detail.left, split.right = number + 1, numbers[node.left + 1]
            split.feature, split.threshold = node.feature, node.threshold
            detail.first_code, detail.n_codes = node.first_code * (node.n_codes > 0), node.n_codes
            detail.missing_left = node.missing_left
    return depth


@jit(borrows=True)
def _label_rows(
    nodes: np.ndarray, numbers: np.ndarray, order: np.ndarray, leaves: np.ndarray
) -> None:
    for i in range(len(nodes)):
        if nodes[i].left == NOTHING and numbers[i] >= 0:
            for row in order[nodes[i].start : nodes[i].stop]:
                leaves[row] = numbers[i]
