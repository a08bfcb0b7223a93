"""A network as a function of one vector of parameters, and its gradient by backpropagation."""

import contextlib
import copy
from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from skedu._core.threads import map_in_threads
from skedu.neural_network._outputs import Output
from skedu.neural_network._samples import Batch
from skedu.neural_network.layers import (
    LSTM,
    Dense,
    Dropout,
    Layer,
    Recurrent,
    Sequential,
    WeightedLayer,
)

_MOST_SHARDS = 8
#: A thread pays for itself from this many rows, and multiplications in a forward pass.
_SHARD_ROWS, _SHARD_PRODUCTS = 16, 5e6


class Objective:
    """The loss of a network on a batch, and its gradient.

    `parameters` holds all the weights, then all the biases, and the layers see views of it. A batch
    is cut into `n_shards` parts, each with its own copy of the layers, for threads to work on.
    """

    def __init__(
        self,
        network: Sequential,
        output: Output,
        dtype: DTypeLike,
        *,
        n_shards: int = 1,
        dropout: float = 0.0,
        rng: np.random.Generator | None = None,
    ) -> None:
        layers = network.weighted_layers
        parts = [layer.weights.ravel() for layer in layers] + [layer.bias for layer in layers]
        self.parameters = np.concatenate(parts, dtype=dtype)
        self.n_weights = sum(layer.weights.size for layer in layers)
        self.output = output
        self._layout = network
        self._gradients = np.empty((n_shards, len(self.parameters)), dtype)
        self._shards = [self._shard(gradient, dropout, rng) for gradient in self._gradients]
        self._idle_memories = [[layer._memory for layer in shard] for shard in self._shards]

    def network(self, parameters: np.ndarray) -> Sequential:
        """The network whose weights are views of `parameters`."""
        network = copy.copy(self._layout)
        for layer, weights, bias in _views(network, parameters, self.n_weights):
            layer.weights, layer.bias = weights, bias
        return network

    def _shard(
        self, gradient: np.ndarray, dropout: float, rng: np.random.Generator | None
    ) -> Sequential:
        """Layers that share `parameters`, and whose backward pass fills `gradient`."""
        network = self.network(self.parameters)
        for layer, weights, bias in _views(network, gradient, self.n_weights):
            layer.weights_gradient, layer.bias_gradient = weights, bias
        network[0]._needs_input_gradient = False
        if dropout:
            network = with_dropout(network, dropout, np.random.default_rng(rng))
        return recycling(network)

    def scores(self, batch: Batch) -> np.ndarray:
        """The network's output as it would predict, without dropout."""
        return self.network(self.parameters).forward(*batch)

    def loss(self, batch: Batch, target: np.ndarray, weight: np.ndarray) -> float:
        """The weighted sum of the rows' losses."""
        return self.output.loss_and_gradient(target, self._shards[0].forward(*batch), weight)[0]

    def loss_and_gradient(
        self, batch: Batch, target: np.ndarray, weight: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The weighted sum of the rows' losses, and its gradient until the next call."""
        n_rows, gradient = len(target), self._gradients[0]
        n_shards = min(len(self._shards), n_rows // _SHARD_ROWS)
        if n_shards <= 1:
            return backpropagate(self._shards[0], self.output, batch, target, weight), gradient

        def shard_loss(k: int) -> float:
            rows = slice(k * n_rows // n_shards, (k + 1) * n_rows // n_shards)
            with self._workspace(self._shards[k]) as network, np.errstate(all="ignore"):
                part = batch.part(rows), target[rows], weight[rows]
                return backpropagate(network, self.output, *part)

        loss = sum(map_in_threads(shard_loss, range(n_shards)))
        for other in self._gradients[1:n_shards]:
            gradient += other
        return loss, gradient

    @contextlib.contextmanager
    def _workspace(self, shard: Sequential) -> Iterator[Sequential]:
        """Lend a shard the memory that another has just used, which is still in the cache."""
        memories = self._idle_memories.pop()
        for layer, memory in zip(shard, memories, strict=True):
            layer._memory = memory
        yield shard
        self._idle_memories.append(memories)


def backpropagate(
    network: Sequential, output: Output, batch: Batch, target: np.ndarray, weight: np.ndarray
) -> float:
    """Run forwards to the loss, then backwards, leaving each layer with its gradients."""
    scores = network.forward(*batch)
    loss, gradient = output.loss_and_gradient(target, scores, weight)
    network.backward(gradient)
    return loss


def with_dropout(network: Sequential, rate: float, rng: np.random.Generator) -> Sequential:
    """Drop the hidden units that a dense or a recurrent layer reads."""
    layers: list[Layer] = []
    for layer in network:
        reads_hidden_units = any(isinstance(earlier, WeightedLayer) for earlier in layers)
        if reads_hidden_units and isinstance(layer, Dense | Recurrent | LSTM):
            layers.append(Dropout(rate, rng.spawn(1)[0]))
        layers.append(layer)
    return Sequential(layers)


def count_shards(n_rows: int, products_per_row: float) -> int:
    """Into how many parts to cut a batch. Its size decides, so the cores do not change a model."""
    worthwhile = min(n_rows / _SHARD_ROWS, n_rows * products_per_row / _SHARD_PRODUCTS)
    n_shards = 2 if worthwhile >= 2 else 1
    # Each shard has a cost of its own, so beyond two they are kept twice as large.
    while n_shards < _MOST_SHARDS and worthwhile >= 4 * n_shards:
        n_shards *= 2
    return n_shards


def recycling(network: Sequential) -> Sequential:
    """Let each pass reuse the arrays of the one before (see `Layer._empty`)."""
    for layer in network:
        layer._memory = {}
    return network


def _views(
    network: Sequential, vector: np.ndarray, n_weights: int
) -> Iterator[tuple[WeightedLayer, np.ndarray, np.ndarray]]:
    """Each layer that learns, with the parts of `vector` for its weights and its bias."""
    weights, biases = vector[:n_weights], vector[n_weights:]
    for layer in network.weighted_layers:
        n, m = layer.weights.size, layer.bias.size
        yield layer, weights[:n].reshape(layer.weights.shape), biases[:m]
        weights, biases = weights[n:], biases[m:]
