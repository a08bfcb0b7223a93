"""Each layer against its definition, written the slow way, and against numerical gradients."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit

from skedu.neural_network.layers import (
    LSTM,
    Activation,
    Convolution,
    Dense,
    Dropout,
    Flatten,
    LastStep,
    MaxPooling,
    Recurrent,
    Sequential,
    Standardize,
    WeightedLayer,
)
from tests.neural_network.helpers import numerical_gradient

LAYERS = {
    "dense": (lambda: Dense.random(4, 3, 0), (5, 4)),
    "dense, one unit": (lambda: Dense.random(4, 1, 0), (5, 4)),
    **{f: (lambda f=f: Activation(f), (5, 4)) for f in ("identity", "sigmoid", "tanh", "relu")},
    "flatten": (Flatten, (2, 3, 4, 2)),
    "standardize": (lambda: Standardize([1, 2], [3, 4]), (2, 3, 2)),
    "convolution": (lambda: Convolution.random(2, 3, 3, 0), (2, 5, 4, 2)),
    "convolution, even": (lambda: Convolution.random(1, 2, (2, 4), 0), (2, 4, 5, 1)),
    "convolution, wider than the image": (lambda: Convolution.random(2, 2, 5, 0), (2, 1, 2, 2)),
    "convolution, several tiles": (lambda: Convolution.random(1, 2, 3, 0), (2, 15, 14, 1)),
    "pooling": (lambda: MaxPooling(2), (2, 4, 4, 3)),
    "pooling, ragged edge": (lambda: MaxPooling((2, 3)), (2, 5, 4, 2)),
    "recurrent": (lambda: Recurrent.random(2, 3, 0), (3, 6, 2)),
    "lstm": (lambda: LSTM.random(2, 3, 0), (3, 6, 2)),
    "lstm, one of everything": (lambda: LSTM.random(1, 1, 0), (1, 1, 1)),
    "last step": (LastStep, (3, 4, 2)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_backward_matches_numerical_gradients(name):
    make, shape = LAYERS[name]
    rng = np.random.default_rng(0)
    layer, x = make(), rng.normal(size=shape)
    upstream = rng.normal(size=layer.forward(x).shape)
    x_before, upstream_before = x.copy(), upstream.copy()
    pairs = [(x, layer.backward(upstream))]
    assert_array_equal(x, x_before)
    assert_array_equal(upstream, upstream_before)
    if isinstance(layer, WeightedLayer):
        pairs += [(layer.weights, layer.weights_gradient), (layer.bias, layer.bias_gradient)]
    for values, gradient in pairs:
        expected = numerical_gradient(lambda: np.sum(layer.forward(x) * upstream), values)
        assert_allclose(gradient, expected, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("name", LAYERS)
def test_results_are_the_callers_to_keep(name):
    make, shape = LAYERS[name]
    layer, (x, other) = make(), np.random.default_rng(0).normal(size=(2, *shape))
    results = [layer.forward(x), layer.backward(np.ones_like(layer.output))]
    copies = [result.copy() for result in results]
    layer.backward(layer.forward(other))
    for result, expected in zip(results, copies, strict=True):
        assert_array_equal(result, expected)
    assert_array_equal(pickle.loads(pickle.dumps(layer)).forward(x), copies[0])


@pytest.mark.parametrize("name", LAYERS)
def test_gradient_of_the_wrong_shape_is_refused(name):
    make, shape = LAYERS[name]
    layer = make()
    with pytest.raises(ValueError, match="forward before backward"):
        layer.backward(np.ones(shape))
    layer.forward(np.ones(shape))
    with pytest.raises(ValueError, match=r"shape of its output.*got \(7,\)"):
        layer.backward(np.ones(7))


@pytest.mark.parametrize("name", ["dense", "convolution", "recurrent", "lstm"])
def test_input_of_the_wrong_shape_is_refused(name):
    make, shape = LAYERS[name]
    with pytest.raises(ValueError, match=rf"shape \(rows, .*{shape[-1]}\), got \(.*, 9\)"):
        make().forward(np.ones((*shape[:-1], 9)))


def test_lecture_backpropagation_example():
    x, w, b, t = 1.5, 0.8, -0.2, 1.0
    graph = Sequential([Dense([[w]], [b]), Activation("sigmoid")])
    graph.backward(graph.forward([[x]]) - t)

    z = w * x + b
    y = 1 / (1 + np.exp(-z))
    dL_dz = (y - t) * y * (1 - y)
    assert_allclose(np.ravel(graph.values), [x, z, y])
    assert_allclose(np.ravel(graph.gradients), [dL_dz * w, dL_dz, y - t])
    assert_allclose(graph[0].weights_gradient, [[dL_dz * x]])
    assert_allclose(graph[0].bias_gradient, [dL_dz])


def test_lecture_pooling_example():
    image = np.array([[12, 20, 30, 0], [8, 12, 2, 0], [34, 70, 37, 4], [112, 100, 25, 12]])
    layer = MaxPooling(2)
    assert_array_equal(layer.forward(image[None, :, :, None]).squeeze(), [[20, 30], [112, 37]])
    gradient = layer.backward(np.ones((1, 2, 2, 1))).squeeze()
    assert_array_equal(gradient, np.isin(image, [20, 30, 112, 37]))


def test_step_runs_forwards_only():
    step = Activation("step")
    assert_array_equal(step.forward([[-1, 0, 2]]), [[0, 1, 1]])
    with pytest.raises(ValueError, match=r"derivative is 0.*Perceptron"):
        step.backward([[1, 1, 1]])


@pytest.mark.parametrize("seed", range(8))
def test_convolution_is_the_sum_over_each_patch(seed):
    rng = np.random.default_rng(seed)
    n, height, width, kernel_height, kernel_width = rng.integers(1, [4, 14, 14, 6, 6])
    n_channels, n_filters = rng.choice([1, 2, 3, 17], 2)
    x = rng.normal(size=(n, height, width, n_channels))
    layer = Convolution.random(n_channels, n_filters, (kernel_height, kernel_width), rng)

    expected = np.zeros((n, height, width, n_filters)) + layer.bias
    for y, z, dy, dz in np.ndindex(height, width, kernel_height, kernel_width):
        row, column = y + dy - (kernel_height - 1) // 2, z + dz - (kernel_width - 1) // 2
        if 0 <= row < height and 0 <= column < width:
            expected[:, y, z] += x[:, row, column] @ layer.weights[dy, dz]
    assert_allclose(layer.forward(x), expected, atol=1e-12)


@pytest.mark.parametrize("seed", range(8))
def test_pooling_routes_each_gradient_to_one_largest_value(seed):
    rng = np.random.default_rng(seed)
    height, width, down, across = rng.integers(1, [9, 9, 4, 4])
    x = rng.integers(-3, 0, (2, height, width, 19)).astype(float)  # negative, with many ties
    layer = MaxPooling((down, across))
    output = layer.forward(x)
    gradient = layer.backward(np.ones_like(output))
    for i, j in np.ndindex(output.shape[1:3]):
        window = np.s_[:, i * down : (i + 1) * down, j * across : (j + 1) * across]
        assert_array_equal(output[:, i, j], x[window].max(axis=(1, 2)))
        assert_array_equal(gradient[window].sum(axis=(1, 2)), 1)
        assert_array_equal((gradient * x)[window].sum(axis=(1, 2)), output[:, i, j])


def test_recurrent_layers_follow_their_equations():
    x = 3 * np.random.default_rng(0).normal(size=(4, 7, 2))
    plain, lstm = Recurrent.random(2, 5, 0), LSTM.random(2, 5, 0)
    plain.forward(x), lstm.forward(x)
    state = h = c = np.zeros((4, 5))
    for t in range(7):
        state = np.tanh(np.c_[x[:, t], state] @ plain.weights + plain.bias)
        assert_allclose(plain.output[:, t], state, atol=1e-14)

        z_i, z_f, z_o, z_g = np.split(np.c_[x[:, t], h] @ lstm.weights + lstm.bias, 4, axis=1)
        i, f, o, g = expit(z_i), expit(z_f), expit(z_o), np.tanh(z_g)
        c = f * c + i * g
        h = o * np.tanh(c)
        assert_allclose(lstm.output[:, t], h, atol=1e-14)
        expected = {"input": i, "forget": f, "output": o, "candidate": g, "cell": c}
        for name, values in expected.items():
            assert_allclose(lstm.gates[name][:, t], values, atol=1e-14)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_recurrent_tanh_is_right_to_rounding(dtype):
    sizes = np.r_[np.linspace(0, 25, 5001), np.logspace(-30, 30, 200)]
    z = np.r_[sizes, -sizes].astype(dtype)
    found = Recurrent(np.array([[1], [0]], dtype)).forward(z[:, None, None]).ravel()
    assert found.dtype == dtype
    assert np.abs(found).max() == 1
    assert_allclose(found, np.tanh(z.astype(float)), rtol=8 * np.finfo(dtype).eps)


def test_state_gradient_runs_through_all_later_steps():
    """With a linear recurrence h[t] = h[t - 1] / 2, each step back halves the gradient."""
    network = Sequential([Recurrent([[1.0], [0.5]]), LastStep()])
    network.forward(np.zeros((1, 5, 1)))
    network.backward([[1.0]])
    assert_allclose(network[0].state_gradient.ravel(), 0.5 ** np.arange(5)[::-1])


def test_padding_changes_neither_output_nor_gradient():
    x, lengths = np.random.default_rng(0).normal(size=(3, 5, 2)), [5, 1, 3]
    network = Sequential([LSTM.random(2, 4, 0), Recurrent.random(4, 3, 0), LastStep()])
    output, gradient = network.forward(x, lengths), network.backward(np.ones((3, 3)))
    for i, length in enumerate(lengths):
        assert_allclose(network.forward(x[i : i + 1, :length])[0], output[i])
        assert_allclose(network.backward(np.ones((1, 3)))[0], gradient[i, :length])
        assert not gradient[i, length:].any()


@pytest.mark.parametrize("rate", [0.0, 0.1, 0.5, 0.9])
def test_dropout_keeps_the_mean_and_masks_the_gradient(rate):
    layer, x = Dropout(rate, random_state=0), np.full((400, 251), 2.0)
    output = layer.forward(x)
    assert np.mean(output == 0) == pytest.approx(rate, abs=0.005)
    assert output.mean() == pytest.approx(2, rel=0.03)
    assert_allclose(layer.backward(x), output)
    assert rate == 0 or (layer.forward(x) != output).any()
    layer.training = False
    assert_array_equal(layer.forward(x), x)


def test_dropout_matches_numerical_gradients():
    x, upstream = np.random.default_rng(0).normal(size=(2, 6, 5))
    layer = Dropout(0.3, random_state=1)
    layer.forward(x)
    expected = numerical_gradient(lambda: np.sum(Dropout(0.3, 1).forward(x) * upstream), x)
    assert_allclose(layer.backward(upstream), expected, atol=1e-7)


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize("n_rows", [1, 640, 701])
def test_dense_is_a_matrix_product(form, n_rows):
    rng = np.random.default_rng(0)
    x, layer = rng.poisson(0.1, (n_rows, 50)) * 0.5, Dense.random(50, 70, rng)
    assert_allclose(layer.forward(form(x)), x @ layer.weights + layer.bias, atol=1e-14)


def test_dense_takes_sparse_rows():
    x = sparse.random_array((6, 9), density=0.3, rng=0)
    results = []
    for given in (x.toarray(), x.tocsr(), sparse.csc_matrix(x)):
        layer = Dense.random(9, 4, 0)
        results.append((layer.backward(layer.forward(given)), layer.weights_gradient))
    for expected, found in itertools.pairwise(results):
        assert_allclose(found[0], expected[0])
        assert_allclose(found[1], expected[1])
