"""Linear classification by gradient descent, on a loss of one's choice."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from skedu import losses
from skedu._core.params import one_of
from skedu._core.probabilities import logarithm
from skedu.linear_model._descent_classifier import BaseDescentClassifier, sigmoid_probabilities
from skedu.linear_model._scores import favour_best_class
from skedu.linear_model._sgd_regressor import REGRESSION_LOSSES

_CLASSIFICATION_LOSSES = {
    "hinge": losses.Hinge(),
    "log_loss": losses.LogLoss(),
    "modified_huber": losses.ModifiedHuber(),
    "squared_hinge": losses.SquaredHinge(),
    "perceptron": losses.Hinge(margin=0.0),
}


def _clipped_probabilities(z: np.ndarray) -> np.ndarray:
    """The modified Huber loss is least where ``z = 2 p - 1``."""
    p = (1 + (np.column_stack([-z, z]) if z.ndim == 1 else z).clip(-1, 1)) / 2
    p[~p.any(axis=1)] = 1  # no class claims the row
    return favour_best_class(p / p.sum(axis=1, keepdims=True), z)


def _has_probabilities(estimator: "SGDClassifier") -> bool:
    if estimator.loss not in ("log_loss", "modified_huber"):
        raise AttributeError(f"loss={estimator.loss!r} gives no probabilities. Use 'log_loss'.")
    return True


class SGDClassifier(BaseDescentClassifier):
    """A linear classifier by stochastic, incremental, mini-batch or batch gradient descent.

    Minimises ``mean(loss(y, w.x + b)) + alpha * penalty(w)``, for each class against the rest if
    there are more than two. With the L2 penalty, a step on one row is::

        slope = derivative of the loss at z = w.x + b
        w <- w - eta * (slope * x + alpha * w)
        b <- b - eta * slope

    Parameters
    ----------
    loss : str, default="hinge"
        ``"hinge"`` (a linear SVM), ``"log_loss"`` (logistic regression), ``"modified_huber"``,
        ``"squared_hinge"``, ``"perceptron"``, or a loss of `SGDRegressor`; see `skedu.losses`.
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
    n_jobs : int, default=None
        Has no effect: the classes share the cores that threadpoolctl allows.
    random_state : int or RandomState, default=None
        Seeds the shuffling and the choice of validation rows.
    learning_rate : {"constant", "optimal", "invscaling", "adaptive"}, default="optimal"
        The rate at step t: `eta0`; ``eta0 / (1 + eta0 * alpha * (t - 1))``;
        ``eta0 / t**power_t``; or `eta0`, divided by 5 each time that progress stalls.
    eta0 : float, default=None
        The first rate, for exactly the update above. `None` descends in standard units at a rate
        that suits the data, and lowers a falling rate further once noise dominates.
    power_t : float, default=0.5
        The exponent of ``"invscaling"``.
    early_stopping : bool, default=False
        Whether progress is judged by the score on held-out rows, with `tol` as a plain difference.
    validation_fraction : float, default=0.1
        The share of rows that `early_stopping` holds out.
    n_iter_no_change : int, default=5
        How many passes without progress end the fit. Without `eta0`, up to ten short passes count
        as one.
    class_weight : dict or "balanced", default=None
        A factor on the loss of each class's rows.
    warm_start : bool, default=False
        Whether `fit` starts from the last fit's weights.
    average : bool or int, default=False
        Whether the model is the mean of the weights over all steps, or over those from the given
        number of rows on.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The weights w; one row for two classes.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The constants b.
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
    >>> from skedu.linear_model import SGDClassifier
    >>> salary, approved = [[21_000], [34_000], [58_000], [90_000]], ["no", "no", "yes", "yes"]
    >>> SGDClassifier(random_state=0).fit(salary, approved).predict([[25_000], [70_000]]).tolist()
    ['no', 'yes']
    """

    _rules = BaseDescentClassifier._rules | {
        "loss": one_of(*_CLASSIFICATION_LOSSES, *REGRESSION_LOSSES)
    }

    def __init__(
        self,
        loss: str = "hinge",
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
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        learning_rate: str = "optimal",
        eta0: float | None = None,
        power_t: float = 0.5,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: dict | str | None = None,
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
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.learning_rate = learning_rate
        self.eta0 = eta0
        self.power_t = power_t
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.average = average

    def _loss(self) -> Any:
        if self.loss in REGRESSION_LOSSES:
            return REGRESSION_LOSSES[self.loss](float(self.epsilon))
        return _CLASSIFICATION_LOSSES[self.loss]

    @property
    def _negative(self) -> float:
        return 0.0 if self.loss == "log_loss" else -1.0

    @available_if(_has_probabilities)
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Estimate the probability of each class, for the log loss and the modified Huber loss.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            A column for each of `classes_`.
        """
        is_log_loss = self.loss == "log_loss"
        return self._of_scores(X, sigmoid_probabilities if is_log_loss else _clipped_probabilities)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """Take the logarithm of `predict_proba`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            A column for each of `classes_`.
        """
        return logarithm(self.predict_proba(X))
