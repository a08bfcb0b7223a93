"""Which multipliers deserve a place in a working set. Only their indices leave this file."""

import numpy as np

from skedu._core.jit import jit

#: The look-ahead ends once it foresees this share of the violation.
_FORESEEN = 0.005
#: An index takes this many bits of a key, and no key is as low as `_BARRED`.
_INDEX_BITS, _BARRED = 20, -(2**62)


@jit
def add_worst_violators(
    watched: np.ndarray,
    wishes: np.ndarray,
    thresholds: tuple[float, float],
    kept: np.ndarray,
    taken: np.ndarray,
    chosen: np.ndarray,
) -> int:
    """Fill `chosen` with violators, then `kept`, and return how many that makes.

    Half of the violators wish to rise and half to fall, because their sum has to stay the same.
    """
    for i in kept:
        taken[i] = True
    half, count = (len(chosen) - len(kept)) // 2, 0
    for direction in range(2):
        wish, least, best, found = wishes[direction], thresholds[direction], chosen[count:], 0
        for k in range(len(wish)):
            if wish[k] > least and not taken[watched[k]]:  # insert it among the best so far
                found = min(found + 1, half)
                place = found - 1
                while place > 0 and wish[best[place - 1]] < wish[k]:
                    best[place] = best[place - 1]
                    place -= 1
                best[place] = k
                if found == half:
                    least = wish[best[found - 1]]
        for place in range(found):
            best[place] = watched[best[place]]
            taken[best[place]] = True
        count += found
    for place in range(len(kept)):
        chosen[count + place] = kept[place]
    return count + len(kept)


@jit(borrows=True)
def look_ahead(
    K: np.ndarray,
    places: np.ndarray | None,
    vectors: np.ndarray,
    violation: float,
    room: int,
    taken: np.ndarray,
) -> bool:
    """Mark about `room` more candidates as `taken` at most; return whether fewer were needed.

    The worst violators tend to be neighbours, and moving one would satisfy the others. So this
    takes the worst pair, pretends to move it, and looks again. The pretence is played out in
    `vectors`, a copy of a `Subproblem`'s that is thrown away. K and `places` are a `Gram.lookup`.
    """
    residual, beta, lower, upper = vectors[0], vectors[1], vectors[2], vectors[3]
    left = violation
    b = 0.0
    for _ in range(2 * len(taken)):
        i, j = _worst_pair(residual, beta, lower, upper, violation)
        b, left = (residual[i] + residual[j]) / 2, residual[i] - residual[j]
        if room <= 0 or not left > _FORESEEN * violation:
            break
        room -= 2 - taken[i] - taken[j]
        taken[i] = taken[j] = True
        p, q = _place(places, i), _place(places, j)
        curvature = max(K[p, p] + K[q, q] - 2 * K[p, q], 1e-300)
        move = min(left / curvature, upper[i] - beta[i], beta[j] - lower[j])
        beta[i] += move
        beta[j] -= move
        for k in range(len(taken)):
            residual[k] -= move * (K[p, _place(places, k)] - K[q, _place(places, k)])

    # The true solution differs a little, so those that nearly violate may be needed too.
    doubt = 2 * max(left, _FORESEEN * violation)
    for k in range(len(taken)):
        beta[k] = np.nan if taken[k] else beta[k]  # which may neither rise nor fall
    while room > 0:
        i, j = _worst_pair(residual, beta, lower, upper, violation)
        may_rise = beta[i] < upper[i] and residual[i] > b - doubt
        may_fall = beta[j] > lower[j] and residual[j] < b + doubt
        if not (may_rise or may_fall):
            return True
        k = i if may_rise and (room % 2 or not may_fall) else j
        taken[k], beta[k], room = True, np.nan, room - 1
    return False


@jit(part=True)
def _place(places: np.ndarray | None, k: int) -> np.uintp:
    return np.uintp(k if places is None else places[k])


@jit(borrows=True)
def _worst_pair(
    residual: np.ndarray, beta: np.ndarray, lower: np.ndarray, upper: np.ndarray, unit: float
) -> tuple[int, int]:
    """Where the residual is highest of those that may rise, and lowest of those that may fall."""
    # A key holds the residual above the index, because a maximum of integers vectorises.
    rises, falls, scale = _BARRED, _BARRED, 1e6 / unit
    for k in range(len(beta)):
        key = int(min(max(residual[k] * scale, -1e12), 1e12)) << _INDEX_BITS
        rises = max(rises, k + key if beta[k] < upper[k] else _BARRED)
        falls = max(falls, k - key if beta[k] > lower[k] else _BARRED)
    return rises % 2**_INDEX_BITS, falls % 2**_INDEX_BITS
