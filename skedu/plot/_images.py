"""A convolutional network's filters, and what they make of an image."""

import copy
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from skedu._core.drawing import Unwrapped, axes, one_row
from skedu._core.params import integer
from skedu.neural_network.layers import Convolution, Sequential
from skedu.plot._style import DIVERGING

_SHOWS = "CNNClassifier, CNNRegressor or a Sequential with a Convolution layer"
_TILES_IN_A_ROW = 8


def filters(model: Any, layer: int = 0, *, channel: int = 0, ax: Axes | None = None) -> Axes:
    """Draw the filters of a convolution, each as a tile of its weights.

    Parameters
    ----------
    model : estimator or skedu.neural_network.layers.Sequential
        A fitted convolutional network.
    layer : int, default=0
        Which of its convolutions.
    channel : int, default=0
        Which input channel's weights.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The picture, with an image for each filter.

    Examples
    --------
    >>> from skedu import plot
    >>> from skedu.neural_network.layers import Convolution, Sequential
    >>> len(plot.filters(Sequential([Convolution.random(1, 4, random_state=0)])).images)
    4
    """
    found = _convolutions(Unwrapped.fitted(model), "filters")
    integer(at_least=-len(found), at_most=len(found) - 1).check("layer", layer, "filters")
    weights = found[layer].weights
    integer(at_least=0, at_most=weights.shape[2] - 1).check("channel", channel, "filters")
    return _draw_tiles(ax, weights[:, :, channel], "weight")


def feature_maps(
    model: Any, X: Any, layer: str = "convolution_1", *, row: int = 0, ax: Axes | None = None
) -> Axes:
    """Draw a layer's output for one image, with a tile for each filter.

    Parameters
    ----------
    model : estimator or skedu.neural_network.layers.Sequential
        A fitted convolutional network.
    X : array-like
        Images, as `model` takes them.
    layer : str, default="convolution_1"
        A layer whose output is still an image, by its name in `layer_outputs`, such as
        "maxpooling_1" or "activation_2".
    row : int, default=0
        The position in X of the image to show.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The picture, with an image for each filter.

    Examples
    --------
    >>> import numpy as np
    >>> from skedu import plot
    >>> from skedu.neural_network.layers import Convolution, Sequential
    >>> network = Sequential([Convolution.random(1, 4, random_state=0)])
    >>> plot.feature_maps(network, np.eye(6).reshape(1, 6, 6, 1)).images[0].get_array().shape
    (6, 6)
    """
    parts = Unwrapped.fitted(model)
    _convolutions(parts, "feature_maps")
    image = parts.transform(one_row(X, row, "feature_maps"))
    if isinstance(parts.final, Sequential):
        network = copy.deepcopy(parts.final)
        network.forward(np.asarray(image))
    else:
        network = parts.final.trace(image)
    outputs = zip(network.names, network.values, strict=True)
    maps = {name: value[0] for name, value in outputs if value.ndim == 4}
    if layer not in maps:
        raise ValueError(f"layer must be one of {', '.join(map(repr, maps))}, not {layer!r}.")
    return _draw_tiles(ax, maps[layer], "value" if layer == "input" else "response")


def _convolutions(parts: Unwrapped, picture: str) -> list[Convolution]:
    network = getattr(parts.final, "network_", parts.final)
    layers: Any = network if isinstance(network, Sequential) else []
    found = [layer for layer in layers if isinstance(layer, Convolution)]
    parts.require(bool(found), picture, _SHOWS)
    return found


def _draw_tiles(ax: Axes | None, stack: np.ndarray, quantity: str) -> Axes:
    """Lay the slices along the last axis side by side, numbered, on one scale of colour."""
    height, width, n_tiles = stack.shape
    is_signal = height == 1 and width > 8
    tall = 0.2 if is_signal else height / width
    n_columns = min(n_tiles, 2 if is_signal else _TILES_IN_A_ROW)
    n_rows, pitch = -(-n_tiles // n_columns), tall + (0.14 if is_signal else 0.3)
    inches = 3.2 if is_signal else 0.85 if n_tiles > 3 else 1.8
    ax = axes(ax, (1.3 + 1.1 * inches * n_columns, 0.7 + inches * pitch * n_rows))

    reach = np.abs(stack).max() or 1.0
    scale = Normalize(-reach, reach)
    for k in range(n_tiles):
        left, top = 1.1 * (k % n_columns), pitch * (k // n_columns)
        extent = (left, left + 1, top + tall, top)
        tile = ax.imshow(stack[..., k], DIVERGING, scale, extent=extent, interpolation="nearest")
        if n_tiles > 1:
            ax.text(left + 0.5, top - 0.02, str(k), ha="center", va="bottom", fontsize="x-small")
    bottom = pitch * (n_rows - 1) + tall
    ax.set(xlim=(0, 1.1 * n_columns - 0.1), ylim=(bottom, 0.6 * (tall - pitch) * (n_tiles > 1)))
    ax.set_axis_off()
    key = ax.inset_axes((1.1 * n_columns, 0, 0.1, bottom), transform=ax.transData)
    ax.figure.colorbar(tile, cax=key, label=quantity).ax.tick_params(labelsize="small")
    return ax
