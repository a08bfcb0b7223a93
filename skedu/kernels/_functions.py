"""The built-in kernels, as functions that return a Gram matrix."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skedu._core.features import as_matrix, require_finite
from skedu._core.memory import allocate
from skedu._core.params import NONE, integer, real
from skedu._core.threads import blocks, map_in_threads
from skedu.kernels._formula import Formula
from skedu.kernels._formula_gram import FormulaGram


def linear_kernel(X: ArrayLike, Y: ArrayLike | None = None) -> np.ndarray:
    r"""The dot product, :math:`K(x, z) = x \cdot z`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, n_features)
        One set of rows.
    Y : array-like or sparse matrix of shape (m, n_features), default=None
        Another; X by default.

    Returns
    -------
    ndarray of shape (n, m)
        The kernel's value for each pair of rows.

    Examples
    --------
    >>> linear_kernel([[1, 2]], [[3, 4]])
    array([[11.]])
    """
    return _gram_matrix("linear", X, Y)


def polynomial_kernel(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    degree: int = 3,
    gamma: float | None = None,
    coef0: float = 1,
) -> np.ndarray:
    r"""The polynomial kernel, :math:`K(x, z) = (\gamma\, x \cdot z + c_0)^{degree}`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, n_features)
        One set of rows.
    Y : array-like or sparse matrix of shape (m, n_features), default=None
        Another; X by default.
    degree : int, default=3
        The highest power.
    gamma : float, default=None
        The scale; ``1 / n_features`` by default.
    coef0 : float, default=1
        The constant term.

    Returns
    -------
    ndarray of shape (n, m)
        The kernel's value for each pair of rows.

    Examples
    --------
    >>> polynomial_kernel([[1, 2]], [[3, 4]], degree=2, gamma=1)
    array([[144.]])
    """
    return _gram_matrix("poly", X, Y, degree=degree, gamma=gamma, coef0=coef0)


def rbf_kernel(X: ArrayLike, Y: ArrayLike | None = None, gamma: float | None = None) -> np.ndarray:
    r"""The Gaussian kernel, :math:`K(x, z) = \exp(-\gamma \|x - z\|^2)`.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, n_features)
        One set of rows.
    Y : array-like or sparse matrix of shape (m, n_features), default=None
        Another; X by default.
    gamma : float, default=None
        The scale; ``1 / n_features`` by default.

    Returns
    -------
    ndarray of shape (n, m)
        The kernel's value for each pair of rows.

    Examples
    --------
    >>> rbf_kernel([[0, 0]], [[3, 4]], gamma=0.04).round(4)
    array([[0.3679]])
    """
    return _gram_matrix("rbf", X, Y, gamma=gamma)


def exponential_kernel(
    X: ArrayLike, Y: ArrayLike | None = None, gamma: float | None = None
) -> np.ndarray:
    r"""The exponential kernel, :math:`K(x, z) = \exp(-\gamma \|x - z\|)`.

    The distance is Euclidean, and not squared.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, n_features)
        One set of rows.
    Y : array-like or sparse matrix of shape (m, n_features), default=None
        Another; X by default.
    gamma : float, default=None
        The scale; ``1 / n_features`` by default.

    Returns
    -------
    ndarray of shape (n, m)
        The kernel's value for each pair of rows.

    Examples
    --------
    >>> exponential_kernel([[0, 0]], [[3, 4]], gamma=0.2).round(4)
    array([[0.3679]])
    """
    return _gram_matrix("exponential", X, Y, gamma=gamma)


def sigmoid_kernel(
    X: ArrayLike, Y: ArrayLike | None = None, gamma: float | None = None, coef0: float = 1
) -> np.ndarray:
    r"""The sigmoid kernel, :math:`K(x, z) = \tanh(\gamma\, x \cdot z + c_0)`.

    It is often not positive semi-definite, and is then no dot product in any space.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, n_features)
        One set of rows.
    Y : array-like or sparse matrix of shape (m, n_features), default=None
        Another; X by default.
    gamma : float, default=None
        The scale; ``1 / n_features`` by default.
    coef0 : float, default=1
        The constant term.

    Returns
    -------
    ndarray of shape (n, m)
        The kernel's value for each pair of rows.

    Examples
    --------
    >>> sigmoid_kernel([[1, 0]], [[0, 1]]).round(4)
    array([[0.7616]])
    """
    return _gram_matrix("sigmoid", X, Y, gamma=gamma, coef0=coef0)


def _gram_matrix(
    name: str, X: Any, Y: Any, degree: int = 1, gamma: float | None = None, coef0: float = 0
) -> np.ndarray:
    owner = f"the {name} kernel"
    integer(at_least=0).check("degree", degree, owner)
    (real(at_least=0) | NONE).check("gamma", gamma, owner)
    real().check("coef0", coef0, owner)
    X = as_matrix(owner, X, sparse_format="csr")
    Y = X if Y is None else as_matrix(owner, Y, sparse_format="csr")
    require_finite(owner, X)
    require_finite(owner, Y)
    if X.shape[1] != Y.shape[1]:
        raise ValueError(f"X has {X.shape[1]} columns but Y has {Y.shape[1]}; they must match.")

    K = allocate((X.shape[0], Y.shape[0]), "The kernel matrix", "Pass fewer rows at a time.")
    gram = FormulaGram(
        Formula(name, 1 / X.shape[1] if gamma is None else gamma, degree, coef0), X, Y
    )
    tile_of = gram.against(np.arange(Y.shape[0]))

    def fill(rows: slice) -> None:
        K[rows] = tile_of(np.arange(rows.start, rows.stop))

    map_in_threads(fill, blocks(len(K), max(2**17 // Y.shape[0], 256)))
    return K


# A model that is given one of these as its kernel must pickle it under its public path.
for _kernel in (linear_kernel, polynomial_kernel, rbf_kernel, exponential_kernel, sigmoid_kernel):
    _kernel.__module__ = "skedu.kernels"
