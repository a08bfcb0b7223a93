import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.svm
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, make_circles
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skedu import plot
from skedu.kernels import PolynomialKernelMap
from skedu.linear_model import LinearRegression, LogisticRegression
from skedu.naive_bayes import GaussianNB, MixedNB
from skedu.neighbors import KNeighborsClassifier, KNeighborsRegressor
from skedu.svm import SVC, SVR, LinearSVC
from tests.plot.drawn import as_set, marked, parts, vertices

BILL = ["bill_length_mm", "bill_depth_mm"]


def assert_boundary_is_where_predict_changes(ax, predict, resolution):
    """Each point of the line has two classes around it, and each change has the line beside it."""
    low, high = np.transpose([ax.get_xlim(), ax.get_ylim()])
    cell, line = (high - low) / (resolution - 1), vertices(ax, "boundary")
    corners = [(np.floor((line - low) / cell) + step - 1) * cell + low for step in np.ndindex(3, 3)]
    around = np.array([predict(points) for points in corners])
    assert (around != around[0]).any(axis=0).all()

    for height in np.linspace(low[1], high[1], resolution)[::7]:
        row = np.c_[np.linspace(low[0], high[0], resolution), np.full(resolution, height)]
        labels = predict(row)
        for point in row[:-1][labels[1:] != labels[:-1]]:
            assert (np.abs(line - point) / cell).max(axis=1).min() <= 1.001


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        SVC(),
        SVC(probability=True, random_state=0),
        SVC(decision_function_shape="ovo"),
        KNeighborsClassifier(4),
        GaussianNB(),
        make_pipeline(StandardScaler(), LinearSVC()),
        sklearn.svm.SVC(),
    ],
    ids=str,
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_boundary_lies_where_predict_changes(model, n_classes):
    X, y = load_iris(return_X_y=True)
    X, y = X[:, :2] * [1000, 0.01], np.array(["c", "a", "b"])[np.maximum(y, 3 - n_classes)]
    X = X if hasattr(model, "steps") else X / [1000, 0.01]
    ax = plot.decision_boundary(model.fit(X, y), X, y, resolution=60)
    assert_boundary_is_where_predict_changes(ax, model.predict, 60)


def test_regions_have_the_colour_of_their_class(moons):
    X, y = moons
    model = SVC().fit(X, y)
    ax = plot.decision_boundary(model, X, y, legend=False)
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1].astype(int)
    for point in ([-1.2, 1.2], [2.2, -0.8]):
        column, row = ax.transData.transform(point).astype(int)
        red, _, blue, _ = pixels[row, column]
        assert (red > blue) == model.predict([point])[0]  # blue is the first class
    for label in (0, 1):
        assert as_set(marked(ax, str(label))) == as_set(X[y == label])


@pytest.mark.parametrize("probability", [False, True])
def test_margin_and_support_vectors_through_a_pipeline(moons, probability):
    X, y = moons[0] * [100, 1], moons[1]
    model = make_pipeline(StandardScaler(), SVC(C=3, probability=probability)).fit(X, y)
    ax = plot.decision_boundary(model, X[::-1], y[::-1], probability=probability)
    assert as_set(marked(ax, "support vector")) == as_set(X[model[-1].support_])
    assert_allclose(np.abs(model.decision_function(vertices(ax, "margin"))), 1, atol=0.01)


def test_new_rows_are_not_ringed(moons):
    X, y = moons
    ax = plot.decision_boundary(SVC().fit(X[:60], y[:60]), X[60:], y[60:])
    assert "support vector" not in ax.get_legend_handles_labels()[1]


def test_query_is_joined_to_its_neighbours(moons):
    X, y = moons[0] * [100, 1], moons[1]
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(7)).fit(X, y)
    ax = plot.decision_boundary(model, X[::-1], y[::-1], query=[50, 0.2], resolution=20)
    starts, ends = np.swapaxes(parts(ax, "neighbours")[0].get_segments(), 0, 1)
    nearest = np.linalg.norm((X - [50, 0.2]) / X.std(axis=0), axis=1).argsort()[:7]
    assert as_set(starts) == {(50, 0.2)}
    assert as_set(ends) == as_set(X[nearest])
    with pytest.raises(ValueError, match="training rows"):
        plot.decision_boundary(model, X[:30], y[:30], query=[50, 0.2], resolution=20)


