"""The absolute error on both sides of every cut.

A node's rows are kept sorted by their target. They are chained in that order and then taken out
bin by bin, while a pointer follows the weighted median of those that remain.
"""

from typing import NamedTuple

import numpy as np

from skedu._core.jit import jit
from skedu.tree._primitives import signed
from skedu.tree._state import NOTHING, WEIGHT, Record, Sample, Scratch


class Chain(NamedTuple):
    """One thread's doubly linked list of a node's rows, between two weightless ends."""

    place_of_row: np.ndarray
    before: np.ndarray
    after: np.ndarray
    weight: np.ndarray
    y: np.ndarray
    #: The result: the error that is left when the order is cut after each of its bins.
    errors: np.ndarray

    @classmethod
    def for_rows(cls, n_rows: int) -> "Chain":
        """Room for a node of up to `n_rows`."""
        return cls(*np.empty((3, n_rows + 2), np.uint32), *np.empty((3, 2 * n_rows + 4)))


@jit(part=True)
def absolute_errors(
    chain: Chain,
    sample: Sample,
    node: Record,
    rows: np.ndarray,
    bin_order: np.ndarray,
    scratch: Scratch,
) -> None:
    """Fill in `chain.errors` for the bins in `bin_order`, whose entries are linked in `scratch`."""
    before, after, weight, y = chain.before, chain.after, chain.weight, chain.y
    n_cuts, end = len(bin_order) - 1, len(rows) + 1
    for cut in range(n_cuts):
        chain.errors[cut] = 0.0
    for side in range(2 * len(sample.order)):
        o, from_right = side >> 1, side & 1
        weight_all, sum_all = node.weight, _link_rows(chain, sample, node, o)
        median, weight_below, sum_below = 0, 0.0, 0.0
        for k in range(n_cuts):
            entry = scratch.first_entry[bin_order[n_cuts - k if from_right else k]]
            while entry != NOTHING:
                place = signed(chain.place_of_row[rows[entry]])
                weight_all -= weight[place]
                sum_all -= weight[place] * y[place]
                weight_below -= (place < median) * weight[place]
                sum_below -= (place < median) * weight[place] * y[place]
                if place == median:
                    median = signed(after[place])
                after[before[place]], before[after[place]] = after[place], before[place]
                entry = scratch.next_entry[entry]

            while median < end and 2 * (weight_below + weight[median]) < weight_all:
                weight_below += weight[median]
                sum_below += weight[median] * y[median]
                median = signed(after[median])
            while median > 0 and 2 * weight_below > weight_all:
                median = signed(before[median])
                weight_below -= weight[median]
                sum_below -= weight[median] * y[median]
            error = sum_all - 2 * sum_below + y[median] * (2 * weight_below - weight_all)
            chain.errors[n_cuts - 1 - k if from_right else k] += error


@jit(part=True)
def _link_rows(chain: Chain, sample: Sample, node: Record, o: int) -> float:
    """Chain the node's rows by output `o`, and return their weighted sum."""
    rows = sample.order[o][node.start : node.stop]
    end, centre = len(rows) + 1, sample.y[rows[len(rows) // 2], o]
    total = 0.0
    for place in range(1, end):
        row = rows[place - 1]
        chain.place_of_row[row] = place
        chain.before[place], chain.after[place] = place - 1, place + 1
        chain.weight[place], chain.y[place] = sample.lanes[row, WEIGHT], sample.y[row, o] - centre
        total += chain.weight[place] * chain.y[place]
    chain.after[0], chain.before[end] = 1, end - 1
    chain.weight[0] = chain.weight[end] = chain.y[0] = chain.y[end] = 0.0
    return total
