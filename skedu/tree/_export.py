"""A fitted tree in words: as an indented outline, or as one if-then rule for each leaf."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skedu._core.params import integer
from skedu.tree._classes import BaseDecisionTree
from skedu.tree._state import NOTHING


@dataclass(frozen=True)
class Condition:
    """What the questions on the way to a node say about one feature."""

    above: float = -np.inf
    at_most: float = np.inf
    #: For a categorical feature, the codes that get here.
    codes: frozenset[int] | None = None
    gaps: bool = True

    def __and__(self, other: "Condition") -> "Condition":
        return Condition(
            max(self.above, other.above),
            min(self.at_most, other.at_most),
            other.codes if self.codes is None else self.codes & (other.codes or frozenset()),
            self.gaps and other.gaps,
        )


class Wording:
    """The names of a tree's features, categories and classes, and its nodes put in those words."""

    def __init__(self, model: Any, feature_names: Any, class_names: Any, decimals: int) -> None:
        if not isinstance(model, BaseDecisionTree):
            raise TypeError(
                f"decision_tree must be a decision tree of skedu, not {type(model).__name__}. "
                "The trees of an ensemble are in its estimators_."
            )
        check_is_fitted(model)
        integer(at_least=0).check("decimals", decimals, "the export")
        self.tree, self.categories, self.decimals = model.tree_, model.categories_, decimals
        default = [f"feature_{j}" for j in range(model.n_features_in_)]
        default = getattr(model, "feature_names_in_", default)
        self.features = _names("feature_names", feature_names, default)
        self.classes: Any = model._classes() if hasattr(model, "classes_") else None
        if self.classes is not None and len(self.classes) == 1:
            self.classes = [_names("class_names", class_names, self.classes[0])]

    def conditions(self, node: int) -> tuple[Condition, Condition]:
        """What sends a row left, and what sends it right."""
        gaps_left = bool(self.tree.missing_go_to_left[node])
        threshold = self.tree.threshold[node]
        if np.isnan(threshold):
            listed = frozenset(self.tree.split_categories(node).tolist())
            others = frozenset(range(len(self.categories[self.tree.feature[node]]))) - listed
            sides = Condition(codes=listed, gaps=False), Condition(codes=others)
            return sides[::-1] if gaps_left else sides
        return Condition(at_most=threshold, gaps=gaps_left), Condition(
            threshold, gaps=not gaps_left
        )

    def describe(self, feature: int, condition: Condition, *, show_gaps: bool) -> str:
        """A condition on one feature, such as ``9.50 < age <= 30.00``."""
        name, low, high = self.features[feature], condition.above, condition.at_most
        if condition.codes == frozenset() or not low < high:
            return f"{name} is missing"
        if condition.codes is not None:
            labels = [str(self.categories[feature][code]) for code in sorted(condition.codes)]
            text = (
                f"{name} = {labels[0]}"
                if len(labels) == 1
                else f"{name} in {{{', '.join(labels)}}}"
            )
        elif np.isinf(low) and np.isinf(high):
            return f"{name} is not missing"
        elif np.isinf(high):
            text = f"{name} > {self.number(low)}"
        else:
            text = "" if np.isinf(low) else f"{self.number(low)} < "
            text += f"{name} <= {self.number(high)}"
        return f"({text} or missing)" if show_gaps and condition.gaps else text

    def number(self, value: float) -> str:
        """A number that is too small for the decimals keeps its leading digits."""
        return (
            f"{value:.{self.decimals}{'e' if 0 < abs(value) < 0.5 * 0.1**self.decimals else 'f'}}"
        )

    def prediction(self, node: int) -> list[str]:
        """The node's class or number, for each output."""
        value = self.tree.value[node]
        if self.classes is None:
            return [self.number(number) for number in value[:, 0]]
        return [str(names[k]) for names, k in zip(self.classes, value.argmax(axis=1), strict=True)]


def _names(parameter: str, given: Any, default: Any) -> list[str]:
    names = [str(name) for name in (default if given is None else given)]
    if len(names) != len(default):
        raise ValueError(f"{parameter} must contain {len(default)} elements, got {len(names)}.")
    return names


