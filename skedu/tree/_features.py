"""Drawing a node's features without replacement, in an order that its seed alone decides."""

import numpy as np

from skedu._core.jit import jit
from skedu.tree._primitives import random_share, unsigned
from skedu.tree._state import FULL_GAIN, NOTHING, Record


@jit(part=True)
def draws_wanted(rules: Record, node: Record, n_features: int) -> int:
    """A search goes past `max_features` for as long as it has met only constant columns."""
    if node.gain == FULL_GAIN:
        return 0
    return n_features if node.draw == NOTHING else rules.max_features


@jit(part=True)
def draw_feature(undrawn: np.ndarray, picks: np.ndarray, seed: int, n_drawn: int) -> int:
    """One step of a Fisher-Yates shuffle. Numbers 0 and 1 of the stream seed the children."""
    pick = unsigned(n_drawn + int(random_share(seed, n_drawn + 2) * (len(undrawn) - n_drawn)))
    feature = undrawn[pick]
    undrawn[pick], picks[unsigned(n_drawn)] = undrawn[unsigned(n_drawn)], pick
    return feature


@jit(part=True)
def put_back(undrawn: np.ndarray, picks: np.ndarray, n_drawn: int) -> None:
    """Undo the shuffle, for the next node."""
    for k in range(n_drawn):
        undrawn[picks[k]] = picks[k]


@jit(part=True)
def is_worth_trying(node: Record, feature: int, feature_range: tuple[int, int]) -> bool:
    """Whether the feature is in this thread's range, and not known to be constant."""
    first, stop = feature_range
    return (first <= feature) & (feature < stop) & (node.constant & _bit(feature) == 0)


@jit(part=True)
def note_constant(node: Record, feature: int) -> None:
    """Spare the node's descendants a look at this feature."""
    node.constant |= _bit(feature)


@jit(part=True)
def _bit(feature: int) -> int:
    return unsigned(feature < 64) << unsigned(feature & 63)


@jit(borrows=True)
def keep_better(
    is_categorical: np.ndarray,
    max_features: int,
    nodes: np.ndarray,
    listed: np.ndarray,
    rivals: np.ndarray,
    rivals_listed: np.ndarray,
) -> None:
    """Merge another thread's splits into `nodes`, as if one search had drawn every feature."""
    for i in range(len(nodes)):
        node, rival = nodes[i], rivals[i]
        if rival.draw == NOTHING:
            continue
        both_count = max(node.draw, rival.draw) < max_features
        if node.draw == NOTHING or (
            rival.gain > node.gain
            if both_count and rival.gain != node.gain
            else rival.draw < node.draw
        ):
            nodes[i] = rival
            if rival.gain >= 0 and is_categorical[rival.feature]:
                for k in range(rival.start, rival.start + rival.n_listed):
                    listed[k] = rivals_listed[k]
