"""The eight estimators on data as users hold it, and looking inside them."""

import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import neural_network as reference
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_digits, make_multilabel_classification
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score

from skedu.neural_network import (
    CNNClassifier,
    CNNRegressor,
    LSTMClassifier,
    LSTMRegressor,
    MLPClassifier,
    MLPRegressor,
    RNNClassifier,
    RNNRegressor,
)
from tests.neural_network.helpers import (
    every_network,
    numerical_gradient,
    output,
    short_runs,
    small,
    task,
)

pytestmark = short_runs


@pytest.mark.parametrize("cls", [MLPClassifier, MLPRegressor])
def test_namesake_has_scikit_learns_parameters_and_attributes(cls):
    theirs = getattr(reference, cls.__name__)
    ours = inspect.signature(cls).parameters
    expected = inspect.signature(theirs).parameters.values()
    for position, parameter in enumerate(expected):
        assert ours[parameter.name].default == parameter.default
        if parameter.kind is not parameter.KEYWORD_ONLY:
            assert list(ours)[position] == parameter.name
    X, y = task(cls())
    model, namesake = cls(max_iter=2).fit(X, y), theirs(max_iter=2).fit(X, y)
    assert all(hasattr(model, name) for name in dir(namesake) if not name.startswith("_"))
    for name in ("n_layers_", "n_outputs_", "out_activation_", "n_iter_", "t_"):
        assert getattr(model, name) == getattr(namesake, name)


def test_coefs_are_the_model_in_the_callers_units():
    X, y = task(MLPRegressor())
    X, y = X * np.logspace(-3, 5, 9) + 40, 1e4 * y + 1e6
    model = MLPRegressor(max_iter=5).fit(X, y)
    model.coefs_[0][3] = 0  # edits count, as in scikit-learn
    (W1, W2), (b1, b2) = model.coefs_, model.intercepts_
    assert_allclose(model.predict(X), (np.maximum(X @ W1 + b1, 0) @ W2 + b2).ravel())


def test_lecture_xor_needs_a_hidden_layer():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    AND, OR, XOR = [0, 0, 0, 1], [0, 1, 1, 1], [0, 1, 1, 0]
    unit = MLPClassifier((), solver="lbfgs", random_state=0)
    assert [unit.fit(X, y).score(X, y) == 1 for y in (AND, OR, XOR)] == [True, True, False]
    for seed in range(5):
        assert MLPClassifier(random_state=seed).fit(X, XOR).score(X, XOR) == 1
    lecture = MLPClassifier((4,), "sigmoid", loss="squared_error", solver="sgd", random_state=0)
    lecture.set_params(learning_rate_init=1.0, max_iter=1000, tol=0)
    assert lecture.fit(X, XOR).score(X, XOR) == 1


def test_lecture_memory_example():
    """The class is the first of 50 steps: a plain network's gradient never gets there."""
    X = np.random.default_rng(0).choice([-1.0, 1.0], (700, 50, 1))
    y = X[:, 0, 0] > 0
    plain = RNNClassifier(32, max_iter=1, random_state=0).fit(X[:500], y[:500])
    flow = plain.gradient_flow(X, y).mean(axis=0)
    assert flow[0] < 1e-6 * flow[-1]
    assert plain.set_params(max_iter=30).fit(X[:500], y[:500]).score(X[500:], y[500:]) < 0.7
    lstm = LSTMClassifier(32, max_iter=30, random_state=0).fit(X[:500], y[:500])
    assert lstm.score(X[500:], y[500:]) > 0.95


@every_network
@pytest.mark.parametrize(("unit", "origin"), [(1e150, 0), (1e-150, 0), (1, 1.7e9)])
def test_units_and_origins_do_not_matter(cls, unit, origin):
    model = small(cls)
    X, y = task(model)
    expected = output(model.fit(X, y), X)
    if is_classifier(model):
        found = output(model.fit(X * unit + origin, y), X * unit + origin)
    else:
        found = model.fit(X * unit + origin, y * unit + origin).predict(X * unit + origin)
        found = (found - origin) / unit
    assert_allclose(found, expected, atol=1e-4)


