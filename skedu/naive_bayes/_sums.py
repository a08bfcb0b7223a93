"""Sums over the counts in dense or CSR rows: by class for a fit, by column for a prediction.

A `threshold` turns each value into 1 if it is larger, and 0 if not. NaN leaves the values alone.
"""

from typing import Any

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix
from skedu._core.jit import jit
from skedu.naive_bayes._base import Batch
from skedu.naive_bayes._rows import dense_rows


def sum_by_class(estimator: Any, batch: Batch, rows: slice, threshold: float) -> np.ndarray:
    """The weighted sum of each class's rows, of shape (n_classes, n_features)."""
    X, labels, weight = batch.X, batch.labels[rows], batch.weight[rows]
    sums = np.zeros((batch.n_classes, X.shape[1]))
    if sparse.issparse(X):
        _add_sparse_rows(*_csr_rows(X, rows), threshold, labels, weight, sums)
    else:
        _add_dense_rows(dense_rows(estimator, X, rows), threshold, labels, weight, sums)
    return sums


def multiply(
    estimator: Any, X: Matrix, rows: slice, threshold: float, table: np.ndarray
) -> np.ndarray:
    """``X[rows] @ table``."""
    if sparse.issparse(X):
        return _multiply_sparse(*_csr_rows(X, rows), threshold, table)
    block = dense_rows(estimator, X, rows)
    return (block if np.isnan(threshold) else (block > threshold).astype(np.float64)) @ table


def _csr_rows(X: Matrix, rows: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return X.data, X.indices, X.indptr[rows.start : rows.stop + 1]


@jit
def _counted(value: float, threshold: float) -> float:
    return value if np.isnan(threshold) else 1.0 if value > threshold else 0.0


@jit
def _add_dense_rows(
    X: np.ndarray, threshold: float, labels: np.ndarray, weight: np.ndarray, sums: np.ndarray
) -> None:
    for i in range(len(X)):
        c, w = labels[i], weight[i]
        for j in range(X.shape[1]):
            sums[c, j] += w * _counted(X[i, j], threshold)


@jit
def _add_sparse_rows(
    values: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    threshold: float,
    labels: np.ndarray,
    weight: np.ndarray,
    sums: np.ndarray,
) -> None:
    for i in range(len(labels)):
        c, w = labels[i], weight[i]
        for entry in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
            sums[c, np.uintp(columns[entry])] += w * _counted(values[entry], threshold)


@jit
def _multiply_sparse(
    values: np.ndarray, columns: np.ndarray, starts: np.ndarray, threshold: float, table: np.ndarray
) -> np.ndarray:
    result = np.zeros((len(starts) - 1, table.shape[1]))
    for i in range(len(result)):
        for entry in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
            value, j = _counted(values[entry], threshold), np.uintp(columns[entry])
            for c in range(table.shape[1]):
                result[i, c] += value * table[j, c]
    return result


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
