"""Inside a recurrent network: the gradient on its way back through time, and an LSTM's gates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from skedu._core.drawing import Unwrapped, axes, colour, literal, one_row
from skedu.plot._style import SEQUENTIAL, add_legend, by_label

_GATES = ("forget", "input", "output")


def gradient_flow(
    model: Any, X: Any, y: Any = None, *, layer: int = -1, ax: Axes | None = None
) -> Axes:
    """Draw how much of the loss's gradient reaches back to each step of a sequence.

    The line is the median over the sequences, and the band holds the middle half of them. On this
    logarithmic scale, a vanishing gradient is a steady slope.

    Parameters
    ----------
    model : estimator or dict of estimators
        A fitted RNN or LSTM, or several under the labels that they should have.
    X : array-like
        Sequences, as `model` takes them. They are lined up by their ends.
    y : array-like, optional
        Their targets. Without them, each row's highest score takes the place of its loss.
    layer : int, default=-1
        Which of the recurrent layers; the top one by default.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The picture.

    Examples
    --------
    >>> from skedu import plot
    >>> from skedu.neural_network import RNNClassifier
    >>> X, y = [[1, 2, 3], [3, 2], [2, 4], [5, 3, 2, 1]], ["up", "down", "up", "down"]
    >>> model = RNNClassifier(tol=0.01, random_state=0).fit(X, y)
    >>> plot.gradient_flow(model, X, y).lines[0].get_xdata()
    array([0, 1, 2, 3])
    """
    flows = {}
    for label, each in by_label(model).items():
        parts = Unwrapped.fitted(each)
        shows = "RNNClassifier, RNNRegressor, LSTMClassifier or LSTMRegressor"
        parts.require(hasattr(parts.final, "gradient_flow"), "gradient_flow", shows)
        flows[label] = parts.final.gradient_flow(parts.transform(X), y, layer=layer)

    ax = axes(ax)
    for label, flow in flows.items():
        backwards = np.full(flow.shape, np.nan)
        for target, norms in zip(backwards, flow, strict=True):
            length = np.count_nonzero(~np.isnan(norms))
            target[:length] = norms[:length][::-1]
        low, median, high = np.nanquantile(backwards, [0.25, 0.5, 0.75], axis=0)
        steps_back, k = np.arange(len(median)), len(ax.lines)
        ax.plot(steps_back, median, color=colour(k), label=label or None)
        ax.fill_between(steps_back, low, high, color=colour(k), alpha=0.2, linewidth=0)
    ax.set(
        xlabel="steps before the end", ylabel="norm of the hidden state's gradient", yscale="log"
    )
    ax.xaxis.set_inverted(True)  # so that time runs from left to right
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5]))
    add_legend(ax)
    return ax


def gates(
    model: Any,
    X: Any,
    *,
    row: int = 0,
    layer: int = -1,
    steps: Sequence[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how far an LSTM's gates are open as it reads one sequence.

    The forget, input and output gates each have a band, with a line for each unit. Where a forget
    gate is open, its cell keeps what it holds.

    Parameters
    ----------
    model : estimator
        A fitted LSTM.
    X : array-like
        Sequences, as `model` takes them.
    row : int, default=0
        The position in X of the sequence to show.
    layer : int, default=-1
        Which of the recurrent layers; the top one by default.
    steps : sequence, optional
        A label for each step, such as the characters of a text.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The picture, with an image of shape (hidden_size, n_steps) for each gate.

    Examples
    --------
    >>> from skedu import plot
    >>> from skedu.neural_network import LSTMClassifier
    >>> X, y = [[1, 2, 3], [3, 2], [2, 4], [5, 3, 2, 1]], ["up", "down", "up", "down"]
    >>> model = LSTMClassifier(8, tol=0.01, random_state=0).fit(X, y)
    >>> plot.gates(model, X, row=3).images[0].get_array().shape
    (8, 4)
    """
    parts = Unwrapped.fitted(model)
    parts.require(hasattr(parts.final, "gates"), "gates", "LSTMClassifier or LSTMRegressor")
    values = parts.final.gates(parts.transform(one_row(X, row, "gates")), layer=layer)
    n_steps = values["forget"].shape[1]
    if steps is not None and len(steps) != n_steps:
        raise ValueError(f"steps has {len(steps)} labels, but the sequence has {n_steps} steps.")

    ax = axes(ax, (8, 4.8))
    for k, name in enumerate(_GATES):
        extent = (-0.5, n_steps - 0.5, k + 0.47, k - 0.47)
        style: dict[str, Any] = {"aspect": "auto", "interpolation": "nearest", "vmin": 0, "vmax": 1}
        band = ax.imshow(values[name][0].T, SEQUENTIAL, extent=extent, gid=name, **style)
    ax.set_yticks(range(len(_GATES)), _GATES, rotation=90, va="center")
    ax.tick_params(axis="y", length=0)
    ax.set(xlabel="step", ylabel="each unit's gate", ylim=(len(_GATES) - 0.53, -0.47))
    if steps is None:
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    else:
        ax.set_xticks(range(n_steps), [literal(step) for step in steps])
    ax.spines[:].set_visible(False)
    ax.figure.colorbar(band, ax=ax, label="closed (0) to open (1)", pad=0.02)
    return ax
