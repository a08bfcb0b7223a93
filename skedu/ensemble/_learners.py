"""AdaBoost's weak learner, fitted again and again to the same rows with other weights."""

import functools
from typing import Any

import numpy as np
from sklearn.base import clone

from skedu._core.weights import as_draws
from skedu.ensemble._inputs import merge_by_content, take_rows
from skedu.ensemble._members import class_positions, is_own_tree, seeded_clone, takes_weights
from skedu.ensemble._sampling import Bootstrap
from skedu.ensemble._trees import Nursery
from skedu.tree import Tree
from skedu.tree._base import Rows, require_rates


def weak_learner(booster: Any, X: Any, y: np.ndarray, weight: np.ndarray, resample: bool) -> Any:
    """The learner for `booster.estimator_`; y holds numbers, or positions in `booster.classes_`."""
    kind = TreeLearner if is_own_tree(booster.estimator_) else AnyLearner
    return kind(booster, X, y, weight, resample)


class AnyLearner:
    """Fits clones of any estimator, on weighted rows or on rows drawn by their weights.

    `y` and `weight` are those of the rows that it boosts on: the distinct ones if it draws.
    """

    def __init__(
        self, booster: Any, X: Any, y: np.ndarray, weight: np.ndarray, resample: bool
    ) -> None:
        self.template, self.classes = booster.estimator_, getattr(booster, "classes_", None)
        self.X, self.labels = X, y if self.classes is None else self.classes[y]
        self.resample = resample or not takes_weights(self.template)
        self.rows, self.weight = np.arange(len(y)), as_draws(weight)
        if self.resample:
            merged = merge_by_content(booster, X, y, weight)
            self.rows, self.weight = merged.first, merged.total(self.weight)
        self.y = y[self.rows]

    def fit(self, weight: np.ndarray, seed: int) -> tuple[Any, np.ndarray]:
        """A new member, and what it predicts for the training rows."""
        member = seeded_clone(self.template, seed)
        if self.resample:
            drawn = np.repeat(self.rows, _draw(weight, seed).astype(np.intp))
            member.fit(take_rows(self.X, drawn), self.labels[drawn])
        else:
            member.fit(self.X, self.labels, sample_weight=weight)
        found = np.ravel(member.predict(self.X))[self.rows]
        return member, found if self.classes is None else class_positions(self.classes, found)


class TreeLearner:
    """`AnyLearner` for skedu's own trees: the table is read and ranked once for all rounds."""

    def __init__(
        self, booster: Any, X: Any, y: np.ndarray, weight: np.ndarray, resample: bool
    ) -> None:
        tree = booster.estimator_
        tree._check_params()
        reader = clone(tree)
        matrix = reader._learn_features(X)
        rows = Rows(matrix, y[:, None].astype(float), as_draws(weight), np.ones(len(y)))
        self.rows = rows.merged()[0] if resample else rows.without_weightless()
        self.weight, self.y, self.resample = self.rows.weight, self.rows.y[:, 0], resample
        if hasattr(booster, "classes_"):
            reader.classes_, reader.n_classes_ = booster.classes_, len(booster.classes_)
        elif tree.criterion == "poisson":
            require_rates(self.rows.y, self.weight)
        reader.n_outputs_ = 1
        self.factors = reader._class_weighting(self.rows.y, getattr(tree, "class_weight", None))
        self.nursery = Nursery(tree, reader, self.rows)
        if hasattr(reader, "feature_names_in_"):
            self.nursery.shared["feature_names_in_"] = reader.feature_names_in_
        self.grower = self.nursery.grower()

    def fit(self, weight: np.ndarray, seed: int) -> tuple[Any, np.ndarray]:
        """A new member, and what it predicts for the training rows."""
        rows, copies = self.rows, self.rows.copies
        if self.resample:
            weight = copies = _draw(weight, seed)
        weight = weight * self.factors(weight)
        tree = self.grower.grow(rows.y, weight, copies, seed, self.nursery.template.criterion)
        if weight.all():
            leaves = self.grower.leaf_of_each_row(np.empty(len(weight), np.uint32))
        else:
            leaves = tree.apply(self._matrix)
        found = leaf_predictions(tree, leaves, self.nursery.n_classes is not None)
        return self.nursery.member(tree, random_state=seed), found

    @functools.cached_property
    def _matrix(self) -> Any:
        return self.rows.in_row_order().X


def leaf_predictions(tree: Tree, leaves: np.ndarray, has_classes: bool) -> np.ndarray:
    """What a tree predicts in these leaves: numbers, or the positions of classes."""
    values = tree.value[:, 0]
    if not has_classes:
        return values[:, 0].take(leaves)
    if len(leaves) < len(values):
        return values[leaves].argmax(axis=1)
    return values.argmax(axis=1).take(leaves)


def _draw(weight: np.ndarray, seed: int) -> np.ndarray:
    return Bootstrap.of(weight).draw(max(round(weight.sum()), 1), seed)
