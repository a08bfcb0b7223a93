import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import correlate2d
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skedu import plot
from skedu.neural_network import CNNClassifier, LSTMClassifier, MLPClassifier, RNNRegressor
from skedu.neural_network.layers import Activation, Convolution, Dense, Sequential
from skedu.svm import SVC
from tests.plot.drawn import assert_no_overlap, parts

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
rng = np.random.default_rng(0)
IMAGES, LABELS = rng.random((20, 36)), np.arange(20) % 3
SEQUENCES = [rng.random((length, 2)) for length in rng.integers(2, 9, 20)]


def shown_number(ax, symbol, line):
    return float(parts(ax, symbol)[0].get_text().splitlines()[line].split()[-1])


def test_graph_has_the_lectures_values_and_derivatives():
    x, w, b, t = 2.0, 0.8, -0.6, 0.25
    z = w * x + b
    y = 1 / (1 + np.exp(-z))
    dz = (y - t) * y * (1 - y)
    expected = {"x": (x, dz * w), "w": (w, dz * x), "b": (b, dz), "z": (z, dz), "y": (y, y - t)}
    neuron = Sequential([Dense([[w]], [b]), Activation("sigmoid")])
    ax = plot.backpropagation(neuron, [[9], [x]], [9, t], row=1)
    for symbol, pair in expected.items():
        assert_allclose([shown_number(ax, symbol, line) for line in (1, 2)], pair, rtol=5e-3)
    assert shown_number(ax, "L", -1) == pytest.approx((y - t) ** 2 / 2, rel=5e-3)
    assert not hasattr(neuron, "values")


@pytest.mark.parametrize("network", [MLPClassifier, CNNClassifier, LSTMClassifier])
def test_graph_of_a_fitted_network(network):
    model = make_pipeline(StandardScaler(), network(max_iter=2, random_state=0)).fit(IMAGES, LABELS)
    ax = plot.backpropagation(model, IMAGES, LABELS, row=-1)
    loss = log_loss(LABELS[-1:], model.predict_proba(IMAGES[-1:]), labels=[0, 1, 2])
    assert shown_number(ax, "L", -1) == pytest.approx(loss, rel=5e-3)
    assert_no_overlap([text for text in ax.texts if text.get_gid()])


def test_filters_and_maps_of_a_hand_made_network():
    weights, image = rng.normal(size=(3, 3, 1, 10)), rng.random((5, 7))
    network = Sequential([Convolution(weights)])
    tiles = plot.filters(network).images
    maps = plot.feature_maps(network, image[None, :, :, None]).images
    assert len(tiles) == len(maps) == 10
    for k in range(10):
        assert_array_equal(tiles[k].get_array(), weights[:, :, 0, k])
        assert_allclose(maps[k].get_array(), correlate2d(image, weights[:, :, 0, k], "same"))


def test_filters_and_maps_of_a_fitted_network():
    model = make_pipeline(StandardScaler(), CNNClassifier(filters=(3, 4), max_iter=1))
    model.fit(IMAGES, LABELS)
    tiles = plot.filters(model, 1, channel=2).images
    assert_array_equal(
        np.dstack([tile.get_array() for tile in tiles]), model[1].filters_[1][:, :, 2]
    )
    maps = plot.feature_maps(model, IMAGES, "maxpooling_1", row=5).images
    expected = model[1].layer_outputs(model[0].transform(IMAGES))["maxpooling_1"][5]
    assert_allclose(np.dstack([tile.get_array() for tile in maps]), expected, atol=1e-6)
    with pytest.raises(ValueError, match=r"one of 'input'.*'convolution_2'"):
        plot.feature_maps(model, IMAGES, "dense_1")
    with pytest.raises(ValueError, match="'row' parameter"):
        plot.feature_maps(model, IMAGES, row=20)


def test_gradient_flow_lines_sequences_up_by_their_ends():
    model = RNNRegressor(4, max_iter=2, random_state=0).fit(SEQUENCES, LABELS)
    flows = [model.gradient_flow([s], [t])[0] for s, t in zip(SEQUENCES, LABELS, strict=True)]
    for back, drawn in plot.gradient_flow(model, SEQUENCES, LABELS).lines[0].get_xydata():
        reached = [flow[-1 - int(back)] for flow in flows if len(flow) > back]
        assert drawn == pytest.approx(np.median(reached), rel=1e-5)


def test_gates():
    model = LSTMClassifier(4, max_iter=2, random_state=0).fit(SEQUENCES, LABELS)
    steps = "abcdefgh"[: len(SEQUENCES[3])]
    ax = plot.gates(model, SEQUENCES, row=3, steps=steps)
    for height, label in zip(ax.get_yticks(), ax.get_yticklabels(), strict=True):
        (band,) = (i for i in ax.images if i.get_extent()[3] < height < i.get_extent()[2])
        assert_allclose(band.get_array(), model.gates(SEQUENCES[3:4])[label.get_text()][0].T)
    assert "".join(label.get_text() for label in ax.get_xticklabels()) == steps
    with pytest.raises(ValueError, match="1 labels"):
        plot.gates(model, SEQUENCES, steps="a")


@pytest.mark.parametrize(
    ("picture", "n_arguments", "shows"),
    [
        (plot.filters, 0, "CNNClassifier"),
        (plot.feature_maps, 1, "CNNClassifier"),
        (plot.gates, 1, "LSTMClassifier"),
        (plot.gradient_flow, 2, "RNNClassifier"),
        (plot.backpropagation, 2, "networks"),
    ],
)
def test_other_models_are_told_which_can_be_shown(moons, picture, n_arguments, shows):
    with pytest.raises(TypeError, match=rf"cannot show this SVC. It shows .*{shows}"):
        picture(SVC().fit(*moons), *moons[:n_arguments])
