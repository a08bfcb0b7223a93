"""A fitted network: its scores for new rows, and ways to look inside it."""

import copy
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skedu.neural_network._objective import backpropagate
from skedu.neural_network._outputs import Output
from skedu.neural_network._prediction import scores_of
from skedu.neural_network._samples import Samples
from skedu.neural_network._settings import BaseSettings
from skedu.neural_network.layers import Sequential

#: A larger bias undoes an offset in X, and float32 would lose digits to the subtraction.
_LARGEST_FLOAT32_BIAS = 30
#: Fewer rows do not repay the conversion of the weights.
_FEWEST_FLOAT32_ROWS = 32


class BaseFittedNetwork(BaseSettings):
    """Everything that needs only `network_`, which reads and answers in the caller's units."""

    network_: Sequential
    #: How many table rows, pixels or steps to predict at a time.
    _block_size: ClassVar[int]

    def _check_samples(self, X: Any, *, reset: bool) -> Samples:
        """X in the shape that the architecture reads."""
        raise NotImplementedError

    def _check_queries(self, X: Any) -> Samples:
        """The same, for rows that will only be predicted."""
        return self._check_samples(X, reset=False)

    def _check_target(self, y: Any, n_rows: int) -> np.ndarray:
        """y as the numbers that the loss compares the scores with."""
        raise NotImplementedError

    def _output(self) -> Output:
        """The meaning of the scores."""
        raise NotImplementedError

    def _scores(self, X: Any) -> np.ndarray:
        """The last layer's output. The hidden layers work in float32 only on float32 input."""
        samples = self._check_queries(X)
        network = self.network_
        if (
            samples.values.dtype == np.float32 == np.dtype(self.dtype)
            and len(samples) >= _FEWEST_FLOAT32_ROWS
            and np.abs(network.weighted_layers[0].bias).max() < _LARGEST_FLOAT32_BIAS
        ):
            network = copy.copy(network)
            for layer in network.weighted_layers[:-1]:
                layer.weights = layer.weights.astype(np.float32)
                layer.bias = layer.bias.astype(np.float32)
        return finite_output(scores_of(network, samples, self._block_size))

    @property
    def loss_curve_(self) -> list[float]:
        """The training loss of each iteration, as in ``history_["loss"]``."""
        return self.history_["loss"].tolist()

    @property
    def validation_scores_(self) -> list[float] | None:
        """The score on the validation rows after each iteration, or None without such rows."""
        scores = self.history_.get("validation_score")
        return None if scores is None else scores.tolist()

    def trace(self, X: Any, y: Any = None) -> Sequential:
        """Run a copy of the network forwards and backwards, and hand it over for inspection.

        Parameters
        ----------
        X : array-like
            The rows. Sequences of different lengths are padded by repeating their last steps.
        y : array-like, optional
            Their targets. Gradients are then those of the sum of the rows' losses, without the
            penalty. Otherwise they are those of each row's highest score.

        Returns
        -------
        skedu.neural_network.layers.Sequential
            Its `values` and `gradients` hold every node of the computational graph, and its layers
            the gradients of their weights.
        """
        check_is_fitted(self)
        samples = self._check_samples(X, reset=False)
        network, batch = copy.deepcopy(self.network_), samples.batch(np.arange(len(samples)))
        if y is None:
            scores = network.forward(*batch)
            network.backward(np.eye(scores.shape[1])[scores.argmax(axis=1)])
        else:
            target = self._check_target(y, len(samples))
            backpropagate(network, self._output(), batch, target, np.ones(len(samples)))
        return network

    def layer_outputs(self, X: Any) -> dict[str, np.ndarray]:
        """Each layer's output for the given rows.

        Parameters
        ----------
        X : array-like
            The rows.

        Returns
        -------
        dict of str to ndarray
            In order, from "input" to the scores of the last dense layer.
        """
        network = self.trace(X)
        return dict(zip(network.names, network.values, strict=True))

    def layer_gradients(self, X: Any, y: Any = None) -> dict[str, np.ndarray]:
        """The derivative of each row's loss with respect to each layer's output.

        Parameters
        ----------
        X : array-like
            The rows.
        y : array-like, optional
            Their targets. Without them, each row's highest score takes the place of its loss.

        Returns
        -------
        dict of str to ndarray
            With the keys and shapes of `layer_outputs`.
        """
        network = self.trace(X, y)
        return dict(zip(network.names, network.gradients, strict=True))


def finite_output(values: np.ndarray) -> np.ndarray:
    """Pass a network's output on, unless it overflowed."""
    if not np.isfinite(values).all():
        raise ValueError(
            "The network's output overflowed: X has values far larger than those it was fitted "
            "on. Check their units."
        )
    return values
