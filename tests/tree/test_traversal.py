"""Each loop that sends rows down trees, against one row at a time."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from skedu.ensemble import GradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor


def slow_path(tree, x):
    path = [0]
    while tree.children_left[node := path[-1]] >= 0:
        value, threshold = x[tree.feature[node]], tree.threshold[node]
        goes_left = value <= threshold
        if np.isnan(value) or np.isnan(threshold):
            goes_left = tree.missing_go_to_left[node] != (value in tree.split_categories(node))
        path.append((tree.children_left if goes_left else tree.children_right)[node])
    return path


def task(kind, n_classes=3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1100, 300 if kind == "wide sparse" else 6))
    if kind == "categories":  # both few and many, which are looked up in different ways
        X[:, 0], X[:, 1] = rng.integers(5, size=1100), rng.permutation(1100) % 90
    if "sparse" in kind:
        X *= rng.random(X.shape) < 0.3
    y = (abs(X[:, :4]).sum(axis=1) * 2).astype(int) % n_classes
    X[rng.random(X.shape) < 0.03] = np.nan
    X = X.astype(np.float32 if kind == "float32" else float)
    options = {"categorical_features": [0, 1] if kind == "categories" else None, "random_state": 0}
    return X, sparse.csr_array(X) if "sparse" in kind else X, y, options


@pytest.mark.parametrize("max_depth", [3, None])
@pytest.mark.parametrize("kind", ["dense", "float32", "categories", "sparse", "wide sparse"])
def test_forests_follow_each_split(kind, max_depth):
    X, given, y, options = task(kind, n_classes=7 if kind == "dense" else 3)
    forest = RandomForestClassifier(5, max_depth=max_depth, **options).fit(given, y)
    forest = pickle.loads(pickle.dumps(forest))
    trees, rows = [member.tree_ for member in forest.estimators_], np.arange(0, len(X), 7)
    paths = [[slow_path(tree, x) for tree in trees] for x in X[rows]]
    leaves = np.array([[path[-1] for path in row] for row in paths])

    assert_array_equal(forest.apply(given)[rows], leaves)
    assert_array_equal(forest.apply(given[:1]), leaves[:1])
    shares = np.mean([t.value[found, 0] for t, found in zip(trees, leaves.T, strict=True)], axis=0)
    assert_allclose(forest.predict_proba(given)[rows], shares)
    marks, offsets = forest.decision_path(given)
    for row, expected in zip(rows, paths, strict=True):
        columns = [offsets[t] + node for t, path in enumerate(expected) for node in path]
        assert marks[row].indices.tolist() == columns


def test_stages_add_up_their_trees():
    X, _, y, options = task("categories")
    booster = GradientBoostingClassifier(n_estimators=20, **options).fit(X, y)
    steps = np.array([[tree.predict(X) for tree in trees] for trees in booster.estimators_])
    stages = np.array(list(booster.staged_decision_function(X)))
    assert_allclose(np.diff(stages, axis=0), 0.1 * steps[1:].transpose(0, 2, 1), atol=1e-12)
    assert_array_equal(stages[-1], booster.decision_function(X))


def test_threads_give_the_same_predictions_and_trees_are_not_copied():
    X, _, y, options = task("dense")
    forest = RandomForestRegressor(60, **options).fit(X, y + np.linspace(0, 1, len(y)))
    assert_array_equal(forest.predict(X), forest.set_params(n_jobs=3).predict(X))
    tracemalloc.start()
    forest.predict(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < len(pickle.dumps(forest)) / 10


@pytest.mark.parametrize(("kind", "max_depth"), [("dense", 4), ("dense", 12), ("wide sparse", 12)])
def test_a_node_whose_children_are_cleared_is_a_leaf(kind, max_depth):
    X, given, y, options = task(kind)
    forest = RandomForestClassifier(5, max_depth=max_depth, **options).fit(given, y)
    trees = [member.tree_ for member in forest.estimators_]
    for tree in trees:
        deep = tree.compute_node_depths() == 3
        tree.children_left[deep] = tree.children_right[deep] = -1
    paths = [[slow_path(tree, x) for tree in trees] for x in X[:100]]
    assert forest.apply(given[:100]).tolist() == [[path[-1] for path in row] for row in paths]
    assert forest.decision_path(given[:100])[0].nnz == sum(len(p) for row in paths for p in row)
