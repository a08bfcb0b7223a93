"""The Gaussian likelihood: each class's mean and variance in each column. NaN is a gap."""

from typing import NamedTuple

import numpy as np

from skedu._core.jit import jit

_FLOAT = np.finfo(np.float64)
#: How many times wider than its range a column may count where some class is constant in it.
_ALLOWANCE = 16


class ClassMoments(NamedTuple):
    """All that a Gaussian model needs to know of its rows, by class and column."""

    weight: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    low: np.ndarray
    high: np.ndarray


def class_moments(
    X: np.ndarray, labels: np.ndarray, weight: np.ndarray, n_classes: int
) -> ClassMoments:
    """The moments of some rows, from deviations about a rough mean, so that nothing cancels."""
    total, rough_mean, shift, squares = np.zeros((4, n_classes, X.shape[1]))
    low, high = np.full(total.shape, np.inf), np.full(total.shape, -np.inf)
    _add_values(X, labels, weight, total, rough_mean)
    divisor = np.where(total > 0, total, 1)
    with np.errstate(over="ignore", invalid="ignore"):
        rough_mean /= divisor
        _add_deviations(X, labels, weight, rough_mean, shift, squares, low, high)
        shift /= divisor
        variance = np.maximum(squares / divisor - shift**2, 0)
        return ClassMoments(total, rough_mean + shift, variance, low, high)


def pool(groups: ClassMoments) -> ClassMoments:
    """Join groups of rows, which lie along the first axis, by the law of total variance."""
    total = groups.weight.sum(axis=0)
    share = groups.weight / np.where(total > 0, total, 1)
    with np.errstate(over="ignore", invalid="ignore"):
        mean = (share * groups.mean).sum(axis=0)
        between = np.where(share > 0, groups.mean - mean, 0) ** 2
        variance = (share * (groups.variance + between)).sum(axis=0)
    return ClassMoments(total, mean, variance, groups.low.min(axis=0), groups.high.max(axis=0))


def merge(parts: list[ClassMoments]) -> ClassMoments:
    """The moments of several batches of rows together."""
    if len(parts) == 1:
        return parts[0]
    return pool(ClassMoments(*map(np.array, zip(*parts, strict=True))))


def half_range(columns: ClassMoments) -> np.ndarray:
    """The largest standard deviation that values within each column's range can have."""
    return np.maximum(columns.high / 2 - columns.low / 2, 0)


def smoothing(by_class: ClassMoments, overall: ClassMoments, var_smoothing: float) -> np.ndarray:
    """What to add to each column's variances, so that none is 0.

    This is `var_smoothing` times the variance of the widest column. But no column is taken to be
    wider than its own range allows, or one in large units would flatten all the others.
    """
    widest = overall.variance.max(initial=0) or 1.0
    # Where a class is constant, as at the edge of an image, the smoothing is all of its variance.
    # Too little of it would let one faint pixel rule that class out.
    has_constant_class = (by_class.low == by_class.high).any(axis=0)
    allowed = half_range(overall) * np.where(has_constant_class, _ALLOWANCE, 1)
    reference = np.where(allowed > 0, np.minimum(allowed, np.sqrt(widest)) ** 2, widest)
    return np.maximum(max(var_smoothing, _FLOAT.eps**2) * reference, _FLOAT.smallest_subnormal)


def density_terms(mean: np.ndarray, variance: np.ndarray, varies: np.ndarray) -> tuple:
    """The arrays for `log_density`. A column that never varied says nothing about the class."""
    deviation = np.sqrt(variance)
    return mean, varies / deviation, varies * np.log(np.sqrt(2 * np.pi) * deviation)


@jit(fast_sums=True)
def log_density(
    X: np.ndarray, mean: np.ndarray, per_deviation: np.ndarray, log_normaliser: np.ndarray
) -> np.ndarray:
    """For each row and class, the sum over columns of ``-z² / 2 - log(sqrt(2 pi) sigma)``.

    That is the logarithm of the normal density, with ``z = (x - mean) / sigma``.
    """
    result = np.empty((len(X), len(mean)))
    for i in range(len(X)):
        for c in range(len(mean)):
            total = 0.0
            for j in range(X.shape[1]):
                z = (X[i, j] - mean[c, j]) * per_deviation[c, j]
                term = z * z / 2 + log_normaliser[c, j]
                total += 0.0 if np.isnan(z) else term
            result[i, c] = -total
    return result


@jit
def _add_values(
    X: np.ndarray, labels: np.ndarray, weight: np.ndarray, total: np.ndarray, sums: np.ndarray
) -> None:
    for i in range(len(X)):
        c, w = labels[i], weight[i]
        for j in range(X.shape[1]):
            is_gap = np.isnan(X[i, j])
            total[c, j] += 0.0 if is_gap else w
            sums[c, j] += 0.0 if is_gap else w * X[i, j]


@jit
def _add_deviations(
    X: np.ndarray,
    labels: np.ndarray,
    weight: np.ndarray,
    centre: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
) -> None:
    for i in range(len(X)):
        c, w = labels[i], weight[i]
        if w > 0:
            for j in range(X.shape[1]):
                value = X[i, j]
                deviation = 0.0 if np.isnan(value) else value - centre[c, j]
                sums[c, j] += w * deviation
                squares[c, j] += w * deviation * deviation
                low[c, j] = value if value < low[c, j] else low[c, j]
                high[c, j] = value if value > high[c, j] else high[c, j]
