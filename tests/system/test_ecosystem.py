"""Every estimator works inside scikit-learn's own tools, and gives them the right numbers."""

import copy
import inspect

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.callback import FitCallback, ScoringMonitor
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    HalvingGridSearchCV,
    KFold,
    TunedThresholdClassifierCV,
    cross_val_predict,
    cross_validate,
    learning_curve,
)
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import estimator_checks
from sklearn.utils.validation import has_fit_parameter

from skedu import linear_model
from skedu._core.progress import IterativeEstimator
from tests.system.support import (
    allow_short_fits,
    counts_task,
    every_estimator,
    is_predictor,
    output,
    quick_instance,
)

pytestmark = allow_short_fits

HALVES = KFold(2)
GOOD_SCORE = 0.6


def task(cls, **options):
    estimator = quick_instance(cls)
    return estimator, *counts_task(estimator, **{"n_rows": 120, **options})


def takes_weights(estimator):
    return is_predictor(estimator) and has_fit_parameter(estimator, "sample_weight")


def is_iterative(estimator):
    return isinstance(estimator, IterativeEstimator)


def ranks_columns(estimator):
    has_importances = hasattr(type(estimator), "feature_importances_")
    documented = inspect.getdoc(estimator)
    return has_importances or "\ncoef_ :" in documented or "\nfeature_importances_ :" in documented


@pytest.mark.parametrize("container", ["default", "pandas", "polars"])
@every_estimator(is_predictor)
def test_after_a_column_transformer(cls, container):
    estimator, X, y = task(cls)
    raw = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": np.where(X[:, 2], X[:, 2], np.nan)})
    raw["kind"] = np.where(X[:, 3] > 0, "some", "none")
    prepare = ColumnTransformer(
        [
            ("numbers", SimpleImputer(strategy="constant", fill_value=0), ["a", "b", "c"]),
            ("text", OneHotEncoder(drop="first", sparse_output=False), ["kind"]),
        ]
    )
    pipeline = make_pipeline(prepare.set_output(transform=container), estimator).fit(raw, y)
    clean = np.c_[X[:, :3], X[:, 3] > 0]
    assert_allclose(output(pipeline, raw), output(clone(estimator).fit(clean, y), clean), atol=1e-6)
    assert type(estimator).__name__ in pipeline._repr_html_()


@every_estimator(is_predictor)
def test_halving_search_and_learning_curve(cls):
    estimator, X, y = task(cls)
    pipeline = make_pipeline(ColumnTransformer([("keep", "passthrough", [0])]), estimator)
    choices = [[("keep", "passthrough", columns)] for columns in ([2, 3], [0, 1])]
    grid = {"columntransformer__transformers": choices}
    search = HalvingGridSearchCV(pipeline, grid, cv=HALVES, error_score="raise", random_state=0)
    assert search.fit(X, y).best_index_ % 2 == 1

    options = {"train_sizes": [30, 60], "cv": HALVES, "error_score": "raise"}
    _, _, scores = learning_curve(estimator, X, y, **options)
    assert scores[1, 1] == pytest.approx(estimator.fit(X[:60], y[:60]).score(X[60:], y[60:]))
    if hasattr(estimator, "partial_fit"):
        _, _, scores = learning_curve(estimator, X, y, exploit_incremental_learning=True, **options)
        assert np.isfinite(scores).all()


@every_estimator(is_classifier)
def test_calibration_and_thresholds(cls):
    estimator, X, y = task(cls)
    assert CalibratedClassifierCV(estimator, cv=2).fit(X, y).score(X, y) > 0.85
    frozen = FrozenEstimator(estimator.fit(X, y))
    assert CalibratedClassifierCV(frozen, method="isotonic", cv=2).fit(X, y).score(X, y) > 0.85
    tuned = TunedThresholdClassifierCV(frozen, cv=0.5, thresholds=10, random_state=0)
    assert tuned.fit(X, y).score(X, y) > 0.85
    assert get_scorer("roc_auc")(estimator, X, y) > 0.9


@every_estimator(is_classifier)
def test_as_the_binary_learner_of_a_multiclass_scheme(cls):
    estimator, X, y = task(cls, n_classes=3)
    labels = np.array(["ash", "elm", "oak"])[y]
    for scheme in (OneVsRestClassifier, OneVsOneClassifier):
        assert scheme(estimator).fit(X, labels).score(X, labels) > 0.75


