"""Many trees on one table: growing them from ranks made once, and predicting with all at a time."""

from typing import Any, NamedTuple

import numpy as np

from skedu._core.features import Matrix
from skedu._core.threads import blocks, map_in_threads
from skedu.tree import Tree
from skedu.tree._base import GROWTH_RULES, Rows
from skedu.tree._grower import Grower
from skedu.tree._table import rank_columns
from skedu.tree._traversal import BLOCK, add_values, as_rows, new_scratch
from skedu.tree._workspace import count_features

_LEARNT = ("categories_", "is_categorical_", "n_features_in_")
_LEARNT_CLASSES = ("classes_", "n_classes_")
_LEAVES_IN_A_CALL = 2**17


def growth_parameters(ensemble: Any) -> dict[str, Any]:
    """The parameters of an ensemble that are meant for its trees."""
    return {name: getattr(ensemble, name) for name in GROWTH_RULES}


class Nursery:
    """What the trees of one fit share. `template` has their parameters, and `owner` has read X."""

    def __init__(self, template: Any, owner: Any, rows: Rows) -> None:
        self.template, self.shape, self.n_rows = template, rows.y.shape, int(rows.copies.sum())
        self.ranks = rank_columns(rows.X, rows.weight, owner.is_categorical_, template.max_bins)
        has_classes = hasattr(template, "predict_proba")
        self.n_classes = owner._class_counts() if has_classes else None
        names = _LEARNT + _LEARNT_CLASSES * has_classes
        self.shared = {name: getattr(owner, name) for name in names} | {
            "n_outputs_": rows.y.shape[1],
            "max_features_": count_features(template.max_features, owner.n_features_in_),
        }

    def grower(self, n_threads: int | None = None) -> Grower:
        """Working space for growing one tree after another."""
        return Grower(
            self.template, *self.ranks, self.shape, self.n_rows, self.n_classes, n_threads
        )

    def member(self, tree: Tree, **parameters: Any) -> Any:
        """A fitted estimator around a grown tree. `clone` would take longer than a small tree."""
        member = object.__new__(type(self.template))
        vars(member).update(vars(self.template), **self.shared, **parameters, tree_=tree)
        return member


class Stack(NamedTuple):
    """Trees in one set of arrays, as `add_values` takes them."""

    splits: np.ndarray
    codes: np.ndarray
    values: np.ndarray
    roots: np.ndarray

    @classmethod
    def of(cls, trees: list[Tree], values: np.ndarray) -> "Stack":
        """Join trees end to end; `values` has a row for each of their nodes."""
        sizes = np.array([len(tree.splits) for tree in trees])
        # NumPy copies records field by field, and bytes in one go.
        splits = np.concatenate([tree.splits.view(np.uint8) for tree in trees])
        splits = splits.view(trees[0].splits.dtype)
        n_codes = np.array([len(tree.codes) for tree in trees])
        splits["first_code"] += np.repeat(n_codes.cumsum() - n_codes, sizes)
        codes = np.concatenate([tree.codes for tree in trees])
        return cls(splits, codes, values, sizes.cumsum() - sizes)


def add_predictions(
    stacks: list[Any], X: Matrix, totals: np.ndarray, n_threads: int | None = None
) -> np.ndarray:
    """Add every tree's leaf values to `totals`, which has a row for each row of X."""
    values, index = as_rows(X)

    def add_block(block: slice) -> None:
        scratch, part, start = new_scratch(), totals[block], block.start
        for splits, codes, leaf_values, roots in stacks:
            add_values(splits, codes, leaf_values, roots, values, index, start, part, scratch)

    n_rows = min(max(_LEAVES_IN_A_CALL // max(len(stacks[0][3]), 1), BLOCK), 16 * BLOCK)
    map_in_threads(add_block, blocks(len(totals), n_rows), n_threads)
    return totals


def shares(importances: Any) -> np.ndarray:
    """Scale to a sum of 1, unless no tree has made a split."""
    return importances / importances.sum() if importances.any() else importances
