"""Support vector classification."""

import itertools
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from skedu._core.features import as_dense
from skedu._core.params import BOOLEAN, CLASS_WEIGHT, RANDOM_STATE, one_of
from skedu._core.progress import iterative_fit_method
from skedu._core.targets import check_labels, encode_known_labels, require_two_classes, target_array
from skedu._core.threads import blocks
from skedu._core.weights import as_draws, check_sample_weight, class_weights
from skedu.kernels._gram import Gram, Product
from skedu.svm._base import BaseKernelMachine
from skedu.svm._dual import Dual
from skedu.svm._one_vs_one import add_up_by_class, class_scores, couple, pairs, sums_by_pair, votes
from skedu.svm._platt import N_FOLDS, deal_folds, fit_sigmoid
from skedu.svm._solver import NotSeparableError
from skedu.svm._training_set import TrainingSet


def _has_probability(machine: "SVC") -> bool:
    if not machine.probability:
        raise AttributeError("predict_proba is not available when probability=False")
    return True


class SVC(ClassifierMixin, BaseKernelMachine):
    r"""Support vector classification: the boundary with the widest margin, in a kernel's space.

    For labels :math:`y_i = \pm 1`, the soft margin pays for each row's slack :math:`\xi_i`:

    .. math::

        \min_{w, b, \xi}\ \tfrac12 \|w\|^2 + C \sum_i \xi_i
        \quad\text{with}\quad y_i (w \cdot \phi(x_i) + b) \ge 1 - \xi_i,\ \ \xi_i \ge 0.

    cvxopt solves the dual, which needs only :math:`K(x, z) = \phi(x) \cdot \phi(z)`:

    .. math::

        \max_\alpha\ \sum_i \alpha_i
        - \tfrac12 \sum_i \sum_j \alpha_i \alpha_j y_i y_j K(x_i, x_j)
        \quad\text{with}\quad \sum_i \alpha_i y_i = 0,\ \ 0 \le \alpha_i \le C.

    The decision value is :math:`\sum_i \alpha_i y_i K(x_i, x) + b`. With more than two classes
    there is one machine for each pair, and they vote.

    Parameters
    ----------
    C : float, default=1.0
        The price of slack. ``np.inf`` is the hard margin, which raises ValueError if the classes
        cannot be separated.
    kernel : str or callable, default="rbf"
        "linear", "poly", "rbf", "exponential" or "sigmoid" (see :mod:`skedu.kernels`);
        "precomputed"; or a function of two sets of rows that returns their kernel matrix.
    degree : int, default=3
        The degree of the polynomial kernel.
    gamma : {"scale", "auto"} or float, default="scale"
        The kernel's scale. "scale" is ``1 / (n_features * X.var())`` and "auto" is
        ``1 / n_features``; the exponential kernel takes their square roots.
    coef0 : float, default=0.0
        The constant in the polynomial and sigmoid kernels.
    shrinking : bool, default=True
        Whether to set settled rows aside for a while. It changes only the speed.
    probability : bool, default=False
        Whether to fit Platt's sigmoid to five-fold held-out decision values. It enables
        `predict_proba`, and `predict` then gives the most probable class.
    tol : float, default=1e-3
        The largest violation of the optimality conditions. It becomes relative where the decision
        values vary by less than 1, as they do at small C.
    cache_size : float, default=200
        The memory, in MB, for a working set's matrices, and for storing a costly kernel.
    class_weight : dict or "balanced", default=None
        Multiplies C for the rows of each class.
    verbose : int or bool, default=False
        Whether to show a progress bar.
    max_iter : int, default=-1
        The most working sets to solve for each pair of classes, or -1 for no limit.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` has a column for each class or for each pair.
    break_ties : bool, default=False
        Whether a tied vote goes to the most confident class instead of the first.
    random_state : int, RandomState or None, default=None
        Draws the folds for `probability`. Nothing else is random.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels of the rows with positive weight.
    support_ : ndarray of shape (n_SV,)
        The indices of the support vectors (rows with :math:`\alpha_i > 0`), class by class.
    support_vectors_ : ndarray or sparse array of shape (n_SV, n_features)
        Those rows. Empty for a precomputed kernel.
    n_support_ : ndarray of shape (n_classes,)
        How many each class has.
    dual_coef_ : ndarray or sparse array of shape (n_classes - 1, n_SV)
        :math:`\alpha_i y_i` of each support vector, in the machine against each other class.
        Sparse if X was.
    intercept_ : ndarray of shape (n_pairs,)
        Each machine's b.
    margin_ : ndarray of shape (n_pairs,)
        :math:`1 / \|w\|`, the distance from each boundary to either edge of its margin.
    dual_gap_ : float
        The primal objective minus the dual one, over all machines. It is 0 at the exact optimum.
    gamma_ : float
        The value of `gamma` that was used.
    class_weight_ : ndarray of shape (n_classes,)
        The factor on each class's C.
    probA_, probB_ : ndarray of shape (n_pairs,)
        The slope and offset of each pair's sigmoid. Empty unless `probability` is set.
    history_ : dict of ndarray
        For each iteration, "loss" (minus the dual objectives) and "optimality_gap".
    n_iter_ : ndarray of shape (n_pairs,)
        The number of working sets solved for each machine.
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
    >>> from skedu.svm import SVC
    >>> X, y = [[0, 0], [0, 1], [2, 0], [3, 1]], ["no", "no", "yes", "yes"]
    >>> model = SVC(kernel="linear", C=np.inf).fit(X, y)
    >>> model.margin_.round(3)
    array([1.])
    >>> model.predict([[0.9, 0.5], [1.1, 0.5]])
    array(['no', 'yes'], dtype='<U3')
    """

    _rules = {
        **BaseKernelMachine._rules,
        "probability": BOOLEAN,
        "class_weight": CLASS_WEIGHT,
        "decision_function_shape": one_of("ovr", "ovo"),
        "break_ties": BOOLEAN,
        "random_state": RANDOM_STATE,
    }

    n_support_: np.ndarray

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | str | None = None,
        verbose: int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state

    @iterative_fit_method
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Solve the dual for each pair of classes.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows, or their kernel matrix if the kernel is "precomputed".
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Multiplies each row's C.

        Returns
        -------
        self
            The fitted model.
        """
        features = self._check_X(X, reset=True)
        labels, weight = self._learn_classes(y, sample_weight, features.shape[0])
        self.probA_, self.probB_ = np.empty((2, 0))
        with self._progress(X, y, sample_weight) as progress:
            training = TrainingSet(self, features, labels, weight)
            if np.isinf(self.C) and training.has_conflicts():
                raise NotSeparableError
            duals = self._duals(training, np.arange(len(training.y)))
            self._solve(training, duals, progress, lambda: self._model(training, duals))
            if self.probability:
                self.probA_, self.probB_ = self._calibrate(training, duals, weight)
        return self

    def _learn_classes(self, y: Any, sample_weight: Any, n_rows: int) -> tuple[np.ndarray, ...]:
        """Set `classes_` to those with any weight; return each row's class and weight."""
        classes, labels = check_labels(self, y, n_rows)
        weight = check_sample_weight(sample_weight, n_rows)
        factors = class_weights(self.class_weight, classes, labels, weight)
        present = factors * np.bincount(labels, weight) > 0
        require_two_classes(self, int(present.sum()))
        self.classes_, self.class_weight_ = classes[present], factors[present]
        return (np.cumsum(present) - 1)[labels], weight * present[labels]

    def _duals(self, training: TrainingSet, rows: np.ndarray) -> list[Dual]:
        """A dual for each pair, on the given rows. As in scikit-learn, y = +1 is the first class
        of a pair, except that with only two classes it is the second."""
        C = self.C * training.weight * self.class_weight_[training.y]
        of_class = [rows[training.y[rows] == k] for k in range(len(self.classes_))]
        duals = []
        for first, second in zip(*pairs(len(self.classes_)), strict=True):
            both = np.concatenate([of_class[first], of_class[second]])
            sign = np.where(training.y[both] == first, self._orientation, -self._orientation)
            duals.append(Dual.for_classification(both, sign, C[both]))
        return duals

    @property
    def _orientation(self) -> float:
        """The sign of a decision value that speaks for its pair's first class."""
        return -1.0 if len(self.classes_) == 2 else 1.0

    def _model(self, training: TrainingSet, duals: list[Dual]) -> dict[str, Any]:
        """The fitted attributes, read off the duals as they stand."""
        # A row has a coefficient for each other class, in their order.
        n_classes = len(self.classes_)
        coefficients = np.zeros((n_classes - 1, len(training.y)))
        for first, second, dual in zip(*pairs(n_classes), duals, strict=True):
            rows, values = dual.support()
            coefficients[np.where(training.y[rows] == first, second - 1, first), rows] = values
        support, dual_coef = training.for_given_rows(coefficients)
        labels = training.y[training.row_of[support]]
        by_class = np.argsort(labels, kind="stable")
        return self._attributes(training, duals, support[by_class], dual_coef[:, by_class]) | {
            "n_support_": np.bincount(labels, minlength=n_classes).astype(np.int32),
            "n_iter_": np.array([dual.n_iter for dual in duals], np.int32),
        }

    def _calibrate(self, training: TrainingSet, duals: list[Dual], weight: np.ndarray) -> Any:
        """Fit each pair's sigmoid to decision values of machines that did not see those rows."""
        folds = deal_folds(training.y, check_random_state(self.random_state))
        decisions = [dual.f + dual.intercept() for dual in duals]  # for rows never held out
        for fold in range(min(N_FOLDS, folds.max() + 1)):
            solver = self._solver(training, self._duals(training, np.flatnonzero(folds != fold)))
            solver.run(self.max_iter)
            for values, dual, trained in zip(decisions, duals, solver.duals, strict=True):
                held_out = folds[dual.rows] == fold
                values[held_out] = training.decisions(trained, dual.rows[held_out])

        # Platt's targets depend on the number of rows, so the weights are read as counts.
        counts = training.weight * as_draws(weight).sum() / weight.sum()
        sign = self._orientation
        sigmoids = [
            fit_sigmoid(sign * values, sign * dual.target > 0, counts[dual.rows])
            for values, dual in zip(decisions, duals, strict=True)
        ]
        return np.transpose(sigmoids)

    def _kernel_sums(self, gram: Gram, n_rows: int) -> np.ndarray:
        # The kernel values of a class's support vectors serve all of that class's machines.
        n_classes = len(self.classes_)
        if n_classes == 2:
            return super()._kernel_sums(gram, n_rows)
        columns, weights = np.arange(len(self.support_)), as_dense(self.dual_coef_).T
        edges = [0, *itertools.accumulate(self.n_support_.tolist())]
        of_class = [slice(*span) for span in itertools.pairwise(edges)]
        sums = np.empty((n_rows, len(self.intercept_)))
        for part in blocks(n_rows, min(2**18 // n_classes**2 + 1, 2**14)):
            rows = np.arange(part.start, part.stop)
            by_class = gram.evaluate([Product(rows, columns[c], weights[c]) for c in of_class])
            sums[part] = sums_by_pair(np.array(by_class))
        return sums

    def _sums_of_tile(self, K: np.ndarray) -> np.ndarray:
        if len(self.classes_) == 2:
            return super()._sums_of_tile(K)
        by_class = np.zeros((len(self.classes_), len(K), len(self.classes_) - 1))
        add_up_by_class(K, as_dense(self.dual_coef_), self.n_support_, by_class)
        return sums_by_pair(by_class)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Score each row; with two classes the margin's edges are at -1 and +1.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, or their kernel values with the training rows if the kernel is "precomputed".

        Returns
        -------
        ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_pairs)
            With two classes, positive for ``classes_[1]``. With more, each class's votes plus a
            small confidence ("ovr"), or each pair's value, positive for its first class ("ovo").
        """
        decisions = self._decisions(X)
        if len(self.classes_) == 2:
            return decisions[:, 0]
        if self.decision_function_shape == "ovo":
            return decisions
        return class_scores(decisions, len(self.classes_))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the class with the most votes, or with `probability` the most probable one.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows, or their kernel values with the training rows if the kernel is "precomputed".

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        decisions = self._decisions(X)
        if self.probability and len(self.probA_):
            scores = self._probabilities(decisions)
        elif len(self.classes_) == 2:
            return self.classes_[(decisions[:, 0] > 0).astype(np.intp)]
        else:
            scores = (class_scores if self.break_ties else votes)(decisions, len(self.classes_))
        return self.classes_[scores.argmax(axis=1)]

    @available_if(_has_probability)
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Estimate each class's probability; needs ``probability=True``.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of `classes_`.
        """
        return self._probabilities(self._decisions(X))

    @available_if(_has_probability)
    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """The logarithm of `predict_proba`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The log-probabilities.
        """
        return np.log(np.maximum(self.predict_proba(X), np.finfo(float).tiny))

    def _probabilities(self, decisions: np.ndarray) -> np.ndarray:
        if not len(self.probA_):
            raise NotFittedError(
                "predict_proba needs a model that was fitted with probability=True."
            )
        first_wins = expit(-(self.probA_ * self._orientation * decisions + self.probB_))
        return couple(first_wins, len(self.classes_))

    def slack(self, X: ArrayLike, y: ArrayLike) -> np.ndarray:
        """How far each row falls short of its side of the margin: ``max(0, 1 - y * decision)``.

        It is 0 on or beyond the margin, and over 1 on the wrong side of the boundary.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows.
        y : array-like of shape (n_samples,)
            Their labels.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_pairs)
            With more than two classes there is a column for each machine, which is 0 for the rows
            of other classes.
        """
        decisions = self._orientation * self._decisions(X)
        labels = encode_known_labels(target_array(self, y, len(decisions)), self.classes_)[:, None]
        first, second = pairs(len(self.classes_))
        sign = (labels == first) * 1.0 - (labels == second)
        slacks = np.maximum(1 - sign * decisions, 0.0) * np.abs(sign)
        return slacks[:, 0] if len(self.classes_) == 2 else slacks
