"""Cost-complexity pruning: the subtree with the least ``impurity + alpha * leaves``."""

import numpy as np

from skedu._core.jit import jit
from skedu.tree._state import NOTHING
from skedu.tree._structure import Tree


@jit(borrows=True)
def prune(nodes: np.ndarray, alpha: float, cost: np.ndarray) -> None:
    """Make a leaf of each node that costs no more as one; `cost` is room for each subtree's.

    Children come after their parent, so one pass backwards settles every subtree.
    """
    for i in range(len(nodes) - 1, -1, -1):
        node = nodes[i]
        cost[i] = node.impurity * node.weight / nodes[0].weight + alpha
        if node.left != NOTHING:
            of_children = cost[node.left] + cost[node.left + 1]
            # An alpha from the pruning path is an exact tie, but for rounding.
            if cost[i] <= of_children * (1 + 1e-13):
                node.left = NOTHING
            else:
                cost[i] = of_children


def pruning_path(tree: Tree) -> tuple[np.ndarray, np.ndarray]:
    """Cut the weakest link until only the root is left; return the alphas and the impurities."""
    n, cost = tree.node_count, tree._costs()
    alphas, impurities = np.zeros((2, tree.n_leaves))
    parents, _ = tree._ancestry()
    links = np.stack([tree.children_left, tree.children_right, parents, np.arange(n)])
    n_steps = _cut_weakest_links(links, cost, np.empty((3, n)), alphas, impurities)
    return np.maximum.accumulate(alphas[:n_steps]), impurities[:n_steps]


@jit(borrows=True)
def _cut_weakest_links(
    links: np.ndarray,
    cost: np.ndarray,
    sums: np.ndarray,
    alphas: np.ndarray,
    impurities: np.ndarray,
) -> int:
    """Record each cut's alpha and the impurity after it; return the length of the path."""
    left, parent, weakest = links[0], links[2], links[3]
    leaf_cost, alpha = sums[0], sums[2]
    for i in range(len(cost) - 1, -1, -1):
        _update_subtree(i, links, cost, sums)
    impurities[0], n_steps = leaf_cost[0], 1
    while left[0] != NOTHING:
        i = weakest[0]
        alphas[n_steps], left[i] = alpha[i], NOTHING
        while i != NOTHING:
            _update_subtree(i, links, cost, sums)
            i = parent[i]
        impurities[n_steps] = leaf_cost[0]
        n_steps += 1
    return n_steps


@jit(borrows=True)
def _update_subtree(i: int, links: np.ndarray, cost: np.ndarray, sums: np.ndarray) -> None:
    """From its children: node i's leaves, their cost, and the link below it of least alpha."""
    left, right, weakest = links[0, i], links[1, i], links[3]
    leaf_cost, n_leaves, alpha = sums[0], sums[1], sums[2]
    leaf_cost[i], n_leaves[i], alpha[i], weakest[i] = cost[i], 1, np.inf, i
    if left != NOTHING:
        leaf_cost[i] = leaf_cost[left] + leaf_cost[right]
        n_leaves[i] = n_leaves[left] + n_leaves[right]
        alpha[i] = (cost[i] - leaf_cost[i]) / (n_leaves[i] - 1)
        for child in (left, right):
            if alpha[weakest[child]] < alpha[weakest[i]]:
                weakest[i] = weakest[child]
