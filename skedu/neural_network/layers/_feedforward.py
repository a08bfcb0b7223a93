"""The layers of a plain feedforward network."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from skedu._core.params import one_of, real
from skedu.activations import ACTIVATIONS
from skedu.neural_network.layers._base import Layer, WeightedLayer, as_floats, glorot_uniform
from skedu.neural_network.layers._loops import add_to_rows, multiply, sum_rows

STEP_CANNOT_LEARN = (
    "A network cannot be trained through the step activation: its derivative is 0 wherever it "
    "exists, so no gradient reaches the weights. Use 'sigmoid', its smooth counterpart, or "
    "skedu.linear_model.Perceptron, which trains one step unit without a gradient."
)


class Dense(WeightedLayer):
    """A fully connected layer: ``output = x @ weights + bias``.

    Backwards, with ``gradient`` the derivative of the loss with respect to the output::

        weights_gradient = x.T @ gradient
        bias_gradient = gradient.sum(axis=0)
        input_gradient = gradient @ weights.T

    Parameters
    ----------
    weights : array-like of shape (n_inputs, n_units)
        A column for each unit.
    bias : array-like of shape (n_units,), optional
        Zero by default.

    Examples
    --------
    >>> layer = Dense([[1.0], [2.0]], [0.5])
    >>> layer.forward([[3.0, 4.0]])
    array([[11.5]])
    >>> layer.backward([[1.0]]), layer.weights_gradient.T
    (array([[1., 2.]]), array([[3., 4.]]))
    """

    @classmethod
    def random(cls, n_inputs: int, n_units: int, random_state: Any = None) -> Self:
        """Make a layer with small random weights.

        Parameters
        ----------
        n_inputs, n_units : int
            The widths of the input and of the output.
        random_state : int or numpy.random.Generator, optional
            Seeds the weights.
        """
        return cls(*glorot_uniform((n_inputs, n_units), random_state))

    def forward(self, x: Any) -> np.ndarray:
        dtype, (n_inputs, n_units) = self.weights.dtype, self.weights.shape
        is_sparse = type(x) is not np.ndarray and sparse.issparse(x)
        self.input = x = x.astype(dtype, copy=False) if is_sparse else np.asarray(x, dtype)
        self._check_input(x, "rows", n_inputs)
        self.output = self._empty("output", (x.shape[0], n_units), dtype)
        multiply(x, self.weights, out=self.output)
        add_to_rows(self.output, np.asarray(self.bias, dtype).reshape(n_units))
        return self.output

    def backward(self, gradient: ArrayLike) -> Any:
        gradient = self._checked_gradient(gradient)
        self._make_room_for_gradients()
        if type(self.input) is np.ndarray:
            np.matmul(self.input.T, gradient, out=self.weights_gradient)
        else:
            self.weights_gradient[...] = self.input.T @ gradient
        sum_rows(np.ascontiguousarray(gradient), self.bias_gradient)
        if not self._needs_input_gradient:
            return None
        input_gradient = self._empty("input_gradient", self.input.shape, gradient.dtype)
        return np.dot(gradient, self.weights.T, out=input_gradient)


class Activation(Layer):
    """Apply a function of `skedu.activations` to every value: ``output = f(x)``.

    Backwards, the gradient is multiplied by ``f'(x)``.

    Parameters
    ----------
    function : {"identity", "sigmoid", "logistic", "tanh", "relu", "step"}, default="relu"
        "logistic" is the sigmoid. The step runs forwards only.

    Examples
    --------
    >>> layer = Activation("relu")
    >>> layer.forward([[-1.0, 2.0]]), layer.backward([[5.0, 5.0]])
    (array([[0., 2.]]), array([[0., 5.]]))
    """

    _FUNCTIONS = one_of(*ACTIVATIONS)

    def __init__(self, function: str = "relu") -> None:
        self._FUNCTIONS.check("function", function, "Activation")
        self.function = function

    def _describe(self) -> str:
        return repr(self.function)

    def forward(self, x: ArrayLike) -> np.ndarray:
        x = as_floats(x)
        out = np.empty_like(x) if self._memory is None else x
        self.output = ACTIVATIONS[self.function].function(x, out=out)
        return self.output

    def backward(self, gradient: ArrayLike) -> np.ndarray:
        if self.function == "step":
            raise ValueError(STEP_CANNOT_LEARN)
        gradient = self._checked_gradient(gradient)
        if self._memory is None:
            gradient = gradient.copy()
        ACTIVATIONS[self.function].backward(self.output, gradient)  # gradient *= f'
        return gradient


class Dropout(Layer):
    """While training, zero each value with probability `rate` and enlarge the rest to make up.

    Parameters
    ----------
    rate : float, default=0.5
        The probability, from 0 to below 1.
    random_state : int or numpy.random.Generator, optional
        Seeds the choice of values.

    Attributes
    ----------
    training : bool
        Set it to False to let every value through, as a fitted network does.
    mask : ndarray
        The latest factors: 0, or ``1 / (1 - rate)``.

    Examples
    --------
    >>> sorted(set(Dropout(0.5, random_state=0).forward([[3.0] * 20]).ravel().tolist()))
    [0.0, 6.0]
    """

    _RATES = real(at_least=0, below=1)
    _N_LOTS = 2**16

    def __init__(self, rate: float = 0.5, random_state: Any = None) -> None:
        self._RATES.check("rate", rate, "Dropout")
        self.rate = rate
        self.random_state = random_state
        self.training = True

    def _describe(self) -> str:
        return repr(self.rate)

    def forward(self, x: ArrayLike) -> np.ndarray:
        x = as_floats(x)
        self.mask = self._draw_mask(x) if self.training else np.ones((), x.dtype)
        self.output = np.multiply(x, self.mask, out=self._empty("output", x.shape, x.dtype))
        return self.output

    def backward(self, gradient: ArrayLike) -> np.ndarray:
        gradient = self._checked_gradient(gradient)
        return np.multiply(gradient, self.mask, out=None if self._memory is None else gradient)

    def _draw_mask(self, x: np.ndarray) -> np.ndarray:
        self.random_state = rng = np.random.default_rng(self.random_state)
        # Each 64-bit draw holds four 16-bit lots, which is far faster than drawing floats.
        lots = rng.integers(2**64, size=x.size // 4 + 1, dtype=np.uint64).view(np.uint16)
        n_losing = int(self.rate * self._N_LOTS)
        kept = lots[: x.size].reshape(x.shape) >= n_losing
        factor = x.dtype.type(self._N_LOTS / (self._N_LOTS - n_losing))
        return np.multiply(kept, factor, out=self._empty("mask", x.shape, x.dtype))


class Flatten(Layer):
    """Lay each row's values out in a line, for a `Dense` layer to read.

    Examples
    --------
    >>> Flatten().forward([[[1, 1, 0], [4, 2, 1], [0, 2, 1]]])
    array([[1., 1., 0., 4., 2., 1., 0., 2., 1.]])
    """

    def forward(self, x: ArrayLike) -> np.ndarray:
        self.input = x = as_floats(x)
        self.output = x.reshape(len(x), -1)
        return self.output

    def backward(self, gradient: ArrayLike) -> np.ndarray:
        return self._checked_gradient(gradient).reshape(self.input.shape)


class Standardize(Layer):
    """Change the units of each channel, which is the last axis: ``output = (x - centre) / scale``.

    Parameters
    ----------
    centre, scale : array-like of shape (n_channels,)
        Fixed numbers; they are not learnt by descent.

    Examples
    --------
    >>> Standardize([100.0], [50.0]).forward([[0.0], [200.0]]).T
    array([[-2.,  2.]])
    """

    def __init__(self, centre: ArrayLike, scale: ArrayLike) -> None:
        self.centre = np.array(centre, np.float64, ndmin=1)
        self.scale = np.array(scale, np.float64, ndmin=1)

    def forward(self, x: ArrayLike) -> np.ndarray:
        x = as_floats(x)
        self._check_input(x, "rows", *["any"] * (x.ndim - 2), len(self.centre))
        self.output = self._empty("output", x.shape, np.float64)
        np.subtract(x, self.centre, out=self.output)
        self.output /= self.scale
        return self.output

    def backward(self, gradient: ArrayLike) -> np.ndarray:
        return self._checked_gradient(gradient) / self.scale
