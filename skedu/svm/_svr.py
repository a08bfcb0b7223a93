"""Support vector regression."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from skedu._core.params import real
from skedu._core.progress import iterative_fit_method
from skedu._core.targets import check_targets
from skedu._core.weights import check_sample_weight
from skedu.svm._base import BaseKernelMachine
from skedu.svm._dual import Dual
from skedu.svm._training_set import TrainingSet


class SVR(RegressorMixin, BaseKernelMachine):
    r"""Support vector regression: the flattest function that stays within a tube around the data.

    Errors smaller than :math:`\epsilon` are free, and the rest are the slacks :math:`\xi_i`:

    .. math::

        \min_{w, b, \xi}\ \tfrac12 \|w\|^2 + C \sum_i \xi_i
        \quad\text{with}\quad |y_i - w \cdot \phi(x_i) - b| \le \epsilon + \xi_i,\ \ \xi_i \ge 0.

    cvxopt solves the dual, and the model is :math:`\sum_i \beta_i K(x_i, x) + b`:

    .. math::

        \max_\beta\ \sum_i (y_i \beta_i - \epsilon |\beta_i|)
        - \tfrac12 \sum_i \sum_j \beta_i \beta_j K(x_i, x_j)
        \quad\text{with}\quad \sum_i \beta_i = 0,\ \ |\beta_i| \le C.

    Parameters
    ----------
    kernel : str or callable, default="rbf"
        As for :class:`SVC`.
    degree : int, default=3
        The degree of the polynomial kernel.
    gamma : {"scale", "auto"} or float, default="scale"
        As for :class:`SVC`.
    coef0 : float, default=0.0
        The constant in the polynomial and sigmoid kernels.
    tol : float, default=1e-3
        The largest violation of the optimality conditions, in the units of y. It becomes relative
        where the predictions vary by less than 1.
    C : float, default=1.0
        The price of slack. ``np.inf`` allows none, and raises ValueError if no function of the
        kernel stays within the tube.
    epsilon : float, default=0.1
        The tube's half-width, in the units of y.
    shrinking : bool, default=True
        Whether to set settled rows aside for a while. It changes only the speed.
    cache_size : float, default=200
        The memory, in MB, for a working set's matrices, and for storing a costly kernel.
    verbose : int or bool, default=False
        Whether to show a progress bar.
    max_iter : int, default=-1
        The most working sets to solve, or -1 for no limit.

    Attributes
    ----------
    support_ : ndarray of shape (n_SV,)
        The indices of the support vectors: the rows on or outside the tube.
    support_vectors_ : ndarray or sparse array of shape (n_SV, n_features)
        Those rows. Empty for a precomputed kernel.
    n_support_ : ndarray of shape (1,)
        How many there are.
    dual_coef_ : ndarray or sparse array of shape (1, n_SV)
        Their multipliers :math:`\beta_i`. Sparse if X was.
    intercept_ : ndarray of shape (1,)
        The constant b.
    margin_ : ndarray of shape (1,)
        :math:`1 / \|w\|`: the larger, the flatter the function.
    dual_gap_ : float
        The primal objective minus the dual one. It is 0 at the exact optimum.
    gamma_ : float
        The value of `gamma` that was used.
    history_ : dict of ndarray
        For each iteration, "loss" (minus the dual objective) and "optimality_gap".
    n_iter_ : int
        The number of working sets solved.
    fit_status_ : int
        1 if the fit was cut short, by `max_iter`, a callback or rounding errors, else 0.
    shape_fit_ : tuple of int
        The shape of X in `fit`.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> import numpy as np
    >>> from skedu.svm import SVR
    >>> X = np.linspace(0, 6, 50)[:, None]
    >>> model = SVR(C=10, epsilon=0.05).fit(X, np.sin(X[:, 0]))
    >>> bool(np.abs(model.predict(X) - np.sin(X[:, 0])).max() < 0.051)
    True
    """

    _rules = {**BaseKernelMachine._rules, "epsilon": real(at_least=0)}

    def __init__(
        self,
        *,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: int = False,
        max_iter: int = -1,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter

    @iterative_fit_method
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Solve the dual.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows, or their kernel matrix if the kernel is "precomputed".
        y : array-like of shape (n_samples,)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Multiplies each row's C.

        Returns
        -------
        self
            The fitted model.
        """
        features = self._check_X(X, reset=True)
        targets = check_targets(self, y, features.shape[0])
        weight = check_sample_weight(sample_weight, len(targets))
        with self._progress(X, y, sample_weight) as progress:
            training = TrainingSet(self, features, targets, weight)
            level = training.y.mean()  # it goes into b, and would only cost digits in the dual
            dual = Dual.for_regression(
                np.arange(len(training.y)),
                training.y - level,
                self.epsilon,
                self.C * training.weight,
            )
            self._solve(training, [dual], progress, lambda: self._model(training, dual, level))
        return self

    def _model(self, training: TrainingSet, dual: Dual, level: float) -> dict[str, Any]:
        coefficients = np.zeros((1, len(training.y)))
        coefficients[0, dual.rows] = dual.coefficients()
        support, dual_coef = training.for_given_rows(coefficients)
        model = self._attributes(training, [dual], support, dual_coef)
        model["intercept_"] += level
        return model | {
            "n_support_": np.array([len(support)], np.int32),
            "n_iter_": max(dual.n_iter, 1),
        }

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the target.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, or their kernel values with the training rows if the kernel is "precomputed".

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions.
        """
        return self._decisions(X)[:, 0]

    def slack(self, X: ArrayLike, y: ArrayLike) -> np.ndarray:
        """How far each row lies outside the tube: ``max(0, |y - prediction| - epsilon)``.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,)
            Their targets.

        Returns
        -------
        ndarray of shape (n_samples,)
            The slacks.
        """
        predicted = self.predict(X)
        errors = np.abs(check_targets(self, y, len(predicted)) - predicted)
        return np.maximum(errors - self.epsilon, 0.0)
