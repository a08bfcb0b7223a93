r"""Bayes' rule in log space, which every naive Bayes model shares.

    log P(c, x) = log P(c) + sum_j log P(x_j | c)

A subclass supplies the likelihood: `_learn` adds a batch of rows to its counts or moments, and
`_log_likelihood` is the sum over j.
"""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import ClassifierMixin

from skedu._core.base import Estimator, fit_method
from skedu._core.categories import Categories
from skedu._core.features import Matrix
from skedu._core.jit import jit
from skedu._core.params import ARRAY_LIKE, BOOLEAN, NONE, real
from skedu._core.probabilities import logarithm
from skedu._core.targets import (
    check_labels,
    encode_known_labels,
    partial_fit_classes,
    target_array,
)
from skedu._core.threads import map_in_threads
from skedu._core.weights import check_sample_weight
from skedu.naive_bayes._rows import cached_blocks

_SMALLEST_UNFORCED_ALPHA = 1e-10


class Batch(NamedTuple):
    """The checked rows of one call of `fit` or `partial_fit`."""

    X: Matrix
    categories: Categories  # what the codes in X stand for, in a model that has categories
    labels: np.ndarray  # each row's position among the classes
    weight: np.ndarray
    n_classes: int
    is_first: bool


class BaseNaiveBayes(ClassifierMixin, Estimator, ABC):
    """Counts the classes, and turns a subclass's likelihood into predictions."""

    class_log_prior_: np.ndarray

    @abstractmethod
    def _read_training_rows(self, X: Any, *, reset: bool) -> tuple[Matrix, Categories]:
        """X as a matrix, and the labels that its codes stand for if it has any."""

    @abstractmethod
    def _read_queries(self, X: Any) -> Matrix:
        """X as a matrix, in the codes of the training rows."""

    @abstractmethod
    def _learn(self, batch: Batch) -> None:
        """Update the estimates of ``P(x_j | c)``."""

    @abstractmethod
    def _log_likelihood(self, X: Matrix, rows: slice) -> np.ndarray:
        """``sum_j log P(x_j | c)`` for each of the rows and each class."""

    @abstractmethod
    def _learn_prior(self) -> np.ndarray:
        """``P(c)`` for each class."""

    @fit_method
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the prior and the likelihoods.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight : array-like of shape (n_samples,), default=None
            How many copies of each row to count.

        Returns
        -------
        self
        """
        X, categories = self._read_training_rows(X, reset=True)
        self.classes_, labels = check_labels(self, y, X.shape[0])
        weight = check_sample_weight(sample_weight, len(labels))
        return self._add(Batch(X, categories, labels, weight, len(self.classes_), is_first=True))

    @fit_method
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows. The model is the one that `fit` would give on all rows so far.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The new rows.
        y : array-like of shape (n_samples,)
            Their labels.
        classes : array-like of shape (n_classes,), default=None
            Every label that will occur. The first call needs it.
        sample_weight : array-like of shape (n_samples,), default=None
            How many copies of each row to count.

        Returns
        -------
        self
        """
        is_first = not hasattr(self, "classes_")
        self.classes_ = partial_fit_classes(self, classes)
        X, categories = self._read_training_rows(X, reset=is_first)
        labels = encode_known_labels(target_array(self, y, X.shape[0]), self.classes_)
        weight = check_sample_weight(sample_weight, len(labels))
        return self._add(Batch(X, categories, labels, weight, len(self.classes_), is_first))

    def _add(self, batch: Batch) -> Self:
        """Count the classes, then update the prior and the likelihoods."""
        counts = np.bincount(batch.labels, batch.weight, batch.n_classes)
        self.class_count_: np.ndarray = counts if batch.is_first else self.class_count_ + counts
        self.class_log_prior_ = logarithm(self._learn_prior())
        self._learn(batch)
        return self

    def predict_joint_log_proba(self, X: Any) -> np.ndarray:
        """Compute ``log P(c) + log P(x | c)`` for each row x and class c.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The joint log-probabilities, in the order of `classes_`.
        """
        return self._apply_bayes_rule(X, np.add)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Compute ``log P(c | x)`` for each row x and class c.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The log-probabilities, in the order of `classes_`.
        """
        return self._apply_bayes_rule(X, _log_posterior)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Compute ``P(c | x)`` for each row x and class c.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of `classes_`.
        """
        return self._apply_bayes_rule(X, _posterior)

    def predict(self, X: Any) -> np.ndarray:
        """Predict the most probable class of each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        best = self._apply_bayes_rule(X, _best_classes)
        return self.classes_[best]

    def _apply_bayes_rule(self, X: Any, combine: Callable[..., np.ndarray]) -> np.ndarray:
        """``combine(log_likelihood, log_prior)``, a block of rows at a time."""
        X = self._read_queries(X)
        parts = map_in_threads(
            lambda rows: combine(self._log_likelihood(X, rows), self.class_log_prior_),
            cached_blocks(X, results_per_row=len(self.classes_)),
        )
        return np.concatenate(parts)

    def _given_prior(self, name: str) -> np.ndarray:
        prior = np.array(getattr(self, name), dtype=np.float64)
        if prior.shape != self.classes_.shape:
            raise ValueError(
                f"Number of priors must match number of classes: {name} has shape {prior.shape}, "
                f"but there are {len(self.classes_)} classes."
            )
        if not (prior.min() >= 0 and 0 < prior.sum() < np.inf):
            raise ValueError(f"Priors must be non-negative, finite and not all 0: {name}={prior}.")
        return prior


class BaseDiscreteNB(BaseNaiveBayes):
    """The parameters of the models that estimate probabilities by smoothed counts."""

    _rules = {
        "alpha": real(at_least=0) | ARRAY_LIKE,
        "force_alpha": BOOLEAN,
        "fit_prior": BOOLEAN,
        "class_prior": ARRAY_LIKE | NONE,
    }

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior

    def _learn_prior(self) -> np.ndarray:
        if self.class_prior is not None:
            return self._given_prior("class_prior")
        counts = self.class_count_ if self.fit_prior else np.ones(len(self.classes_))
        return counts / counts.sum()

    def _checked_alpha(self) -> np.ndarray:
        alpha = np.asarray(self.alpha, dtype=np.float64)
        if (
            alpha.shape not in ((), (self.n_features_in_,))
            or not 0 <= alpha.min() <= alpha.max() < np.inf
        ):
            raise ValueError(
                f"alpha must be a number >= 0, or one for each of the {self.n_features_in_} "
                f"features. Got {self.alpha!r}."
            )
        if not self.force_alpha and alpha.min() < _SMALLEST_UNFORCED_ALPHA:
            warnings.warn(
                f"alpha is raised to {_SMALLEST_UNFORCED_ALPHA}, because force_alpha=False.",
                stacklevel=2,
            )
            return np.maximum(alpha, _SMALLEST_UNFORCED_ALPHA)
        return alpha


def smoothed_log_shares(counts: np.ndarray, alpha: Any) -> np.ndarray:
    """``log((n + alpha) / sum(n + alpha))`` along the last axis: Laplace's estimate."""
    smoothed = counts + alpha
    totals = np.einsum("...j->...", smoothed)[..., None]
    if not totals.all():  # with nothing counted, any alpha above 0 would give equal shares
        smoothed += totals == 0
        totals = smoothed.sum(axis=-1, keepdims=True)
    smoothed /= totals
    with np.errstate(divide="ignore"):
        return np.log(smoothed, out=smoothed)


