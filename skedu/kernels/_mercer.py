"""Mercer's condition: whether a kernel is a dot product in some lifted space."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skedu._core.features import as_dense, as_matrix, require_finite
from skedu._core.params import CALLABLE, one_of, real
from skedu._core.persistence import Persistent
from skedu.kernels import _functions

_BY_NAME: dict[str, Callable[..., np.ndarray]] = {
    "linear": _functions.linear_kernel,
    "poly": _functions.polynomial_kernel,
    "rbf": _functions.rbf_kernel,
    "exponential": _functions.exponential_kernel,
    "sigmoid": _functions.sigmoid_kernel,
}


@dataclass(frozen=True)
class MercerCheck(Persistent):
    """The result of :func:`check_mercer`; it is true if the kernel passes both tests.

    Parameters
    ----------
    symmetric : bool
        Whether ``K(x, z) == K(z, x)`` for all of the rows.
    positive_semi_definite : bool
        Whether no eigenvalue of the Gram matrix's symmetric part is negative.
    smallest_eigenvalue : float
        The smallest of those eigenvalues.
    """

    symmetric: bool
    positive_semi_definite: bool
    smallest_eigenvalue: float

    def __bool__(self) -> bool:
        return self.symmetric and self.positive_semi_definite


def check_mercer(
    kernel: str | Callable[..., Any], X: ArrayLike, *, tol: float = 1e-8, **params: Any
) -> MercerCheck:
    """Test whether a kernel is symmetric and positive semi-definite on the given rows.

    One failure proves that the kernel is no dot product. A pass speaks for these rows only.

    Parameters
    ----------
    kernel : str or callable
        "linear", "poly", "rbf", "exponential", "sigmoid", "precomputed", or a function of two
        sets of rows that returns their kernel matrix.
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The rows, or the Gram matrix itself if `kernel` is "precomputed".
    tol : float, default=1e-8
        What to put down to rounding, relative to the Gram matrix's largest eigenvalue.
    **params
        Passed to the kernel, such as `gamma`.

    Returns
    -------
    MercerCheck
        True or false, with the details as attributes.

    Examples
    --------
    >>> X = [[0.0], [1.0], [3.0]]
    >>> bool(check_mercer("rbf", X))
    True
    >>> check_mercer("sigmoid", X, coef0=-1).positive_semi_definite
    False
    """
    (one_of(*_BY_NAME, "precomputed") | CALLABLE).check("kernel", kernel, "check_mercer")
    real(at_least=0).check("tol", tol, "check_mercer")
    K = as_matrix("check_mercer", X, sparse_format="csr")
    if kernel != "precomputed":
        K = (kernel if callable(kernel) else _BY_NAME[kernel])(K, K, **params)
    K = as_matrix("check_mercer", as_dense(K))
    require_finite("check_mercer", K)
    if K.shape[0] != K.shape[1]:
        raise ValueError(f"A Gram matrix must be square, but this one has shape {K.shape}.")

    eigenvalues = np.linalg.eigvalsh((K + K.T) / 2)
    rounding = tol * np.abs(eigenvalues).max()
    return MercerCheck(
        symmetric=bool(np.abs(K - K.T).max() <= rounding),
        positive_semi_definite=bool(eigenvalues[0] >= -rounding),
        smallest_eigenvalue=float(eigenvalues[0]),
    )
