"""Random forests and extra trees, which differ only in how a cut is chosen and in defaults."""

from typing import Any

from skedu.ensemble._forest import BaseForestClassifier, BaseForestRegressor
from skedu.tree._docs import with_shared_docs

_documented = with_shared_docs(
    n_estimators="""\
    n_estimators : int, default=100
        The number of trees.""",
    class_criterion="""\
    criterion : {"gini", "entropy", "log_loss"} or a list of those, default="gini"
        The impurity. The trees take turns with the entries of a list.""",
    number_criterion="""\
    criterion : {"squared_error", "absolute_error", "poisson"} or a list, default="squared_error"
        The impurity. The trees take turns with the entries of a list.""",
    max_depth="""\
    max_depth : int, default=None
        The most questions on the way to a leaf.""",
    running="""\
    oob_score : bool or callable, default=False
        Score each row by the trees that did not draw it: by accuracy or R², or by the given
        ``metric(y_true, y_pred)``.
    n_jobs : int, default=None
        How many workers share the trees, or the rows to predict. The model does not depend on it.
    random_state : int or RandomState, default=None
        Seeds every draw.
    verbose : int, default=0
        If positive, joblib reports its progress.
    warm_start : bool, default=False
        Keep the trees of the last fit, and add more up to `n_estimators`.""",
    class_weight="""\
    class_weight : dict, list of dicts, "balanced" or "balanced_subsample", default=None
        A factor for the weight of each class's rows. The last balances each tree's own sample.""",
    max_samples="""\
    max_samples : int or float, default=None
        How many rows a bootstrap draws, or what share of them. None is as many as there are.""",
    voting="""\
    voting : {"soft", "hard"}, default="soft"
        Average the trees' probabilities, or count one vote for each tree.""",
    fitted="""\
    estimators_ : list of decision trees
        The trees.
    estimator_ : decision tree
        An unfitted tree with their parameters.
    estimators_samples_ : list of ndarray
        The rows that each tree drew.
    feature_importances_ : ndarray of shape (n_features,)
        The mean of the trees' importances.
    n_outputs_ : int
        The number of columns of y.
    oob_score_ : float
        With `oob_score`, the score over the rows that some tree left out.""",
    fitted_classes="""\
    oob_decision_function_ : ndarray of shape (n_samples, n_classes)
        With `oob_score`, the probabilities behind it; NaN for a row that every tree drew.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels, or a list of them for several outputs.
    n_classes_ : int
        Their number, or an array of those.""",
    fitted_numbers="""\
    oob_prediction_ : ndarray of shape (n_samples,)
        With `oob_score`, the predictions behind it; NaN for a row that every tree drew.""",
)


@_documented
class RandomForestClassifier(BaseForestClassifier):
    """The average or the majority vote of trees that each see other rows and features.

    Each tree grows on n rows drawn with replacement, and each of its nodes picks the best cut among
    a few features drawn at random. The trees' errors then differ, and partly cancel in::

        p(class | x) = (p_1(class | x) + ... + p_T(class | x)) / T

    Parameters
    ----------
    {n_estimators}
    {class_criterion}
    {max_depth}
    {size_limits}
    max_features : int, float, "sqrt", "log2" or None, default="sqrt"
        How many features, or what share of them, each node draws and tries.
    {max_leaf_nodes}
    {min_impurity_decrease}
    bootstrap : bool, default=True
        Whether each tree draws its rows, with their weights as chances, or takes them all.
    {running}
    {class_weight}
    {ccp_alpha}
    {max_samples}
    {monotonic_cst}
    {voting}
    {extras}

    Attributes
    ----------
    {fitted}
    {fitted_classes}
    {columns}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skedu.ensemble import RandomForestClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> forest = RandomForestClassifier(criterion=["gini", "entropy"], random_state=0).fit(X, y)
    >>> forest.predict([[5.0, 3.4, 1.5, 0.2], [6.8, 3.0, 5.8, 2.2]])
    array([0, 2])
    """

    _splitter = "best"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str | list[str] = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        voting: str = "soft",
        categorical_features: Any = "from_dtype",
        max_bins: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.class_weight = class_weight
        self.ccp_alpha = ccp_alpha
        self.max_samples = max_samples
        self.monotonic_cst = monotonic_cst
        self.voting = voting
        self.categorical_features = categorical_features
        self.max_bins = max_bins


