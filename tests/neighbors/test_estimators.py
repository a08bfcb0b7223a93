import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import config_context, neighbors
from sklearn.metrics import DistanceMetric
from sklearn.model_selection import cross_val_score

from skedu.neighbors import KNeighborsClassifier, KNeighborsRegressor

rng = np.random.default_rng(0)
X, QUERIES = rng.normal(size=(300, 4)), rng.normal(size=(25, 4))
LABELS = np.array(["ash", "elm", "oak"])[rng.integers(0, 3, 300)]
COVARIANCE = np.cov(X.T) + 0.3

METRICS = [
    *({"metric": name} for name in ("l1", "l2", "chebyshev", "sqeuclidean", "cosine")),
    *({"metric": name} for name in ("correlation", "canberra", "nan_euclidean")),
    {"metric": "braycurtis"},
    {"p": 3},
    {"p": 0.5},
    {"p": None, "metric_params": {"p": 1}},
    {"metric_params": {"w": np.array([1, 2, 0, 0.5])}},
    {"metric": "seuclidean", "metric_params": {"V": np.array([1, 2, 3, 0.5])}},
    {"metric": "mahalanobis", "metric_params": {"V": COVARIANCE}, "algorithm": "ball_tree"},
    {"metric": "mahalanobis", "metric_params": {"VI": np.linalg.inv(COVARIANCE)}},
    {"metric": lambda a, b, by: by * abs(a - b).sum(), "metric_params": {"by": 2}},
    {"metric": DistanceMetric.get_metric("manhattan")},
]


@pytest.mark.filterwarnings("ignore:Mind that for 0 < p < 1")
@pytest.mark.parametrize("params", METRICS, ids=lambda params: str(params.get("metric"))[:12])
def test_metrics_agree_with_scikit_learn(params):
    ours = KNeighborsClassifier(**params).fit(X, LABELS)
    theirs = neighbors.KNeighborsClassifier(**params).fit(X, LABELS)
    for found, expected in zip(ours.kneighbors(QUERIES), theirs.kneighbors(QUERIES), strict=True):
        assert_allclose(found, expected, rtol=1e-9)


def test_haversine_agrees_with_scikit_learn():
    places = np.random.default_rng(0).uniform(-1, 1, (400, 2)) * [np.pi / 2, np.pi]
    ours, theirs = (
        cls(metric="haversine").fit(places, places[:, 0]).kneighbors()
        for cls in (KNeighborsRegressor, neighbors.KNeighborsRegressor)
    )
    assert_allclose(ours[0], theirs[0])
    assert_array_equal(ours[1], theirs[1])


@pytest.mark.parametrize("metric", ["hamming", "jaccard", "dice"])
def test_ties_under_discrete_metrics_go_to_the_lower_row(metric):
    bits = np.random.default_rng(0).random((1200, 9)) < 0.6
    rows = KNeighborsRegressor(9, metric=metric).fit(bits, bits[:, 0]).kneighbors(bits[:30])[1]
    assert_array_equal(rows, cdist(bits[:30], bits, metric).argsort(kind="stable")[:, :9])


def test_nan_euclidean_puts_rows_with_nothing_to_compare_last():
    model = KNeighborsRegressor(2, metric="nan_euclidean", weights="distance")
    model.fit([[np.nan, 1], [5, np.nan]], [10, 20])
    assert_array_equal(model.kneighbors([[1, np.nan]])[1], [[1, 0]])
    assert_array_equal(model.predict([[1, np.nan], [np.nan, np.nan]]), [20, 15])


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: np.exp(-d)])
@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("queries", [np.r_[QUERIES, X[:3]], None], ids=["new", "own"])
def test_predictions_agree_with_scikit_learn(weights, n_outputs, queries):
    y = LABELS if n_outputs == 1 else np.c_[LABELS, LABELS[::-1]]
    ours = KNeighborsClassifier(4, weights=weights).fit(X, y)
    theirs = neighbors.KNeighborsClassifier(4, weights=weights).fit(X, y)
    assert_array_equal(ours.predict(queries), theirs.predict(queries))
    assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))

    y = X[:, 0] ** 2 if n_outputs == 1 else X[:, :2] ** 2
    assert_allclose(
        KNeighborsRegressor(weights=weights).fit(X, y).predict(queries),
        neighbors.KNeighborsRegressor(weights=weights).fit(X, y).predict(queries),
    )


