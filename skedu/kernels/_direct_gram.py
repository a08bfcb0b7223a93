"""A built-in kernel straight from its formula, one pair of rows at a time.

This prepares nothing, so for a few rows it ends before a matrix product could start.
"""

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix, as_dense
from skedu._core.jit import jit
from skedu.kernels._formula import Formula, apply_formula
from skedu.kernels._gram import Gram, TileOf
from skedu.kernels._loops import csr_arrays


class DirectGram(Gram):
    """The kernel between the rows of X and those of Z. Sparse rows have sorted indices."""

    def __init__(self, formula: Formula, X: Matrix, Z: Matrix) -> None:
        self._formula, self._is_sparse = formula, sparse.issparse(Z)
        arrays_of = csr_arrays if self._is_sparse else as_dense
        self._X, self._Z = arrays_of(X), arrays_of(Z)

    def against(self, columns: np.ndarray) -> TileOf:
        formula, add_up = self._formula, _sparse_sums if self._is_sparse else _dense_sums

        def tile_of(rows: np.ndarray) -> np.ndarray:
            t = np.empty((len(rows), len(columns)))
            add_up(self._X, rows, self._Z, columns, formula.scale, formula.is_of_distance, t)
            is_finite = np.isfinite(t).all()
            t += formula.offset
            apply_formula(formula.code, t.reshape(-1))
            if not (is_finite and np.isfinite(t).all()):
                raise formula.overflow_error()
            return t

        return tile_of


@jit(part=True, fast_sums=True)
def _term(x: float, z: float, scale: float, of_distance: bool) -> float:
    """One feature's part of t."""
    return -(((x - z) * scale) ** 2) if of_distance else (x * scale) * (z * scale)


@jit(borrows=True, fast_sums=True)
def _dense_sums(
    X: np.ndarray,
    rows: np.ndarray,
    Z: np.ndarray,
    columns: np.ndarray,
    scale: float,
    of_distance: bool,
    t: np.ndarray,
) -> None:
    for j in range(len(columns)):
        for i in range(len(rows)):
            x, z, total = X[rows[i]], Z[columns[j]], 0.0
            for feature in range(len(x)):
                total += _term(x[feature], z[feature], scale, of_distance)
            t[i, j] = total


@jit(borrows=True)
def _sparse_sums(
    X: tuple,
    rows: np.ndarray,
    Z: tuple,
    columns: np.ndarray,
    scale: float,
    of_distance: bool,
    t: np.ndarray,
) -> None:
    """Walk along both rows' features in order, with a zero for whichever lacks the next one."""
    (x_values, x_features, x_starts), (z_values, z_features, z_starts) = X, Z
    for i, row in enumerate(rows):
        for j, column in enumerate(columns):
            p, q, total = x_starts[row], z_starts[column], 0.0
            while p < x_starts[row + 1] or q < z_starts[column + 1]:
                of_x = x_features[p] if p < x_starts[row + 1] else 2**62
                of_z = z_features[q] if q < z_starts[column + 1] else 2**62
                x, z = x_values[p] if of_x <= of_z else 0.0, z_values[q] if of_z <= of_x else 0.0
                total += _term(x, z, scale, of_distance)
                p, q = p + (of_x <= of_z), q + (of_z <= of_x)
            t[i, j] = total
