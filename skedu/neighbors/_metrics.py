"""Metrics by name. Most are a Minkowski distance, if need be after the rows have been mapped."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import DistanceMetric

from skedu._core.features import Matrix
from skedu._core.jit import jit
from skedu._core.params import real
from skedu.neighbors._distance import COSINE

POWER = real(above=0, at_most=np.inf)
_P_OF = {
    **dict.fromkeys(["manhattan", "cityblock", "l1"], 1.0),
    **dict.fromkeys(["euclidean", "l2"], 2.0),
    **dict.fromkeys(["chebyshev", "infinity"], np.inf),
}
_NAME_OF = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}
_ON_BOOLEANS = ["dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]
_FROM_SCIPY = ["minkowski", "canberra", "hamming", *_ON_BOOLEANS]
_MAPPED = ["sqeuclidean", "cosine", "correlation", "seuclidean", "mahalanobis", "haversine"]
NAMES = sorted([*_P_OF, *_FROM_SCIPY, *_MAPPED, "p", "braycurtis", "nan_euclidean", "precomputed"])
_PARAMETERS = {
    **{name: {"w"} for name in _FROM_SCIPY},
    "minkowski": {"p", "w"},
    "seuclidean": {"V"},
    "mahalanobis": {"V", "VI"},
}


def _unchanged(values: Any) -> Any:
    return values


@dataclass(frozen=True)
class Metric:
    """``finish(distance(embed(a), embed(b), p))``; or without `p`, whatever `measure` gives."""

    p: float | None = None
    embed: Callable[[Matrix], Matrix] = _unchanged
    finish: Callable[[np.ndarray], np.ndarray] = _unchanged
    measure: Callable[[Any, Any], np.ndarray] | None = None
    takes_sparse: bool = False


def effective_metric(metric: Any, p: float | None, params: Any) -> tuple[Any, dict[str, Any]]:
    """The metric under its most specific name, and all of its parameters."""
    params = dict(params or {})
    if metric not in ("minkowski", "p"):
        return metric, params
    p, w = params.pop("p", p), params.pop("w", None)
    POWER.check("p", p, "the Minkowski metric")
    if w is None and p in _NAME_OF:
        return _NAME_OF[p], params
    return "minkowski", {"p": p, "w": w, **params}


def make_metric(name: Any, params: dict[str, Any], X: Matrix) -> Metric:
    """Build the metric that `effective_metric` named, for the training rows X."""
    if isinstance(name, DistanceMetric):
        return Metric(measure=name.pairwise)
    if callable(name):
        return Metric(measure=functools.partial(_call_on_pairs, name, params), takes_sparse=True)
    if unknown := sorted(params.keys() - _PARAMETERS.get(name, set())):
        raise ValueError(f"metric_params has {unknown}, which metric={name!r} does not take.")

    if name in _P_OF or (name == "minkowski" and params["w"] is None):
        p = float(_P_OF.get(name) or params["p"])
        return Metric(p, takes_sparse=p < np.inf)
    match name:
        case "precomputed":
            return Metric(takes_sparse=True)
        case "sqeuclidean":
            return Metric(2.0, finish=np.square, takes_sparse=True)
        case "cosine":
            return Metric(COSINE, _unit_rows, takes_sparse=True)
        case "correlation":
            return Metric(COSINE, _centred_unit_rows)
        case "seuclidean" | "mahalanobis":
            return Metric(2.0, _whitening(name, params, X))
        case "haversine":
            return Metric(2.0, _onto_sphere, lambda chord: 2 * np.arcsin(np.minimum(chord / 2, 1)))
        case "braycurtis":
            return Metric(measure=_bray_curtis)
        case "nan_euclidean":
            return Metric(measure=_nan_euclidean)
    if params.get("w") is not None:
        _parameter(params, "w", (X.shape[1],), name)
    embed = (lambda rows: rows != 0) if name in _ON_BOOLEANS else _unchanged
    return Metric(embed=embed, measure=functools.partial(cdist, metric=name, **params))


def _call_on_pairs(function: Any, params: dict[str, Any], A: Matrix, B: Matrix) -> np.ndarray:
    if sparse.issparse(A):
        A, B = ([rows[[i]] for i in range(rows.shape[0])] for rows in (A, B))
        return np.array([[function(a, b, **params) for b in B] for a in A])
    return cdist(A, B, function, **params)


@jit(fast_sums=True)
def _bray_curtis(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """``sum |a - b| / sum (|a| + |b|)``, as in scikit-learn. SciPy's differs on negative values."""
    result = np.empty((len(A), len(B)))
    for a in range(len(A)):
        for b in range(len(B)):
            gaps = sizes = 0.0
            for j in range(A.shape[1]):
                gaps += abs(A[a, j] - B[b, j])
                sizes += abs(A[a, j]) + abs(B[b, j])
            result[a, b] = gaps / sizes if sizes else 0.0
    return result


