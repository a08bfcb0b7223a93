"""Finding and encoding categories that are numbers, in compiled passes over the whole table."""

import numpy as np

from skedu._core.jit import jit
from skedu._core.threads import map_in_threads, row_blocks

_SMALL_CODES = 256  # whole numbers below this are found without sorting
_VALUES_PER_BLOCK = 2**16


def numbers_with_codes(X: np.ndarray, columns: list[int], chosen: list[np.ndarray]) -> np.ndarray:
    """A float copy of X, in which the given columns hold codes of the `chosen` labels."""
    matrix, positions = np.empty(X.shape), np.array(columns)
    labels = np.concatenate(chosen, dtype=np.float64)
    starts = np.cumsum([0, *map(len, chosen)])

    def encode(rows: slice) -> None:
        matrix[rows] = X[rows]
        _encode_numbers(matrix[rows], positions, labels, starts)

    map_in_threads(encode, row_blocks(X, _VALUES_PER_BLOCK))
    return matrix


def distinct_numbers(X: np.ndarray, columns: list[int]) -> list[np.ndarray]:
    """The sorted finite values of each of the given columns."""
    seen, positions = np.zeros((len(columns), _SMALL_CODES + 1), dtype=np.bool_), np.array(columns)
    for rows in row_blocks(X, _VALUES_PER_BLOCK):
        _mark_small_codes(np.array(X[rows], np.float64, order="C"), positions, seen)
    found = [
        np.unique(X[:, j]) if marks[-1] else np.flatnonzero(marks).astype(X.dtype)
        for j, marks in zip(columns, seen, strict=True)
    ]
    return [labels[np.isfinite(labels)] for labels in found]


@jit
def _mark_small_codes(X: np.ndarray, columns: np.ndarray, seen: np.ndarray) -> None:
    """Set ``seen[k, value]``, or the last entry for a value that is no small whole number."""
    for i in range(len(X)):
        for k in range(len(columns)):
            value = X[i, columns[k]]
            if 0 <= value < _SMALL_CODES and value == int(value):
                seen[k, int(value)] = True
            elif not np.isnan(value):
                seen[k, _SMALL_CODES] = True


@jit
def _encode_numbers(
    X: np.ndarray, columns: np.ndarray, labels: np.ndarray, starts: np.ndarray
) -> None:
    """Replace labels by codes; ``labels[starts[k]:starts[k + 1]]`` are those of ``columns[k]``."""
    for i in range(len(X)):
        for k in range(len(columns)):
            value, first, end = X[i, columns[k]], starts[k], starts[k + 1]
            if 0 <= value < end - first and labels[first + int(value)] == value == int(value):
                continue  # the label is its own code
            low, high = first, end
            while low < high:
                middle = (low + high) // 2
                if labels[middle] < value:
                    low = middle + 1
                else:
                    high = middle
            if low < end and labels[low] == value:
                X[i, columns[k]] = low - first
            elif not np.isinf(value):  # infinity stays, to be refused
                X[i, columns[k]] = np.nan
