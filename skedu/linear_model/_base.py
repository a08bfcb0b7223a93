"""Predicting with a fitted linear model: ``z = X w + b``."""

import warnings
from collections.abc import Callable
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skedu._core.base import Estimator
from skedu._core.features import Matrix, as_dense, check_features, require_finite
from skedu._core.threads import blocks, map_in_threads
from skedu.activations import sigmoid
from skedu.linear_model._rows import dot_each
from skedu.linear_model._used_columns import UsedColumns

_VALUES_PER_BLOCK = 2**19


class BaseLinearModel(Estimator):
    """A model whose scores are ``X @ coef_.T + intercept_``."""

    coef_: Any
    intercept_: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _check_features(self, X: ArrayLike, *, reset: bool) -> Matrix:
        """X without a copy. The caller looks for gaps, in a pass that it makes anyway."""
        return check_features(
            self,
            X,
            reset=reset,
            sparse_format="csr",
            keep_float32=True,
            order=None,
            check_finite=False,
        )

    def _narrowed(self, X: Matrix, coef: np.ndarray | None = None) -> tuple[Matrix, UsedColumns]:
        """X without the empty columns of wide sparse data, and the way back."""
        columns = UsedColumns.of(X, coef, seen={})
        if columns.kept is not None:
            require_finite(self, X)  # while an error can still name the caller's column
        return columns.narrow(X), columns

    def _dense_coef(self) -> np.ndarray:
        return np.asarray(as_dense(self.coef_))

    def _scores(self, X: ArrayLike) -> np.ndarray:
        if not self._is_ready_csr(X):
            X = self._check_features(X, reset=False)
        scores = _product(X, self._dense_coef().T)
        scores += self.intercept_
        if not np.isfinite(scores).all():
            self._refuse(X)
        return scores

    def _is_ready_csr(self, X: Any) -> bool:
        """A product needs no sorted indices, and sorting takes several times as long as it."""
        return (
            sparse.issparse(X)
            and (X.format, X.ndim, X.dtype.kind) == ("csr", 2, "f")
            and X.shape[0] > 0
            and X.shape[1] == getattr(self, "n_features_in_", None)
            and not hasattr(self, "feature_names_in_")
        )

    def _refuse(self, X: Matrix) -> NoReturn:
        """Say why something computed from X is not finite."""
        require_finite(self, X)
        raise ValueError("The data are so large or so small that float64 overflows. Rescale them.")

    def _warn_not_converged(self, cure: str = "Raise max_iter or tol.") -> None:
        warnings.warn(
            f"{type(self).__name__} stopped before it had converged. {cure}",
            ConvergenceWarning,
            stacklevel=2,
        )


def _product(X: Matrix, coef: np.ndarray) -> np.ndarray:
    """``X @ coef`` in float64, without a float64 copy of a large float32 X."""
    if sparse.issparse(X) or X.dtype == np.float64 or X.size <= _VALUES_PER_BLOCK:
        with np.errstate(over="ignore", invalid="ignore"):
            return X @ coef
    scores = np.empty((len(X), *coef.shape[1:]))

    def fill(rows: slice) -> None:
        if coef.size == X.shape[1] and X.flags.c_contiguous:
            dot_each(X[rows].ravel(), coef.astype(float).reshape(1, -1), scores[rows].ravel())
        else:
            scores[rows] = _product(X[rows].astype(float), coef)

    map_in_threads(fill, blocks(len(X), max(_VALUES_PER_BLOCK // X.shape[1], 16)))
    return scores


class BaseLinearRegressor(RegressorMixin, BaseLinearModel):
    """A linear model whose score is its prediction."""

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict ``X @ coef_.T + intercept_``.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to predict.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
            The predictions.
        """
        return self._scores(X)


class BaseSparsifiable(BaseLinearModel):
    """A linear model that an L1 penalty can leave with mostly zero coefficients."""

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse array, which makes a saved model with many zeros smaller."""
        check_is_fitted(self)
        self.coef_ = sparse.csr_array(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as a NumPy array again."""
        check_is_fitted(self)
        self.coef_ = self._dense_coef()
        return self


class BaseLinearClassifier(ClassifierMixin, BaseSparsifiable):
    """A linear model that predicts the class with the highest score."""

    classes_: np.ndarray

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Compute the scores ``X @ coef_.T + intercept_``.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to score.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, one score, which is positive for ``classes_[1]``.
        """
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the class with the highest score.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples,)
            One of `classes_` for each row.
        """
        winners = best_class(self.decision_function(X))
        return self.classes_.take(winners)


def best_class(scores: np.ndarray) -> np.ndarray:
    """The position of each row's class, from one score a row or one for each class."""
    return (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)


def probabilities(z: np.ndarray, of_scores: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The sigmoid of one score a row, or else `of_scores`, which gets a row for each class."""
    if z.ndim == 1:
        p = sigmoid(np.column_stack([-z, z]))
    else:  # NumPy is slow along short rows
        p = np.ascontiguousarray(of_scores(np.array(z.T, order="C")).T)
    return favour_best_class(p, z)


def favour_best_class(p: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Where probabilities round to a tie, add one last bit to that of the predicted class."""
    best = best_class(scores)
    rows = np.flatnonzero(best != (p[:, 1] > p[:, 0] if scores.ndim == 1 else p.argmax(axis=1)))
    p[rows, best[rows]] = np.nextafter(p[rows].max(axis=1), 1)
    return p


def split_penalty(penalty: str | None, alpha: float, l1_ratio: float | None) -> tuple[float, float]:
    """The strengths of the L2 and the L1 part of a penalty."""
    if penalty is None:
        return 0.0, 0.0
    if penalty == "elasticnet" and l1_ratio is None:
        raise ValueError("penalty='elasticnet' needs an l1_ratio.")
    share = {"l2": 0.0, "l1": 1.0}.get(penalty, l1_ratio or 0.0)
    return alpha * (1 - share), alpha * share
