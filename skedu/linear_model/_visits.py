"""Which rows a descent visits, how often, and with what weight."""

from typing import NamedTuple

import numpy as np

from skedu._core.features import Matrix
from skedu._core.holdout import split_for_validation
from skedu._core.merging import merge_equal_rows


class Task(NamedTuple):
    """Checked training data."""

    X: Matrix
    #: Each row's target, or with three or more classes the position of its class.
    y: np.ndarray
    weight: np.ndarray
    n_outputs: int = 1
    #: For a classifier, each row's class and its factor from `class_weight`.
    codes: np.ndarray | None = None
    factor: np.ndarray | float = 1.0


class Visits(NamedTuple):
    """One pass over the data, in which a row that stands for k draws comes k times."""

    order: np.ndarray
    #: For each of the caller's rows, its draws in training, and the weight of one visit.
    draws: np.ndarray
    weight: np.ndarray
    #: The rows that are held out for validation, and their draws.
    held: np.ndarray
    held_draws: np.ndarray


def plan_visits(
    task: Task, draws: np.ndarray, by_content: bool, validation_fraction: float, seed: int
) -> Visits:
    """Visit the rows in the caller's order, or merged and in order of content."""
    held, held_draws = np.empty(0, np.intp), np.empty(0)
    if by_content or validation_fraction:
        rows, weight, _, group = merge_equal_rows(task.X, task.y, draws)
    if validation_fraction:
        codes, rng = None if task.codes is None else task.codes[rows], np.random.default_rng(seed)
        is_kept = np.ones(len(rows), dtype=bool)
        is_kept[split_for_validation(len(rows), validation_fraction, rng, codes)[1]] = False
        held, held_draws = rows[~is_kept], weight[~is_kept]
        rows, weight, draws = rows[is_kept], weight[is_kept], draws * is_kept[group]
    if by_content:
        draws = np.zeros(len(draws))
        draws[rows] = weight
    else:
        rows = np.flatnonzero(draws)
    if draws.max() < 1.5:
        return Visits(rows, draws, draws, held, held_draws)
    times = np.maximum(np.rint(draws), 1)
    return Visits(rows.repeat(times[rows].astype(np.intp)), draws, draws / times, held, held_draws)
