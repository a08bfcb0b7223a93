"""Turning the X that users hold into a clean array, or an error that names the column."""

from typing import Any, Literal

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

#: A NumPy array or a SciPy sparse array.
Matrix = Any

_LARGEST_EXACT_INTEGER = 2**53


def check_features(
    estimator: Any,
    X: Any,
    *,
    reset: bool,
    sparse_format: Literal["csr", "csc"] | None = None,
    keep_float32: bool = False,
    order: Literal["C", "F"] | None = "C",
    allow_nan: bool = False,
    check_finite: bool = True,
) -> Matrix:
    """Return X as a float64 matrix, which may share memory with the caller's: never write to it.

    With `reset`, as in `fit`, the columns' number and names are recorded; otherwise the estimator
    must be fitted and they must match. Sparse input is refused unless `sparse_format` is given,
    and comes back with sorted indices and no duplicates. ``check_finite=False`` saves a pass
    over X for a caller that will run `require_finite` when its own result is not finite.
    """
    if not reset:
        check_is_fitted(estimator)
    # Names come first: a missing column explains a wrong width or a gap better than they do.
    validate_data(estimator, X, reset=reset, skip_check_array=True, ensure_2d=False)
    X = as_matrix(estimator, X, sparse_format=sparse_format, keep_float32=keep_float32, order=order)
    if reset:
        estimator.n_features_in_ = X.shape[1]
    elif X.shape[1] != estimator.n_features_in_:
        raise ValueError(
            f"X has {X.shape[1]} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input."
        )
    if check_finite:
        require_finite(estimator, X, allow_nan=allow_nan)
    return X


def as_matrix(
    estimator: Any,
    X: Any,
    *,
    sparse_format: Literal["csr", "csc"] | None = None,
    keep_float32: bool = False,
    order: Literal["C", "F"] | None = "C",
) -> Matrix:
    """Convert X as `check_features` does, without looking at its names or its values.

    A function that has no estimator passes its own name instead, for the errors.
    """
    dtypes = [np.float64, np.float32] if keep_float32 else [np.float64]
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    elif isinstance(X, list | tuple):
        X = np.asarray(X)

    # scikit-learn's general check takes longer than a whole small prediction.
    if (numbers := plain_numbers(X)) is not None:
        dtype = numbers.dtype if numbers.dtype in dtypes else np.float64
        matrix = np.asarray(numbers, dtype, order=order)
    else:
        _refuse_dates(estimator, X)
        try:
            matrix = check_array(
                X,
                accept_sparse=sparse_format or False,
                dtype=dtypes,
                order=order,
                ensure_all_finite=False,
                estimator=estimator,
                input_name="X",
            )
        except (ValueError, TypeError):
            _refuse_text(estimator, X)
            raise
    if sparse.issparse(matrix):
        return _canonical(matrix)
    _refuse_merged_integers(estimator, X, matrix)
    return matrix


def plain_numbers(X: Any) -> np.ndarray | None:
    """The values of a non-empty 2-D array or pandas table of NumPy numbers; None for the rest."""
    if nw.dependencies.is_pandas_dataframe(X):
        dtypes = set(X.dtypes.array)
        if dtypes and all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes):
            X = X.to_numpy(np.result_type(*dtypes))
    is_plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub"
    return X if is_plain else None


def require_finite(estimator: Any, X: Matrix, *, allow_nan: bool = False) -> None:
    """Raise a ValueError that names the first column with a gap or an infinite value."""
    values = X.data if sparse.issparse(X) else X
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(values.sum()):
            return
    bad = np.isinf(values) if allow_nan else ~np.isfinite(values)
    if not bad.any():
        return
    position = np.unravel_index(bad.argmax(), bad.shape)
    column = column_name(estimator, X.tocoo().col[position] if sparse.issparse(X) else position[1])
    if np.isnan(values[position]):
        raise ValueError(
            f"Input X contains NaN: {column} has missing values, which "
            f"{_user(estimator)} cannot use. Fill them in with "
            "sklearn.impute.SimpleImputer, or drop those rows."
        )
    raise ValueError(f"Input X contains infinity in {column}. Replace or drop those values.")


def _user(estimator: Any) -> str:
    return estimator if isinstance(estimator, str) else type(estimator).__name__


def column_name(estimator: Any, index: Any) -> str:
    """How an error refers to a column: by its name if it has one."""
    names = getattr(estimator, "feature_names_in_", ())
    return f"column {names[index]!r}" if index < len(names) else f"column {index}"


def as_frame(X: Any) -> nw.DataFrame[Any] | None:
    """X as a narwhals frame, or None if it is not a table of pandas, Polars or the like."""
    return nw.from_native(X, eager_only=True) if nw.dependencies.is_into_dataframe(X) else None


def _refuse_dates(estimator: Any, X: Any) -> None:
    if (frame := as_frame(X)) is not None:
        dates = [j for j, dtype in enumerate(frame.schema.values()) if dtype.is_temporal()]
    else:
        dates = [0] if isinstance(X, np.ndarray) and X.dtype.kind in "mM" else []
    if dates:
        raise ValueError(
            f"X has dates or times in {column_name(estimator, dates[0])}. Convert them to "
            "numbers first, such as the days since a fixed date."
        )


def _refuse_text(estimator: Any, X: Any) -> None:
    frame = as_frame(X)
    if frame is not None:
        columns = [column.to_list() for column in frame.iter_columns()]
    elif isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OUST":
        columns = X.T.tolist()
    else:
        return
    for j, column in enumerate(columns):
        for text in dict.fromkeys(value for value in column if isinstance(value, str | bytes)):
            try:
                float(text)
            except ValueError:
                raise ValueError(
                    f"X has text in {column_name(estimator, j)} (could not convert string to "
                    f"float: {text!r}), but {_user(estimator)} needs numbers. Encode it "
                    "with sklearn.preprocessing.OneHotEncoder in a ColumnTransformer, or drop it."
                ) from None


def _refuse_merged_integers(estimator: Any, X: Any, matrix: np.ndarray) -> None:
    """Integers beyond 2**53, such as nanosecond timestamps, can become equal as floats."""
    if isinstance(X, np.ndarray):
        if X.dtype.kind not in "iu" or X.itemsize < 8:
            return
    elif as_frame(X) is None:
        return
    if not max(matrix.max(), -matrix.min()) < _LARGEST_EXACT_INTEGER:
        frame = as_frame(X)
        for j in np.flatnonzero((np.abs(matrix) >= _LARGEST_EXACT_INTEGER).any(axis=0)).tolist():
            given = X[:, j] if frame is None else frame[:, j].drop_nulls().to_numpy()
            if given.dtype.kind in "iu" and np.unique(given).size > np.unique(given * 1.0).size:
                raise ValueError(
                    f"X has integers in {column_name(estimator, j)} that are too large to stay "
                    "distinct as float64. Subtract an offset, such as the column's minimum."
                )


def _canonical(X: Matrix) -> Matrix:
    """A sparse array with sorted, unique, 32-bit indices if they fit; the caller's is kept."""
    kind = sparse.csr_array if X.format == "csr" else sparse.csc_array
    index_type = np.int32 if max(X.nnz, *X.shape) < 2**31 else np.int64
    indices, pointers = (np.ascontiguousarray(part, index_type) for part in (X.indices, X.indptr))
    X = kind((np.ascontiguousarray(X.data), indices, pointers), shape=X.shape)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X
