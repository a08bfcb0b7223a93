"""Sending rows down finished trees: left where ``x[feature] <= threshold``, until a leaf."""

from typing import Any

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix
from skedu._core.jit import jit
from skedu.tree._histograms import position_of
from skedu.tree._primitives import unsigned
from skedu.tree._state import Record

#: This many rows go down a tree together.
BLOCK = 256
_FIRST_LEVELS = 3  # the default depth of a booster's trees
_MARK_WORDS = 16


def new_scratch() -> np.ndarray:
    """Working space for one thread: a block's leaves, its moving rows, their nodes, their marks."""
    return np.empty((3 + _MARK_WORDS, BLOCK), np.uint32)


def as_rows(X: Matrix) -> tuple[np.ndarray, Any]:
    """A C-ordered or CSR matrix as the kernels take it: its values, and its index if sparse."""
    if sparse.issparse(X):
        return X.data.reshape(1, -1) if X.nnz else np.zeros((1, 1), X.dtype), (X.indptr, X.indices)
    return X, None


@jit(borrows=True)
def find_leaves(
    splits: np.ndarray,
    codes: np.ndarray,
    X: np.ndarray,
    index: Any,
    start: int,
    leaves: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Set ``leaves[i]`` to the leaf of row ``start + i``."""
    for first in range(0, len(leaves), BLOCK):
        block = leaves[first : first + BLOCK]
        if index is not None:
            _mark_columns(index[0], index[1], start + first, len(block), scratch[3:])
        _descend(splits, codes, 0, X, index, start + first, block, scratch[1:])


@jit(borrows=True)
def add_values(
    splits: np.ndarray,
    codes: np.ndarray,
    values: np.ndarray,
    roots: np.ndarray,
    X: np.ndarray,
    index: Any,
    start: int,
    totals: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Add each tree's leaf values to `totals`; trees of one value take turns at its columns."""
    width = values.shape[1]
    for first in range(0, len(totals), BLOCK):
        block = totals[first : first + BLOCK]
        leaves = scratch[0][: len(block)]
        if index is not None:
            _mark_columns(index[0], index[1], start + first, len(block), scratch[3:])
        column = 0
        for root in roots:
            _descend(splits, codes, root, X, index, start + first, leaves, scratch[1:])
            if width == 1:
                for i in range(len(block)):
                    block[i, unsigned(column)] += values[leaves[i], 0]
            else:
                for i in range(len(block)):
                    for k in range(width):
                        block[i, k] += values[leaves[i], k]
            column = column + width if column + width < totals.shape[1] else 0


@jit(part=True)
def _descend(
    splits: np.ndarray,
    codes: np.ndarray,
    root: int,
    X: np.ndarray,
    index: Any,
    start: int,
    leaves: np.ndarray,
    moving: np.ndarray,
) -> None:
    """Move all rows down a few levels together, and repeat with those not yet in a leaf.

    The rows' steps do not wait for one another, and which way a row goes is no branch to guess.
    """
    rows, places = moving[0], moving[1]
    n_moving, n_levels = len(leaves), _FIRST_LEVELS
    for k in range(n_moving):
        rows[k], places[k] = k, root
    while n_moving:
        for _ in range(n_levels):
            for k in range(n_moving):
                node = splits[places[k]]
                feature = np.uint32(max(node.feature, 0))
                if index is None:
                    x = X[unsigned(start + rows[k]), feature]
                if index is not None:
                    x = 0.0
                    if moving[2 + (feature >> 5 & _MARK_WORDS - 1), rows[k]] >> (feature & 31) & 1:
                        x = _stored_value(X[0], index[0], index[1], start + rows[k], feature)
                goes_right = x > node.threshold
                if np.isnan(x - node.threshold):  # a gap, or a split on categories
                    goes_right = node.missing_left == _is_listed(node, codes, x)
                # The left child comes next. A leaf's children are both -1, so there nothing moves.
                places[k] += (node.left > 0) + goes_right * (node.right - node.left)
        n_still = 0
        for k in range(n_moving):
            row, place = rows[k], places[k]
            leaves[row] = place
            rows[unsigned(n_still)], places[unsigned(n_still)] = row, place
            n_still += splits[place].left > 0
        n_moving, n_levels = n_still, n_levels + 1


@jit(part=True)
def _is_listed(node: Record, codes: np.ndarray, x: float) -> bool:
    """Whether x is one of the categories that go the other way than gaps do."""
    stop = node.first_code + node.n_codes
    return node.n_codes > 0 and codes[position_of(x, codes, node.first_code, stop)] == x


@jit(part=True)
def _mark_columns(
    pointers: np.ndarray, columns: np.ndarray, start: int, n_rows: int, marks: np.ndarray
) -> None:
    """Set a bit for each column that a sparse row stores: an unset one means 0 without a search."""
    for i in range(n_rows):
        for word in range(_MARK_WORDS):
            marks[word, i] = 0
        for column in columns[pointers[start + i] : pointers[start + i + 1]]:
            marks[column >> 5 & _MARK_WORDS - 1, i] |= 1 << (column & 31)


@jit(part=True)
def _stored_value(
    values: np.ndarray, pointers: np.ndarray, columns: np.ndarray, row: int, column: int
) -> float:
    k = position_of(column, columns, pointers[row], pointers[row + 1])
    return values[k] if columns[k] == column else 0.0