@every_estimator(is_predictor)
def test_one_model_for_each_output(cls):
    estimator, X, y = task(cls)
    wrapper = MultiOutputRegressor if is_regressor(estimator) else MultiOutputClassifier
    predicted = wrapper(estimator).fit(X, np.c_[1 - y, y]).predict(X)
    assert_allclose(predicted[:, 1], estimator.fit(X, y).predict(X))


@every_estimator(is_regressor)
def test_transformed_target(cls):
    estimator, X, y = task(cls)
    model = TransformedTargetRegressor(estimator, func=np.log, inverse_func=np.exp)
    assert_allclose(np.log(model.fit(X, np.exp(y)).predict(X)), y, atol=2 * y.std())
    assert np.corrcoef(np.log(model.predict(X)), y)[0, 1] > 0.8


@every_estimator(ranks_columns)
def test_feature_selection_finds_the_informative_columns(cls):
    estimator, X, y = task(cls)
    if hasattr(estimator, "kernel"):
        estimator.set_params(kernel="linear")
    assert RFE(estimator, n_features_to_select=1).fit(X, y).support_[:2].any()
    selector = SelectFromModel(estimator, max_features=1, threshold=-np.inf)
    assert selector.fit(X, y).get_support()[:2].any()
    assert SelectFromModel(estimator).fit(X, y).get_support()[:2].any()


@every_estimator(is_predictor)
def test_inspection(cls):
    estimator, X, y = task(cls)
    table = pd.DataFrame(X, columns=list("abcd"))
    estimator.fit(table, y)
    importance = permutation_importance(estimator, table, y, n_repeats=2, random_state=0)
    assert importance.importances_mean.argmax() < 2

    found = partial_dependence(estimator, table, ["a"], custom_values={"a": [0.0, 4.0]})
    outputs = [output(estimator, table.assign(a=a)).reshape(len(X), -1)[:, -1] for a in (0.0, 4.0)]
    assert_allclose(found["average"][0], np.mean(outputs, axis=1), atol=1e-6)


@every_estimator(is_predictor)
def test_as_a_member_of_scikit_learns_ensembles(cls):
    estimator, X, y = task(cls)
    kind = "Classifier" if is_classifier(estimator) else "Regressor"
    bagging, boosting, voting, stacking = (
        getattr(ensemble, name + kind) for name in ("Bagging", "AdaBoost", "Voting", "Stacking")
    )
    models = [bagging(estimator, 3, random_state=0), stacking([("ours", estimator)], cv=2)]
    if takes_weights(estimator) or kind == "Regressor":
        models.append(boosting(estimator, n_estimators=3, random_state=0))
    for model in models:
        assert model.fit(X, y).score(X, y) > GOOD_SCORE, model
    alone = clone(estimator).fit(X, y).predict(X)
    assert_allclose(voting([("ours", estimator)]).fit(X, y).predict(X), alone)


@every_estimator(takes_weights)
def test_metadata_routing_delivers_weights(cls):
    estimator, X, y = task(cls)
    weight = np.arange(len(y)) % 3 + 1.0
    direct = clone(estimator).fit(X[:60], y[:60], sample_weight=weight[:60])
    with sklearn.config_context(enable_metadata_routing=True):
        for consumer in (
            estimator,
            *(member for _, member in getattr(estimator, "estimators", [])),
        ):
            if hasattr(consumer, "set_fit_request"):
                consumer.set_fit_request(sample_weight=True)
        estimator.set_score_request(sample_weight=True)
        result = cross_validate(
            make_pipeline(estimator),
            X,
            y,
            cv=HALVES,
            params={"sample_weight": weight},
            return_estimator=True,
            error_score="raise",
        )
    assert_array_equal(output(result["estimator"][1], X), output(direct, X))
    assert result["test_score"][1] == direct.score(X[60:], y[60:], sample_weight=weight[60:])


class CountTasks(FitCallback):
    """A callback that has no use for weights."""

    def setup(self, estimator, context):
        self.n_open = self.n_ended = 0

    def teardown(self, estimator, context): ...

    def on_fit_task_begin(self, estimator, context):
        self.n_open += 1

    def on_fit_task_end(self, estimator, context):
        self.n_open, self.n_ended = self.n_open - 1, self.n_ended + 1


