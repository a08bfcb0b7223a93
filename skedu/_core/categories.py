"""Turning a table with categories, text and gaps into a float matrix of numbers and codes.

A category's code is its position among the column's sorted labels. Gaps, and labels that were not
seen in training, become NaN.
"""

import itertools
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from skedu._core.columns import check_column_names, check_width, column_name
from skedu._core.features import (
    LARGEST_EXACT_INTEGER,
    Matrix,
    as_frame,
    as_matrix,
    check_features,
    plain_numbers,
    refuse_merged_integers,
    require_finite,
)
from skedu._core.numeric_labels import distinct_numbers, numbers_with_codes
from skedu._core.params import ARRAY_LIKE, one_of
from skedu._core.targets import is_missing

#: For each column, its sorted labels, or None if it holds plain numbers.
Categories = list[Any]

CATEGORICAL_FEATURES = one_of("from_dtype", None) | ARRAY_LIKE


def learn_categories(
    estimator: Any, X: Any, which: Any, *, reset: bool = True, bools: bool = True, **options: Any
) -> tuple[Matrix, Categories]:
    """Return X as a matrix, as `check_features` does with `options`, and its categories.

    `which` picks the categorical columns: a mask, indices, names, None, "all", or "from_dtype"
    for those that hold categories, text or (in a mixed table, if `bools`) True and False.
    ``reset=False`` checks the columns against an earlier fit, as a later `partial_fit` must.
    """
    given, X = X, as_table(X)
    if not _is_table(X):
        matrix = check_features(estimator, X, reset=reset, allow_nan=True, **options)
        if _chosen_columns(estimator, matrix, which, bools).any():
            raise ValueError("Categorical features need a dense X. Pass X.toarray().")
        return matrix, [None] * matrix.shape[1]

    check_column_names(estimator, given, reset=reset)
    check_width(estimator, X.shape[1], reset=reset)
    columns = np.flatnonzero(_chosen_columns(estimator, X, which, bools)).tolist()
    categories: Categories = [None] * X.shape[1]
    if columns and (numbers := plain_numbers(X)) is not None:
        dtypes = [X.dtype] * X.shape[1] if X is numbers else X.dtypes.tolist()
        distinct = distinct_numbers(numbers, columns)
        if _are_exact_as_floats(distinct):
            for j, labels in zip(columns, distinct, strict=True):
                categories[j] = labels.astype(dtypes[j])
            return apply_categories(estimator, X, categories, **options), categories
    codes = {}
    for j in columns:
        found, positions = _factorize(estimator, X, j)
        occurs = np.zeros(len(found) + 1, dtype=bool)
        occurs[positions] = True
        categories[j] = sorted_labels(list(itertools.compress(found, occurs.tolist())))
        codes[j] = _codes(estimator, j, found, categories[j])[positions]
    return _finite_matrix(estimator, _with_codes(estimator, X, codes), options), categories


def apply_categories(estimator: Any, X: Any, categories: Categories, **options: Any) -> Matrix:
    """Return X as a matrix with the codes that `learn_categories` gave its labels."""
    given, X = X, as_table(X)
    columns = [j for j, labels in enumerate(categories) if labels is not None]
    if columns and sparse.issparse(X):
        raise ValueError("Categorical features need a dense X. Pass X.toarray().")
    if not _is_table(X):
        return check_features(estimator, X, reset=False, allow_nan=True, **options)

    check_column_names(estimator, given, reset=False)
    check_width(estimator, X.shape[1], reset=False)
    if columns and (numbers := plain_numbers(X)) is not None:
        chosen = [categories[j] for j in columns]
        if _are_exact_as_floats(chosen):
            matrix = numbers_with_codes(numbers, columns, chosen)
            if len(columns) < len(categories):
                refuse_merged_integers(estimator, X, matrix)
            return _finite_matrix(estimator, matrix, options)
    codes = {}
    for j in columns:
        found, positions = _factorize(estimator, X, j)
        codes[j] = _codes(estimator, j, found, categories[j])[positions]
    return _finite_matrix(estimator, _with_codes(estimator, X, codes), options)


def as_table(X: Any) -> Any:
    """Lists become arrays, in which numbers stay numbers beside text."""
    if isinstance(X, list | tuple):
        array = np.asarray(X)
        return np.array(X, dtype=object) if array.dtype.kind in "US" else array
    if isinstance(X, np.ma.MaskedArray):
        return np.ma.filled(X.astype(np.float64 if _is_numeric_array(X) else object), np.nan)
    if not (hasattr(X, "shape") or nw.dependencies.is_into_dataframe(X)):
        return np.asarray(X) if hasattr(X, "__array__") else X
    return X


def _is_table(X: Any) -> bool:
    """Whether X is dense, 2-D and not empty; `check_features` deals with the rest."""
    if isinstance(X, np.ndarray):
        return X.ndim == 2 and X.size > 0 and not isinstance(X, np.matrix)
    return nw.dependencies.is_into_dataframe(X) and min(X.shape) > 0


def _is_numeric_array(X: Any) -> bool:
    return isinstance(X, np.ndarray) and X.dtype.kind in "fiub"


def _are_exact_as_floats(categories: list[np.ndarray]) -> bool:
    """Whether these columns' labels are all numbers, and small enough to stay distinct."""
    labels = np.concatenate(categories)
    return labels.dtype != object and bool(
        np.all(abs(labels.astype(float)) < LARGEST_EXACT_INTEGER)
    )


