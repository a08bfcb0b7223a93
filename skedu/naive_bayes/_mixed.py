"""Naive Bayes for a raw table: numbers, categories and gaps."""

from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skedu._core.categories import (
    CATEGORICAL_FEATURES,
    Categories,
    apply_categories,
    learn_categories,
)
from skedu._core.params import real
from skedu.naive_bayes._base import Batch
from skedu.naive_bayes._discrete import smoothed_log_shares
from skedu.naive_bayes._gaussian import BaseGaussianNB
from skedu.naive_bayes._normal import log_density
from skedu.naive_bayes._tables import (
    Table,
    add_tables,
    count_categories,
    look_up,
    stack_tables,
    unstack_tables,
)


class MixedNB(BaseGaussianNB):
    r"""Naive Bayes that gives each column the likelihood that suits its type.

    .. math::

        P(c \mid x) \propto P(c)
        \prod_{j \text{ numeric}} \mathcal{N}(x_j; \theta_{cj}, \sigma_{cj}^2)
        \prod_{j \text{ categorical}} P(x_j \mid c)

    The factors are those of :class:`GaussianNB` and :class:`CategoricalNB`. A gap or an unseen
    category is no evidence: its column is left out of the product.

    Parameters
    ----------
    categorical_features : "from_dtype", array-like or None, default="from_dtype"
        The columns that hold labels, as names, indices or a mask. "from_dtype" takes those that
        hold categories, text or booleans.
    alpha : float, default=1.0
        The count that every category starts with.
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
    theta_ : ndarray of shape (n_classes, n_numeric)
        The means.
    var_ : ndarray of shape (n_classes, n_numeric)
        The variances, with `epsilon_` added.
    epsilon_ : ndarray of shape (n_numeric,)
        What was added to each column's variances.
    is_categorical_ : ndarray of shape (n_features,)
        Which columns hold labels. The others, in order, are the numeric ones.
    categories_ : list of length n_features
        Each column's sorted labels, or `None` for a numeric column.
    category_count_ : list of ndarray of shape (n_classes, n_categories)
        For each categorical column, the weighted counts.
    feature_log_prob_ : list of ndarray of shape (n_classes, n_categories)
        For each categorical column, the logarithm of each category's probability in each class.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had names that are all text.

    Examples
    --------
    >>> from skedu.naive_bayes import MixedNB
    >>> X = [["sun", 24.0], ["sun", 20.0], ["rain", 12.0], ["rain", None], [None, 16.0]]
    >>> model = MixedNB().fit(X, ["play", "play", "stay", "stay", "stay"])
    >>> model.predict([["rain", 23.0], ["rain", None]]).tolist()
    ['play', 'stay']
    >>> model.column_contributions([["rain", 23.0]]).round(1)
    array([[[ -1.4,  -0.3],
            [ -1.7, -11.7]]])
    """

    _rules = {
        **BaseGaussianNB._rules,
        "categorical_features": CATEGORICAL_FEATURES,
        "alpha": real(at_least=0),
    }

    def __init__(
        self,
        *,
        categorical_features: Any = "from_dtype",
        alpha: float = 1.0,
        priors: Any = None,
        var_smoothing: float = 1e-9,
    ) -> None:
        super().__init__(priors=priors, var_smoothing=var_smoothing)
        self.categorical_features = categorical_features
        self.alpha = alpha

    def column_contributions(self, X: Any) -> np.ndarray:
        """Compute each column's evidence, ``log P(x_j | c)``, which is 0 for a gap.

        The sum over the columns, plus `class_log_prior_`, is `predict_joint_log_proba`. The
        difference between two classes is what a column adds to the log-odds between them.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_features, n_classes)
            The log-likelihoods, in the order of the columns and of `classes_`.
        """
        X = self._read_queries(X)
        numeric, categorical = self._columns_by_type()
        terms, (stacked, starts) = self._density_terms(), self._stacked
        contributions = np.empty((*X.shape, len(self.classes_)))
        for k, j in enumerate(numeric):
            one_column = (term.take([k], axis=1) for term in terms)
            contributions[:, j] = log_density(X.take([j], axis=1), *one_column)
        for k, j in enumerate(categorical):
            contributions[:, j] = look_up(X, categorical[k : k + 1], stacked, starts[k:])
        return contributions

    @property
    def feature_log_prob_(self) -> list[np.ndarray]:
        """``log theta`` for each categorical column."""
        return unstack_tables(*self._stacked)

    def _read_training_rows(self, X: Any, *, reset: bool) -> tuple[np.ndarray, Categories]:
        which = self.categorical_features if reset else self.is_categorical_
        return learn_categories(self, X, which, reset=reset)

    def _read_queries(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return apply_categories(self, X, self.categories_)

    def _learn(self, batch: Batch) -> None:
        self.is_categorical_ = np.array([labels is not None for labels in batch.categories])
        numeric, categorical = self._columns_by_type()
        self._learn_gaussians(batch, numeric, lambda rows: batch.X[rows].take(numeric, axis=1))

        tables = count_categories(batch, categorical)
        if not batch.is_first:
            earlier = map(Table, (self.categories_[j] for j in categorical), self.category_count_)
            tables = list(map(add_tables, earlier, tables))
        self.categories_: Categories = [None] * self.n_features_in_
        for j, table in zip(categorical, tables, strict=True):
            self.categories_[j] = table.categories
        self.category_count_: list[np.ndarray] = [table.counts for table in tables]
        log_shares = [smoothed_log_shares(table.counts, self.alpha) for table in tables]
        self._stacked = stack_tables(log_shares, batch.n_classes)

    def _log_likelihood(self, X: np.ndarray, rows: slice) -> np.ndarray:
        numeric, categorical = self._columns_by_type()
        of_numbers = log_density(X[rows].take(numeric, axis=1), *self._density_terms())
        return of_numbers + look_up(X[rows], categorical, *self._stacked)

    def _columns_by_type(self) -> tuple[np.ndarray, np.ndarray]:
        return np.flatnonzero(~self.is_categorical_), np.flatnonzero(self.is_categorical_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags
