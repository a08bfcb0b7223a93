import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn import linear_model as reference
from sklearn.datasets import load_wine, make_classification, make_regression
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from skedu.datasets import load_discussion_board
from skedu.linear_model import (
    LinearRegression,
    LogisticRegression,
    Perceptron,
    Ridge,
    SGDClassifier,
    SGDRegressor,
    SquashedLinearClassifier,
)
from skedu.linear_model._rows import first_state, shuffle_each

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
GATE_INPUTS = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
IN_ORDER = {"shuffle": False, "tol": None, "learning_rate": "constant"}


def counts(n_rows=40):
    rng = np.random.default_rng(0)
    X = rng.poisson(0.6, (n_rows, 5)).astype(float)
    return X, X @ [1, -2, 0, 0.5, 0] + 1 + 0.1 * rng.normal(size=n_rows)


def lecture_descent(X, y, eta, batch_size, n_passes, alpha=0.0):
    """The weights, with the intercept last, after each step."""
    w, b, path = np.zeros(X.shape[1]), 0.0, []
    for _ in range(n_passes):
        for first in range(0, len(y), batch_size):
            rows = slice(first, first + batch_size)
            delta = y[rows] - X[rows] @ w - b
            w = w + eta * (delta @ X[rows] / len(delta) - alpha * w)
            b = b + eta * delta.mean()
            path.append(np.r_[w, b])
    return np.array(path)


def weights(model):
    return np.r_[np.ravel(model.coef_), model.intercept_]


def test_each_step_is_the_lectures_update():
    X, y = counts()
    model = SGDRegressor(eta0=0.05, penalty=None, **IN_ORDER)
    for i, expected in enumerate(lecture_descent(X, y, 0.05, 1, 1)):
        assert_allclose(weights(model.partial_fit(X[[i]], y[[i]])), expected)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("batch_size", [1, 7, None])
@pytest.mark.parametrize("alpha", [0.0, 0.1, 15.0])
def test_batches_penalty_and_averaging(layout, batch_size, alpha):
    X, y = counts()
    path = lecture_descent(X, y, 0.05, batch_size or 40, 12, alpha)
    model = SGDRegressor(eta0=0.05, alpha=alpha, batch_size=batch_size, max_iter=12, **IN_ORDER)
    assert_allclose(weights(model.fit(layout(X), y)), path[-1], atol=1e-12)
    model.set_params(average=True)
    assert_allclose(weights(model.fit(layout(X), y)), path.mean(axis=0), atol=1e-10)
    model.set_params(max_iter=11).fit(layout(X), y).partial_fit(layout(X), y)
    assert_allclose(weights(model), path.mean(axis=0), atol=1e-10)


@pytest.mark.parametrize(
    "options",
    [
        {"penalty": "l1", "alpha": 0.02},
        {"penalty": "elasticnet", "alpha": 0.05, "l1_ratio": 0.6},
        {"loss": "log_loss", "learning_rate": "invscaling"},
        {"loss": "modified_huber", "class_weight": {0: 2, 1: 0.5}},
        {"average": 30, "fit_intercept": False},
    ],
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_same_steps_as_scikit_learn(options, n_classes):
    X, y = make_classification(60, 6, n_informative=4, n_classes=n_classes, random_state=0)
    options = IN_ORDER | {"eta0": 0.02, "max_iter": 4} | options
    model, expected = SGDClassifier(**options), reference.SGDClassifier(**options)
    assert_allclose(weights(model.fit(X, y)), weights(expected.fit(X, y)), atol=1e-9)
    if hasattr(expected, "predict_proba"):
        assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-9)


def test_shuffles_are_uniform():
    orders = np.tile(np.arange(4), (24_000, 1))
    shuffle_each(orders, first_state(0))
    found, frequency = np.unique(orders, axis=0, return_counts=True)
    assert len(found) == 24
    assert stats.chisquare(frequency).pvalue > 0.001


def test_discussion_board():
    X, y = load_discussion_board(return_X_y=True)
    model = SquashedLinearClassifier(eta0=0.05, max_iter=3000, tol=None, shuffle=False).fit(X, y)
    assert_allclose(weights(model), [6.89, 3.01, 3.06, -0.51, -7.98], atol=0.005)
    assert SquashedLinearClassifier(random_state=0).fit(X, y).score(X, y) == 1
    frame = load_discussion_board(as_frame=True).frame
    assert_array_equal(frame[["Short", "New", "Known", "Home", "Reads"]], np.c_[X, y])


