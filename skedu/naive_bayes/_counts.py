"""Naive Bayes for words: how often each occurs, or whether it does. Both models are linear."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import Tags

from skedu._core.categories import Categories
from skedu._core.columns import column_name
from skedu._core.features import Matrix, check_layout
from skedu._core.jit import jit
from skedu._core.params import NONE, real
from skedu._core.threads import map_in_threads, row_blocks
from skedu.naive_bayes._base import Batch
from skedu.naive_bayes._discrete import BaseDiscreteNB, read_only, smoothed_log_shares
from skedu.naive_bayes._rows import cached_blocks
from skedu.naive_bayes._sums import has_repeated_entries, multiply, sum_by_class

_SHARES_PER_BLOCK = 2**16


class BaseCountNB(BaseDiscreteNB):
    """Counts each word in each class; the log-likelihood is ``x @ slopes + intercepts``."""

    #: A row for each word, and a column for each class, or two (see `_without_infinity`).
    _slopes: np.ndarray
    _intercepts: np.ndarray | None = None

    def _threshold(self) -> float | None:
        """The value above which a word counts as present, or None to count it as it stands."""
        return None

    def _read(self, X: Any, *, reset: bool) -> Matrix:
        X = check_layout(self, X, reset=reset, takes_sparse=True)
        return X.astype(np.float64) if X.dtype.itemsize > 8 else X  # Numba has no long double

    def _read_training_rows(self, X: Any, *, reset: bool) -> tuple[Matrix, Categories]:
        return self._read(X, reset=reset), []

    def _read_queries(self, X: Any) -> Matrix:
        return self._read(X, reset=False)

    def _count_words(self, batch: Batch, largest: float) -> None:
        """Add the batch to `feature_count_`. Unless binarised, values run from 0 to `largest`."""
        X, threshold = batch.X, self._threshold()

        def count_block(rows: slice) -> np.ndarray:
            sums = sum_by_class(self, batch, rows, threshold)
            if threshold is None:
                self._check_range(X, rows, largest)
            return sums

        counts, *others = map_in_threads(
            count_block, cached_blocks(X, table_size=batch.n_classes * X.shape[1])
        )
        if not batch.is_first:
            others.append(self.feature_count_)
        for other in others:
            counts += other
        self.feature_count_: np.ndarray = counts

    def _check_range(self, X: Matrix, rows: slice, largest: float) -> None:
        values = (
            X.data[X.indptr[rows.start] : X.indptr[rows.stop]] if sparse.issparse(X) else X[rows]
        )
        # A sparse cell may be stored in parts, of which only the sum has to be a count.
        if values.min(initial=0) < 0 and len(columns := (X[rows] < 0).nonzero()[1]):
            column = column_name(self, columns[0])
            raise ValueError(
                f"Negative values in data passed to {type(self).__name__}, in {column}. It needs "
                "counts; for measurements, use GaussianNB."
            )
        if largest < np.inf and values.max(initial=0) > largest:
            raise ValueError("With binarize=None, X must lie between 0 and 1. Set a threshold.")

    def _log_likelihood(self, X: Matrix, rows: slice) -> np.ndarray:
        outputs = multiply(self, X, rows, self._threshold(), self._slopes)
        if self._intercepts is not None:
            outputs += self._intercepts
        if outputs.shape[1] == len(self.classes_):
            return outputs
        log_likelihood, n_impossible = np.hsplit(outputs, 2)
        return np.where(n_impossible > 0, -np.inf, log_likelihood)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.poor_score = True  # on measurements, which are not what it models
        return tags


class MultinomialNB(BaseCountNB):
    r"""Naive Bayes for counts, such as those of the words in a message.

    Each class draws its words from a distribution of its own. With :math:`N_{cj}` the count of
    word j in class c,

    .. math::

        P(c \mid x) \propto P(c) \prod_j \theta_{cj}^{x_j}, \qquad
        \theta_{cj} = \frac{N_{cj} + \alpha}{\sum_k (N_{ck} + \alpha)}.

    X may be sparse, and may hold fractions such as tf-idf.

    Parameters
    ----------
    alpha : float or array-like of shape (n_features,), default=1.0
        The count that every word starts with. With 0, one unseen word rules a class out.
    force_alpha : bool, default=True
        If False, an `alpha` under 1e-10 is raised to that.
    fit_prior : bool, default=True
        Whether the prior is each class's share of the rows, or else uniform.
    class_prior : array-like of shape (n_classes,), default=None
        A prior to use in place of either.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    class_count_ : ndarray of shape (n_classes,)
        The total weight of each class's rows.
    class_log_prior_ : ndarray of shape (n_classes,)
        The logarithm of each class's prior probability.
    feature_count_ : ndarray of shape (n_classes, n_features)
        The weighted count of each word in each class.
    feature_log_prob_ : ndarray of shape (n_classes, n_features)
        The logarithm of each word's probability in each class.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had names that are all text.

    Examples
    --------
    >>> from skedu.naive_bayes import MultinomialNB
    >>> model = MultinomialNB().fit([[3, 0], [1, 2]], ["spam", "ham"])  # "prize", "lunch"
    >>> model.predict_proba([[2, 0]])
    array([[0.2, 0.8]])
    """

    @property
    def feature_log_prob_(self) -> np.ndarray:
        """``log theta``, from the slopes."""
        log_shares, is_impossible = np.split(self._slopes.T, [len(self.classes_)])
        return read_only(
            np.where(is_impossible, -np.inf, log_shares) if len(is_impossible) else log_shares
        )

    def _learn(self, batch: Batch) -> None:
        self._count_words(batch, largest=np.inf)
        slopes = smoothed_log_shares(self.feature_count_, self._checked_alpha())
        slopes = _without_infinity(slopes) if slopes.min() == -np.inf else slopes
        self._slopes = np.ascontiguousarray(slopes.T)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


class BernoulliNB(BaseCountNB):
    r"""Naive Bayes for yes-or-no columns, in which an absent word is evidence too.

    With :math:`N_c` rows in class c, of which :math:`N_{cj}` have word j,

    .. math::

        P(c \mid x) \propto P(c) \prod_j \theta_{cj}^{x_j} (1 - \theta_{cj})^{1 - x_j}, \qquad
        \theta_{cj} = \frac{N_{cj} + \alpha}{N_c + 2 \alpha}.

    X may be sparse.

    Parameters
    ----------
    alpha : float or array-like of shape (n_features,), default=1.0
        The count that both "present" and "absent" start with.
    force_alpha : bool, default=True
        If False, an `alpha` under 1e-10 is raised to that.
    binarize : float or None, default=0.0
        Values above this count as 1 and the rest as 0. With `None`, X already holds 0 and 1.
    fit_prior : bool, default=True
        Whether the prior is each class's share of the rows, or else uniform.
    class_prior : array-like of shape (n_classes,), default=None
        A prior to use in place of either.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    class_count_ : ndarray of shape (n_classes,)
        The total weight of each class's rows.
    class_log_prior_ : ndarray of shape (n_classes,)
        The logarithm of each class's prior probability.
    feature_count_ : ndarray of shape (n_classes, n_features)
        The weight of the rows in each class that have each word.
    feature_log_prob_ : ndarray of shape (n_classes, n_features)
        The logarithm of the probability that a row of each class has each word.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had names that are all text.

    Examples
    --------
    >>> from skedu.naive_bayes import BernoulliNB
    >>> model = BernoulliNB().fit([[1, 0], [0, 1]], ["spam", "ham"])  # "prize", "lunch"
    >>> model.predict_proba([[1, 0]])
    array([[0.2, 0.8]])
    """

    _rules = {**BaseCountNB._rules, "binarize": real(at_least=0) | NONE}

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: Any = None,
    ) -> None:
        super().__init__(
            alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior
        )
        self.binarize = binarize

    @property
    def feature_log_prob_(self) -> np.ndarray:
        """``log theta``. Predictions do not need it, so it is computed when asked for."""
        return read_only(self._log_shares(slice(None))[0])

    def _learn(self, batch: Batch) -> None:
        """``x log theta + (1 - x) log(1 - theta)`` is a line in x: find its slope and intercept."""
        self._count_words(batch, largest=1)
        self._alpha = np.full(self.n_features_in_, self._checked_alpha())
        theta_can_be_0 = self._alpha.min() / (self.class_count_.max() + 1) == 0
        self._slopes = np.empty((self.n_features_in_, batch.n_classes * (1 + theta_can_be_0)))

        def learn_block(words: slice) -> np.ndarray:
            present, absent = self._log_shares(words)
            if theta_can_be_0:
                present, absent = _without_infinity(present), _without_infinity(absent)
            present -= absent
            self._slopes[words] = present.T
            return absent.sum(axis=1)

        parts = map_in_threads(learn_block, row_blocks(self._slopes, _SHARES_PER_BLOCK))
        self._intercepts = np.sum(parts, axis=0)

    def _log_shares(self, words: slice) -> np.ndarray:
        """``log theta`` and ``log(1 - theta)`` for each class and some of the words."""
        counts = np.ascontiguousarray(self.feature_count_[:, words])
        shares = _smoothed_shares(counts, self.class_count_, self._alpha[words])
        with np.errstate(divide="ignore"):
            return np.log(shares, out=shares)

    def _threshold(self) -> float | None:
        return None if self.binarize is None else float(self.binarize)

    def _read(self, X: Any, *, reset: bool) -> Matrix:
        X = super()._read(X, reset=reset)
        if (
            sparse.issparse(X)
            and not X.has_canonical_format
            and has_repeated_entries(X.indices, X.indptr, X.shape[1])
        ):
            X = X.copy()
            X.sum_duplicates()  # the threshold applies to a cell, not to each of its parts
        return X


def _without_infinity(log_shares: np.ndarray) -> np.ndarray:
    """Replace each ``log 0`` by 0, and mark it with a 1 in a second row for its class.

    Without smoothing, ``0 * log 0`` has to be 0, which a matrix product does not give. So the
    product counts the impossible events apart, and any one of them then rules its class out.
    """
    is_impossible = np.isinf(log_shares)
    return np.vstack([np.where(is_impossible, 0, log_shares), is_impossible])


@jit
def _smoothed_shares(counts: np.ndarray, n_rows: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """``theta`` and ``1 - theta``, each from its own count, so that neither loses digits."""
    shares = np.empty((2, len(n_rows), len(alpha)))
    present, absent = shares[0], shares[1]
    for c in range(len(n_rows)):
        n = n_rows[c]
        for j in range(len(alpha)):
            start = alpha[j] if n > 0 else 1.0  # a class without rows gets 1/2 for any alpha
            present[c, j] = (counts[c, j] + start) / (n + 2 * start)
            absent[c, j] = (max(n - counts[c, j], 0.0) + start) / (n + 2 * start)
    return shares
