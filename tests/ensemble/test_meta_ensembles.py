"""Bagging, voting and stacking."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble as sklearn_ensemble
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.datasets import load_iris, make_blobs, make_friedman1
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline

from skedu import ensemble
from skedu.linear_model import LinearRegression, LogisticRegression, Ridge
from skedu.naive_bayes import GaussianNB, MultinomialNB
from skedu.neighbors import KNeighborsClassifier, KNeighborsRegressor
from skedu.svm import SVC
from skedu.tree import DecisionTreeClassifier, DecisionTreeRegressor

X, CODES = load_iris(return_X_y=True)
LABELS = np.array(["ash", "elm", "oak"])[CODES]
CLASSIFIERS = [
    ("bayes", GaussianNB()),
    ("gone", "drop"),
    ("tree", DecisionTreeClassifier(max_depth=2, random_state=0)),
]
REGRESSORS = [("line", Ridge()), ("tree", DecisionTreeRegressor(max_depth=3, random_state=0))]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("VotingClassifier", {"weights": [2, 5, 1]}),
        ("VotingClassifier", {"voting": "soft", "weights": [1, 5, 3]}),
        ("VotingRegressor", {"weights": [1, 3], "n_jobs": 2}),
        ("StackingClassifier", {"final_estimator": GaussianNB(), "passthrough": True}),
        ("StackingClassifier", {"final_estimator": GaussianNB(), "stack_method": "predict"}),
        ("StackingRegressor", {"final_estimator": Ridge(), "cv": 3}),
    ],
    ids=str,
)
def test_committees_are_scikit_learns(name, options):
    members, y = (CLASSIFIERS, LABELS) if "Classifier" in name else (REGRESSORS, CODES * 1.0)
    weight = np.random.default_rng(0).uniform(0.5, 2, len(y))
    ours, theirs = (
        getattr(module, name)(members, **options).fit(X, y, sample_weight=weight)
        for module in (ensemble, sklearn_ensemble)
    )
    assert_allclose(ours.transform(X), theirs.transform(X))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    assert ours.get_params().keys() == theirs.get_params().keys()
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y))
    assert hasattr(ours, "predict_proba") == hasattr(theirs, "predict_proba")
    if hasattr(ours, "predict_proba"):
        assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-12)


def test_nested_parameters_in_a_search():
    committee = ensemble.VotingClassifier(CLASSIFIERS, voting="soft")
    grid = {"bayes": ["drop"], "tree__max_depth": [1, 3]}
    search = GridSearchCV(committee, grid, cv=3, error_score="raise").fit(X, LABELS)
    assert search.best_estimator_.named_estimators_.tree.get_depth() == 3
    assert search.best_estimator_.named_estimators_.bayes == "drop"
    assert isinstance(CLASSIFIERS[0][1], GaussianNB)


def test_members_see_the_callers_labels():
    X, y = make_blobs(60, centers=[[0, 0], [1, 1]], random_state=0)
    member = LogisticRegression(class_weight={1: 10})
    expected = sklearn.clone(member).fit(X, y + 1).predict_proba(X)
    committee = ensemble.VotingClassifier([("only", member)], voting="soft").fit(X, y + 1)
    assert_allclose(committee.predict_proba(X), expected)
    stack = ensemble.StackingClassifier([("only", member)]).fit(X, y + 1)
    assert_allclose(stack.transform(X), expected[:, 1:])
    bag = ensemble.BaggingClassifier(member, 1, bootstrap=False).fit(X, y + 1)
    assert_allclose(bag.predict_proba(X), expected)


def test_stacking_passes_weights_to_the_inner_folds():
    X = np.random.default_rng(0).normal(size=(60, 2))
    y, weight = X @ [1.0, -2.0], (np.arange(60) % 4 > 0).astype(float)
    stack = ensemble.StackingRegressor([("ols", LinearRegression())], LinearRegression())
    stack.fit(X, np.where(weight > 0, y, 999.0), sample_weight=weight)
    assert_allclose(stack.predict(X), y, atol=1e-6)


def test_stackings_default_does_not_depend_on_the_unit():
    X, y = make_friedman1(100, random_state=0)
    stack = ensemble.StackingRegressor(REGRESSORS)
    expected = stack.fit(X, y).predict(X)
    assert_allclose(stack.fit(X, y * 1e-9).predict(X), expected * 1e-9)


def test_stacking_texts_prefit_members_and_bad_folds():
    texts, y = ["win cash now", "see you soon", "cash prize", "soon home"] * 5, [1, 0, 1, 0] * 5
    member = make_pipeline(CountVectorizer(), MultinomialNB())
    assert ensemble.StackingClassifier([("words", member)]).fit(texts, y).score(texts, y) == 1
    stack = ensemble.StackingClassifier([("words", member.fit(texts, y))], cv="prefit")
    assert stack.fit(texts, y).estimators_[0] is member
    with pytest.raises(ValueError, match="exactly one test fold"):
        stack.set_params(cv=ShuffleSplit(2)).fit(texts, y)


def test_stacking_several_labels():
    y = np.c_[CODES == 0, X[:, 0] > 6].astype(int)
    stack = ensemble.StackingClassifier(CLASSIFIERS[2:], KNeighborsClassifier()).fit(X, y)
    assert stack.score(X, y) > 0.95
    assert_array_equal(stack.predict_proba(X) > 0.5, stack.predict(X))


class MeanOfOffsets(RegressorMixin, BaseEstimator):
    def fit(self, X, y, offset=None):
        assert len(offset) == len(y)
        self.mean_ = np.mean(offset)
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


@pytest.mark.parametrize("name", ["BaggingRegressor", "VotingRegressor", "StackingRegressor"])
def test_metadata_routing(name):
    with sklearn.config_context(enable_metadata_routing=True):
        member = MeanOfOffsets().set_fit_request(offset="shift")
        others = [("mean", member), ("line", Ridge().set_fit_request(sample_weight=True))]
        model = getattr(ensemble, name)(member if name.startswith("Bagging") else others)
        model.fit(X, CODES, shift=np.full(150, 7.0), sample_weight=np.ones(150))
        assert model.estimators_[0].mean_ == 7
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        model.fit(X, CODES, shift=np.ones(150))


@pytest.mark.parametrize("bootstrap", [True, False])
@pytest.mark.parametrize("member", [Ridge(), KNeighborsRegressor(1)], ids=str)
def test_bagging_members_are_fitted_on_their_draws(member, bootstrap):
    X, y = make_friedman1(100, random_state=0)
    options = {"max_samples": 0.6, "max_features": 4, "bootstrap": bootstrap, "random_state": 0}
    bag = ensemble.BaggingRegressor(member, 5, **options).fit(X, y)
    by_hand = []
    for rows, columns in zip(bag.estimators_samples_, bag.estimators_features_, strict=True):
        assert (len(rows), len(set(columns))) == (60, 4)
        assert (len(set(rows)) < 60) == bootstrap
        by_hand.append(
            sklearn.clone(member).fit(X[rows][:, columns], y[rows]).predict(X[:, columns])
        )
    assert_allclose(bag.predict(X), np.mean(by_hand, axis=0))
    assert_array_equal(sklearn.clone(bag).set_params(n_jobs=2).fit(X, y).predict(X), bag.predict(X))


def test_bagging_with_a_rare_class_votes_and_a_raw_table():
    y = np.arange(150) == 0
    bag = ensemble.BaggingClassifier(SVC(), 8, random_state=0).fit(X, y)
    assert_allclose(bag.predict_proba(X).sum(axis=1), 1)
    assert bag.decision_function(X).shape == (150,)

    table = pd.DataFrame({"name": LABELS, "width": X[:, 1], "length": X[:, 2]})
    bag = ensemble.BaggingClassifier(
        n_estimators=30, max_features=2, oob_score=True, random_state=0
    )
    assert bag.fit(table, CODES).oob_score_ == 1


@pytest.mark.parametrize("max_depth", [2, None])
def test_bagged_trees_predict_together_what_they_do_apart(max_depth):
    X, y = make_friedman1(600, random_state=0)
    table = pd.DataFrame(X).add_prefix("x").assign(name=np.tile(LABELS, 4))
    bag = ensemble.BaggingRegressor(DecisionTreeRegressor(max_depth=max_depth), random_state=0)
    expected = np.mean([tree.predict(table) for tree in bag.fit(table, y).estimators_], axis=0)
    assert_allclose(bag.predict(table), expected)
    assert_array_equal(bag.set_params(n_jobs=2).fit(table, y).predict(table), expected)

    bag = ensemble.BaggingClassifier(DecisionTreeClassifier(max_depth=max_depth), random_state=0)
    members = bag.fit(table, (y // 9).astype(int)).estimators_
    assert_allclose(bag.predict_proba(table), np.mean([m.predict_proba(table) for m in members], 0))


def test_warm_bagged_trees_each_keep_their_categories():
    bag = ensemble.BaggingRegressor(n_estimators=4, warm_start=True, random_state=0)
    bag.fit(pd.DataFrame({"name": LABELS[50:]}), CODES[50:])
    table = pd.DataFrame({"name": LABELS})
    members = bag.set_params(n_estimators=8).fit(table, CODES).estimators_
    assert_allclose(bag.predict(table), np.mean([m.predict(table) for m in members], axis=0))


@pytest.mark.parametrize(("first", "second"), [([0, 1, 2], [1, 2]), ([0, 1], [1, 2])])
def test_warm_bagging_keeps_the_earlier_classes(first, second):
    bag = ensemble.BaggingClassifier(warm_start=True, random_state=0)
    for size, codes in [(3, first), (5, second)]:
        rows = np.isin(CODES, codes)
        bag.set_params(n_estimators=size).fit(X[rows], LABELS[rows])
    assert bag.classes_.tolist() == ["ash", "elm", "oak"]
    assert_allclose(bag.predict_proba(X).sum(axis=1), 1)
    assert bag.predict_proba(X[:1])[0, 0] == pytest.approx(3 / 5)


def test_bagging_has_no_score_for_a_class_that_a_member_lacks():
    bag = ensemble.BaggingClassifier(make_pipeline(LogisticRegression()), random_state=0)
    bag.fit(X[:101], LABELS[:101])  # with one oak
    with pytest.raises(ValueError, match="lacks one of the classes"):
        bag.decision_function(X[:3])  # as many rows as classes, so the scores would broadcast


class ReportsConfig(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), sklearn.get_config()["working_memory"])


def test_threads_get_the_callers_configuration():
    bag = ensemble.BaggingRegressor(ReportsConfig(), 40).fit(X, CODES).set_params(n_jobs=2)
    with sklearn.config_context(working_memory=7):
        assert_array_equal(bag.predict(X), 7)


@pytest.mark.parametrize("max_depth", [2, 9])
def test_adaboost_counts_each_trees_vote(max_depth):
    X, y = make_blobs(900, centers=3, cluster_std=9, random_state=0)
    tree = DecisionTreeClassifier(max_depth=max_depth)
    model = ensemble.AdaBoostClassifier(tree, n_estimators=6, random_state=0).fit(X, y)
    votes = [np.eye(3)[member.predict(X)] for member in model.estimators_]
    expected = (3 * np.average(votes, axis=0, weights=model.estimator_weights_) - 1) / 2
    assert_allclose(model.decision_function(X), expected, atol=1e-12)
    assert_allclose(model.decision_function(X[:1]), expected[:1], atol=1e-12)
    assert_allclose(list(model.staged_decision_function(X))[-1], expected, atol=1e-12)


def test_cascade_ranks_survivors_by_all_stages():
    X = np.random.default_rng(0).normal(size=(3000, 3))
    cascade = ensemble.CascadeClassifier(n_stages=3, random_state=0).fit(X, (X**2).sum(axis=1) < 1)
    leads = np.array([stage.decision_function(X) for stage in cascade.estimators_]).T
    leads -= cascade.thresholds_
    scores, passes = cascade.decision_function(X), (leads > 0).all(axis=1)
    assert cascade.n_stages_ > 1
    assert_array_equal(scores > 0, passes)
    assert_allclose(scores[passes], leads[passes].sum(axis=1))