@pytest.mark.parametrize("eta0", [None, 1.0])
def test_perceptron_learns_every_separable_gate_and_no_other(eta0):
    for table in range(1, 15):
        y = (table >> np.arange(4)) & 1
        for seed in range(4):
            model = Perceptron(eta0=eta0, random_state=seed).fit(GATE_INPUTS, y)
            mistakes = model.history_["mistakes"]
            is_separable = table not in (0b0110, 0b1001)
            assert (model.score(GATE_INPUTS, y) == 1) == is_separable
            assert (mistakes[-1] == 0) == is_separable
            assert mistakes[:-1].all()


@pytest.mark.parametrize("batch_size", [1, 32, None])
@pytest.mark.parametrize("unit", [1e-150, 1.0, 1e150])
def test_default_rate_on_unscaled_data(batch_size, unit):
    rng = np.random.default_rng(0)
    X = np.c_[rng.uniform(30, 200, 100), rng.integers(1, 7, 100), 1.7e9 + 60 * np.arange(100)]
    y = unit * (X @ [3.0, 10.0, 0.02] + rng.normal(size=100))
    assert SGDRegressor(batch_size=batch_size, random_state=0).fit(X, y).score(X, y) > 0.995


def test_raw_california_housing(real_data):
    X, y = real_data("california_housing")
    best = LinearRegression().fit(X, y).score(X, y)
    assert SGDRegressor(random_state=0).fit(X, y).score(X, y) > best - 0.005
    streamed = SGDRegressor(random_state=0)
    for rows in np.array_split(np.arange(len(y)), 100):
        streamed.partial_fit(X[rows], y[rows])
    assert streamed.score(X, y) > best - 0.03


def test_the_penalty_stays_in_the_callers_units():
    X, y = make_regression(3000, 4, noise=5, random_state=0)
    X = X * [0.05, 0.3, 1, 100] + 7
    model = SGDRegressor(alpha=0.1, tol=None, max_iter=60, random_state=0).fit(X, y)
    assert_allclose(model.coef_, Ridge(alpha=0.1 * 3000).fit(X, y).coef_, rtol=0.03)
    model = SGDClassifier("log_loss", alpha=0.01, tol=None, max_iter=60, random_state=0)
    expected = LogisticRegression(alpha=0.01 * 3000).fit(X, y > 0)
    assert_allclose(model.fit(X, y > 0).coef_, expected.coef_, rtol=0.05)


def test_default_regressor_soon_nears_the_optimum_of_correlated_columns():
    rng = np.random.default_rng(0)
    rotation = np.linalg.qr(rng.normal(size=(50, 50)))[0]
    X = 5 * rng.normal(size=(3000, 50)) / np.arange(1, 51) @ rotation
    y = X @ rng.normal(size=50) + 0.5 * rng.normal(size=3000)
    model = SGDRegressor(penalty=None, random_state=0).fit(X, y)
    assert 1 - model.score(X, y) < 1.1 * (1 - LinearRegression().fit(X, y).score(X, y))
    assert model.n_iter_ < 30


def test_a_stream_still_moves_a_regressor_that_has_converged():
    X, y = counts(2000)
    model = SGDRegressor(random_state=0).fit(X, y)
    assert model.partial_fit(X, -y).score(X, -y) > 0.99


def test_l1_gives_exact_zeros():
    X, y = counts(500)
    coef = SGDRegressor(penalty="l1", alpha=0.05, random_state=0).fit(X, y).coef_
    assert_array_equal(coef == 0, [False, False, True, False, True])


@pytest.mark.parametrize("eta0", [0.25, 0.4, 100.0])
def test_divergence_names_the_rate(eta0):
    X, y = counts()
    with pytest.raises(ValueError, match="diverged with eta0"):
        SGDRegressor(eta0=eta0, learning_rate="constant", batch_size=None).fit(2 * X, y)


def test_running_out_of_passes_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        SGDRegressor(max_iter=2).fit(*counts())


