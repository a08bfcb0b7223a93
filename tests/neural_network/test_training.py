"""The training loop: gradients, update rules, regularisers, weights and stopping."""

import pickle
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neural_network as reference
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_digits, load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import Lasso, LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

from skedu.losses import SoftmaxLogLoss
from skedu.neural_network import (
    CNNClassifier,
    LSTMClassifier,
    MLPClassifier,
    MLPRegressor,
    RNNRegressor,
    _outputs,
)
from skedu.neural_network._objective import Objective
from skedu.neural_network._samples import Batch
from skedu.neural_network.augmentation import GaussianNoise
from tests.neural_network.helpers import (
    every_network,
    numerical_gradient,
    output,
    short_runs,
    small,
    task,
)

pytestmark = short_runs


def all_parameters(model):
    layers = model.network_.weighted_layers
    return np.concatenate([np.r_[layer.weights.ravel(), layer.bias] for layer in layers])


@every_network
@pytest.mark.parametrize("n_shards", [1, 4])
def test_whole_network_matches_numerical_gradients(cls, n_shards):
    model = small(cls)
    X, y = task(model, 67)
    model.fit(X, y)
    rng = np.random.default_rng(0)
    x = model.layer_outputs(X)["input"]
    batch = Batch(x, rng.integers(1, 10, len(x)) if x.ndim == 3 else None)
    target, weight = model._check_target(y, len(y)), rng.random(len(y))

    objective = Objective(model._in_standard_units(), model._output(), float, n_shards=n_shards)
    loss, gradient = objective.loss_and_gradient(batch, target, weight)
    assert loss == pytest.approx(objective.loss(batch, target, weight))
    expected = numerical_gradient(
        lambda: objective.loss(batch, target, weight), objective.parameters
    )
    assert_allclose(gradient, expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", ["Linear", "Poisson", "Logistic", "SquaredLogistic", "Softmax"])
def test_each_loss_has_its_derivative_and_its_best_constant(name):
    rng, head = np.random.default_rng(0), getattr(_outputs, name)()
    z, weight = rng.normal(size=(20, 3)), rng.random(20)
    target = rng.integers(3, size=20) if name == "Softmax" else 1.0 * (rng.random((20, 3)) < 0.4)
    expected = numerical_gradient(lambda: head.loss_and_gradient(target, z, weight)[0], z)
    assert_allclose(head.loss_and_gradient(target, z, weight)[1], expected, atol=1e-7)

    constant, share = np.zeros(3), weight / weight.sum()
    for _ in range(300):
        loss, slope = head.loss_and_gradient(target, np.tile(constant, (20, 1)), share)
        constant -= slope.sum(axis=0)
    assert head.baseline(target, weight) == pytest.approx(loss, rel=1e-4)


def test_fused_softmax_is_the_public_loss_for_extreme_scores_too():
    z, y = np.array([[0.1, 0.2, 0.3], [900, -900, 0], [-1e4, -1e4, -1e4]]), np.array([0, 1, 2])
    loss, gradient = _outputs.Softmax().loss_and_gradient(y, z, np.ones(3))
    assert loss == pytest.approx(SoftmaxLogLoss().value(y, z).sum())
    assert_allclose(gradient, SoftmaxLogLoss().derivative(y, z))


@pytest.mark.parametrize("name", ["MLPClassifier", "MLPRegressor"])
@pytest.mark.parametrize(
    "options",
    [
        {"solver": "adam", "activation": "relu"},
        {"solver": "sgd", "activation": "tanh"},
        {"solver": "sgd", "activation": "logistic", "nesterovs_momentum": False},
        {"solver": "sgd", "learning_rate": "invscaling", "power_t": 0.2},
    ],
    ids=str,
)
def test_same_steps_as_scikit_learn_from_the_same_weights(name, options):
    options = options | {"hidden_layer_sizes": (5, 4), "alpha": 0.3, "batch_size": 16}
    options |= {"shuffle": False, "learning_rate_init": 0.01, "max_iter": 1, "warm_start": True}
    cls = {"MLPClassifier": MLPClassifier, "MLPRegressor": MLPRegressor}[name]
    ours = cls(standardize=False, dtype="float64", random_state=0, **options)
    theirs = getattr(reference, name)(random_state=0, **options)
    X, y = task(ours)
    theirs.fit(X, y)
    # A first call with the other solver leaves no momentum behind.
    ours.set_params(solver="lbfgs").fit(X, y).set_params(solver=options["solver"])
    ours.coefs_ = [weights.copy() for weights in theirs.coefs_]
    ours.intercepts_ = [bias.copy() for bias in theirs.intercepts_]
    ours.t_ = theirs.t_ = 0

    for model in (ours, theirs):
        model.set_params(max_iter=5).fit(X, y)
    assert_allclose(ours.loss_curve_[-5:], theirs.loss_curve_[-5:], rtol=1e-9)
    assert_allclose(output(ours, X), output(theirs, X), atol=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
def test_without_hidden_layers_lbfgs_finds_the_linear_optimum(weighted):
    X, y = task(MLPRegressor())
    weight = np.random.default_rng(1).uniform(5, 20, len(y)) if weighted else np.ones(len(y))
    labels, counts = np.digitize(y, [-0.6, 0.6]), np.round(np.exp(y / 2))
    options = {"hidden_layer_sizes": (), "solver": "lbfgs", "alpha": 2.0, "tol": 1e-9}
    options |= {"standardize": False, "random_state": 0}
    pairs = [
        (MLPRegressor(**options), Ridge(2.0), y),
        (MLPRegressor("poisson", **options), PoissonRegressor(alpha=2 / weight.sum()), counts),
        (MLPClassifier(**options), LogisticRegression(C=0.5, tol=1e-9), labels),
        (MLPClassifier(**options), LogisticRegression(C=0.5, tol=1e-9), labels > 0),
    ]
    for ours, theirs, target in pairs:
        expected = output(theirs.fit(X, target, weight), X)
        assert_allclose(output(ours.fit(X, target, weight), X), expected, atol=5e-3)


@pytest.mark.parametrize("solver", ["sgd", "adam"])
def test_l1_penalty_finds_the_lasso_with_its_exact_zeros(solver):
    X, y = task(MLPRegressor())
    options = {"solver": solver, "learning_rate_init": 0.01, "max_iter": 2000, "tol": 0}
    model = MLPRegressor(hidden_layer_sizes=(), alpha=12.0, l1_ratio=1.0, **options)
    model.set_params(standardize=False, n_iter_no_change=np.inf, random_state=0).fit(X, y)
    expected = Lasso(12 / len(y), tol=1e-9).fit(X, y).coef_
    assert_allclose(model.coefs_[0].ravel(), expected, atol=1e-3)
    assert_array_equal(model.coefs_[0].ravel() == 0, expected == 0)


@pytest.mark.parametrize(
    "regulariser",
    [
        {"alpha": 3.0},
        {"alpha": 0.3, "l1_ratio": 1},
        {"dropout": 0.8},
        {"augment": GaussianNoise(1)},
    ],
    ids=str,
)
def test_regularisers_curb_overfitting(regulariser):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1100, 10))
    y = X[:, 0] + rng.normal(size=1100) > 0
    plain = MLPClassifier(learning_rate_init=0.005, max_iter=150, random_state=0)
    curbed = clone(plain).set_params(**regulariser)
    losses = [
        log_loss(y[100:], model.fit(X[:100], y[:100]).predict_proba(X[100:]))
        for model in (plain, curbed)
    ]
    assert losses[1] < 0.7 * losses[0]


