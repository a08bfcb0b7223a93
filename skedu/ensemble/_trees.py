"""Growing many trees on one table, from ranks that are made once."""

from typing import Any

import numpy as np

from skedu.tree import Tree
from skedu.tree._base import GROWTH_RULES, Rows
from skedu.tree._grower import Grower
from skedu.tree._planting import count_features
from skedu.tree._table import read_columns

_LEARNT = ("categories_", "is_categorical_", "n_features_in_")
_LEARNT_CLASSES = ("classes_", "n_classes_")


def growth_parameters(ensemble: Any) -> dict[str, Any]:
    """The parameters of an ensemble that are meant for its trees."""
    return {name: getattr(ensemble, name) for name in GROWTH_RULES}


def learnt_by(owner: Any, has_classes: bool) -> dict[str, Any]:
    """What a tree needs to know of the data that `owner` has read."""
    return {name: getattr(owner, name) for name in _LEARNT + _LEARNT_CLASSES * has_classes}


class Nursery:
    """What the trees of one fit share. `template` has their parameters, and `owner` has read X."""

    def __init__(self, template: Any, owner: Any, rows: Rows) -> None:
        self.template, self.shape, self.n_rows = template, rows.y.shape, int(rows.copies.sum())
        self.table, self.sparse = read_columns(
            rows.X, rows.weight, owner.is_categorical_, template.max_bins, template.splitter
        )
        has_classes = hasattr(template, "predict_proba")
        self.n_classes = owner._class_counts() if has_classes else None
        self.shared = learnt_by(owner, has_classes) | {
            "n_outputs_": rows.y.shape[1],
            "max_features_": count_features(template.max_features, owner.n_features_in_),
        }

    def grower(self, n_threads: int | None = None) -> Grower:
        """Working space for growing one tree after another."""
        return Grower(
            self.template,
            self.table,
            self.sparse,
            self.shape,
            self.n_rows,
            self.n_classes,
            n_threads,
        )

    def member(self, tree: Tree, **parameters: Any) -> Any:
        """A fitted estimator around a grown tree. `clone` would take longer than a small tree."""
        member = object.__new__(type(self.template))
        vars(member).update(vars(self.template), **self.shared, **parameters, tree_=tree)
        return member


def shares(importances: Any) -> np.ndarray:
    """Scale to a sum of 1, unless no tree has made a split."""
    return importances / importances.sum() if importances.any() else importances
