"""The recurrent networks, plain and with long short-term memory."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.utils import Tags

from skedu._core.params import NONE, integer
from skedu.neural_network._base import BaseNetwork
from skedu.neural_network._classifier import BaseNetworkClassifier
from skedu.neural_network._docs import document
from skedu.neural_network._examples import Examples
from skedu.neural_network._regressor import BaseNetworkRegressor
from skedu.neural_network._samples import Samples
from skedu.neural_network._sequences import check_sequences
from skedu.neural_network.layers import LSTM, Dense, LastStep, Layer, Recurrent, Sequential


@dataclass(repr=False, eq=False)
class BaseRNN(BaseNetwork):
    """Recurrent layers, then a dense layer that reads each sequence's last hidden state."""

    hidden_size: int = 64
    n_layers: int = 1
    n_channels: int | None = None
    max_iter: int = field(default=100, kw_only=True)
    max_grad_norm: float | None = field(default=1.0, kw_only=True)

    _rules = BaseNetwork._rules | {
        "hidden_size": integer(at_least=1),
        "n_layers": integer(at_least=1),
        "n_channels": integer(at_least=1) | NONE,
    }
    _shaping = ("hidden_size", "n_layers")
    _block_size = 1024

    def _new_layers(self, samples: Samples, rng: np.random.Generator) -> list[Layer]:
        n_inputs = [self.n_channels_] + [self.hidden_size] * (self.n_layers - 1)
        recurrent = [self._new_layer(n, samples.row_shape[0], rng) for n in n_inputs]
        return [*recurrent, LastStep(), Dense.random(self.hidden_size, self.n_outputs_, rng)]

    def _new_layer(self, n_inputs: int, n_steps: int, rng: np.random.Generator) -> Layer:
        return Recurrent.random(n_inputs, self.hidden_size, rng)

    def gradient_flow(self, X: Any, y: Any = None, *, layer: int = -1) -> np.ndarray:
        """How much gradient reaches each step, on its way back from the end of a sequence.

        Parameters
        ----------
        X : array-like
            The sequences.
        y : array-like, optional
            Their targets. Without them, each row's highest score takes the place of its loss.
        layer : int, default=-1
            Which of the recurrent layers; the top one by default.

        Returns
        -------
        ndarray of shape (n_samples, n_steps)
            The norm of the loss's derivative with respect to each step's hidden state, and NaN
            after the end of a shorter sequence.
        """
        gradient = self._traced_layer(X, y, layer).state_gradient
        return self._without_padding(X, np.linalg.norm(gradient, axis=2))

    def _traced_layer(self, X: Any, y: Any, position: int) -> Any:
        recurrent = self.trace(X, y).weighted_layers[:-1]
        n = len(recurrent)
        integer(at_least=-n, at_most=n - 1).check("layer", position, type(self).__name__)
        return recurrent[position]

    def _without_padding(self, X: Any, per_step: np.ndarray) -> np.ndarray:
        lengths = self._check_samples(X, reset=False).batch(np.s_[:]).lengths
        if lengths is not None:
            per_step[np.arange(per_step.shape[1]) >= lengths[:, None]] = np.nan
        return per_step

    def _check_samples(self, X: Any, *, reset: bool) -> Samples:
        return check_sequences(self, X, reset=reset)

    def _products_per_row(self, network: Sequential, training: Examples) -> float:
        per_step = sum(layer.weights.size for layer in network.weighted_layers[:-1])
        return training.samples.row_shape[0] * per_step

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


@dataclass(kw_only=True, repr=False, eq=False)
class BaseLSTM(BaseRNN):
    """A recurrent network of LSTM layers."""

    learning_rate_init: float = 3e-3

    def _new_layer(self, n_inputs: int, n_steps: int, rng: np.random.Generator) -> Layer:
        return LSTM.random(n_inputs, self.hidden_size, rng, n_steps=n_steps)

    def gates(self, X: Any, *, layer: int = -1) -> dict[str, np.ndarray]:
        """What the gates and the cell hold at each step.

        Parameters
        ----------
        X : array-like
            The sequences.
        layer : int, default=-1
            Which of the recurrent layers; the top one by default.

        Returns
        -------
        dict of str to ndarray of shape (n_samples, n_steps, hidden_size)
            The "input", "forget" and "output" gates, the "candidate" and the "cell", with NaN
            after the end of a shorter sequence.
        """
        gates = self._traced_layer(X, None, layer).gates
        stacked = self._without_padding(X, np.stack(list(gates.values()), axis=-1))
        return dict(zip(gates, np.moveaxis(stacked, -1, 0), strict=True))


