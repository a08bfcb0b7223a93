"""What the last layer's scores ``z`` mean: their activation, and the loss that trains them."""

from typing import Any

import numpy as np
from scipy.special import log_expit, log_softmax, xlogy

from skedu._core.jit import jit
from skedu.activations import sigmoid, sigmoid_derivative, softmax
from skedu.losses import LogLoss, SquaredError


class Output:
    """A loss with one term for each score. Targets and scores have shape (rows, outputs)."""

    def predict(self, z: np.ndarray) -> np.ndarray:
        """The activation of the scores, which it may overwrite."""
        raise NotImplementedError

    def terms(self, target: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each score's loss, and its derivative."""
        raise NotImplementedError

    def constant_score(self, target: np.ndarray, share: np.ndarray) -> np.ndarray:
        """The best scores for a network that ignores its input."""
        raise NotImplementedError

    def loss_and_gradient(
        self, target: np.ndarray, z: np.ndarray, weight: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The weighted sum of the rows' losses, and its derivative with respect to z."""
        loss, slope = self.terms(target, z)
        slope *= weight[:, None]
        return float(np.dot(weight, loss).sum()), slope

    def baseline(self, target: np.ndarray, weight: np.ndarray) -> float:
        """The mean loss of a network that ignores its input."""
        share = weight / weight.sum()
        z = np.tile(self.constant_score(target, share), (len(target), 1))
        return self.loss_and_gradient(target, z, share)[0]


class Linear(Output):
    """Regression: ``(z - y)**2 / 2``."""

    _loss = SquaredError()

    def predict(self, z: np.ndarray) -> np.ndarray:
        return z

    def terms(self, target: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._loss.value(target, z), self._loss.derivative(target, z)

    def constant_score(self, target: np.ndarray, share: np.ndarray) -> np.ndarray:
        return share @ target


class Poisson(Output):
    """Counts: half the Poisson deviance, ``y log(y / m) - y + m``, of the mean ``m = exp(z)``."""

    def predict(self, z: np.ndarray) -> np.ndarray:
        return np.exp(z)

    def terms(self, target: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        error = np.exp(z) - target
        return xlogy(target, target) - target * z + error, error

    def constant_score(self, target: np.ndarray, share: np.ndarray) -> np.ndarray:
        return _finite_log(share @ target)


class Logistic(Output):
    """Yes or no for each output: the log loss of ``p = sigmoid(z)``."""

    _loss = LogLoss()

    def predict(self, z: np.ndarray) -> np.ndarray:
        return sigmoid(z)

    def log_shares(self, z: np.ndarray) -> np.ndarray:
        """The logarithms of the outputs, scaled to sum to 1 over the classes."""
        return log_softmax(log_expit(z), axis=1)

    def terms(self, target: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._loss.value(target, z), self._loss.derivative(target, z)

    def constant_score(self, target: np.ndarray, share: np.ndarray) -> np.ndarray:
        return _finite_log(share @ target) - _finite_log(share @ (1 - target))


class SquaredLogistic(Logistic):
    """The lecture's loss: ``(p - y)**2 / 2`` with ``p = sigmoid(z)``."""

    def terms(self, target: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        p = sigmoid(z)
        error = p - target
        return 0.5 * error * error, error * sigmoid_derivative(p)


class Softmax(Output):
    """One of several classes: ``-log p[y]`` with ``p = softmax(z)``. A target is a class number."""

    def predict(self, z: np.ndarray) -> np.ndarray:
        if z.shape[1] < 64:  # NumPy is slow along short rows, so go class by class
            z = np.asfortranarray(z)
        return np.ascontiguousarray(softmax(z, out=z))

    def log_shares(self, z: np.ndarray) -> np.ndarray:
        """The logarithms of the probabilities."""
        return log_softmax(z, axis=1)

    def loss_and_gradient(
        self, target: np.ndarray, z: np.ndarray, weight: np.ndarray
    ) -> tuple[float, np.ndarray]:
        # This is `SoftmaxLogLoss`, with one pass of NumPy's fast `exp` for value and derivative.
        gradient = np.empty_like(z)
        _subtract_largest(z, gradient)
        loss = _softmax_loss(target, gradient, np.exp(gradient), weight)
        return loss, gradient

    def baseline(self, target: np.ndarray, weight: np.ndarray) -> float:
        prior = np.bincount(target, weight) / weight.sum()
        return float(-xlogy(prior, prior).sum())


def _finite_log(values: np.ndarray) -> Any:
    """The logarithm, kept finite at 0."""
    return np.log(np.maximum(values, np.finfo(np.float32).tiny))


@jit
def _subtract_largest(z: np.ndarray, shifted: np.ndarray) -> None:
    for i in range(len(z)):
        largest = z[i, 0]
        for k in range(z.shape[1]):
            largest = z[i, k] if z[i, k] > largest else largest
        for k in range(z.shape[1]):
            shifted[i, k] = z[i, k] - largest


@jit(fast_sums=True)
def _softmax_loss(
    target: np.ndarray, shifted: np.ndarray, exponential: np.ndarray, weight: np.ndarray
) -> float:
    """Return the loss, and overwrite `shifted` with its derivative, ``p - one_hot(y)``."""
    loss = 0.0
    for i in range(len(target)):
        total = np.float32(0)
        for k in range(shifted.shape[1]):
            total += exponential[i, k]
        loss += weight[i] * (np.log(total) - shifted[i, target[i]])
        factor = weight[i] / total
        for k in range(shifted.shape[1]):
            shifted[i, k] = exponential[i, k] * factor
        shifted[i, target[i]] -= weight[i]
    return loss