@pytest.mark.parametrize("weights", ["distance", lambda d: np.where(d, 1 / (d + (d == 0)), np.inf)])
def test_exact_matches_share_all_of_the_weight(weights):
    model = KNeighborsRegressor(3, weights=weights).fit([[0], [0], [1]], [1, 3, 100])
    assert model.predict([[0]]) == [2]


def test_a_row_is_never_its_own_neighbour_even_among_copies():
    model = KNeighborsRegressor(2).fit(np.zeros((5, 1)), np.zeros(5))
    assert model.kneighbors()[1].tolist() == [[1, 2], [0, 2], [0, 1], [0, 1], [0, 1]]


@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize("interface", ["sparray", "spmatrix"])
def test_graph_agrees_with_scikit_learn(mode, interface):
    with config_context(sparse_interface=interface):
        ours, theirs = (
            cls().fit(X, LABELS).kneighbors_graph(QUERIES, 3, mode)
            for cls in (KNeighborsClassifier, neighbors.KNeighborsClassifier)
        )
    assert type(ours) is type(theirs)
    assert_allclose(ours.toarray(), theirs.toarray())


def test_precomputed_distances_give_the_same_model():
    plain = KNeighborsClassifier(weights="distance").fit(X, LABELS)
    model = KNeighborsClassifier(weights="distance", metric="precomputed")
    graphs = [plain.kneighbors_graph(rows, 8, "distance") for rows in (X, QUERIES)]
    for train, queries in [(cdist(X, X), cdist(QUERIES, X)), graphs]:
        assert_allclose(
            model.fit(train, LABELS).predict_proba(queries), plain.predict_proba(QUERIES)
        )
        assert_array_equal(model.kneighbors()[1], plain.kneighbors()[1])
    with pytest.raises(ValueError, match="stores only 8"):
        model.kneighbors(graphs[1], 9)
    assert_allclose(cross_val_score(model, cdist(X, X), LABELS), cross_val_score(plain, X, LABELS))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", lambda a, b: abs(a - b).sum()])
def test_sparse_and_dense_mix(metric):
    rows = X[:20].clip(0)
    model = KNeighborsRegressor(metric=metric)
    expected = model.fit(rows, X[:20]).predict(QUERIES[:4])
    assert_allclose(model.predict(sparse.coo_array(QUERIES[:4])), expected)
    model.fit(sparse.csc_matrix(rows), X[:20])
    assert_allclose(model.predict(QUERIES[:4]), expected)


def test_the_model_keeps_its_own_rows_and_pickles_only_arrays():
    rows, y = X.copy(), X[:, 0].copy()
    model = KNeighborsRegressor(metric="cosine").fit(rows, y)
    expected = model.predict(QUERIES)
    rows[:], y[:] = 0, 0
    assert_array_equal(model.predict(QUERIES), expected)
    saved = pickle.dumps(model)
    assert len(saved) < X.nbytes + y.nbytes + 2000
    assert_array_equal(pickle.loads(saved).predict(QUERIES), expected)


@pytest.mark.parametrize(
    ("params", "rows", "message"),
    [
        ({"n_neighbors": 301}, X, "Lower n_neighbors"),
        ({"metric": "precomputed"}, abs(X), "square"),
        ({"metric": "precomputed"}, -cdist(X, X), "Negative"),
        ({"metric": "haversine"}, X, "2 columns"),
        ({"metric": "mahalanobis"}, X, "'VI'"),
        ({"metric": "mahalanobis", "metric_params": {"VI": -np.eye(4)}}, X, "positive definite"),
        ({"metric_params": {"V": 1}}, X, "does not take"),
        ({"metric_params": {"w": [1, 2]}}, X, "'w'"),
        ({"p": None}, X, "'p' parameter"),
        ({"metric": "hamming"}, sparse.csr_array(X), "sparse"),
        ({"weights": np.zeros_like}, X, "zero weights"),
        ({"weights": np.negative}, X, "negative weight"),
        ({"weights": np.ravel}, X, "shape"),
    ],
)
def test_errors_name_the_cause(params, rows, message):
    with pytest.raises(ValueError, match=message):
        KNeighborsClassifier(**params).fit(rows, LABELS).predict(rows)
