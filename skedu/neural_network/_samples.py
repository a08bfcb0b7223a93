"""The rows that a network reads, and how a batch is cut from them."""

import inspect
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix
from skedu._core.merging import MergedRows, merge_equal_rows
from skedu._core.threads import blocks
from skedu.neural_network.layers._base import as_floats

#: Changes a batch, and keeps its shape.
Change = Callable[[np.ndarray], np.ndarray]


class Batch(NamedTuple):
    """What `Sequential.forward` takes."""

    x: Matrix
    lengths: np.ndarray | None = None

    def part(self, rows: slice) -> "Batch":
        """Some of the rows, without the padding that only the others need."""
        if self.lengths is None:
            return Batch(self.x[rows])
        return Batch(self.x[rows, : self.lengths[rows].max()], self.lengths[rows])


class Samples:
    """Rows of one shape: a table, dense or sparse, or a stack of images or sequences.

    The last axis of `values` holds the columns or channels, each of which has its own units.
    """

    def __init__(self, values: Matrix) -> None:
        self.values = values

    def __len__(self) -> int:
        return self.values.shape[0]

    @property
    def row_shape(self) -> tuple[int, ...]:
        """The shape of a typical row."""
        return self.values.shape[1:]

    def with_values(self, values: Matrix) -> "Samples":
        """The same rows with other numbers."""
        return Samples(values)

    def subset(self, rows: np.ndarray) -> "Samples":
        """Some of the rows."""
        return Samples(self.values[rows])

    def table(self) -> Matrix:
        """The values as a matrix, whose columns cycle through the channels."""
        return self.values if self.values.ndim == 2 else self.values.reshape(len(self), -1)

    def table_weight(self, weight: np.ndarray) -> np.ndarray:
        """The weight of each row of `table`."""
        return weight

    def merge(self, target: np.ndarray, weight: np.ndarray) -> MergedRows:
        """Find the distinct rows, in order of content."""
        return merge_equal_rows(self.table(), target, weight)

    def batch(self, rows: np.ndarray | slice, change: Change | None = None) -> Batch:
        """Some of the rows, changed if asked."""
        if type(self.values) is not np.ndarray:  # sparse
            x = self.values[rows]
            return Batch(change(x.toarray()) if change else x)
        x = self.values[rows] if isinstance(rows, slice) else self.values.take(rows, axis=0)
        return Batch(change(x) if change else x)

    def blocks(self, n_values: int) -> list[Any]:
        """Cut the rows into batches of about `n_values` pixels, steps or table rows."""
        return blocks(len(self), max(n_values // math.prod(self.row_shape[:-1]), 8))


class RaggedSamples(Samples):
    """Sequences of different lengths, laid end to end in `values` so that none needs padding."""

    def __init__(self, values: np.ndarray, lengths: np.ndarray) -> None:
        self.values = values
        self.lengths = lengths
        self.starts = np.cumsum(lengths) - lengths

    def __len__(self) -> int:
        return len(self.lengths)

    @property
    def row_shape(self) -> tuple[int, ...]:
        return math.ceil(len(self.values) / len(self)), self.values.shape[1]

    def with_values(self, values: np.ndarray) -> Samples:
        return RaggedSamples(values, self.lengths)

    def subset(self, rows: np.ndarray) -> Samples:
        x, lengths = self.batch(rows).x, self.lengths[rows]
        return RaggedSamples(x[np.arange(x.shape[1]) < lengths[:, None]], lengths)

    def table_weight(self, weight: np.ndarray) -> np.ndarray:
        return np.repeat(weight, self.lengths)

    def merge(self, target: np.ndarray, weight: np.ndarray) -> MergedRows:
        # A sparse matrix holds rows of different lengths.
        sizes = self.lengths * self.values.shape[1]
        pointers = np.append(0, np.cumsum(sizes))
        columns = np.arange(self.values.size) - np.repeat(pointers[:-1], sizes)
        rows = sparse.csr_array((self.values.ravel(), columns, pointers))
        return merge_equal_rows(rows, np.column_stack([target, self.lengths]), weight)

    def batch(self, rows: np.ndarray | slice, change: Change | None = None) -> Batch:
        """Some of the sequences, padded to the longest by repeating their last steps."""
        lengths = self.lengths[rows]
        steps = np.minimum(np.arange(lengths.max()), lengths[:, None] - 1)
        x = self.values.take(self.starts[rows, None] + steps, axis=0)
        if change is None:
            return Batch(x, lengths)
        changed = np.zeros(x.shape)
        for length in np.unique(lengths):  # a flip or a shift must not see the padding
            alike = lengths == length
            changed[alike, :length] = change(x[alike, :length])
        return Batch(changed, lengths)

    def blocks(self, n_values: int) -> list[Any]:
        by_length = np.argsort(self.lengths, kind="stable")  # neighbours need little padding
        block = np.cumsum(self.lengths[by_length]) // n_values
        return np.split(by_length, np.flatnonzero(np.diff(block)) + 1)


def augmenter(augment: Any, rng: np.random.Generator) -> Change:
    """Turn the `augment` parameter into one function that checks what it returns."""
    steps = [augment] if callable(augment) else list(augment)
    takes_rng = [len(inspect.signature(step).parameters) != 1 for step in steps]

    def apply(x: np.ndarray) -> np.ndarray:
        shape = x.shape
        for step, with_rng in zip(steps, takes_rng, strict=True):
            x = as_floats(step(x, rng) if with_rng else step(x))
            if x.shape != shape:
                raise ValueError(
                    f"augment must return a batch of the shape it was given, {shape}, but "
                    f"{step!r} returned {x.shape}."
                )
        if not np.isfinite(x).all():
            raise ValueError("augment returned NaN or infinity.")
        return x

    return apply
