"""Classifying by descent: one output for two classes, or one for each class against the rest."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from skedu._core.features import Matrix
from skedu._core.progress import Progress, iterative_fit_method
from skedu._core.targets import (
    check_labels,
    encode_known_labels,
    partial_fit_classes,
    require_two_classes,
    target_array,
)
from skedu._core.weights import check_sample_weight, class_weights
from skedu.activations import sigmoid
from skedu.linear_model._base import BaseLinearClassifier
from skedu.linear_model._descent_estimator import BaseDescent
from skedu.linear_model._scores import probabilities
from skedu.linear_model._visits import Task


class BaseDescentClassifier(BaseLinearClassifier, BaseDescent):
    """Turns labels into targets for `BaseDescent`."""

    class_weight: dict | str | None

    @iterative_fit_method
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        coef_init: ArrayLike | None = None,
        intercept_init: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Descend until the loss levels off, or for `max_iter` passes.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their labels.
        coef_init : array-like of the shape of `coef_`, default=None
            The weights to start from.
        intercept_init : array-like of the shape of `intercept_`, default=None
            The intercepts to start from.
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each row counts.

        Returns
        -------
        self
            The fitted model.
        """
        features = self._check_features(X, reset=True)
        self.classes_, codes = check_labels(self, y, features.shape[0])
        task = self._task(features, codes, sample_weight)
        require_two_classes(self, int(np.count_nonzero(np.bincount(codes, task.weight))))
        progress = Progress(
            self, X, y, total=self.max_iter, sample_weight=sample_weight, task_name="epoch"
        )
        self._fit(task, progress, coef_init, intercept_init)
        return self

    @iterative_fit_method
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Make one pass over a chunk of rows, going on from the last call.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their labels.
        classes : array-like of shape (n_classes,), default=None
            All labels that will ever occur. The first call needs them.
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each row counts.

        Returns
        -------
        self
            The fitted model.
        """
        if self.class_weight == "balanced":
            raise ValueError(
                "class_weight='balanced' needs all labels at once. For partial_fit, pass a dict, "
                "as from sklearn.utils.class_weight.compute_class_weight on a large sample."
            )
        features = self._check_features(X, reset=not hasattr(self, "classes_"))
        self.classes_ = partial_fit_classes(self, classes)
        require_two_classes(self, len(self.classes_))
        codes = encode_known_labels(target_array(self, y, features.shape[0]), self.classes_)
        task = self._task(features, codes, sample_weight)
        progress = Progress(
            self, X, y, total=1, sample_weight=sample_weight, task_name="epoch", resume=True
        )
        self._partial_fit(task, progress)
        return self

    def _task(self, X: Matrix, codes: np.ndarray, sample_weight: ArrayLike | None) -> Task:
        weight = check_sample_weight(sample_weight, len(codes))
        factor = class_weights(self.class_weight, self.classes_, codes, weight)[codes]
        if len(self.classes_) == 2:
            return Task(X, np.array([self._negative, 1.0])[codes], weight, 1, codes, factor)
        return Task(X, codes.astype(np.float64), weight, len(self.classes_), codes, factor)


def sigmoid_probabilities(z: np.ndarray) -> np.ndarray:
    """The sigmoid of one score, or those of each class's scaled to sum to 1."""

    def shares(z: np.ndarray) -> np.ndarray:
        # Below -40 a sigmoid is an exponential: a shift keeps the proportions and stops underflow.
        highest = z.max(axis=0)
        if (is_low := highest < -40).any():
            z[:, is_low] = z[:, is_low] - highest[is_low] - 40
        p = sigmoid(z, out=z)
        return np.divide(p, p.sum(axis=0), out=p)

    return probabilities(z, shares)
