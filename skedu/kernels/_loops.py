"""The hot loops behind a tile of kernel values."""

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix
from skedu._core.jit import jit
from skedu.kernels._formula import apply_formula, exp_roughly


@jit
def move_and_scale(
    X: np.ndarray, centre: np.ndarray, scale: float, points: np.ndarray, norms: np.ndarray
) -> None:
    """``points = (X - centre) * scale``, and their squared norms, in one pass."""
    for i in range(X.shape[0]):
        norm = 0.0
        for j in range(X.shape[1]):
            points[i, j] = (X[i, j] - centre[j]) * scale
            norm += points[i, j] * points[i, j]
        norms[i] = norm


# Dense points come as (coordinates, offsets), with t = x.z + offset(x) + offset(z). Extending x
# by (offset, 1) and z by (1, offset) makes that a single matrix product.


@jit
def _as_rows(points: tuple, rows: np.ndarray) -> np.ndarray:
    X, offsets = points
    d = X.shape[1]
    extended = np.empty((len(rows), d + 2), X.dtype)
    for i in range(len(rows)):
        row = np.uintp(rows[i])
        for feature in range(d):
            extended[i, feature] = X[row, feature]
        extended[i, d], extended[i, d + 1] = offsets[row], 1.0
    return extended


@jit
def _as_columns(points: tuple, columns: np.ndarray) -> np.ndarray:
    Z, offsets = points
    d = Z.shape[1]
    extended = np.empty((d + 2, len(columns)), Z.dtype)
    for first in range(0, d, 16):  # a few features at a time, to write to few cache lines
        for j in range(len(columns)):
            column = np.uintp(columns[j])
            for feature in range(np.uintp(first), np.uintp(min(first + 16, d))):
                extended[feature, j] = Z[column, feature]
            extended[d, j], extended[d + 1, j] = 1.0, offsets[column]
    return extended


def dense_arguments(X: tuple, rows: np.ndarray, Z: tuple, columns: np.ndarray) -> np.ndarray:
    """t for the given rows of X and of Z."""
    return _as_rows(X, rows) @ _as_columns(Z, columns)


@jit
def add_kernel_sums(
    formula: tuple[int, int] | None,
    X: tuple,
    rows: np.ndarray,
    Z: tuple,
    columns: np.ndarray,
    weights: np.ndarray,
    jobs: np.ndarray,
    result: np.ndarray,
) -> None:
    """``result[r] += kernel(X[rows[r]], Z[columns[c]]) @ weights[c]`` for each job's ranges r, c.

    The tiles are small enough to stay in the nearest cache between the passes over them.
    Without a formula, this is the RBF kernel in float32.
    """
    for job in range(len(jobs)):
        first_row, stop_row = jobs[job, 0], jobs[job, 1]
        first_column, stop_column = jobs[job, 2], jobs[job, 3]
        for left in range(first_column, stop_column, 512):
            right = min(left + 512, stop_column)
            chosen = _as_columns(Z, columns[left:right])
            height = min(max(len(chosen), 2**15 // weights.itemsize // (right - left), 16), 256)
            tile = np.empty((height, right - left), weights.dtype)
            sums = np.empty((height, weights.shape[1]), weights.dtype)
            for top in range(first_row, stop_row, height):
                count = min(height, stop_row - top)
                np.dot(_as_rows(X, rows[top : top + count]), chosen, tile[:count])
                if formula is None:
                    exp_roughly(tile[:count].reshape(-1))
                else:
                    apply_formula(formula, tile[:count].reshape(-1))
                np.dot(tile[:count], weights[left:right], sums[:count])
                for i in range(count):
                    for output in range(weights.shape[1]):
                        result[top + i, output] += sums[i, output]


def csr_arrays(X: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """X in the form that compiled loops take for a sparse matrix."""
    X = X if sparse.issparse(X) else sparse.csr_array(X)
    return X.data, X.indices, X.indptr


@jit
def add_sparse_products(left: tuple, rows: np.ndarray, right: tuple, tile: np.ndarray) -> None:
    """Add ``left[rows] @ right`` to `tile`; each matrix comes as `csr_arrays`."""
    left_values, left_columns, left_starts = left
    right_values, right_columns, right_starts = right
    for i in range(len(rows)):
        for p in range(left_starts[rows[i]], left_starts[rows[i] + 1]):
            feature, value = left_columns[p], left_values[p]
            for q in range(right_starts[feature], right_starts[feature + 1]):
                tile[i, np.uintp(right_columns[q])] += value * right_values[q]


@jit(borrows=True)
def gather(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray, tile: np.ndarray) -> None:
    """``tile = matrix[rows][:, columns]``."""
    for i in range(len(rows)):
        values = matrix[rows[i]]
        for j in range(len(columns)):
            tile[i, j] = values[np.uintp(columns[j])]


@jit(borrows=True, fast_sums=True)
def add_stored_rows(
    matrix: np.ndarray, rows: np.ndarray, weights: np.ndarray, result: np.ndarray
) -> None:
    """``result += weights @ matrix[rows]``, without copying the rows out."""
    for i in range(len(rows)):
        values, weight = matrix[rows[i]], weights[i]
        for j in range(len(result)):
            result[j] += weight * values[j]
