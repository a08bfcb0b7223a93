"""Marks and keys that mean the same in every picture."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba_array

from skedu._core.drawing import Unwrapped, colour, literal

#: For amounts, and for signed values: blue below zero and vermilion above.
SEQUENTIAL = "cividis"
DIVERGING = LinearSegmentedColormap.from_list("skedu", [colour(0), "#F5F5F5", colour(5)])

# Shapes tell the classes apart in grey print, and once the colours repeat.
_MARKERS = "os^DvPX"


def scatter_classes(
    ax: Any, points: np.ndarray, y: np.ndarray, classes: Any, sizes: Any = None, faint: Any = None
) -> None:
    """Draw rows in the colour and shape of their class; `classes` fixes the colours' order."""
    known = np.asarray(classes).tolist()
    labels = known + [label for label in np.unique(y).tolist() if label not in known]
    sizes = np.broadcast_to(mark_size(ax, len(y)) if sizes is None else sizes, len(y))
    for k, label in enumerate(labels):
        marks = ax.scatter(
            *points[y == label].T,
            s=sizes[y == label],
            color=colour(k),
            marker=_MARKERS[k % len(_MARKERS)],
            edgecolors="white",
            linewidths=0.4,
            label=literal(label),
            gid="rows",
            zorder=3,
        )
        if faint is not None and faint[y == label].any():
            marks.set_facecolor(to_rgba_array(colour(k), np.where(faint[y == label], 0.3, 1)))


def mark_size(ax: Any, n_rows: int) -> float:
    """An area for each row's mark, in square points, that leaves the background in sight."""
    square_inches = np.prod(ax.bbox.size / ax.figure.dpi)
    return float(np.clip(800 * square_inches / n_rows, 4, 30))


def as_target(y: Any, n_rows: int) -> np.ndarray:
    """y as one value for each row."""
    target = np.asarray(y)
    if target.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"y must have one value for each of the {n_rows} rows, but has shape {target.shape}."
        )
    return target.ravel()


def add_legend(ax: Axes, title: Any = None) -> None:
    """A small key to whatever has a label, where it hides least."""
    if handles := ax.get_legend_handles_labels()[0]:
        key: Any = ax.legend(
            loc="best",
            title=literal(title) if title else None,
            ncols=-(-len(handles) // 8),
            fontsize="small",
            title_fontsize="small",
            framealpha=0.9,
        )
        for drawn, sample in zip(handles, key.legend_handles, strict=True):
            if drawn.get_gid() == "rows":  # the first row may be tiny or faint
                sample.set(sizes=[30], facecolor=sample.get_facecolor()[0, :3])


def by_label(models: Any) -> dict[str, Any]:
    """One model under an empty label, or the models of a dict under their keys."""
    if not isinstance(models, Mapping):
        return {"": models}
    if not models:
        raise ValueError("The dict of models is empty.")
    return {literal(label): model for label, model in models.items()}


def model_name(model: Any) -> str:
    """The class of the estimator inside any pipeline or search."""
    return type(Unwrapped.of(model).final).__name__
