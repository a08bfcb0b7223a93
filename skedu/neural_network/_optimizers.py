"""The update rules, each one pass over a vector of all the weights followed by all the biases.

The penalty ``l2 * sum(w**2) / 2 + l1 * sum(|w|)`` spares the biases. Its L2 part joins the
gradient. Its L1 part moves a weight towards 0 after the step but never past it, so that a weight
that is not needed ends at exactly 0.

The compiled steps get their `numbers` in an array of the gradient's type, because Python floats
would turn float32 arithmetic into float64.
"""

from typing import Any

import numpy as np

from skedu._core.jit import jit

_ZERO, _HALF = np.float32(0), np.float32(0.5)
#: Whatever decays below this is set to 0, before it becomes subnormal and very slow.
_NEGLIGIBLE = np.float32(2.0**-80)


class Optimizer:
    """An update rule and its memory of earlier gradients."""

    n_vectors: int

    def __init__(self, settings: Any, parameters: np.ndarray, n_weights: int) -> None:
        self.settings = settings
        self.parameters = parameters
        self.n_weights = n_weights
        self.memory = np.zeros((self.n_vectors, len(parameters)), parameters.dtype)
        self.n_steps = 0

    def step(self, gradient: np.ndarray, rate: float, l1: float, l2: float) -> float:
        """Move the parameters against the gradient; return the penalty from before the move."""
        raise NotImplementedError


class Momentum(Optimizer):
    """``v = momentum * v - rate * g``, then ``w += v``; Nesterov's form looks one step ahead."""

    n_vectors = 1

    def step(self, gradient: np.ndarray, rate: float, l1: float, l2: float) -> float:
        self.n_steps += 1
        momentum = self.settings.momentum
        # Momentum repeats each gradient, so the L1 step is as long as all the repeats so far.
        repeats = (1 - momentum**self.n_steps) / (1 - momentum) if momentum < 1 else self.n_steps
        # The shares of v and of -g in the move: Nesterov's is ``w += momentum * v - rate * g``.
        shares = (momentum, rate) if self.settings.nesterovs_momentum else (1, 0)
        numbers = np.array([rate, momentum, *shares, rate * repeats, l1, l2], gradient.dtype)
        return _momentum_step(self.parameters, gradient, self.memory[0], self.n_weights, numbers)


@jit(fast_sums=True)
def _momentum_step(
    w: np.ndarray, gradient: np.ndarray, velocity: np.ndarray, n_weights: int, numbers: np.ndarray
) -> float:
    rate, momentum, velocity_share, gradient_share, l1_rate, l1_strength, l2_strength = numbers
    penalty = _ZERO
    for i in range(len(w)):
        l1, l2 = (l1_strength, l2_strength) if i < n_weights else (_ZERO, _ZERO)
        penalty += abs(w[i]) * (l1 + _HALF * l2 * abs(w[i]))
        g = gradient[i] + l2 * w[i]
        v = _shrink(momentum * velocity[i] - rate * g, _ZERO)
        velocity[i] = v
        w[i] = _shrink(w[i] + velocity_share * v - gradient_share * g, l1_rate * l1)
    return float(penalty)


class Adam(Optimizer):
    """``w -= rate * m / (sqrt(v) + epsilon)``, with running means m of g and v of ``g**2``."""

    n_vectors = 2

    def step(self, gradient: np.ndarray, rate: float, l1: float, l2: float) -> float:
        self.n_steps += 1
        beta_1, beta_2, epsilon = self.settings.beta_1, self.settings.beta_2, self.settings.epsilon
        # The running means start at 0, so at first they are too small by these factors.
        rate *= (1 - beta_2**self.n_steps) ** 0.5 / (1 - beta_1**self.n_steps)
        numbers = np.array([rate, 1 - beta_1, 1 - beta_2, epsilon, l1, l2], gradient.dtype)
        mean, square = self.memory
        return _adam_step(self.parameters, gradient, mean, square, self.n_weights, numbers)


@jit(fast_sums=True)
def _adam_step(
    w: np.ndarray,
    gradient: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    n_weights: int,
    numbers: np.ndarray,
) -> float:
    rate, mean_update, square_update, epsilon, l1_strength, l2_strength = numbers
    penalty = _ZERO
    for i in range(len(w)):
        l1, l2 = (l1_strength, l2_strength) if i < n_weights else (_ZERO, _ZERO)
        penalty += abs(w[i]) * (l1 + _HALF * l2 * abs(w[i]))
        g = gradient[i] + l2 * w[i]
        m = _shrink(mean[i] + mean_update * (g - mean[i]), _ZERO)
        v = _shrink(square[i] + square_update * (g * g - square[i]), _ZERO)
        mean[i], square[i] = m, v
        own_rate = rate / (np.sqrt(v) + epsilon)
        w[i] = _shrink(w[i] - own_rate * m, own_rate * l1)
    return float(penalty)


@jit
def _shrink(value: float, amount: float) -> Any:
    """Move towards 0 by `amount`, and stop there. An amount of 0 only drops what is negligible."""
    size = abs(value) - amount
    return _ZERO if size < _NEGLIGIBLE else np.copysign(size, value)


OPTIMIZERS: dict[str, type[Optimizer]] = {"sgd": Momentum, "adam": Adam}
