"""Loss functions, each beside its derivative.

A loss compares a target ``y`` with a model's raw score ``z``, row by row. ``value(y, z)`` is the
loss, ``derivative(y, z)`` its slope in ``z``, and ``curvature(y, z)``, where there is one, the
slope of that. The same lines run on NumPy arrays and, compiled, on single numbers.

>>> Hinge().value(y=np.array([1, 1, -1]), z=np.array([2.0, 0.25, 0.5]))
array([0.  , 0.75, 1.5 ])
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numba.extending import overload

from skedu._core.jit import jit
from skedu.activations import activate, activation_derivative, sigmoid, softmax

__all__ = [
    "AbsoluteError",
    "EpsilonInsensitive",
    "Exponential",
    "Hinge",
    "Huber",
    "LogLoss",
    "ModifiedHuber",
    "Quantile",
    "SoftmaxLogLoss",
    "SquaredEpsilonInsensitive",
    "SquaredError",
    "SquaredHinge",
]


class Loss(Protocol):
    """What every loss has. Each is a named tuple, because compiled code can take those."""

    def value(self, y: Any, z: Any) -> Any: ...
    def derivative(self, y: Any, z: Any) -> Any: ...


# Regression: y is any number.


class SquaredError(NamedTuple):
    """``(z - y)**2 / 2``, which the mean minimises."""

    def value(self, y: Any, z: Any) -> Any:
        return 0.5 * (z - y) ** 2

    def derivative(self, y: Any, z: Any) -> Any:
        return z - y

    def curvature(self, y: Any, z: Any) -> Any:
        return np.ones_like(z)


class AbsoluteError(NamedTuple):
    """``|z - y|``, which the median minimises."""

    def value(self, y: Any, z: Any) -> Any:
        return np.abs(z - y)

    def derivative(self, y: Any, z: Any) -> Any:
        return np.sign(z - y)


class Huber(NamedTuple):
    """The squared error while ``|z - y| <= delta``, and a straight line beyond.

    Parameters
    ----------
    delta : float, default=1.0
        The size of error from which a row counts as an outlier.
    """

    delta: float = 1.0

    def value(self, y: Any, z: Any) -> Any:
        error = np.abs(z - y)
        capped = np.minimum(error, self.delta)
        return capped * (error - 0.5 * capped)

    def derivative(self, y: Any, z: Any) -> Any:
        return np.minimum(np.maximum(z - y, -self.delta), self.delta)


class Quantile(NamedTuple):
    """``level * (y - z)`` for a score that is too low, ``(1 - level) * (z - y)`` otherwise.

    Parameters
    ----------
    level : float, default=0.5
        The quantile that minimises the loss, between 0 and 1.
    """

    level: float = 0.5

    def value(self, y: Any, z: Any) -> Any:
        return np.maximum(self.level * (y - z), (1 - self.level) * (z - y))

    def derivative(self, y: Any, z: Any) -> Any:
        return (z > y) - self.level


class EpsilonInsensitive(NamedTuple):
    """``max(|z - y| - epsilon, 0)``, the loss of support vector regression.

    Parameters
    ----------
    epsilon : float, default=0.1
        The size of error that costs nothing.
    """

    epsilon: float = 0.1

    def value(self, y: Any, z: Any) -> Any:
        return np.maximum(np.abs(z - y) - self.epsilon, 0.0)

    def derivative(self, y: Any, z: Any) -> Any:
        return np.sign(z - y) * (np.abs(z - y) > self.epsilon)


class SquaredEpsilonInsensitive(NamedTuple):
    """``max(|z - y| - epsilon, 0)**2``.

    Parameters
    ----------
    epsilon : float, default=0.1
        The size of error that costs nothing.
    """

    epsilon: float = 0.1

    def value(self, y: Any, z: Any) -> Any:
        return np.maximum(np.abs(z - y) - self.epsilon, 0.0) ** 2

    def derivative(self, y: Any, z: Any) -> Any:
        return 2 * np.sign(z - y) * np.maximum(np.abs(z - y) - self.epsilon, 0.0)


# Probabilities: y is 0 or 1, or the number of a class.


class LogLoss(NamedTuple):
    """``-(y log p + (1 - y) log(1 - p))`` with ``p = sigmoid(z)``, for y of 0 or 1."""

    def value(self, y: Any, z: Any) -> Any:
        # This equals log(1 + exp(z)) - y z, without overflow.
        return np.maximum(z, 0.0) - y * z + np.log1p(np.exp(-np.abs(z)))

    def derivative(self, y: Any, z: Any) -> Any:
        return sigmoid(z) - y

    def curvature(self, y: Any, z: Any) -> Any:
        smaller = sigmoid(-np.abs(z))  # of p and 1 - p, the one that keeps its digits
        return smaller * (1 - smaller)


class SoftmaxLogLoss(NamedTuple):
    """``-log p[y]`` with ``p = softmax(z)``, for arrays only.

    y holds class numbers, and z has a row for each of them and a column for each class.
    """

    def value(self, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        return self.value_and_probabilities(y, z)[0]

    def value_and_probabilities(self, y: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, ...]:
        """The loss and p, which share their exponentials."""
        p = z - z.max(axis=1, keepdims=True)
        own = p[np.arange(len(y)), y]
        total = np.exp(p, out=p).sum(axis=1)
        p /= total[:, None]
        return np.log(total) - own, p

    def derivative(self, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        p = softmax(z)
        p[np.arange(len(y)), y] -= 1
        return p

    def curvature(self, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        """The diagonal of each row's Hessian, ``diag(p) - outer(p, p)``."""
        p = softmax(z)
        return p * (1 - p)


