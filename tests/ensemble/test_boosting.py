import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble as sklearn_ensemble
from sklearn import tree as sklearn_tree
from sklearn.datasets import make_blobs, make_friedman1
from sklearn.pipeline import make_pipeline

from skedu.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    CascadeClassifier,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
)
from skedu.linear_model import LogisticRegression, Ridge
from skedu.svm import SVC
from skedu.tree import DecisionTreeClassifier, DecisionTreeRegressor

X, Y = make_friedman1(400, 6, noise=1.0, random_state=0)
X = X.astype(np.float32).astype(float)  # which scikit-learn's trees work in
WEIGHT = np.random.default_rng(0).uniform(0.5, 2, len(Y))
LABELS = {2: np.digitize(Y, [15]), 3: np.digitize(Y, [12, 17])}
SMALL = {"n_estimators": 12, "max_depth": 2, "min_samples_leaf": 15, "random_state": 0}


@pytest.mark.parametrize("loss", ["squared_error", "absolute_error", "huber", "quantile"])
@pytest.mark.parametrize("init", [None, "zero", Ridge()], ids=str)
def test_regressor_is_scikit_learns(loss, init):
    y = Y - 14  # from zero, residuals of one sign would leave the splits to rounding errors
    ours = GradientBoostingRegressor(loss=loss, init=init, **SMALL).fit(X, y, WEIGHT)
    theirs = sklearn_ensemble.GradientBoostingRegressor(loss=loss, init=init, **SMALL)
    theirs.fit(X, y, WEIGHT)
    assert_allclose(list(ours.staged_predict(X)), list(theirs.staged_predict(X)))
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.train_score_, theirs.train_score_)


@pytest.mark.parametrize(
    ("loss", "n_classes"), [("log_loss", 2), ("log_loss", 3), ("exponential", 2)]
)
@pytest.mark.parametrize("init", [None, LogisticRegression()], ids=str)
def test_classifier_is_scikit_learns(loss, n_classes, init):
    y = LABELS[n_classes]
    ours = GradientBoostingClassifier(loss=loss, init=init, **SMALL).fit(X, y, WEIGHT)
    theirs = sklearn_ensemble.GradientBoostingClassifier(loss=loss, init=init, **SMALL)
    theirs.fit(X, y, WEIGHT)
    for method in ("staged_decision_function", "staged_predict_proba", "staged_predict"):
        assert_allclose(list(getattr(ours, method)(X)), list(getattr(theirs, method)(X)))
    assert_allclose(ours.train_score_, theirs.train_score_)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    assert_allclose(ours.init_.predict_proba(X), theirs.init_.predict_proba(X))
    assert_array_equal(ours.apply(X), theirs.apply(X))


@pytest.mark.parametrize("learning_rate", [0.1, 1.0])
def test_no_overshoot_on_a_rare_class(learning_rate):
    X = np.random.default_rng(0).normal(size=(1000, 2)).round(1)
    y = (np.arange(1000) < 3).astype(int)
    X[:6] = 5.0  # six equal, unusual rows, half of them positive
    model = GradientBoostingClassifier(n_estimators=10, learning_rate=learning_rate).fit(X, y)
    prior = -(0.003 * np.log(0.003) + 0.997 * np.log(0.997))
    losses = [np.mean(np.logaddexp(0, z.T) - y * z.T) for z in model.staged_decision_function(X)]
    assert (np.diff([prior, *losses]) <= 0).all()


def test_l2_is_added_to_the_curvature():
    options = {"n_estimators": 1, "learning_rate": 1, "l2_regularization": 3}
    X, y = [[0]] * 2 + [[1]] * 2, [0, 0, 1, 1]
    assert_allclose(GradientBoostingRegressor(**options).fit(X, y).predict([[1]]), 0.5 + 1 / 5)
    assert_allclose(
        GradientBoostingClassifier(**options).fit(X, y).decision_function([[1]]), 1 / 3.5
    )


@pytest.mark.parametrize("options", [{"subsample": 0.6}, {"n_iter_no_change": 2}, {"max_bins": 8}])
def test_weights_count_as_copies(options):
    rng = np.random.default_rng(0)
    counts = rng.integers(0, 3, len(Y))
    rows = rng.permutation(np.repeat(np.arange(len(Y)), counts))
    model = GradientBoostingRegressor(n_estimators=10, random_state=0, **options)
    expected = model.fit(X, Y, counts).predict(X)
    assert_allclose(model.fit(X[rows], Y[rows]).predict(X), expected)


@pytest.mark.parametrize("options", [{}, {"subsample": 0.5}])
def test_warm_start_continues_the_same_fit(options):
    whole = GradientBoostingClassifier(**SMALL, **options).fit(X, LABELS[3])
    parts = GradientBoostingClassifier(**SMALL | {"n_estimators": 5}, **options, warm_start=True)
    parts.fit(X, LABELS[3]).set_params(n_estimators=12).fit(X, LABELS[3])
    assert_allclose(parts.predict_proba(X), whole.predict_proba(X))
    assert_allclose(pd.DataFrame(parts.history_), pd.DataFrame(whole.history_))
    assert_allclose(parts.fit(X, LABELS[3]).train_score_, whole.train_score_)


@pytest.mark.parametrize("unit", [1e-9, 1e150])
def test_early_stopping_does_not_depend_on_the_unit(unit):
    model = GradientBoostingRegressor(learning_rate=0.5, n_iter_no_change=3, random_state=0)
    n_rounds, expected = model.fit(X, Y).n_estimators_, model.predict(X)
    assert 5 < n_rounds < 100
    assert_allclose(model.fit(X, Y * unit).predict(X), expected * unit)


