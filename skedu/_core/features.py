"""Turning the X that users hold into a clean array, or an error that names the column."""

import datetime
from collections.abc import Mapping
from typing import Any, Literal, NoReturn

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array

from skedu._core.columns import check_column_names, check_width, column_name
from skedu._core.targets import is_missing

#: A NumPy array or a SciPy sparse array.
Matrix = Any

LARGEST_EXACT_INTEGER = 2**53
_MOST_ENTRIES_TO_TRANSPOSE = 5_000_000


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
    # Names come first: a missing column explains a wrong width or a gap better than they do.
    check_column_names(estimator, X, reset=reset)
    X = as_matrix(estimator, X, sparse_format=sparse_format, keep_float32=keep_float32, order=order)
    check_width(estimator, X.shape[1], reset=reset)
    if check_finite:
        require_finite(estimator, X, allow_nan=allow_nan)
    return X


def check_layout(estimator: Any, X: Any, *, reset: bool, takes_sparse: bool = False) -> Matrix:
    """Check X as `check_features` does, but convert as little as possible, for a quick model.

    X keeps its type, and a CSR matrix its order and any repeated entries. The caller must run
    `require_finite` on a dense X.
    """
    is_csr = takes_sparse and sparse.issparse(X) and X.format == "csr"
    plain = X if is_csr else plain_numbers(X)
    if plain is not None and plain.ndim == 2 and plain.size and plain.dtype.kind in "fiub":
        check_column_names(estimator, X, reset=reset)
        check_width(estimator, plain.shape[1], reset=reset)
        X = plain
    else:
        X = check_features(
            estimator,
            X,
            reset=reset,
            sparse_format="csr" if takes_sparse else None,
            keep_float32=True,
            order=None,
            check_finite=False,
        )
    if sparse.issparse(X) and X.dtype.kind == "f":
        require_finite(estimator, X)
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
    elif _is_plain_sparse(X, sparse_format) and X.dtype.kind in "fiub":
        return _canonical(X, X.dtype if X.dtype in dtypes else np.float64)
    else:
        refuse_other_containers(X)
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
        except (ValueError, TypeError, OverflowError):
            if not (columns := _python_columns(X)):
                raise
            floats = [_as_floats(estimator, j, column) for j, column in enumerate(columns)]
            matrix = np.asarray(np.transpose(floats), order=order)
    if sparse.issparse(matrix):
        return _canonical(matrix, matrix.dtype)
    refuse_merged_integers(estimator, X, matrix)
    return matrix


def as_dense(X: Matrix) -> np.ndarray:
    """X as a NumPy array."""
    return X.toarray() if sparse.issparse(X) else X


def plain_numbers(X: Any) -> np.ndarray | None:
    """The values of a non-empty 2-D array or pandas table of NumPy numbers; None for the rest."""
    if nw.dependencies.is_pandas_dataframe(X):
        dtypes = set(X.dtypes.array)
        if dtypes and all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes):
            X = X.to_numpy(np.result_type(*dtypes))
    is_plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiub"
    return X if is_plain else None


def _is_plain_sparse(X: Any, sparse_format: str | None) -> bool:
    return sparse.issparse(X) and X.format == sparse_format and X.ndim == 2 and min(X.shape) > 0


def require_finite(estimator: Any, X: Matrix, *, allow_nan: bool = False) -> None:
    """Raise a ValueError that names the first column with a gap or an infinite value."""
    values = X.data if sparse.issparse(X) else X
    with np.errstate(over="ignore", invalid="ignore"):
        if np.isfinite(np.einsum(values, range(values.ndim), [])):  # the sum, at twice its speed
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


def as_frame(X: Any) -> nw.DataFrame[Any] | None:
    """X as a narwhals frame, or None if it is not a table of pandas, Polars or the like."""
    return nw.from_native(X, eager_only=True) if nw.dependencies.is_into_dataframe(X) else None


def refuse_other_containers(X: Any) -> None:
    """Say how to turn a lazy table, a dict or a list of records into a table."""
    if nw.dependencies.is_polars_lazyframe(X):
        raise TypeError("X is a lazy table. Pass X.collect().")
    is_vector = isinstance(X, np.ndarray) and X.ndim == 1 and X.size
    is_dict = isinstance(X, Mapping) and not sparse.issparse(X)  # SciPy's DOK format is a dict
    if is_dict or (is_vector and (X.dtype.names or isinstance(X[0], Mapping))):
        raise TypeError("X holds named fields, not a table. Pass pandas.DataFrame(X).")


