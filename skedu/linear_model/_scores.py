"""From rows to scores, and from scores to classes and probabilities."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix
from skedu._core.jit import jit
from skedu._core.threads import row_blocks
from skedu.activations import sigmoid
from skedu.linear_model._rows import dot_each

OfScores = Callable[[np.ndarray], np.ndarray]

_WORK_PER_BLOCK = 2**19
_CACHED_VALUES = 2**16
_WORTH_COMPILING = 2**13
#: Probabilities that are closer than this share may have lost their order to rounding.
_NEAR_TIE = 1e-12


def blocks_to_score(X: Matrix, n_scores: int) -> list[slice]:
    """Blocks that repay a thread, and whose scores stay in the cache until they are used."""
    if n_scores == 1:
        return row_blocks(X, 2 * _WORK_PER_BLOCK)
    if sparse.issparse(X):
        return row_blocks(X, 2 * _WORK_PER_BLOCK // n_scores, extra_per_row=24)
    return row_blocks(X, _WORK_PER_BLOCK, extra_per_row=8 * n_scores)


def product(
    X: Matrix, coef: np.ndarray, order: Literal["C", "F"], out: np.ndarray | None
) -> np.ndarray:
    """``X @ coef`` in float64, without a float64 copy of a large X; a dense X uses `out`."""
    if sparse.issparse(X):
        return np.asarray(X @ coef, np.float64)
    z = np.empty((len(X), *coef.shape[1:]), order=order) if out is None else out
    with np.errstate(over="ignore", invalid="ignore"):
        if X.dtype == np.float64 or X.size <= _CACHED_VALUES:
            np.matmul(X, coef, out=z)
        elif coef.size == len(coef) and X.flags.c_contiguous:
            dot_each(X.ravel(), coef.astype(float).reshape(1, -1), z.ravel())
        else:
            for rows in row_blocks(X, _CACHED_VALUES):
                np.matmul(X[rows].astype(np.float64), coef, out=z[rows])
    return z


def add_intercept(z: np.ndarray, intercept: Any) -> bool:
    """Add it to the scores z, and say whether they are all finite."""
    has_short_rows = z.size >= _WORTH_COMPILING and z.flags.c_contiguous and z.size > len(z)
    if has_short_rows and np.shape(intercept) == z.shape[1:]:
        return _add_to_rows(z, np.asarray(intercept, np.float64))
    z += intercept
    return bool(np.isfinite(z).all())


@jit(borrows=True)
def _add_to_rows(z: np.ndarray, intercept: np.ndarray) -> bool:
    is_finite = True
    for i in range(len(z)):
        for k in range(len(intercept)):
            z[i, k] += intercept[k]
            is_finite &= abs(z[i, k]) < np.inf
    return is_finite


def best_class(z: np.ndarray) -> np.ndarray:
    """The position of each row's class, from one score a row or one for each class."""
    if z.ndim == 1:
        return (z > 0).astype(np.intp)
    if z.flags.c_contiguous or z.size < _WORTH_COMPILING:
        return z.argmax(axis=1)
    best = np.zeros(len(z), np.intp)
    _argmax_of_columns(z.T, z[:, 0].copy(), best)
    return best


@jit(borrows=True)
def _argmax_of_columns(by_class: np.ndarray, highest: np.ndarray, best: np.ndarray) -> None:
    for k in range(1, len(by_class)):
        for i in range(len(best)):
            is_higher = by_class[k, i] > highest[i]
            highest[i] = by_class[k, i] if is_higher else highest[i]
            best[i] = k if is_higher else best[i]


def probabilities(z: np.ndarray, of_scores: OfScores) -> np.ndarray:
    """The sigmoid of one score a row, or else `of_scores`, which gets a row for each class."""
    p = sigmoid(np.array([-z, z])) if z.ndim == 1 else of_scores(np.array(z.T, order="C"))
    has_ties = np.count_nonzero(p >= (1 - _NEAR_TIE) * p.max(axis=0)) > len(z)
    return favour_best_class(p.T, z) if has_ties else p.T


def favour_best_class(p: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Where probabilities round to a tie, add one last bit to that of the predicted class."""
    best = best_class(z)
    rows = np.flatnonzero(best != p.argmax(axis=1))
    p[rows, best[rows]] = np.nextafter(p[rows].max(axis=1), 1)
    return p
