"""Gram matrices ``K[i, j] = kernel(X[i], Z[j])``, computed a tile at a time."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from skedu._core.features import Matrix, as_dense
from skedu._core.threads import blocks, map_in_threads
from skedu.kernels._loops import add_stored_rows, gather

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

    def lookup(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """A matrix that holds ``K[rows][:, rows]``, and at which indices if it holds more."""
        return self.block(rows, rows), None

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

    def _for_each(self, work: Callable[[slice], None], parts: list[slice]) -> None:
        map_in_threads(work, parts)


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

    def _for_each(self, work: Callable[[slice], None], parts: list[slice]) -> None:
        for part in parts:  # the function may not be safe to call from several threads
            work(part)


class StoredGram(Gram):
    """The given rows and columns of a precomputed matrix."""

    def __init__(self, matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
        self._matrix, self._rows, self._columns = matrix, rows, columns

    @functools.cached_property
    def bound(self) -> float:  # type: ignore[override]
        return float(max(np.abs(self._matrix.diagonal()).max(), np.abs(self._matrix[0]).max()))

    def against(self, columns: np.ndarray) -> TileOf:
        chosen = self._columns[columns]

        def tile_of(rows: np.ndarray) -> np.ndarray:
            tile = np.empty((len(rows), len(columns)))
            gather(self._matrix, self._rows[rows], chosen, tile)
            return tile

        return tile_of


class SymmetricStoredGram(StoredGram):
    """The given rows of a precomputed matrix, against themselves."""

    def __init__(self, matrix: np.ndarray, rows: np.ndarray) -> None:
        super().__init__(matrix, rows, rows)

    def lookup(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        return self._matrix, self._rows[rows]

    def evaluate(self, products: list[Product]) -> list[np.ndarray]:
        # A few whole columns are wanted. By symmetry they are rows, which lie together in memory.
        def value(product: Product) -> np.ndarray:
            rows, columns = self._rows[product.rows], self._rows[product.columns]
            if 8 * len(rows) < len(self._matrix):
                return product.weights @ self.block(product.columns, product.rows)
            result = np.zeros(len(self._matrix))
            add_stored_rows(self._matrix, columns, product.weights, result)
            return result[rows]

        return [value(product) for product in products]


class RememberedGram(Gram):
    """A costly kernel between n rows and themselves, which is stored whole once that looks cheaper.

    That is when `patience` times all values have been asked for: an easy problem never gets there.
    """

    def __init__(self, source: Gram, n: int, patience: float) -> None:
        self._source, self._n, self._n_values_left = source, n, patience * n**2
        self.is_mercer, self.bound = source.is_mercer, source.bound

    def _source_for(self, n_values: int) -> Gram:
        self._n_values_left -= n_values
        if self._n_values_left < 0:
            self._source = SymmetricStoredGram(self._whole_matrix(), np.arange(self._n))
            self._n_values_left = np.inf
        return self._source

    def _whole_matrix(self) -> np.ndarray:
        K, rows = np.empty((self._n, self._n)), np.arange(self._n)

        def fill(part: slice) -> None:
            strip = self._source.block(rows[part.start :], rows[part])
            K[part, part.start :], K[part.start :, part] = strip.T, strip

        self._source._for_each(fill, blocks(self._n, 160))
        return K

    def lookup(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        return self._source_for(len(rows) ** 2).lookup(rows)

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self._source_for(len(rows) * len(columns)).block(rows, columns)

    def evaluate(self, products: list[Product]) -> list[np.ndarray]:
        n_values = sum(len(product.rows) * len(product.columns) for product in products)
        return self._source_for(n_values).evaluate(products)
