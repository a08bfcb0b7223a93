"""Classification by a vote of the nearest neighbours."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import column_or_1d

from skedu._core.base import fit_method
from skedu._core.targets import encode_labels, target_array
from skedu._core.threads import blocks
from skedu.neighbors._base import BaseKNeighbors

_SHARES_PER_BLOCK = 2**18


class KNeighborsClassifier(ClassifierMixin, BaseKNeighbors):
    r"""Predict the class with the most votes among the k nearest training rows.

    With :math:`N_k(x)` the k rows nearest to x, and :math:`w_i` their weights,

    .. math:: P(c \mid x) = \frac{\sum_{i \in N_k(x)} w_i \, [y_i = c]}{\sum_{i \in N_k(x)} w_i}.

    The search is exact. Rows at the same distance rank by their index, and a tied vote goes to
    the first of the classes.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of neighbours, k.
    weights : {"uniform", "distance"}, callable or None, default="uniform"
        Each neighbour's weight: 1, or 1 / distance (exact matches then take all of it), or what
        a function makes of the array of distances.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree"}, default="auto"
        How to search, which never changes the result. Both trees run a k-d tree where the metric
        and the data allow it. "auto" takes it where it skips enough rows, in up to 15 columns.
    leaf_size : int, default=30
        The most rows in a leaf of the tree.
    p : float, default=2
        The power of the Minkowski metric: 1 is Manhattan, 2 Euclidean and `np.inf` Chebyshev.
    metric : str, callable or DistanceMetric, default="minkowski"
        A name such as "euclidean", "manhattan", "cosine" or "hamming" (see :ref:`knn-metrics`),
        or a function of two rows. With "precomputed", X holds distances to the training rows.
    metric_params : dict, default=None
        Further arguments of the metric.
    n_jobs : int, default=None
        The most threads for a search. `None` uses the cores that threadpoolctl allows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,), or a list of them
        The sorted labels; with several outputs, those of each.
    outputs_2d_ : bool
        Whether there are several outputs.
    effective_metric_ : str or callable
        The metric in use: "euclidean" for "minkowski" with ``p=2``, and so on.
    effective_metric_params_ : dict
        Its arguments.
    n_samples_fit_ : int
        The number of training rows.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had names that are all text.

    Examples
    --------
    >>> from skedu.neighbors import KNeighborsClassifier
    >>> model = KNeighborsClassifier(3).fit([[0], [1], [2], [3]], ["low", "low", "high", "high"])
    >>> model.predict([[0.8]]).tolist()
    ['low']
    >>> model.kneighbors([[0.8]])
    (array([[0.2, 0.8, 1.2]]), array([[1, 0, 2]]))
    """

    @fit_method
    def fit(self, X: Any, y: Any) -> Self:
        """Remember the training rows and their labels.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows, or with ``metric="precomputed"`` the distances between them.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their labels.

        Returns
        -------
        self
        """
        self._remember_rows(X)
        y = target_array(self, y, self.n_samples_fit_, multi_output=True)
        self.outputs_2d_ = y.ndim == 2 and y.shape[1] > 1
        outputs = y.T if self.outputs_2d_ else [y if y.ndim == 1 else column_or_1d(y, warn=True)]
        classes, codes = zip(*map(encode_labels, outputs), strict=True)
        self.classes_: Any = list(classes) if self.outputs_2d_ else classes[0]
        self._codes = np.array(codes)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class that wins each query's vote.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_queries, n_features), or None
            The queries. `None` predicts each training row from the others.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_outputs)
            The labels.
        """
        rows, weights = self._weighted_neighbors(X)
        labels = []
        for classes, codes in self._outputs():
            winners = [
                _vote_shares(codes[rows[block]], weights[block], len(classes)).argmax(axis=1)
                for block in blocks(len(rows), _SHARES_PER_BLOCK // len(classes) + 1)
            ]
            labels.append(classes[np.concatenate(winners)])
        return np.column_stack(labels) if self.outputs_2d_ else labels[0]

    def predict_proba(self, X: Any) -> Any:
        """Give each class's share of the vote.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_queries, n_features), or None
            The queries. `None` predicts each training row from the others.

        Returns
        -------
        ndarray of shape (n_queries, n_classes), or a list of them
            The shares, in the order of `classes_`; with several outputs, those of each.
        """
        rows, weights = self._weighted_neighbors(X)
        shares = [
            _vote_shares(codes[rows], weights, len(classes)) for classes, codes in self._outputs()
        ]
        return shares if self.outputs_2d_ else shares[0]

    def _outputs(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each output, its classes and each training row's position among them."""
        classes = self.classes_ if self.outputs_2d_ else [self.classes_]
        return list(zip(classes, self._codes, strict=True))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def _vote_shares(votes: np.ndarray, weights: np.ndarray, n_classes: int) -> np.ndarray:
    """Add each neighbour's weight to the class that it votes for, and divide by the total."""
    n_queries = len(votes)
    cells = votes + n_classes * np.arange(n_queries)[:, None]
    totals = np.bincount(cells.ravel(), weights.ravel(), n_queries * n_classes)
    return totals.reshape(n_queries, n_classes) / weights.sum(axis=1, keepdims=True)
