"""A network's computational graph for one row: values going forwards, derivatives going back."""

import copy
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from skedu._core.drawing import Unwrapped, axes, colour, one_row, shrink_to_fit, tint
from skedu.losses import SquaredError
from skedu.neural_network.layers import Activation, Dense, Sequential, WeightedLayer

_SHOWS = "any of skedu's networks, or a Sequential of layers"
_MOST_NUMBERS = 3


class Node(NamedTuple):
    """A quantity in the graph, and the derivative of the loss with respect to it."""

    symbol: str
    formula: str
    value: np.ndarray
    gradient: np.ndarray
    place: tuple[float, float]
    #: The place of the node that is computed from this one.
    feeds: tuple[float, float] | None


def backpropagation(model: Any, X: Any, y: Any, *, row: int = 0, ax: Axes | None = None) -> Axes:
    """Draw a network's computational graph, with each node's value and derivative for one row.

    Values flow along the dark arrows to the loss L, and derivatives back along the coloured ones.
    An array of more than three numbers is given by its shape and its norm.

    Parameters
    ----------
    model : estimator or skedu.neural_network.layers.Sequential
        A fitted network, with its own loss; or a chain of layers, with ``(output - y)**2 / 2``.
    X : array-like
        Rows, as `model` takes them.
    y : array-like
        Their targets.
    row : int, default=0
        The position in X of the row to show.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The picture.

    Examples
    --------
    >>> from skedu import plot
    >>> from skedu.neural_network.layers import Activation, Dense, Sequential
    >>> neuron = Sequential([Dense([[2.0]], [-1.0]), Activation("sigmoid")])
    >>> ax = plot.backpropagation(neuron, [[0.5]], [1])
    """
    parts = Unwrapped.fitted(model)
    is_network = isinstance(parts.final, Sequential) or hasattr(parts.final, "trace")
    parts.require(is_network, "backpropagation", _SHOWS)
    x, target = (one_row(part, row, "backpropagation") for part in (X, y))
    nodes = _nodes(*_both_passes(parts.final, parts.transform(x), target))

    width = max(node.place[0] for node in nodes) + 1
    ax = axes(ax, (min(2.1 * width, 24), 4.2))
    ax.set(xlim=(-0.5, width - 0.5), ylim=(-1.45, 1.45))
    ax.set_axis_off()
    boxes = {}
    for node in nodes:
        fill = tint(0, 0.15) if node.place[1] else "white"
        frame = {"boxstyle": "round,pad=0.45", "facecolor": fill, "edgecolor": "0.3"}
        style: dict[str, Any] = {"ha": "center", "va": "center", "linespacing": 1.5, "fontsize": 11}
        boxes[node.place] = ax.text(*node.place, _text(node), bbox=frame, gid=node.symbol, **style)
    shrink_to_fit(ax, list(boxes.values()), (0.85, 0.75))

    for node in nodes:
        if node.feeds is not None:
            _arrow(ax, boxes[node.place], boxes[node.feeds], "0.15")
            _arrow(ax, boxes[node.feeds], boxes[node.place], colour(5))
    ax.plot([], [], color="0.15", label="forward: values")
    ax.plot([], [], color=colour(5), label="backward: derivatives")
    ax.legend(loc="lower right", fontsize="small", frameon=False)
    return ax


def _both_passes(final: Any, x: Any, target: Any) -> tuple[Sequential, str, float]:
    """A copy of the network after a forward and a backward pass, and its loss's name and value."""
    if not isinstance(final, Sequential):
        network = final.trace(x, target)
        scores = network.values[-1].copy()
        loss, _ = final._output().loss_and_gradient(
            final._check_target(target, 1), scores, np.ones(1)
        )
        return network, f"$L$: {final.loss.replace('_', ' ')}", loss
    network = copy.deepcopy(final)
    output = network.forward(np.asarray(x, np.float64))
    t = np.asarray(target, np.float64)
    if t.size != output.size:
        raise ValueError(f"The network has {output.size} outputs, but a row of y has {t.size}.")
    network.backward(SquaredError().derivative(t.reshape(output.shape), output))
    formula = f"$L = (y - t)^2 / 2$\n$t$ = {_numbers(t)}"
    return network, formula, SquaredError().value(t.reshape(output.shape), output).sum()


def _nodes(network: Sequential, loss_formula: str, loss: float) -> list[Node]:
    """The chain of values from left to right, with weights above it and biases below."""
    nodes = [Node("x", "input $x$", network.values[0], network.gradients[0], (0, 0), (1, 0))]
    before, n_weighted = "x", 0
    for i, layer in enumerate(network, start=1):
        n_weighted += isinstance(layer, WeightedLayer)
        index = f"_{{{n_weighted}}}" if len(network.weighted_layers) > 1 else ""
        if isinstance(layer, Dense):
            symbol, formula = f"z{index}", f"$z{index} = w{index} {before} + b{index}$"
        elif isinstance(layer, Activation):
            symbol = "y" if i == len(network) else f"h{index}"
            formula = f"${symbol}$ = {layer.function}$({before})$"
        else:
            symbol = f"v_{{{i}}}"
            formula = f"${symbol}$ = {type(layer).__name__}$({before})$"
        value, gradient = network.values[i], network.gradients[i]
        nodes.append(Node(symbol, formula, value, gradient, (i, 0), (i + 1, 0)))
        if isinstance(layer, WeightedLayer):
            for name, letter, side in (("weights", "w", 1), ("bias", "b", -1)):
                value, gradient = getattr(layer, name), getattr(layer, f"{name}_gradient")
                title = f"{name} ${letter}{index}$"
                nodes.append(Node(letter + index, title, value, gradient, (i, side), (i, 0)))
        before = symbol
    loss_formula = loss_formula.replace("(y - t)", f"({before} - t)")
    return [
        *nodes,
        Node("L", loss_formula, np.array(loss), np.ones(1), (len(network) + 1, 0), None),
    ]


def _numbers(values: np.ndarray) -> str:
    if values.size > _MOST_NUMBERS:
        return f"norm {np.linalg.norm(values.ravel()):.3g}"
    digits = 3 if values.size == 1 else 2
    return ", ".join(f"{number + 0.0:.{digits}g}" for number in values.ravel())


def _text(node: Node) -> str:
    value, sign = f"${node.symbol}$ = {_numbers(node.value)}", " ="
    if node.value.size > _MOST_NUMBERS:
        shape = node.value.shape if node.place[1] else node.value.shape[1:]
        value, sign = f"{' x '.join(map(str, shape))} values, {_numbers(node.value)}", ":"
    slope = rf"$\partial L / \partial {node.symbol}${sign} {_numbers(node.gradient)}"
    return "\n".join([node.formula, value] + [slope] * (node.feeds is not None))


def _arrow(ax: Axes, start: Any, end: Any, color: str) -> None:
    style = {
        "arrowstyle": "-|>",
        "connectionstyle": "arc3,rad=-0.18",
        "color": color,
        "patchA": start.get_bbox_patch(),
        "patchB": end.get_bbox_patch(),
    }
    # Drawn after the boxes, whose outlines are known only then.
    ax.annotate("", end.get_position(), start.get_position(), arrowprops=style, zorder=4)