class SquashedError(NamedTuple):
    """``(f(z) - y)**2 / 2`` for the activation f with the given code, on single numbers."""

    activation: int

    def value(self, y: float, z: float) -> float:
        return 0.5 * (activate(self.activation, z) - y) ** 2

    def derivative(self, y: float, z: float) -> float:
        output = activate(self.activation, z)
        return (output - y) * activation_derivative(self.activation, output)


# Margins: y is -1 or 1, so y z is positive where the score is on the right side.


class Hinge(NamedTuple):
    """``max(margin - y z, 0)``, for y of -1 or 1.

    Parameters
    ----------
    margin : float, default=1.0
        1 gives the loss of support vector machines, and 0 the perceptron's.
    """

    margin: float = 1.0

    def value(self, y: Any, z: Any) -> Any:
        return np.maximum(self.margin - y * z, 0.0)

    def derivative(self, y: Any, z: Any) -> Any:
        return -y * (y * z <= self.margin)


class SquaredHinge(NamedTuple):
    """``max(1 - y z, 0)**2``, for y of -1 or 1."""

    def value(self, y: Any, z: Any) -> Any:
        return np.maximum(1 - y * z, 0.0) ** 2

    def derivative(self, y: Any, z: Any) -> Any:
        return -2 * y * np.maximum(1 - y * z, 0.0)

    def curvature(self, y: Any, z: Any) -> Any:
        return 2.0 * (y * z < 1)


class ModifiedHuber(NamedTuple):
    """The squared hinge while ``y z >= -1``, and ``-4 y z`` beyond, for y of -1 or 1."""

    def value(self, y: Any, z: Any) -> Any:
        slack = np.maximum(1 - y * z, 0.0)
        capped = np.minimum(slack, 2.0)
        return capped * (2 * slack - capped)

    def derivative(self, y: Any, z: Any) -> Any:
        return -2 * y * np.minimum(np.maximum(1 - y * z, 0.0), 2.0)


class Exponential(NamedTuple):
    """``exp(-y z)``, which AdaBoost minimises, for y of -1 or 1."""

    def value(self, y: Any, z: Any) -> Any:
        return np.exp(-y * z)

    def derivative(self, y: Any, z: Any) -> Any:
        return -y * np.exp(-y * z)

    def curvature(self, y: Any, z: Any) -> Any:
        return np.exp(-y * z)


@jit
def value_and_derivative(loss: Loss, y: float, z: float) -> tuple[float, float]:
    """A loss and its slope at one score, for compiled code, which drops what goes unused."""
    return _value(loss, y, z), _derivative(loss, y, z)


def _value(loss: Loss, y: float, z: float) -> float:
    return loss.value(y, z)


def _derivative(loss: Loss, y: float, z: float) -> float:
    return loss.derivative(y, z)


# Numba cannot call a method, but it can compile the one that belongs to an argument's type.


@overload(_value, strict=False)
def _value_in_kernels(loss: Any, y: Any, z: Any) -> Callable[..., float]:
    return loss.instance_class.value


@overload(_derivative, strict=False)
def _derivative_in_kernels(loss: Any, y: Any, z: Any) -> Callable[..., float]:
    return loss.instance_class.derivative
