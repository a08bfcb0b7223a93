"""One step of decomposition: the dual restricted to a working set, solved by cvxopt."""

from typing import NamedTuple

import numpy as np

from skedu._core.jit import jit
from skedu.svm._blocks import BlockMatrices
from skedu.svm._qp import Iterate, Vector, solve_qp

#: Factors on the accuracy asked for, one for each attempt at a step.
_STRICTNESS = (1.0, 0.2, 0.02, 1e-3, 1e-5)


class Subproblem(NamedTuple):
    """Minimise ``step' K step / 2 - residual' step``, keeping sum(beta) and beta's bounds."""

    K: np.ndarray
    #: Four rows: the residual less a guess of b, beta, and beta's lower and upper bounds.
    vectors: np.ndarray
    #: How far the optimality conditions are violated now, and how far they may be afterwards.
    violation: float
    accuracy: float


class Step(NamedTuple):
    """New multipliers, and how much lower the objective is there."""

    beta: Vector
    gain: float


def improve(problems: list[Subproblem]) -> list[Step]:
    """A step for each problem, from one block-diagonal program; its gain is 0 if none was found.

    An interior-point method never lands on a bound, so multipliers that press against one are put
    there. A step counts only if the objective is lower after that, which rules out cycling. If
    the rounding costs too much, cvxopt goes on to a more accurate solution.
    """
    residual, beta, lower, upper = np.concatenate([p.vectors for p in problems], axis=1)
    violation = np.array([p.violation for p in problems])
    accuracy = min(p.accuracy / p.violation for p in problems)
    matrices = BlockMatrices([p.K for p in problems])
    # A has a row of ones for each block: it sums over a block, and A' repeats a value along one.
    block_sums, repeat = matrices.a_times, matrices.a_transposed_times

    # Each program is scaled so that its gradient and a typical step x are about 1.
    width = block_sums(upper - lower) / matrices.sizes
    unit = violation / np.maximum(matrices.curvatures(), violation / width)
    matrices.scale(unit / violation)
    units, q = repeat(unit), -residual / repeat(violation)
    below, above = (beta - lower) / units, (upper - beta) / units

    def gain_of(x: Vector) -> Vector:
        with np.errstate(over="ignore", invalid="ignore"):  # rejects a step to a very far bound
            return -block_sums(x * (q + matrices.p_times(x) / 2))

    best, best_gain = beta, np.zeros(len(problems))
    point = _start(q, below, above, 2.0, len(problems))
    for strictness in _STRICTNESS:
        # A violation goes with the root of the duality gap, which is what `abstol` limits.
        point, optimal = solve_qp(
            matrices, q, np.zeros(len(problems)), -below, above, point,
            abstol=10 * len(q) * (strictness * accuracy) ** 2, reltol=0.0,
            feastol=strictness * accuracy, maxiters=40,
        )  # fmt: skip
        new = beta + point.x * units
        held = (point.distance < point.pressure).reshape(2, -1)
        round_to_bounds(new, held, beta, lower, upper, matrices.sizes, unit)
        gain = gain_of((new - beta) / units)
        best = np.where(repeat(gain > best_gain), new, best)
        best_gain = np.fmax(gain, best_gain)
        if not optimal:  # from the middle of the box it also reaches a solution that is far away
            point = _start(q, below, above, np.inf, len(problems))
        elif (best_gain > np.maximum(gain_of(point.x) / 2, 0.0)).all():
            break
    gains = (best_gain * unit * violation).tolist()
    return [
        Step(best[start : start + size], gain)
        for start, size, gain in zip(matrices.starts, matrices.sizes, gains, strict=True)
    ]


def _start(q: Vector, below: Vector, above: Vector, inset: float, n_blocks: int) -> Iterate:
    """The current point, moved `inset` inside its bounds, with the pressures that q suggests."""
    insets = np.minimum((below + above) / 2, inset)
    x = np.minimum(np.maximum(insets - below, 0.0), above - insets)
    distance = np.maximum([below + x, above - x], insets)
    pressure = (0.3 + np.maximum([q, -q], 0.0)) * insets / distance
    return Iterate(x, np.zeros(n_blocks), distance.ravel(), pressure.ravel())


@jit
def round_to_bounds(
    new: Vector,
    held: np.ndarray,
    old: Vector,
    lower: Vector,
    upper: Vector,
    sizes: Vector,
    units: Vector,
) -> None:
    """Put multipliers on the bounds that they press against (`held`), and keep each block's sum.

    The sum is restored by the free multipliers if they have room, else by undoing some moves.
    `units` has the size of a typical step in each block.
    """
    stop = 0
    for block, size in enumerate(sizes):
        start, stop = stop, stop + size
        excess, room, rounding = 0.0, 0.0, 1e-13 * units[block]
        for i in range(start, stop):
            nearer_lower = new[i] - lower[i] < upper[i] - new[i]
            if held[0 if nearer_lower else 1, i] or not lower[i] < new[i] < upper[i]:
                new[i] = lower[i] if nearer_lower else upper[i]
            excess += new[i] - old[i]
            rounding += 4e-16 * (abs(new[i]) + abs(old[i]))
            room += min(new[i] - lower[i], upper[i] - new[i])
        if room > abs(excess):  # the free multipliers share the excess, and stay free
            for i in range(start, stop):
                new[i] -= excess / room * min(new[i] - lower[i], upper[i] - new[i])
        else:  # some multipliers have to go part of the way back
            for i in range(start, stop):
                if abs(excess) > rounding and (new[i] - old[i]) * excess > 0:
                    back = old[i] if abs(new[i] - old[i]) <= abs(excess) else new[i] - excess
                    excess += back - new[i]
                    new[i] = back
        # A multiplier a rounding error off its bound would count as free, yet have no room to move.
        for i in range(start, stop):
            nearest = lower[i] if new[i] - lower[i] < upper[i] - new[i] else upper[i]
            if abs(new[i] - nearest) <= 4 * rounding:
                new[i] = nearest
