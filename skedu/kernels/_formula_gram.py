"""The Gram matrix of a built-in kernel: one matrix product, then a function of each entry."""

import copy
import math

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix, as_dense
from skedu._core.threads import blocks, map_in_threads
from skedu.kernels import _loops
from skedu.kernels._formula import Formula, apply_formula, exp_roughly
from skedu.kernels._gram import Gram, Product, TileOf

#: This many multiplications are worth waking a thread for.
_WORK_PER_TASK = 2**23


class FormulaGram(Gram):
    """Every built-in kernel is a function of ``t = x.z + offset(x) + offset(z)``.

    Gamma goes into the points' scale. The offsets add up to `coef0`, or for the distance kernels
    they complete the square, ``t = -|x - z|**2 / 2``. `apply_formula` has the functions.

    `_X` and `_Z` are pairs: [0] has the scaled points, and [1] their offsets.
    """

    def __init__(self, formula: Formula, X: Matrix, Z: Matrix) -> None:
        name, _, degree, coef0 = self.formula = formula
        self.is_mercer = name != "sigmoid" and (name != "poly" or coef0 >= 0)
        same, Z = X is Z, densified(Z)
        self._is_sparse = sparse.issparse(Z)
        in_format_of_Z = sparse.csr_array if self._is_sparse else as_dense
        X = Z if same else in_format_of_Z(X)
        self._given = X, Z
        #: The error of each column's values in a `rough` copy; None while they are exact.
        self._errors: np.ndarray | None = None

        self._centre = np.zeros(Z.shape[1])
        if self.formula.is_of_distance and not self._is_sparse:
            # Distances ignore the origin, and dot products cancel least if it is among the points.
            sample = Z[:: len(Z) // 32 + 1]
            self._centre = np.full(len(sample), 1 / len(sample)) @ sample
        self._Z, largest = self._points(Z)
        self._X, largest_in_X = (self._Z, largest) if same else self._points(X)

        self.bound = max(largest, largest_in_X)
        if name == "poly":
            with np.errstate(over="ignore"):
                self.bound = np.float64(self.bound + abs(coef0)) ** degree
        if not self.bound < 1e305:
            raise formula.overflow_error()
        # A root magnifies rounding near a distance of 0, and so do widely spread points.
        self._may_cancel = name == "exponential" or (name == "rbf" and self.bound > 1e5)
        if name not in ("linear", "poly"):
            self.bound = 1.0

    def _points(self, X: Matrix) -> tuple[tuple[Matrix, np.ndarray], float]:
        """The scaled points with their offsets, and the largest squared norm."""
        scale = self.formula.scale * (math.sqrt(2) if self.formula.is_of_distance else 1.0)
        if self._is_sparse:
            with np.errstate(over="ignore"):
                points = X * scale
                norms = _squared_norms(points)
        else:
            points, norms = np.empty(X.shape), np.empty(len(X))
            _loops.move_and_scale(X, self._centre, scale, points, norms)
        largest = norms.max()
        if self.formula.is_of_distance:
            norms *= -0.5
        else:
            norms.fill(self.formula.offset / 2)
        return (points, norms), largest

    def rough(self) -> Gram:
        if self.formula.name != "rbf" or self._may_cancel or self._is_sparse:
            return self
        rough = copy.copy(self)
        rough._Z = _in_float32(self._Z)
        rough._X = rough._Z if self._X is self._Z else _in_float32(self._X)
        # Completing the square loses digits in proportion to a point's squared norm.
        rough._errors = 6e-8 * (2 - self._Z[1])
        return rough

    def error_of(self, columns: np.ndarray, weights: np.ndarray) -> float:
        if self._errors is None:
            return 0.0
        errors = self._errors[columns] * weights
        return float(errors @ errors) ** 0.5

    def against(self, columns: np.ndarray) -> TileOf:
        if self._is_sparse:
            chosen = self._Z[0][columns].T.tocsr()

        def tile_of(rows: np.ndarray) -> np.ndarray:
            if self._is_sparse:
                tile = np.add.outer(self._X[1][rows], self._Z[1][columns])
                _loops.add_sparse_products(
                    _loops.csr_arrays(self._X[0]), rows, _loops.csr_arrays(chosen), tile
                )
            else:
                tile = _loops.dense_arguments(self._X, rows, self._Z, columns)
            if self._may_cancel:
                self._subtract_close_points(tile, rows, columns)
            if self._errors is None:
                apply_formula(self.formula.code, tile.reshape(-1))
            else:
                exp_roughly(tile.reshape(-1))
            return tile

        return tile_of

    def _subtract_close_points(self, t: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
        """The completed square cancels for close points, so their distances are found directly."""
        X, Z = self._given
        close = np.flatnonzero(t > 1e-5 * self._X[1][rows, None])
        width = Z.nnz // Z.shape[0] + 1 if self._is_sparse else Z.shape[1]
        for some in blocks(len(close), 2**20 // width + 1):
            i, j = np.divmod(close[some], len(columns))
            t[i, j] = -_squared_norms((X[rows[i]] - Z[columns[j]]) * self.formula.scale)

    def evaluate(self, products: list[Product]) -> list[np.ndarray]:
        if self.formula.name == "linear" and (self._is_sparse or self._Z[0].shape[1] > 32):
            X, Z = self._X[0], self._Z[0]  # K w = X (Z' w) needs no kernel values at all
            return [_rows_times(X, p.rows, Z[p.columns].T @ p.weights) for p in products]
        if self._may_cancel or self._is_sparse or not products:
            return super().evaluate(products)

        rows, columns, weights = map(np.concatenate, zip(*products, strict=True))
        result = np.zeros((len(rows), *weights.shape[1:]))
        if len(rows) and len(columns):
            weights, sums = weights.reshape(len(columns), -1), result.reshape(len(rows), -1)
            weights = np.ascontiguousarray(weights, self._Z[0].dtype)
            code = self.formula.code if self._errors is None else None
            map_in_threads(
                lambda jobs: _loops.add_kernel_sums(
                    code, self._X, rows, self._Z, columns, weights, np.array(jobs), sums
                ),
                self._tasks(products),
            )
        stop = 0
        return [result[stop : (stop := stop + len(product.rows))] for product in products]

    def _tasks(self, products: list[Product]) -> list[list[tuple[int, int, int, int]]]:
        """Cut large products into ranges of rows, and gather small ones, to even out the work."""
        tasks: list[list[tuple[int, int, int, int]]] = []
        work, top, left = _WORK_PER_TASK, 0, 0
        for rows, columns, _ in products:
            work_per_row = (len(columns) + 4) * (self._Z[0].shape[1] + 20)
            n_parts = min(len(rows) * work_per_row // _WORK_PER_TASK, len(rows) // 384) + 1
            if n_parts > 1:
                n_parts += n_parts % 2  # an even number leaves neither of two threads waiting
            for part in blocks(len(rows), len(rows) // n_parts + 1):
                if work >= _WORK_PER_TASK / 3:
                    tasks.append([])
                    work = 0
                tasks[-1].append((top + part.start, top + part.stop, left, left + len(columns)))
                work += (part.stop - part.start) * work_per_row
            top, left = top + len(rows), left + len(columns)
        return tasks


def densified(X: Matrix) -> Matrix:
    """X as an array if it is narrow or has few zeros: BLAS then beats skipping them."""
    if sparse.issparse(X) and (X.shape[1] <= 32 or X.nnz > X.shape[0] * X.shape[1] / 10):
        return X.toarray()
    return X


def _rows_times(X: Matrix, rows: np.ndarray, w: np.ndarray) -> np.ndarray:
    # Copying rows out costs several times more than multiplying them.
    return (X @ w)[rows] if 4 * len(rows) > X.shape[0] else X[rows] @ w


def _squared_norms(X: Matrix) -> np.ndarray:
    return X.multiply(X).sum(axis=1) if sparse.issparse(X) else np.einsum("ij,ij->i", X, X)


def _in_float32(points: tuple[Matrix, np.ndarray]) -> tuple[Matrix, np.ndarray]:
    return points[0].astype(np.float32), points[1].astype(np.float32)
