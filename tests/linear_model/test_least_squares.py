import json
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse
from sklearn import linear_model as reference
from sklearn.exceptions import ConvergenceWarning

from skedu.linear_model import LinearRegression, Ridge

NIST = ["Longley", "Filip", "Pontius", *(f"Wampler{k}" for k in range(1, 6))]


def exact_ridge(X, y, alpha):
    """Ridge in rational arithmetic; a tiny alpha gives the smallest least-squares solution."""
    table = np.vectorize(Fraction, otypes=[object])(np.c_[X, y])
    table -= table.sum(axis=0) / len(y)
    system = (table.T @ table)[:-1]
    for j in range(len(system)):
        system[j, j] += Fraction(alpha)
    for j in range(len(system)):
        pivot = system[j] / system[j, j]
        system -= np.outer(system[:, j], pivot)
        system[j] = pivot
    return system[:, -1].astype(float)


@pytest.mark.parametrize("name", NIST)
def test_nist_certified_values(data_dir, name):
    case = json.loads((data_dir / "nist_strd.json").read_text())[name]
    model = LinearRegression().fit(case["X"], case["y"])
    assert_allclose(np.r_[model.intercept_, model.coef_], case["certified"], rtol=1e-6)


@pytest.mark.parametrize("solver", ["auto", "normal", "qr"])
@pytest.mark.parametrize("unit", [1e-150, 1.0, 1e150])
def test_units_and_origins_do_not_decide_the_rank(solver, unit):
    rng = np.random.default_rng(0)
    X = np.c_[rng.uniform(1e6, 2e7, 60), rng.uniform(0, 1, 60), 1.7e9 + np.arange(60)]
    y = (X - [0, 0, 1.7e9]) @ [1e-7, 5.0, 0.1] + 2
    model = LinearRegression(solver=solver).fit(X * unit, y)
    assert model.rank_ == 3
    assert_allclose(model.coef_ * unit, [1e-7, 5.0, 0.1], rtol=1e-6)


@pytest.mark.parametrize("shape", [(40, 6), (6, 12)])
@pytest.mark.parametrize(("gap", "solver"), [(1.0, "cholesky"), (2e-3, "qr")])
def test_the_name_svd_asks_for_twelve_digits(shape, gap, solver):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    X[0] = X[1] + gap * X[0]
    X[:, 0] = X[:, 1] + gap * X[:, 0]
    model = Ridge(1e-9, solver="svd").fit(X, y)
    assert (model.solver_, Ridge(1e-9).fit(X, y).solver_) == (solver, "cholesky")
    exact = exact_ridge(X, y, 1e-9)
    assert np.linalg.norm(model.coef_ - exact) < 1e-11 * np.linalg.norm(exact)


def test_celsius_and_kelvin_share_one_slope():
    rng = np.random.default_rng(0)
    celsius = rng.uniform(36, 38, 80)
    X, y = np.c_[celsius, celsius + 273.15], 3 * celsius + rng.normal(size=80)
    model = LinearRegression().fit(X, y)
    assert (model.rank_, model.solver_) == (1, "qr")
    assert_allclose(model.coef_, np.polyfit(celsius, y, 1)[0] / 2, rtol=1e-6)
    with pytest.raises(ValueError, match="singular"):
        LinearRegression(solver="normal").fit(X, y)


@pytest.mark.parametrize("seed", range(24))
def test_dependent_columns_in_any_units_match_exact_arithmetic(seed):
    rng = np.random.default_rng(seed)
    n_rows = [5, 30][seed % 2]
    a, b, c = rng.integers(-9, 9, (3, n_rows))
    X = np.c_[a, a, b, c, b - c, np.eye(2)[np.arange(n_rows) % 2], np.ones(n_rows)]
    X = X * 2.0 ** rng.integers(-20, 20, 8)
    y = rng.normal(size=n_rows)
    for model, alpha in [(LinearRegression(), 1e-200), (Ridge(1e-6), 1e-6), (Ridge(), 1.0)]:
        coef = exact_ridge(X, y, alpha)
        assert_allclose(model.fit(X, y).coef_ * X.std(0), coef * X.std(0), atol=1e-6)