@document
@dataclass(repr=False, eq=False)
class RNNClassifier(BaseRNN, BaseNetworkClassifier):
    """A plain recurrent network that gives each sequence a class.

    It reads a step at a time, ``h[t] = tanh([x[t], h[t - 1]] @ weights + bias)``, and scores the
    classes from the last hidden state. For long memory, use `LSTMClassifier`.

    {sequences}

    {parameters}

    {attributes}

    Examples
    --------
    >>> from skedu.neural_network import RNNClassifier
    >>> X, y = [[1, 2, 3], [3, 2], [2, 4], [5, 3, 2, 1]], ["up", "down", "up", "down"]
    >>> RNNClassifier(tol=0.01, random_state=0).fit(X, y).predict(X).tolist()
    ['up', 'down', 'up', 'down']
    """

    _rules = BaseRNN._rules | BaseNetworkClassifier._task_rules


@document
@dataclass(repr=False, eq=False)
class RNNRegressor(BaseRNN, BaseNetworkRegressor):
    """A plain recurrent network that predicts numbers from each sequence.

    It reads a step at a time, ``h[t] = tanh([x[t], h[t - 1]] @ weights + bias)``, and predicts
    from the last hidden state. For long memory, use `LSTMRegressor`.

    {sequences}

    {parameters}

    {attributes}

    Examples
    --------
    The next value of a wave:

    >>> import numpy as np
    >>> from skedu.neural_network import RNNRegressor
    >>> windows = np.lib.stride_tricks.sliding_window_view(np.sin(np.arange(300) / 5), 9)
    >>> X, y = windows[:, :-1], windows[:, -1]
    >>> RNNRegressor(random_state=0).fit(X, y).score(X, y) > 0.99
    True
    """

    _rules = BaseRNN._rules | BaseNetworkRegressor._task_rules


@document
@dataclass(repr=False, eq=False)
class LSTMClassifier(BaseLSTM, BaseNetworkClassifier):
    """A long short-term memory network that gives each sequence a class.

    Gates decide what a cell keeps and takes in at each step, ``c[t] = f * c[t - 1] + i * g``, so
    gradients can reach far back. The classes are scored from the last hidden state.

    {sequences}

    {parameters}

    {attributes}

    Examples
    --------
    Remembering the first of twenty steps:

    >>> import numpy as np
    >>> from skedu.neural_network import LSTMClassifier
    >>> X = np.random.default_rng(0).choice([-1, 1], (300, 20, 1))
    >>> y = X[:, 0, 0] > 0
    >>> model = LSTMClassifier(random_state=0).fit(X[:200], y[:200])
    >>> model.score(X[200:], y[200:]) > 0.95
    True
    """

    _rules = BaseRNN._rules | BaseNetworkClassifier._task_rules


@document
@dataclass(repr=False, eq=False)
class LSTMRegressor(BaseLSTM, BaseNetworkRegressor):
    """A long short-term memory network that predicts numbers from each sequence.

    Gates decide what a cell keeps and takes in at each step, ``c[t] = f * c[t - 1] + i * g``, so
    gradients can reach far back. The prediction is made from the last hidden state.

    {sequences}

    {parameters}

    {attributes}

    Examples
    --------
    Adding up sequences of any length:

    >>> import numpy as np
    >>> from skedu.neural_network import LSTMRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = [rng.random((length, 1)) for length in rng.integers(2, 10, 200)]
    >>> y = [sequence.sum() for sequence in X]
    >>> LSTMRegressor(tol=0.001, random_state=0).fit(X, y).score(X, y) > 0.98
    True
    """

    _rules = BaseRNN._rules | BaseNetworkRegressor._task_rules
