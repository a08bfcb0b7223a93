"""Using any scikit-learn estimator as a member: copying it, running it, and reading its answers."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import joblib
import numpy as np
from joblib.parallel import ThreadingBackend, get_active_backend
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from skedu._core.threads import map_in_threads
from skedu.tree import DecisionTreeClassifier, DecisionTreeRegressor

_JOBS_FOR_A_THREAD = 8


def seeded_clone(estimator: Any, seed: int) -> Any:
    """An unfitted copy, with every `random_state` in it set from `seed`."""
    member = clone(estimator)
    names = sorted(name for name in member.get_params() if name.split("__")[-1] == "random_state")
    return member.set_params(**{name: (seed + k) % 2**31 for k, name in enumerate(names)})


def in_parallel(
    function: Callable[..., Any],
    jobs: Iterable[tuple],
    n_jobs: int | None,
    verbose: int = 0,
    *,
    prefer: str | None = None,
) -> Iterator[Any]:
    """``function(*job)`` for each job in order, on the workers that the caller has given joblib."""
    # joblib itself waits in steps of 10 ms, which outweighs a small fit and most predictions.
    n_workers = joblib.effective_n_jobs(n_jobs)
    if n_workers == 1 and not verbose:
        return itertools.starmap(function, jobs)
    if isinstance(get_active_backend(prefer=prefer)[0], ThreadingBackend) and not verbose:
        return _in_threads(function, iter(jobs), n_workers)
    workers = Parallel(n_jobs, verbose=verbose, prefer=prefer)
    return iter(workers(delayed(function)(*job) for job in jobs))


def _in_threads(function: Callable[..., Any], jobs: Iterator[tuple], n_threads: int) -> Iterator:
    """In batches, so that only some of the jobs and their results are in memory at a time."""
    config = get_config()  # each thread has its own

    def run(job: tuple) -> Any:
        with config_context(**config):
            return function(*job)

    while batch := list(itertools.islice(jobs, _JOBS_FOR_A_THREAD * n_threads)):
        yield from map_in_threads(run, batch, n_threads)


def is_own_tree(estimator: Any) -> bool:
    """Whether this is one of skedu's trees, which can share their reading of X."""
    return type(estimator) in (DecisionTreeClassifier, DecisionTreeRegressor)


def takes_weights(estimator: Any) -> bool:
    """Whether `fit` has a `sample_weight`."""
    return has_fit_parameter(estimator, "sample_weight")


def class_positions(classes: np.ndarray, labels: Any) -> np.ndarray:
    """Where each label that a member has predicted is among the sorted classes."""
    labels = np.asarray(labels)
    if classes.dtype == object:  # comparing Python objects is slow, and hashing them is not
        position = {label: k for k, label in enumerate(classes.tolist())}
        return np.fromiter(map(position.__getitem__, labels.tolist()), np.intp, len(labels))
    return np.searchsorted(classes, labels)


def ballots(positions: np.ndarray, n_classes: int) -> np.ndarray:
    """A row for each vote, with 1 in the column of its class and 0 in the others."""
    votes = np.zeros((len(positions), n_classes))
    votes[np.arange(len(votes)), positions] = 1
    return votes


def in_all_classes(classes: np.ndarray, member: Any, columns: np.ndarray, fill: float = 0) -> Any:
    """Widen a member's column for each class that it has seen to one for each of `classes`."""
    if len(member.classes_) == len(classes):
        return columns
    widened = np.full((len(columns), len(classes)), fill, dtype=float)
    widened[:, class_positions(classes, member.classes_)] = columns
    return widened