def _posterior(log_likelihood: np.ndarray, log_prior: np.ndarray) -> np.ndarray:
    """Bayes' rule: ``P(c | x) = P(c) P(x | c) / sum_k P(k) P(x | k)``."""
    odds = np.exp(_log_odds(log_likelihood, log_prior))
    return odds / _row_sums(odds)


def _log_posterior(log_likelihood: np.ndarray, log_prior: np.ndarray) -> np.ndarray:
    log_odds = _log_odds(log_likelihood, log_prior)
    return log_odds - np.log(_row_sums(np.exp(log_odds)))


def _row_sums(values: np.ndarray) -> np.ndarray:
    # On rows as short as these, einsum is several times as fast as sum.
    return np.einsum("ic->i", values)[:, None]


@jit
def _best_classes(log_likelihood: np.ndarray, log_prior: np.ndarray) -> np.ndarray:
    """The class with the largest joint probability, for each row."""
    winners = np.empty(len(log_likelihood), np.intp)
    most_common = 0
    for c in range(len(log_prior)):
        most_common = c if log_prior[c] > log_prior[most_common] else most_common
    for i in range(len(winners)):
        best, winner = -np.inf, most_common  # the prior decides a row that no class can explain
        for c in range(len(log_prior)):
            joint = log_likelihood[i, c] + log_prior[c]
            winner = c if joint > best else winner
            best = max(best, joint)
        winners[i] = winner
    return winners


@jit
def _log_odds(log_likelihood: np.ndarray, log_prior: np.ndarray) -> np.ndarray:
    """Each class's log-odds against the row's best, so that `exp` cannot lose them all."""
    winners = _best_classes(log_likelihood, log_prior)
    log_odds = np.empty(log_likelihood.shape)
    for i in range(len(winners)):
        best = log_likelihood[i, winners[i]] + log_prior[winners[i]]
        for c in range(len(log_prior)):
            joint = log_likelihood[i, c] + log_prior[c]
            log_odds[i, c] = joint - best if best > -np.inf else log_prior[c]
    return log_odds
