"""Every search against the obvious one: subtract, sum, and sort with ties in row order."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from skedu.neighbors import KNeighborsClassifier, KNeighborsRegressor, _index, _products, _sketch


def fitted(X, k=5, **params):
    return KNeighborsRegressor(k, **params).fit(X, np.zeros(X.shape[0]))


def k_smallest(distances, k):
    rows = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, rows, axis=1), rows


def brute_force(X, queries, k, p=2):
    gaps = np.abs(queries[:, None] - X)
    if p == np.inf:
        return k_smallest(gaps.max(axis=2), k)
    total = np.cumsum(gaps**p, axis=2)[:, :, -1]  # from left to right
    return k_smallest(np.sqrt(total) if p == 2 else total, k)


def with_outliers(rng, shape):
    return rng.normal(size=shape) * np.where(rng.random((shape[0], 1)) < 0.03, 1e25, 1)


HARD_DATA = {
    "plain": lambda rng, shape: rng.normal(size=shape),
    "ties": lambda rng, shape: rng.integers(0, 3, shape).astype(float),
    "near ties": lambda rng, shape: rng.integers(0, 4, shape) / 10,
    "duplicates": lambda rng, shape: rng.normal(size=(9, shape[1]))[rng.integers(0, 9, shape[0])],
    "all equal": lambda rng, shape: np.full(shape, 0.1),
    "offset": lambda rng, shape: 1.7e12 + rng.normal(size=shape).round(2),
    "scales": lambda rng, shape: rng.normal(size=shape) * np.logspace(-9, 9, shape[1]),
    "far clusters": lambda rng, shape: (
        rng.normal(size=shape) + rng.integers(0, 3, (shape[0], 1)) * 10.0 ** rng.integers(3, 12)
    ),
    "sorted": lambda rng, shape: np.sort(rng.normal(size=shape), axis=0),
    "outliers": with_outliers,
    "huge": lambda rng, shape: rng.normal(size=shape) * 1e150,
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-140,
}


@pytest.mark.parametrize("p", [1, 2, np.inf])
@pytest.mark.parametrize("kind", HARD_DATA)
def test_every_search_equals_brute_force_to_the_last_bit(kind, p):
    rng = np.random.default_rng(len(kind))
    for n_rows, n_features, k in [
        (7, 2, 7),
        (90, 1, 1),
        (2500, 3, 4),
        (1100, 20, 5),
        (300, 70, 70),
    ]:
        data = HARD_DATA[kind](rng, (n_rows + 30, n_features))
        X, queries = data[:n_rows], data[-40:]
        expected = brute_force(X, queries, k, p)
        models = [fitted(X, k, p=p, algorithm=name) for name in ("auto", "brute", "kd_tree")]
        if p < np.inf:
            models.append(fitted(sparse.csr_array(X), k, p=p))
        for model in models:
            distances, rows = model.kneighbors(queries)
            assert_array_equal(rows, expected[1])
            assert_array_equal(distances, expected[0])
            assert_array_equal(model.kneighbors(queries[:1])[1], expected[1][:1])


@pytest.mark.parametrize("k", [512, 513, 700])
@pytest.mark.parametrize("kind", ["plain", "ties", "sorted", "far clusters"])
def test_hundreds_of_neighbours(kind, k):
    X = HARD_DATA[kind](np.random.default_rng(k), (3000, 6))
    for form in (np.array, sparse.csr_array):
        found = fitted(form(X), k, algorithm="brute").kneighbors(X[::300])
        assert_array_equal(found, brute_force(X, X[::300], k))


@pytest.mark.parametrize("p", [1, 2, 3, 50])
@pytest.mark.parametrize("unit", [1e-300, 1e-160, 1e154, 1e200, 1e307])
def test_units_whose_powers_leave_the_range_of_floats(unit, p):
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(200, 4)), rng.normal(size=(20, 4))
    expected = k_smallest(cdist(queries, X, "minkowski", p=p), 5)
    for algorithm, form in [("brute", np.array), ("kd_tree", np.array), ("auto", sparse.csr_array)]:
        distances, rows = fitted(form(X * unit), p=p, algorithm=algorithm).kneighbors(
            queries * unit
        )
        assert_array_equal(rows, expected[1])
        assert_allclose(distances / unit, expected[0])


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
def test_queries_far_outside_the_data(algorithm):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 3))
    queries = rng.normal(size=(15, 3)) * np.logspace(0, 140, 15)[:, None]
    rows = fitted(X, algorithm=algorithm).kneighbors(queries, return_distance=False)
    assert_array_equal(rows, brute_force(X, queries, 5)[1])


def test_wide_rows_and_many_queries_span_several_calls_and_threads(monkeypatch):
    monkeypatch.setattr(_products, "_VALUES_PER_CALL", 2**20)
    rng = np.random.default_rng(0)
    X, queries = rng.integers(0, 2, (2100, 1100)) * 1.0, rng.integers(0, 2, (600, 1100)) * 1.0
    squares = queries.sum(axis=1)[:, None] + X.sum(axis=1) - 2 * queries @ X.T  # exact in integers
    for n_jobs in (1, 2):
        assert_array_equal(
            fitted(X, n_jobs=n_jobs).kneighbors(queries)[1], k_smallest(squares, 5)[1]
        )


def near_few_directions(rng, n_rows, n_features=260, noise=0.1):
    plane = rng.normal(size=(n_rows, 6)) @ rng.normal(size=(6, n_features))
    return plane + noise * rng.normal(size=plane.shape)


WIDE_DATA = {
    "plain": lambda X: X,
    "ties": lambda X: (X > 0) * 1.0,
    "duplicates": lambda X: X[np.arange(len(X)) % 300],
    "offset": lambda X: 1.7e12 + X.round(2),
    "sorted": lambda X: X[X[:, 0].argsort()],
    "tight groups": lambda X: X[np.arange(len(X)) % 211] + 1e-7 * X,
    "huge": lambda X: X * 1e140,
    "tiny": lambda X: X * 1e-140,
}


@pytest.fixture
def sketches_at_once(monkeypatch):
    monkeypatch.setattr(_index, "_QUERIES_THAT_REPAY_SKETCHES", 1)


def test_sketches_wait_for_many_queries():
    X = near_few_directions(np.random.default_rng(0), 2100)
    model = fitted(X)
    before = model.kneighbors(X[:600])
    assert not isinstance(model._index.search, _sketch.SketchSearch)
    assert_array_equal(model.kneighbors(X[:600]), before)
    assert isinstance(model._index.search, _sketch.SketchSearch)


@pytest.mark.usefixtures("sketches_at_once")
@pytest.mark.parametrize("outlier", [1e12, 1e25, 1e150])
@pytest.mark.parametrize("spread", [0, 1])
def test_one_outlier_that_a_sample_misses(outlier, spread):
    rng = np.random.default_rng(0)
    X = spread * near_few_directions(rng, 2100)
    X[1] = outlier * rng.normal(size=X.shape[1])
    queries = np.vstack([X[:4], X[1] * 0.6, X[1] * 0.4])
    assert_array_equal(fitted(X).kneighbors(queries), brute_force(X, queries, 5))


@pytest.mark.usefixtures("sketches_at_once")
@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("kind", WIDE_DATA)
def test_sketches_rule_out_no_neighbour(kind, noise, monkeypatch):
    monkeypatch.setattr(_sketch, "_ROWS_PER_CHUNK", 1500)
    data = WIDE_DATA[kind](near_few_directions(np.random.default_rng(0), 2120, noise=noise))
    X, queries = data[:2100], data[-30:]
    model = fitted(X)
    monkeypatch.delattr(_products.ProductSearch, "find")  # so that no fallback can answer
    assert_array_equal(model.kneighbors(queries), brute_force(X, queries, 5))


@pytest.mark.usefixtures("sketches_at_once")
def test_queries_that_sketches_cannot_serve():
    rng = np.random.default_rng(0)
    X = near_few_directions(rng, 2100)
    model, noise = fitted(X), rng.normal(size=(12, X.shape[1]))
    for queries, k in [(100 * noise, 5), (1e20 * noise, 5), (1e140 * noise, 5), (X[:12], 300)]:
        assert_array_equal(model.kneighbors(queries, k), brute_force(X, queries, k))


@pytest.mark.usefixtures("sketches_at_once")
def test_cosine_by_sketches_equals_the_sparse_search():
    X = near_few_directions(np.random.default_rng(0), 2100)
    X[5:2000:500] = 0
    dense, from_sparse = (fitted(form(X), metric="cosine") for form in (np.array, sparse.csr_array))
    for queries in (X[:10], X[10:30] + 1):
        assert_array_equal(dense.kneighbors(queries), from_sparse.kneighbors(queries))
    assert isinstance(dense._index.search, _sketch.SketchSearch)


def test_queries_of_one_block_may_need_different_precisions():
    rng = np.random.default_rng(0)
    spreads = np.tile([1, 1e-5, 1e-11], 1000)[:, None]
    X = spreads * rng.normal(size=(3000, 16)) + np.tile(5 * rng.normal(size=(3, 16)), (1000, 1))
    assert_array_equal(fitted(X).kneighbors(X[:60]), brute_force(X, X[:60], 5))


def test_nan_euclidean_far_from_the_origin():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((200, 9)) < 0.2, np.nan, 1e9 + rng.normal(size=(200, 9)))
    expected = k_smallest(np.sqrt(9 * np.nanmean((X[:20, None] - X) ** 2, axis=2)), 5)
    distances, rows = fitted(X, metric="nan_euclidean").kneighbors(X[:20])
    assert_array_equal(rows, expected[1])
    assert_allclose(distances, expected[0], rtol=1e-14)


def test_neighbours_with_a_timestamp_column():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(80, 20))
    data[:, 0] = 1.7e9 + rng.integers(0, 60, 80)
    distances, rows = fitted(data[:60]).kneighbors(data[60:])
    expected = k_smallest(np.linalg.norm(data[60:, None] - data[:60], axis=2), 5)
    assert_array_equal(rows, expected[1])
    assert_allclose(distances, expected[0], rtol=1e-14)


def test_predictions_on_ratings_do_not_depend_on_the_algorithm():
    rng = np.random.default_rng(0)
    X, y = rng.integers(1, 6, (200, 3)).astype(float), rng.integers(0, 2, 200)
    expected = y[brute_force(X, X, 5)[1]].sum(axis=1) >= 3
    for algorithm in ("auto", "brute", "kd_tree", "ball_tree"):
        assert_array_equal(KNeighborsClassifier(algorithm=algorithm).fit(X, y).predict(X), expected)


def test_cosine_ties_are_the_same_for_sparse_and_dense_rows():
    X = np.random.default_rng(0).poisson(0.1, (300, 12)).astype(float)
    assert not X[:40].any(axis=1).all()
    distances, rows = fitted(X, 60, metric="cosine").kneighbors(X[:40])
    from_sparse = fitted(sparse.csr_array(X), 60, metric="cosine").kneighbors(X[:40])
    assert_array_equal(from_sparse[0], distances)
    assert_array_equal(from_sparse[1], rows)
    expected = np.nan_to_num(cdist(X[:40], X, "cosine"), nan=1.0)
    assert_allclose(distances, k_smallest(expected, 60)[0], atol=1e-14)
    assert (rows[~X[:40].any(axis=1)] == np.arange(60)).all()


def test_cosine_when_every_row_is_zero():
    distances, rows = fitted(np.zeros((9, 3)), 2, metric="cosine").kneighbors(np.eye(4, 3))
    assert (distances == 1).all()
    assert (rows == [0, 1]).all()


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "canberra"])
def test_memory_does_not_grow_with_queries_times_rows(metric):
    X = np.random.default_rng(0).normal(size=(3000, 16))
    model = fitted(X, metric=metric, n_jobs=1)
    model.predict(X[:10])
    tracemalloc.start()
    model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000 * 3000 * 8 / 20
