"""Gradient boosting for classes and for numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from skedu._core.params import has_methods, one_of, real
from skedu._core.probabilities import logarithm
from skedu._core.targets import require_two_classes
from skedu.ensemble._boosting import BaseGradientBoosting
from skedu.ensemble._objectives import (
    ExponentialObjective,
    HuberObjective,
    LogisticObjective,
    Objective,
    QuantileObjective,
    SoftmaxObjective,
)
from skedu.tree._base import Rows
from skedu.tree._docs import with_shared_docs

_documented = with_shared_docs(
    rounds="""\
    learning_rate : float, default=0.1
        The share of each tree's step that is taken.
    n_estimators : int, default=100
        The number of rounds.
    subsample : float, default=1.0
        The share of the rows that each round draws, without replacement.""",
    max_depth="""\
    max_depth : int or None, default=3
        The most questions on the way to a leaf.""",
    start="""\
    init : estimator or "zero", default=None
        The model to start from. None is the best constant.
    random_state : int or RandomState, default=None
        Seeds the draws of rows and features.
    max_features : int, float, "sqrt" or "log2", default=None
        How many features, or what share of them, each node draws and tries. None is all.""",
    verbose="""\
    verbose : int, default=0
        If positive, show a progress bar.""",
    stopping="""\
    warm_start : bool, default=False
        Keep the rounds of the last fit, and add more up to `n_estimators`.
    validation_fraction : float, default=0.1
        The share of the rows that `n_iter_no_change` sets aside.
    n_iter_no_change : int, default=None
        Stop once the validation loss is no better than in any of this many rounds before.
    tol : float, default=1e-4
        The least fall that counts as better; for numbers, as a share of the first round's loss.""",
    l2="""\
    l2_regularization : float, default=0.0
        Added to the curvature (for numbers, the weight) of each leaf, which shortens its step.""",
    fitted="""\
    estimators_ : ndarray of DecisionTreeRegressor of shape (n_estimators_, n_trees_per_iteration_)
        The trees, whose leaves hold the steps before `learning_rate`.
        Predictions follow this array if it is cut short, but no other change to it.
    n_estimators_ : int
        The number of rounds that were run.
    n_trees_per_iteration_ : int
        The number of classes if there are more than two, else 1.
    init_ : estimator or "zero"
        The model that the rounds start from; by default a tree of one leaf.
    train_score_ : ndarray of shape (n_estimators_,)
        The mean loss after each round, on the rows that it drew.
    oob_scores_, oob_improvement_ : ndarray of shape (n_estimators_,)
        With `subsample`, that on the rows that it left out, and how much the round lowered it.
    oob_score_ : float
        The last of `oob_scores_`.
    history_ : dict of ndarray
        "loss" for each round, and "oob_loss", "oob_improvement" and "validation_loss" if known.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of the squared residuals that all splits remove.
    max_features_ : int
        How many features each node drew.
    n_outputs_ : int
        Always 1.""",
)


