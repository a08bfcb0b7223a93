"""The history, the descent path and the animation."""

import base64
import io
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.special import expit
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skedu import plot
from skedu.linear_model import (
    LogisticRegression,
    Perceptron,
    Ridge,
    SGDClassifier,
    SGDRegressor,
    SquashedLinearClassifier,
)
from skedu.naive_bayes import GaussianNB
from skedu.neural_network import MLPClassifier, MLPRegressor
from skedu.svm import SVC
from tests.plot.drawn import parts, vertices

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.filterwarnings("ignore:Animation was deleted"),
]
PLAIN = {"eta0": 0.05, "learning_rate": "constant", "penalty": None, "tol": None}


def test_history_draws_each_record(moons):
    X, y = moons
    network = MLPClassifier(max_iter=12, random_state=0).fit(X, y, X_val=X[:9], y_val=y[:9])
    pipeline = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
    ax = plot.history({"network": network, "line": pipeline})
    lines = {line.get_label(): line for line in ax.lines}
    assert_array_equal(lines["network"].get_xydata(), np.c_[1:13, network.history_["loss"]])
    assert_array_equal(
        lines["network, validation"].get_ydata(), network.history_["validation_loss"]
    )
    assert_array_equal(lines["line"].get_ydata(), pipeline[-1].history_["loss"])
    assert lines["line"].get_color() != lines["network"].get_color()


def test_history_scale_and_refusals(moons):
    model = LogisticRegression().fit(*moons)
    assert plot.history(model, "gradient_norm").get_yscale() == "log"
    assert plot.history(SVC().fit(*moons)).get_yscale() == "linear"  # its loss is negative
    with pytest.raises(ValueError, match=r"no 'mistakes'. It has 'loss', 'gradient_norm'"):
        plot.history(model, "mistakes")
    with pytest.raises(TypeError, match=r"cannot show this GaussianNB. It shows .*networks"):
        plot.history(GaussianNB().fit(*moons))


@pytest.mark.parametrize("batch_size", [1, 4, None])
def test_path_is_the_lectures_update(batch_size):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(10, 1)), rng.normal(size=10)
    A, size, expected = np.c_[X, np.ones(10)], batch_size or 10, [np.zeros(2)]
    for start in list(range(0, 10, size)) * 3:
        rows, targets, w = A[start : start + size], y[start : start + size], expected[-1]
        expected.append(w + 0.05 * (targets - rows @ w) @ rows / len(rows))

    model = SGDRegressor(**PLAIN, batch_size=batch_size, shuffle=False, max_iter=3)
    steps = plot.descent_path(model, X, y, every_step=True).lines[0].get_xydata()
    passes = plot.descent_path(model, X, y).lines[0].get_xydata()
    assert_allclose(steps, expected, atol=1e-12)
    assert_allclose(passes, expected[:: (len(expected) - 1) // 3], atol=1e-12)
    assert not hasattr(model, "coef_")


@pytest.mark.parametrize(
    ("model", "objective"),
    [
        (
            LogisticRegression(C=0.1, class_weight={1: 3}),
            lambda y, z, w: np.mean((1 + 2 * y) * (np.logaddexp(0, z) - y * z)) + w @ w / 24,
        ),
        (
            SGDClassifier(penalty="l1", alpha=0.05, random_state=0),
            lambda y, z, w: np.maximum(1 - (2 * y - 1) * z, 0).mean() + 0.05 * np.abs(w).sum(),
        ),
        (
            SquashedLinearClassifier(random_state=0),
            lambda y, z, w: np.mean((y - expit(z)) ** 2) / 2,
        ),
        (
            SGDRegressor(**PLAIN, max_iter=5, random_state=0),
            lambda y, z, w: np.mean((y - z) ** 2) / 2,
        ),
    ],
    ids=["logistic", "hinge", "squashed", "squared"],
)
def test_contours_are_level_sets_of_the_objective(moons, model, objective):
    X, y = moons
    ax = plot.descent_path(model, X, y, weights=("intercept", 1), limits=[(-2, 2), (-4, 0)])
    fitted = clone(model).fit(X, y)
    coef = fitted.coef_.ravel()
    assert_allclose(ax.lines[0].get_xydata()[-1], [fitted.intercept_[0], coef[1]])
    lines = next(c for c in ax.collections if getattr(c, "filled", True) is False)
    for level, path in list(zip(lines.levels, lines.get_paths(), strict=True))[2:-1]:
        for b, w1 in path.vertices[::10]:
            w = np.array([coef[0], w1])
            assert objective(y, X @ w + b, w) == pytest.approx(level, rel=0.01)


def test_path_names_its_weights_through_a_pipeline(moons):
    X = pd.DataFrame(moons[0], columns=["age", "height"])
    model = make_pipeline(StandardScaler(), Perceptron())
    ax = plot.descent_path(model, X, moons[1], weights=["height", "intercept"])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("weight of height", "intercept")


def test_path_refusals(moons):
    X, y = moons
    with pytest.raises(TypeError, match="It shows SGDRegressor"):
        plot.descent_path(Ridge(), X, y)
    with pytest.raises(TypeError, match="for two classes"):
        plot.descent_path(LogisticRegression(), X, np.arange(len(X)) % 3)
    with pytest.raises(ValueError, match="weights must be two of"):
        plot.descent_path(LogisticRegression(), X, y, weights=(0, 3))
    with pytest.raises(ValueError, match="explicit eta0"):
        plot.descent_path(SGDRegressor(), X, y, every_step=True)


def test_each_frame_is_the_model_after_that_many_passes(moons):
    X, y = moons
    model = make_pipeline(StandardScaler(), SGDClassifier(**PLAIN, max_iter=200, random_state=0))
    before = pickle.dumps(model)
    animation = plot.animate_fit(model, X, y, max_frames=5)
    assert pickle.dumps(model) == before
    boundary, loss = animation.figure.axes
    passes = []
    for frame in range(animation.n_frames):
        animation.draw(frame)
        passes.append(int(boundary.get_title().split()[-1]))
        shorter = clone(model).set_params(sgdclassifier__max_iter=passes[-1]).fit(X, y)
        assert_allclose(shorter.decision_function(vertices(boundary, "boundary")), 0, atol=1e-6)
        assert loss.lines[-1].get_xdata()[0] == passes[-1]
    assert passes == sorted(set(passes))
    assert (len(passes), passes[0], passes[-1]) == (5, 1, 200)


def test_animation_saves_a_gif_and_plays_in_a_notebook(moons, tmp_path):
    animation = plot.animate_fit(MLPClassifier(max_iter=3, random_state=0), *moons)
    animation.save(tmp_path / "fit.gif", dpi=30)
    assert Image.open(tmp_path / "fit.gif").n_frames == 3

    html = animation._repr_html_()
    film = Image.open(io.BytesIO(base64.b64decode(html.split("base64,")[1].rstrip('">'))))
    assert film.n_frames == 3
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("model", [SVC(), LogisticRegression(), MLPRegressor(max_iter=3)], ids=str)
def test_animation_on_given_axes(moons, model):
    figure, ax = pyplot.subplots()
    animation = plot.animate_fit(model, *moons, ax=ax)
    for frame in range(animation.n_frames):
        animation.draw(frame)
    assert figure.axes == [ax]
    assert len(ax.child_axes) + len(parts(ax, "boundary")) == 1  # frames do not pile up


def test_animation_refuses_a_model_without_steps(moons):
    with pytest.raises(TypeError, match="learn step by step"):
        plot.animate_fit(GaussianNB(), *moons)
