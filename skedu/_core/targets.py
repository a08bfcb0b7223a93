"""Checking y: numbers for a regressor, labels for a classifier."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import column_or_1d


def check_targets(estimator: Any, y: Any, n_rows: int, *, multi_output: bool = False) -> np.ndarray:
    """Return a regressor's targets as finite float64; 2-D ones stay so if `multi_output`."""
    y = target_array(estimator, y, n_rows, multi_output=multi_output)
    if y.dtype.kind in "mM":
        raise ValueError("y holds dates or times. Convert them to numbers first.")
    if y.dtype == object and any(map(is_missing, y.flat)):
        raise _missing_targets()
    try:
        y = np.ascontiguousarray(y, dtype=np.float64)
    except (ValueError, TypeError) as error:
        raise ValueError(
            f"{type(estimator).__name__} needs numbers in y ({error}). "
            "Use a classifier to predict labels."
        ) from error
    _require_finite(y)
    return y


def check_labels(estimator: Any, y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a classifier's sorted classes, and each row's position among them."""
    classes, codes = encode_labels(target_array(estimator, y, n_rows))
    if n_rows > 20 and len(classes) > n_rows / 2:
        warnings.warn(
            f"y has {len(classes)} classes in {n_rows} rows. If these are amounts rather than "
            "labels, use a regressor.",
            stacklevel=2,
        )
    return classes, codes


def target_array(estimator: Any, y: Any, n_rows: int, *, multi_output: bool = False) -> np.ndarray:
    """Return y as an array with one entry, or if `multi_output` one row, for each row of X."""
    name = type(estimator).__name__
    if y is None:
        raise ValueError(
            f"This {name} estimator requires y to be passed, but the target y is None."
        )
    if not n_rows:
        raise ValueError(f"Found array with 0 sample(s), but {name} needs at least 1.")
    if sparse.issparse(y):
        raise ValueError(f"{name} does not take a sparse y. Pass y.toarray().")
    if np.ma.is_masked(y):
        raise _missing_targets()
    given, y = y, np.asarray(y)
    # NumPy turns a gap in a list of strings into the label "nan".
    if isinstance(given, list | tuple) and y.dtype.kind == "U" and any(map(is_missing, given)):
        raise _missing_targets()
    if y.dtype.kind == "T":  # scikit-learn's metrics cannot score NumPy's newer strings
        y = y.astype(object)
    if y.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must be real.")
    if y.ndim != 1 and not (multi_output and y.ndim == 2 and y.shape[1]):
        y = column_or_1d(y, warn=True)
    if len(y) != n_rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: [{n_rows}, {len(y)}]. "
            "X and y need one row for each sample."
        )
    return y


def encode_labels(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split one column of labels into sorted classes and positions: ``classes[codes] == y``."""
    if y.dtype == object:
        return _encode_objects(y.tolist())
    if y.dtype.kind == "f":
        _require_finite(y)
        if (y != np.floor(y)).any():
            raise ValueError(
                "Unknown label type: continuous. A classifier needs discrete classes in y; "
                "use a regressor to predict numbers."
            )
    if y.dtype.kind in "fiub" and y.min() >= 0 and y.max() <= len(y):
        # Small whole numbers need no sorting.
        values = y.astype(np.intp)
        present = np.bincount(values) > 0
        codes = values if present.all() else (np.cumsum(present) - 1)[values]
        return np.flatnonzero(present).astype(y.dtype), codes
    return np.unique(y, return_inverse=True)


def encode_known_labels(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each label's position in `classes`, which must hold them all (as for `partial_fit`)."""
    found, codes = encode_labels(y)
    position = {label: k for k, label in enumerate(classes.tolist())}
    if unknown := [label for label in found.tolist() if label not in position]:
        raise ValueError(f"y has labels {unknown} that are not among the classes {classes}.")
    return np.array([position[label] for label in found.tolist()], dtype=np.intp)[codes]


def partial_fit_classes(estimator: Any, classes: Any) -> np.ndarray:
    """The classes for a call of `partial_fit`: given at the first, and the same ever after."""
    known = getattr(estimator, "classes_", None)
    if classes is None:
        if known is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        return known
    classes = encode_labels(np.asarray(classes))[0]
    if known is not None and not np.array_equal(known, classes):
        raise ValueError(f"classes={classes} is not the same as on the last call, {known}.")
    return classes


def require_two_classes(estimator: Any, n_classes: int) -> None:
    """Refuse to learn a boundary from rows that, weights counted, all have one label."""
    if n_classes < 2:
        raise ValueError(
            f"{type(estimator).__name__} needs rows of at least 2 classes with positive weight, "
            "but got 1 class."
        )


def _encode_objects(labels: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    try:
        distinct = set(labels)
    except TypeError:
        raise ValueError(
            "Unknown label type: y holds sequences. For several labels a row, encode them with "
            "sklearn.preprocessing.MultiLabelBinarizer."
        ) from None
    if any(map(is_missing, distinct)):
        raise _missing_targets()
    if all(isinstance(label, str) for label in distinct):
        position = {label: k for k, label in enumerate(sorted(distinct))}
        codes = np.fromiter(map(position.__getitem__, labels), np.intp, len(labels))
        return np.array(list(position), dtype=object), codes
    numbers = np.array(labels)
    if numbers.dtype.kind not in "fiub" or numbers.ndim != 1:
        kinds = sorted({type(label).__name__ for label in distinct})
        raise ValueError(f"Unknown label type: y holds {kinds}. Use all text or all integers.")
    return encode_labels(numbers)


def is_missing(value: Any) -> bool:
    """Whether a Python object stands for a gap: None, NaN, NaT or pandas' NA."""
    # NaN differs from itself, and pandas' NA cannot say whether it does.
    same = value == value
    return value is None or not (isinstance(same, bool | np.bool_) and same)


def _missing_targets() -> ValueError:
    return ValueError("Input y contains NaN (missing values). Drop the rows that have no target.")


def _require_finite(y: np.ndarray) -> None:
    if not np.isfinite(y).all():
        if np.isnan(y).any():
            raise _missing_targets()
        raise ValueError("Input y contains infinity. Replace or drop those values.")
