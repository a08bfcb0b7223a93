"""The nodes that wait to be split: a stack, or a heap with the most urgent node at the front."""

import numpy as np

from skedu._core.jit import jit
from skedu.tree._state import BEST_FIRST, LARGEST_FIRST, NEWEST_FIRST, Record

#: A node this many times smaller than a branch is not worth handing to a thread.
_TWIGS_IN_A_BRANCH = 64


@jit(part=True)
def let_wait(rules: Record, tally: Record, waiting: np.ndarray, node: Record) -> None:
    """Add a copy of the node."""
    place = tally.n_waiting
    tally.n_waiting += 1
    if rules.turns != NEWEST_FIRST:
        node.priority = _priority(rules, node)
        while place and _goes_before(node, waiting[(place - 1) // 2]):
            waiting[place] = waiting[(place - 1) // 2]
            place = (place - 1) // 2
    waiting[place] = node


@jit(part=True)
def has_turn(rules: Record, tally: Record, waiting: np.ndarray) -> bool:
    """Whether a node waits for this loop, and not for a thread of its own."""
    if tally.n_waiting == 0:
        return False
    return rules.turns != LARGEST_FIRST or waiting[0].priority > rules.rows_in_a_branch


@jit(part=True)
def take_next(rules: Record, tally: Record, waiting: np.ndarray, nodes: np.ndarray, i: int) -> None:
    """Move the node whose turn it is to ``nodes[i]``."""
    tally.n_waiting -= 1
    last = waiting[tally.n_waiting]
    if rules.turns == NEWEST_FIRST:
        nodes[i] = last
        return
    nodes[i] = waiting[0]
    place, child = 0, 1
    while child < tally.n_waiting:
        child += _goes_before(waiting[child + 1], waiting[child])
        if not _goes_before(waiting[child], last):
            break
        waiting[place] = waiting[child]
        place, child = child, 2 * child + 1
    waiting[place] = last


@jit(part=True)
def _priority(rules: Record, node: Record) -> float:
    if rules.turns == BEST_FIRST:
        return node.gain * node.impurity * node.weight
    n_rows = node.stop - node.start
    return n_rows if n_rows * _TWIGS_IN_A_BRANCH > rules.rows_in_a_branch else np.inf


@jit(part=True)
def _goes_before(node: Record, other: Record) -> bool:
    return node.priority > other.priority or (
        node.priority == other.priority and node.id < other.id
    )
