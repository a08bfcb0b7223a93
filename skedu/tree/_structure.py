"""A fitted tree, as arrays with scikit-learn's names."""

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix
from skedu._core.persistence import Persistent
from skedu.tree._stack import as_stacks, decision_paths, find_leaves
from skedu.tree._state import NOTHING, record_type
from skedu.tree._traversal import fill_ancestry

# What a row needs at every node is kept apart from the details, so that more of it fits the cache.
_SPLIT = record_type(threshold=np.float64, feature=np.int32, right=np.int32)
_DETAILS = record_type(left=np.int32, first_code=np.int32, n_codes=np.int32, missing_left=np.bool_)
_STATISTICS = np.dtype([("impurity", np.float64), ("weight", np.float64), ("count", np.int64)])
UNDEFINED = -2
_NO_CODES = np.empty(0)


class Tree(Persistent):
    """The nodes of a fitted tree, which an estimator holds as ``tree_``.

    Node 0 is the root, and nodes are numbered depth first, left before right. At node i a row goes
    left if ``x[feature[i]] <= threshold[i]``. A NaN threshold marks a split by `split_categories`.

    Attributes
    ----------
    children_left, children_right : ndarray of shape (node_count,)
        The children, or -1 at a leaf. Setting both to -1 prunes a node of a tree or a forest.
    feature, threshold : ndarray of shape (node_count,)
        The test, or -2 at a leaf.
    missing_go_to_left : ndarray of shape (node_count,)
        Where gaps and unseen categories go.
    value : ndarray of shape (node_count, n_outputs, max_n_classes)
        The prediction: a number, or each class's share of the weight.
    impurity, n_node_samples, weighted_n_node_samples : ndarray of shape (node_count,)
        The criterion's value, and the number and the weight of the training rows.
    node_count, n_leaves, max_depth, n_features, n_outputs, max_n_classes : int
        Sizes.
    n_classes : ndarray of shape (n_outputs,)
        The number of classes of each output; 1 for numbers.
    """

    splits: np.ndarray
    details: np.ndarray
    statistics: np.ndarray
    codes: np.ndarray
    value: np.ndarray
    n_classes: np.ndarray
    n_features: int
    max_depth: int

    children_left = property(lambda self: self.details["left"])
    children_right = property(lambda self: self.splits["right"])
    feature = property(lambda self: self.splits["feature"])
    threshold = property(lambda self: self.splits["threshold"])
    missing_go_to_left = property(lambda self: self.details["missing_left"].view(np.uint8))
    impurity = property(lambda self: self.statistics["impurity"])
    n_node_samples = property(lambda self: self.statistics["count"])
    weighted_n_node_samples = property(lambda self: self.statistics["weight"])
    node_count = capacity = property(lambda self: len(self.splits))
    n_leaves = property(lambda self: int(np.count_nonzero(self.children_left == NOTHING)))
    n_outputs = property(lambda self: self.value.shape[1])
    max_n_classes = property(lambda self: self.value.shape[2])

    def split_categories(self, node: int) -> np.ndarray:
        """The codes of the categories that go the other way than gaps do at a node.

        Parameters
        ----------
        node : int
            The node's number.

        Returns
        -------
        ndarray of int
            Positions in the estimator's ``categories_[feature[node]]``; empty for other tests.
        """
        detail = self.details[node]
        return self.codes[detail["first_code"] :][: detail["n_codes"]].astype(np.intp)

    def apply(self, X: Matrix) -> np.ndarray:
        """Find the leaf of each row.

        Parameters
        ----------
        X : ndarray or sparse matrix of shape (n_samples, n_features)
            Numbers, with codes in place of categories.

        Returns
        -------
        ndarray of shape (n_samples,)
            Node numbers.
        """
        if X.ndim != 2 or X.shape[1] != self.n_features:
            raise ValueError(f"X has shape {X.shape}, but the tree has {self.n_features} features.")
        X = X.tocsr() if sparse.issparse(X) else np.ascontiguousarray(X)
        return find_leaves(as_stacks([self]), X)[0]

    def predict(self, X: Matrix) -> np.ndarray:
        """Look up the `value` of each row's leaf.

        Parameters
        ----------
        X : ndarray or sparse matrix of shape (n_samples, n_features)
            Numbers, with codes in place of categories.

        Returns
        -------
        ndarray of shape (n_samples, max_n_classes) or (n_samples, n_outputs, max_n_classes)
            The second form is for several outputs.
        """
        values = self.value.take(self.apply(X), axis=0)
        return values[:, 0] if self.n_outputs == 1 else values

    def decision_path(self, X: Matrix) -> sparse.csr_matrix:
        """Mark the nodes that each row passes.

        Parameters
        ----------
        X : ndarray or sparse matrix of shape (n_samples, n_features)
            Numbers, with codes in place of categories.

        Returns
        -------
        sparse matrix of shape (n_samples, node_count)
            1 where the row passes the node.
        """
        return decision_paths([self], self.apply(X)[None])[0]

    def compute_node_depths(self) -> np.ndarray:
        """Count the nodes on the way to each node.

        Returns
        -------
        ndarray of shape (node_count,)
            1 for the root.
        """
        return self._ancestry()[1].astype(np.int64)

    def compute_feature_importances(self, normalize: bool = True) -> np.ndarray:
        """Add up the impurity that the splits on each feature remove.

        Parameters
        ----------
        normalize : bool, default=True
            Whether to scale the result to a sum of 1.

        Returns
        -------
        ndarray of shape (n_features,)
            All 0 for a tree without splits.
        """
        cost, inner = self._costs(), self.children_left != NOTHING
        fall = cost[inner] - cost[self.children_left[inner]] - cost[self.children_right[inner]]
        totals = np.bincount(self.feature[inner], np.maximum(fall, 0), self.n_features) * 1.0
        return totals / totals.sum() if normalize and totals.any() else totals

    def _costs(self) -> np.ndarray:
        """What each node would add to the tree's impurity as a leaf."""
        return self.weighted_n_node_samples / self.weighted_n_node_samples[0] * self.impurity

    def _ancestry(self) -> tuple[np.ndarray, np.ndarray]:
        """Each node's parent and depth."""
        parents = np.full(self.node_count, NOTHING, np.int32)
        depths = np.ones(self.node_count, np.int32)
        fill_ancestry(self.splits, parents, depths)
        return parents, depths


def single_leaf(value: np.ndarray, n_features: int, weight: np.ndarray) -> Tree:
    """A tree that predicts `value` for every row."""
    tree = Tree()
    tree.n_features, tree.max_depth, tree.codes = n_features, 0, _NO_CODES
    tree.splits = np.array([(UNDEFINED, UNDEFINED, NOTHING)], _SPLIT)
    tree.details = np.array([(NOTHING, 0, 0, False)], _DETAILS)
    tree.statistics = np.array([(0.0, weight.sum(), len(weight))], _STATISTICS)
    tree.n_classes, tree.value = np.array([len(value)]), value.reshape(1, 1, -1)
    return tree


def empty_tree(n_nodes: int, n_features: int) -> Tree:
    """A tree whose nodes, `value` and sizes are still to be filled in."""
    tree = Tree()
    tree.n_features, tree.codes = n_features, _NO_CODES
    tree.splits, tree.details = np.empty(n_nodes, _SPLIT), np.zeros(n_nodes, _DETAILS)
    tree.statistics = np.empty(n_nodes, _STATISTICS)
    return tree
