"""Trees, boosting and the cascade."""

import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skedu import plot
from skedu.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    CascadeClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from skedu.naive_bayes import GaussianNB
from skedu.tree import DecisionTreeClassifier, DecisionTreeRegressor, plot_tree
from tests.plot.drawn import assert_no_overlap, parts, vertices


def nodes(ax):
    named = (text for text in ax.texts if (text.get_gid() or "").startswith("node"))
    return {int(box.get_gid().split()[1]): box for box in named}


def answer(question, row):
    name, test, value = question.replace("\n", " ").split(" samples")[0].split(" ", 2)
    if test == "<=":
        return row[name] <= float(value)
    return row[name] in value.strip("{}").split(", ")


def test_answering_the_drawn_questions_follows_the_marked_path(penguins):
    X = penguins[0].dropna()
    model = DecisionTreeClassifier(max_depth=4, random_state=0).fit(X, penguins[1][X.index])
    assert np.isnan(model.tree_.threshold).any()  # a split on categories
    for position in range(0, len(X), 47):
        ax = plot.tree(model, X, row=position, max_depth=None, precision=3)
        boxes, row = nodes(ax), X.iloc[position]
        marked = [box for box in boxes.values() if box.get_bbox_patch().get_linewidth() > 1]
        for box, child in itertools.pairwise(marked):
            assert (child.xy[0] < box.xy[0]) == answer(box.get_text(), row)
            assert child.xy[1] == box.xy[1] + 1
        assert marked[-1] is boxes[model.apply(X)[position]]
        assert marked[-1].get_text().endswith(f"class = {model.predict(X)[position]}")
        pyplot.close()


@pytest.mark.parametrize("own_figure", [True, False])
def test_boxes_do_not_overlap(own_figure):
    model = DecisionTreeClassifier(max_leaf_nodes=14, random_state=0)
    model.fit(*load_digits(return_X_y=True))
    boxes = (
        list(nodes(plot.tree(model, max_depth=None)).values()) if own_figure else plot_tree(model)
    )
    assert len(boxes) == 27
    assert_no_overlap(boxes)


def test_options_of_scikit_learn():
    model = DecisionTreeClassifier().fit([[4], [7], [30], [40], [90]], [0, 0, 1, 1, 0])
    options = {"feature_names": ["age"], "class_names": ["home", "work"], "precision": 1}
    root, leaf, cut = plot_tree(
        model, max_depth=1, label="root", node_ids=True, proportion=True, impurity=False, **options
    )
    expected = "node #0\nage <= 18.5\nsamples = 100.0%\nvalue = [0.6, 0.4]\nclass = home"
    assert root.get_text() == expected
    assert leaf.get_text() == "#1\n40.0%\n[1, 0]\nhome"
    assert cut.get_text().endswith("work\n(...)")
    with pytest.raises(ValueError, match="label"):
        plot_tree(model, label="some")


def test_regression_tree_in_a_pipeline_and_a_single_leaf():
    X = pd.DataFrame({"area": [1.0, 3.0]})
    model = make_pipeline(StandardScaler(), DecisionTreeRegressor()).fit(X, [10, 20])
    texts = [box.get_text() for box in nodes(plot.tree(model, X)).values()]
    assert texts[0] == "area <= 0.00\nsamples = 2\nvalue = 15.00"
    assert texts[2] == "samples = 1\nvalue = 20.00"
    assert len(nodes(plot.tree(DecisionTreeClassifier().fit(X, [1, 1]), X))) == 1


def test_imports_stay_light():
    """Trees need no matplotlib, and pictures no cvxopt, whose licence differs."""
    script = (
        "import sys, skedu.tree; assert 'matplotlib' not in sys.modules; "
        "import skedu.plot; assert 'cvxopt' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("learner", [None, GaussianNB()], ids=str)
def test_drawn_weights_give_each_learners_error(moons, learner):
    X, y = moons[0], np.array(["a", "b"])[moons[1]]
    order = np.argsort(y, kind="stable")  # the rows are drawn class by class
    model = AdaBoostClassifier(learner, n_estimators=4, learning_rate=0.7, random_state=0).fit(X, y)
    for k, member in enumerate(model.estimators_):
        ax = plot.boosting_weights(model, X, y, k)
        areas = np.concatenate([rows.get_sizes() for rows in parts(ax, "rows")])
        is_wrong = (member.predict(X) != y)[order]
        assert areas @ is_wrong / areas.sum() == pytest.approx(model.estimator_errors_[k])
    if learner is None:
        tree = member.tree_
        assert_allclose(vertices(ax, "boundary")[:, tree.feature[0]], tree.threshold[0], atol=0.02)


def test_drawn_weights_of_a_regressor(moons):
    X, y = moons[0][:, :1], moons[0][:, 1]
    model = AdaBoostRegressor(n_estimators=3, loss="square", random_state=0).fit(X, y)
    areas = plot.boosting_weights(model, X, y, 2).collections[0].get_sizes()
    errors = (model.estimators_[2].predict(X) - y) ** 2
    assert areas @ errors / errors.max() / areas.sum() == pytest.approx(model.estimator_errors_[2])


@pytest.mark.parametrize("pos_label", [False, True])
def test_cascade_bars_count_the_survivors(pos_label):
    X = np.random.default_rng(0).uniform(-3, 3, (600, 2))
    is_positive = np.hypot(*X.T) < 1.2
    y = is_positive == pos_label
    stump = DecisionTreeClassifier(max_depth=1)
    model = CascadeClassifier(stump, n_stages=3, pos_label=pos_label, random_state=0).fit(X, y)
    hits, false_alarms = (bars.datavalues for bars in plot.cascade_stages(model, X, y).containers)
    assert (hits[0], false_alarms[0]) == (is_positive.sum(), (~is_positive).sum())
    assert_allclose((hits + false_alarms)[1:], model.history_["n_survivors"])
    assert_allclose(hits[1:] / hits[0], model.history_["recall"])


@pytest.mark.filterwarnings("ignore:Animation was deleted")
@pytest.mark.parametrize(
    ("model", "parameter"),
    [
        (DecisionTreeClassifier(max_depth=3, random_state=0), "max_depth"),
        (RandomForestClassifier(3, random_state=0), "n_estimators"),
        (AdaBoostClassifier(n_estimators=3, random_state=0), "n_estimators"),
        (GradientBoostingClassifier(n_estimators=3, random_state=0), "n_estimators"),
    ],
    ids=str,
)
def test_frames_are_the_smaller_models(moons, model, parameter):
    animation = plot.animate_fit(model, *moons)
    assert animation.n_frames == 3
    animation.draw(1)
    smaller = clone(model).set_params(**{parameter: 2}).fit(*moons)
    expected = plot.decision_boundary(smaller, *moons, resolution=120)
    assert_allclose(vertices(animation.figure.axes[0], "boundary"), vertices(expected, "boundary"))


def test_other_models_are_told_which_can_be_shown(moons):
    forest = RandomForestClassifier(2).fit(*moons)
    with pytest.raises(TypeError, match="DecisionTreeClassifier"):
        plot.tree(forest)
    with pytest.raises(TypeError, match="AdaBoostClassifier"):
        plot.boosting_weights(forest, *moons)
    with pytest.raises(TypeError, match="CascadeClassifier"):
        plot.cascade_stages(forest, *moons)