@pytest.mark.parametrize("cls", [SGDClassifier, Perceptron, SquashedLinearClassifier])
def test_classifiers_on_raw_wine(cls):
    X, y = load_wine(return_X_y=True)
    model = cls(random_state=0).fit(X, y)
    assert model.score(X, y) > 0.97
    from_sparse = cls(random_state=0).fit(sparse.csr_array(X[::-1]), y[::-1])
    assert_allclose(from_sparse.coef_, model.coef_, rtol=1e-6)
    for weight in (1e-6, 3000.0):
        assert cls(random_state=0).fit(X, y, sample_weight=np.full(178, weight)).score(X, y) > 0.97
    if hasattr(model, "predict_proba"):
        far = (X - X.mean(axis=0))[:, ::-1] * 1e4
        assert_array_equal(model.predict_proba(far).argmax(axis=1), model.predict(far))


@pytest.mark.parametrize("shuffle", [True, False])
def test_counts_are_copies_with_early_stopping(shuffle):
    X, y = counts(200)
    copies = np.random.default_rng(0).integers(0, 4, 200)
    options = {"early_stopping": True, "shuffle": shuffle, "random_state": 0}
    weighted = SGDRegressor(**options).fit(X, y, sample_weight=copies)
    repeated = SGDRegressor(**options).fit(X.repeat(copies, axis=0), y.repeat(copies))
    assert_allclose(weights(weighted), weights(repeated))
    assert weighted.history_["validation_score"][-1] > 0.95


def test_a_stream_of_single_rows_soon_forgets_an_odd_first_target():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 40))
    y = np.r_[53, 50 + rng.normal(size=99)]
    model = SGDRegressor(random_state=0)
    for i in range(100):
        model.partial_fit(X[i : i + 1], y[i : i + 1])
    assert model.intercept_ == pytest.approx(y.mean(), abs=0.2)


def test_weights_matter_in_chunks_of_one_row():
    model = SGDRegressor(random_state=0)
    for i in range(400):
        model.partial_fit([[1.0]], [i % 2], sample_weight=[[0.1, 0.9][i % 2]])
    assert model.predict([[1.0]]) == pytest.approx(0.9, abs=0.05)


def test_adaptive_rate_ends_nearer_the_optimum():
    X, y = counts(200)
    best = weights(LinearRegression().fit(X, y))
    options = {"eta0": 0.1, "penalty": None, "random_state": 0}
    constant, adaptive = (
        np.abs(weights(SGDRegressor(learning_rate=name, **options).fit(X, y)) - best).max()
        for name in ("constant", "adaptive")
    )
    assert adaptive < constant / 5


def test_warm_start_goes_on_from_the_last_fit():
    X, y = counts()
    model = SGDRegressor(eta0=0.05, penalty=None, max_iter=2, warm_start=True, **IN_ORDER)
    assert_allclose(weights(model.fit(X, y).fit(X, y)), lecture_descent(X, y, 0.05, 1, 4)[-1])
    with pytest.raises(ValueError, match="coef_init"):
        model.fit(X, y, coef_init=np.zeros(3))


def test_threads_do_not_change_the_model():
    X, y = make_classification(6000, 30, n_informative=9, n_classes=5, random_state=0)
    model = SGDClassifier(penalty="elasticnet", max_iter=3, tol=None, random_state=0)
    expected = model.fit(X, y).coef_
    with threadpool_limits(1):
        assert_array_equal(model.fit(X, y).coef_, expected)


@pytest.mark.parametrize("options", [{}, {"average": True}, {"eta0": 0.1, "penalty": "l1"}])
def test_columns_that_a_stream_never_uses_change_nothing(options):
    rng = np.random.default_rng(0)
    X = sparse.random_array((120, 200), density=0.02, format="csr", rng=rng)
    hashed = sparse.csr_array((X.data, 7 + 300 * X.indices, X.indptr), shape=(120, 60_000))
    y = X @ rng.normal(size=200)
    narrow, wide = (SGDRegressor(random_state=0, **options) for _ in range(2))
    for rows in np.array_split(np.arange(120), 4):
        narrow.partial_fit(X[rows].toarray(), y[rows])
        wide.partial_fit(hashed[rows], y[rows])
    assert_allclose(wide.coef_[7::300], narrow.coef_, atol=1e-9)
    assert np.count_nonzero(wide.coef_) == np.count_nonzero(narrow.coef_)
