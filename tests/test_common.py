"""What every public estimator must do."""

import importlib
import inspect
import io
import pickle
import pkgutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from numpydoc.docscrape import NumpyDocString
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.callback import FitCallback
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator
from sklearn.utils.validation import check_is_fitted

import skedu
from skedu._core.progress import IterativeEstimator
from tests.discovery import default_instance, estimator_classes, public_objects, seeded_instance

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def for_each(items):
    return pytest.mark.parametrize("cls", items, ids=lambda item: item.__name__)


every_estimator = for_each(estimator_classes())
every_iterative = for_each([c for c in estimator_classes() if issubclass(c, IterativeEstimator)])


def small_task(estimator):
    """Counts, which every estimator takes, with a target that any of them can learn."""
    rng = np.random.default_rng(0)
    label = np.arange(120) % 2
    X = rng.poisson(np.where(label[:, None], [4, 0.2, 1, 1], [0.2, 4, 1, 1])).astype(float)
    return X, X @ [1.0, -1.0, 0.5, 0.0] if is_regressor(estimator) else label


def output(estimator, X):
    for method in ("predict_proba", "decision_function", "predict", "transform"):
        if hasattr(estimator, method):
            return getattr(estimator, method)(X)
    raise AssertionError("the estimator has no output")


def test_no_estimator_is_left_out_of_a_public_module():
    defined = set()
    for module in pkgutil.walk_packages(skedu.__path__, "skedu."):
        for name, cls in inspect.getmembers(importlib.import_module(module.name), inspect.isclass):
            is_ours = issubclass(cls, BaseEstimator) and cls.__module__.startswith("skedu.")
            if is_ours and hasattr(cls, "fit") and not name.startswith(("_", "Base")):
                defined.add(cls)
    assert defined == set(estimator_classes())


@every_estimator
def test_check_estimator(cls):
    results = check_estimator(default_instance(cls), on_skip=None, on_fail=None)
    not_passed = {r["check_name"]: r["exception"] for r in results if r["status"] != "passed"}
    # scikit-learn itself skips the multilabel check of a method that the estimator lacks.
    for method in ("predict_proba", "decision_function"):
        if not hasattr(default_instance(cls), method):
            not_passed.pop(f"check_classifiers_multilabel_output_format_{method}", None)
    assert not not_passed
    assert len(results) > 30


@every_estimator
def test_dataframe_column_names(cls):
    check_dataframe_column_names_consistency(cls.__name__, default_instance(cls))


