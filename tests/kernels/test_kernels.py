import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist

from skedu import kernels
from skedu.kernels import PolynomialKernelMap, check_mercer
from skedu.kernels._formula import Formula
from skedu.kernels._formula_gram import FormulaGram
from skedu.kernels._gram import Product

BY_DEFINITION = {
    "linear": lambda X, Z: X @ Z.T,
    "polynomial": lambda X, Z: (X @ Z.T / X.shape[1] + 1) ** 3,
    "rbf": lambda X, Z: np.exp(-cdist(X, Z, "sqeuclidean") / X.shape[1]),
    "exponential": lambda X, Z: np.exp(-cdist(X, Z) / X.shape[1]),
    "sigmoid": lambda X, Z: np.tanh(X @ Z.T / X.shape[1] + 1),
}


@pytest.mark.parametrize("name", BY_DEFINITION)
@pytest.mark.parametrize("convert", [np.asarray, sparse.coo_matrix])
def test_kernels_follow_their_definitions(name, convert):
    rng = np.random.default_rng(0)
    X = 5 * rng.normal(size=(700, 50)) * (rng.random((700, 50)) < 0.06)
    kernel, close = getattr(kernels, f"{name}_kernel"), {"rtol": 1e-12, "atol": 1e-13}
    assert_allclose(kernel(convert(X), convert(X[:9])), BY_DEFINITION[name](X, X[:9]), **close)
    assert_allclose(kernel(X[:40], convert(X)), BY_DEFINITION[name](X[:40], X), **close)
    assert_allclose(kernel(convert(X[:40])), BY_DEFINITION[name](X[:40], X[:40]), **close)


@pytest.mark.parametrize("degree", range(7))
def test_every_degree(degree):
    X = np.random.default_rng(0).normal(size=(20, 3))
    expected = (2 * X @ X.T - 0.5) ** degree
    assert_allclose(kernels.polynomial_kernel(X, degree=degree, gamma=2, coef0=-0.5), expected)


@pytest.mark.parametrize("name", ["rbf", "exponential"])
def test_close_points_in_widely_spread_data_keep_their_distance(name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3)) + 1.7e9 * rng.integers(0, 3, (60, 1))
    assert_allclose(getattr(kernels, f"{name}_kernel")(X), BY_DEFINITION[name](X, X), atol=1e-12)


@pytest.mark.parametrize("name", ["linear", "rbf", "exponential"])
@pytest.mark.parametrize("n_features", [3, 40])
def test_products_of_any_size_match_the_stored_matrix(name, n_features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, n_features))
    K = BY_DEFINITION[name](X, X)
    products = [
        Product(rng.permutation(1500)[:n], rng.permutation(1500)[:m], rng.normal(size=(m, 2)))
        for n, m in [(1500, 1100), (1, 1), (7, 0), (0, 5), (900, 33)]
    ]
    results = FormulaGram(Formula(name, 1 / n_features), X, X).evaluate(products)
    for (rows, columns, weights), result in zip(products, results, strict=True):
        assert_allclose(result, K[rows][:, columns] @ weights, atol=1e-10)


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="2 columns but Y has 1"):
        kernels.rbf_kernel([[1, 2]], [[1]])
    with pytest.raises(ValueError, match="'gamma' parameter"):
        kernels.rbf_kernel([[1, 2]], gamma=-1)
    with pytest.raises(ValueError, match="NaN"):
        kernels.linear_kernel([[1, np.nan]])


def test_the_lectures_lift_makes_an_ellipse_a_plane():
    angle = np.linspace(0, 6, 20)
    x1, x2 = 2 * np.cos(angle), 3 * np.sin(angle)
    lifted = PolynomialKernelMap().fit_transform(np.c_[x1, x2])
    assert_allclose(lifted, np.c_[x1**2, np.sqrt(2) * x1 * x2, x2**2])
    assert_allclose(lifted @ [1 / 4, 0, 1 / 9], 1)


@pytest.mark.parametrize("degree", [1, 2, 3, 5])
@pytest.mark.parametrize("coef0", [0, 1.5])
def test_dot_products_of_the_lift_are_the_kernel(degree, coef0):
    X = np.random.default_rng(0).normal(size=(15, 4))
    lifted = PolynomialKernelMap(degree, gamma=0.7, coef0=coef0).fit_transform(X)
    assert_allclose(lifted @ lifted.T, (0.7 * X @ X.T + coef0) ** degree, atol=1e-9)


def test_lifted_columns_have_names():
    lift = PolynomialKernelMap(coef0=1).set_output(transform="pandas")
    lifted = lift.fit_transform(pd.DataFrame({"a": [2.0], "b": [3.0]}))
    assert list(lifted.columns) == ["1", "a", "b", "a^2", "a b", "b^2"]
    assert_allclose(lifted.iloc[0] ** 2, [1, 8, 18, 16, 72, 81])


def test_a_lift_past_memory_is_refused_with_its_size():
    with pytest.raises(ValueError, match=r"take 2.\d+e\+16 GB"):
        PolynomialKernelMap(degree=10).fit(np.ones((10, 1000)))


def test_check_mercer():
    X = np.random.default_rng(0).normal(size=(40, 2))
    assert all(check_mercer(name, X) for name in ("linear", "poly", "rbf", "exponential"))
    assert check_mercer("linear", X * 1e9)
    assert not check_mercer("sigmoid", X, gamma=2)
    swap = check_mercer("precomputed", [[0, 1e-20], [1e-20, 0]])
    assert (swap.symmetric, swap.positive_semi_definite) == (True, False)
    assert swap.smallest_eigenvalue == pytest.approx(-1e-20, abs=0)
    assert not check_mercer(lambda A, B: np.exp(-cdist(A + 1, B)), X).symmetric


@pytest.mark.parametrize("name", BY_DEFINITION)
def test_kernels_pickle_under_their_public_path(name):
    kernel = getattr(kernels, f"{name}_kernel")
    assert b"._" not in pickle.dumps(kernel)
    assert pickle.loads(pickle.dumps(kernel)) is kernel