@pytest.mark.parametrize("shape", [(9000, 12), (12, 40)])
@pytest.mark.parametrize("solver", ["auto", "qr"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_weighted_multi_output_matches_scikit_learn(shape, solver, fit_intercept):
    rng = np.random.default_rng(0)
    X, Y = rng.poisson(0.7, shape).astype(float), rng.normal(3, 1, (shape[0], 2))
    weight = rng.uniform(0.1, 3, shape[0])
    for cls, options in [(LinearRegression, {}), (Ridge, {"alpha": np.array([0.3, 50.0])})]:
        options["fit_intercept"] = fit_intercept
        expected = getattr(reference, cls.__name__)(**options).fit(X, Y, weight)
        for layout in (sparse.csc_matrix, np.float32, np.asfortranarray):
            model = cls(solver=solver, **options).fit(layout(X), Y, weight)
            assert_allclose(model.coef_, expected.coef_, atol=1e-9)
            assert_allclose(model.predict(layout(X)), expected.predict(X), atol=1e-9)
        if cls is LinearRegression:
            assert model.rank_ == expected.rank_
            assert_allclose(model.singular_, expected.singular_, atol=1e-6)


def test_many_one_hot_rows_have_the_right_rank():
    rng = np.random.default_rng(0)
    group = rng.choice(4, 200_000, p=[0.7, 0.2, 0.09999, 0.00001])
    X, y = np.eye(4)[group], group + rng.normal(size=len(group))
    means = np.bincount(group, y) / np.bincount(group)
    model = LinearRegression().fit(X, y)
    assert model.rank_ == 3
    assert_allclose(model.coef_, means - means.mean(), atol=1e-8)


@pytest.mark.parametrize("cls", [LinearRegression, Ridge])
def test_large_sparse_data_with_a_timestamp(cls):
    rng = np.random.default_rng(0)
    one_hot = [sparse.eye_array(200).tocsr()[rng.integers(200, size=3000)] for _ in range(2)]
    seconds = rng.uniform(0, 1e6, (3000, 1))
    X = sparse.hstack([*one_hot, sparse.csr_array(1.7e9 + seconds)])
    y = X @ np.r_[rng.normal(size=400), 1e-6] + rng.normal(size=3000)
    model, direct = cls().fit(X, y), cls(solver="qr").fit(X, y)
    assert model.solver_ == "sparse_cg"
    assert_allclose(model.coef_, direct.coef_, atol=0.02)
    assert model.score(X, y) == pytest.approx(direct.score(X, y), abs=1e-4)
    with pytest.warns(ConvergenceWarning):
        Ridge(max_iter=1).fit(X, y)


@pytest.mark.parametrize("seed", range(12))
def test_positive_weights_of_correlated_columns(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, 25)) @ rng.normal(size=(25, 25)) * 10.0 ** rng.integers(-3, 3, 25)
    Y = np.c_[rng.normal(size=(40, 2)), -X[:, 0]]
    expected = [optimize.nnls(X - X.mean(0), y - y.mean())[0] for y in Y.T]
    model = LinearRegression(positive=True).fit(X, Y)
    assert model.coef_.min() == 0
    assert_allclose(model.coef_ * X.std(0), expected * X.std(0), atol=1e-6 * Y.std())
    assert_allclose(model.predict(X).mean(0), Y.mean(0))


@pytest.mark.parametrize("last_unit", [3, 1e-9])
def test_the_smallest_singular_value_keeps_its_digits(last_unit):
    X = np.random.default_rng(0).normal(size=(50, 4)) * [1, 1, 1, last_unit]
    expected = np.linalg.svdvals(X - X.mean(0))
    assert_allclose(LinearRegression().fit(X, X[:, 0]).singular_, expected, rtol=1e-9)


@pytest.mark.parametrize("solver", ["auto", "qr"])
@pytest.mark.parametrize("cls", [LinearRegression, Ridge])
def test_positive(cls, solver):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 6))
    y = X @ [2, -1, 0.5, -3, 1, 0] + rng.normal(size=80)
    expected = getattr(reference, cls.__name__)(positive=True, tol=1e-12).fit(X, y)
    assert_allclose(cls(positive=True, solver=solver).fit(X, y).coef_, expected.coef_, atol=1e-5)


@pytest.mark.parametrize("cls", [LinearRegression, Ridge])
@pytest.mark.parametrize("shape", [(1, 1), (1, 4), (6, 2)])
def test_nothing_to_learn_gives_the_mean(cls, shape):
    y = np.arange(shape[0]) + 3.0
    assert_allclose(cls().fit(np.full(shape, 0.1), y).predict(np.zeros(shape)), y.mean())


@pytest.mark.parametrize("cls", [LinearRegression, Ridge])
def test_a_gap_outside_the_sampled_rows_is_found(cls):
    X = np.random.default_rng(0).normal(size=(9000, 3))
    X[4321, 2] = np.nan
    with pytest.raises(ValueError, match="column 2 has missing"):
        cls().fit(X, X[:, 0])


