"""Scoring each training row by the members whose samples left it out."""

import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np


def average_out_of_bag(
    members: Iterable[Any], samples: Iterable[np.ndarray], n_rows: int, predict: Callable[..., Any]
) -> np.ndarray:
    """The mean of ``predict(member, rows)`` over those members, or NaN where there are none."""
    totals, counts = None, np.zeros(n_rows)
    for member, sample in zip(members, samples, strict=True):
        rows = np.flatnonzero(np.bincount(sample, minlength=n_rows) == 0)
        if len(rows):
            predictions = predict(member, rows)
            totals = np.zeros((n_rows, *predictions.shape[1:])) if totals is None else totals
            totals[rows] += predictions
            counts[rows] += 1
    if totals is None:
        raise _nothing_left_out()
    if not counts.all():
        warnings.warn(
            f"{np.count_nonzero(counts == 0)} rows were in every member's sample, so they do not "
            "have OOB scores and oob_score_ skips them. Raise n_estimators to score them all.",
            stacklevel=4,
        )
    return (totals.T / np.where(counts > 0, counts, np.nan)).T


def scored_rows(averages: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The rows that have both a weight and an out-of-bag prediction."""
    rows = np.flatnonzero((weight > 0) & ~np.isnan(averages.reshape(len(weight), -1)[:, 0]))
    if not len(rows):
        raise _nothing_left_out()
    return rows


def _nothing_left_out() -> ValueError:
    return ValueError(
        "oob_score needs rows that some member left out, but there are none among these "
        "n_samples. Pass more rows, or raise n_estimators."
    )