def test_monitor_and_out_of_bag_scores():
    model = GradientBoostingRegressor(subsample=0.5, random_state=0)
    model.fit(X, Y, monitor=lambda k, booster, _: len(booster.estimators_) == k + 1 == 7)
    assert model.n_estimators_ == len(model.oob_scores_) == 7
    assert (model.oob_improvement_ > 0).all()
    assert model.estimators_[0, 0].tree_.n_node_samples[0] == 200


def test_boosting_a_raw_table(data_dir):
    penguins = pd.read_csv(data_dir / "penguins.csv").sample(frac=1, random_state=0)
    X, y = penguins.drop(columns="species"), penguins.species
    for model in (GradientBoostingClassifier(n_estimators=20, max_bins=32), AdaBoostClassifier()):
        assert model.set_params(random_state=0).fit(X[:250], y[:250]).score(X[250:], y[250:]) > 0.93


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("stump", [None, sklearn_tree.DecisionTreeClassifier(max_depth=1)], ids=str)
def test_adaboost_is_scikit_learns(n_classes, stump):
    y, options = LABELS[n_classes], {"n_estimators": 15, "learning_rate": 0.7, "random_state": 0}
    ours = AdaBoostClassifier(stump, **options).fit(X, y, WEIGHT)
    theirs = sklearn_ensemble.AdaBoostClassifier(**options).fit(X, y, WEIGHT)
    for name in ("estimator_weights_", "estimator_errors_", "feature_importances_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name))
    for method in ("decision_function", "predict_proba", "predict"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-12)
        staged = [list(getattr(model, f"staged_{method}")(X)) for model in (ours, theirs)]
        assert_allclose(*staged, atol=1e-12)


def test_adaboosts_loss_is_the_exponential_loss():
    model = AdaBoostClassifier(n_estimators=10, random_state=0).fit(X, LABELS[2])
    votes = np.array([2.0 * member.predict(X) - 1 for member in model.estimators_])
    scores = np.cumsum(model.estimator_weights_[:, None] / 2 * votes, axis=0)
    assert_allclose(model.history_["loss"], np.exp(-(2 * LABELS[2] - 1) * scores).mean(axis=1))


def test_adaboosts_first_round_is_the_learner_alone():
    X, y = make_blobs([60, 30], centers=[[0, 0], [3, 3]], random_state=0)
    boosted = AdaBoostClassifier(SVC(), n_estimators=1, random_state=0).fit(X, y)
    assert_allclose(
        boosted.estimators_[0].decision_function(X), SVC().fit(X, y).decision_function(X)
    )


def test_adaboost_draws_rows_for_a_learner_without_weights():
    model = AdaBoostClassifier(make_pipeline(DecisionTreeClassifier(max_depth=1)), random_state=0)
    scores = list(model.fit(X, LABELS[2]).staged_score(X, LABELS[2]))
    assert scores[-1] > scores[0] + 0.1


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_adaboost_regressor_shortcut_and_median(loss):
    class AnyTree(DecisionTreeRegressor):
        """A subclass is fitted like any other estimator."""

    options = {"n_estimators": 9, "loss": loss, "random_state": 0}
    model = AdaBoostRegressor(**options).fit(X, Y)
    assert_allclose(
        AdaBoostRegressor(AnyTree(max_depth=3), **options).fit(X, Y).predict(X), model.predict(X)
    )
    each = np.array([member.predict(X) for member in model.estimators_])
    distance = np.einsum("t,stn->sn", model.estimator_weights_, np.abs(each[:, None] - each))
    assert_allclose(model.predict(X), each[distance.argmin(axis=0), np.arange(len(Y))])


def rare_positives(n_rows, seed):
    X = np.random.default_rng(seed).normal(size=(n_rows, 6))
    return X, np.where((X[:, :4] ** 2).sum(axis=1) < 0.7, "face", "wall")


def test_cascade_gains_precision_and_holds_its_recall():
    X, y = rare_positives(10_000, seed=0)
    model = CascadeClassifier(min_recall=0.98, pos_label="face", random_state=0).fit(X, y)
    history = pd.DataFrame(model.history_)
    assert len(history) == model.n_stages_ >= 3
    assert (np.diff(history.precision) > 0).all()
    assert (history.recall >= 0.98 * np.r_[1, history.recall[:-1]]).all()
    for k, found in enumerate(model.staged_predict(X)):
        assert np.count_nonzero(found == "face") == history.n_survivors[k]
        assert np.mean(y[found == "face"] == "face") == pytest.approx(history.precision[k])
    seen = [stage.init_.tree_.n_node_samples[0] for stage in model.estimators_]
    assert seen == [len(y), *history.n_survivors[:-1]]

    X, y = rare_positives(20_000, seed=1)
    found = model.predict(X)
    assert np.mean(found[y == "face"] == "face") > 0.98**model.n_stages_ - 0.03
    assert np.mean(y[found == "face"] == "face") > 0.6
    assert_array_equal(model.decision_function(X) < 0, found == "face")


def test_cascade_stops_when_no_negatives_are_left():
    X, y = make_blobs(100, centers=[[0, 0], [9, 9]], random_state=0)
    model = CascadeClassifier(DecisionTreeClassifier(), min_recall=1).fit(X, y)
    assert model.n_stages_ == 1
    assert_array_equal(model.predict(X), y)
    with pytest.raises(ValueError, match="pos_label"):
        CascadeClassifier(pos_label=7).fit(X, y)
