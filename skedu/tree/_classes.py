"""Decision trees: split the rows by the question that leaves the least impurity, and repeat."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin, clone
from sklearn.utils import Bunch, Tags
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from skedu._core.base import fit_method
from skedu._core.params import one_of
from skedu._core.probabilities import logarithm
from skedu._core.weights import check_sample_weight
from skedu.tree._base import (
    CLASS_CRITERION,
    CLASS_WEIGHTS,
    NUMBER_CRITERION,
    BaseTreeModel,
    Rows,
    draw_seeds,
    require_rates,
)
from skedu.tree._docs import with_shared_docs
from skedu.tree._finishing import Grown
from skedu.tree._grower import Grower
from skedu.tree._pruning import pruning_path
from skedu.tree._table import read_columns

_documented = with_shared_docs(
    growth="""\
    splitter : {"best", "random"}, default="best"
        Try every cut of each feature, or one cut drawn at random.
    max_depth : int, default=None
        The most questions on the way to a leaf.""",
    features="""\
    max_features : int, float, "sqrt" or "log2", default=None
        How many features, or what share of them, each node draws and tries. None is all.
    random_state : int or RandomState, default=None
        Seeds the order in which features are tried, which also settles ties.""",
    fitted="""\
    tree_ : Tree
        The nodes.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of the impurity that the splits remove.
    max_features_ : int
        How many features each node drew.
    n_outputs_ : int
        The number of columns of y.""",
    check_input="""\
    check_input : bool, default=True
        Accepted for scikit-learn's ensembles. X is always checked.""",
)