@_documented
class RandomForestRegressor(BaseForestRegressor):
    """The average of regression trees that each see other rows.

    Each tree grows on n rows drawn with replacement, and the forest predicts
    ``(f_1(x) + ... + f_T(x)) / T``.

    Parameters
    ----------
    {n_estimators}
    {number_criterion}
    {max_depth}
    {size_limits}
    max_features : int, float, "sqrt", "log2" or None, default=1.0
        How many features, or what share of them, each node draws and tries.
    {max_leaf_nodes}
    {min_impurity_decrease}
    bootstrap : bool, default=True
        Whether each tree draws its rows, with their weights as chances, or takes them all.
    {running}
    {ccp_alpha}
    {max_samples}
    {monotonic_cst}
    {extras}

    Attributes
    ----------
    {fitted}
    {fitted_numbers}
    {columns}

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from skedu.ensemble import RandomForestRegressor
    >>> X, y = make_friedman1(600, random_state=0)
    >>> forest = RandomForestRegressor(random_state=0).fit(X[:500], y[:500])
    >>> forest.score(X[500:], y[500:]) > 0.75
    True
    """

    _splitter = "best"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str | list[str] = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        categorical_features: Any = "from_dtype",
        max_bins: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.ccp_alpha = ccp_alpha
        self.max_samples = max_samples
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features
        self.max_bins = max_bins


@_documented
class ExtraTreesClassifier(BaseForestClassifier):
    """A forest whose nodes draw one cut for each feature at random, and keep the best of those.

    The trees differ more than those of `RandomForestClassifier`, so by default each sees all rows.

    Parameters
    ----------
    {n_estimators}
    {class_criterion}
    {max_depth}
    {size_limits}
    max_features : int, float, "sqrt", "log2" or None, default="sqrt"
        How many features, or what share of them, each node draws and tries.
    {max_leaf_nodes}
    {min_impurity_decrease}
    bootstrap : bool, default=False
        Whether each tree draws its rows, with their weights as chances, or takes them all.
    {running}
    {class_weight}
    {ccp_alpha}
    {max_samples}
    {monotonic_cst}
    {voting}
    {extras}

    Attributes
    ----------
    {fitted}
    {fitted_classes}
    {columns}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skedu.ensemble import ExtraTreesClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> forest = ExtraTreesClassifier(criterion=["gini", "entropy"], random_state=0).fit(X, y)
    >>> forest.predict([[5.0, 3.4, 1.5, 0.2], [6.8, 3.0, 5.8, 2.2]])
    array([0, 2])
    """

    _splitter = "random"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str | list[str] = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        voting: str = "soft",
        categorical_features: Any = "from_dtype",
        max_bins: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.class_weight = class_weight
        self.ccp_alpha = ccp_alpha
        self.max_samples = max_samples
        self.monotonic_cst = monotonic_cst
        self.voting = voting
        self.categorical_features = categorical_features
        self.max_bins = max_bins


@_documented
class ExtraTreesRegressor(BaseForestRegressor):
    """A regression forest whose nodes keep the best of one random cut for each feature.

    The trees differ more than those of `RandomForestRegressor`, so by default each sees all rows.

    Parameters
    ----------
    {n_estimators}
    {number_criterion}
    {max_depth}
    {size_limits}
    max_features : int, float, "sqrt", "log2" or None, default=1.0
        How many features, or what share of them, each node draws and tries.
    {max_leaf_nodes}
    {min_impurity_decrease}
    bootstrap : bool, default=False
        Whether each tree draws its rows, with their weights as chances, or takes them all.
    {running}
    {ccp_alpha}
    {max_samples}
    {monotonic_cst}
    {extras}

    Attributes
    ----------
    {fitted}
    {fitted_numbers}
    {columns}

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from skedu.ensemble import ExtraTreesRegressor
    >>> X, y = make_friedman1(600, random_state=0)
    >>> forest = ExtraTreesRegressor(random_state=0).fit(X[:500], y[:500])
    >>> forest.score(X[500:], y[500:]) > 0.75
    True
    """

    _splitter = "random"

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str | list[str] = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        categorical_features: Any = "from_dtype",
        max_bins: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.ccp_alpha = ccp_alpha
        self.max_samples = max_samples
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features
        self.max_bins = max_bins
