"""The forward pass over many rows, in blocks that fit in the cache."""

import copy
import threading

import numpy as np
from scipy import sparse

from skedu._core.threads import map_in_threads
from skedu.neural_network._objective import recycling
from skedu.neural_network._samples import Samples
from skedu.neural_network.layers import Sequential

_QUICK_ROWS, _QUICK_PRODUCTS = 2**14, 3e7


def scores_of(network: Sequential, samples: Samples, block_size: int) -> np.ndarray:
    """Run a network forwards on any number of rows, a block at a time."""
    blocks = samples.blocks(block_size)
    scores = np.empty((len(samples), network[-1].weights.shape[1]))
    copies: dict[int, Sequential] = {}

    def score(rows: np.ndarray | slice) -> None:
        if (thread := threading.get_ident()) not in copies:
            own = copy.copy(network)
            copies[thread] = recycling(own) if len(blocks) > 1 else own
        with np.errstate(all="ignore"):  # callers look at the result
            scores[rows] = copies[thread].forward(*samples.batch(rows))

    map_in_threads(score, blocks, 1 if _is_quick(network, samples) else None)
    return scores


def _is_quick(network: Sequential, samples: Samples) -> bool:
    """Whether a table's pass takes about a millisecond or less, too little to wake a thread for."""
    if len(samples.row_shape) > 1 or len(samples) > _QUICK_ROWS:
        return False
    first, *rest = network.weighted_layers
    cost_of_value = 8 if sparse.issparse(samples.values) else 1
    in_first = cost_of_value * samples.values.size * first.bias.size
    return in_first + len(samples) * sum(layer.weights.size for layer in rest) < _QUICK_PRODUCTS
