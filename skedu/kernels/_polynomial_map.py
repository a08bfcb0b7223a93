"""The lift that the polynomial kernel stands for, written out."""

import itertools
import math
from collections import Counter
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags

from skedu._core.base import Estimator, fit_method
from skedu._core.features import as_dense, check_features
from skedu._core.memory import allocate
from skedu._core.params import integer, real


class PolynomialKernelMap(TransformerMixin, Estimator):
    r"""Lift rows into the space where the polynomial kernel is a plain dot product.

    .. math::

        \phi(x) \cdot \phi(z) = (\gamma\, x \cdot z + c_0)^{degree}

    Each new column is a product of old ones, times the root of its multinomial coefficient. By
    default :math:`\phi(x_1, x_2) = (x_1^2, \sqrt2 x_1 x_2, x_2^2)`, which makes an ellipse a plane.

    Parameters
    ----------
    degree : int, default=2
        The highest power.
    gamma : float, default=1
        The scale of the dot product.
    coef0 : float, default=0
        The constant term. If it is positive, the lower powers appear too.

    Attributes
    ----------
    n_output_features_ : int
        The number of columns after the lift.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from skedu.kernels import PolynomialKernelMap
    >>> PolynomialKernelMap().fit_transform([[1, 3]]).round(3)
    array([[1.   , 4.243, 9.   ]])
    """

    _rules = {"degree": integer(at_least=1), "gamma": real(at_least=0), "coef0": real(at_least=0)}

    def __init__(self, degree: int = 2, *, gamma: float = 1, coef0: float = 0) -> None:
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @fit_method
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Count the columns, and refuse a lift that cannot fit in memory.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows.
        y : None
            Ignored.

        Returns
        -------
        self
            The fitted map.
        """
        n_rows, n_features = check_features(self, X, reset=True, sparse_format="csr").shape
        n_factors = n_features + (self.coef0 > 0)
        self.n_output_features_ = math.comb(n_factors + self.degree - 1, self.degree)
        self._allocate(n_rows)
        return self

    def _allocate(self, n_rows: int) -> np.ndarray:
        cure = "Lower the degree, or use SVC(kernel='poly'), which never builds the lift."
        return allocate((n_rows, self.n_output_features_), "The lifted data", cure)

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Lift the rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_output_features_)
            Their lifts, dense.
        """
        rows = check_features(self, X, reset=False, sparse_format="csr")
        lifted = self._allocate(rows.shape[0])
        # With sqrt(coef0) as one more column, the kernel is (x.z)**degree.
        factors = math.sqrt(self.gamma) * as_dense(rows)
        if self.coef0 > 0:
            factors = np.insert(factors, 0, math.sqrt(self.coef0), axis=1)

        # Products that differ only in their last factor are neighbours, and are made together.
        n_factors, start = factors.shape[1], 0
        with np.errstate(over="ignore", invalid="ignore"):
            for head in itertools.combinations_with_replacement(range(n_factors), self.degree - 1):
                last = head[-1] if head else 0
                out = lifted[:, start : (start := start + n_factors - last)]
                product = factors[:, head].prod(axis=1, keepdims=True)
                np.multiply(product * _root_of_orderings((*head, -1)), factors[:, last:], out=out)
                out[:, 0] /= math.sqrt(head.count(last) + 1)
        if not np.isfinite(lifted).all():
            raise ValueError("The lift overflows. Scale the columns, or lower gamma or degree.")
        return lifted

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Name each lifted column by its factors, as in "x0^2 x1".

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the columns of X; by default those seen in `fit`.

        Returns
        -------
        ndarray of str
            The names.
        """
        given = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        factors = [""] * (self.coef0 > 0) + list(given)
        names = [
            " ".join(f"{name}^{k}" if k > 1 else name for name, k in Counter(term).items() if name)
            for term in itertools.combinations_with_replacement(factors, self.degree)
        ]
        return np.array([name or "1" for name in names], dtype=object)


def _root_of_orderings(term: tuple[int, ...]) -> float:
    """The square root of the multinomial coefficient: in how many orders the factors can come."""
    repeats = math.prod(map(math.factorial, Counter(term).values()))
    return math.sqrt(math.factorial(len(term)) // repeats)
