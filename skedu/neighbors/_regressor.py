"""Regression by the mean of the nearest neighbours."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from skedu._core.base import fit_method
from skedu._core.targets import check_targets
from skedu.neighbors._base import BaseKNeighbors


class KNeighborsRegressor(RegressorMixin, BaseKNeighbors):
    r"""Predict the mean target of the k nearest training rows.

    With :math:`N_k(x)` the k rows nearest to x, and :math:`w_i` their weights,

    .. math:: \hat y(x) = \frac{\sum_{i \in N_k(x)} w_i \, y_i}{\sum_{i \in N_k(x)} w_i}.

    The search is exact, and rows at the same distance rank by their index.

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
    >>> from skedu.neighbors import KNeighborsRegressor
    >>> model = KNeighborsRegressor(2).fit([[0], [1], [2], [3]], [0, 10, 20, 30])
    >>> model.predict([[1.25]])
    array([15.])
    >>> model.set_params(weights="distance").predict([[1.25]])
    array([12.5])
    """

    @fit_method
    def fit(self, X: Any, y: Any) -> Self:
        """Remember the training rows and their targets.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows, or with ``metric="precomputed"`` the distances between them.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Their targets.

        Returns
        -------
        self
        """
        self._remember_rows(X)
        self._targets = check_targets(self, y, self.n_samples_fit_, multi_output=True).copy()
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict the weighted mean of each query's neighbours.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_queries, n_features), or None
            The queries. `None` predicts each training row from the others.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_outputs)
            The predictions.
        """
        rows, weights = self._weighted_neighbors(X)
        totals = np.einsum("qk,qk...->q...", weights, self._targets[rows])
        return (totals.T / weights.sum(axis=1)).T
