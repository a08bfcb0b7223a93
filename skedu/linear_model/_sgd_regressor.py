"""Linear regression by gradient descent."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skedu import losses
from skedu._core.params import one_of
from skedu._core.progress import Progress, iterative_fit_method
from skedu._core.targets import check_targets
from skedu._core.weights import check_sample_weight
from skedu.linear_model._base import BaseLinearRegressor
from skedu.linear_model._descent_estimator import BaseDescent
from skedu.linear_model._visits import Task

#: Each makes its loss from `epsilon`.
REGRESSION_LOSSES = {
    "squared_error": lambda epsilon: losses.SquaredError(),
    "huber": losses.Huber,
    "epsilon_insensitive": losses.EpsilonInsensitive,
    "squared_epsilon_insensitive": losses.SquaredEpsilonInsensitive,
}


class SGDRegressor(BaseLinearRegressor, BaseDescent):
    """Linear regression by stochastic, incremental, mini-batch or batch gradient descent.

    Minimises ``mean(loss(y, w.x + b)) + alpha * penalty(w)``. For the squared error and no
    penalty, a step on one row is::

        delta = y - (w.x + b)
        w <- w + eta * delta * x
        b <- b + eta * delta

    Parameters
    ----------
    loss : str, default="squared_error"
        ``"squared_error"``, ``"huber"``, ``"epsilon_insensitive"`` or
        ``"squared_epsilon_insensitive"``; see `skedu.losses`.
    penalty : {"l2", "l1", "elasticnet", None}, default="l2"
        ``|w|**2 / 2``, ``sum(|w|)``, a mix of the two, or none.
    alpha : float, default=0.0001
        The strength of the penalty.
    l1_ratio : float, default=0.15
        The share of ``"elasticnet"`` that is L1.
    fit_intercept : bool, default=True
        Whether to learn b, or hold it at 0.
    max_iter : int, default=1000
        The most passes over the data.
    tol : float or None, default=1e-3
        The share by which the loss must fall to count as progress. `None` makes all passes.
    shuffle : bool, default=True
        Whether each pass has a new random order (stochastic descent), or the given one
        (incremental descent).
    batch_size : int or None, default=1
        The rows over which a step's gradient is averaged. `None` takes all (batch descent).
    verbose : int, default=0
        Whether to show a progress bar.
    epsilon : float, default=0.1
        The width of the Huber and the epsilon-insensitive losses, in the units of y.
    random_state : int or RandomState, default=None
        Seeds the shuffling and the choice of validation rows.
    learning_rate : {"constant", "optimal", "invscaling", "adaptive"}, default="invscaling"
        The rate at step t: `eta0`; ``eta0 / (1 + eta0 * alpha * (t - 1))``;
        ``eta0 / t**power_t``; or `eta0`, divided by 5 each time that progress stalls.
    eta0 : float, default=None
        The first rate, for exactly the update above. `None` descends in standard units at a rate
        that suits the data, and lowers a falling rate further once noise dominates.
    power_t : float, default=0.25
        The exponent of ``"invscaling"``.
    early_stopping : bool, default=False
        Whether progress is judged by the score on held-out rows, with `tol` as a plain difference.
    validation_fraction : float, default=0.1
        The share of rows that `early_stopping` holds out.
    n_iter_no_change : int, default=5
        How many passes without progress end the fit. Without `eta0`, up to ten short passes count
        as one.
    warm_start : bool, default=False
        Whether `fit` starts from the last fit's weights.
    average : bool or int, default=False
        Whether the model is the mean of the weights over all steps, or over those from the given
        number of rows on.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The weights w.
    intercept_ : ndarray of shape (1,)
        The constant b.
    history_ : dict of ndarray
        For each pass, the ``"loss"``: its mean as the rows were visited, plus the penalty. With
        `early_stopping`, also the ``"validation_score"``.
    n_iter_ : int
        The number of passes.
    t_ : float
        The number of steps, plus 1.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if they had any.

    Examples
    --------
    >>> from skedu.linear_model import SGDRegressor
    >>> area, price = [[50], [80], [120], [200]], [250, 340, 460, 700]
    >>> SGDRegressor(random_state=0).fit(area, price).coef_.round(1)
    array([3.])
    """

    _rules = BaseDescent._rules | {"loss": one_of(*REGRESSION_LOSSES)}

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        penalty: str | None = "l2",
        alpha: float = 0.0001,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        batch_size: int | None = 1,
        verbose: int = 0,
        epsilon: float = 0.1,
        random_state: int | np.random.RandomState | None = None,
        learning_rate: str = "invscaling",
        eta0: float | None = None,
        power_t: float = 0.25,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        warm_start: bool = False,
        average: bool | int = False,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.batch_size = batch_size
        self.verbose = verbose
        self.epsilon = epsilon
        self.random_state = random_state
        self.learning_rate = learning_rate
        self.eta0 = eta0
        self.power_t = power_t
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.warm_start = warm_start
        self.average = average

    def _loss(self) -> Any:
        return REGRESSION_LOSSES[self.loss](float(self.epsilon))

    @iterative_fit_method
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        coef_init: ArrayLike | None = None,
        intercept_init: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Descend until the loss levels off, or for `max_iter` passes.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their targets.
        coef_init : array-like of the shape of `coef_`, default=None
            The weights to start from.
        intercept_init : array-like of the shape of `intercept_`, default=None
            The intercepts to start from.
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each row counts.

        Returns
        -------
        self
            The fitted model.
        """
        task = self._task(X, y, sample_weight, reset=True)
        progress = Progress(
            self, X, y, total=self.max_iter, sample_weight=sample_weight, task_name="epoch"
        )
        self._fit(task, progress, coef_init, intercept_init)
        return self

    @iterative_fit_method
    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Make one pass over a chunk of rows, going on from the last call.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their targets.
        sample_weight : array-like of shape (n_samples,), default=None
            How many times each row counts.

        Returns
        -------
        self
            The fitted model.
        """
        task = self._task(X, y, sample_weight, reset=not hasattr(self, "coef_"))
        progress = Progress(
            self, X, y, total=1, sample_weight=sample_weight, task_name="epoch", resume=True
        )
        self._partial_fit(task, progress)
        return self

    def _task(self, X: ArrayLike, y: ArrayLike, sample_weight: Any, reset: bool) -> Task:
        features = self._check_features(X, reset=reset)
        targets = check_targets(self, y, features.shape[0])
        return Task(features, targets, check_sample_weight(sample_weight, len(targets)))
