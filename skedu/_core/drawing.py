"""What all pictures share: the palette, the axes, and the estimator inside a pipeline.

matplotlib is imported only when something is drawn, so that `skedu.tree` works without it.
"""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skedu._core.params import integer

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Text

#: Okabe and Ito's colours for colour-blind readers, with grey for black; then two of Paul Tol's.
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#777777"),
    *("#332288", "#882255"),
)


def colour(k: int) -> str:
    """The colour of the k-th class or line."""
    return PALETTE[k % len(PALETTE)]


def tint(k: int, strength: float = 0.22) -> np.ndarray:
    """The k-th colour as red, green and blue, mixed with white."""
    full = np.frombuffer(bytes.fromhex(colour(k)[1:]), np.uint8) / 255
    return 1 - strength * (1 - full)


def literal(name: Any) -> str:
    """A user's name as text that matplotlib will neither read as a formula nor leave out."""
    text = f" {name}" if str(name).startswith("_") else str(name)
    return text.replace("$", r"\$") if text.count("$") > 1 else text


def axes(ax: Any, size: tuple[float, float] = (6.4, 4.4), **options: Any) -> Any:
    """The given axes, or those of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained").add_subplot(**options)


def shrink_to_fit(ax: "Axes", boxes: "list[Text]", cell: tuple[float, float]) -> float:
    """Shrink the boxes' font until each fits a cell, given in data units; return the factor."""
    for box in boxes:
        box.set_in_layout(False)
    figure: Any = ax.get_figure(root=True)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    room = np.abs(ax.transData.transform(cell) - ax.transData.transform((0, 0)))
    needed = np.max([box.get_window_extent().size for box in boxes], axis=0)
    padding = float(boxes[0].get_fontsize()) * figure.dpi / 72
    factor = min(1.0, *(room / (needed + padding)))
    for box in boxes:
        box.set_fontsize(max(1.0, float(box.get_fontsize()) * factor))
    return factor


def one_row(X: Any, row: int, picture: str) -> Any:
    """A table, or a batch of images or sequences, cut down to the row at one position."""
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    integer(at_least=-n_rows, at_most=n_rows - 1).check("row", row, picture)
    return X[row % n_rows : row % n_rows + 1]


class Unwrapped(NamedTuple):
    """The estimator at the end of a pipeline or a search, and the steps that lead to it."""

    steps: list[Any]
    final: Any

    @classmethod
    def of(cls, model: Any) -> "Unwrapped":
        """Take a model apart, whether or not it is fitted."""
        model, steps = getattr(model, "best_estimator_", model), []
        while isinstance(model, Pipeline):
            *before, model = (step for _, step in model.steps)
            steps += [step for step in before if hasattr(step, "transform")]
            model = getattr(model, "best_estimator_", model)
        return cls(steps, model)

    @classmethod
    def fitted(cls, model: Any) -> "Unwrapped":
        """Take a model apart, and raise `NotFittedError` unless it is fitted."""
        parts = cls.of(model)
        if hasattr(parts.final, "fit"):
            check_is_fitted(parts.final)
        return parts

    def require(self, holds: bool, picture: str, shows: str) -> None:
        """Refuse a model that a picture cannot show, by saying which it can."""
        if not holds:
            raise TypeError(
                f"{picture} cannot show this {type(self.final).__name__}. It shows {shows}, "
                "alone or at the end of a Pipeline."
            )

    def transform(self, X: Any) -> Any:
        """X as the final estimator sees it."""
        for step in self.steps:
            X = step.transform(X)
        return X

    def feature_names(self) -> list[str] | None:
        """The names of the final estimator's columns, or None if they have none."""
        names = getattr(self.final, "feature_names_in_", None)
        if names is None:
            for step in self.steps:
                try:
                    names = step.get_feature_names_out(names)
                except AttributeError:  # a step need not name its output
                    names = None
        return None if names is None else [str(name) for name in names]
