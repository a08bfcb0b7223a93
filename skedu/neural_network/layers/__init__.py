"""The layers of a network, each with its forward and its backward pass.

``forward(x)`` returns a layer's output. ``backward(gradient)`` takes the derivative of the loss
with respect to that output and returns the derivative with respect to ``x``; a layer with weights
also sets ``weights_gradient`` and ``bias_gradient``. Here is the computational graph of
``z = w x + b``, ``y = sigmoid(z)``, ``L = (y - t)**2 / 2``:

>>> linear, sigmoid = Dense(weights=[[2.0]], bias=[-1.0]), Activation("sigmoid")
>>> y = sigmoid.forward(linear.forward([[0.5]]))
>>> dL_dx = linear.backward(sigmoid.backward(y - 1))
>>> y, linear.weights_gradient, linear.bias_gradient, dL_dx
(array([[0.5]]), array([[-0.0625]]), array([-0.125]), array([[-0.25]]))
"""

from skedu.neural_network.layers._base import Layer, WeightedLayer
from skedu.neural_network.layers._convolution import Convolution, MaxPooling
from skedu.neural_network.layers._feedforward import (
    Activation,
    Dense,
    Dropout,
    Flatten,
    Standardize,
)
from skedu.neural_network.layers._recurrent import LSTM, LastStep, Recurrent
from skedu.neural_network.layers._sequential import Sequential

__all__ = [
    "LSTM",
    "Activation",
    "Convolution",
    "Dense",
    "Dropout",
    "Flatten",
    "LastStep",
    "Layer",
    "MaxPooling",
    "Recurrent",
    "Sequential",
    "Standardize",
    "WeightedLayer",
]
