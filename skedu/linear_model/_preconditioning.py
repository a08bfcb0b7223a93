"""The default rate of descent, and the units in which one rate suits every column.

A step of size ``rate * slope`` along a row a changes that row's score by ``rate * slope * |a|**2``.
The *reach* of a loss is the value of ``rate * |a|**2`` that would just cancel a typical error.
"""

import numpy as np

from skedu._core.features import Matrix
from skedu._core.moments import Moments
from skedu.linear_model._rows import squared_norms, unpack
from skedu.linear_model._scaling import Scaling

#: The share of a typical row's error that a first step corrects.
_BOLDNESS = 0.5
_POWER_STEPS = 8


def pooled(earlier: Moments, later: Moments, share: float) -> Moments:
    """The moments of two sets of rows together, where the later has this share of the weight."""
    gap = later.mean - earlier.mean
    within = np.hypot(np.sqrt(1 - share) * earlier.std, np.sqrt(share) * later.std)
    return Moments(earlier.mean + share * gap, np.hypot(within, np.sqrt(share * (1 - share)) * gap))


def descent_units(moments: Moments, centred: bool, floor: float) -> Scaling:
    """Standard units, rounded so that the order in which the moments were summed cannot matter."""
    centre, scale, gain = Scaling.of(moments, centred=centred, floor=floor)
    mantissa, exponent = np.frexp(scale)
    scale = np.ldexp(np.rint(mantissa * 2**16), exponent - 16)
    grain = np.ldexp(1.0, np.frexp(scale)[1] - 16)
    with np.errstate(over="ignore"):  # only for constant columns, which keep their exact centre
        centre = np.where(gain > 0, np.rint(centre / grain) * grain, centre)
    return Scaling(centre, scale, (gain > 0) / scale)


def row_sizes(A: Matrix, fit_intercept: bool) -> np.ndarray:
    """``|a|**2`` for each row, with the intercept's constant feature."""
    values, _, starts = unpack(A)
    sizes = np.empty(A.shape[0])
    squared_norms(values, starts, sizes)
    return sizes + (1.0 if fit_intercept else 1e-300)


def mean_row_size(moments: Moments, scaling: Scaling, fit_intercept: bool) -> float:
    """The mean of `row_sizes` over all rows that the moments describe."""
    size = np.hypot(moments.std, moments.mean - scaling.centre) * scaling.gain
    return float(size @ size + fit_intercept) or 1.0


def first_rate(A: Matrix, weight: np.ndarray, mean_size: float, batch_size: int) -> float:
    """The rate for a reach of 1. The rows of a batch mostly cancel, which allows a larger one."""
    limit = mean_size / (_BOLDNESS * batch_size)
    if batch_size > 1:
        limit += min(max(_largest_curvature(A, weight / weight.sum()), 1.0), mean_size)
    return 1 / limit


def _largest_curvature(A: Matrix, share: np.ndarray) -> float:
    """The largest eigenvalue of ``A' diag(share) A``, by the power method."""
    v, length = np.random.default_rng(0).uniform(-0.5, 1, A.shape[1]), 1.0
    for _ in range(_POWER_STEPS):
        v = A.T @ (share * (A @ v)) / length
        if not (length := float(np.linalg.norm(v))):
            break
    return length
