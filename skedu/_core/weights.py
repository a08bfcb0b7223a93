"""Sample and class weights. A weight of k counts as k copies of the row, and 0 as none."""

from collections.abc import Mapping
from typing import Any

import numpy as np

#: Whole-number weights that average less than this are counts of rows.
_LARGEST_MEAN_COUNT = 5


def check_sample_weight(sample_weight: Any, n_rows: int) -> np.ndarray:
    """Return a new array of finite, non-negative weights, one a row and not all zero."""
    if sample_weight is None:
        return np.ones(n_rows)
    try:
        weight = np.array(np.asarray(sample_weight), dtype=np.float64)
    except (ValueError, TypeError) as error:
        raise ValueError(f"sample_weight must hold numbers ({error}).") from error
    if weight.ndim == 0:
        weight = np.full(n_rows, weight)
    if weight.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weight.shape}, but expected {(n_rows,)}.")
    if not np.isfinite(weight).all() or np.ma.is_masked(sample_weight):
        raise ValueError("sample_weight contains NaN or infinity.")
    if weight.min() < 0:
        raise ValueError("Negative values in sample_weight: a weight counts copies of a row.")
    if weight.max() > np.finfo(np.float64).max / n_rows:
        raise ValueError("sample_weight is too large to add up in float64. Rescale it.")
    if not weight.any():
        raise ValueError("Every sample weight is zero: at least one must be positive.")
    return weight


def class_weights(
    class_weight: Any, classes: np.ndarray, codes: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """The factor for each class; "balanced" gives every class the same total weight."""
    if class_weight is None:
        return np.ones(len(classes))
    totals = np.bincount(codes, weight, minlength=len(classes))
    if not isinstance(class_weight, Mapping):
        share = totals.sum() / np.count_nonzero(totals)
        return np.divide(share, totals, out=np.ones(len(classes)), where=totals > 0)

    labels = classes.tolist()
    unknown = [label for label in class_weight if label not in labels]
    # A fold may lack a class, so a spare key is a mistake only if some class has no key.
    if unknown and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight names {unknown}, but the classes are {labels}.")
    factors = np.array([class_weight.get(label, 1.0) for label in labels], dtype=np.float64)
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise ValueError(f"class_weight must be finite and not negative, got {class_weight}.")
    if not (factors * totals).any():
        raise ValueError("class_weight leaves every row with a weight of zero.")
    return factors


def as_draws(weight: np.ndarray) -> np.ndarray:
    """How many draws or steps each of the caller's rows stands for.

    Small whole numbers are counts. Any other weights are relative, and are scaled so that the
    rows of positive weight average 1: weights of 1e-6 or 1e4 then train like weights of 1.
    """
    mean = weight.sum() / np.count_nonzero(weight)
    if mean < _LARGEST_MEAN_COUNT and are_whole(weight):
        return weight
    return weight / mean


def are_whole(weights: np.ndarray) -> bool:
    """Whether all weights are whole numbers, and so could be counts of rows."""
    return bool((weights == np.floor(weights)).all())