def test_query_on_one_feature():
    X, y = np.arange(10.0)[:, None], np.arange(10.0) ** 2
    ax = plot.decision_boundary(KNeighborsRegressor(2).fit(X, y), X, y, query=3.4)
    assert as_set(marked(ax, "query")) == {(3.4, 12.5)}
    assert as_set([end for _, end in parts(ax, "neighbours")[0].get_segments()]) == {
        (3, 9),
        (4, 16),
    }


@pytest.mark.parametrize("kind", ["pandas", "categorical", "nullable", "polars"])
def test_slice_of_a_mixed_table(penguins, kind):
    table, y = penguins
    X = {
        "pandas": lambda: table.set_axis(table.index[::-1]),
        "categorical": lambda: table.astype({"island": "category"}),
        "nullable": table.convert_dtypes,
        "polars": lambda: pl.from_pandas(table),
    }[kind]()
    model, reference = MixedNB().fit(X, y), MixedNB().fit(table, y)
    ax = plot.decision_boundary(model, X, y, at={"island": "Dream", -2: 4000}, resolution=40)
    assert [ax.get_xlabel(), ax.get_ylabel()] == BILL
    assert "island = Dream, body_mass_g = 4000, sex = male, 1 column at" in ax.texts[0].get_text()

    def predict(points):
        held = {"island": "Dream", "body_mass_g": 4000, "flipper_length_mm": 197, "sex": "male"}
        return reference.predict(pd.DataFrame(points, columns=BILL).assign(**held)[table.columns])

    assert_boundary_is_where_predict_changes(ax, predict, 40)


def test_search_over_a_column_transformer(penguins):
    X, y = penguins
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer((OneHotEncoder(), ["island", "sex"]), remainder=numbers)
    search = GridSearchCV(make_pipeline(columns, SVC()), {"svc__C": [1, 10]}, cv=2).fit(X, y)
    ax = plot.decision_boundary(search, X, y, features=BILL[::-1], resolution=30)
    expected = X[BILL[::-1]].iloc[search.best_estimator_[-1].support_].dropna()
    ringed = marked(ax, "support vector")
    assert as_set(ringed[np.isfinite(ringed).all(axis=1)]) == as_set(expected)
    assert ax.get_legend().get_title().get_text() == "species"


def test_array_slice_holds_the_median():
    X, y = load_iris(return_X_y=True)
    X, y = X[1:], y[1:]
    model = LogisticRegression().fit(X, y)
    ax = plot.decision_boundary(model, X.tolist(), features=(3, 2), resolution=40)

    def predict(points):
        return model.predict(
            np.c_[np.tile(np.median(X[:, :2], 0), (len(points), 1)), points[:, ::-1]]
        )

    assert_boundary_is_where_predict_changes(ax, predict, 40)


def test_rows_that_the_slice_misrepresents_are_faint(penguins):
    X, y = penguins[0].assign(sex="male"), penguins[1]
    model = MixedNB().fit(X, y)
    held = {"island": "Biscoe", "flipper_length_mm": 200, "body_mass_g": 4000}
    ax = plot.decision_boundary(model, X, y, at=held, resolution=20)
    differs = (model.predict(X) != model.predict(X.assign(**held))) & X[BILL].notna().all(axis=1)
    assert differs.any()
    for rows in parts(ax, "rows"):
        expected = differs[y == rows.get_label()]
        alpha = rows.get_facecolor()[:, 3]
        assert_array_equal(np.broadcast_to(alpha, len(expected)) < 1, expected)


def test_regression_curve_and_tube():
    X = pd.DataFrame({"cost ($) in $": np.linspace(0, 6, 40)})
    y = np.sin(X.iloc[:, 0]).rename("gain")
    model = SVR(C=10, epsilon=0.2).fit(X, y)
    ax = plot.decision_boundary(model, X, y)
    x, curve = ax.lines[0].get_data()
    assert_allclose(curve, model.predict(pd.DataFrame(x, columns=X.columns)))
    assert_allclose([e.get_ydata() for e in parts(ax, "margin")], [curve - 0.2, curve + 0.2])
    assert as_set(marked(ax, "support vector")) == as_set(np.c_[X, y][model.support_])
    assert (ax.get_xlabel(), ax.get_ylabel()) == (r"cost (\$) in \$", "gain")


