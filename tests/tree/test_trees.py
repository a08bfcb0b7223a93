"""The tree estimators against scikit-learn, the lecture and awkward data."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import tree as sklearn_tree
from sklearn.datasets import load_iris, make_friedman1

from skedu.tree import DecisionTreeClassifier, DecisionTreeRegressor, export_rules, export_text


@pytest.fixture(scope="module")
def friedman():
    X, y = make_friedman1(400, 6, noise=1.0, random_state=0)
    return X.astype(np.float32).astype(float), y + 3


@pytest.fixture(scope="module")
def titanic(data_dir):
    return pd.read_csv(data_dir / "titanic3.csv")


@pytest.mark.parametrize(
    "options",
    [
        {"max_depth": 3},
        {"min_samples_leaf": 12},
        {"min_samples_leaf": 0.04, "criterion": "poisson"},
        {"min_samples_split": 0.2, "min_samples_leaf": 9, "criterion": "absolute_error"},
        {"min_weight_fraction_leaf": 0.05},
        {"max_leaf_nodes": 11},
        {"min_impurity_decrease": 0.2},
        {"ccp_alpha": 0.3},
    ],
    ids=str,
)
def test_stopping_rules_give_scikit_learns_tree(friedman, options):
    X, y = friedman
    w = np.random.default_rng(0).uniform(0.5, 2, len(y))
    ours = DecisionTreeRegressor(random_state=0, **options).fit(X, y, w)
    theirs = sklearn_tree.DecisionTreeRegressor(random_state=0, **options).fit(X, y, w)
    assert (ours.get_n_leaves(), ours.get_depth()) == (theirs.get_n_leaves(), theirs.get_depth())
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)


def test_tree_arrays_paths_and_text_are_scikit_learns(friedman):
    X, y = friedman[0], np.digitize(friedman[1], [15, 20])
    options = {"max_depth": 3, "class_weight": "balanced", "random_state": 0}
    ours = DecisionTreeClassifier(**options).fit(X, y)
    theirs = sklearn_tree.DecisionTreeClassifier(**options).fit(X, y)
    names = "children_left children_right feature threshold impurity value n_node_samples"
    for name in [*names.split(), "weighted_n_node_samples", "n_classes", "node_count", "max_depth"]:
        assert_allclose(getattr(ours.tree_, name), getattr(theirs.tree_, name), atol=1e-12)
    assert_array_equal(ours.decision_path(X).toarray(), theirs.decision_path(X).toarray())
    for style in ({}, {"max_depth": 1, "spacing": 2}, {"show_weights": True, "decimals": 3}):
        assert export_text(ours, **style) == sklearn_tree.export_text(theirs, **style)


def test_pruning_path(friedman):
    ours = DecisionTreeRegressor(min_samples_leaf=10, random_state=0)
    path = ours.cost_complexity_pruning_path(*friedman)
    theirs = sklearn_tree.DecisionTreeRegressor(min_samples_leaf=10, random_state=0)
    expected = theirs.cost_complexity_pruning_path(*friedman)
    assert_allclose(path.ccp_alphas, expected.ccp_alphas)
    assert_allclose(path.impurities, expected.impurities)
    X, y = friedman
    errors = [
        np.mean((ours.set_params(ccp_alpha=alpha).fit(X, y).predict(X) - y) ** 2)
        for alpha in path.ccp_alphas
    ]
    assert_allclose(errors, path.impurities)


@pytest.mark.parametrize(
    ("origin", "step"), [(0, 1e-9), (1.7e9, 1), (1, 2**-52), (0, 5e-324), (-1e308, 4e306)]
)
@pytest.mark.parametrize("splitter", ["best", "random"])
def test_any_distinct_float64_values_can_be_split(origin, step, splitter):
    X = (origin + step * np.arange(40))[:, None]
    y = np.arange(40) >= 20
    assert_array_equal(DecisionTreeClassifier(splitter=splitter).fit(X, y).predict(X), y)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
@pytest.mark.parametrize(("y_unit", "w_unit"), [(1e150, 1), (1e-150, 1e-150), (1e-9, 1e200)])
def test_units_do_not_change_the_tree(friedman, criterion, y_unit, w_unit):
    X, y = friedman
    model = DecisionTreeRegressor(criterion=criterion, max_depth=4, random_state=0)
    expected, importances = model.fit(X, y).predict(X), model.feature_importances_
    assert_allclose(model.fit(X, y * y_unit, w_unit).predict(X), expected * y_unit)
    assert_allclose(model.feature_importances_, importances)


def test_depth_is_not_limited_by_recursion():
    X, y = np.arange(1500.0)[:, None], np.arange(1500) % 2
    model = DecisionTreeClassifier().fit(X, y)
    assert model.get_depth() == 1499
    assert_array_equal(model.predict(X), y)
    assert len(export_rules(model).splitlines()) == 1500
    assert export_text(model, max_depth=None).count("class") == 1500


def test_bins_hold_equal_shares_and_spare_no_cut_of_a_short_column():
    x = np.random.default_rng(0).lognormal(size=1000)
    model = DecisionTreeRegressor(max_bins=10).fit(x[:, None], x)
    assert_array_equal(np.unique(model.apply(x[:, None]), return_counts=True)[1], [100] * 10)
    x = np.r_[np.zeros(990), np.arange(1, 10)]
    assert_array_equal(model.fit(x[:, None], x).predict(x[:, None]), x)


def test_unseen_categories_go_the_way_of_gaps():
    table = pd.DataFrame({"colour": ["red"] * 5 + ["blue"] * 2 + [None, "green"]})
    new = pd.DataFrame({"colour": ["pink", None, "red", "green"]})
    model = DecisionTreeClassifier().fit(table, [0] * 5 + [1, 1, 1, 0])
    assert model.predict(new).tolist() == [1, 1, 0, 0]
    model.fit(table.dropna(), [0] * 5 + [1, 1, 1])  # with no gaps to learn from, the majority's
    assert model.predict(new).tolist() == [0, 0, 0, 1]


def test_the_lectures_titanic_tree(titanic):
    X = titanic[["sex", "age", "sibsp"]]
    model = DecisionTreeClassifier(max_depth=3, random_state=0).fit(X, titanic.survived)
    rules = export_rules(model, class_names=["died", "survived"], decimals=1).splitlines()
    assert "if sex = male and age <= 9.5 and sibsp <= 2.5 then survived  (89% of 27 rows)" in rules
    assert "if sex = male and age <= 9.5 and sibsp > 2.5 then died  (94% of 16 rows)" in rules
    women = model.tree_.children_right[0]
    assert model.tree_.value[women, 0, 1] == pytest.approx(0.73, abs=0.005)
    assert model.tree_.n_node_samples[women] / len(X) == pytest.approx(0.36, abs=0.005)

    polars = pl.from_pandas(X)
    again = DecisionTreeClassifier(max_depth=3, random_state=0).fit(polars, titanic.survived)
    assert_array_equal(again.predict_proba(polars), model.predict_proba(X))


def test_leaf_sizes_count_equal_rows(titanic):
    X = titanic[["sex", "pclass", "sibsp"]]
    assert DecisionTreeClassifier(min_samples_leaf=20).fit(X, titanic.survived).get_n_leaves() == 15


def test_rules_name_gaps():
    X = pd.DataFrame({"age": [1, 2, 8, 9, None, None]})
    rules = export_rules(DecisionTreeRegressor().fit(X, [0, 0, 1, 1, 9, 9]), decimals=0)
    assert rules.splitlines() == [
        "if age <= 5 then 0  (2 rows)",
        "if age > 5 then 1  (2 rows)",
        "if age is missing then 9  (2 rows)",
    ]
    model = DecisionTreeRegressor().fit(X, [0, 0, 1, 1, 0, 0])
    assert export_rules(model, show_missing=True).startswith("if (age <= 5.00 or missing) then")
    assert export_rules(model.fit(X, [3] * 6)) == "always 3.00  (6 rows)\n"


def test_several_outputs_of_labels():
    X, y = load_iris(return_X_y=True)
    labels = np.c_[np.array(["a", "b", "c"])[y], np.where(X[:, 0] > 6, "long", "short")]
    model = DecisionTreeClassifier(class_weight=[{"a": 2}, "balanced"]).fit(X, labels)
    assert_array_equal(model.predict(X), labels)
    assert [p.shape for p in model.predict_proba(X)] == [(150, 3), (150, 2)]
