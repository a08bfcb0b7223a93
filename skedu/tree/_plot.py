"""A fitted tree as a picture. matplotlib is imported only when one is drawn."""

import textwrap
from typing import Any

import numpy as np

from skedu._core.drawing import Unwrapped, axes, colour, literal, one_row, shrink_to_fit, tint
from skedu._core.params import NONE, integer, one_of
from skedu.tree._classes import BaseDecisionTree
from skedu.tree._export import Wording
from skedu.tree._state import NOTHING

_SHOWS = "DecisionTreeClassifier or DecisionTreeRegressor (an ensemble has its own in estimators_)"
_LONGEST_LINE = 30
_LARGEST_FIGURE = (24, 14)


def plot_tree(
    decision_tree: Any,
    *,
    max_depth: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    label: str = "all",
    filled: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rounded: bool = False,
    precision: int = 3,
    ax: Any = None,
    fontsize: float | None = None,
    X: Any = None,
    row: int = 0,
) -> list[Any]:
    """Draw a tree, and the path of one row through it.

    A row goes left where the answer to a node's question is yes. This needs matplotlib.

    Parameters
    ----------
    decision_tree : DecisionTreeClassifier or DecisionTreeRegressor
        A fitted tree, alone or at the end of a Pipeline or a search.
    max_depth : int, default=None
        Deeper branches are left out.
    feature_names : array-like of str, default=None
        By default, the names of the columns that the tree was fitted on.
    class_names : array-like of str, default=None
        In the order of ``classes_``, which is the default.
    label : {"all", "root", "none"}, default="all"
        Which nodes say what their numbers are.
    filled : bool, default=False
        Whether a node has the colour of its class, the stronger the purer, or shows the size of its
        prediction.
    impurity : bool, default=True
        Whether to show each node's impurity.
    node_ids : bool, default=False
        Whether to show each node's number.
    proportion : bool, default=False
        Whether rows and classes are given as shares rather than counts.
    rounded : bool, default=False
        Whether the boxes have round corners.
    precision : int, default=3
        Digits after the point.
    ax : matplotlib.axes.Axes, default=None
        Where to draw; by default on the current axes, as in scikit-learn.
    fontsize : float, default=None
        By default, the largest up to 11 at which the boxes do not touch.
    X : array-like or DataFrame, default=None
        Rows, as `decision_tree` takes them. If given, one row's path stands out.
    row : int, default=0
        The position of that row in X.

    Returns
    -------
    list of matplotlib.text.Annotation
        The boxes, in the order of the nodes' numbers.

    Examples
    --------
    >>> from skedu.tree import DecisionTreeClassifier, plot_tree
    >>> tree = DecisionTreeClassifier().fit([[4], [7], [30]], ["child", "child", "adult"])
    >>> boxes = plot_tree(tree, feature_names=["age"], precision=1)
    >>> print(boxes[0].get_text())
    age <= 18.5
    gini = 0.4
    samples = 3
    value = [1, 2]
    class = child
    """
    from matplotlib import pyplot

    parts = unwrap_tree(decision_tree, "plot_tree")
    (integer(at_least=0) | NONE).check("max_depth", max_depth, "plot_tree")
    integer(at_least=0).check("precision", precision, "plot_tree")
    one_of("all", "root", "none").check("label", label, "plot_tree")
    model, tree = parts.final, parts.final.tree_
    feature_names = parts.feature_names() if feature_names is None else feature_names
    class_names = None if isinstance(class_names, bool) else class_names
    words = Wording(model, feature_names, class_names, precision)
    path = set()
    if X is not None:
        path = set(model.decision_path(parts.transform(one_row(X, row, "plot_tree"))).indices)

    places = node_places(tree, max_depth)
    ax = pyplot.gca() if ax is None else ax
    width, depth = np.max(list(places.values()), axis=0)
    ax.set(xlim=(-0.55, width + 0.55), ylim=(depth + 0.5, -0.5))
    ax.set_axis_off()
    fills, boxes = _fills(tree, words.classes is not None), {}
    for node, place in places.items():
        facts = _facts(words, node, model.criterion if impurity else None, proportion)
        is_named = label == "all" or (label == "root" and node == 0)
        lines = [f"node #{node}" if is_named else f"#{node}"] * node_ids + _question(words, node)
        lines += [f"{name} = {fact}" if is_named else fact for name, fact in facts.items()]
        if place[1] == max_depth and tree.children_left[node] != NOTHING:
            lines.append("(...)")
        frame = {
            "boxstyle": "round,pad=0.4" if rounded else "square,pad=0.4",
            "facecolor": fills[node] if filled else "white",
            "edgecolor": colour(5) if node in path else "0.4",
            "linewidth": 2.5 if node in path else 0.7,
        }
        style = {"ha": "center", "va": "center", "fontsize": fontsize or 11, "gid": f"node {node}"}
        boxes[node] = ax.annotate("\n".join(map(literal, lines)), place, bbox=frame, **style)
    if fontsize is None:
        shrink_to_fit(ax, list(boxes.values()), (0.96, 0.72))
    _draw_branches(ax, tree, places, boxes, path)
    return list(boxes.values())