def test_regression_heat_map(moons):
    X, y = moons[0], moons[0] @ [2, -1]
    mesh = plot.decision_boundary(LinearRegression().fit(X, y), X, y, resolution=10).collections[0]
    corners = mesh.get_coordinates()
    assert_allclose(
        mesh.get_array(), (corners[1:, 1:] + corners[:-1, :-1]) / 2 @ [2, -1], atol=1e-9
    )


def test_one_feature_shows_the_probability():
    X, y = [[1], [2], [3], [4], [5], [6]], ["no", "no", "yes", "no", "yes", "yes"]
    model = LogisticRegression().fit(X, y)
    ax = plot.decision_boundary(model, X, y)
    x, chance = ax.lines[0].get_data()
    assert_allclose(chance, model.predict_proba(x[:, None])[:, 1])
    assert as_set(marked(ax, "yes")) == {(3, 1), (5, 1), (6, 1)}


def test_one_class_and_a_constant_column():
    X = [[0, 5], [1, 5], [2, 5]]
    _, given = pyplot.subplots()
    assert plot.decision_boundary(GaussianNB().fit(X, [7] * 3), X, [7] * 3, ax=given) is given
    assert len(parts(given, "region 7")) == 1
    assert not parts(given, "boundary")
    assert len(pyplot.get_fignums()) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": ["bill", "sex"]}, "no column 'bill'. Its columns are 'island'"),
        ({"features": ["sex", 1]}, "sex holds no numbers"),
        ({"features": [1, 2, 3]}, "one column or two"),
        ({"at": {"island": "Mars"}}, "'Mars', which island never has"),
        ({"at": {"bill_depth_mm": 3}}, "on an axis"),
        ({"y": [1, 2]}, "each of the 344 rows"),
        ({"query": [1, 2]}, "KNeighborsClassifier"),
        ({"resolution": 1}, "resolution"),
    ],
)
def test_bad_requests(penguins, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        plot.decision_boundary(MixedNB().fit(*penguins), penguins[0], **options)


def test_bad_models_and_tables(moons):
    X, y = moons
    with pytest.raises(NotFittedError):
        plot.decision_boundary(SVC(), X, y)
    with pytest.raises(TypeError, match="any classifier or regressor"):
        plot.decision_boundary(StandardScaler().fit(X), X, y)
    with pytest.raises(TypeError, match="toarray"):
        plot.decision_boundary(SVC().fit(X, y), sparse.csr_array(X), y)
    with pytest.raises(ValueError, match="one target"):
        plot.decision_boundary(LinearRegression().fit(X, X), X)


@pytest.mark.parametrize(
    "model",
    [
        SVC(kernel="poly", degree=2, gamma=3),
        SVC(),
        make_pipeline(PolynomialKernelMap(), LogisticRegression(C=100)),
    ],
    ids=["poly", "rbf", "pipeline"],
)
def test_lifted_plane_separates_as_predict_does(model):
    X, y = make_circles(80, noise=0.2, factor=0.5, random_state=0)
    ax = plot.kernel_lift(model.fit(X, y), X, y)
    lifted = np.vstack([np.transpose(rows._offsets3d) for rows in parts(ax, "rows")])
    X = np.vstack([X[y == 0], X[y == 1]])
    if getattr(model, "kernel", None) != "rbf":
        assert_allclose(lifted @ lifted.T, (X @ X.T) ** 2, atol=1e-12)
        assert (ax.get_xlabel(), ax.get_ylabel()) == ("x0^2", "x0 x1")

    # matplotlib keeps no public record of a 3-D polygon.
    plane = parts(ax, "plane")[0]
    corners = plane._faces[0] if hasattr(plane, "_faces") else plane._vec[:3].T
    normal = np.linalg.svd(corners - corners[0])[2][-1]
    heights = (lifted - corners[0]) @ normal
    ratio = heights / model.decision_function(X)
    assert_allclose(ratio, ratio[0], rtol=1e-6)
    assert_array_equal(heights / ratio[0] > 0, model.predict(X))


def test_lift_refusals(moons):
    with pytest.raises(TypeError, match="two-class SVC on two features"):
        plot.kernel_lift(LogisticRegression().fit(*moons), *moons)
    with pytest.raises(TypeError, match="3-D axes"):
        plot.kernel_lift(SVC().fit(*moons), *moons, ax=pyplot.gca())
