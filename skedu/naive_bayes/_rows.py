"""Reading X a block of rows at a time.

Naive Bayes does so little with each value that converting or checking all of X first would take
longer than the model itself. So a block is converted and checked when its turn comes.
"""

from typing import Any

import numpy as np
from scipy import sparse

from skedu._core.columns import check_column_names, check_width
from skedu._core.features import Matrix, check_features, plain_numbers, require_finite
from skedu._core.threads import row_blocks

_VALUES_PER_BLOCK = 2**18


def check_layout(estimator: Any, X: Any, *, reset: bool, takes_sparse: bool = False) -> Matrix:
    """Check X as `check_features` does, but leave a dense X's type and values to `dense_rows`."""
    is_csr = takes_sparse and sparse.issparse(X) and X.format == "csr"
    plain = X if is_csr else plain_numbers(X)
    if plain is not None and plain.ndim == 2 and plain.size and plain.dtype.kind in "fiub":
        check_column_names(estimator, X, reset=reset)
        check_width(estimator, plain.shape[1], reset=reset)
        X = plain
    else:
        X = check_features(
            estimator,
            X,
            reset=reset,
            sparse_format="csr" if takes_sparse else None,
            keep_float32=True,
            order=None,
            check_finite=False,
        )
    if sparse.issparse(X) and X.dtype.kind == "f":
        require_finite(estimator, X)
    return X


def dense_rows(estimator: Any, X: np.ndarray, rows: slice) -> np.ndarray:
    """Some rows of X as a finite float64 matrix, which may share memory with X."""
    block = np.ascontiguousarray(X[rows], np.float64)
    if X.dtype.kind == "f":
        require_finite(estimator, block)
    return block


def cached_blocks(X: Matrix, *, results_per_row: int = 0, table_size: int = 0) -> list[slice]:
    """Blocks that fit in the cache, unless each has to repay a large table of sums of its own."""
    return row_blocks(X, max(_VALUES_PER_BLOCK, 16 * table_size), 1 + 4 * results_per_row)
