import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.datasets import load_iris, make_friedman1
from sklearn.metrics import f1_score

from skedu.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from skedu.ensemble._sampling import Bootstrap, Urn
from skedu.tree import DecisionTreeRegressor

IRIS = load_iris(return_X_y=True)
FRIEDMAN = make_friedman1(200, 5, noise=1.0, random_state=0)


def test_bootstrap_draws_in_proportion():
    chances = np.array([0.0, 5, 0.01, 0, 1, 2.5, 0])
    taken = Bootstrap.of(chances).draw(100_000, seed=0)
    assert not taken[chances == 0].any()
    expected = 100_000 * chances[chances > 0] / chances.sum()
    assert stats.chisquare(taken[chances > 0], expected).pvalue > 0.01


def test_sampling_without_replacement_is_exact_and_fair():
    copies = np.array([1.0, 3, 1, 2, 1])
    urn = Urn(np.arange(5), np.arange(5), copies)
    samples = np.array([urn.without_replacement(4, seed) for seed in range(2000)])
    assert (samples.sum(axis=1) == 4).all()
    assert (samples <= copies).all()
    assert_allclose(samples.mean(axis=0), copies / 2, atol=0.05)


def test_each_tree_is_the_tree_of_its_own_sample():
    X, y = FRIEDMAN
    X, y = np.r_[X, X[:80]], np.r_[y, y[:80]]
    forest = RandomForestRegressor(4, max_features=2, min_samples_leaf=3, random_state=0).fit(X, y)
    for member, sample in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        assert len(sample) == len(y)
        assert member.tree_.n_node_samples[0] == len(set(sample))
        alone = DecisionTreeRegressor(**member.get_params())
        alone.fit(X, y, sample_weight=np.bincount(sample, minlength=len(y)))
        assert_allclose(alone.predict(X), member.predict(X))
    assert_allclose(forest.predict(X), np.mean([m.predict(X) for m in forest.estimators_], axis=0))


def test_criteria_take_turns_and_hard_votes_are_counted():
    X, y = IRIS
    forest = RandomForestClassifier(5, criterion=["gini", "entropy"], max_depth=2, voting="hard")
    trees = forest.set_params(random_state=0).fit(X, y).estimators_
    assert [tree.criterion for tree in trees] == ["gini", "entropy"] * 2 + ["gini"]
    assert trees[0].tree_.impurity[0] < 1 < trees[1].tree_.impurity[0]
    votes = np.mean([np.eye(3)[tree.predict(X)] for tree in trees], axis=0)
    assert_allclose(forest.predict_proba(X), votes)


@pytest.mark.parametrize("cls", [RandomForestClassifier, ExtraTreesClassifier])
def test_jobs_row_order_format_and_warm_start_change_nothing(cls):
    X, y = IRIS
    expected = cls(12, random_state=0).fit(X, y).predict_proba(X + 0.03)
    order = np.random.default_rng(0).permutation(len(y))
    continued = cls(5, random_state=0, warm_start=True).fit(X, y).set_params(n_estimators=12)
    for forest in (
        cls(12, random_state=0, n_jobs=2).fit(X, y),
        cls(12, random_state=0).fit(X[order], y[order]),
        cls(12, random_state=0).fit(sparse.csr_array(X), y),
        continued.fit(X, y),
    ):
        assert_array_equal(forest.predict_proba(X + 0.03), expected)


def test_out_of_bag_by_hand():
    X, y = IRIS[0], np.array(["a", "b", "c"])[IRIS[1]]
    forest = RandomForestClassifier(25, oob_score=True, random_state=0).fit(X, y)
    left_out = np.array([~np.isin(np.arange(150), s) for s in forest.estimators_samples_])
    opinions = np.array([tree.predict_proba(X) for tree in forest.estimators_])
    expected = np.einsum("tn,tnk->nk", left_out / left_out.sum(axis=0), opinions)
    assert_allclose(forest.oob_decision_function_, expected)
    found = forest.classes_[forest.oob_decision_function_.argmax(axis=1)]
    assert forest.oob_score_ == pytest.approx(np.mean(found == y))
    forest.set_params(oob_score=lambda a, b: f1_score(a, b, average="macro")).fit(X, y)
    assert forest.oob_score_ == f1_score(y, found, average="macro")


def test_out_of_bag_score_skips_rows_that_were_never_left_out():
    X = (np.arange(100) % 2)[:, None]
    forest = RandomForestRegressor(5, oob_score=True, random_state=0)
    with pytest.warns(UserWarning, match="every member's sample"):
        forest.fit(X, 100 + X[:, 0])
    assert forest.oob_score_ == pytest.approx(1)
    assert np.isnan(forest.oob_prediction_).any()


@pytest.mark.parametrize("unit", [1e-6, 3000])
def test_the_unit_of_relative_weights_does_not_matter(unit):
    X, y = FRIEDMAN
    weight = np.random.default_rng(0).uniform(0.5, 2, len(y))
    forest = RandomForestRegressor(5, random_state=0)
    expected = forest.fit(X, y, weight).predict(X)
    assert_allclose(forest.fit(X, y, weight * unit).predict(X), expected)


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample"])
def test_balanced_classes(class_weight):
    X, y = IRIS[0][:115], IRIS[1][:115] == 2
    forest = RandomForestClassifier(40, class_weight=class_weight, random_state=0).fit(X, y)
    roots = [tree.tree_.value[0, 0, 1] for tree in forest.estimators_]
    assert np.mean(roots) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("cls", [RandomForestRegressor, ExtraTreesRegressor])
def test_raw_table_and_several_outputs(cls):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"town": rng.choice([*"abcdef", None], 300), "size": rng.random(300)})
    y = np.c_[X.town.isin(["b", "e"]) * 5.0, X.town.isna()]
    forest = cls(10, random_state=0).fit(X[:200], y[:200])
    assert_allclose(forest.predict(X[200:]), y[200:], atol=0.6)
    paths, starts = forest.decision_path(X)
    assert paths[np.arange(300)[:, None], forest.apply(X) + starts[:-1]].sum() == 3000


@pytest.mark.parametrize("forest_class", [RandomForestRegressor, ExtraTreesRegressor])
def test_a_tree_does_not_depend_on_the_criterion_of_the_one_before(forest_class):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 3)), rng.random((200, 2))
    criteria = ["absolute_error", "squared_error", "poisson"]
    options = {"n_estimators": 6, "max_depth": 4, "bootstrap": True, "random_state": 0}
    mixed = forest_class(criterion=criteria, **options).fit(X, y)
    for k, criterion in enumerate(criteria):
        alone = forest_class(criterion=criterion, **options).fit(X, y)
        for ours, theirs in zip(mixed.estimators_[k::3], alone.estimators_[k::3], strict=True):
            assert_allclose(ours.predict(X), theirs.predict(X))
