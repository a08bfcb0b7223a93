"""Activation functions, each beside its derivative.

A derivative takes the function's *output*, which backpropagation has at hand. The functions keep
float32 as float32, and work in place with ``out=z``.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload, register_jitable

from skedu._core.jit import jit

__all__ = [
    "identity",
    "identity_derivative",
    "relu",
    "relu_derivative",
    "sigmoid",
    "sigmoid_derivative",
    "softmax",
    "step",
    "step_derivative",
    "tanh",
    "tanh_derivative",
]


def identity(z: Any, out: np.ndarray | None = None) -> Any:
    """``f(z) = z``.

    Parameters
    ----------
    z : float or ndarray
        The input.
    out : ndarray, optional
        Where to write the result.
    """
    return z if out is z else np.positive(z, out=out)


@register_jitable
def identity_derivative(output: Any) -> Any:
    """``f' = 1``.

    Parameters
    ----------
    output : float or ndarray
        The value of `identity`.
    """
    return output**0


def step(z: Any, out: np.ndarray | None = None) -> Any:
    """``f(z) = 1`` for ``z >= 0``, and 0 below.

    Parameters
    ----------
    z : float or ndarray
        The input.
    out : ndarray, optional
        Where to write the result.
    """
    return np.heaviside(z, 1, out=out)


@register_jitable
def step_derivative(output: Any) -> Any:
    """``f' = 0`` wherever it exists, which is why descent cannot train a step.

    Parameters
    ----------
    output : float or ndarray
        The value of `step`.
    """
    return 0 * output


def sigmoid(z: Any, out: np.ndarray | None = None) -> Any:
    """``f(z) = 1 / (1 + exp(-z))``.

    Parameters
    ----------
    z : float or ndarray
        The input.
    out : ndarray, optional
        Where to write the result.
    """
    with np.errstate(over="ignore"):  # 1 / infinity is the right limit
        exponential = np.exp(np.multiply(z, -1.0, out=out), out=out)
    exponential += 1
    return np.divide(1, exponential, out=out)


@register_jitable
def sigmoid_derivative(output: Any) -> Any:
    """``f' = f (1 - f)``.

    Parameters
    ----------
    output : float or ndarray
        The value of `sigmoid`.
    """
    return output * (1 - output)


def tanh(z: Any, out: np.ndarray | None = None) -> Any:
    """``f(z) = (exp(z) - exp(-z)) / (exp(z) + exp(-z))``.

    Parameters
    ----------
    z : float or ndarray
        The input.
    out : ndarray, optional
        Where to write the result.
    """
    return np.tanh(z, out=out)


@register_jitable
def tanh_derivative(output: Any) -> Any:
    """``f' = 1 - f**2``.

    Parameters
    ----------
    output : float or ndarray
        The value of `tanh`.
    """
    return 1 - output * output


def relu(z: Any, out: np.ndarray | None = None) -> Any:
    """``f(z) = max(z, 0)``.

    Parameters
    ----------
    z : float or ndarray
        The input.
    out : ndarray, optional
        Where to write the result.
    """
    return np.clip(z, 0.0, np.inf, out=out)  # unlike np.maximum, it is vectorised for a scalar


@register_jitable
def relu_derivative(output: Any) -> Any:
    """``f' = 1`` where ``f > 0``, and 0 elsewhere.

    Parameters
    ----------
    output : float or ndarray
        The value of `relu`.
    """
    return 1.0 * (output > 0)


def softmax(z: np.ndarray, out: np.ndarray | None = None, axis: int = -1) -> np.ndarray:
    """``f(z)[k] = exp(z[k]) / sum(exp(z))``. `skedu.losses.SoftmaxLogLoss` has the derivative.

    Parameters
    ----------
    z : ndarray of float
        A score for each class.
    out : ndarray, optional
        Where to write the result.
    axis : int, default=-1
        The axis of the classes. With few classes and many rows, NumPy is much faster where each
        class's scores lie together in memory.
    """
    out = np.subtract(z, np.max(z, axis=axis, keepdims=True), out=out)  # exp cannot overflow now
    np.exp(out, out=out)
    out /= out.sum(axis=axis, keepdims=True)
    return out


_IDENTITY, _STEP, _SIGMOID, _TANH, _RELU = range(5)


class Activation(NamedTuple):
    """A function, its derivative, and the number by which compiled code knows the two."""

    function: Callable[..., Any]
    derivative: Callable[[Any], Any]
    code: int

    def backward(self, output: np.ndarray, gradient: np.ndarray) -> None:
        """The chain rule in one pass: ``gradient *= derivative(output)``, on C-ordered arrays."""
        if not gradient.flags.c_contiguous:
            gradient *= self.derivative(output)
        elif self.code != _IDENTITY:
            _multiply_by_derivative(self.code, output.ravel(), gradient.ravel())


#: The activations by name; ``"logistic"`` is scikit-learn's name for the sigmoid.
ACTIVATIONS = {
    "identity": Activation(identity, identity_derivative, _IDENTITY),
    "step": Activation(step, step_derivative, _STEP),
    "sigmoid": Activation(sigmoid, sigmoid_derivative, _SIGMOID),
    "logistic": Activation(sigmoid, sigmoid_derivative, _SIGMOID),
    "tanh": Activation(tanh, tanh_derivative, _TANH),
    "relu": Activation(relu, relu_derivative, _RELU),
}


@overload(sigmoid, strict=False)
def _sigmoid_in_kernels(z: Any) -> Callable[[float], float]:
    return lambda z: 1 / (1 + np.exp(-z))  # one number needs no `out`, and raises no warning


@jit
def activate(code: int, z: float) -> float:
    """An activation of one number, for compiled code."""
    if code == _SIGMOID:
        return sigmoid(z)
    if code == _TANH:
        return np.tanh(z)
    if code == _RELU:
        return max(z, 0.0)
    return 1.0 * (z >= 0) if code == _STEP else z


@jit
def activation_derivative(code: int, output: float) -> float:
    """An activation's derivative at one output, for compiled code."""
    if code == _SIGMOID:
        return sigmoid_derivative(output)
    if code == _TANH:
        return tanh_derivative(output)
    if code == _RELU:
        return relu_derivative(output)
    return 1.0 if code == _IDENTITY else 0.0


@jit
def _multiply_by_derivative(code: int, output: np.ndarray, gradient: np.ndarray) -> None:
    for i in range(len(gradient)):
        gradient[i] *= activation_derivative(code, output[i])
