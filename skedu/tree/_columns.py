"""Reading a node's entries out of one column, dense or sparse."""

from typing import Any

import numpy as np

from skedu._core.jit import jit
from skedu.tree._primitives import position_of, unsigned
from skedu.tree._state import Scratch
from skedu.tree._table import SparseColumns


@jit(part=True)
def gather(column: np.ndarray, rows: np.ndarray, entries: np.ndarray) -> None:
    """Copy the entries of `rows` out of a dense column."""
    for i in range(len(rows)):
        entries[i] = column[rows[i]]


@jit(part=True)
def gather_sparse(
    sparse: SparseColumns,
    feature: int,
    node_of: np.ndarray,
    rows: np.ndarray,
    scratch: Scratch,
    chain: Any,
) -> int:
    """List a node's stored entries and their rows in `scratch`; return how many there are.

    One last entry stands for all the zeros, unless medians (`chain`) need every row.
    """
    found, entries = scratch.rows, scratch.entries
    if chain is not None:
        spread_column(sparse, feature, rows, scratch.column)
        for i in range(len(rows)):
            found[i], entries[i] = rows[i], scratch.column[rows[i]]
        return len(rows)

    start, stop = sparse.pointers[feature], sparse.pointers[feature + 1]
    node, n = node_of[rows[0]], 0
    if 16 * len(rows) < stop - start:  # look a few rows up, or else look through the column
        for row in rows:
            k = position_of(row, sparse.rows, start, stop)
            found[unsigned(n)], entries[unsigned(n)] = row, sparse.entries[k]
            n += sparse.rows[k] == row
    else:
        for k in range(unsigned(start), unsigned(stop)):
            found[unsigned(n)], entries[unsigned(n)] = sparse.rows[k], sparse.entries[k]
            n += node_of[sparse.rows[k]] == node
    found[n], entries[n] = len(node_of), sparse.zeros[feature]
    return n + (n < len(rows))


@jit(part=True)
def spread_column(
    sparse: SparseColumns, feature: int, rows: np.ndarray, column: np.ndarray
) -> None:
    """Make one sparse column dense, as far as `rows` are concerned."""
    for row in rows:
        column[row] = sparse.zeros[feature]
    for k in range(sparse.pointers[feature], sparse.pointers[feature + 1]):
        column[sparse.rows[k]] = sparse.entries[k]
