"""A line or a plane through the space of a table, on which a model can be asked to predict."""

from collections import Counter
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from matplotlib.axes import Axes
from scipy import sparse

from skedu._core.drawing import literal
from skedu._core.features import as_frame
from skedu._core.targets import is_missing
from skedu._core.threads import blocks

_VALUES_AT_A_TIME = 2**22
_PADDING = 0.08


class Slice:
    """One or two columns of X that vary, while each of the others is held at one value."""

    def __init__(self, X: Any, features: Any = None, at: Mapping[Any, Any] | None = None) -> None:
        self._frame = as_frame(X)
        if self._frame is None:
            self._array = _as_array(X)
            self._keys: list[Any] = list(range(self._array.shape[1]))
            self._columns = list(self._array.T)
        else:
            self._keys = self._frame.columns
            self._columns = [column.to_numpy() for column in self._frame.iter_columns()]
        self.shown = self._choose(features)
        self.names = [self._name(j) for j in self.shown]
        self.holds_columns = len(self.shown) < len(self._keys)
        #: The rows of X in the shown columns, with NaN for gaps.
        self.points = np.column_stack([self._numbers(j) for j in self.shown])

        self._given = {self._position(key): value for key, value in (at or {}).items()}
        if both := set(self._given) & set(self.shown):
            raise ValueError(f"`at` cannot hold {self._name(both.pop())} still: it is on an axis.")
        others = (j for j in range(len(self._keys)) if j not in self.shown)
        self._held_numbers = {j: v for j, v in self._given.items() if self._is_numeric(j)}
        # A value is held by pointing at a row that has it, which keeps the column's type.
        self._held_rows = {j: self._row_to_hold(j) for j in others if j not in self._held_numbers}

    def _name(self, j: int) -> str:
        return literal(self._keys[j]) if isinstance(self._keys[j], str) else f"feature {j}"

    def _position(self, key: Any) -> int:
        if key in self._keys:
            return self._keys.index(key)
        if isinstance(key, Integral) and -len(self._keys) <= int(key) < len(self._keys):
            return int(key) % len(self._keys)
        listed = ", ".join(map(repr, self._keys[:12])) + ", ..." * (len(self._keys) > 12)
        raise ValueError(f"X has no column {key!r}. Its columns are {listed}.")

    def _is_numeric(self, j: int) -> bool:
        if self._frame is not None:
            return self._frame[:, j].dtype.is_numeric()
        column = self._columns[j]
        return column.dtype.kind in "fiub" or all(v is None or isinstance(v, Real) for v in column)

    def _numbers(self, j: int) -> np.ndarray:
        numbers = self._columns[j].astype(np.float64) if self._is_numeric(j) else np.array([])
        if not np.isfinite(numbers).any():
            raise ValueError(
                f"Column {self._name(j)} holds no numbers, so it cannot be an axis. Choose numeric "
                "`features`, and hold this column at one value with `at`."
            )
        return np.where(np.isfinite(numbers), numbers, np.nan)

    def _choose(self, features: Any) -> list[int]:
        if features is None:
            numeric = [j for j in range(len(self._keys)) if self._is_numeric(j)]
            varying = [j for j in numeric if np.unique(self._columns[j].astype(float)).size > 1]
            return (varying if len(varying) >= 2 else numeric)[:2] or [0]
        shown = [self._position(key) for key in ([features] if np.isscalar(features) else features)]
        if len(shown) not in (1, 2) or len(set(shown)) < len(shown):
            raise ValueError(f"features must be one column or two different ones, not {features}.")
        return shown

    def _row_to_hold(self, j: int) -> int:
        """A row with the value that `at` gives, or else with the median or the commonest label."""
        if self._is_numeric(j):
            numbers = self._columns[j].astype(np.float64)
            return int(np.argsort(numbers)[np.count_nonzero(~np.isnan(numbers)) // 2])
        labels = [None if is_missing(label) else label for label in self._columns[j].tolist()]
        counts = Counter(label for label in labels if label is not None)
        label = self._given.get(j, max(counts, key=counts.__getitem__, default=None))
        if label not in labels:
            raise ValueError(f"`at` asks for {label!r}, which {self._name(j)} never has.")
        return labels.index(label)

    def rows_at(self, points: np.ndarray) -> Any:
        """Whole rows, of the same type as X, for points of the slice."""
        n = len(points)
        numbers = {j: np.full(n, value, np.float64) for j, value in self._held_numbers.items()}
        numbers |= dict(zip(self.shown, points.T, strict=True))
        if self._frame is None:
            rows = np.empty((n, len(self._keys)), object if self._array.dtype == object else float)
            for j in range(len(self._keys)):
                rows[:, j] = numbers[j] if j in numbers else self._array[self._held_rows[j], j]
            return rows
        backend = self._frame.implementation
        columns = {
            key: nw.new_series(key, numbers[j], backend=backend)
            if j in numbers
            else self._frame[:, j][np.full(n, self._held_rows[j])]
            for j, key in enumerate(self._keys)
        }
        return nw.maybe_reset_index(nw.from_dict(columns, backend=backend)).to_native()

    def grid(self, resolution: int, also: Any = None) -> np.ndarray:
        """Each shown coordinate on an even grid around the rows, and around the point `also`."""
        points = self.points if also is None else np.vstack([self.points, also])
        low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
        room = _PADDING * np.where(high > low, high - low, np.where(high, np.abs(high), 1))
        return np.array(np.meshgrid(*np.linspace(low - room, high + room, resolution).T))

    def evaluate(self, method: Callable[[Any], Any], grid: np.ndarray) -> np.ndarray:
        """A model's answers on a grid, in the grid's shape."""
        points = grid.reshape(len(grid), -1).T
        parts = blocks(len(points), max(_VALUES_AT_A_TIME // len(self._keys), 1))
        answers = np.concatenate([method(self.rows_at(points[part])) for part in parts])
        return answers.reshape(grid.shape[1:] + answers.shape[1:])

    def label(self, ax: Axes, remark: str) -> None:
        """Name the axes, and say under them where the other columns are held."""
        ax.set(**dict(zip(("xlabel", "ylabel"), self.names, strict=False)))
        # The commonest label, unlike a median, can be far from most rows, so a few are spelt out.
        labels = [j for j in self._held_rows if j not in self._given and not self._is_numeric(j)]
        named = self._given | {j: self._columns[j][self._held_rows[j]] for j in labels[:2]}
        held = [f"{self._name(j)} = {literal(value)}" for j, value in named.items()]
        if n_typical := len(self._keys) - len(self.shown) - len(named):
            held.append(f"{n_typical} column{'s' * (n_typical > 1)} at typical values")
        if held:
            ax.annotate(
                f"slice: {', '.join(held)}{remark}",
                (0.5, 0),
                (0, -3),
                xycoords=ax.xaxis.label,
                textcoords="offset points",
                ha="center",
                va="top",
                fontsize="small",
                color="0.35",
            )


def _as_array(X: Any) -> np.ndarray:
    if sparse.issparse(X):
        raise TypeError("This picture needs a dense X. Pass X.toarray().")
    array = np.asarray(X)
    if array.ndim != 2 or not array.size:
        raise ValueError(
            f"This picture needs a table of rows and columns, not shape {array.shape}."
        )
    return array if array.dtype.kind in "fiub" else np.asarray(X, dtype=object)
