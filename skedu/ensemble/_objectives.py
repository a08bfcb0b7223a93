"""What gradient boosting needs of a loss: where to start, what to fit, and how far a leaf steps.

Scores z have shape (K, n): a row for each class, or a single one for two classes or a number.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from skedu import losses
from skedu._core.jit import jit
from skedu._core.threads import blocks, map_in_threads
from skedu.activations import sigmoid, softmax

#: No leaf moves log-odds further than this in one round.
_LONGEST_STEP = 30.0
_SCORES_IN_A_BLOCK = 2**15


class Objective:
    """Least squares, whose residual is ``y - z`` and whose best step is their mean in a leaf."""

    n_scores = 1
    loss: Any = losses.SquaredError()
    #: Turns the loss into scikit-learn's `train_score_`.
    factor = 2.0

    def __init__(self, learning_rate: float, l2: float) -> None:
        self.learning_rate, self.l2 = learning_rate, l2

    def best_constant(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """The prediction to start from: a number, or the classes' probabilities."""
        return np.array([y[0] + np.average(y - y[0], weights=weight)])

    def scores_for(self, predictions: np.ndarray) -> np.ndarray:
        """The scores at which the model would predict the given rows."""
        return predictions.T

    def mean_loss(self, y: np.ndarray, z: np.ndarray, weight: np.ndarray) -> float:
        """The weighted mean of the loss."""
        total = weight.sum()

        def part(rows: slice) -> float:
            # A matrix product would wake the BLAS threads, which then spin while the trees grow.
            return np.einsum("i,i", self._values(y[rows], z[:, rows]), weight[rows] / total)

        return self.factor * sum(_in_blocks(part, z)) if total else np.nan

    def residuals(self, y: np.ndarray, z: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Minus the loss's slope at each score, which the next trees are fitted to."""
        residuals = np.empty(z.shape)

        def fill(rows: slice) -> None:
            np.negative(self._slopes(y[rows], z[:, rows]), out=residuals[:, rows])

        _in_blocks(fill, z)
        return residuals

    def _values(self, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        return self.loss.value(y, z[0])

    def _slopes(self, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        return self.loss.derivative(y, z)

    def set_steps(
        self,
        tree: Any,
        leaves: np.ndarray,
        y: np.ndarray,
        z: np.ndarray,
        residual: np.ndarray,
        weight: np.ndarray,
    ) -> None:
        """Replace the mean residual in each of the tree's leaves by the step to take."""
        if self.l2:
            tree.value[:, 0, 0] /= 1 + self.l2 / tree.weighted_n_node_samples


class QuantileObjective(Objective):
    """The pinball loss; the best step is that quantile of a leaf's errors."""

    def __init__(self, learning_rate: float, l2: float, level: float, factor: float = 1.0) -> None:
        super().__init__(learning_rate, l2)
        self.level, self.loss, self.factor = level, losses.Quantile(level), factor

    def best_constant(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return _quantiles(y, weight, self.level)

    def _slopes(self, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        return self.factor * super()._slopes(y, z)

    def set_steps(self, tree: Any, leaves: Any, y: Any, z: Any, residual: Any, weight: Any) -> None:
        is_leaf = tree.children_left < 0
        tree.value[is_leaf, 0, 0] = self._best_steps(y - z, weight, leaves, len(is_leaf))[is_leaf]
        super().set_steps(tree, leaves, y, z, residual, weight)

    def _best_steps(self, errors: Any, weight: Any, leaves: Any, n_nodes: int) -> np.ndarray:
        return _quantiles(errors, weight, self.level, leaves, n_nodes)


class HuberObjective(QuantileObjective):
    """Squared error up to the `alpha` quantile of the errors' sizes, and absolute error beyond."""

    def __init__(self, learning_rate: float, l2: float, alpha: float) -> None:
        super().__init__(learning_rate, l2, level=0.5)
        self.alpha = alpha

    def residuals(self, y: np.ndarray, z: np.ndarray, weight: np.ndarray) -> np.ndarray:
        self.loss = losses.Huber(_quantiles(np.abs(y - z[0]), weight, self.alpha)[0])
        return super().residuals(y, z, weight)

    def _best_steps(self, errors: Any, weight: Any, leaves: Any, n_nodes: int) -> np.ndarray:
        """Friedman's step: the median, plus the mean of the clipped distances from it."""
        medians = super()._best_steps(errors, weight, leaves, n_nodes)
        pull = np.bincount(leaves, weight * self.loss.derivative(medians[leaves], errors), n_nodes)
        total = np.bincount(leaves, weight, n_nodes)
        return medians + pull / np.where(total > 0, total, 1)


class LogisticObjective(Objective):
    """The log loss of ``p = sigmoid(z)``. The residual is ``y - p``; a leaf takes a Newton step."""

    loss: Any = losses.LogLoss()
    #: The curvature at a row of residual r is ``|r| (1 - saturation |r|)``, here ``p (1 - p)``.
    saturation = 1.0

    def best_constant(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return np.bincount(y.astype(np.intp), weight, max(self.n_scores, 2)) / weight.sum()

    def scores_for(self, predictions: np.ndarray) -> np.ndarray:
        logs = np.log(np.maximum(predictions.T, np.finfo(float).eps))
        return logs - logs.mean(axis=0) if self.n_scores > 1 else logs[1:] - logs[:1]

    def probabilities(self, z: np.ndarray) -> np.ndarray:
        """A row of class probabilities for each column of z."""
        return np.stack([sigmoid(-z[0]), sigmoid(z[0])], axis=1)

    def set_steps(self, tree: Any, leaves: Any, y: Any, z: Any, residual: Any, weight: Any) -> None:
        is_leaf = tree.children_left < 0
        steps, scratch = np.zeros(len(is_leaf)), np.zeros((3, len(is_leaf)))
        # K scores have only K - 1 degrees of freedom, so together they would step too far.
        damping = 1 - 1 / self.n_scores if self.n_scores > 1 else 1.0
        rates = self.learning_rate, damping, self.saturation, self.l2
        _newton_steps(leaves, residual, weight, *map(float, rates), steps, scratch)
        tree.value[is_leaf, 0, 0] = steps[is_leaf]


class SoftmaxObjective(LogisticObjective):
    """The log loss of ``p = softmax(z)``, with a tree for each class in every round."""

    loss = losses.SoftmaxLogLoss()
    factor = 1.0

    def __init__(self, learning_rate: float, l2: float, n_classes: int) -> None:
        super().__init__(learning_rate, l2)
        self.n_scores = n_classes

    def _values(self, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        return self.loss.value(y.astype(np.intp), z.T)

    def _slopes(self, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        return self.loss.derivative(y.astype(np.intp), z.T).T

    def probabilities(self, z: np.ndarray) -> np.ndarray:
        return softmax(z.T)


class ExponentialObjective(LogisticObjective):
    """AdaBoost's loss, ``exp(-y z)`` for y of -1 or 1, whose z is half the log-odds."""

    loss = losses.Exponential()
    factor, saturation = 1.0, 0.0

    def scores_for(self, predictions: np.ndarray) -> np.ndarray:
        return super().scores_for(predictions) / 2

    def _values(self, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        return super()._values(2 * y - 1, z.clip(-300, 300))

    def _slopes(self, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        return super()._slopes(2 * y - 1, z.clip(-300, 300))

    def probabilities(self, z: np.ndarray) -> np.ndarray:
        return super().probabilities(2 * z)


def _in_blocks(function: Callable[[slice], Any], z: np.ndarray) -> list[Any]:
    """Call it on runs of rows whose results fit in a core's cache; on threads if there are many."""
    runs = blocks(z.shape[1], max(_SCORES_IN_A_BLOCK // len(z), 1))
    return map_in_threads(function, runs) if len(runs) > 4 else list(map(function, runs))


def _quantiles(
    values: np.ndarray, weight: np.ndarray, level: float, groups: Any = None, n_groups: int = 1
) -> np.ndarray:
    """For each group, the least value that has a share `level` of the weight at or below it."""
    groups = np.zeros(len(values), np.uint32) if groups is None else groups
    wanted = level * (1 - 1e-12) * np.bincount(groups, weight, n_groups)
    found = np.zeros(n_groups)
    _walk_up(np.argsort(values), values, weight, groups, wanted, found)
    return found


@jit(borrows=True)
def _walk_up(
    order: np.ndarray,
    values: np.ndarray,
    weight: np.ndarray,
    groups: np.ndarray,
    wanted: np.ndarray,
    found: np.ndarray,
) -> None:
    for row in order:
        if wanted[groups[row]] > 0:
            found[groups[row]] = values[row]
            wanted[groups[row]] -= weight[row]


@jit(borrows=True)
def _newton_steps(
    leaves: np.ndarray,
    residual: np.ndarray,
    weight: np.ndarray,
    learning_rate: float,
    damping: float,
    saturation: float,
    l2: float,
    steps: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Leave ``sum(w r) / (sum(w curvature) + l2)`` in `steps`, halved until the loss falls.

    Newton's parabola is flat where p is near 0 or 1, so there its step can be far too long.
    """
    curvature, in_doubt, change = scratch[0], scratch[1], scratch[2]
    for row in range(len(leaves)):
        size = abs(residual[row])
        steps[leaves[row]] += weight[row] * residual[row]
        curvature[leaves[row]] += weight[row] * size * (1 - saturation * size)
    n_in_doubt = 0
    for leaf in range(len(steps)):
        slope = damping * steps[leaf]
        least = abs(slope) * learning_rate / _LONGEST_STEP
        steps[leaf] = slope / max(curvature[leaf] + l2, least) if slope else 0.0
        # Over a step of 1, the curvature changes too little for the loss to rise.
        in_doubt[leaf] = saturation > 0 and learning_rate * abs(steps[leaf]) > 1
        n_in_doubt += in_doubt[leaf] > 0

    while n_in_doubt:
        for row in range(len(leaves)):
            if in_doubt[leaves[row]]:
                away = -learning_rate * steps[leaves[row]] * math.copysign(1.0, residual[row])
                change[leaves[row]] += weight[row] * math.log1p(
                    abs(residual[row]) * math.expm1(away)
                )
        n_in_doubt = 0
        for leaf in range(len(steps)):
            steps[leaf] /= 2 if change[leaf] > 0 else 1
            in_doubt[leaf] = change[leaf] > 0 and learning_rate * abs(steps[leaf]) > 1
            n_in_doubt += in_doubt[leaf] > 0
            change[leaf] = 0.0
