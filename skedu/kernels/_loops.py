"""The hot loops behind a tile of kernel values."""

import math

import numpy as np

from skedu._core.jit import jit

#: The built-in kernels, in the order of the numbers that stand for them in compiled code.
KERNEL_NAMES = ("linear", "poly", "rbf", "exponential", "sigmoid")
POLY, RBF, EXPONENTIAL, SIGMOID = range(1, 5)

_LOG2_E = math.log2(math.e)
_LN_2 = math.log(2)
_TAYLOR = tuple(1 / math.factorial(k) for k in range(12, -1, -1))
_SHORT_TAYLOR = _TAYLOR[-7:]
# Below this a kernel value is nothing, and stopping here keeps slow subnormal numbers out.
_LOWEST_EXPONENT = -230.0


@jit(fast_sums=True)
def _exp(t: float) -> float:
    """exp(t) for t <= 0, as 2**k * exp(r) with a small r. Unlike `math.exp`, it vectorises."""
    t = t if t > _LOWEST_EXPONENT else _LOWEST_EXPONENT
    k = np.rint(t * _LOG2_E)
    r = t - k * _LN_2
    series = 0.0
    for coefficient in _TAYLOR:
        series = series * r + coefficient
    # 2**k is made by writing k into the exponent bits of a float.
    return series * np.int64((np.int64(k) + 1023) << 52).view(np.float64)


@jit(fast_sums=True)
def exp_roughly(t: np.ndarray) -> None:
    """`_exp` in place and in float32, which fits twice as many numbers in an instruction."""
    for i in range(len(t)):
        value = t[i] if t[i] > np.float32(-30) else np.float32(-30)
        k = np.rint(value * np.float32(_LOG2_E))
        r = value - k * np.float32(_LN_2)
        series = np.float32(0)
        for coefficient in _SHORT_TAYLOR:
            series = series * r + np.float32(coefficient)
        t[i] = series * np.int32((np.int32(k) + np.int32(127)) << np.int32(23)).view(np.float32)


@jit(fast_sums=True)
def apply_formula(formula: tuple[int, int], t: np.ndarray) -> None:
    """Turn each t into the kernel's value, in place.

    ===========  ============================  ==================
    kernel       t                             value
    ===========  ============================  ==================
    linear       ``x.z``                       ``t``
    poly         ``gamma x.z + coef0``         ``t**degree``
    sigmoid      ``gamma x.z + coef0``         ``tanh(t)``
    rbf          ``-gamma |x - z|**2``         ``exp(t)``
    exponential  ``-(gamma |x - z|)**2``       ``exp(-sqrt(-t))``
    ===========  ============================  ==================
    """
    kind, degree = formula
    if kind == RBF:
        for i in range(len(t)):
            t[i] = _exp(min(t[i], 0.0))
    elif kind == EXPONENTIAL:
        for i in range(len(t)):
            t[i] = _exp(-math.sqrt(max(-t[i], 0.0)))
    elif kind == SIGMOID:
        for i in range(len(t)):
            decay = _exp(-2 * abs(t[i]))
            t[i] = math.copysign((1 - decay) / (1 + decay), t[i])
    elif kind == POLY and 1 <= degree <= 4:  # a general power does not vectorise
        for i in range(len(t)):
            square = t[i] * t[i]
            t[i] = (t[i] if degree % 2 else square) * (square if degree > 2 else 1.0)
    elif kind == POLY:
        for i in range(len(t)):
            t[i] = t[i] ** degree


@jit
def move_and_scale(
    X: np.ndarray, centre: np.ndarray, scale: float, points: np.ndarray, norms: np.ndarray
) -> None:
    """``points = (X - centre) * scale``, and their squared norms, in one pass."""
    for i in range(X.shape[0]):
        norm = 0.0
        for j in range(X.shape[1]):
            points[i, j] = (X[i, j] - centre[j]) * scale
            norm += points[i, j] * points[i, j]
        norms[i] = norm


