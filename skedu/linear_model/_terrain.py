"""The units and the rate of a descent: the caller's own, or ones that suit the data.

A step of ``rate * slope`` along a row a changes that row's score by ``rate * slope * |a|**2``. The
*reach* of a loss is the value of ``rate * |a|**2`` that would just cancel a typical error.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from skedu import losses
from skedu._core.features import Matrix
from skedu._core.jit import jit
from skedu._core.moments import Moments, hypot, moments_and_density, pooled
from skedu.linear_model._scaling import Scaling
from skedu.linear_model._visits import Task, Visits

#: Losses whose slope grows with the error, so that too high a rate makes the weights explode.
UNBOUNDED = (losses.SquaredError, losses.SquaredHinge, losses.SquaredEpsilonInsensitive)
#: Losses that do not mind a score far on the right side. A falling rate may start higher for them.
_ONE_SIDED = (losses.Hinge, losses.LogLoss, losses.ModifiedHuber)
_OVERSHOOT = 8.0
#: The share of a typical row's error that a first step corrects.
_BOLDNESS = 0.25


class Settings(NamedTuple):
    """What the choice of a rate depends on, besides the data."""

    loss: Any
    l2: float
    fit_intercept: bool
    batch_size: int
    is_constant: bool
    is_perceptron: bool


class Terrain(NamedTuple):
    """The rows A in the units of `scaling`, and how fast to go over them."""

    A: Matrix
    is_finite: bool
    scaling: Scaling
    rate: float
    #: For each row, or for all.
    largest_rate: np.ndarray | float
    #: The score to start from.
    guess: float
    #: The L2 penalty, as a part for all columns and a part for each; see `_updates.Rule`.
    shared_l2: float
    column_l2: np.ndarray
    settle_after: float
    #: The mean of ``|a|**2``, where the rate depends on it.
    mean_size: float = 1.0


def as_given(task: Task, rate: float, l2: float) -> Terrain:
    """The lecture's descent: raw columns, and the caller's rate."""
    scaling = Scaling.none(task.X.shape[1])
    A, sizes = scaling.apply(task.X)
    is_finite = bool(np.isfinite(sizes).all())
    return Terrain(A, is_finite, scaling, rate, np.inf, 0.0, l2, np.zeros(A.shape[1]), np.inf)


def suited_to_data(task: Task, visits: Visits, settings: Settings, seen: dict[str, Any]) -> Terrain:
    """Standard units, and a rate that cannot diverge. `seen` sums up earlier chunks of rows."""
    moments, density = _pooled(seen, "column_statistics", task.X, visits.draws)
    guess, reach = _guess_and_reach(task, visits, settings, seen)
    scaling = Scaling.of(moments, centred=settings.fit_intercept)
    floor = math.sqrt(settings.l2) * math.sqrt(reach)
    _temper_units(*scaling, density, settings.is_perceptron, floor)
    A, sizes = scaling.apply(task.X)
    if not np.isfinite(sizes).all():
        return as_given(task, 1.0, 0.0)._replace(is_finite=False)

    rate, largest_rate, mean_size = 1.0, np.inf, 1.0  # a perceptron errs alike at any rate
    if not settings.is_perceptron:
        std, mean = moments.std * scaling.gain, (moments.mean - scaling.centre) * scaling.gain
        mean_size = std @ std + mean @ mean + settings.fit_intercept or 1.0
        rate = reach * _rate_for_unit_reach(A, visits.draws, mean_size, settings.batch_size)
        # Class weights of 100 and 300 should act like 1 and 3.
        rate /= seen.setdefault("mean_factor", _mean_factor(task, visits))
        # No row may overshoot, however far out it lies.
        heaviest = visits.weight * task.factor if isinstance(settings.loss, UNBOUNDED) else 1.0
        with np.errstate(divide="ignore", over="ignore"):
            largest_rate = reach / (sizes + settings.fit_intercept) / np.maximum(heaviest, 1)

    # The penalty is settled as seldom as accuracy allows, and at a cost that sparse rows can bear.
    column_l2, settle_after = (math.sqrt(settings.l2) / scaling.scale) ** 2, np.inf
    if (strongest := (math.sqrt(settings.l2) * scaling.gain.max()) ** 2) > 1e-300:
        n_steps = np.count_nonzero(scaling.gain > 0) / (32 * settings.batch_size)
        settle_after = max(0.01 / strongest, rate * n_steps)
    return Terrain(
        A, True, scaling, rate, largest_rate, guess, 0.0, column_l2, settle_after, mean_size
    )


def _guess_and_reach(
    task: Task, visits: Visits, settings: Settings, seen: dict[str, Any]
) -> tuple[float, float]:
    guess, error = 0.0, 1.0
    if task.codes is None:
        (mean,), (std,) = _pooled(seen, "target_statistics", task.y[:, None], visits.draws)[0]
        guess = mean * settings.fit_intercept
        error = np.hypot(std, mean - guess) or 1.0
    reach = error / (abs(settings.loss.derivative(error, 0.0)) or error)
    may_overshoot = isinstance(settings.loss, _ONE_SIDED) and not settings.is_constant
    return guess, reach * (_OVERSHOOT if may_overshoot else 1.0)


@jit(borrows=True)
def _temper_units(
    centre: np.ndarray,
    scale: np.ndarray,
    gain: np.ndarray,
    density: np.ndarray,
    is_perceptron: bool,
    floor: float,
) -> None:
    """Adapt a `Scaling` to descent, in place."""
    for j in range(len(scale)):
        # Dividing a rare word by its tiny deviation would let it decide every row that has it,
        # above all in a perceptron. One root of the density measures it by its values other than 0.
        rarity = np.sqrt(max(density[j], 1e-12)) if centre[j] == 0 else 1.0
        exact = hypot(scale[j] / (rarity if is_perceptron else np.sqrt(rarity)), floor)

        # Rounding to 16 bits makes the units independent of the order in which rows were summed.
        scale[j] = np.int64((np.float64(exact).view(np.int64) + 2**36) & -(2**37)).view(np.float64)
        grain, is_used = scale[j] * 2.0**-16, gain[j] > 0
        centre[j] = np.rint(centre[j] / grain) * grain if is_used else centre[j]
        gain[j] = is_used / scale[j]


def _pooled(
    seen: dict[str, Any], name: str, X: Matrix, draws: np.ndarray
) -> tuple[Moments, np.ndarray]:
    """The moments and the density of these rows together with all earlier ones."""
    moments, density = moments_and_density(X, draws)
    total = draws.sum()
    if name in seen:
        old_total, *old = seen[name]
        _pool(*moments, density, total / (total + old_total), *old, old_total / (total + old_total))
        total += old_total
    seen[name] = total, *moments, density
    return moments, density


@jit(borrows=True)
def _pool(
    mean: np.ndarray,
    std: np.ndarray,
    density: np.ndarray,
    new: float,
    old_mean: np.ndarray,
    old_std: np.ndarray,
    old_density: np.ndarray,
    old: float,
) -> None:
    """Mix in the statistics of earlier rows, where `new` and `old` are the shares of the weight."""
    for j in range(len(mean)):
        mean[j], std[j] = pooled(old, old_mean[j], old_std[j], new, mean[j], std[j])
        density[j] = old * old_density[j] + new * density[j]


def _mean_factor(task: Task, visits: Visits) -> float:
    # With more classes, the rest of them are most rows, and have no factor.
    if task.codes is None or task.n_outputs > 1:
        return 1.0
    return float((visits.draws * task.factor).sum() / visits.draws.sum()) or 1.0


def _rate_for_unit_reach(A: Matrix, weight: np.ndarray, mean_size: float, batch_size: int) -> float:
    """The rows of a batch mostly cancel, which allows a rate up to 1 over the top curvature."""
    limit = mean_size / (_BOLDNESS * batch_size)
    if batch_size > 1:
        limit += min(max(_largest_curvature(A, weight / weight.sum()), 1.0), mean_size)
    return 1 / limit


def _largest_curvature(A: Matrix, share: np.ndarray) -> float:
    """The largest eigenvalue of ``A' diag(share) A``, by the power method."""
    v = np.random.default_rng(0).uniform(-0.5, 1, A.shape[1])
    for _ in range(8):
        v = A.T @ (share * (A @ (v / (np.linalg.norm(v) or 1.0))))
    return float(np.linalg.norm(v))
