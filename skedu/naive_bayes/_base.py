"""The `fit` and `predict` of every naive Bayes model, which takes the columns as independent.

    log P(c, x) = log P(c) + sum_j log P(x_j | c)

A subclass supplies the likelihood: `_learn` adds a batch of rows to its counts or moments, and
`_log_likelihood` is the sum over j. `_bayes_rule` turns that into ``P(c | x)``.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import ClassifierMixin

from skedu._core.base import Estimator, fit_method
from skedu._core.categories import Categories
from skedu._core.features import Matrix
from skedu._core.targets import (
    check_labels,
    encode_known_labels,
    partial_fit_classes,
    target_array,
)
from skedu._core.threads import map_in_threads
from skedu._core.weights import check_sample_weight
from skedu.naive_bayes._bayes_rule import best_classes, log_posterior, posterior
from skedu.naive_bayes._rows import cached_blocks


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

    class_log_prior_: Any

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
    def _learn_prior(self) -> None:
        """Update the estimates of ``P(c)``."""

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
        self._learn_prior()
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
        return self._apply_bayes_rule(X, log_posterior)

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
        return self._apply_bayes_rule(X, posterior)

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
        best = self._apply_bayes_rule(X, best_classes)
        return self.classes_[best]

    def _apply_bayes_rule(self, X: Any, combine: Callable[..., np.ndarray]) -> np.ndarray:
        """``combine(log_likelihood, log_prior)``, a block of rows at a time."""
        X = self._read_queries(X)
        log_prior = np.asarray(self.class_log_prior_, np.float64)
        if log_prior.shape != self.classes_.shape:  # a user may have set it
            raise ValueError(f"The prior needs a number for each of {len(self.classes_)} classes.")
        parts = map_in_threads(
            lambda rows: combine(self._log_likelihood(X, rows), log_prior),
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