@every_network
def test_degenerate_data_gives_a_sensible_model(cls):
    model = small(cls)
    X, y = task(model)
    for rows in (slice(1), slice(None)):
        assert_allclose(model.fit(X[rows], np.full(60, 7)[rows]).predict(X), 7, rtol=1e-6)
    assert np.isfinite(output(model.fit(np.full_like(X, 1e150), y), X)).all()


def test_rare_pixels_do_not_drown_the_others():
    """A pixel that is almost always dark in training may be bright afterwards."""
    X, y = load_digits(return_X_y=True)
    model = MLPClassifier(max_iter=30, random_state=0).fit(X[:1200], y[:1200])
    marked = X[1200:].copy()
    marked[:, [0, 8, 16, 24, 32, 40, 48, 56]] = 3  # a faint line down the left edge
    assert model.score(marked, y[1200:]) > 0.87


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
@pytest.mark.parametrize("density", [0.03, 0.5])
def test_sparse_input_gives_the_dense_model(solver, density):
    rng = np.random.default_rng(0)
    X = sparse.random_array((80, 60), density=density, rng=rng).toarray()
    X[:, 0] = 1.7e9 + rng.normal(size=80)
    y = X[:, 1:].sum(axis=1)
    model = small(MLPRegressor, solver=solver, early_stopping=True)
    expected = model.fit(X, y).predict(X)
    for given in (sparse.csr_array(X), sparse.csc_matrix(X)):
        assert_allclose(model.fit(given, y).predict(given), expected, atol=1e-4)


@every_network
def test_small_types_give_the_float64_model(cls):
    model = small(cls)
    X, y = task(model)
    X = np.clip(40 * X + 128, 0, 255).astype(np.uint8)
    expected = output(model.fit(X.astype(float), y), X.astype(float))
    for given in (X, X.astype(np.float32), np.asfortranarray(X), X.tolist(), pd.DataFrame(X)):
        assert_allclose(output(model.fit(given, y), given), expected, atol=1e-5)


@pytest.mark.parametrize("dtype", [np.int64, np.float32, np.float64])
@pytest.mark.parametrize("n_rows", [3, 1100])
def test_sparse_queries_may_be_unsorted_and_repeat_entries(dtype, n_rows):
    rng = np.random.default_rng(0)
    model = MLPRegressor(random_state=0).partial_fit(rng.random((50, 9)), rng.random(50))
    columns, starts = rng.integers(9, size=6 * n_rows), 6 * np.arange(n_rows + 1)
    X = sparse.csr_matrix((np.ones(len(columns), dtype), columns.copy(), starts), (n_rows, 9))
    assert_allclose(model.predict(X), model.predict(X.toarray().astype(float)), atol=1e-5)
    assert_array_equal(X.indices, columns)


def test_float32_timestamps_predict_as_float64_does():
    X = np.float32(1.7e9 + 128 * np.arange(40))[:, None]
    model = small(MLPRegressor).fit(X, np.arange(40))
    assert_allclose(model.predict(X), model.predict(X.astype(float)), atol=1e-4)


