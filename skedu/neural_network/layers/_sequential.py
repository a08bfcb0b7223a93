"""A chain of layers, and backpropagation through it."""

import copy
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skedu.neural_network.layers._base import Layer, WeightedLayer
from skedu.neural_network.layers._recurrent import LastStep


class Sequential(Layer):
    """A chain of layers, each reading the output of the one before.

    It can be indexed and iterated like a list.

    Parameters
    ----------
    layers : iterable of Layer
        From the input to the output.

    Attributes
    ----------
    values : list of ndarray
        From the latest `forward`: the input, then each layer's output.
    gradients : list of ndarray
        From the latest `backward`: the derivative of the loss with respect to each of `values`.

    Examples
    --------
    Two step units compute OR and AND, and a third makes XOR of them:

    >>> from skedu.neural_network.layers import Activation, Dense
    >>> hidden, output = Dense([[1, 1], [1, 1]], [-0.5, -1.5]), Dense([[1], [-1]], [-0.5])
    >>> xor = Sequential([hidden, Activation("step"), output, Activation("step")])
    >>> xor.forward([[0, 0], [0, 1], [1, 0], [1, 1]]).T
    array([[0., 1., 1., 0.]])
    """

    def __init__(self, layers: Iterable[Layer]) -> None:
        self.layers = list(layers)

    def forward(self, x: Any, lengths: ArrayLike | None = None) -> np.ndarray:
        """Run the layers from first to last.

        Parameters
        ----------
        x : array-like
            The input.
        lengths : array-like of int, optional
            The true lengths of padded sequences, for a `LastStep` layer.

        Returns
        -------
        ndarray
            The last layer's output.
        """
        self.values = [x]
        for layer in self.layers:
            x = layer.forward(x, lengths) if isinstance(layer, LastStep) else layer.forward(x)
            self.values.append(x)
        self.output = x
        return x

    def backward(self, gradient: Any) -> Any:
        # Backpropagation: each layer turns the gradient of its output into that of its input.
        self.gradients = [gradient]
        for layer in reversed(self.layers):
            gradient = layer.backward(gradient)
            self.gradients.append(gradient)
        self.gradients.reverse()
        return gradient

    @property
    def names(self) -> list[str]:
        """A name for each of `values`: "input", then such as "dense_1" and "activation_1"."""
        names, counts = ["input"], Counter[str]()
        for layer in self.layers:
            kind = type(layer).__name__.lower()
            counts[kind] += 1
            names.append(f"{kind}_{counts[kind]}")
        return names

    @property
    def weighted_layers(self) -> list[WeightedLayer]:
        """The layers that learn."""
        return [layer for layer in self.layers if isinstance(layer, WeightedLayer)]

    def __copy__(self) -> Self:
        """A chain that shares the weights, but has its own outputs and gradients."""
        return type(self)(map(copy.copy, self.layers))

    def __getitem__(self, position: Any) -> Any:
        return self.layers[position]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.layers)

    def __len__(self) -> int:
        return len(self.layers)

    def _describe(self) -> str:
        return repr(self.layers)
