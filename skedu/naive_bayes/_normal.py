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
    moments = _of_no_rows((n_classes, X.shape[1]))
    _add_values(X, labels, weight, moments.weight, moments.mean)
    shift = np.zeros(moments.mean.shape)
    _add_deviations(X, labels, weight, moments.mean, shift, *moments[2:])
    _finish_moments(shift, *moments[:3])
    return moments


def pool(groups: ClassMoments) -> ClassMoments:
    """The moments of all groups' rows together. The groups lie along the first axis."""
    pooled = _of_no_rows((1, groups.mean.shape[1]))
    _join(tuple(groups), tuple(pooled))
    return ClassMoments(*(part[0] for part in pooled))


def merge(parts: list[ClassMoments]) -> ClassMoments:
    """The moments of several batches of rows together, written over those of the first."""
    for part in parts[1:]:
        _join(tuple(part), tuple(parts[0]))
    return parts[0]


def _of_no_rows(shape: tuple[int, int]) -> ClassMoments:
    weight, mean, variance = np.zeros((3, *shape))
    return ClassMoments(weight, mean, variance, np.full(shape, np.inf), np.full(shape, -np.inf))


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
    log_normaliser = np.log(deviation)
    log_normaliser += np.log(2 * np.pi) / 2
    log_normaliser[:, ~varies] = 0
    return mean, np.divide(varies * 1.0, deviation, out=deviation), log_normaliser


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
    X: np.ndarray, labels: np.ndarray, weight: np.ndarray, total: np.ndarray, mean: np.ndarray
) -> None:
    """Find each class's total weight and its mean, as far as a plain sum can."""
    for i in range(len(X)):
        c, w = labels[i], weight[i]
        for j in range(X.shape[1]):
            is_gap = np.isnan(X[i, j])
            total[c, j] += 0.0 if is_gap else w
            mean[c, j] += 0.0 if is_gap else w * X[i, j]
    for c in range(len(total)):
        for j in range(X.shape[1]):
            mean[c, j] /= total[c, j] if total[c, j] > 0 else 1.0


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


@jit
def _finish_moments(
    sums: np.ndarray, total: np.ndarray, mean: np.ndarray, squares: np.ndarray
) -> None:
    """Correct the rough mean by the mean deviation, and turn the squares into variances."""
    for c in range(len(total)):
        for j in range(total.shape[1]):
            divisor = total[c, j] if total[c, j] > 0 else 1.0
            shift = sums[c, j] / divisor
            variance = squares[c, j] / divisor - shift * shift
            mean[c, j] += shift
            squares[c, j] = 0.0 if variance < 0 else variance


@jit
def _join(groups: tuple, into: tuple) -> None:
    """Add each group to its like in `into`, or all to its only one: the law of total variance."""
    weight, mean, variance, low, high = into
    new_weight, new_mean, new_variance, new_low, new_high = groups
    for g in range(len(new_weight)):
        c = g if len(weight) > 1 else 0
        for j in range(weight.shape[1]):
            total = weight[c, j] + new_weight[g, j]
            old, new = (weight[c, j] / total, new_weight[g, j] / total) if total else (1.0, 0.0)
            gap = new_mean[g, j] - mean[c, j]
            within = old * variance[c, j] + new * new_variance[g, j]
            weight[c, j] = total
            mean[c, j] = mean[c, j] + new * gap if new < old else new_mean[g, j] - old * gap
            variance[c, j] = within + (old * gap) * (new * gap)
            low[c, j] = new_low[g, j] if new_low[g, j] < low[c, j] else low[c, j]
            high[c, j] = new_high[g, j] if new_high[g, j] > high[c, j] else high[c, j]