@pytest.mark.parametrize("routing", [False, True], ids=["plain", "routed"])
@every_estimator(lambda estimator: is_iterative(estimator) and takes_weights(estimator))
def test_weights_reach_the_callbacks_that_want_them(cls, routing):
    estimator, X, y = task(cls, n_rows=40)
    y[:8] = y[7::-1].copy()  # mistakes, which weights count differently
    weight = np.arange(len(y)) % 3 + 1.0
    with sklearn.config_context(enable_metadata_routing=routing):
        counter = CountTasks()
        estimator.set_callbacks(counter).fit(X, y, sample_weight=weight)
        assert counter.n_open == 0
        assert counter.n_ended > len(estimator.history_["loss"])

        scorer = get_scorer("neg_mean_absolute_error")
        if routing:
            scorer.set_score_request(sample_weight=True)
        # scikit-learn 1.10 renamed the monitor's first parameter, and its log.
        monitor = ScoringMonitor(
            **{next(iter(inspect.signature(ScoringMonitor).parameters)): scorer}
        )
        estimator.set_callbacks(counter, monitor).fit(X, y, sample_weight=weight)
    log = monitor.get_logs()
    rows = log.data if hasattr(log, "data") else log.train_scores
    whole_fit = next(row for row in rows if row["task_name"] == "fit")
    (score,) = (value for name, value in whole_fit.items() if "score" in name)
    assert score == pytest.approx(-np.average(abs(estimator.predict(X) - y), weights=weight))


@pytest.mark.skipif(
    not hasattr(estimator_checks, "check_callback_support"), reason="new in scikit-learn 1.10"
)
@every_estimator(is_iterative)
def test_scikit_learns_callback_check(cls):
    estimator_checks.check_callback_support(cls.__name__, quick_instance(cls))


@every_estimator()
def test_copies_and_joblib_files_are_the_same_model(cls, tmp_path):
    estimator, X, y = task(cls)
    expected = output(estimator.fit(X, y), X)
    joblib.dump(estimator, tmp_path / "model.joblib")
    mapped = joblib.load(tmp_path / "model.joblib", mmap_mode="r")
    for other in (copy.copy(estimator), copy.deepcopy(estimator), mapped):
        assert_array_equal(output(other, X), expected)
    assert joblib.hash(clone(estimator)) == joblib.hash(quick_instance(cls))


@every_estimator(lambda estimator: is_classifier(estimator) and hasattr(estimator, "predict_proba"))
def test_out_of_fold_probabilities(cls):
    estimator, X, y = task(cls)
    proba = cross_val_predict(estimator, X, y, cv=HALVES, method="predict_proba")
    assert_array_equal(proba[60:], estimator.fit(X[:60], y[:60]).predict_proba(X[60:]))


@every_estimator()
def test_subclass_keeps_what_it_learns_before_calling_fit(cls):
    class Halving(cls):
        def fit(self, X, y):
            self.factor_ = 0.5
            return super().fit(X * self.factor_, y)

    plain, X, y = task(cls)
    subclassed = Halving(**plain.get_params(deep=False))
    subclassed.fit(X[:, :2], y).fit(X, y)  # the first model must leave no trace
    assert_array_equal(
        output(subclassed, X * subclassed.factor_), output(plain.fit(X / 2, y), X / 2)
    )


@every_estimator()
def test_parameters_may_be_numpy_scalars_as_in_a_grid(cls):
    plain, X, y = task(cls)
    params = plain.get_params(deep=False)
    scalars = {name: np.array(value)[()] for name, value in params.items() if np.isscalar(value)}
    scalars |= {name: np.uint8(v) for name, v in params.items() if type(v) is int and 0 <= v < 256}
    from_grid = clone(plain).set_params(**scalars)
    assert_array_equal(output(from_grid.fit(X, y), X), output(plain.fit(X, y), X))
    assert all(getattr(from_grid, name) is value for name, value in scalars.items())


@every_estimator()
def test_global_settings_of_scikit_learn_change_no_number(cls):
    estimator, X, y = task(cls)
    table = pd.DataFrame(X, columns=list("abcd"))
    expected = output(estimator.fit(table, y), table)
    settings = {
        "transform_output": "pandas",
        "assume_finite": True,
        "enable_metadata_routing": True,
    }
    with sklearn.config_context(**settings):
        assert_array_equal(output(estimator.fit(table, y), table), expected)
        if hasattr(estimator, "transform"):
            names = estimator.transform(table).columns
            assert_array_equal(names, estimator.get_feature_names_out())


def test_linear_model_with_coefficients_set_by_hand():
    model = linear_model.LogisticRegression()
    model.coef_, model.intercept_ = np.array([[1.0, -1.0]]), np.array([0.5])
    model.classes_ = np.array(["no", "yes"])
    assert_allclose(model.predict_proba([[1.0, 1.5]]), [[0.5, 0.5]])
    assert model.predict([[2.0, 0.0], [0.0, 2.0]]).tolist() == ["yes", "no"]
