"""What the classifier and the regressor share: remembering rows, and finding the nearest."""

from collections.abc import Mapping
from typing import Any

import joblib
import numpy as np
import sklearn
from scipy import sparse
from sklearn.base import MultiOutputMixin
from sklearn.metrics import DistanceMetric
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_non_negative

from skedu._core.base import Estimator
from skedu._core.features import Matrix, check_features
from skedu._core.params import CALLABLE, N_JOBS, NONE, instance_of, integer, one_of
from skedu._core.threads import allowed_threads
from skedu.neighbors._index import Index
from skedu.neighbors._metrics import NAMES, POWER, effective_metric, make_metric
from skedu.neighbors._nearest import Neighbors

_N_NEIGHBORS = integer(at_least=1)


class BaseKNeighbors(MultiOutputMixin, Estimator):
    """Remembers the training rows, and finds and weighs the nearest to each query."""

    _rules = {
        "n_neighbors": _N_NEIGHBORS | NONE,
        "weights": one_of("uniform", "distance", None) | CALLABLE,
        "algorithm": one_of("auto", "brute", "kd_tree", "ball_tree"),
        "leaf_size": integer(at_least=1),
        "p": POWER | NONE,
        "metric": one_of(*NAMES) | CALLABLE | instance_of(DistanceMetric, "a DistanceMetric"),
        "metric_params": instance_of(Mapping, "a dict") | NONE,
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find the nearest training rows, nearest first; ties go to the lower row index.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_queries, n_features), default=None
            The queries. `None` asks for each training row's neighbours, apart from itself.
        n_neighbors : int, default=None
            How many to find, if not the estimator's `n_neighbors`.
        return_distance : bool, default=True
            Whether to return the distances too.

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Only with `return_distance`.
        rows : ndarray of shape (n_queries, n_neighbors)
            Positions in the training data.
        """
        check_is_fitted(self)
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        _N_NEIGHBORS.check("n_neighbors", k, type(self).__name__)
        queries = self._X if X is None else self._check_rows(X, reset=False)
        n_available = self.n_samples_fit_ - (X is None)
        if k > n_available:
            raise ValueError(
                f"Expected n_neighbors <= n_samples_fit, but n_neighbors = {k} and only "
                f"n_samples = {n_available} training rows can be neighbours. Lower n_neighbors."
            )
        n_wanted = int(k) + (X is None)  # a training row will find itself as well
        nearest = self._index.find(queries, n_wanted, self._n_threads())
        distances, rows = _without_self(nearest) if X is None else nearest
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Matrix:
        """Link each query to its nearest training rows, in a sparse matrix.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_queries, n_features), default=None
            The queries. `None` asks for each training row's neighbours, apart from itself.
        n_neighbors : int, default=None
            How many to link, if not the estimator's `n_neighbors`.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether a link holds 1 or the distance.

        Returns
        -------
        sparse matrix of shape (n_queries, n_samples_fit)
            In CSR format, with each row's links stored nearest first.
        """
        one_of("connectivity", "distance").check("mode", mode, "kneighbors_graph")
        distances, rows = self.kneighbors(X, n_neighbors)
        links = distances.ravel() if mode == "distance" else np.ones(rows.size)
        starts = np.arange(0, rows.size + 1, rows.shape[1])
        as_array = sklearn.get_config()["sparse_interface"] == "sparray"
        kind = sparse.csr_array if as_array else sparse.csr_matrix
        return kind((links, rows.ravel(), starts), shape=(len(rows), self.n_samples_fit_))

    def _remember_rows(self, X: Any) -> None:
        self.effective_metric_, self.effective_metric_params_ = effective_metric(
            self.metric, self.p, self.metric_params
        )
        X = self._check_rows(X, reset=True)
        if self.metric == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(f"Precomputed distances must be a square matrix, but X is {X.shape}.")
        self.n_samples_fit_ = X.shape[0]
        self._X = X.copy()  # the rows are the model, and the caller may yet change theirs
        self._build_index()

    def _check_rows(self, X: Any, *, reset: bool) -> Matrix:
        allow_nan = self.effective_metric_ == "nan_euclidean"
        X = check_features(self, X, reset=reset, sparse_format="csr", allow_nan=allow_nan)
        if self.effective_metric_ == "precomputed":
            check_non_negative(X, f"{type(self).__name__} as precomputed distances")
        return X

    def _build_index(self) -> None:
        metric = make_metric(self.effective_metric_, self.effective_metric_params_, self._X)
        if sparse.issparse(self._X) and not metric.takes_sparse:
            raise ValueError(
                f"Metric {self.effective_metric_!r} is not valid for sparse input. "
                "Pass X.toarray(), or use 'euclidean', 'manhattan' or 'cosine'."
            )
        self._index = Index(self._X, metric, self.algorithm, self.leaf_size)

    def _n_threads(self) -> int | None:
        if callable(self.effective_metric_):  # it holds the GIL, and may not be thread-safe
            return 1
        return self.n_jobs and min(joblib.effective_n_jobs(self.n_jobs), allowed_threads())

    def _weighted_neighbors(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each query's nearest rows, and the say that each of them has."""
        distances, rows = self.kneighbors(X)
        if callable(self.weights):
            return rows, _check_weights(self.weights(distances), rows.shape)
        weights = np.ones(rows.shape)
        if self.weights == "distance":
            # 1 / distance, relative to the nearest: exact matches then share all of the weight.
            nearest = distances[:, :1]
            np.divide(nearest, distances, out=weights, where=distances > nearest)
        return rows, weights

    def __getstate__(self) -> dict[str, Any]:
        # A saved model holds the rows alone, so that it outlives any change to the searches.
        state = super().__getstate__()
        state.pop("_index", None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_X" in state:
            self._build_index()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric == "nan_euclidean"
        return tags


def _without_self(nearest: Neighbors) -> Neighbors:
    """Drop each training row from its own neighbours; the last, if its copies crowded it out."""
    n_rows = len(nearest.rows)
    keep = nearest.rows != np.arange(n_rows)[:, None]
    keep[keep.all(axis=1), -1] = False
    return Neighbors(*(part[keep].reshape(n_rows, -1) for part in nearest))


def _check_weights(weights: Any, shape: tuple[int, ...]) -> np.ndarray:
    weights = np.array(weights, dtype=np.float64)
    if weights.shape != shape:
        raise ValueError(f"The weights function returned shape {weights.shape}, not {shape}.")
    # As with 1 / distance at an exact match, infinite weights leave nothing for the others.
    infinite = np.isposinf(weights)
    weights = np.where(infinite.any(axis=1, keepdims=True), infinite, weights)
    if not (weights >= 0).all():
        raise ValueError("The weights function returned NaN or a negative weight.")
    if not weights.any(axis=1).all():
        raise ValueError(
            "The weights function gave all neighbors of some query zero weights. "
            "Make it fall off more slowly, or use weights='distance'."
        )
    return weights / weights.max(axis=1, keepdims=True)