@jit(fast_sums=True)
def _nan_euclidean(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Euclidean over the columns that both rows have, scaled up to all columns; NaN if none."""
    result = np.empty((len(A), len(B)))
    for a in range(len(A)):
        for b in range(len(B)):
            squares = n_shared = 0.0
            for j in range(A.shape[1]):
                gap = A[a, j] - B[b, j]
                squares += 0.0 if np.isnan(gap) else gap * gap
                n_shared += 0.0 if np.isnan(gap) else 1.0
            result[a, b] = np.sqrt(squares / n_shared * A.shape[1])
    return result


def _unit_rows(X: Matrix) -> Matrix:
    """Scale each row to length 1, with the same rounding whether X is sparse or dense."""
    unit = X.copy()
    if sparse.issparse(X):
        _normalise(unit.data, unit.indptr.astype(np.intp))
    else:
        _normalise(unit.ravel(), np.arange(len(X) + 1) * X.shape[1])
    return unit


@jit
def _normalise(values: np.ndarray, starts: np.ndarray) -> None:
    for i in range(len(starts) - 1):
        row = values[starts[i] : starts[i + 1]]
        # Dividing by the largest entry first keeps the squares in range.
        largest = squares = 0.0
        for value in row:
            largest = max(largest, abs(value))
        if largest > 0:
            for value in row:
                squares += (value / largest) ** 2
            for j in range(len(row)):
                row[j] = row[j] / largest / np.sqrt(squares)


def _centred_unit_rows(X: np.ndarray) -> np.ndarray:
    shifted = X - X[:, :1]  # so that a constant row becomes exactly zero
    return _unit_rows(shifted - shifted.mean(axis=1, keepdims=True))


def _onto_sphere(X: np.ndarray) -> np.ndarray:
    """Points on the unit sphere, where a shorter chord means a shorter arc."""
    if X.shape[1] != 2:
        raise ValueError("metric='haversine' needs 2 columns: latitude and longitude in radians.")
    latitude, longitude = X.T
    radius = np.cos(latitude)
    return np.c_[radius * np.cos(longitude), radius * np.sin(longitude), np.sin(latitude)]


def _whitening(name: str, params: dict[str, Any], X: np.ndarray) -> Callable[[Any], np.ndarray]:
    """The linear map after which the distance is Euclidean."""
    origin, n_features = X[0].copy(), X.shape[1]
    if name == "seuclidean":
        variances = _parameter(params, "V", (n_features,), name)
        if variances.min() <= 0:
            raise ValueError("metric='seuclidean' needs positive variances in metric_params['V'].")
        return lambda rows: (rows - origin) / np.sqrt(variances)

    key = "V" if "V" in params else "VI"
    matrix = _parameter(params, key, (n_features, n_features), name)
    # Eigenvalues are accurate only relative to the largest, so take the units out first.
    units = np.sqrt(np.abs(matrix.diagonal()))
    units[units == 0] = 1
    strengths, axes = np.linalg.eigh((matrix + matrix.T) / 2 / np.outer(units, units))
    if strengths[0] <= (0 if key == "V" else -1e-8 * strengths[-1]):
        raise ValueError(f"metric_params[{key!r}] must be a positive definite matrix.")
    factor = units[:, None] * axes * np.sqrt(strengths.clip(0))
    if key == "V":
        factor = axes / units[:, None] / np.sqrt(strengths)
    # Unlike BLAS, einsum rounds every row alike, so equal rows stay equal.
    return lambda rows: np.einsum("ij,jk->ik", rows - origin, factor, order="C")


def _parameter(params: dict[str, Any], key: str, shape: tuple[int, ...], name: str) -> np.ndarray:
    value = np.array(params.get(key, np.nan), dtype=np.float64)
    if value.shape != shape or not np.isfinite(value).all():
        raise ValueError(
            f"metric={name!r} needs metric_params[{key!r}]: finite numbers of shape {shape}."
        )
    return value
