"""The impurity of a node, and how much of it a split removes.

With p the classes' shares of the weight and m the mean, averaged over rows and outputs::

    gini            1 - sum(p²)
    entropy         -sum(p log2 p)
    squared error   (y - m)²
    poisson         y log(y / m)
    absolute error  |y - median|

A split of a node with weight W and impurity I removes ``W I - W_left I_left - W_right I_right``.
Divided by W, that is the split's gain.

Gini impurity is the squared error of one-hot targets, so both have one formula. Let the sides have
weights L and R, and the left's targets exceed the node's mean by a total of s. The sides' means
then lie s / L above and s / R below the node's, and so the split removes::

    L (s / L)² + R (s / R)² = s² W / (L R)        summed over the classes or outputs

`removed` has every criterion. This one is also written into the two hottest loops,
`_cuts.best_scalar_cut` and `_trials._try`.
"""

import math
from typing import Any

import numpy as np

from skedu._core.jit import jit
from skedu.tree._primitives import signed, unsigned
from skedu.tree._quads import smaller
from skedu.tree._state import ABSOLUTE_ERROR, ENTROPY, GINI, POISSON, SQUARED_ERROR, Record

_X_LOG_X = np.arange(2**12) * np.log2(np.maximum(np.arange(2**12), 1))


@jit(part=True)
def impurity_of_class(criterion: int, p: float) -> float:
    """What a class with the share p adds to the impurity."""
    return p * (1 - p) if criterion == GINI else -p * math.log2(p)


@jit(part=True)
def impurity_of_number(criterion: int, y: float, prediction: float) -> float:
    """What a row with the target y adds to the impurity."""
    error = y - prediction
    if criterion == SQUARED_ERROR:
        return error * error
    if criterion == ABSOLUTE_ERROR:
        return abs(error)
    return (y * math.log(y / prediction) if y else 0.0) - error


@jit(part=True)
def has_squared_error(criterion: int) -> bool:
    """Whether a split removes ``s² W / (L R)``."""
    return (criterion == SQUARED_ERROR) | (criterion == GINI)


@jit(part=True)
def removable(rules: Record, node: Record) -> float:
    """The most that a split can remove: W I, summed over the outputs."""
    # Of two classes only one is summed, since the other adds the same again.
    n_counted = 0.5 if node.is_scalar & (rules.criterion == GINI) else rules.n_outputs
    return n_counted * node.weight * node.impurity


@jit(part=True)
def least_leaf_weight(rules: Record) -> float:
    """With slack, so that rounding does not refuse a leaf of exactly that weight."""
    return (1 - 1e-12) * rules.min_weight_fraction * rules.root_weight


@jit(part=True)
def room_in_leaves(rules: Record, node: Record, weight_left: Any, count_left: Any) -> Any:
    """Negative if a side would be too small to be a leaf. It takes numbers or quads."""
    # Below this share of the node's weight, a side's own weight is only rounding error.
    least_weight = max(least_leaf_weight(rules), 1e-14 * node.weight)
    return smaller(
        smaller(count_left, node.count - count_left) - rules.min_samples_leaf,
        smaller(weight_left, node.weight - weight_left) - least_weight,
    )


@jit(part=True)
def removed(
    rules: Record, node: Record, left: np.ndarray, total: np.ndarray, weight_left: float
) -> float:
    """What a split removes, from each slot's sum on its `left`. Absolute error is in `_medians`."""
    weight_right = node.weight - weight_left
    if rules.criterion == ENTROPY:
        after = _entropy_after(left, total, node.n_sums, weight_left, weight_right, rules.n_outputs)
        return removable(rules, node) - after
    if rules.criterion == POISSON:
        return _fall_in_deviance(left, total, node.n_sums, weight_left, weight_right)
    return _fall_in_squares(left, total, node.n_sums, weight_left, weight_right)


@jit(part=True, fast_sums=True)
def _fall_in_squares(
    left: np.ndarray, total: np.ndarray, n_sums: int, weight_left: float, weight_right: float
) -> float:
    share, squares = weight_left / (weight_left + weight_right), 0.0
    for k in range(n_sums):
        squares += (left[k] - share * total[k]) ** 2
    return squares / (share * weight_right)


@jit(part=True)
def _entropy_after(
    left: np.ndarray,
    total: np.ndarray,
    n_sums: int,
    weight_left: float,
    weight_right: float,
    n_outputs: int,
) -> float:
    """On each side, weight times entropy is ``W log W - sum(w log w)`` over its classes."""
    after = n_outputs * (_x_log_x(weight_left) + _x_log_x(weight_right))
    for k in range(n_sums):
        after -= _x_log_x(left[k]) + _x_log_x(total[k] - left[k])
    return after


@jit(part=True)
def _x_log_x(x: float) -> float:
    whole = signed(x)
    if (whole == x) & (unsigned(whole) < unsigned(len(_X_LOG_X))):
        return _X_LOG_X[unsigned(whole)]
    return x * math.log2(x) if x > 0 else 0.0


@jit(part=True)
def _fall_in_deviance(
    left: np.ndarray, total: np.ndarray, n_sums: int, weight_left: float, weight_right: float
) -> float:
    """A side whose targets are all 0 cannot predict a rate."""
    fall = 0.0
    for k in range(n_sums):
        right, mean = total[k] - left[k], total[k] / (weight_left + weight_right)
        if min(left[k], right) <= 1e-12 * total[k]:
            return -np.inf
        excess = left[k] - weight_left * mean
        fall += left[k] * math.log1p(excess / (weight_left * mean))
        fall += right * math.log1p(-excess / (weight_right * mean))
    return fall
