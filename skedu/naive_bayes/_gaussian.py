"""Naive Bayes for measurements."""

from collections.abc import Callable
from typing import Any

import numpy as np

from skedu._core.categories import Categories
from skedu._core.columns import column_name
from skedu._core.features import as_matrix, check_layout
from skedu._core.params import ARRAY_LIKE, NONE, real
from skedu._core.probabilities import logarithm
from skedu._core.threads import map_in_threads
from skedu.naive_bayes import _normal
from skedu.naive_bayes._base import BaseNaiveBayes, Batch
from skedu.naive_bayes._discrete import read_only
from skedu.naive_bayes._rows import cached_blocks, dense_rows

_SMALLEST_SPREAD = 1e-155  # below it, a variance loses its digits to underflow


class BaseGaussianNB(BaseNaiveBayes):
    """The prior and the Gaussian columns of `GaussianNB` and `MixedNB`."""

    _rules = {"priors": ARRAY_LIKE | NONE, "var_smoothing": real(at_least=0)}

    def __init__(self, *, priors: Any = None, var_smoothing: float = 1e-9) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing

    @property
    def class_log_prior_(self) -> np.ndarray:
        """The logarithm of `class_prior_`, which a user may have changed."""
        return read_only(logarithm(np.asarray(self.class_prior_, np.float64)))

    def _learn_prior(self) -> None:
        if self.priors is None:
            self.class_prior_ = self.class_count_ / self.class_count_.sum()
        else:
            self.class_prior_ = self._given_prior("priors")
            if not np.isclose(self.class_prior_.sum(), 1):
                raise ValueError(f"The sum of the priors should be 1, but priors={self.priors}.")

    def _learn_gaussians(
        self, batch: Batch, columns: np.ndarray, read: Callable[[slice], np.ndarray]
    ) -> None:
        """Update the means and variances; ``read(rows)`` gives those rows of the `columns`."""
        parts = map_in_threads(
            lambda rows: _normal.class_moments(
                read(rows), batch.labels[rows], batch.weight[rows], batch.n_classes
            ),
            cached_blocks(batch.X, table_size=5 * batch.n_classes * len(columns)),
        )
        if not batch.is_first:
            parts.append(_normal.ClassMoments(*self._moments))
        by_class = _normal.merge(parts)
        overall = _normal.pool(by_class)
        self._refuse_extreme_units(overall, columns)

        # A class without a value in some column is taken to be like the others there.
        seen = by_class.weight > 0
        self.epsilon_ = _normal.smoothing(by_class, overall, self.var_smoothing)
        self.theta_ = np.where(seen, by_class.mean, overall.mean)
        self.var_ = np.where(seen, by_class.variance, overall.variance)
        self.var_ += self.epsilon_
        self._varies = overall.low < overall.high
        self._moments: tuple = tuple(by_class)

    def _refuse_extreme_units(self, overall: _normal.ClassMoments, columns: np.ndarray) -> None:
        spread = _normal.half_range(overall)
        extreme = ~np.isfinite(overall.variance) | ((spread > 0) & (spread < _SMALLEST_SPREAD))
        if extreme.any():
            raise ValueError(
                f"The variance of {column_name(self, columns[extreme][0])} is too large or too "
                "small for float64. Rescale that column."
            )

    def _density_terms(self) -> tuple:
        shape = len(self.classes_), len(self._varies)
        if not self.theta_.shape == self.var_.shape == shape:  # a user may have set them
            raise ValueError(f"theta_ and var_ must have the shape {shape}.")
        return _normal.density_terms(self.theta_, self.var_, self._varies)


class GaussianNB(BaseGaussianNB):
    r"""Naive Bayes with a normal distribution for each class in each column.

    .. math::

        P(c \mid x) \propto P(c) \prod_j \frac{1}{\sqrt{2 \pi \sigma_{cj}^2}}
        \exp\left(-\frac{(x_j - \theta_{cj})^2}{2 \sigma_{cj}^2}\right)

    The columns need no scaling. One that is constant in training is no evidence.

    Parameters
    ----------
    priors : array-like of shape (n_classes,), default=None
        The classes' prior probabilities. `None` takes their shares of the rows.
    var_smoothing : float, default=1e-9
        Each variance grows by this share of the widest column's variance, within a limit that
        its own column's range sets (see :ref:`gaussian-smoothing`).

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    class_count_ : ndarray of shape (n_classes,)
        The total weight of each class's rows.
    class_log_prior_ : ndarray of shape (n_classes,)
        The logarithm of each class's prior probability.
    class_prior_ : ndarray of shape (n_classes,)
        Each class's prior probability.
    theta_ : ndarray of shape (n_classes, n_features)
        The means.
    var_ : ndarray of shape (n_classes, n_features)
        The variances, with `epsilon_` added.
    epsilon_ : ndarray of shape (n_features,)
        What was added to each column's variances.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had names that are all text.

    Examples
    --------
    >>> from skedu.naive_bayes import GaussianNB
    >>> model = GaussianNB().fit([[160], [170], [180], [190]], ["short", "short", "tall", "tall"])
    >>> model.theta_.ravel()
    array([165., 185.])
    >>> model.predict_proba([[176]]).round(2)
    array([[0.31, 0.69]])
    """

    def _read_training_rows(self, X: Any, *, reset: bool) -> tuple[np.ndarray, Categories]:
        return check_layout(self, X, reset=reset), []

    def _read_queries(self, X: Any) -> np.ndarray:
        return check_layout(self, X, reset=False)

    def _learn(self, batch: Batch) -> None:
        columns = np.arange(self.n_features_in_)
        self._learn_gaussians(batch, columns, lambda rows: dense_rows(self, batch.X, rows))
        if np.abs(self.theta_).max() > 2**52:
            as_matrix(self, batch.X)  # refuses integers that have become equal as floats

    def _log_likelihood(self, X: np.ndarray, rows: slice) -> np.ndarray:
        return _normal.log_density(dense_rows(self, X, rows), *self._density_terms())