# Dense points come as (coordinates, offsets), with t = x.z + offset(x) + offset(z). Extending x
# by (offset, 1) and z by (1, offset) makes that a single matrix product.


@jit
def _as_rows(points: tuple, rows: np.ndarray) -> np.ndarray:
    X, offsets = points
    d = X.shape[1]
    extended = np.empty((len(rows), d + 2), X.dtype)
    for i in range(len(rows)):
        row = np.uintp(rows[i])
        for feature in range(d):
            extended[i, feature] = X[row, feature]
        extended[i, d], extended[i, d + 1] = offsets[row], 1.0
    return extended


@jit
def _as_columns(points: tuple, columns: np.ndarray) -> np.ndarray:
    Z, offsets = points
    d = Z.shape[1]
    extended = np.empty((d + 2, len(columns)), Z.dtype)
    for first in range(0, d, 16):  # a few features at a time, to write to few cache lines
        for j in range(len(columns)):
            column = np.uintp(columns[j])
            for feature in range(np.uintp(first), np.uintp(min(first + 16, d))):
                extended[feature, j] = Z[column, feature]
            extended[d, j], extended[d + 1, j] = 1.0, offsets[column]
    return extended


def dense_arguments(X: tuple, rows: np.ndarray, Z: tuple, columns: np.ndarray) -> np.ndarray:
    """t for the given rows of X and of Z."""
    return _as_rows(X, rows) @ _as_columns(Z, columns)


@jit
def add_kernel_sums(
    formula: tuple[int, int] | None,
    X: tuple,
    rows: np.ndarray,
    Z: tuple,
    columns: np.ndarray,
    weights: np.ndarray,
    jobs: np.ndarray,
    result: np.ndarray,
) -> None:
    """``result[r] += kernel(X[rows[r]], Z[columns[c]]) @ weights[c]`` for each job's ranges r, c.

    The tiles are small enough to stay in the nearest cache between the passes over them.
    Without a formula, this is the RBF kernel in float32.
    """
    for job in range(len(jobs)):
        first_row, stop_row = jobs[job, 0], jobs[job, 1]
        first_column, stop_column = jobs[job, 2], jobs[job, 3]
        for left in range(first_column, stop_column, 512):
            right = min(left + 512, stop_column)
            chosen = _as_columns(Z, columns[left:right])
            height = min(max(len(chosen), 2**15 // weights.itemsize // (right - left), 16), 256)
            tile = np.empty((height, right - left), weights.dtype)
            sums = np.empty((height, weights.shape[1]), weights.dtype)
            for top in range(first_row, stop_row, height):
                count = min(height, stop_row - top)
                np.dot(_as_rows(X, rows[top : top + count]), chosen, tile[:count])
                if formula is None:
                    exp_roughly(tile[:count].reshape(-1))
                else:
                    apply_formula(formula, tile[:count].reshape(-1))
                np.dot(tile[:count], weights[left:right], sums[:count])
                for i in range(count):
                    for output in range(weights.shape[1]):
                        result[top + i, output] += sums[i, output]


@jit
def add_sparse_products(left: tuple, rows: np.ndarray, right: tuple, tile: np.ndarray) -> None:
    """Add ``left[rows] @ right`` to `tile`; each matrix is a CSR (data, indices, indptr)."""
    left_values, left_columns, left_starts = left
    right_values, right_columns, right_starts = right
    for i in range(len(rows)):
        for p in range(left_starts[rows[i]], left_starts[rows[i] + 1]):
            feature, value = left_columns[p], left_values[p]
            for q in range(right_starts[feature], right_starts[feature + 1]):
                tile[i, np.uintp(right_columns[q])] += value * right_values[q]


@jit
def add_stored_rows(
    matrix: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    result: np.ndarray,
) -> None:
    """``result += weights @ matrix[rows][:, columns]``, without copying the block out."""
    for i in range(len(rows)):
        values, weight = matrix[rows[i]], weights[i]
        for j in range(len(columns)):
            result[j] += weight * values[np.uintp(columns[j])]
