"""Every split of a grown tree, against brute force over the rows that reach it."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import xlogy

from skedu.tree import DecisionTreeClassifier, DecisionTreeRegressor, _grower, _table

CRITERIA = ["gini", "entropy", "squared_error", "absolute_error", "poisson"]


def make_tree(criterion, **options):
    cls = DecisionTreeClassifier if criterion in ("gini", "entropy") else DecisionTreeRegressor
    return cls(criterion=criterion, **{"random_state": 0} | options)


def cost(criterion, y, w):
    """Weight times impurity, straight from the definitions."""
    if y.ndim == 2:
        return np.mean([cost(criterion, column, w) for column in y.T])
    if criterion in ("gini", "entropy"):
        p = np.bincount(y, w) / w.sum()
        return w.sum() * (1 - p @ p if criterion == "gini" else -xlogy(p, p).sum() / np.log(2))
    if criterion == "absolute_error":
        return (np.abs(y[:, None] - y) @ w).min()
    mean = np.average(y, weights=w)
    if criterion == "poisson":
        return w @ xlogy(y, y / mean) if mean > 0 else np.inf
    return w @ (y - mean) ** 2


def numeric_splits(x):
    for value in np.unique(x[~np.isnan(x)]):
        yield x <= value
        yield (x <= value) | np.isnan(x)


def all_subsets(x):
    labels = np.unique(x)
    for size in range(1, len(labels) // 2 + 1):
        for subset in itertools.combinations(labels, size):
            yield np.isin(x, subset)


def one_order_for_each_class(x, y, w):
    labels = np.unique(x)
    for k in np.unique(y):
        shares = [np.average(y[x == c] == k, weights=w[x == c]) for c in labels]
        for share in shares:
            yield np.isin(x, labels[np.less_equal(shares, share)])


def assert_best_splits(model, X, y, w, category_splits=None):
    tree, criterion = model.tree_, model.criterion
    paths = model.decision_path(X).toarray().astype(bool)
    for node in range(tree.node_count):
        here = paths[:, node]
        X_, y_, w_ = X[here], y[here], w[here]
        assert tree.n_node_samples[node] == here.sum()
        assert_allclose(tree.weighted_n_node_samples[node], w_.sum())
        assert_allclose(tree.impurity[node] * w_.sum(), cost(criterion, y_, w_), atol=1e-9)

        def after(left, y_=y_, w_=w_):
            if min(left.sum(), (~left).sum()) < model.min_samples_leaf:
                return np.inf
            return cost(criterion, y_[left], w_[left]) + cost(criterion, y_[~left], w_[~left])

        best = min(
            (
                after(left)
                for x, is_categorical in zip(X_.T, model.is_categorical_, strict=True)
                for left in (
                    category_splits(np.nan_to_num(x, nan=-1), y_, w_)
                    if is_categorical
                    else numeric_splits(x)
                )
            ),
            default=np.inf,
        )
        if tree.children_left[node] >= 0:
            assert after(paths[here, tree.children_left[node]]) <= best + 1e-8
        elif tree.compute_node_depths()[node] <= model.max_depth:
            assert best == np.inf or tree.impurity[node] == 0


def random_task(criterion, seed, n_rows=60, n_outputs=1, n_classes=None):
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=n_rows), rng.integers(0, 6, (n_rows, 2)), rng.random(n_rows).round(1)]
    X[rng.random(X.shape) < 0.15 * (seed % 2)] = np.nan
    shape = n_rows if n_outputs == 1 else (n_rows, n_outputs)
    if criterion in ("gini", "entropy"):
        y = rng.integers(0, n_classes or 2 + seed % 4, shape)
    else:
        y = rng.poisson(2, shape) * rng.uniform(1, 2, shape).round(seed % 3)
    return X, y, rng.uniform(0.1, 3, n_rows) if seed % 3 else np.ones(n_rows)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("seed", range(6))
def test_numeric_splits_with_weights_and_gaps(criterion, seed):
    X, y, w = random_task(criterion, seed, n_outputs=1 + (seed > 3))
    model = make_tree(criterion, max_depth=4, min_samples_leaf=1 + seed % 3).fit(X, y, w)
    assert_best_splits(model, X, y, w)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("seed", range(4))
def test_category_splits_are_the_best_of_all_subsets(criterion, seed):
    X, y, w = random_task(criterion, seed, n_classes=2)
    model = make_tree(criterion, max_depth=3, categorical_features=[1, 2]).fit(X, y, w)
    assert_best_splits(model, X, y, w, lambda x, y, w: all_subsets(x))


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("seed", range(3))
def test_category_splits_of_many_classes(criterion, seed):
    X, y, w = random_task(criterion, seed, n_classes=4)
    model = make_tree(criterion, max_depth=3, categorical_features=[1, 2, 3]).fit(X, y, w)
    assert_best_splits(model, X, y, w, one_order_for_each_class)


def assert_same_tree(model, other):
    for name in ("children_left", "feature", "threshold", "missing_go_to_left", "codes"):
        assert_array_equal(getattr(model.tree_, name), getattr(other.tree_, name), err_msg=name)
    assert_allclose(model.tree_.value, other.tree_.value, rtol=1e-9, atol=1e-12)
    assert_allclose(model.tree_.impurity, other.tree_.impurity, rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(
    "options", [{}, {"splitter": "random"}, {"max_bins": 4, "max_features": 2}]
)
def test_sparse_input_gives_the_dense_tree(criterion, options):
    X, y, w = random_task(criterion, 1, n_rows=300)
    X[np.random.default_rng(0).random(X.shape) < 0.5] = 0
    dense = make_tree(criterion, **options).fit(X, y, w)
    assert_same_tree(make_tree(criterion, **options).fit(sparse.csc_array(X), y, w), dense)
    assert_array_equal(dense.apply(sparse.csr_array(X)), dense.apply(X))


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("options", [{}, {"splitter": "random"}, {"max_bins": 5}])
def test_weights_count_as_copies_in_any_order(criterion, options):
    X, y, _ = random_task(criterion, 1, n_rows=200)
    rng = np.random.default_rng(0)
    counts = rng.integers(0, 4, len(y))
    rows = rng.permutation(np.repeat(np.arange(len(y)), counts))
    weighted = make_tree(criterion, categorical_features=[1], **options).fit(X, y, counts)
    repeated = make_tree(criterion, categorical_features=[1], **options).fit(X[rows], y[rows])
    assert_same_tree(weighted, repeated)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@pytest.mark.parametrize("seed", range(0, 12, 2))
def test_trials_in_small_nodes_find_the_best_splits(criterion, seed):
    X, y, w = random_task(criterion, seed, n_outputs=1 + (seed > 7))
    model = make_tree(criterion, max_depth=30, min_samples_leaf=1 + seed % 3).fit(X, y, w)
    assert_best_splits(model, X, y, w)


def take_no_shortcuts(monkeypatch):
    for name in ("_WORK_WORTH_STORING", "_WORK_WORTH_SHARING", "_WORK_WORTH_BRANCHES"):
        monkeypatch.setattr(_grower, name, 2**60)
    monkeypatch.setattr(_grower, "MOST_ROWS_FOR_TRIALS", 0)
    monkeypatch.setattr(_table, "_type_of_ranks", lambda *_: np.uint32)


def take_every_shortcut(monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr(_grower, "allowed_threads", lambda: 3)
    monkeypatch.setattr(_grower, "_WORK_WORTH_STORING", 0)
    monkeypatch.setattr(_grower, "_WORK_WORTH_SHARING", 500)
    monkeypatch.setattr(_grower, "_HEAD_START", 100)
    monkeypatch.setattr(_grower, "_WORK_WORTH_BRANCHES", 1000)
    monkeypatch.setattr(_grower, "_WORK_IN_A_CALL", 2000)


@pytest.mark.parametrize("criterion", ["gini", "squared_error", "entropy"])
@pytest.mark.parametrize("is_plain", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_features": 3},
        {"max_features": 1, "splitter": "random"},
        {"max_leaf_nodes": 40, "max_bins": 12},
    ],
)
def test_threads_trials_and_stored_histograms_change_nothing(
    monkeypatch, criterion, is_plain, options
):
    X, y, w = random_task(criterion, 2 if is_plain else 1, n_rows=3000, n_classes=2)
    X = X.round(1)
    options = options | {"categorical_features": None if is_plain else [2]}
    take_no_shortcuts(monkeypatch)
    plain = make_tree(criterion, **options).fit(X, y, w)
    take_every_shortcut(monkeypatch)
    assert_same_tree(make_tree(criterion, **options).fit(X, y, w), plain)


@pytest.mark.parametrize("outlier", [1e8, 1e17])
def test_an_outlier_does_not_blur_the_other_rows(outlier):
    X = np.random.default_rng(0).integers(0, 8, (20_000, 3)).astype(float)
    y = X[:, 0] + 0.1 * X[:, 1]
    X[0, 2], y[0] = 99, outlier
    model = DecisionTreeRegressor(random_state=0).fit(X, y)
    assert model.get_n_leaves() == 65
    assert_allclose(model.predict(X), y, rtol=1e-12)


def test_small_nodes_of_a_long_column_are_cut_in_the_right_order():
    """A few rows among very many ranks take several rounds of the bitmap."""
    rng = np.random.default_rng(0)
    x, group = rng.random(200_000), np.zeros(200_000)
    group[:40] = 1
    y = np.where(group, 100 + (x > 0.4), 0)
    model = DecisionTreeRegressor(random_state=0).fit(np.c_[x, group], y)
    assert model.get_n_leaves() == 3
    assert_array_equal(model.predict(np.c_[x, group]), y)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("unit", [1, 0.1, 1 / 3, 1e-7])
@pytest.mark.parametrize("x", [[1] * 8, list(range(8))])
def test_gaps_of_exactly_the_least_weight_get_their_own_leaf(criterion, unit, x):
    X, y = np.c_[np.zeros(10), [*x, np.nan, np.nan]], [1] * 8 + [2] * 2
    model = make_tree(criterion, min_weight_fraction_leaf=0.2, max_depth=5)
    assert model.fit(X, y, np.full(10, unit)).tree_.n_node_samples.tolist() == [10, 8, 2]


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("splitter", ["best", "random"])
def test_no_leaf_is_empty_or_too_light_at_limits_that_rounding_decides(criterion, splitter):
    for seed in range(1, 60, 2):
        X, y, _ = random_task(criterion, seed, n_rows=20)
        least = (1 + seed % 7) / 20 * (1 + seed % 5 * 5e-13)
        model = make_tree(criterion, splitter=splitter, min_weight_fraction_leaf=least, max_depth=9)
        counts = model.fit(X, y, np.full(20, 0.05)).tree_.n_node_samples
        assert counts.min() >= 1 + seed % 7


def test_a_sparse_column_without_zeros_has_the_dense_bins():
    X, y = np.array([[-4.0, -3, -2, -1, 1, 2, 3, 4]]).T, np.arange(8) > 3
    model = make_tree("gini", max_bins=4).fit(sparse.csr_array(X), y)
    assert model.tree_.threshold[0] == 0
