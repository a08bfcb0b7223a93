"""What all layers share: the two passes, checks of shape, and memory for their results."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from skedu._core.persistence import Persistent

_CACHE_LINE = 64


class Layer(Persistent):
    """One node of the computational graph. The first axis of every array counts the rows.

    Attributes
    ----------
    output : ndarray
        The result of the latest `forward`.
    """

    output: np.ndarray
    # An estimator sets these two on its own copies, whose values nobody else reads. With
    # `_memory`, a pass overwrites the results of the one before, and may overwrite its argument.
    _memory: dict[str, Any] | None = None
    _needs_input_gradient = True

    def forward(self, x: Any) -> np.ndarray:
        """Compute the output, and remember what `backward` will need.

        Parameters
        ----------
        x : array-like
            The input.

        Returns
        -------
        ndarray
            The output.
        """
        raise NotImplementedError

    def backward(self, gradient: Any) -> Any:
        """Apply the chain rule to the latest `forward`.

        Parameters
        ----------
        gradient : array-like
            The derivative of the loss with respect to the output, in the output's shape.

        Returns
        -------
        ndarray
            The derivative of the loss with respect to the input.
        """
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._describe()})"

    def _describe(self) -> str:
        return ""

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def _empty(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        """Room for a result: new for a user, who may keep it, and recycled for an estimator."""
        if self._memory is None:
            return np.empty(shape, dtype)
        array = self._memory.get(name)
        if array is None or array.shape != shape:
            n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
            room: Any = None if array is None else array.base
            if room is None or len(room) < n_bytes + _CACHE_LINE:
                room = np.empty(n_bytes + _CACHE_LINE, np.uint8)
            # Vector instructions are slower on an array that starts inside a cache line.
            start = -room.ctypes.data % _CACHE_LINE
            array = self._memory[name] = np.ndarray(shape, dtype, room, start)
        return array

    def _check_input(self, x: Any, *axes: str | int) -> None:
        """Refuse an input without these axes, of which a number fixes the length."""
        if x.ndim != len(axes) or (isinstance(axes[-1], int) and x.shape[-1] != axes[-1]):
            expected = ", ".join(map(str, axes))
            raise ValueError(f"{self!r} expects an input of shape ({expected}), got {x.shape}.")

    def _checked_gradient(self, gradient: ArrayLike) -> np.ndarray:
        if not hasattr(self, "output"):
            raise ValueError(f"{self!r} has no output yet: call forward before backward.")
        gradient = np.asarray(gradient, self.output.dtype)
        if gradient.shape != self.output.shape:
            raise ValueError(
                f"{self!r} expects a gradient in the shape of its output, {self.output.shape}, "
                f"got {gradient.shape}."
            )
        return gradient


class WeightedLayer(Layer):
    """A layer that learns. It computes in float32 if its weights are float32, else in float64.

    Parameters
    ----------
    weights : array-like
        The weights, whose last axis counts the units.
    bias : array-like, optional
        One number for each unit; zero by default.

    Attributes
    ----------
    weights_gradient, bias_gradient : ndarray
        The derivatives of the loss, summed over the rows, from the latest `backward`.
    """

    weights_gradient: np.ndarray
    bias_gradient: np.ndarray
    _weight_axes: tuple[str, ...] = ("inputs", "units")

    def __init__(self, weights: ArrayLike, bias: ArrayLike | None = None) -> None:
        self.weights = as_floats(weights)
        if self.weights.ndim != len(self._weight_axes) or not self.weights.size:
            raise ValueError(
                f"{type(self).__name__} expects weights of shape "
                f"({', '.join(self._weight_axes)}), got {self.weights.shape}."
            )
        shape = self.weights.shape[-1:]
        self.bias = np.asarray(np.zeros(shape) if bias is None else bias, self.weights.dtype)
        if self.bias.shape != shape:
            raise ValueError(f"{self!r} expects a bias of shape {shape}, got {self.bias.shape}.")

    def _describe(self) -> str:
        return " x ".join(map(str, self.weights.shape))

    def _make_room_for_gradients(self) -> None:
        if self._memory is None:  # an estimator's are views of one long vector
            self.weights_gradient = np.empty(self.weights.shape, self.weights.dtype)
            self.bias_gradient = np.empty(self.weights.shape[-1], self.weights.dtype)

    def _weights_with_bias(self) -> np.ndarray:
        """One matrix whose last row is the bias, the weight of an input that is always 1."""
        weights = self.weights.reshape(-1, self.weights.shape[-1])
        joined = self._empty("weights", (len(weights) + 1, weights.shape[1]), weights.dtype)
        joined[:-1], joined[-1] = weights, self.bias
        return joined

    def _split_gradient(self, joined: np.ndarray) -> None:
        """Store the gradient of `_weights_with_bias`."""
        self._make_room_for_gradients()
        self.weights_gradient[...] = joined[:-1].reshape(self.weights.shape)
        self.bias_gradient[...] = joined[-1]


def as_floats(values: Any) -> np.ndarray:
    """An array of float64, unless the values are float32 already."""
    array = np.asarray(values)
    return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)


def glorot_uniform(
    shape: tuple[int, ...], random_state: Any, gain: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and a bias of the size that keeps signals and gradients level through the layers."""
    n_connections = math.prod(shape[:-2]) * (shape[-2] + shape[-1])
    bound = gain * math.sqrt(6 / n_connections)
    rng = np.random.default_rng(random_state)
    return rng.uniform(-bound, bound, shape), rng.uniform(-bound, bound, shape[-1])