@_documented
class GradientBoostingClassifier(ClassifierMixin, BaseGradientBoosting):
    """A sum of small trees, each fitted to what the earlier ones still get wrong.

    The sum z(x) is the log-odds, or one softmax score for each class. Every round fits a tree to
    the residuals, and then gives each leaf a Newton step::

        r = y - p
        step = sum(w r) / (sum(w p (1 - p)) + l2_regularization)
        z = z + learning_rate * step

    A long step that would raise its leaf's loss is halved until it does not.

    Parameters
    ----------
    loss : {"log_loss", "exponential"}, default="log_loss"
        The second is AdaBoost's loss, for two classes.
    {rounds}
    {size_limits}
    {max_depth}
    {min_impurity_decrease}
    {start}
    {verbose}
    {max_leaf_nodes}
    {stopping}
    {ccp_alpha}
    {l2}
    {extras}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    n_classes_ : int
        Their number.
    {fitted}
    {columns}

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from skedu.ensemble import GradientBoostingClassifier
    >>> X, y = make_moons(200, noise=0.1, random_state=0)
    >>> booster = GradientBoostingClassifier(random_state=0).fit(X, y)
    >>> booster.predict([[0, 1], [1, -0.5]])
    array([0, 1])
    """

    _rules = BaseGradientBoosting._rules | {
        "loss": one_of("log_loss", "exponential"),
        "init": has_methods("fit", "predict_proba") | one_of("zero", None),
    }

    def __init__(
        self,
        *,
        loss: str = "log_loss",
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_depth: int | None = 3,
        min_impurity_decrease: float = 0.0,
        init: Any = None,
        random_state: Any = None,
        max_features: float | str | None = None,
        verbose: int = 0,
        max_leaf_nodes: int | None = None,
        warm_start: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        ccp_alpha: float = 0.0,
        l2_regularization: float = 0.0,
        categorical_features: Any = "from_dtype",
        max_bins: int | None = None,
    ) -> None:
        self.loss = loss
        self.learning_rate = learning_rate
        self.n_estimators = n_estimators
        self.subsample = subsample
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_depth = max_depth
        self.min_impurity_decrease = min_impurity_decrease
        self.init = init
        self.random_state = random_state
        self.max_features = max_features
        self.verbose = verbose
        self.max_leaf_nodes = max_leaf_nodes
        self.warm_start = warm_start
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.ccp_alpha = ccp_alpha
        self.l2_regularization = l2_regularization
        self.categorical_features = categorical_features
        self.max_bins = max_bins

    def _check_rows(self, rows: Rows) -> None:
        require_two_classes(self, 1 + int(np.ptp(rows.y[rows.weight > 0]) > 0))
        if self.loss == "exponential" and self.n_classes_ > 2:
            raise ValueError(
                f"loss='exponential' is only suitable for two classes, but y has "
                f"{self.n_classes_}. Use loss='log_loss'."
            )

    def _objective(self) -> LogisticObjective:
        rates = self.learning_rate, self.l2_regularization
        if self.n_classes_ > 2:
            return SoftmaxObjective(*rates, self.n_classes_)
        return (
            LogisticObjective(*rates) if self.loss == "log_loss" else ExponentialObjective(*rates)
        )

    def _decided(self, z: np.ndarray) -> np.ndarray:
        return self.classes_[z.argmax(axis=0) if len(z) > 1 else (z[0] > 0).astype(np.intp)]

    @with_shared_docs
    def decision_function(self, X: Any) -> np.ndarray:
        """Give the sum of the trees.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            The score of the second class, or one for each of more than two.
        """
        z = self._scores(X)
        return z.T if len(z) > 1 else z[0]

    @with_shared_docs
    def predict(self, X: Any) -> np.ndarray:
        """Predict the most probable class.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels.
        """
        return self._decided(self._scores(X))

    @with_shared_docs
    def predict_proba(self, X: Any) -> np.ndarray:
        """Give the probability of each class.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        z = self._scores(X)
        return self._objective().probabilities(z)

    @with_shared_docs
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Give the logarithm of `predict_proba`.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        return logarithm(self.predict_proba(X))

    @with_shared_docs
    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """Give the sum of the trees after each round.

        Parameters
        ----------
        {X}

        Yields
        ------
        ndarray of shape (n_samples, n_trees_per_iteration_)
            Scores.
        """
        return (z.T for z in self._staged_scores(X))

    @with_shared_docs
    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Predict after each round.

        Parameters
        ----------
        {X}

        Yields
        ------
        ndarray of shape (n_samples,)
            Labels.
        """
        return map(self._decided, self._staged_scores(X))

    @with_shared_docs
    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """Give the probabilities after each round.

        Parameters
        ----------
        {X}

        Yields
        ------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        return (self._objective().probabilities(z) for z in self._staged_scores(X))

    @with_shared_docs
    def apply(self, X: Any) -> np.ndarray:
        """Find the leaf that each row ends in, in each tree.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples, n_estimators_, n_trees_per_iteration_)
            Node numbers.
        """
        return self._leaves(X)


@_documented
class GradientBoostingRegressor(RegressorMixin, BaseGradientBoosting):
    """A sum of small trees, each fitted to what the earlier ones still get wrong.

    Every round fits a tree to minus the slope of the loss, which for the squared error is the
    residual, and gives each leaf the step that is best for its rows::

        r = y - z
        step = sum(w r) / (sum(w) + l2_regularization)
        z = z + learning_rate * step

    Parameters
    ----------
    loss : {"squared_error", "absolute_error", "huber", "quantile"}, default="squared_error"
        What to minimise. The steps are then means, medians, robust means or quantiles.
    {rounds}
    {size_limits}
    {max_depth}
    {min_impurity_decrease}
    {start}
    alpha : float, default=0.9
        The quantile to predict, or the share of the errors that "huber" squares.
    {verbose}
    {max_leaf_nodes}
    {stopping}
    {ccp_alpha}
    {l2}
    {extras}

    Attributes
    ----------
    {fitted}
    {columns}

    Examples
    --------
    >>> from skedu.ensemble import GradientBoostingRegressor
    >>> booster = GradientBoostingRegressor(n_estimators=3, learning_rate=0.5)
    >>> booster = booster.fit([[0], [1]], [0, 16])
    >>> [stage.tolist() for stage in booster.staged_predict([[1]])]
    [[12.0], [14.0], [15.0]]
    """

    _rules = BaseGradientBoosting._rules | {
        "loss": one_of("squared_error", "absolute_error", "huber", "quantile"),
        "alpha": real(above=0, below=1),
    }

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_depth: int | None = 3,
        min_impurity_decrease: float = 0.0,
        init: Any = None,
        random_state: Any = None,
        max_features: float | str | None = None,
        alpha: float = 0.9,
        verbose: int = 0,
        max_leaf_nodes: int | None = None,
        warm_start: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        ccp_alpha: float = 0.0,
        l2_regularization: float = 0.0,
        categorical_features: Any = "from_dtype",
        max_bins: int | None = None,
    ) -> None:
        self.loss = loss
        self.learning_rate = learning_rate
        self.n_estimators = n_estimators
        self.subsample = subsample
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_depth = max_depth
        self.min_impurity_decrease = min_impurity_decrease
        self.init = init
        self.random_state = random_state
        self.max_features = max_features
        self.alpha = alpha
        self.verbose = verbose
        self.max_leaf_nodes = max_leaf_nodes
        self.warm_start = warm_start
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.ccp_alpha = ccp_alpha
        self.l2_regularization = l2_regularization
        self.categorical_features = categorical_features
        self.max_bins = max_bins

    def _objective(self) -> Objective:
        rates = self.learning_rate, self.l2_regularization
        if self.loss == "absolute_error":  # twice the pinball loss of the median
            return QuantileObjective(*rates, level=0.5, factor=2.0)
        if self.loss == "quantile":
            return QuantileObjective(*rates, level=self.alpha)
        return HuberObjective(*rates, self.alpha) if self.loss == "huber" else Objective(*rates)

    @with_shared_docs
    def predict(self, X: Any) -> np.ndarray:
        """Predict the sum of the trees.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples,)
            Predictions.
        """
        return self._scores(X)[0]

    @with_shared_docs
    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Predict after each round.

        Parameters
        ----------
        {X}

        Yields
        ------
        ndarray of shape (n_samples,)
            Predictions.
        """
        return (z[0] for z in self._staged_scores(X))

    @with_shared_docs
    def apply(self, X: Any) -> np.ndarray:
        """Find the leaf that each row ends in, in each tree.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples, n_estimators_)
            Node numbers.
        """
        return self._leaves(X)[:, :, 0]