@every_network
def test_dropout_is_seeded_and_only_for_training(cls):
    model = small(cls, dropout=0.3)
    X, y = task(model)
    expected = output(model.fit(X, y), X)
    assert_array_equal(output(model, X), expected)
    assert_array_equal(output(clone(model).fit(X, y), X), expected)
    assert not np.allclose(output(small(cls).fit(X, y), X), expected)


def test_clipping_bounds_each_step():
    model = small(RNNRegressor, solver="sgd", momentum=0, alpha=0, standardize=False)
    X, y = task(model, 16)
    model.set_params(learning_rate_init=1.0, max_grad_norm=0.01, dtype="float64")
    before = all_parameters(model.partial_fit(X, 100 * y))
    after = all_parameters(model.partial_fit(X, 100 * y))
    assert np.linalg.norm(after - before) == pytest.approx(0.01)


@every_network
def test_whole_weights_are_copies_across_many_batches(cls):
    model = small(cls, dropout=0.1, early_stopping=True, validation_fraction=0.2)
    X, y = task(model)
    rng = np.random.default_rng(0)
    weight = rng.integers(4, size=len(y))
    repeated = rng.permutation(np.repeat(np.arange(len(y)), weight))
    expected = output(clone(model).fit(X[repeated], y[repeated]), X)
    assert_allclose(output(model.fit(X, y, weight), X), expected, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("size", [1e-6, 3000])
def test_other_weights_are_relative(size):
    model = small(MLPRegressor, solver="sgd")
    X, y = task(model)
    weight = np.random.default_rng(0).uniform(0.5, 2, len(y))
    expected = clone(model).fit(X, y, weight).predict(X)
    assert_allclose(model.fit(X, y, size * weight).predict(X), expected, atol=1e-5)


def test_class_weight_moves_the_probability_of_identical_rows():
    X, y = np.zeros((40, 1)), np.arange(40) < 10
    for class_weight, expected in [(None, 0.25), ("balanced", 0.5), ({True: 9}, 0.75)]:
        model = MLPClassifier(solver="lbfgs", class_weight=class_weight, random_state=0)
        assert model.fit(X, y).predict_proba([[0]])[0, 1] == pytest.approx(expected, abs=0.01)


@every_network
def test_early_stopping_returns_the_best_weights(cls):
    model = small(cls, early_stopping=True, n_iter_no_change=2, max_iter=200)
    X, y = task(model, 120)
    y = np.random.default_rng(0).permutation(y)  # nothing to learn, so it soon overfits
    model.set_params(learning_rate_init=0.03).fit(X[:60], y[:60], X_val=X[60:], y_val=y[60:])
    assert len(model.validation_scores_) == model.n_iter_ < 200
    assert model.t_ == 60 * model.n_iter_
    assert model.best_validation_score_ == max(model.validation_scores_)
    assert model.score(X[60:], y[60:]) == pytest.approx(model.best_validation_score_, abs=1e-5)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_early_stopping_waits_while_a_few_validation_rows_stand_still(solver):
    X, y = load_iris(return_X_y=True)
    for seed in range(4):
        model = MLPClassifier(solver=solver, early_stopping=True, random_state=seed).fit(X, y)
        assert model.score(X, y) > 0.85


def test_validation_rows_without_early_stopping_are_only_watched():
    model = small(MLPClassifier)
    X, y = task(model)
    expected = clone(model).fit(X, y).predict_proba(X)
    model.fit(X, y, X_val=X[:20], y_val=y[:20])
    assert_array_equal(model.predict_proba(X), expected)
    assert model.history_["validation_loss"][-1] == pytest.approx(log_loss(y[:20], expected[:20]))
    with pytest.raises(ValueError, match="together"):
        model.fit(X, y, X_val=X)


def test_early_stopping_with_string_labels():
    X, y = make_blobs(90, centers=3, random_state=0)
    names = np.array(["ash", "elm", "oak"])
    model = MLPClassifier((8,), early_stopping=True, max_iter=30, random_state=0)
    assert_array_equal(clone(model).fit(X, names[y]).predict(X), names[model.fit(X, y).predict(X)])


@every_network
def test_partial_fit_warm_start_and_pickles_go_on_from_where_they_were(cls):
    whole = small(cls, shuffle=False, max_iter=4)
    X, y = task(whole)
    streamed, warm = clone(whole), clone(whole).set_params(warm_start=True, max_iter=2)
    classes = {"classes": [0, 1, 2]} if is_classifier(whole) else {}
    for _ in range(4):
        streamed = pickle.loads(pickle.dumps(streamed.partial_fit(X, y, **classes)))
    whole.fit(X, y)
    for model in (streamed, warm.fit(X, y).fit(X, y)):
        assert_allclose(model.loss_curve_, whole.loss_curve_, rtol=1e-5)
        assert_allclose(output(model, X), output(whole, X), atol=1e-5)


@pytest.mark.parametrize("chunk", [1, 50])
def test_stream_of_unscaled_chunks(chunk):
    rng = np.random.default_rng(0)
    X = np.c_[rng.uniform(1.7e9, 1.8e9, 500), rng.uniform(0, 1e-3, 500)]
    y = X @ [1e-4, 1e7]
    model = MLPRegressor(learning_rate_init=0.003, random_state=0)
    for _ in range(1 if chunk == 1 else 15):
        for start in range(0, 500, chunk):
            model.partial_fit(X[start : start + chunk], y[start : start + chunk])
    assert model.score(X, y) > 0.97


def test_going_on_needs_the_same_network_and_classes():
    model = small(MLPClassifier, warm_start=True)
    X, y = task(model)
    model.fit(X, y)
    with pytest.raises(ValueError, match="same classes"):
        model.fit(X, y + 1)
    with pytest.raises(ValueError, match="hidden_layer_sizes has changed"):
        model.set_params(hidden_layer_sizes=7).fit(X, y)
    assert not hasattr(MLPClassifier(solver="lbfgs"), "partial_fit")


def test_running_out_of_epochs_warns_and_converging_does_not():
    X, y = task(MLPRegressor())
    with pytest.warns(ConvergenceWarning, match="max_iter") as caught:
        MLPRegressor(max_iter=2).fit(X, y)
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        constant = MLPRegressor(
            solver="sgd", learning_rate_init=0.05, max_iter=2000, random_state=0
        )
        adaptive = clone(constant).set_params(learning_rate="adaptive")
        assert constant.fit(X, y).n_iter_ < adaptive.fit(X, y).n_iter_ < 2000


@every_network
@pytest.mark.parametrize(("solver", "rate", "max_iter"), [("sgd", 1e4, 9), ("adam", 1e4, 1)])
def test_diverging_run_returns_no_model(cls, solver, rate, max_iter):
    model = small(cls, solver=solver, learning_rate_init=rate, max_iter=max_iter, batch_size=60)
    X, y = task(model)
    with pytest.raises(ValueError, match=r"diverged.*learning_rate_init"):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    "network",
    [
        CNNClassifier(solver="sgd", learning_rate_init=0.3),
        MLPClassifier((20, 20), activation="logistic", learning_rate_init=3.0, max_iter=30),
    ],
    ids=["dead", "saturated"],
)
def test_network_whose_units_die_says_so(network):
    X, y = load_digits(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match=r"same output.*learning_rate_init"):
        network.set_params(random_state=0).fit(X[:600], y[:600])
    assert len(set(network.predict(X[:600]))) == 1


