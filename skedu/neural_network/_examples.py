"""Which rows an epoch visits, with what weight, and which are kept for validation."""

from typing import NamedTuple

import numpy as np

from skedu._core.holdout import split_for_validation
from skedu._core.weights import are_whole, as_draws
from skedu.neural_network._samples import Change, Samples


class Data(NamedTuple):
    """The caller's rows, checked."""

    samples: Samples
    target: np.ndarray
    weight: np.ndarray


class Examples(NamedTuple):
    """Rows to learn from or to validate on."""

    samples: Samples
    #: One for each of `samples`.
    target: np.ndarray
    #: The positions in `samples` that an epoch visits; one may come several times, or never.
    rows: np.ndarray
    #: One for each of `rows`.
    weight: np.ndarray
    #: What turns a batch of `samples` into the network's input, if it is not that already.
    change: Change | None = None


class Visits(NamedTuple):
    """Distinct rows, how often an epoch visits each, and the total weight of those visits."""

    rows: np.ndarray
    repeats: np.ndarray
    weight: np.ndarray

    @classmethod
    def plan(cls, data: Data, *, keep_order: bool, once: bool) -> "Visits":
        """Count small whole weights as visits; any others only scale the rows' gradients.

        A solver that takes no steps by the row visits each one `once`, with its weight as given.
        """
        weight = data.weight if once else as_draws(data.weight)
        are_counts = not once and are_whole(weight)
        if keep_order:
            rows = np.flatnonzero(weight)
            copies, weight = np.ones(len(rows), np.intp), weight[rows]
        else:
            rows, weight, copies, _ = data.samples.merge(data.target, weight)
        if once:
            return cls(rows, np.ones_like(copies), weight)
        return cls(rows, weight.astype(np.intp) if are_counts else copies, weight)

    def split(
        self, fraction: float, rng: np.random.Generator, codes: np.ndarray | None
    ) -> tuple["Visits", "Visits"]:
        """Set some rows aside, from every class if there are class `codes`."""
        strata = None if codes is None else codes[self.rows]
        kept, held = split_for_validation(len(self.rows), fraction, rng, strata)
        return self.only(kept), self.only(held)

    def only(self, which: np.ndarray) -> "Visits":
        """Some of the distinct rows."""
        return Visits(self.rows[which], self.repeats[which], self.weight[which])

    def one_by_one(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and the weight of each single visit."""
        per_visit = self.weight / self.repeats
        return np.repeat(self.rows, self.repeats), np.repeat(per_visit, self.repeats)