@pytest.mark.parametrize("solver", ["auto", "qr"])
@pytest.mark.parametrize("n_targets", [1, 40])
def test_many_rows_and_targets_in_either_layout(solver, n_targets):
    rng = np.random.default_rng(0)
    X = rng.normal(5, 1, (9000, 6))
    Y = 1e6 + X @ rng.normal(size=(6, n_targets)) + rng.normal(size=(9000, n_targets))
    Y[1] += 1e4  # an outlier that a sample of the rows would miss
    expected = reference.LinearRegression().fit(X, Y)
    for layout in (np.ascontiguousarray, np.asfortranarray):
        model = LinearRegression(solver=solver).fit(layout(X), Y)
        assert_allclose(model.coef_, expected.coef_, atol=1e-8)
        assert_allclose(model.intercept_, expected.intercept_, rtol=1e-12)


@pytest.mark.parametrize("shape", [(), (1,), (3,)])
def test_a_large_float32_table_is_scored_in_float64(shape):
    rng = np.random.default_rng(0)
    X = rng.normal(1000, 1, (30_000, 19)).astype(np.float32)
    model = LinearRegression().fit(X[:50], rng.normal(size=(50, *shape)))
    for table in (X, np.asfortranarray(X)):
        assert_allclose(model.predict(table), model.predict(X.astype(float)), atol=1e-10)


def test_weighted_one_hot_rows_match_scikit_learn_on_the_dense_table():
    rng = np.random.default_rng(0)
    levels = [rng.integers(n, size=20_000) for n in (2, 3, 60, 200)]
    X = sparse.hstack([sparse.eye_array(k.max() + 1).tocsr()[k] for k in levels])
    y, weight = X @ rng.normal(size=265) + rng.normal(size=20_000), rng.uniform(0.1, 3, 20_000)
    model = Ridge(tol=1e-9).fit(X, y, weight)
    assert model.solver_ == "sparse_cg"
    assert_allclose(model.coef_, reference.Ridge().fit(X.toarray(), y, weight).coef_, atol=1e-5)


@pytest.mark.parametrize("alpha", [0.003, 0.03, 1.0, 30.0])
def test_conjugate_gradients_find_the_weights_of_rare_words(alpha):
    rng = np.random.default_rng(0)
    cells = np.arange(600).repeat(20), (3000 ** rng.random(12_000)).astype(int)
    X = sparse.csr_array((np.ones(12_000), cells), shape=(600, 3000))
    y = X[:, :10].sum(axis=1) + rng.normal(size=600)
    model, exact = Ridge(alpha).fit(X, y), reference.Ridge(alpha).fit(X.toarray(), y).coef_
    assert model.solver_ == "sparse_cg"
    assert np.linalg.norm(model.coef_ - exact) < 5e-4 * np.linalg.norm(exact)


@pytest.mark.parametrize("alpha", [0, 1e-6, 1e-3])
@pytest.mark.parametrize("shape", [(900, 400), (350, 800)])
def test_sparse_columns_that_span_six_decades_reach_the_optimum(shape, alpha):
    rng = np.random.default_rng(0)
    unit = 10 ** rng.uniform(-3, 3, shape[1])
    X = (sparse.random_array(shape, density=0.015, rng=rng) * unit).tocsr()
    y = X @ rng.normal(size=shape[1]) + 0.01 * rng.normal(size=shape[0])
    model = (Ridge(alpha) if alpha else LinearRegression()).fit(X, y)

    A = np.vstack([X.toarray() - X.mean(axis=0), np.sqrt(alpha) * np.eye(shape[1])])
    target = np.r_[y - y.mean(), np.zeros(shape[1])]
    exact = np.linalg.lstsq(A / unit, target)[0] / unit
    found, least = (np.sum((A @ w - target) ** 2) for w in (model.coef_, exact))
    assert found <= least * (1 + 1e-4) + 1e-13 * (target @ target)


@pytest.mark.parametrize("offset", [1e6, 1e8])
def test_a_sparse_table_with_its_own_constant_beside_a_far_offset(offset):
    rng = np.random.default_rng(1)
    words, x = sparse.random_array((3000, 600), density=0.01, rng=rng), rng.normal(size=3000)
    y = words @ rng.normal(size=600) + 0.03 * x + rng.normal(size=3000) + 5
    X = sparse.hstack([words, np.c_[np.ones(3000), offset + x]], format="csr")
    model = LinearRegression(fit_intercept=False).fit(X, y)
    expected = np.linalg.lstsq(np.c_[words.toarray(), np.ones(3000), x], y)[0]
    assert_allclose(model.coef_[-1], expected[-1], rtol=1e-4)
