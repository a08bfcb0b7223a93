"""Reading X a block of rows at a time.

Naive Bayes does so little with each value that converting or checking all of X first would take
longer than the model itself. So a block is converted and checked when its turn comes.
"""

from typing import Any

import numpy as np

from skedu._core.features import Matrix, require_finite
from skedu._core.threads import row_blocks

_VALUES_PER_BLOCK = 2**18


def dense_rows(estimator: Any, X: np.ndarray, rows: slice) -> np.ndarray:
    """Some rows of X as a finite float64 matrix, which may share memory with X."""
    block = np.ascontiguousarray(X[rows], np.float64)
    if X.dtype.kind == "f":
        require_finite(estimator, block)
    return block


def cached_blocks(X: Matrix, *, results_per_row: int = 0, table_size: int = 0) -> list[slice]:
    """Blocks that fit in the cache, unless each has to repay a large table of sums of its own."""
    return row_blocks(X, max(_VALUES_PER_BLOCK, 16 * table_size), 1 + 4 * results_per_row)