def unwrap_tree(model: Any, picture: str) -> Unwrapped:
    """The fitted tree inside a model, and the steps that lead to it."""
    parts = Unwrapped.fitted(model)
    parts.require(isinstance(parts.final, BaseDecisionTree), picture, _SHOWS)
    return parts


def axes_for_tree(tree: Any, max_depth: int | None) -> Any:
    """The axes of a new figure that has room for a tree's boxes."""
    extent = np.max(list(node_places(tree, max_depth).values()), axis=0) + 1
    return axes(None, tuple(np.minimum(extent * (1.9, 1.3) + 0.3, _LARGEST_FIGURE)))


def node_places(tree: Any, max_depth: int | None) -> dict[int, tuple[float, int]]:
    """Each shown node's (x, depth): subtrees as close as a gap of 1 allows, parents centred."""
    depths = tree.compute_node_depths() - 1
    shown = np.flatnonzero(depths <= (tree.max_depth if max_depth is None else max_depth)).tolist()
    # A subtree's outline is its leftmost and its rightmost x on each level, measured from its root.
    outlines: dict[int, np.ndarray] = {}
    spread = {}
    for node in reversed(shown):
        outline = np.zeros((1, 2))
        if tree.children_left[node] in outlines:
            left = outlines.pop(tree.children_left[node])
            right = outlines.pop(tree.children_right[node])
            shared = min(len(left), len(right))
            spread[node] = half = ((left[:shared, 1] - right[:shared, 0]).max() + 1) / 2
            left, right = left - half, right + half
            both = np.column_stack([left[:shared, 0], right[:shared, 1]])
            outline = np.vstack([outline, both, left[shared:], right[shared:]])
        outlines[node] = outline

    x = {0: -outlines[0].min()}
    for node in sorted(spread):
        x[tree.children_left[node]] = x[node] - spread[node]
        x[tree.children_right[node]] = x[node] + spread[node]
    return {node: (x[node], int(depths[node])) for node in shown}


def _question(words: Wording, node: int) -> list[str]:
    """The lines of a node's test; a leaf has none."""
    if words.tree.children_left[node] == NOTHING:
        return []
    left, _ = words.conditions(node)
    question = words.describe(words.tree.feature[node], left, show_gaps=False)
    if left.codes is None:
        return [question]
    return textwrap.wrap(question, _LONGEST_LINE, max_lines=3, placeholder=" ...}")


def _facts(words: Wording, node: int, criterion: str | None, proportion: bool) -> dict[str, str]:
    tree, facts = words.tree, {}
    if criterion is not None:
        facts[criterion] = words.number(tree.impurity[node])
    count = tree.n_node_samples[node]
    facts["samples"] = f"{count / tree.n_node_samples[0]:.1%}" if proportion else str(count)
    if words.classes is None:
        return facts | {"value": ", ".join(words.prediction(node))}
    if tree.n_outputs == 1:
        amounts = tree.value[node, 0] * (1 if proportion else tree.weighted_n_node_samples[node])
        listed = ", ".join(f"{round(amount, words.decimals):.10g}" for amount in amounts)
        facts["value"] = textwrap.fill(f"[{listed}]", _LONGEST_LINE)
    return facts | {"class": ", ".join(words.prediction(node))}


def _fills(tree: Any, is_classifier: bool) -> list[np.ndarray]:
    values = tree.value[:, 0]
    if not is_classifier:
        sizes = (values[:, 0] - values.min()) / (np.ptp(values) or 1)
        return [tint(1, 0.7 * size) for size in sizes]
    ranked = np.sort(np.pad(values, ((0, 0), (1, 0))))
    leads = ranked[:, -1] - ranked[:, -2]
    return [tint(k, 0.55 * lead) for k, lead in zip(values.argmax(axis=1), leads, strict=True)]


def _draw_branches(
    ax: Any, tree: Any, places: dict[int, Any], boxes: dict[int, Any], path: set[int]
) -> None:
    for node, place in places.items():
        for child, answer in ((tree.children_left[node], "yes"), (tree.children_right[node], "no")):
            if child not in places:
                continue
            ends = np.array([place, places[child]])
            color, width = (colour(5), 2.5) if child in path else ("0.4", 0.7)
            ax.plot(*ends.T, color=color, linewidth=width, gid=f"branch {child}")
            if node == 0 or child in path:
                style = {"ha": "center", "va": "center", "fontsize": boxes[0].get_fontsize()}
                backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
                ax.text(*ends.mean(axis=0), answer, bbox=backing, **style)
