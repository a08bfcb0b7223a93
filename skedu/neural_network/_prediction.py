"""The forward pass over many rows, in blocks that fit in the cache."""

import copy
import threading

import numpy as np

from skedu._core.threads import map_in_threads
from skedu.neural_network._objective import recycling
from skedu.neural_network._samples import Samples
from skedu.neural_network.layers import Sequential

#: So many rows of a table may take less time than waking another thread does.
_SHORT_TABLE = 2**14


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

    if len(samples.row_shape) == 1 and len(samples) <= _SHORT_TABLE:
        for rows in blocks:  # BLAS can still spread a large product
            score(rows)
    else:
        map_in_threads(score, blocks)
    return scores