def _refuse_dates(estimator: Any, X: Any) -> None:
    if (frame := as_frame(X)) is not None:
        dates = [j for j, dtype in enumerate(frame.schema.values()) if dtype.is_temporal()]
    else:
        dates = [0] if isinstance(X, np.ndarray) and X.dtype.kind in "mM" else []
    if dates:
        _refuse_date_column(estimator, dates[0])


def _refuse_date_column(estimator: Any, j: int) -> NoReturn:
    raise ValueError(
        f"X has dates or times in {column_name(estimator, j)}. Convert them to "
        "numbers first, such as the days since a fixed date."
    )


def _python_columns(X: Any) -> list[list[Any]]:
    """The columns of a non-empty table, or of an array of text or objects, as lists."""
    if (frame := as_frame(X)) is not None and len(frame):
        return [column.to_list() for column in frame.iter_columns()]
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.size and X.dtype.kind in "OUST":
        return X.T.tolist()
    return []


def _as_floats(estimator: Any, j: int, column: list[Any]) -> list[float]:
    """Convert column j a value at a time: slow, but it knows every gap and what to blame."""
    floats = []
    for value in column:
        try:
            floats.append(float(value))
        except OverflowError:
            floats.append(np.inf)
        except (ValueError, TypeError) as error:
            if not (np.ndim(value) == 0 and is_missing(value)):
                _refuse_value(estimator, j, value, error)
            floats.append(np.nan)
    return floats


def _refuse_value(estimator: Any, j: int, value: Any, error: Exception) -> NoReturn:
    column, user = column_name(estimator, j), _user(estimator)
    is_period = hasattr(value, "to_timestamp")
    if is_period or isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        _refuse_date_column(estimator, j)
    if isinstance(value, complex):
        raise ValueError(f"Complex data not supported: {column} must be real.") from None
    cure = "Encode it with sklearn.preprocessing.OneHotEncoder in a ColumnTransformer, or drop it."
    if isinstance(value, str | bytes):
        raise ValueError(
            f"X has text in {column} ({error}), but {user} needs numbers. {cure} "
            "If the text only marks a gap, replace it with NaN."
        ) from None
    raise TypeError(f"X has {value!r} in {column} ({error}). {cure}") from None


def refuse_merged_integers(estimator: Any, X: Any, matrix: np.ndarray) -> None:
    """Integers beyond 2**53, such as nanosecond timestamps, can become equal as floats."""
    if isinstance(X, np.ndarray):
        if X.dtype.kind not in "iu" or X.itemsize < 8:
            return
    elif nw.dependencies.is_pandas_dataframe(X):
        if all(dtype.kind in "fb" for dtype in set(X.dtypes.array)):
            return
    elif not nw.dependencies.is_into_dataframe(X):
        return
    if not max(matrix.max(), -matrix.min()) < LARGEST_EXACT_INTEGER:
        frame = as_frame(X)
        for j in np.flatnonzero((np.abs(matrix) >= LARGEST_EXACT_INTEGER).any(axis=0)).tolist():
            given = X[:, j] if frame is None else frame[:, j].drop_nulls().to_numpy()
            if given.dtype.kind in "iu" and np.unique(given).size > np.unique(given * 1.0).size:
                raise ValueError(
                    f"X has integers in {column_name(estimator, j)} that are too large to stay "
                    "distinct as float64. Subtract an offset, such as the column's minimum."
                )


def _is_rising_within_rows(indices: np.ndarray, starts: np.ndarray) -> bool:
    """SciPy's own scan is several times slower, and its remembered answer can be stale."""
    is_in_order = np.empty(len(indices) + 1, bool)
    np.greater(indices[1:], indices[:-1], out=is_in_order[1:-1])
    is_in_order[starts] = True
    return bool(is_in_order.all())


def _canonical(X: Matrix, dtype: Any) -> Matrix:
    """A sparse array with sorted, unique, 32-bit indices if they fit; the caller's is kept."""
    kind = sparse.csr_array if X.format == "csr" else sparse.csc_array
    index_type = np.int32 if max(X.nnz, *X.shape) < 2**31 else np.int64
    indices, pointers = (np.ascontiguousarray(part, index_type) for part in (X.indices, X.indptr))
    values = np.ascontiguousarray(X.data, dtype)  # SciPy's `astype` would sort the indices first
    X = kind((values, indices, pointers), shape=X.shape)
    X.has_canonical_format = _is_rising_within_rows(X.indices, X.indptr)
    if not X.has_canonical_format:
        # Transposing twice sorts by counting, which is faster while the matrix fits in the cache.
        other = "csc" if X.format == "csr" else "csr"
        is_small = max(X.shape) <= X.nnz < _MOST_ENTRIES_TO_TRANSPOSE
        X = X.asformat(other).asformat(X.format) if is_small else X.copy()
        X.sum_duplicates()
    return X
