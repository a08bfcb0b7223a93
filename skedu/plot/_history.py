"""A fit's `history_` as curves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from skedu._core.drawing import Unwrapped, axes, colour
from skedu.plot._style import add_legend, by_label

_SHOWS = (
    "models that learn step by step and keep a history_: gradient descent, LogisticRegression, "
    "support vector machines, boosting and networks"
)


def history(model: Any, column: str = "loss", *, ax: Axes | None = None) -> Axes:
    """Draw how the loss, or another column of `history_`, changed during a fit.

    The loss on validation rows, where the model kept it, is dashed beside the training loss. The
    scale is logarithmic if the values span more than a factor of 100.

    Parameters
    ----------
    model : estimator or dict of estimators
        A fitted iterative model, or several under the labels that they should have.
    column : str, default="loss"
        A key of `history_`, such as "mistakes" or "validation_score".
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The picture.

    Examples
    --------
    >>> from skedu import plot
    >>> from skedu.linear_model import Perceptron
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1]
    >>> model = Perceptron(eta0=1, shuffle=False).fit(X, y)
    >>> plot.history(model, "mistakes").lines[0].get_ydata()
    array([2, 3, 3, 2, 2, 3, 2, 1, 0])
    """
    records = {label: _record(each, column) for label, each in by_label(model).items()}
    ax, drawn = axes(ax), []
    for label, record in records.items():
        k = sum(line.get_gid() == column for line in ax.lines)
        steps = np.arange(1, len(record[column]) + 1)
        style: dict[str, Any] = {"color": colour(k), "marker": "." if len(steps) <= 30 else None}
        validation = record.get(f"validation_{column}")
        own_label = label or (None if validation is None else "training")
        drawn += ax.plot(steps, record[column], label=own_label, gid=column, **style)
        if validation is not None:
            name = f"{label}, validation" if label else "validation"
            drawn += ax.plot(steps, validation, "--", label=name, **style)

    values = np.concatenate([line.get_ydata() for line in drawn])
    values = values[np.isfinite(values)]
    if len(values) and values.max() > 100 * values.min() > 0:
        ax.set_yscale("log")
    elif values.dtype.kind == "i":
        ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5], min_n_ticks=1))
    ax.set(xlabel="iteration", ylabel=column.replace("_", " "))
    add_legend(ax)
    return ax


def _record(model: Any, column: str) -> dict[str, np.ndarray]:
    parts = Unwrapped.fitted(model)
    parts.require(hasattr(parts.final, "history_"), "history", _SHOWS)
    record = parts.final.history_
    if column not in record:
        raise ValueError(
            f"The history_ of this {type(parts.final).__name__} has no {column!r}. It has "
            f"{', '.join(map(repr, record))}."
        )
    return record
