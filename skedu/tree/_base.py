"""What trees, forests and boosters share: their parameters, and how they read X and y."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils import Tags, check_random_state

from skedu._core.base import Estimator
from skedu._core.categories import CATEGORICAL_FEATURES, apply_categories, learn_categories
from skedu._core.features import Matrix
from skedu._core.merging import MergedRows, merge_equal_rows
from skedu._core.params import (
    CLASS_WEIGHT,
    NONE,
    RANDOM_STATE,
    instance_of,
    integer,
    one_of,
    only,
    real,
)
from skedu._core.targets import check_targets, encode_known_labels, encode_labels, target_array
from skedu._core.weights import class_weights

FRACTION = real(above=0, at_most=1)
CLASS_CRITERION = one_of("gini", "entropy", "log_loss")
NUMBER_CRITERION = one_of("squared_error", "absolute_error", "poisson")
CLASS_WEIGHTS = CLASS_WEIGHT | instance_of(list, "a list with one of those for each output")


def _not_whole(rule: Any) -> Any:
    """An integer counts rows, so it must not pass as a fraction."""
    return type(rule)(rule.description, lambda v: rule.accepts(v) and not integer().accepts(v))


#: The parameters that an ensemble hands on to its trees.
GROWTH_RULES = {
    "max_depth": integer(at_least=1) | NONE,
    "min_samples_split": integer(at_least=2) | _not_whole(FRACTION),
    "min_samples_leaf": integer(at_least=1) | real(above=0, below=1),
    "min_weight_fraction_leaf": real(at_least=0, at_most=0.5),
    "max_features": integer(at_least=1) | FRACTION | one_of("sqrt", "log2", None),
    "max_leaf_nodes": integer(at_least=2) | NONE,
    "min_impurity_decrease": real(at_least=0),
    "ccp_alpha": real(at_least=0),
    "categorical_features": CATEGORICAL_FEATURES,
    "max_bins": integer(at_least=2) | NONE,
}


class Rows(NamedTuple):
    """Checked training data. `y` has a column for each output; a row counts as `copies` rows."""

    X: Matrix
    y: np.ndarray
    weight: np.ndarray
    copies: np.ndarray

    def take(self, rows: np.ndarray) -> "Rows":
        """Some of the rows."""
        return Rows(*(part[rows] for part in self))

    def without_weightless(self) -> "Rows":
        """A row of weight 0 counts as none."""
        return self if self.weight.all() else self.take(np.flatnonzero(self.weight))

    def in_row_order(self) -> "Rows":
        """With X laid out as a traversal needs it, once instead of for each tree."""
        is_dense = isinstance(self.X, np.ndarray)
        return self._replace(X=np.ascontiguousarray(self.X)) if is_dense else self

    def merged(self) -> tuple["Rows", MergedRows]:
        """The distinct rows in order of content, as a learner needs them before it draws any."""
        merged = merge_equal_rows(self.X, self.y, self.weight)
        first = merged.first
        return Rows(self.X[first], self.y[first], merged.weight, merged.copies * 1.0), merged


class BaseTreeModel(Estimator):
    """An estimator made of trees: it takes categories, gaps and sparse matrices."""

    _rules = GROWTH_RULES | {
        "random_state": RANDOM_STATE,
        "monotonic_cst": only(None, "skedu has no monotonic constraints"),
    }

    categorical_features: Any
    random_state: Any

    def _learn_features(self, X: Any) -> Matrix:
        # True and False are already in order, so they split as numbers.
        X, self.categories_ = learn_categories(
            self,
            X,
            self.categorical_features,
            bools=False,
            sparse_format="csr",
            keep_float32=True,
            order=None,
        )
        self.is_categorical_ = np.array([labels is not None for labels in self.categories_])
        return X

    def _check_features(self, X: Any) -> Matrix:
        categories = getattr(self, "categories_", [])
        if categories and sparse.issparse(X) and not self.is_categorical_.any():
            categories = []  # a sparse matrix can be too wide to look through them one by one
        return apply_categories(self, X, categories, sparse_format="csr", keep_float32=True)

    def _learn_targets(self, y: Any, n_rows: int, *, same_classes: bool = False) -> np.ndarray:
        """y as a float matrix. Classes are numbered on from one output to the next."""
        if not is_classifier(self):
            y = check_targets(self, y, n_rows, multi_output=True).reshape(n_rows, -1)
            self.n_outputs_ = y.shape[1]
            return y
        columns = target_array(self, y, n_rows, multi_output=True).reshape(n_rows, -1).T
        if same_classes:  # as the earlier trees have, although these rows may lack some
            classes: Any = self._classes()
            codes: Any = [encode_known_labels(*pair) for pair in zip(columns, classes, strict=True)]
        else:
            classes, codes = zip(*map(encode_labels, columns), strict=True)
        sizes = np.array([len(labels) for labels in classes])
        self.n_outputs_ = len(classes)
        self.classes_: Any = list(classes) if self.n_outputs_ > 1 else classes[0]
        self.n_classes_: Any = sizes if self.n_outputs_ > 1 else len(classes[0])
        return np.stack(codes, axis=1, dtype=np.float64) + (sizes.cumsum() - sizes)

    def _class_counts(self) -> np.ndarray | None:
        return np.atleast_1d(self.n_classes_) if hasattr(self, "n_classes_") else None

    def _class_weighting(self, y: np.ndarray, class_weight: Any) -> Callable[..., np.ndarray]:
        """A function from the rows' weights to the factors by which their classes multiply them."""
        if class_weight is None:
            return np.ones_like
        if not isinstance(class_weight, list):
            class_weight = [class_weight] * (1 if isinstance(class_weight, Mapping) else y.shape[1])
        if len(class_weight) != y.shape[1]:
            raise ValueError(f"class_weight needs a dict for each of {y.shape[1]} outputs.")
        for option in class_weight:
            CLASS_WEIGHT.check("class_weight", option, type(self).__name__)
        sizes = np.atleast_1d(self.n_classes_)
        codes = (y - (sizes.cumsum() - sizes)).T.astype(np.intp)
        return functools.partial(_class_factors, class_weight, self._classes(), codes)

    def _classes(self) -> list[np.ndarray]:
        return self.classes_ if self.n_outputs_ > 1 else [self.classes_]

    def _labels(self, shares: np.ndarray) -> np.ndarray:
        """The most probable classes, from shares of shape (rows, outputs, classes)."""
        labels = [c[shares[:, o].argmax(axis=1)] for o, c in enumerate(self._classes())]
        return np.stack(labels, axis=1) if self.n_outputs_ > 1 else labels[0]

    def _probabilities(self, shares: np.ndarray) -> Any:
        parts = [shares[:, o, : len(classes)] for o, classes in enumerate(self._classes())]
        return parts if self.n_outputs_ > 1 else parts[0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags


def _class_factors(options: list, classes: list, codes: np.ndarray, weight: np.ndarray) -> Any:
    factors = np.ones(len(weight))
    for option, labels, column in zip(options, classes, codes, strict=True):
        factors *= class_weights(option, labels, column, weight)[column]
    if not (factors * weight).any():
        raise ValueError("class_weight leaves every row with a weight of zero.")
    return factors


def draw_seeds(random_state: Any, n: int) -> list[int]:
    """A seed for each of n members; more members start with the same seeds."""
    if integer().accepts(random_state):  # much quicker than to seed a RandomState
        return (np.random.SeedSequence(int(random_state)).generate_state(n) >> 1).tolist()
    return check_random_state(random_state).randint(2**31 - 1, size=n).tolist()


def require_rates(y: np.ndarray, weight: np.ndarray) -> None:
    """Refuse targets that the Poisson criterion cannot describe."""
    if (y < 0).any() or not (weight @ y > 0).all():
        raise ValueError(
            "Some value(s) of y are negative, or the sum of y is not positive, which is not "
            "allowed for Poisson regression. Use criterion='squared_error'."
        )
