"""On degenerate data a fit gives a finite, sensible model or says what is wrong."""

import itertools
import os
import re
import traceback
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

import skedu
from skedu.naive_bayes import GaussianNB
from tests.system.support import (
    allow_short_fits,
    counts_task,
    every_estimator,
    is_multiclass,
    is_predictor,
    output,
    quick_instance,
    takes_sparse,
    with_params,
)

pytestmark = [allow_short_fits, pytest.mark.filterwarnings("error::RuntimeWarning")]

TOO_FEW_ROWS = r"1 class|one class|1 sample|n_samples|n_splits"
OUT_OF_RANGE = r"[Ss]cale"
#: Raise it for a longer search.
N_PROBLEMS_PER_SETTING = int(os.environ.get("SKEDU_PROBLEMS", "3"))


def assert_sound(estimator, X):
    """Every output is finite, and the outputs agree with one another."""
    assert np.isfinite(output(estimator, X)).all()
    if not is_classifier(estimator):
        return
    predicted = estimator.predict(X)
    assert np.isin(predicted, estimator.classes_).all()
    if hasattr(estimator, "decision_function"):
        assert not np.isnan(estimator.decision_function(X)).any()
    if hasattr(estimator, "predict_proba"):
        proba = estimator.predict_proba(X)
        assert proba.shape == (X.shape[0], len(estimator.classes_))
        assert proba.min() >= 0
        assert_allclose(proba.sum(axis=1), 1, atol=1e-6)
        chosen = proba[np.arange(len(proba)), np.searchsorted(estimator.classes_, predicted)]
        assert_allclose(chosen, proba.max(axis=1), atol=1e-9)


def fits_soundly(estimator, X, y, *, or_says, queries=None, **fit_params):
    """Whether the estimator gave a sound model; if not, its error must match `or_says`."""
    try:
        estimator.fit(X, y, **fit_params)
        assert_sound(estimator, X if queries is None else queries)
    except ValueError as error:
        if not re.search(or_says, str(error)):
            raise
        return False
    return True


@every_estimator()
def test_one_row(cls):
    estimator = quick_instance(cls)
    X, y = counts_task(estimator)
    if fits_soundly(estimator, X[:1], y[:1], or_says=TOO_FEW_ROWS, queries=X) and is_predictor(
        estimator
    ):
        assert_allclose(estimator.predict(X[:1]), y[:1], atol=0.5)


@every_estimator(is_predictor)
def test_one_class_or_a_constant_target(cls):
    estimator = quick_instance(cls)
    X, _ = counts_task(estimator)
    y = np.full(len(X), 7)
    if fits_soundly(estimator, X, y, or_says="1 class|one class"):
        assert_allclose(estimator.predict(X), y, atol=0.2)


@pytest.mark.parametrize("value", [0.0, 0.1, 1e9])
@every_estimator(is_predictor)
def test_only_constant_columns_leave_the_commonest_target(cls, value):
    estimator = quick_instance(cls)
    X, y = np.full((40, 4), value), (np.arange(40) % 8 > 0) * 1
    if fits_soundly(estimator, X, y, or_says="constant"):
        predicted = estimator.predict(X)
        assert np.ptp(predicted) < 1e-6
        if cls.__name__ != "Perceptron":  # which never settles on data that no line separates
            assert predicted[0] == pytest.approx(1, abs=0.4)


@every_estimator(is_predictor)
def test_constant_and_duplicate_columns_do_no_harm(cls):
    X, y = counts_task(quick_instance(cls))
    plain = quick_instance(cls).fit(X, y).score(X, y)
    padded = np.c_[np.zeros(len(X)), np.full(len(X), 0.1), X, X]
    estimator = quick_instance(cls).fit(padded, y)
    assert_sound(estimator, padded)
    assert estimator.score(padded, y) > plain - 0.15


@every_estimator(is_predictor)
def test_more_columns_than_rows(cls):
    estimator = quick_instance(cls)
    y = np.arange(12) % 2
    signal = y[:, None] == np.arange(50) % 2
    X = np.random.default_rng(0).poisson(0.2 + 4 * signal).astype(float)
    assert_sound(estimator.fit(X, y), X)
    assert estimator.score(X, y) > 0.5


@every_estimator(is_classifier)
def test_a_class_with_one_member(cls):
    estimator = quick_instance(cls)
    X, y = counts_task(estimator)
    y = np.r_[2, y[1:]] if is_multiclass(estimator) else np.r_[1, 0 * y[1:]]
    assert_sound(estimator.fit(X, y), X)
    assert_array_equal(estimator.classes_, np.unique(y))
    assert estimator.score(X, y) > 0.8


def test_amounts_given_to_a_classifier_get_a_warning():
    prices = np.arange(30) * 1000
    with pytest.warns(UserWarning, match=r"30 classes in 30 rows.*regressor"):
        GaussianNB().fit(prices[:, None], prices)


#: A penalty, a threshold or a pseudo-count in the caller's units rightly outweighs tiny columns.
DEPEND_ON_UNITS = {
    *(
        "BernoulliNB",
        "MultinomialNB",
        "LinearSVC",
        "LogisticRegression",
        "Ridge",
        "VotingRegressor",
    ),
    *("SGDClassifier", "SGDRegressor", "Perceptron", "SquashedLinearClassifier"),
}


@pytest.mark.parametrize("unit", [1e150, 1e-150])
@every_estimator()
def test_huge_and_tiny_columns(cls, unit):
    estimator = quick_instance(cls)
    X, y = counts_task(estimator)
    if not fits_soundly(estimator, X * unit, y, or_says=OUT_OF_RANGE):
        return
    if is_predictor(estimator) and (unit > 1 or cls.__name__ not in DEPEND_ON_UNITS):
        plain = quick_instance(cls).fit(X, y).score(X, y)
        assert estimator.score(X * unit, y) > plain - 0.15