@every_estimator
def test_pipeline_search_and_cross_validation(cls):
    estimator = seeded_instance(cls)
    X, y = small_task(estimator)
    steps = [MinMaxScaler((0, 10), clip=True), estimator]
    if not (is_classifier(estimator) or is_regressor(estimator)):
        steps.append(importlib.import_module("skedu.svm").SVC())
    pipeline = make_pipeline(*steps)
    scores = cross_val_score(pipeline, X, y, cv=2, error_score="raise")
    assert scores.mean() > 0.6

    grid = {"minmaxscaler__feature_range": [(0, 10), (0, 5)]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(X, y)
    assert search.cv_results_["mean_test_score"][0] == pytest.approx(scores.mean(), abs=1e-4)
    assert search.predict(X).shape == y.shape


class PublicUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        assert not (module.startswith("skedu") and "._" in f"{module}.{name}"), (module, name)
        return super().find_class(module, name)


@every_estimator
def test_clone_and_pickle_give_the_same_model(cls):
    estimator = seeded_instance(cls)
    X, y = small_task(estimator)
    expected = output(estimator.fit(X, y), X)
    assert_array_equal(output(clone(estimator).fit(X, y), X), expected)
    loaded = PublicUnpickler(io.BytesIO(pickle.dumps(estimator))).load()
    assert vars(loaded).keys() == vars(estimator).keys()
    assert_array_equal(output(loaded, X), expected)


@every_estimator
def test_every_parameter_is_checked(cls):
    X, y = small_task(default_instance(cls))
    for name in inspect.signature(cls).parameters:
        estimator = default_instance(cls)
        setattr(estimator, name, object())
        with pytest.raises((ValueError, TypeError), match=f"'{name}' parameter"):
            estimator.fit(X, y)


@every_estimator
def test_failed_fit_changes_nothing(cls):
    estimator = seeded_instance(cls)
    X, y = small_task(estimator)
    wider = pd.DataFrame(np.c_[X, X], columns=list("abcdefgh"))
    bad_fit = (wider, y[:-1]) if get_tags(estimator).target_tags.required else (wider[:0], y)
    with pytest.raises(ValueError, match="sample"):
        estimator.fit(*bad_fit)
    with pytest.raises(NotFittedError):
        check_is_fitted(estimator)

    expected = output(estimator.fit(X, y), X)
    with pytest.raises(ValueError, match="sample"):
        estimator.fit(*bad_fit)
    assert_array_equal(output(estimator, X), expected)


@every_estimator
def test_fit_leaves_the_callers_data_and_seed_alone(cls):
    estimator = seeded_instance(cls)
    X, y = small_task(estimator)
    X_before, y_before, seed_before = X.copy(), y.copy(), pickle.dumps(np.random.get_state())
    output(estimator.fit(X, y), X)
    assert_array_equal(X, X_before)
    assert_array_equal(y, y_before)
    assert pickle.dumps(np.random.get_state()) == seed_before


class Scores(FitCallback):
    """A callback that scores the model after every task."""

    def setup(self, estimator, context):
        self.scores = []

    def teardown(self, estimator, context): ...
    def on_fit_task_begin(self, estimator, context): ...
    def on_fit_task_end(self, estimator, context, *, X=None, y=None, fitted_estimator=None):
        self.scores.append(fitted_estimator.score(X, y))


@every_iterative
def test_history_callbacks_and_progress_bar(cls, capsys):
    silent = seeded_instance(cls)
    X, y = small_task(silent)
    history = pd.DataFrame(silent.fit(X, y).history_)
    assert len(history) >= 1
    assert np.isfinite(history["loss"]).all()
    assert capsys.readouterr().out == ""

    monitor = Scores()
    watched = seeded_instance(cls).set_params(verbose=1).set_callbacks(monitor).fit(X, y)
    assert cls.__name__ in capsys.readouterr().out
    assert_allclose(output(watched, X), output(silent, X))
    assert_allclose(watched.history_["loss"], history["loss"])
    assert len(monitor.scores) == len(history) + 1  # each iteration, then the whole fit
    assert monitor.scores[-1] == watched.score(X, y)


class Interrupt(Scores):
    """A callback that does what Ctrl-C does, after the first iteration."""

    def on_fit_task_end(self, estimator, context):
        raise KeyboardInterrupt


@every_iterative
def test_interrupted_fit_keeps_the_earlier_model(cls):
    estimator = seeded_instance(cls)
    X, y = small_task(estimator)
    expected = output(estimator.fit(X, y), X)
    with pytest.raises(KeyboardInterrupt):
        estimator.set_callbacks(Interrupt()).fit(X[::-1, :2], y)
    assert_array_equal(output(estimator, X), expected)


def documented(item, section):
    entries = NumpyDocString(inspect.getdoc(item) or "")[section]
    return [name.strip("* \\") for entry in entries for name in entry.name.split(",")]


@for_each(public_objects())
def test_docstring_matches_signature(cls):
    assert inspect.getdoc(cls)
    function = getattr(cls, "py_func", cls)
    assert documented(function, "Parameters") == list(inspect.signature(function).parameters)


@every_estimator
def test_methods_and_fitted_attributes_are_documented(cls):
    for name, method in inspect.getmembers(cls, inspect.isfunction):
        if not name.startswith("_") and method.__module__.startswith("skedu"):
            assert inspect.getdoc(method), name
            parameters = list(inspect.signature(method).parameters)[1:]
            assert documented(method, "Parameters") == parameters, name

    estimator = seeded_instance(cls)
    estimator.fit(*small_task(estimator))
    fitted = {name for name in vars(estimator) if name.endswith("_") and name[0] != "_"}
    assert fitted <= set(documented(cls, "Attributes"))
    assert NumpyDocString(inspect.getdoc(cls))["Examples"]
