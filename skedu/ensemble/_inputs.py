"""X and y as the caller holds them, for ensembles whose members check the values themselves."""

import copy
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from skedu._core.categories import as_table, learn_categories
from skedu._core.columns import check_column_names, check_width
from skedu._core.features import as_frame, refuse_other_containers
from skedu._core.merging import MergedRows, merge_equal_rows
from skedu._core.targets import check_labels, check_targets


def check_table(ensemble: Any, X: Any, *, reset: bool) -> Any:
    """X in a form whose rows can be picked. A DataFrame stays one; members check the values."""
    if not reset:
        check_is_fitted(ensemble)
    given, X = X, X.tocsr() if sparse.issparse(X) else as_table(X)
    refuse_other_containers(X)
    if len(getattr(X, "shape", ())) < 2:
        raise ValueError(
            "Expected a 2D array for X. Reshape your data with X.reshape(-1, 1) if it has a single "
            "feature, or X.reshape(1, -1) if it is a single sample."
        )
    if not X.shape[0]:
        raise ValueError(f"Found array with 0 sample(s) (shape={X.shape}), but 1 is the minimum.")
    check_column_names(ensemble, given, reset=reset)
    check_width(ensemble, X.shape[1], reset=reset)
    return X


def learn_targets(ensemble: Any, y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """y for the members, and y as numbers. Labels stay, since a `class_weight` may name them."""
    if not is_classifier(ensemble):
        y = check_targets(ensemble, y, n_rows)
        return y, y
    ensemble.classes_, codes = check_labels(ensemble, y, n_rows)
    return ensemble.classes_[codes], codes


def count_rows(X: Any) -> int:
    """The number of rows of whatever a member may take, such as a list of texts."""
    if not isinstance(X, np.ndarray):  # a member may well take an array of records
        refuse_other_containers(X)
    if not (hasattr(X, "shape") or hasattr(X, "__len__")):
        X = np.asarray(X)
    return X.shape[0] if hasattr(X, "shape") else len(X)


def take_rows(X: Any, rows: np.ndarray) -> Any:
    """Some rows of an array, a list, a sparse matrix, a Series or a DataFrame."""
    if isinstance(X, np.ndarray):
        return X.take(rows, axis=0)
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    if sparse.issparse(X):
        return X.tocsr()[rows]
    table = nw.from_native(X, eager_only=True, allow_series=True, pass_through=True)
    return np.asarray(X)[rows] if table is X else table[rows].to_native()


def take_columns(X: Any, columns: np.ndarray) -> Any:
    """Some columns. A DataFrame cannot repeat a name, so with repeats it becomes an array."""
    if len(columns) == X.shape[1] and (columns == np.arange(len(columns))).all():
        return X
    has_repeats = len(set(columns.tolist())) < len(columns)
    if nw.dependencies.is_pandas_dataframe(X) and not has_repeats:  # narwhals would be slower
        return X.take(columns, axis=1)
    frame = as_frame(X)
    if frame is None:
        return X[:, columns]
    return frame.to_numpy()[:, columns] if has_repeats else frame[:, columns.tolist()].to_native()


def merge_by_content(ensemble: Any, X: Any, y: np.ndarray, weight: np.ndarray) -> MergedRows:
    """`merge_equal_rows` for any table, with its text and dates as labels."""
    if len(X.shape) > 2:
        X = X.reshape(len(X), -1)
    which: Any = "from_dtype"
    if (frame := as_frame(X)) is not None:
        which = [not dtype.is_numeric() for dtype in frame.schema.values()]
    reader = copy.copy(ensemble)  # takes the attributes that reading a table sets
    matrix, _ = learn_categories(reader, X, which, sparse_format="csr", order=None)
    return merge_equal_rows(matrix, y, weight)


def with_input_tags_of(members: list[Any], tags: Tags) -> Tags:
    """An ensemble takes what all of its members take."""
    inputs = [get_tags(m).input_tags for m in members if hasattr(m, "__sklearn_tags__")]
    tags.input_tags.sparse = all(found.sparse for found in inputs)
    tags.input_tags.string = all(found.string for found in inputs)
    tags.input_tags.allow_nan = all(found.allow_nan for found in inputs)
    tags.input_tags.positive_only = any(found.positive_only for found in inputs)
    return tags