@pytest.mark.parametrize("unit", [1e150, 1e-150])
@every_estimator(is_regressor)
def test_huge_and_tiny_targets(cls, unit):
    estimator = quick_instance(cls)
    X, y = counts_task(estimator)
    fitted = fits_soundly(estimator, X, y * unit, or_says=OUT_OF_RANGE)
    if fitted and cls.__name__ != "SVR":  # whose C and epsilon are in the units of y
        plain = quick_instance(cls).fit(X, y).score(X, y)
        error = np.mean((estimator.predict(X) / unit - y) ** 2)
        assert 1 - error / y.var() > plain - 0.15


@every_estimator()
def test_queries_far_from_the_training_rows(cls):
    estimator = quick_instance(cls)
    X, y = counts_task(estimator)
    queries = np.r_[X[:4] * 1e150, X[:4] * 1e-150, X[:4] * 1e20, np.zeros((1, 4))]
    fits_soundly(estimator, X, y, queries=queries, or_says=OUT_OF_RANGE)


@every_estimator()
def test_no_rows_no_columns_and_one_dimension_are_refused(cls):
    X, y = counts_task(quick_instance(cls))
    with pytest.raises(ValueError, match="0 sample"):
        quick_instance(cls).fit(X[:0], y[:0])
    with pytest.raises(ValueError, match="0 feature"):
        quick_instance(cls).fit(X[:, :0], y)
    with pytest.raises(ValueError, match=r"[Rr]eshape"):
        quick_instance(cls).fit(X[:, 0], y)


def random_column(rng, n_rows):
    values = [
        np.zeros(n_rows),
        np.ones(n_rows),
        rng.integers(0, 2, n_rows),
        rng.random(n_rows),
        np.arange(n_rows) == 0,
        1 + rng.integers(0, 3, n_rows) * np.finfo(float).eps,
        1.7e9 + rng.integers(0, 60, n_rows),
    ]
    return values[rng.integers(len(values))] * rng.choice([1, 1, 1, 1, 1e-9, 1e9, 1e-150, 1e140])


def random_problem(estimator, seed):
    """A few rows of awkward columns, with repeats, contradictions and perhaps uneven weights."""
    rng = np.random.default_rng(seed)
    n_rows = rng.choice([2, 3, 6, 11, 33])
    X = np.column_stack([random_column(rng, n_rows) for _ in range(rng.choice([1, 2, 5, 9]))])
    if rng.random() < 0.3:
        X = X[rng.integers(0, n_rows, n_rows)]
    if not get_tags(estimator).input_tags.positive_only:
        X *= rng.choice([-1, 1], X.shape[1])
    y = rng.permutation(n_rows) % (rng.integers(2, 5) if is_multiclass(estimator) else 2)
    if is_regressor(estimator):
        y = random_column(rng, n_rows)
    fit_params = {}
    if rng.random() < 0.4 and has_fit_parameter(estimator, "sample_weight"):
        weight = np.r_[1, rng.choice([0, 1, 3, 1e-6], n_rows - 1)]
        fit_params["sample_weight"] = weight * rng.choice([1, 1e-9, 1e6])
    return (
        sparse.csr_array(X) if rng.random() < 0.3 and takes_sparse(estimator) else X,
        y,
        fit_params,
    )


@every_estimator()
def test_random_degenerate_problems(cls):
    n_fitted = 0
    for seed in range(30):
        estimator = quick_instance(cls)
        X, y, fit_params = random_problem(estimator, seed)
        print("seed", seed)  # pytest shows the last one on a failure
        reasons = f"{TOO_FEW_ROWS}|{OUT_OF_RANGE}|constant|no better than random"
        n_fitted += fits_soundly(estimator, X, y, or_says=reasons, **fit_params)
    assert n_fitted >= 10


def other_settings(estimator):
    """Each switch flipped, and each word that a parameter takes, one at a time."""
    for name, default in estimator.get_params(deep=False).items():
        rule = estimator._rules[name]
        words = filter(rule.accepts, re.findall(r"'([\w-]+)'", rule.description))
        values = [not default] if isinstance(default, bool) else words
        yield from ({name: value} for value in values if value != default and name != "verbose")


def is_deliberate(error):
    """Whether skedu raised the error itself, rather than a library that it had handed bad data."""
    origin = traceback.extract_tb(error.__traceback__)[-1]
    is_ours = Path(origin.filename).is_relative_to(Path(skedu.__file__).parent)
    return (is_ours and origin.line.startswith("raise")) or re.search(
        f"{TOO_FEW_ROWS}|not fitted", str(error)
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
@every_estimator()
def test_random_degenerate_problems_under_every_setting(cls):
    seeds, faults = itertools.count(100), []
    for setting in other_settings(quick_instance(cls)):
        for seed in itertools.islice(seeds, N_PROBLEMS_PER_SETTING):
            estimator = with_params(quick_instance(cls), **setting)
            X, y, fit_params = random_problem(estimator, seed)
            try:
                assert_sound(estimator.fit(X, y, **fit_params), X)
            except Exception as error:
                if not (isinstance(error, ValueError | TypeError) and is_deliberate(error)):
                    where = traceback.extract_tb(error.__traceback__)[-1]
                    faults.append(
                        f"{setting}, seed {seed}: {error!r:.150} in {where.filename}:{where.lineno}"
                    )
    assert not faults, "\n".join(faults)
