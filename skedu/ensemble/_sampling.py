"""Drawing rows at random, so that neither their order nor weights in place of copies matter."""

from typing import NamedTuple

import numpy as np

from skedu._core.jit import jit
from skedu._core.merging import MergedRows
from skedu._core.weights import are_whole, as_draws
from skedu.tree._primitives import random_share, unsigned

# Keeps the draws of rows apart from those that a tree makes with the same seed.
_STREAM = 2**62


class Urn(NamedTuple):
    """The caller's rows of positive weight, in order of content."""

    rows: np.ndarray
    #: The distinct row that each one is a copy of.
    group: np.ndarray
    #: How many draws each stands for: its weight, or its share of an average of one a row.
    draws: np.ndarray

    @classmethod
    def of(cls, merged: MergedRows, weight: np.ndarray) -> "Urn":
        """Fill the urn from merged rows and the caller's weights."""
        rows = merged.first
        if len(rows) < merged.copies.sum():
            rows = np.argsort(merged.group, kind="stable")[-merged.copies.sum() :]
        return cls(rows, merged.group[rows], as_draws(weight)[rows])

    def count(self, size: float | None) -> int:
        """The number of draws that a whole number, a fraction or None (all) asks for."""
        if isinstance(size, int | np.integer):
            return int(size)
        return max(int((size or 1.0) * round(self.draws.sum()) + 1e-9), 1)

    def without_replacement(self, n_draws: int, seed: int) -> np.ndarray:
        """The weight that each row has in a sample that takes no copy twice."""
        are_counts = are_whole(self.draws)
        taken = np.empty(len(self.rows))
        _select(self.draws if are_counts else np.ones(len(taken)), n_draws, seed, taken)
        return taken if are_counts else taken * self.draws

    def by_group(self, taken: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weight of each distinct row in a sample, and how many of its copies are in it."""
        weight, copies = np.zeros((2, self.group[-1] + 1))
        _add_by_group(self.group, taken, weight, copies)
        return weight, copies


class Bootstrap(NamedTuple):
    """Draws with replacement, by cutting a line into a stretch for each row."""

    ends: np.ndarray
    #: The row whose stretch holds the start of each of n equal parts of the line.
    guide: np.ndarray

    @classmethod
    def of(cls, chances: np.ndarray) -> "Bootstrap":
        """Prepare to draw each row in proportion to its chance."""
        ends, guide = np.cumsum(chances), np.empty(len(chances), np.uint32)
        _fill_guide(ends, guide)
        return cls(ends, guide)

    def draw(self, n_draws: int, seed: int) -> np.ndarray:
        """How often each row is drawn."""
        taken = np.zeros(len(self.ends))
        _draw(self.ends, self.guide, n_draws, seed, taken)
        return taken


@jit(borrows=True)
def _fill_guide(ends: np.ndarray, guide: np.ndarray) -> None:
    row, part = 0, ends[-1] / len(ends)
    for k in range(len(guide)):
        while ends[row] <= k * part:
            row += 1
        guide[k] = row


@jit(borrows=True)
def _draw(ends: np.ndarray, guide: np.ndarray, n_draws: int, seed: int, taken: np.ndarray) -> None:
    length = ends[-1]
    for k in range(n_draws):
        share = random_share(seed + _STREAM, k)
        row = guide[unsigned(share * len(guide))]
        while ends[row] <= share * length and ends[row] < length:
            row += np.uint32(1)
        taken[row] += 1


@jit(borrows=True)
def _select(copies: np.ndarray, n_draws: int, seed: int, taken: np.ndarray) -> None:
    """Take each copy with the chance that is left: draws still wanted over copies still to come."""
    remaining = 0
    for row in range(len(copies)):
        remaining += int(copies[row])
    for row in range(len(copies)):
        n_taken = 0
        for _ in range(int(copies[row])):
            n_taken += random_share(seed + _STREAM, remaining) * remaining < n_draws - n_taken
            remaining -= 1
        taken[row] = n_taken
        n_draws -= n_taken


@jit(borrows=True)
def _add_by_group(
    group: np.ndarray, taken: np.ndarray, weight: np.ndarray, copies: np.ndarray
) -> None:
    for row in range(len(group)):
        weight[unsigned(group[row])] += taken[row]
        copies[unsigned(group[row])] += taken[row] > 0
