"""Sums over the counts in dense or CSR rows: by class for a fit, by column for a prediction.

A `threshold` turns each value into 1 if it is larger, and 0 if not. None leaves the values alone.
"""

from typing import Any

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix
from skedu._core.jit import jit
from skedu._core.sparse_product import counted, multiply_csr
from skedu.naive_bayes._base import Batch
from skedu.naive_bayes._rows import dense_rows


def sum_by_class(estimator: Any, batch: Batch, rows: slice, threshold: float | None) -> np.ndarray:
    """The weighted sum of each class's rows, of shape (n_classes, n_features)."""
    X, labels, weight = batch.X, batch.labels[rows], batch.weight[rows]
    sums = np.zeros((batch.n_classes, X.shape[1]))
    if sparse.issparse(X):
        _add_sparse_rows(*_csr_rows(X, rows), threshold, labels, weight, sums)
    else:
        _add_dense_rows(dense_rows(estimator, X, rows), threshold, labels, weight, sums)
    return sums


def multiply(
    estimator: Any, X: Matrix, rows: slice, threshold: float | None, table: np.ndarray
) -> np.ndarray:
    """``X[rows] @ table``."""
    if sparse.issparse(X):
        product = np.empty((rows.stop - rows.start, table.shape[1]))
        multiply_csr(*_csr_rows(X, rows), threshold, table, product)
        return product
    block = dense_rows(estimator, X, rows)
    return (block if threshold is None else (block > threshold).astype(np.float64)) @ table


def _csr_rows(X: Matrix, rows: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return X.data, X.indices, X.indptr[rows.start : rows.stop + 1]


@jit
def _add_dense_rows(
    X: np.ndarray, threshold: float | None, labels: np.ndarray, weight: np.ndarray, sums: np.ndarray
) -> None:
    for i in range(len(X)):
        c, w = labels[i], weight[i]
        for j in range(X.shape[1]):
            sums[c, j] += w * counted(X[i, j], threshold)


@jit
def _add_sparse_rows(
    values: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    threshold: float | None,
    labels: np.ndarray,
    weight: np.ndarray,
    sums: np.ndarray,
) -> None:
    for i in range(len(labels)):
        c, w = labels[i], weight[i]
        for entry in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
            sums[c, np.uintp(columns[entry])] += w * counted(values[entry], threshold)


@jit
def has_repeated_entries(columns: np.ndarray, starts: np.ndarray, n_columns: int) -> bool:
    """Whether a CSR matrix stores some cell in several parts. Faster than sorting to find out."""
    last_row = np.zeros(n_columns, np.intp)
    for i in range(1, len(starts)):
        for entry in range(np.uintp(starts[i - 1]), np.uintp(starts[i])):
            j = np.uintp(columns[entry])
            if last_row[j] == i:
                return True
            last_row[j] = i
    return False