@pytest.mark.parametrize("loss", ["log_loss", "squared_error"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_are_sound_far_from_the_data(loss, n_classes):
    X = np.random.default_rng(0).normal(size=(200, 4))
    y = X[:, :n_classes].argmax(axis=1)
    model = MLPClassifier(loss=loss, learning_rate_init=0.01, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.95
    query = np.r_[X, 30 * X, 1e9 * X]
    proba = model.predict_proba(query)
    assert_allclose(proba.sum(axis=1), 1)
    assert_array_equal(proba.argmax(axis=1), model.predict(query))
    assert np.isfinite(model.predict_log_proba(query)).all()
    assert_allclose(np.exp(model.predict_log_proba(query)), proba, atol=1e-12)


def test_several_labels_and_several_targets():
    X, Y = make_multilabel_classification(200, n_classes=3, random_state=0)
    model = MLPClassifier(learning_rate_init=0.01, random_state=0).fit(X, sparse.csr_array(Y))
    assert model.score(X, Y) > 0.95
    assert_array_equal(model.predict_proba(X) > 0.5, model.predict(X))
    with pytest.raises(ValueError, match="0 or 1"):
        model.fit(X, Y + 1)

    targets = np.c_[1e-9 * X[:, 0], 1e9 * X[:, 1]]
    assert MLPRegressor(solver="lbfgs", random_state=0).fit(X, targets).score(X, targets) > 0.99


def test_poisson_loss_learns_large_counts():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2))
    mean = 1e5 * np.exp(X[:, 0] / 2)
    model = MLPRegressor("poisson", solver="lbfgs", random_state=0).fit(X, rng.poisson(mean))
    assert np.median(np.abs(model.predict(X) / mean - 1)) < 0.02
    with pytest.raises(ValueError, match="negative"):
        model.fit(X, -mean)
    with pytest.raises(ValueError, match="overflowed"):
        model.predict(1e6 * X)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e307, 1), (1e-160, 1e160)])
def test_data_beyond_float64_is_refused(x_unit, y_unit):
    X, y = task(MLPRegressor())
    with pytest.raises(ValueError, match="Rescale"):
        MLPRegressor(hidden_layer_sizes=(), max_iter=1).fit(X * x_unit, y * y_unit)


@pytest.mark.parametrize(
    ("shape", "image_shape", "expected"),
    [
        ((16,), None, (4, 4, 1)),
        ((15,), None, (1, 15, 1)),
        ((15,), (3, 5), (3, 5, 1)),
        ((30,), (3, 5, 2), (3, 5, 2)),
        ((3, 5), None, (3, 5, 1)),
    ],
)
def test_images_come_flat_or_in_shape(shape, image_shape, expected):
    X = np.random.default_rng(0).normal(size=(20, *shape))
    y, images = np.arange(20.0), X.reshape(20, *expected)
    model = small(CNNRegressor, image_shape=image_shape).fit(X, y)
    assert model.image_shape_ == expected
    assert_array_equal(model.predict(images), model.predict(X.reshape(20, -1)))
    assert_array_equal(small(CNNRegressor).fit(list(images), y).predict(X), model.predict(X))


def test_wrong_images_are_refused_with_both_shapes():
    X, y = np.ones((6, 4, 6)), np.arange(6) % 2
    model = small(CNNClassifier).fit(X, y)
    with pytest.raises(ValueError, match=r"\(4, 6, 1\).*\(6, 4, 1\)"):
        model.predict(X.reshape(6, 6, 4))
    with pytest.raises(ValueError, match=r"\(5, 5\) needs rows of 25 values.*\(6, 24\)"):
        small(CNNClassifier, image_shape=(5, 5)).fit(X.reshape(6, 24), y)
    with pytest.raises(ValueError, match=r"\(4, 6\) and \(3, 6\)"):
        model.predict([X[0], X[1, :3]])


def ragged(n_channels=2):
    rng = np.random.default_rng(0)
    X = [rng.normal(size=(length, n_channels)) for length in rng.integers(1, 9, 50)]
    return X, np.array([sequence[:, 0].sum() for sequence in X])


@pytest.mark.parametrize("cls", [RNNRegressor, LSTMRegressor])
def test_sequences_of_any_length_in_any_container(cls):
    X, y = ragged()
    model = small(cls, early_stopping=True).fit(X, y)
    expected = model.predict(X)
    assert_allclose([model.predict(sequence[None])[0] for sequence in X], expected)
    frames = [pd.DataFrame(sequence, columns=["a", "b"]) for sequence in X]
    for given in (pd.Series(X), [sequence.tolist() for sequence in X], frames):
        assert_allclose(model.fit(given, y).predict(given), expected)
    with pytest.raises(ValueError, match="same order"):
        model.predict([frame[["b", "a"]] for frame in frames])
    assert_allclose(
        model.fit(X[::-1] + X[:5], np.r_[y[::-1], y[:5]]).predict(X),
        clone(model).fit(X, y, 1 + (np.arange(50) < 5)).predict(X),
    )
    assert np.isfinite(cross_val_score(model, X, y, cv=2)).all()