def _chosen_columns(estimator: Any, X: Any, which: Any, bools: bool) -> np.ndarray:
    n_columns = X.shape[1]
    if which is None or isinstance(which, str):
        if which == "from_dtype" and not (sparse.issparse(X) or _is_numeric_array(X)):
            return np.array([_holds_labels(column, bools) for column in _columns(X)])
        return np.full(n_columns, which == "all")

    chosen = np.array(list(which))
    if chosen.dtype.kind == "b" and chosen.shape == (n_columns,):
        return chosen
    if chosen.dtype.kind == "U":
        names = getattr(estimator, "feature_names_in_", np.array([], dtype=object))
        if unknown := sorted(set(chosen.tolist()) - set(names)):
            raise ValueError(f"categorical_features names {unknown}, but X has no such columns.")
        return np.isin(names, chosen)
    if chosen.size and not (chosen.dtype.kind in "iu" and np.isin(chosen, range(n_columns)).all()):
        raise ValueError(
            f"categorical_features must be column names, indices from 0 to {n_columns - 1}, or "
            f"a mask of {n_columns} booleans. Got {which!r}."
        )
    return np.isin(np.arange(n_columns), chosen)


def _columns(X: Any) -> Any:
    frame = as_frame(X)
    return X.T if frame is None else frame.iter_columns()


def _holds_labels(column: Any, bools: bool) -> bool:
    if isinstance(column, nw.Series):
        dtype = column.dtype
        if dtype != nw.Object:
            kinds = (nw.Categorical, nw.Enum, nw.String, nw.Binary)
            return isinstance(dtype, kinds) or (bools and dtype == nw.Boolean)
    elif column.dtype.kind in "UST":  # NumPy has turned this table's numbers into text as well
        try:
            column.astype(np.float64)
        except ValueError:
            return True
        return False
    elif column.dtype != object:
        return False
    label_types = (str, bytes, bool, np.bool_) if bools else (str, bytes)
    return any(issubclass(kind, label_types) for kind in set(map(type, column)))


def _factorize(estimator: Any, X: Any, j: int) -> tuple[list[Any], np.ndarray]:
    """The distinct values that column j may hold, and each row's position among them (or -1)."""
    try:
        if nw.dependencies.is_pandas_dataframe(X):
            array = X.iloc[:, j].array
            if array.dtype.name == "category":
                return array.categories.tolist(), array.codes.astype(np.intp)
            positions, found = array.factorize()
            return found.tolist(), positions
        if (frame := as_frame(X)) is not None:
            column = frame[:, j]
            if isinstance(column.dtype, nw.Categorical | nw.Enum):
                column = column.cast(nw.String)
            values = column.to_list()
        else:
            values = X[:, j].tolist()
        position = {value: k for k, value in enumerate(dict.fromkeys(values))}
    except TypeError as error:
        raise TypeError(
            f"X has a value in {column_name(estimator, j)} that cannot be a category ({error}): "
            "the argument must be a string or a number."
        ) from error
    return list(position), np.fromiter(map(position.__getitem__, values), np.intp, len(values))


def sorted_labels(found: list[Any]) -> np.ndarray:
    """Distinct values in order, without gaps: an array of numbers, or else of objects."""
    labels = [label for label in found if not is_missing(label)]
    if all(isinstance(label, int | float | np.number | np.bool_) for label in labels):
        return np.unique(labels)
    try:
        labels.sort()
    except TypeError:  # text beside numbers
        labels.sort(key=lambda label: (isinstance(label, str), str(label)))
    return np.fromiter(labels, dtype=object, count=len(labels))


def _codes(estimator: Any, j: int, found: list[Any], labels: np.ndarray) -> np.ndarray:
    """The code of each value in `found`, and a last NaN for the position -1."""
    code = {label: k for k, label in enumerate(labels.tolist())}
    codes = np.array([code.get(value, np.nan) for value in found] + [np.nan], dtype=np.float64)
    if code and np.isnan(codes).all():
        is_text = {isinstance(value, str) for value in found if not is_missing(value)}
        if is_text and is_text.isdisjoint(isinstance(label, str) for label in code):
            raise ValueError(
                f"X has values such as {found[0]!r} in {column_name(estimator, j)}, but its "
                f"categories were such as {next(iter(code))!r}. Pass labels of the same type."
            )
    return codes


def _finite_matrix(estimator: Any, X: Any, options: dict[str, Any]) -> Matrix:
    matrix = as_matrix(estimator, X, **options)
    require_finite(estimator, matrix, allow_nan=True)
    return matrix


def _with_codes(estimator: Any, X: Any, codes: dict[int, np.ndarray]) -> Any:
    """A copy of the table, with codes in place of labels."""
    if not codes:
        return X
    if nw.dependencies.is_pandas_dataframe(X):
        others = [j for j in range(X.shape[1]) if j not in codes]
        numbers = plain_numbers(X.take(others, axis=1)) if others else np.empty((len(X), 0))
        if numbers is not None:  # pandas is slow to replace a column
            matrix = np.empty(X.shape, order="F")
            matrix[:, others] = numbers
            for j, column in codes.items():
                matrix[:, j] = column
            refuse_merged_integers(estimator, X, matrix)
            return matrix
        X = X.copy(deep=False)
        for j, column in codes.items():
            X.isetitem(j, column)
    elif isinstance(X, np.ndarray):
        X = X.astype(object)
        for j, column in codes.items():
            X[:, j] = column
    else:
        frame = nw.from_native(X, eager_only=True)
        X = frame.with_columns(
            nw.new_series(frame.columns[j], column, backend=frame.implementation)
            for j, column in codes.items()
        ).to_native()
    return X
