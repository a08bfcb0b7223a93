"""Predicting with a fitted linear model: ``z = X w + b``."""

import warnings
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skedu._core.base import Estimator
from skedu._core.features import Matrix, as_dense, check_features, check_layout, require_finite
from skedu._core.threads import map_in_threads
from skedu.linear_model._blocks import take_rows
from skedu.linear_model._scores import OfScores, add_intercept, best_class, blocks_to_score, product
from skedu.linear_model._used_columns import UsedColumns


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

    def _scores(self, X: ArrayLike, then: OfScores | None = None) -> np.ndarray:
        """The scores z, or ``then(z)`` for a function that treats each row by itself."""
        if sparse.issparse(X):  # a product needs no sorted indices
            features = check_layout(self, X, reset=False, takes_sparse=True)
            coef = np.ascontiguousarray(self._dense_coef().T)  # or SciPy copies it for each block
        else:
            features, coef = self._check_features(X, reset=False), self._dense_coef().T

        def of_rows(rows: Matrix, out: np.ndarray | None = None) -> np.ndarray:
            # NumPy is slow along short rows, so `then` gets each class's scores together.
            z = product(rows, coef, order="F" if then else "C", out=None if then else out)
            if not add_intercept(z, self.intercept_):
                self._refuse(rows)
            return then(z) if then else z

        parts = blocks_to_score(features, coef.size // len(coef))
        if len(parts) == 1:
            return np.ascontiguousarray(of_rows(features))
        sample = (then or np.asarray)(np.zeros((1, *coef.shape[1:])))
        result = np.empty((features.shape[0], *sample.shape[1:]), sample.dtype)

        def fill(rows: slice) -> None:
            out = result[rows]
            out[...] = of_rows(take_rows(features, rows), out)  # free if it is `out` already

        map_in_threads(fill, parts)
        return result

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
        z = self._scores(X)
        return z[:, 0] if z.shape[1] == 1 else z

    def _of_scores(self, X: ArrayLike, function: OfScores) -> np.ndarray:
        """``function(decision_function(X))``, for one that treats each row by itself."""
        return self._scores(X, lambda z: function(z[:, 0] if z.shape[1] == 1 else z))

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
        winners = self._of_scores(X, best_class)
        return self.classes_.take(winners)


def split_penalty(penalty: str | None, alpha: float, l1_ratio: float | None) -> tuple[float, float]:
    """The strengths of the L2 and the L1 part of a penalty."""
    if penalty is None:
        return 0.0, 0.0
    if penalty == "elasticnet" and l1_ratio is None:
        raise ValueError("penalty='elasticnet' needs an l1_ratio.")
    share = {"l2": 0.0, "l1": 1.0}.get(penalty, l1_ratio or 0.0)
    return alpha * (1 - share), alpha * share