def test_table_is_read_as_steps_of_n_channels():
    X, y = np.random.default_rng(0).normal(size=(20, 5, 2)), np.arange(20.0)
    model = small(LSTMRegressor, n_channels=2).fit(X.reshape(20, 10), y)
    assert_array_equal(model.predict(X), small(LSTMRegressor).fit(X, y).predict(X))
    assert model.predict(X[:, :3]).shape == (20,)
    with pytest.raises(ValueError, match=r"6 features.*expecting 10"):
        model.predict(X[:, :3].reshape(20, 6))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.ones((4, 5, 3)), r"\(steps, 2\).*\(steps, 3\)"),
        (np.ones((5, 2)), r"\(steps, 2\).*table of shape \(5, 2\)"),
        ([np.ones((5, 2)), np.ones((5, 3))], r"\(5, 2\).*\(5, 3\)"),
        ([np.ones((5, 2)), np.ones((0, 2))], "at least one step"),
        ([np.ones((5, 2)), np.full((2, 2), np.nan)], "NaN"),
        (np.ones((4, 5, 2, 1)), r"\(4, 5, 2, 1\)"),
    ],
)
def test_wrong_sequences_are_refused_with_both_shapes(given, message):
    with pytest.raises(ValueError, match=message):
        small(RNNRegressor).fit(*ragged()).predict(given)


@every_network
def test_layer_gradients_are_those_of_the_reported_loss(cls):
    model = small(cls)
    X, y = task(model)
    X = 5 * X + 3
    model.fit(X, y)
    X, y = X[:3], y[:3]
    outputs, gradients = model.layer_outputs(X), model.layer_gradients(X, y)
    assert [(k, v.shape) for k, v in outputs.items()] == [
        (k, v.shape) for k, v in gradients.items()
    ]

    def loss():
        if is_classifier(model):
            return log_loss(y, model.predict_proba(X), labels=[0, 1, 2], normalize=False)
        return np.sum((model.predict(X) - y) ** 2) / 2

    assert_allclose(gradients["input"].reshape(X.shape), numerical_gradient(loss, X), atol=1e-7)


def test_gates_explain_the_hidden_state_and_stop_with_the_sequence():
    X, y = ragged()
    model = small(LSTMRegressor).fit(X, y)
    inside = np.arange(8) < np.array([len(sequence) for sequence in X])[:, None]
    for layer, name in enumerate(["lstm_1", "lstm_2"]):
        gates = model.gates(X, layer=layer)
        hidden = gates["output"] * np.tanh(gates["cell"])
        assert_allclose(hidden[inside], model.layer_outputs(X)[name][inside])
        assert np.isnan(gates["forget"][~inside]).all()
    assert_array_equal(model.gradient_flow(X, y) > 0, inside)


def test_filters_are_the_convolutions_weights():
    model = small(CNNClassifier).fit(np.random.default_rng(0).random((8, 6, 6, 3)), [0, 1] * 4)
    assert [filters.shape for filters in model.filters_] == [(3, 3, 3, 2), (3, 3, 2, 3)]


def test_cnn_on_fashion_images(real_data):
    X, y = real_data("fashion_mnist_12k")
    model = CNNClassifier(max_iter=6, random_state=0).fit(X[:10_000], y[:10_000])
    assert model.score(X[10_000:], y[10_000:]) >= 0.87


@pytest.mark.parametrize("name", ["japanese_vowels", "italy_power_demand"])
def test_lstm_on_published_splits(data_dir, name):
    with np.load(data_dir / f"{name}.npz") as arrays:
        X, y, n = arrays["X"], arrays["y"], int(arrays["n_train"])
        if "lengths" in arrays:
            X = [sequence[:length] for sequence, length in zip(X, arrays["lengths"], strict=True)]
    models = [LSTMClassifier(random_state=seed).fit(X[:n], y[:n]) for seed in range(3)]
    assert np.mean([model.score(X[n:], y[n:]) for model in models]) >= 0.93