@pytest.mark.filterwarnings("error:.*same output")
def test_healthy_or_rightly_constant_network_is_not_called_dead():
    X = np.random.default_rng(0).normal(size=(60, 3))
    noise = np.arange(60) % 2
    for rows, target in ((X, X[:, 0]), (X, noise), (X, 0 * noise), (0 * X, noise)):
        model = MLPRegressor(max_iter=50, random_state=0).fit(rows, target)
        assert np.isfinite(model.predict(rows)).all()


def test_stream_that_diverges_slowly_is_stopped():
    X, y = task(MLPRegressor())
    model = MLPRegressor(hidden_layer_sizes=(), solver="sgd", momentum=0, learning_rate_init=1.5)
    model.set_params(random_state=0)
    with pytest.raises(ValueError, match="diverged"):
        [model.partial_fit(X, y) for _ in range(25)]
    assert np.abs(model.predict(X)).max() < 1e3


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("rate", [1e-3, 0.1, 1.0, 10.0])
def test_sgd_on_unscaled_data_never_diverges_silently(standardize, rate):
    X = np.random.default_rng(0).uniform(30, 200, (100, 2))
    y = X @ [3.0, 1.0]
    model = MLPRegressor(solver="sgd", learning_rate_init=rate, standardize=standardize)
    try:
        outcome = model.set_params(random_state=0).fit(X, y).score(X, y) > 0.9
    except ValueError as error:
        outcome = "diverged" in str(error) and (rate, standardize) != (1e-3, True)
    assert outcome


@pytest.mark.parametrize(
    ("cls", "shape"), [(CNNClassifier, (200, 20, 20)), (LSTMClassifier, (200, 40, 3))]
)
def test_threads_do_not_change_the_model(cls, shape):
    X, y = np.random.default_rng(0).normal(size=shape), np.arange(200) % 3
    model = cls(max_iter=2, batch_size=131, dropout=0.2, random_state=0)
    expected = model.fit(X, y).predict_proba(X)
    with threadpool_limits(1):
        assert_allclose(model.fit(X, y).predict_proba(X), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"activation": "step"}, "Perceptron"),
        ({"solver": "lbfgs", "dropout": 0.5}, "dropout"),
        ({"solver": "lbfgs", "l1_ratio": 0.5}, "l1_ratio"),
        ({"hidden_layer_sizes": (4, 0)}, "hidden_layer_sizes"),
        ({"augment": lambda X, rng: X[:, :2]}, r"\(60, 9\).*\(60, 2\)"),
    ],
)
def test_impossible_settings_are_refused_by_name(options, message):
    with pytest.raises(ValueError, match=message):
        MLPClassifier(**options).fit(*task(MLPClassifier()))
