"""Gram matrices ``K[i, j] = kernel(X[i], Z[j])``, computed a tile at a time and never stored."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from skedu._core.features import Matrix, as_dense
from skedu._core.threads import blocks, map_in_threads
from skedu.kernels._loops import add_stored_rows

#: Gives the tile for some rows, against columns that are already chosen.
TileOf = Callable[[np.ndarray], np.ndarray]


class Product(NamedTuple):
    """``K[rows][:, columns] @ weights``, for a vector or a matrix of weights."""

    rows: np.ndarray
    columns: np.ndarray
    weights: np.ndarray


class Gram:
    """The kernel values between two sets of rows."""

    #: Whether the kernel is known to be positive semi-definite.
    is_mercer = False
    #: About the size of the largest value, which sets the size of rounding errors.
    bound: float

    def against(self, columns: np.ndarray) -> TileOf:
        """Choose columns, doing the work that every tile against them shares."""
        raise NotImplementedError

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """``K[rows][:, columns]``, as a new array."""
        return self.against(columns)(rows)

    def rough(self) -> "Gram":
        """The same matrix, for products that trade accuracy for speed if they can."""
        return self

    def error_of(self, columns: np.ndarray, weights: np.ndarray) -> float:
        """About how far a rough product with these weights is off."""
        return 0.0

    def evaluate(self, products: list[Product]) -> list[np.ndarray]:
        """The value of each product."""
        return [self._evaluate_in_tiles(*product) for product in products]

    def _evaluate_in_tiles(
        self, rows: np.ndarray, columns: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        result = np.zeros((len(rows), *weights.shape[1:]))
        for some in blocks(len(columns), 512):
            tile_of, some_weights = self.against(columns[some]), weights[some]

            def add(part: slice, tile_of: TileOf = tile_of, w: np.ndarray = some_weights) -> None:
                result[part] += tile_of(rows[part]) @ w

            self._for_each(add, blocks(len(rows), 2**17 // len(some_weights)))
        return result

    def _for_each(self, add: Callable[[slice], None], parts: list[slice]) -> None:
        map_in_threads(add, parts)


class CallableGram(Gram):
    """A user's function of two sets of rows."""

    def __init__(self, function: Callable[[Any, Any], Any], X: Matrix, Z: Matrix) -> None:
        self._function, self._X, self._Z = function, X, Z

    @functools.cached_property
    def bound(self) -> float:  # type: ignore[override]
        sample = np.arange(min(self._Z.shape[0], 200))
        return float(np.abs(self.block(sample, sample)).max())

    def against(self, columns: np.ndarray) -> TileOf:
        chosen = self._Z[columns]

        def tile_of(rows: np.ndarray) -> np.ndarray:
            tile = np.array(as_dense(self._function(self._X[rows], chosen)), np.float64, order="C")
            if tile.shape != (len(rows), len(columns)):
                raise ValueError(
                    f"The kernel was given {len(rows)} and {len(columns)} rows, so it must return "
                    f"a matrix of shape {len(rows), len(columns)}, but it returned {tile.shape}."
                )
            if not np.isfinite(tile).all():
                raise ValueError("The kernel returned NaN or infinite values.")
            return tile

        return tile_of

    def _for_each(self, add: Callable[[slice], None], parts: list[slice]) -> None:
        for part in parts:  # the function may not be safe to call from several threads
            add(part)


class StoredGram(Gram):
    """The given rows and columns of a precomputed matrix."""

    def __init__(self, matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
        self._matrix, self._rows, self._columns = matrix, rows, columns

    @functools.cached_property
    def bound(self) -> float:  # type: ignore[override]
        return float(max(np.abs(self._matrix.diagonal()).max(), np.abs(self._matrix[0]).max()))

    def against(self, columns: np.ndarray) -> TileOf:
        chosen = self._columns[columns]
        return lambda rows: self._matrix.take(
            self._rows[rows, None] * self._matrix.shape[1] + chosen
        )


class SymmetricStoredGram(StoredGram):
    """The given rows of a precomputed matrix, against themselves."""

    def __init__(self, matrix: np.ndarray, rows: np.ndarray) -> None:
        super().__init__(matrix, rows, rows)

    def evaluate(self, products: list[Product]) -> list[np.ndarray]:
        # A few whole columns are wanted. By symmetry they are rows, which lie together in memory.
        def value(product: Product) -> np.ndarray:
            rows, result = self._rows[product.rows], np.zeros(len(product.rows))
            order = np.argsort(rows)
            add_stored_rows(
                self._matrix, self._rows[product.columns], rows[order], product.weights, result
            )
            result[order] = result.copy()
            return result

        return [value(product) for product in products]
