"""Single neurons: a linear function under a step, or under a smooth activation."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from skedu._core.params import one_of
from skedu.activations import ACTIVATIONS
from skedu.linear_model._descent_classifier import BaseDescentClassifier, sigmoid_probabilities
from skedu.losses import Hinge, SquaredError, SquashedError


class Perceptron(BaseDescentClassifier):
    """A threshold unit that learns from its mistakes.

    With y of -1 or 1, a row with ``y * (w.x + b) <= 0`` is a mistake, and is answered by::

        w <- w + eta * y * x
        b <- b + eta * y

    If a hyperplane separates the classes, the mistakes come to an end, and the fit stops at the
    first pass without any. With more than two classes, a unit learns each against the rest.

    Parameters
    ----------
    penalty : {"l2", "l1", "elasticnet", None}, default=None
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
        The share by which the mistakes must fall to count as progress. With `None`, only a pass
        without mistakes ends the fit early.
    shuffle : bool, default=True
        Whether each pass has a new random order (stochastic descent), or the given one
        (incremental descent).
    batch_size : int or None, default=1
        The rows over which a step's gradient is averaged. `None` takes all (batch descent).
    verbose : int, default=0
        Whether to show a progress bar.
    n_jobs : int, default=None
        Has no effect: the classes share the cores that threadpoolctl allows.
    random_state : int or RandomState, default=0
        Seeds the shuffling and the choice of validation rows.
    eta0 : float, default=None
        The rate, for exactly the update above. `None` is a rate of 1 in standard units.
    early_stopping : bool, default=False
        Whether progress is judged by the score on held-out rows, with `tol` as a plain difference.
    validation_fraction : float, default=0.1
        The share of rows that `early_stopping` holds out.
    n_iter_no_change : int, default=5
        How many stretches of passes without progress end the fit. A stretch lasts for about 35
        mistakes at least, so a unit that is nearly right gets time to finish.
    class_weight : dict or "balanced", default=None
        A factor on the loss of each class's rows.
    warm_start : bool, default=False
        Whether `fit` starts from the last fit's weights.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The weights w; one row for two classes.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The constants b.
    history_ : dict of ndarray
        For each pass, the number of ``"mistakes"`` and the ``"loss"``, which is the mean of
        ``max(-y * z, 0)`` plus the penalty. With `early_stopping`, also the ``"validation_score"``.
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
    >>> from skedu.linear_model import Perceptron
    >>> X, both = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1]
    >>> model = Perceptron(eta0=1, shuffle=False).fit(X, both)
    >>> model.history_["mistakes"]
    array([2, 3, 3, 2, 2, 3, 2, 1, 0])
    >>> model.coef_, model.intercept_
    (array([[3., 2.]]), array([-4.]))
    """

    _is_perceptron = True
    learning_rate, average = "constant", False

    def __init__(
        self,
        *,
        penalty: str | None = None,
        alpha: float = 0.0001,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        batch_size: int | None = 1,
        verbose: int = 0,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        eta0: float | None = None,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: dict | str | None = None,
        warm_start: bool = False,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.batch_size = batch_size
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.eta0 = eta0
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start

    def _loss(self) -> Hinge:
        return Hinge(margin=0.0)


class SquashedLinearClassifier(BaseDescentClassifier):
    """An activation f of a linear function, fitted on the squared error.

    Minimises ``mean((y - f(w.x + b))**2 / 2)``, by default from zero weights, at a constant rate
    and without a penalty. A step on one row is::

        delta = y - f(w.x + b)
        w <- w + eta * delta * f'(w.x + b) * x
        b <- b + eta * delta * f'(w.x + b)

    The targets are 0 and 1 for the sigmoid, and -1 and 1 for the other activations. With more
    than two classes, a unit learns each against the rest.

    Parameters
    ----------
    activation : {"sigmoid", "logistic", "tanh", "identity"}, default="sigmoid"
        The function f; ``"logistic"`` is the sigmoid. For the step, see `Perceptron`.
    penalty : {"l2", "l1", "elasticnet", None}, default=None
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
    n_jobs : int, default=None
        Has no effect: the classes share the cores that threadpoolctl allows.
    random_state : int or RandomState, default=None
        Seeds the shuffling and the choice of validation rows.
    learning_rate : {"constant", "optimal", "invscaling", "adaptive"}, default="constant"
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
    >>> from skedu.datasets import load_discussion_board
    >>> from skedu.linear_model import SquashedLinearClassifier
    >>> model = SquashedLinearClassifier(eta0=0.05, max_iter=3000, tol=None, shuffle=False)
    >>> model = model.fit(*load_discussion_board(return_X_y=True))
    >>> model.intercept_.round(2), model.coef_.round(2)
    (array([-7.98]), array([[ 6.89,  3.01,  3.06, -0.51]]))
    """

    _rules = BaseDescentClassifier._rules | {
        "activation": one_of("sigmoid", "logistic", "tanh", "identity")
    }

    def __init__(
        self,
        activation: str = "sigmoid",
        *,
        penalty: str | None = None,
        alpha: float = 0.0001,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        batch_size: int | None = 1,
        verbose: int = 0,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        learning_rate: str = "constant",
        eta0: float | None = None,
        power_t: float = 0.5,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: dict | str | None = None,
        warm_start: bool = False,
        average: bool | int = False,
    ) -> None:
        self.activation = activation
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.batch_size = batch_size
        self.verbose = verbose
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

    def _loss(self) -> SquashedError | SquaredError:
        if self.activation == "identity":
            return SquaredError()
        return SquashedError(ACTIVATIONS[self.activation].code)

    @property
    def _negative(self) -> float:
        return 0.0 if self.activation in ("sigmoid", "logistic") else -1.0

    @available_if(lambda self: self.activation != "identity")
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Read the outputs as probabilities, those of tanh after moving them to between 0 and 1.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            A column for each of `classes_`.
        """
        steepness = 2 if self.activation == "tanh" else 1
        return self._of_scores(X, lambda z: sigmoid_probabilities(steepness * z))
