"""Decision trees, and ways to read them."""

from skedu.tree._classes import DecisionTreeClassifier, DecisionTreeRegressor
from skedu.tree._export import export_rules, export_text
from skedu.tree._plot import plot_tree
from skedu.tree._structure import Tree

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "Tree",
    "export_rules",
    "export_text",
    "plot_tree",
]