class BaseDecisionTree(MultiOutputMixin, BaseTreeModel):
    """What the classifier and the regressor share."""

    _rules = BaseTreeModel._rules | {"splitter": one_of("best", "random")}
    __metadata_request__fit = {"check_input": UNUSED}
    __metadata_request__predict = {"check_input": UNUSED}
    __metadata_request__predict_proba = {"check_input": UNUSED}

    criterion: str
    splitter: str
    max_bins: int | None

    @fit_method
    @_documented
    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, check_input: bool = True
    ) -> Self:
        """Grow the tree. y may have a column for each of several outputs.

        Parameters
        ----------
        {fit}
        {check_input}

        Returns
        -------
        self
            The fitted tree.
        """
        X = self._learn_features(X)
        targets = self._learn_targets(y, X.shape[0])
        weight = check_sample_weight(sample_weight, X.shape[0])
        weight *= self._class_weighting(targets, getattr(self, "class_weight", None))(weight)
        rows = Rows(X, targets, weight, np.ones(len(weight))).without_weightless()
        if self.criterion == "poisson":
            require_rates(rows.y, rows.weight)

        self.tree_ = self._grow(rows).as_tree()
        return self

    def _grow(self, rows: Rows) -> Grown:
        table = read_columns(
            rows.X, rows.weight, self.is_categorical_, self.max_bins, self.splitter
        )
        grower = Grower(self, *table, rows.y.shape, len(rows.y), self._class_counts())
        self.max_features_ = grower.max_features
        seed = self.random_state
        seed = int(seed) if isinstance(seed, Integral) else draw_seeds(seed, 1)[0]
        return grower.grow_nodes(rows.y, rows.weight, rows.copies, seed, self.criterion)

    def _leaf_values(self, X: Any) -> np.ndarray:
        leaves = self.apply(X)
        return self.tree_.value.take(leaves, axis=0)

    @_documented
    def apply(self, X: Any, check_input: bool = True) -> np.ndarray:
        """Find the leaf that each row ends in.

        Parameters
        ----------
        {X}
        {check_input}

        Returns
        -------
        ndarray of shape (n_samples,)
            Node numbers.
        """
        X = self._check_features(X)
        return self.tree_.apply(X)

    @_documented
    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """Mark the nodes that each row passes.

        Parameters
        ----------
        {X}
        {check_input}

        Returns
        -------
        sparse matrix of shape (n_samples, n_nodes)
            1 where the row passes the node.
        """
        X = self._check_features(X)
        return self.tree_.decision_path(X)

    @_documented
    def cost_complexity_pruning_path(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Bunch:
        """Grow a tree without pruning, and find each `ccp_alpha` at which it would shrink.

        Parameters
        ----------
        {fit}

        Returns
        -------
        Bunch
            ``ccp_alphas``, ascending, and the total ``impurities`` of the leaves at each.
        """
        tree = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight).tree_
        alphas, impurities = pruning_path(tree)
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    def get_depth(self) -> int:
        """Return the number of questions on the way to the deepest leaf."""
        check_is_fitted(self)
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        check_is_fitted(self)
        return self.tree_.n_leaves

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the impurity that the splits remove."""
        check_is_fitted(self)
        return self.tree_.compute_feature_importances()


@_documented
class DecisionTreeClassifier(ClassifierMixin, BaseDecisionTree):
    """A tree of questions about single features, with the shares of the classes in its leaves.

    Each node asks the question that most reduces the impurity I of its rows::

        gain = I(node) - W_left / W * I(left) - W_right / W * I(right)

    where W is the weight of the rows. A question is ``x <= threshold`` for a number and
    ``x in subset`` for a category. Gaps go to the side where they gain more.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity of class shares p: ``1 - sum(p**2)``, or ``-sum(p log2 p)`` for the last two.
    {growth}
    {size_limits}
    {features}
    {max_leaf_nodes}
    {min_impurity_decrease}
    class_weight : dict, list of dicts or "balanced", default=None
        A factor for the weight of each class's rows; a list has a dict for each output.
    {ccp_alpha}
    {monotonic_cst}
    {extras}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels, or a list of them for several outputs.
    n_classes_ : int
        Their number, or an array of those.
    {fitted}
    {columns}

    Examples
    --------
    >>> from skedu.tree import DecisionTreeClassifier
    >>> X = [["sun", 30], ["sun", 21], ["rain", 22], ["fog", None], ["rain", 15]]
    >>> tree = DecisionTreeClassifier().fit(X, ["out", "out", "in", "in", "in"])
    >>> tree.predict([["sun", 12], ["hail", 25]]).tolist()
    ['out', 'in']
    """

    _rules = BaseDecisionTree._rules | {"criterion": CLASS_CRITERION, "class_weight": CLASS_WEIGHTS}

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: None = None,
        categorical_features: Any = "from_dtype",
        max_bins: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.random_state = random_state
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.class_weight = class_weight
        self.ccp_alpha = ccp_alpha
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features
        self.max_bins = max_bins

    @_documented
    def predict(self, X: Any, check_input: bool = True) -> np.ndarray:
        """Predict the most common class of each row's leaf.

        Parameters
        ----------
        {X}
        {check_input}

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            Labels.
        """
        leaves = self.apply(X)
        if len(leaves) > self.tree_.node_count:
            return self._labels(self.tree_.value)[leaves]
        return self._labels(self.tree_.value[leaves])

    @_documented
    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Give the shares of the classes in each row's leaf.

        Parameters
        ----------
        {X}
        {check_input}

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`; a list of such arrays for several outputs.
        """
        return self._probabilities(self._leaf_values(X))

    @_documented
    def predict_log_proba(self, X: Any) -> Any:
        """Give the logarithm of `predict_proba`.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Or a list of such arrays for several outputs.
        """
        return logarithm(self.predict_proba(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@_documented
class DecisionTreeRegressor(RegressorMixin, BaseDecisionTree):
    """A tree of questions about single features, with a mean or a median in each leaf.

    It grows as `DecisionTreeClassifier` does, with the error of the node's own prediction as the
    impurity.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson"}, default="squared_error"
        The impurity: the variance, the mean distance from the median, or half the Poisson
        deviance.
    {growth}
    {size_limits}
    {features}
    {max_leaf_nodes}
    {min_impurity_decrease}
    {ccp_alpha}
    {monotonic_cst}
    {extras}

    Attributes
    ----------
    {fitted}
    {columns}

    Examples
    --------
    >>> from skedu.tree import DecisionTreeRegressor
    >>> tree = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [8], [9]], [10, 12, 50, 54])
    >>> tree.predict([[0], [7]])
    array([11., 52.])
    """

    _rules = BaseDecisionTree._rules | {"criterion": NUMBER_CRITERION}

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: None = None,
        categorical_features: Any = "from_dtype",
        max_bins: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.random_state = random_state
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features
        self.max_bins = max_bins

    @_documented
    def predict(self, X: Any, check_input: bool = True) -> np.ndarray:
        """Predict the value of each row's leaf.

        Parameters
        ----------
        {X}
        {check_input}

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            Predictions.
        """
        values = self._leaf_values(X)[:, :, 0]
        return values if self.n_outputs_ > 1 else values[:, 0]
