"""Naive Bayes for categories."""

from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skedu._core.categories import Categories, apply_categories, learn_categories
from skedu._core.params import ARRAY_LIKE, NONE, integer, real
from skedu.naive_bayes._base import Batch
from skedu.naive_bayes._discrete import BaseDiscreteNB, smoothed_log_shares
from skedu.naive_bayes._tables import (
    Table,
    add_tables,
    count_categories,
    look_up,
    pad_table,
    stack_tables,
    unstack_tables,
)


class CategoricalNB(BaseDiscreteNB):
    r"""Naive Bayes for columns of labels.

    With :math:`N_{cjv}` the number of rows of class c that have the label v in column j,

    .. math::

        P(c \mid x) \propto P(c) \prod_j \theta_{c j x_j}, \qquad
        \theta_{cjv} = \frac{N_{cjv} + \alpha}{\sum_u (N_{cju} + \alpha)}.

    Labels may be text or any numbers, and need no encoding. A gap, or a label that was not seen in
    training, is no evidence: its column is left out of the product.

    Parameters
    ----------
    alpha : float, default=1.0
        The count that every category starts with.
    force_alpha : bool, default=True
        If False, an `alpha` under 1e-10 is raised to that.
    fit_prior : bool, default=True
        Whether the prior is each class's share of the rows, or else uniform.
    class_prior : array-like of shape (n_classes,), default=None
        A prior to use in place of either.
    min_categories : int or array-like of shape (n_features,), default=None
        The fewest categories that a column has. In a column of numbers, those that were not seen
        are the lowest unused of the codes 0, 1, 2, ...

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    class_count_ : ndarray of shape (n_classes,)
        The total weight of each class's rows.
    class_log_prior_ : ndarray of shape (n_classes,)
        The logarithm of each class's prior probability.
    categories_ : list of ndarray
        Each column's sorted labels.
    n_categories_ : ndarray of shape (n_features,)
        How many categories each column has, including any that `min_categories` adds.
    category_count_ : list of ndarray of shape (n_classes, n_categories)
        For each column, the weighted counts, in the order of `categories_`.
    feature_log_prob_ : list of ndarray of shape (n_classes, n_categories)
        For each column, the logarithm of each category's probability in each class.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had names that are all text.

    Examples
    --------
    >>> from skedu.naive_bayes import CategoricalNB
    >>> weather = [["sun", "calm"], ["sun", "windy"], ["rain", "windy"], ["rain", "windy"]]
    >>> model = CategoricalNB().fit(weather, ["play", "play", "stay", "stay"])
    >>> model.predict_proba([["sun", "stormy"]])  # "stormy" is new, so "sun" alone decides
    array([[0.75, 0.25]])
    """

    _rules = {
        **BaseDiscreteNB._rules,
        "alpha": real(at_least=0),
        "min_categories": integer(at_least=1) | ARRAY_LIKE | NONE,
    }

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        min_categories: Any = None,
    ) -> None:
        super().__init__(
            alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior
        )
        self.min_categories = min_categories

    @property
    def feature_log_prob_(self) -> list[np.ndarray]:
        """``log theta`` for each categorical column."""
        return unstack_tables(*self._stacked)

    def _read_training_rows(self, X: Any, *, reset: bool) -> tuple[np.ndarray, Categories]:
        return learn_categories(self, X, "all", reset=reset)

    def _read_queries(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return apply_categories(self, X, self.categories_)

    def _learn(self, batch: Batch) -> None:
        tables = count_categories(batch, np.arange(self.n_features_in_))
        if not batch.is_first:
            earlier = map(Table, self.categories_, self.category_count_)
            tables = list(map(add_tables, earlier, tables))
        tables = list(map(pad_table, tables, self._checked_min_categories()))

        alpha = self._checked_alpha()
        self.categories_: Categories = [table.categories for table in tables]
        self.category_count_: list[np.ndarray] = [table.counts for table in tables]
        self.n_categories_ = np.array([table.counts.shape[1] for table in tables])
        log_shares = [smoothed_log_shares(table.counts, alpha) for table in tables]
        self._stacked = stack_tables(log_shares, batch.n_classes)

    def _log_likelihood(self, X: np.ndarray, rows: slice) -> np.ndarray:
        return look_up(X[rows], np.arange(self.n_features_in_), *self._stacked)

    def _checked_min_categories(self) -> np.ndarray:
        fewest = np.asarray(0 if self.min_categories is None else self.min_categories)
        if fewest.dtype.kind not in "iu" or fewest.shape not in ((), (self.n_features_in_,)):
            raise ValueError(
                "'min_categories' must be an integer, or one for each of the "
                f"{self.n_features_in_} features. Got {self.min_categories!r}."
            )
        return np.broadcast_to(fewest, self.n_features_in_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags
