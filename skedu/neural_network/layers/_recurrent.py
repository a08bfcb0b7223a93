"""The layers that read sequences, of shape (rows, steps, channels).

Inside, arrays have the steps first, so that each step's rows lie together in memory. Each step
multiplies ``joined[t] = [x[t], h[t - 1], 1]`` by the weights, with the bias as their last row.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skedu.neural_network.layers import _through_time as through_time
from skedu.neural_network.layers._base import Layer, WeightedLayer, as_floats

_GATES = ("input", "forget", "output", "candidate")


class BaseRecurrentLayer(WeightedLayer):
    """A layer that applies the same weights at every step, to the input and to its own state."""

    _weight_axes = ("channels + units", "units")
    _columns_per_unit = 1

    def __init__(self, weights: ArrayLike, bias: ArrayLike | None = None) -> None:
        super().__init__(weights, bias)
        if self.weights.shape[1] % self._columns_per_unit or self.n_channels < 1:
            raise ValueError(
                f"{type(self).__name__} expects weights of shape "
                f"({', '.join(self._weight_axes)}), got {self.weights.shape}."
            )

    @property
    def n_units(self) -> int:
        """The size of the hidden state."""
        return self.weights.shape[1] // self._columns_per_unit

    @property
    def n_channels(self) -> int:
        """The size of one step's input."""
        return len(self.weights) - self.n_units

    @classmethod
    def random(cls, n_channels: int, n_units: int, random_state: Any = None) -> Self:
        """Make a layer with small random weights.

        Parameters
        ----------
        n_channels, n_units : int
            The sizes of one step's input and of the hidden state.
        random_state : int or numpy.random.Generator, optional
            Seeds the weights.
        """
        shape = (n_channels + n_units, cls._columns_per_unit * n_units)
        return cls(np.random.default_rng(random_state).uniform(-1, 1, shape) / np.sqrt(shape[0]))

    def _describe(self) -> str:
        return f"{self.n_channels} channels, {self.n_units} units"

    def _start(self, x: ArrayLike) -> np.ndarray:
        """Lay out the inputs and a first state of zero; return room for the hidden states."""
        x = as_floats(x)
        self._check_input(x, "rows", "steps", self.n_channels)
        n, n_steps, n_channels = x.shape
        shape = (n_steps + 1, n, len(self.weights) + 1)
        self._joined = self._empty("joined", shape, self.weights.dtype)
        self._joined[:-1, :, :n_channels] = x.swapaxes(0, 1)
        self._joined[0, :, n_channels:] = 0
        self._joined[:, :, -1] = 1
        hidden = self._per_step("hidden", self.n_units)
        self.output = hidden.swapaxes(0, 1)
        return hidden

    def _per_step(self, name: str, width: int) -> np.ndarray:
        n_steps, n, _ = self._joined.shape
        return self._empty(name, (n_steps - 1, n, width), self._joined.dtype)

    def _start_backward(self, gradient: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return dL/dh so far, the transposed weights of the state, and room for dL/dz."""
        gradient = self._checked_gradient(gradient)
        d_hidden = gradient.swapaxes(0, 1)
        if self._memory is None or not d_hidden.flags.c_contiguous:
            d_hidden = d_hidden.copy()
        self.state_gradient = d_hidden.swapaxes(0, 1)
        state_weights = self.weights[self.n_channels :].T
        transposed = self._empty("transposed", state_weights.shape, gradient.dtype)
        transposed[...] = state_weights
        return d_hidden, transposed, self._per_step("d_z", self.weights.shape[1])

    def _finish_backward(self, d_z: np.ndarray) -> Any:
        """From dL/dz on, this is a `Dense` layer with a row for every step of every sequence."""
        d_z = d_z.reshape(-1, d_z.shape[2])
        joined = self._joined[:-1].reshape(len(d_z), -1)
        total = self._empty("weights", (joined.shape[1], d_z.shape[1]), d_z.dtype)
        self._split_gradient(np.matmul(joined.T, d_z, out=total))
        if not self._needs_input_gradient:
            return None
        d_x = self._per_step("input_gradient", self.n_channels)
        np.matmul(d_z, self.weights[: self.n_channels].T, out=d_x.reshape(len(d_z), -1))
        return d_x.swapaxes(0, 1)


class Recurrent(BaseRecurrentLayer):
    """The plain recurrent layer: ``h[t] = tanh([x[t], h[t - 1]] @ weights + bias)``.

    It starts from ``h = 0`` and returns the hidden state of every step.

    Parameters
    ----------
    weights : array-like of shape (n_channels + n_units, n_units)
        The rows for the input, then those for the state.
    bias : array-like of shape (n_units,), optional
        Zero by default.

    Attributes
    ----------
    state_gradient : ndarray of shape (n_rows, n_steps, n_units)
        The derivative of the loss with respect to each ``h[t]``, through all later steps, from the
        latest `backward`.

    Examples
    --------
    >>> fading = Recurrent([[1.0], [0.5]])
    >>> fading.forward([[[0.1], [0.0], [0.0]]]).ravel().round(3)
    array([0.1  , 0.05 , 0.025])
    """

    def forward(self, x: ArrayLike) -> np.ndarray:
        hidden = self._start(x)
        through_time.plain_forward(self._joined, self._weights_with_bias(), hidden)
        return self.output

    def backward(self, gradient: ArrayLike) -> Any:
        d_hidden, transposed, d_z = self._start_backward(gradient)
        carried = np.zeros_like(d_hidden[0])
        through_time.plain_backward(self.output.swapaxes(0, 1), transposed, carried, d_hidden, d_z)
        return self._finish_backward(d_z)


class LSTM(BaseRecurrentLayer):
    """Long short-term memory: gates decide what a cell forgets, takes in and shows.

    From ``h = c = 0``, and with ``[x[t], h[t - 1]] @ weights + bias`` cut into four parts::

        i, f, o, g = sigmoid(z_i), sigmoid(z_f), sigmoid(z_o), tanh(z_g)
        c[t] = f * c[t - 1] + i * g
        h[t] = o * tanh(c[t])

    It returns the hidden state ``h`` of every step.

    Parameters
    ----------
    weights : array-like of shape (n_channels + n_units, 4 * n_units)
        The rows for the input, then those for the state. The columns are for the input, forget and
        output gates and the candidate, in that order.
    bias : array-like of shape (4 * n_units,), optional
        Zero by default.

    Attributes
    ----------
    state_gradient : ndarray of shape (n_rows, n_steps, n_units)
        The derivative of the loss with respect to each ``h[t]``, through all later steps, from the
        latest `backward`.

    Examples
    --------
    >>> layer = LSTM.random(n_channels=2, n_units=3, random_state=0)
    >>> layer.forward(np.ones((1, 5, 2))).shape, layer.gates["forget"].shape
    ((1, 5, 3), (1, 5, 3))
    """

    _weight_axes = ("channels + units", "4 * units")
    _columns_per_unit = 4

    @classmethod
    def random(
        cls, n_channels: int, n_units: int, random_state: Any = None, *, n_steps: int = 10
    ) -> Self:
        """Make a layer with small random weights, whose cells remember for a range of times.

        Parameters
        ----------
        n_channels, n_units : int
            The sizes of one step's input and of the hidden state.
        random_state : int or numpy.random.Generator, optional
            Seeds the weights.
        n_steps : int, default=10
            The longest memory to start with, such as the length of a sequence.
        """
        rng = np.random.default_rng(random_state)
        layer = super().random(n_channels, n_units, rng)
        # Two gates weaken the input, so a few channels need larger weights to be heard.
        layer.weights[:n_channels] *= np.sqrt(len(layer.weights) / n_channels)
        # A forget gate at sigmoid(log(m)) holds a value for about m steps. Such a cell adds up
        # m inputs, to a size of sqrt(m), unless its input gate is that much narrower.
        log_memory = np.log(rng.uniform(1, n_steps, n_units))
        layer.bias[: 2 * n_units] = np.r_[-log_memory / 2, log_memory]
        return layer

    @property
    def gates(self) -> dict[str, np.ndarray]:
        """The latest "input", "forget", "output", "candidate" and "cell", shaped as the output."""
        parts = [*np.split(self._gates, 4, axis=2), self._cells[1:]]
        return {k: v.swapaxes(0, 1) for k, v in zip((*_GATES, "cell"), parts, strict=True)}

    def forward(self, x: ArrayLike) -> np.ndarray:
        hidden = self._start(x)
        self._gates = self._per_step("gates", 4 * self.n_units)
        self._cells = self._empty("cells", (len(hidden) + 1, *hidden.shape[1:]), hidden.dtype)
        self._cells[0] = 0  # before the first step
        weights = self._weights_with_bias()
        through_time.lstm_forward(self._joined, weights, self._gates, self._cells, hidden)
        return self.output

    def backward(self, gradient: ArrayLike) -> Any:
        d_hidden, transposed, d_z = self._start_backward(gradient)
        carried, d_cell = np.zeros((2, *d_hidden.shape[1:]), d_z.dtype)
        through_time.lstm_backward(
            self._gates, self._cells, transposed, carried, d_cell, d_hidden, d_z
        )
        return self._finish_backward(d_z)


class LastStep(Layer):
    """Keep the last step of each sequence, whose hidden state sums the whole sequence up.

    Examples
    --------
    >>> LastStep().forward([[[1], [2], [3]], [[4], [5], [0]]], lengths=[3, 2]).T
    array([[3., 5.]])
    """

    def forward(self, x: ArrayLike, lengths: ArrayLike | None = None) -> np.ndarray:
        """Pick the last steps.

        Parameters
        ----------
        x : array-like of shape (n_rows, n_steps, n_channels)
            The sequences.
        lengths : array-like of int, optional
            The true length of each sequence, if some are padded at the end. The padding then has
            no effect on the output, and gets no gradient.

        Returns
        -------
        ndarray of shape (n_rows, n_channels)
            The last step of each sequence.
        """
        self.input = x = as_floats(x)
        self._check_input(x, "rows", "steps", "channels")
        self._last: tuple = np.s_[:, -1]
        if lengths is not None:
            lengths = np.asarray(lengths)
            if lengths.shape != x.shape[:1] or lengths.min() < 1 or lengths.max() > x.shape[1]:
                raise ValueError(
                    f"LastStep expects {len(x)} lengths from 1 to {x.shape[1]}, got {lengths}."
                )
            self._last = np.arange(len(x)), lengths - 1
        self.output = np.ascontiguousarray(x[self._last])
        return self.output

    def backward(self, gradient: ArrayLike) -> np.ndarray:
        gradient = self._checked_gradient(gradient)
        n, n_steps, n_channels = self.input.shape
        by_step = self._empty("input_gradient", (n_steps, n, n_channels), gradient.dtype)
        by_step.fill(0)
        input_gradient = by_step.swapaxes(0, 1)
        input_gradient[self._last] = gradient
        return input_gradient