def export_text(
    decision_tree: Any,
    *,
    feature_names: Any = None,
    class_names: Any = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int = 2,
    show_weights: bool = False,
) -> str:
    """Write a tree as an indented outline.

    Parameters
    ----------
    decision_tree : DecisionTreeClassifier or DecisionTreeRegressor
        A fitted tree.
    feature_names : array-like of str, default=None
        By default, the names of the columns that it was fitted on.
    class_names : array-like of str, default=None
        In the order of ``classes_``, which is the default.
    max_depth : int or None, default=10
        Deeper branches are left out.
    spacing : int, default=3
        The indentation of each level.
    decimals : int, default=2
        Digits after the point.
    show_weights : bool, default=False
        Whether a classifier's leaves show the weight of each class.

    Returns
    -------
    str
        A line for each branch and each leaf.

    Examples
    --------
    >>> from skedu.tree import DecisionTreeClassifier, export_text
    >>> tree = DecisionTreeClassifier().fit([[4], [7], [30]], ["child", "child", "adult"])
    >>> print(export_text(tree, feature_names=["age"]))
    |--- age <= 18.50
    |   |--- class: child
    |--- age >  18.50
    |   |--- class: adult
    """
    words = Wording(decision_tree, feature_names, class_names, decimals)
    integer(at_least=1).check("spacing", spacing, "export_text")
    tree, lines = words.tree, []
    waiting: list[tuple[int, int, str]] = [(0, 0, "")]
    while waiting:
        node, depth, branch = waiting.pop()
        lines += [branch] if branch else []
        indent = ("|" + " " * spacing) * depth + "|" + "-" * spacing
        if tree.children_left[node] == NOTHING:
            lines.append(f"{indent} {_leaf_line(words, node, show_weights)}")
        elif max_depth is not None and depth > max_depth:
            lines.append(f"{indent} truncated branch of depth {_height(tree, node)}")
        else:
            feature = tree.feature[node]
            left, right = (
                words.describe(feature, c, show_gaps=False) for c in words.conditions(node)
            )
            right = right.replace(f"{words.features[feature]} > ", f"{words.features[feature]} >  ")
            waiting.append((tree.children_right[node], depth + 1, f"{indent} {right}"))
            waiting.append((tree.children_left[node], depth + 1, f"{indent} {left}"))
    return "\n".join(lines) + "\n"


def _leaf_line(words: Wording, node: int, show_weights: bool) -> str:
    prediction = ", ".join(words.prediction(node))
    if words.classes is None:
        return f"value: [{prediction}]"
    weights = words.tree.value[node, 0] * words.tree.weighted_n_node_samples[node]
    shown = f"weights: [{', '.join(map(words.number, weights))}] " if show_weights else ""
    return f"{shown}class: {prediction}"


def _height(tree: Any, node: int) -> int:
    height, level = 0, np.array([node])
    while len(level):
        children = np.concatenate([tree.children_left[level], tree.children_right[level]])
        height, level = height + 1, children[children != NOTHING]
    return height


def export_rules(
    decision_tree: Any,
    *,
    feature_names: Any = None,
    class_names: Any = None,
    decimals: int = 2,
    show_missing: bool = False,
) -> str:
    """Write a tree as one if-then rule for each leaf, which names each feature at most once.

    Parameters
    ----------
    decision_tree : DecisionTreeClassifier or DecisionTreeRegressor
        A fitted tree.
    feature_names : array-like of str, default=None
        By default, the names of the columns that it was fitted on.
    class_names : array-like of str, default=None
        In the order of ``classes_``, which is the default.
    decimals : int, default=2
        Digits after the point.
    show_missing : bool, default=False
        Whether to add "or missing" to each condition that gaps and unseen categories also meet.

    Returns
    -------
    str
        A line for each leaf, from left to right, which ends with the number of its training rows
        and, for a classifier, the share of the predicted class.

    Examples
    --------
    >>> from skedu.tree import DecisionTreeClassifier, export_rules
    >>> X = [["sun", 30], ["sun", 35], ["sun", 8], ["rain", 31], ["fog", 33]]
    >>> tree = DecisionTreeClassifier().fit(X, ["out", "out", "in", "in", "in"])
    >>> print(export_rules(tree, feature_names=["sky", "heat"], decimals=0))
    if sky in {fog, rain} then in  (100% of 2 rows)
    if sky = sun and heat <= 19 then in  (100% of 1 row)
    if sky = sun and heat > 19 then out  (100% of 2 rows)
    """
    words = Wording(decision_tree, feature_names, class_names, decimals)
    tree, lines = words.tree, []
    waiting: list[tuple[int, dict[int, Condition]]] = [(0, {})]
    while waiting:
        node, known = waiting.pop()
        if tree.children_left[node] != NOTHING:
            feature = tree.feature[node]
            left, right = (known.get(feature, Condition()) & c for c in words.conditions(node))
            waiting.append((tree.children_right[node], known | {feature: right}))
            waiting.append((tree.children_left[node], known | {feature: left}))
            continue
        test = " and ".join(words.describe(*item, show_gaps=show_missing) for item in known.items())
        n_rows = int(tree.n_node_samples[node])
        support = f"{n_rows} row{'s' * (n_rows != 1)}"
        if words.classes is not None:
            shares = ", ".join(f"{share:.0%}" for share in tree.value[node].max(axis=1))
            support = f"{shares} of {support}"
        start = f"if {test} then" if test else "always"
        lines.append(f"{start} {', '.join(words.prediction(node))}  ({support})")
    return "\n".join(lines) + "\n"
