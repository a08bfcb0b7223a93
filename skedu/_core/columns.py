"""Remembering the columns of a fit, so that later tables are never misread."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted, validate_data


def check_column_names(estimator: Any, X: Any, *, reset: bool) -> None:
    """With `reset`, record the names of X's columns; otherwise they must be those of the fit."""
    if reset:
        vars(estimator).pop("_column_labels", None)
    elif not hasattr(estimator, "n_features_in_"):
        check_is_fitted(estimator)

    # scikit-learn's check takes longer than a small prediction, so the usual cases skip it.
    names = getattr(estimator, "feature_names_in_", None)
    if names is None and (isinstance(X, np.ndarray) or sparse.issparse(X)):
        return
    labels = X.columns.tolist() if nw.dependencies.is_pandas_dataframe(X) else None
    if names is not None and not reset and labels == names.tolist():
        return
    validate_data(estimator, X, reset=reset, skip_check_array=True, ensure_2d=False)
    if labels is not None and not hasattr(estimator, "feature_names_in_"):
        # scikit-learn ignores labels that are not text, such as years or the pairs of a pivot.
        if reset:
            estimator._column_labels = list(map(str, labels))
        _check_order(labels, getattr(estimator, "_column_labels", []))
    elif names is not None and isinstance(X, list | tuple):
        for row in filter(nw.dependencies.is_pandas_series, X):  # as in predict([table.iloc[0]])
            _check_order(row.index.tolist(), names.tolist())


def _check_order(labels: list[Any], known: list[str]) -> None:
    labels = list(map(str, labels))
    if labels != known and sorted(labels) == sorted(known):
        j = next(j for j, label in enumerate(labels) if label != known[j])
        raise ValueError(
            f"The columns must be in the same order as they were in fit, but X has {labels[j]} "
            f"where fit had {known[j]}."
        )


def check_width(estimator: Any, n_columns: int, *, reset: bool) -> None:
    """With `reset`, record the number of columns; otherwise it must be that of the fit."""
    if reset:
        estimator.n_features_in_ = n_columns
    # A linear model whose coefficients were set by hand has seen no columns.
    elif n_columns != getattr(estimator, "n_features_in_", n_columns):
        raise ValueError(
            f"X has {n_columns} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )


def column_name(estimator: Any, index: Any) -> str:
    """How an error refers to a column: by its name if it has one."""
    names = getattr(estimator, "feature_names_in_", ())
    return f"column {names[index]!r}" if index < len(names) else f"column {index}"
