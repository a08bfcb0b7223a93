"""A dense layer's arithmetic, where NumPy's and SciPy's own is slow."""

import numpy as np

from skedu._core.features import Matrix
from skedu._core.jit import jit
from skedu._core.sparse_product import multiply_csr
from skedu._core.threads import SMALL_PRODUCT

_ROWS_PER_STRIP = 64


def multiply(x: Matrix, weights: np.ndarray, out: np.ndarray) -> None:
    """``out = x @ weights``, for a dense or a sparse x."""
    if type(x) is not np.ndarray:
        x = x.tocsr()
        multiply_csr(x.data, x.indices, x.indptr, None, np.ascontiguousarray(weights), out)
    elif _ROWS_PER_STRIP * weights.size <= SMALL_PRODUCT < len(x) * weights.size:
        # Strips of rows make small products, and one call runs a whole stack of them.
        n_strips = len(x) // _ROWS_PER_STRIP
        end, stack = n_strips * _ROWS_PER_STRIP, (n_strips, _ROWS_PER_STRIP, -1)
        np.matmul(x[:end].reshape(stack), weights, out=out[:end].reshape(stack))
        np.matmul(x[end:], weights, out=out[end:])
    else:
        np.matmul(x, weights, out=out)


@jit
def add_to_rows(rows: np.ndarray, bias: np.ndarray) -> None:
    """``rows += bias``, which NumPy does slowly when the rows are short."""
    for i in range(len(rows)):
        for j in range(len(bias)):
            rows[i, j] += bias[j]


@jit
def sum_rows(rows: np.ndarray, total: np.ndarray) -> None:
    """``total = rows.sum(axis=0)``."""
    for j in range(len(total)):
        total[j] = 0
    for i in range(len(rows)):
        for j in range(len(total)):
            total[j] += rows[i, j]
