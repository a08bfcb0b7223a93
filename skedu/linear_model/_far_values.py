"""Noticing a value that is far beyond its column's usual ones, such as 999999 for "unknown".

Its row makes up nearly all of H along that column, long after its loss has faded. Newton's method
then predicts a tiny gain, although the other rows may have much to gain from the column.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from skedu._core.features import as_dense
from skedu.linear_model._objective import Design

#: A value that is this many usual spreads away can hide a gain that matters.
_FAR = 300
_ROWS_IN_A_SAMPLE = 50
#: By the time that a step gains only this share, the far rows have faded from H too.
_STRICT_TOL = 1e-14


def safe_tolerance(design: Design, tol: float) -> float:
    """The gain under which Newton's method may stop."""
    for columns, sample in _samples(design.A):
        # A penalty is a curvature too, and keeps a narrow column from mattering.
        limit = _FAR * np.sqrt(_usual_spread(sample) ** 2 + design.l2[columns])
        in_doubt = limit < np.sqrt(design.row_sizes.max())
        if not in_doubt.any():
            continue
        largest = as_dense(abs(design.A[:, columns[in_doubt]]).max(axis=0)).ravel()
        if (largest > limit[in_doubt]).any():
            return min(tol, _STRICT_TOL)
    return tol


def _samples(A: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some rows of the columns that are worth a look."""
    if not sparse.issparse(A):
        yield np.arange(A.shape[1]), _some(A, _ROWS_IN_A_SAMPLE)
        return
    # Far values are either frequent, or else so rare that they are the largest in standard units.
    rows = _some(A, 4 * _ROWS_IN_A_SAMPLE)
    frequent = np.flatnonzero(np.bincount(rows.indices) > rows.shape[0] / 10)
    yield frequent, rows[:, frequent].toarray()
    if A.nnz:
        j = A.indices[np.abs(A.data).argmax()]
        yield np.array([j]), _some(A.data[A.indices == j], _ROWS_IN_A_SAMPLE)[:, None]


def _some(rows: Any, n: int) -> Any:
    return rows[np.arange(0, rows.shape[0], rows.shape[0] // n + 1)]


def _usual_spread(sample: np.ndarray) -> np.ndarray:
    """Each column's range if all gaps between its distinct values were the median gap."""
    gaps = np.diff(np.sort(sample, axis=0), axis=0, append=np.inf)
    gaps[gaps == 0] = np.inf
    gaps.sort(axis=0)
    n_gaps = np.maximum(np.isfinite(gaps).sum(axis=0), 1)
    return n_gaps * gaps[(n_gaps - 1) // 2, np.arange(len(n_gaps))]
