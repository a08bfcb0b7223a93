"""A network as a classifier: labels in, probabilities out."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import log_expit
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from skedu._core.features import as_dense
from skedu._core.params import CLASS_WEIGHT, one_of
from skedu._core.progress import iterative_fit_method
from skedu._core.targets import (
    encode_known_labels,
    encode_labels,
    partial_fit_classes,
    target_array,
)
from skedu._core.weights import class_weights
from skedu.neural_network._base import BaseNetwork
from skedu.neural_network._outputs import Logistic, Softmax, SquaredLogistic
from skedu.neural_network._settings import learns_in_steps


@dataclass(kw_only=True, repr=False, eq=False)
class BaseNetworkClassifier(ClassifierMixin, BaseNetwork):
    """One sigmoid output for two classes, a softmax for more, and a sigmoid for each label."""

    loss: str = "log_loss"
    class_weight: Any = None

    _task_rules = {"loss": one_of("log_loss", "squared_error"), "class_weight": CLASS_WEIGHT}

    @available_if(learns_in_steps)
    @iterative_fit_method
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """Train for one more epoch, on these rows.

        Parameters
        ----------
        X : array-like
            The inputs, as for `fit`.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            The labels.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of k counts as k copies of the row.
        classes : array-like, optional
            Every class that any call will show. The first call needs it.

        Returns
        -------
        self
            The estimator.
        """
        if self.class_weight == "balanced":
            raise ValueError(
                "class_weight='balanced' needs all the rows, which partial_fit does not see. Pass "
                "a dict, such as one made with sklearn.utils.compute_class_weight."
            )
        return self._fit(X, y, sample_weight, classes=classes, partial=True)

    def predict(self, X: Any) -> np.ndarray:
        """Predict the most probable class, or every label whose probability is over one half.

        Parameters
        ----------
        X : array-like
            The inputs, as for `fit`.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_labels)
            The classes, or 0 and 1 for each label.
        """
        choice = self._choose(self._scores(X))
        return choice if self._multilabel else self.classes_[choice]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the probability of each class, or of each label.

        Parameters
        ----------
        X : array-like
            The inputs, as for `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`. A row sums to 1, unless there are several labels a row.
        """
        z, output = self._scores(X), self._output()
        if self._multilabel or isinstance(output, Softmax):
            return output.predict(z)
        if self.n_outputs_ == 1:  # sigmoid(-z) and sigmoid(z)
            return output.predict(z * [-1, 1])
        return np.exp(output.log_shares(z))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Predict the logarithm of `predict_proba`, which stays finite where that rounds to 0.

        Parameters
        ----------
        X : array-like
            The inputs, as for `fit`.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        z = self._scores(X)
        if self._multilabel:
            return log_expit(z)
        return log_expit(z * [-1, 1]) if len(self.classes_) == 2 else self._output().log_shares(z)

    def _choose(self, z: np.ndarray) -> np.ndarray:
        """The positions of the predicted classes, or 0 and 1 for each label."""
        if self._multilabel:
            return (z > 0).astype(np.int64)
        if len(self.classes_) == 2:
            return (z[:, 0] > 0).astype(np.intp)
        if self.out_activation_ == "logistic":  # sigmoids that round to 1 are tied
            z = np.exp(self._output().log_shares(z))
        return z.argmax(axis=1)

    def _output(self) -> Logistic | Softmax:
        if self.out_activation_ == "softmax":
            return Softmax()
        return SquaredLogistic() if self.loss == "squared_error" else Logistic()

    def _learn_target(
        self, y: Any, n_rows: int, classes: Any, first: bool, partial: bool
    ) -> np.ndarray:
        y = self._label_array(y, n_rows)
        if y.ndim == 2:
            classes = np.arange(y.shape[1])
        else:
            classes = partial_fit_classes(self, classes) if partial else encode_labels(y)[0]
        if first:
            self.classes_, self._multilabel = classes, y.ndim == 2
            is_binary = len(classes) == 2 and not self._multilabel
            has_sigmoids = is_binary or self._multilabel or self.loss == "squared_error"
            self.n_outputs_ = 1 if is_binary else len(classes)
            self.out_activation_ = "logistic" if has_sigmoids and len(classes) > 1 else "softmax"
        elif not np.array_equal(classes, self.classes_):
            raise ValueError(
                "warm_start can only be used where `y` has the same classes as in the previous "
                f"call to fit. It had {self.classes_}, and now has {classes}."
            )
        return self._check_target(y, n_rows)

    def _label_array(self, y: Any, n_rows: int) -> np.ndarray:
        y = target_array(self, as_dense(y), n_rows, multi_output=True)
        return target_array(self, y, n_rows) if y.shape[1:] == (1,) else y

    def _check_target(self, y: Any, n_rows: int) -> np.ndarray:
        """Class numbers for a softmax, and a column of 0 and 1 for each sigmoid."""
        y = self._label_array(y, n_rows)
        expected = (n_rows, self.n_outputs_) if self._multilabel else (n_rows,)
        if y.shape != expected:
            raise ValueError(f"y should have shape {expected}, as before, but has {y.shape}.")
        if self._multilabel:
            values, codes = encode_labels(y.ravel())
            if not set(values.tolist()) <= {0, 1}:
                raise ValueError(
                    "Several columns of y are labels, which must be 0 or 1. For several multiclass "
                    "targets use sklearn.multioutput.MultiOutputClassifier."
                )
            return (values == 1)[codes].reshape(y.shape).astype(np.float64)
        codes = encode_known_labels(y, self.classes_)
        if self.out_activation_ == "softmax":
            return codes
        one_hot = codes[:, None] == np.arange(len(self.classes_))
        return one_hot[:, -self.n_outputs_ :].astype(np.float64)  # of two classes, the second

    def _strata(self, target: np.ndarray) -> np.ndarray | None:
        """The class numbers again, unless there are several labels a row."""
        if self._multilabel:
            return None
        if target.ndim == 1:
            return target
        return target[:, 0].astype(np.intp) if self.n_outputs_ == 1 else target.argmax(axis=1)

    def _row_weights(self, target: np.ndarray, sample_weight: Any) -> np.ndarray:
        weight = super()._row_weights(target, sample_weight)
        if self.class_weight is None:
            return weight
        if (codes := self._strata(target)) is None:
            raise ValueError("class_weight needs one class a row. For labels, use sample_weight.")
        return weight * class_weights(self.class_weight, self.classes_, codes, weight)[codes]

    def _standard_target(self, target: np.ndarray, dtype: np.dtype) -> np.ndarray:
        return target if target.ndim == 1 else target.astype(dtype)

    def _validation_score(self, target: np.ndarray, z: np.ndarray, share: np.ndarray) -> float:
        choice, codes = self._choose(z), self._strata(target)
        right = (choice == target).all(axis=1) if codes is None else choice == codes
        # Rounded, so that equally many right answers tie whichever rows they are.
        return round(float(share @ right / share.sum()), 12)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
