"""SVC and SVR against libsvm, the KKT conditions and their own invariances."""

import warnings

import cvxopt.solvers
import numpy as np
import pytest
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import (
    load_breast_cancer,
    load_digits,
    load_iris,
    make_blobs,
    make_classification,
    make_friedman1,
    make_moons,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from skedu.svm import SVC, SVR

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
MERCER_KERNELS = ["linear", "poly", "rbf", "exponential"]


def kernel_matrix(model, X, Z):
    if model.kernel == "exponential":
        return np.exp(-model.gamma_ * cdist(X, Z))
    params = {"gamma": model.gamma_, "degree": model.degree, "coef0": model.coef0}
    return pairwise_kernels(X, Z, model.kernel, filter_params=True, **params)


def libsvm_twin(model, X, y, **fit_params):
    """libsvm's fit on the same kernel matrix."""
    params = {k: v for k, v in model.get_params().items() if k != "probability"}
    twin = getattr(sklearn.svm, type(model).__name__)(**params | {"kernel": "precomputed"})
    return twin.fit(kernel_matrix(model, X, X), y, **fit_params)


def multipliers(model, n_rows):
    beta = np.zeros((len(model.dual_coef_), n_rows))
    beta[:, model.support_] = model.dual_coef_
    return beta


def dual_objective(model, K, y):
    beta = multipliers(model, len(y))
    if not hasattr(model, "classes_"):
        return y @ beta[0] - model.epsilon * np.abs(beta).sum() - beta[0] @ K @ beta[0] / 2
    labels, total = np.searchsorted(model.classes_, y), np.abs(beta).sum()
    for i, j in zip(*np.triu_indices(len(model.classes_), 1), strict=True):
        rows = np.flatnonzero((labels == i) & (beta[j - 1] != 0) | (labels == j) & (beta[i] != 0))
        pair = np.where(labels == i, beta[j - 1], beta[i])[rows]
        total -= pair @ K[np.ix_(rows, rows)] @ pair / 2
    return total


def assert_kkt(model, X, y, C, tol=1.01e-3):
    """The optimality conditions of a two-class SVC, from its public attributes."""
    sign = np.where(y == model.classes_[1], 1, -1)
    beta = multipliers(model, len(y))[0]
    alpha = sign * beta
    margin = sign * (kernel_matrix(model, X, X) @ beta + model.intercept_)
    assert_allclose(margin, sign * model.decision_function(X), atol=1e-5 * np.abs(margin).max())
    assert abs(beta.sum()) <= 1e-9 * alpha.sum()
    assert (alpha >= 0).all()
    assert (alpha <= C * (1 + 1e-12)).all()
    assert (margin[alpha < C * (1 - 1e-9)] >= 1 - tol).all()
    assert (margin[alpha > 0] <= 1 + tol).all()


@pytest.mark.parametrize("kernel", MERCER_KERNELS)
@pytest.mark.parametrize("name", ["magic", "adult", "letter", "pendigits"])
def test_svc_agrees_with_libsvm_on_real_data(real_data, name, kernel):
    X, y = real_data(name, 1200)
    X = scale(X)
    model = SVC(kernel=kernel, tol=1e-6, decision_function_shape="ovo").fit(X, y)
    twin, K = libsvm_twin(model, X, y), kernel_matrix(model, X, X)
    assert dual_objective(model, K, y) == pytest.approx(dual_objective(twin, K, y), rel=1e-7)
    assert_allclose(model.decision_function(X), twin.decision_function(K), atol=2e-3)
    assert model.history_["loss"][-1] == pytest.approx(-dual_objective(twin, K, y), rel=1e-7)


@pytest.mark.parametrize("kernel", MERCER_KERNELS)
@pytest.mark.parametrize("n_rows", [60, 700])
def test_svr_agrees_with_libsvm(kernel, n_rows):
    X, y = make_friedman1(n_rows, 6, noise=1, random_state=0)
    X, weight = scale(X), np.random.default_rng(0).uniform(0.1, 2, n_rows)
    model = SVR(kernel=kernel, C=3, epsilon=0.5, tol=1e-6).fit(X, y, weight)
    twin, K = libsvm_twin(model, X, y, sample_weight=weight), kernel_matrix(model, X, X)
    assert dual_objective(model, K, y) == pytest.approx(dual_objective(twin, K, y), rel=1e-8)
    assert_allclose(model.predict(X), twin.predict(K), atol=1e-3)
    assert_array_equal(model.support_, twin.support_)

    beta = multipliers(model, n_rows)[0]
    primal = beta @ K @ beta / 2 + 3 * weight @ model.slack(X, y)
    assert model.dual_gap_ == pytest.approx(primal - dual_objective(model, K, y), abs=1e-6)
    assert model.dual_gap_ < 1e-6 * primal


@pytest.mark.parametrize("seed", range(30))
def test_kkt_conditions_hold_on_random_problems(seed):
    rng = np.random.default_rng(seed)
    n_rows = rng.choice([8, 50, 400, 2500], p=[0.2, 0.3, 0.4, 0.1])
    X = rng.normal(size=(n_rows, rng.integers(1, 8))).round(rng.choice([0, 6]))
    y = X[:, 0] + rng.uniform(0.1, 2) * rng.normal(size=n_rows) > 0
    y[:2] = True, False
    weight = rng.integers(0, 3, n_rows) * rng.uniform(0.1, 3)
    weight[:2] = 1
    kernel, C = [*MERCER_KERNELS, "sigmoid"][seed % 5], 10 ** rng.uniform(-3, 2.5)
    model = SVC(kernel=kernel, C=C, coef0=0.5, class_weight={True: 2}).fit(X, y, weight)
    assert_kkt(model, X, y, C * weight * np.where(y, 2, 1))
    assert (np.diff(model.history_["loss"]) <= 1e-9 * C * n_rows).all()


def test_every_change_comes_from_cvxopt(monkeypatch):
    """With cvxopt broken nothing is learnt, and the fit says so instead of hanging."""
    X, y = make_moons(400, noise=0.3, random_state=0)

    def broken(*args, **kwargs):
        raise ValueError("Rank(A) < p")

    monkeypatch.setattr(cvxopt.solvers, "qp", broken)
    for kernel in ("rbf", "linear"):
        with pytest.warns(ConvergenceWarning, match="Rounding"):
            model = SVC(kernel=kernel, C=1e6).fit(X, y)
        assert model.fit_status_ == 1
        assert len(model.support_) == 0


def test_a_small_dual_is_one_call_and_global_options_are_kept(monkeypatch):
    sizes, qp = [], cvxopt.solvers.qp
    monkeypatch.setitem(cvxopt.solvers.options, "maxiters", 1)
    monkeypatch.setattr(
        cvxopt.solvers, "qp", lambda P, q, *a, **k: sizes.append(len(q)) or qp(P, q, *a, **k)
    )
    X, y = make_moons(120, noise=0.3, random_state=0)
    assert_kkt(SVC().fit(X, y), X, y, 1)
    assert sizes == [120]
    assert cvxopt.solvers.options == {"maxiters": 1}


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_attributes_have_scikit_learns_layout(n_classes, kernel):
    X, y = make_blobs(160, centers=n_classes, cluster_std=2.5, random_state=1)
    y = np.array(["d", "a", "c", "b"])[y]
    params = {"kernel": kernel, "tol": 1e-8, "class_weight": "balanced"}
    model, twin = SVC(**params).fit(X, y), sklearn.svm.SVC(**params).fit(X, y)
    names = [
        "support_",
        "support_vectors_",
        "n_support_",
        "dual_coef_",
        "intercept_",
        "class_weight_",
    ]
    for name in names + ["coef_"] * (kernel == "linear"):
        assert_allclose(getattr(model, name), getattr(twin, name), atol=2e-3, err_msg=name)
    assert hasattr(model, "coef_") == (kernel == "linear")
    grid = np.random.default_rng(0).uniform(-12, 6, (500, 2))
    assert_allclose(model.decision_function(grid), twin.decision_function(grid), atol=2e-3)
    for break_ties in (False, True):
        model.break_ties = twin.break_ties = break_ties
        assert_array_equal(model.predict(grid), twin.predict(grid))


@pytest.mark.parametrize("machine", [SVC, SVR])
def test_precomputed_callable_and_sparse_input_give_the_same_model(machine):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 80)) * (rng.random((400, 80)) < 0.05)
    y = X[:, :40].sum(axis=1) + X[:, 40:].sum(axis=1) ** 2
    y = y if machine is SVR else np.digitize(y, [0.5, 2])
    weight = rng.integers(0, 3, 300)
    for kernel in MERCER_KERNELS:
        model = machine(kernel=kernel, tol=1e-8).fit(X[:300], y[:300], weight)
        output = "predict" if machine is SVR else "decision_function"
        expected = getattr(model, output)(X[300:])
        for other_kernel, data in [
            ("precomputed", kernel_matrix(model, X, X[:300])),
            (lambda A, B, model=model: kernel_matrix(model, A, B), X),
            (kernel, sparse.csr_array(X)),
        ]:
            other = machine(kernel=other_kernel, tol=1e-8).fit(data[:300], y[:300], weight)
            assert_allclose(getattr(other, output)(data[300:]), expected, 1e-4, 1e-4)
            assert weight[other.support_].all()
        assert_allclose(getattr(other, output)(X[300:]), expected, 1e-4, 1e-4)


def test_cross_validation_slices_a_precomputed_kernel():
    X, y = load_iris(return_X_y=True)
    expected = cross_val_score(SVC(kernel="linear"), X, y)
    assert_allclose(cross_val_score(SVC(kernel="precomputed"), X @ X.T, y), expected)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        ("precomputed", "square"),
        (lambda A, B: A @ B.T + A[:, :1], "not symmetric"),
        (lambda A, B: A @ A.T[:, :1], "shape"),
        (lambda A, B: A @ B.T * np.nan, "NaN"),
    ],
)
def test_bad_kernels_are_named(kernel, message):
    with pytest.raises(ValueError, match=message):
        SVC(kernel=kernel).fit(*load_iris(return_X_y=True))


def test_overflowing_kernel_is_named():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match="poly kernel overflows"):
        SVC(kernel="poly", gamma=1, degree=9).fit(X * 1e40, y)


def test_hard_margin_by_hand():
    X, y = np.array([[0, 0], [-1, 3], [3, 4], [9, 9]]), np.array([0, 0, 1, 1])
    model = SVC(kernel="linear", C=np.inf).fit(X, y)
    # The classes' hulls are closest at (-1, 3) + t (1, -3) and (3, 4), with t = 1/10.
    gap = np.array([3, 4]) - [-0.9, 2.7]
    assert_allclose(model.margin_, np.linalg.norm(gap) / 2)
    assert_allclose(model.coef_[0], 2 * gap / (gap @ gap))
    assert_array_equal(model.support_, [0, 1, 2])
    assert_allclose(model.slack(X, y), 0, atol=1e-8)
    assert_allclose(model.slack(X[:1], [1]), 2)


def test_hard_margin_with_a_kernel_learns_xor():
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1.0]]), np.array([0, 1, 1, 0])
    for kernel in ("rbf", "poly", "exponential"):
        assert_kkt(SVC(kernel=kernel, C=np.inf, coef0=1).fit(X, y), X, y, np.inf)
    with pytest.raises(ValueError, match="cannot be separated"):
        SVC(kernel="linear", C=np.inf).fit(X, y)


def test_hard_margin_finds_the_thin_gap_in_raw_breast_cancer():
    X, y = load_breast_cancer(return_X_y=True)
    assert SVC(kernel="linear", C=np.inf).fit(X, y).slack(X, y).max() < 1e-6


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
def test_hard_margin_refuses_overlapping_classes(kernel):
    with pytest.raises(ValueError, match="cannot be separated"):
        SVC(kernel=kernel, C=np.inf).fit(*make_moons(1000, noise=0.4, random_state=0))


def test_hard_margin_refuses_one_row_with_two_labels():
    X, y = make_classification(3000, 20, random_state=0)
    with pytest.raises(ValueError, match="cannot be separated"):
        SVC(C=np.inf, max_iter=1).fit(np.r_[X, X[:1]], np.r_[y, 1 - y[:1]])


@pytest.mark.parametrize("spread", [1e4, 1e8, 1e13])
def test_linear_kernel_is_exact_beside_a_huge_column(spread):
    """As a column grows its penalty vanishes, so all large spreads give one model."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 2))
    y = X.sum(axis=1) + rng.normal(size=300) > 0
    expected = SVC(kernel="linear").fit(X * [1e3, 1], y).decision_function(X * [1e3, 1])
    raw = X * [spread, 1] + [1.7e9, 0]
    assert_allclose(SVC(kernel="linear").fit(raw, y).decision_function(raw), expected, atol=1e-4)


def test_linear_kernel_closes_the_duality_gap_on_salaries():
    rng = np.random.default_rng(0)
    X = np.c_[rng.uniform(2e4, 9e4, 60), rng.normal(size=60)]
    y = X[:, 1] + 0.7 * rng.normal(size=60) > 0
    model = SVC(kernel="linear").fit(X, y)
    primal = (model.coef_**2).sum() / 2 + model.slack(X, y).sum()
    w = model.dual_coef_[0] @ model.support_vectors_
    assert np.abs(model.dual_coef_).sum() - w @ w / 2 == pytest.approx(primal, rel=1e-6)


@pytest.mark.parametrize("kernel", ["rbf", "exponential"])
@pytest.mark.parametrize(("unit", "origin"), [(1e-150, 0), (1e150, 0), (1, [1.7e9, 0])])
def test_distance_kernels_ignore_units_and_origins(kernel, unit, origin):
    X, y = make_moons(300, noise=0.3, random_state=0)
    X -= X.mean(axis=0)
    expected = SVC(kernel=kernel, tol=1e-6).fit(X, y).decision_function(X)
    moved = X * unit + origin
    model = SVC(kernel=kernel, tol=1e-6).fit(moved, y)
    assert_allclose(model.decision_function(moved), expected, atol=1e-4)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1, 1e9)])
def test_svr_ignores_the_targets_units_and_origin(kernel, unit, origin):
    X, y = make_friedman1(300, 5, noise=1, random_state=0)
    expected = SVR(kernel=kernel, tol=1e-6).fit(X, y).predict(X)
    model = SVR(kernel=kernel, C=unit, epsilon=0.1 * unit).fit(X, y * unit + origin)
    assert_allclose((model.predict(X) - origin) / unit, expected, atol=0.02)


def test_svr_with_every_row_inside_the_tube_is_a_constant():
    model = SVR(epsilon=5).fit([[0], [1], [2]], [1, 2, 6])
    assert_allclose(model.predict([[0], [7]]), 3.5)
    assert len(model.support_) == 0


@pytest.mark.parametrize("C", [1e-3, 0.1, 1.0])
def test_intercept_minimises_the_hinge_loss_when_no_multiplier_is_free(C):
    X, y = make_blobs([30, 10], centers=[[0, 0], [1, 1]], random_state=0)
    sign, score = 2 * y - 1, SVC(C=C).fit(X, y).decision_function(X)
    losses = [np.maximum(0, 1 - sign * (score + shift)).sum() for shift in [0, *(sign - score)]]
    assert losses[0] < min(losses) + 0.01


def test_repeating_every_row_doubles_c():
    X, y = make_blobs(30, centers=[[0, 0], [2, 1]], random_state=0)
    twice = SVC(kernel="linear").fit(np.r_[X, X], np.r_[y, y])
    assert_allclose(twice.coef_, SVC(kernel="linear", C=2).fit(X, y).coef_)
    assert_kkt(twice, np.r_[X, X], np.r_[y, y], 1)


def test_indefinite_kernel_fits():
    X, y = make_blobs(200, centers=[[-2, -2], [2, 2]], random_state=0)
    model = SVC(kernel="sigmoid").fit(X, y)
    assert np.linalg.eigvalsh(kernel_matrix(model, X, X))[0] < -1
    assert model.score(X, y) > 0.95


@pytest.mark.parametrize("kernel", ["poly", "rbf"])
def test_large_c_on_noisy_data_ends_at_the_optimum(kernel):
    X, y = make_moons(500, noise=0.4, random_state=0)
    assert_kkt(SVC(kernel=kernel, C=1e6).fit(X, y), X, y, 1e6)


def test_a_class_without_weight_is_absent():
    X, y = load_iris(return_X_y=True)
    model, expected = SVC().fit(X, y, sample_weight=y != 1), SVC().fit(X[y != 1], y[y != 1])
    assert_array_equal(model.classes_, [0, 2])
    assert_allclose(model.decision_function(X), expected.decision_function(X))


def test_shrinking_threads_and_row_order_do_not_change_the_model():
    X, y = make_classification(4000, 8, flip_y=0.05, random_state=0)
    model = SVC(C=10).fit(X, y)
    assert_kkt(model, X, y, 10)
    with threadpool_limits(1):
        assert_array_equal(SVC(C=10).fit(X[::-1], y[::-1]).intercept_, model.intercept_)
    other = SVC(C=10, shrinking=False, cache_size=1).fit(X, y)
    assert_allclose(other.decision_function(X), model.decision_function(X), atol=5e-3)


def test_max_iter_warns_and_reports_the_gap():
    X, y = make_moons(600, noise=0.3, random_state=0)
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        model = SVC(max_iter=2).fit(X, y)
    K = kernel_matrix(model, X, X)
    primal = model.margin_[0] ** -2 / 2 + model.slack(X, y).sum()
    assert model.dual_gap_ == pytest.approx(primal - dual_objective(model, K, y))
    assert (model.fit_status_, model.n_iter_[0], len(model.history_["loss"])) == (1, 2, 2)


def test_multiclass_slack_has_a_column_for_each_pair():
    X, y = load_iris(return_X_y=True)
    slack = SVC(gamma=0.5).fit(X, y).slack(X, y)
    assert_allclose(
        slack[50:, 2], SVC(gamma=0.5).fit(X[50:], y[50:]).slack(X[50:], y[50:]), atol=1e-3
    )
    assert not slack[:50, 2].any()


@pytest.mark.parametrize("sizes", [[30, 8], [1, 1], [2, 1, 40], [60, 60, 60, 60]])
def test_predict_is_the_most_probable_class(sizes):
    X, y = make_blobs(
        sizes, centers=1.5 * np.c_[range(len(sizes)), range(len(sizes))], random_state=0
    )
    model = SVC(probability=True, random_state=0).fit(X, y)
    query = np.random.default_rng(0).uniform(-2, 6, (300, 2))
    probability = model.predict_proba(query)
    assert_allclose(probability.sum(axis=1), 1)
    assert_array_equal(probability.argmax(axis=1), model.predict(query))
    assert model.score(X, y) > 0.65


@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_are_libsvms_up_to_the_folds(n_classes):
    X, y = make_blobs(800, centers=n_classes, cluster_std=2.5, random_state=0)
    model = SVC(probability=True, random_state=0).fit(X, y)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        twin = sklearn.svm.SVC(probability=True, random_state=0).fit(X, y)
        assert_allclose(model.probA_, twin.probA_, rtol=0.15)
    assert np.abs(model.predict_proba(X) - twin.predict_proba(X)).mean() < 0.01
    assert not hasattr(SVC(), "predict_proba")


@pytest.mark.parametrize("kernel", ["rbf", "sigmoid"])
def test_no_multiplier_is_left_a_rounding_error_off_its_bound(kernel):
    """At small C nearly all sit on a bound, and one that is barely off it would stall the fit."""
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X, y, weight = rng.normal(size=(400, 2)), rng.integers(0, 6, 400), rng.integers(1, 3, 400)
        model = SVC(kernel=kernel, C=0.01).fit(X, y, weight)
        share = np.abs(model.dual_coef_) / (0.01 * weight[model.support_])
        assert not ((share > 0) & (share < 1e-14) | (share < 1) & (share > 1 - 1e-14)).any()


def test_strongly_indefinite_kernel_at_large_c_takes_few_steps():
    X, y = make_moons(150, noise=0.3, random_state=0)
    assert_kkt(SVC(kernel="sigmoid", gamma=50, C=100, max_iter=100).fit(X, y), X, y, 100)


def test_a_kernel_that_is_all_rounding_error_is_refused():
    X, y = make_moons(150, noise=0.3, random_state=0)
    with pytest.raises(ValueError, match="rounding errors outweigh"):
        SVC(kernel="poly").fit(X + 1e6, y)


@pytest.mark.parametrize("kernel", ["poly", "rbf", "exponential", "sigmoid"])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_a_few_rows_score_as_they_do_among_many(kernel, layout, n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 60)) * (rng.random((80, 60)) < 0.08)
    X[0] = 0
    model = SVC(kernel=kernel, coef0=0.5, decision_function_shape="ovo")
    expected = model.fit(layout(X), np.arange(80) % n_classes).decision_function(X)
    for rows in (slice(0, 1), slice(1, 4)):
        for query in (X[rows], sparse.csr_array(X[rows])):
            assert_allclose(model.decision_function(query), expected[rows], atol=1e-10)
    if kernel != "sigmoid":
        with pytest.raises(ValueError, match="overflows"):
            model.predict(np.full((1, 60), 1e200))


@pytest.mark.parametrize("machine", [SVC, SVR])
def test_a_costly_kernel_is_stored_only_within_cache_size(machine):
    X, y = make_classification(900, 150, n_informative=9, n_classes=3, random_state=0)
    n_values = []

    def kernel(A, B):
        n_values[-1] += len(A) * len(B)
        return pairwise_kernels(A, B, "rbf", gamma=0.002)

    losses = []
    for cache_size in (200, 5):
        n_values.append(0)
        for options in ({"kernel": kernel}, {"gamma": 0.002}):
            model = machine(cache_size=cache_size, tol=1e-6, **options).fit(X, y)
            losses.append(model.history_["loss"][-1])
    assert_allclose(losses, losses[0], rtol=1e-8)
    assert n_values[0] < 900**2 < n_values[1]


@pytest.mark.parametrize("C", [1.0, np.inf])
def test_separable_raw_pixels_need_only_working_sets(C, monkeypatch):
    monkeypatch.delattr("skedu.svm._solver.solve_whole")
    X, y = load_digits(n_class=4, return_X_y=True)
    X, options = 16 * X, {"kernel": "linear", "tol": 1e-6, "decision_function_shape": "ovo"}
    expected = sklearn.svm.SVC(**options).fit(X, y)
    model = SVC(C=C, **options).fit(X, y)
    assert_allclose(model.decision_function(X), expected.decision_function(X), atol=1e-3)


def test_wide_linear_dual_is_solved_whole_when_working_sets_crawl():
    X, y = make_classification(900, 280, flip_y=0.5, random_state=0)
    model = SVC(kernel="linear").fit(X, y)
    primal = (model.coef_**2).sum() / 2 + model.slack(X, y).sum()
    w = model.dual_coef_[0] @ model.support_vectors_
    assert np.abs(model.dual_coef_).sum() - w @ w / 2 == pytest.approx(primal, rel=1e-6)
    assert model.n_iter_[0] < 100


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("tiny", [1e-16, 1e-200])
@pytest.mark.parametrize("machine", [SVC, SVR])
def test_negligible_weights_count_as_zero(machine, tiny, kernel):
    X, y = make_moons(120, noise=0.3, random_state=0)
    counts = np.arange(len(y)) % 2 == 0
    model = machine(kernel=kernel, tol=1e-6).fit(X, y, np.where(counts, 1, tiny))
    twin = libsvm_twin(model, X[counts], y[counts])
    method = "decision_function" if machine is SVC else "predict"
    expected = getattr(twin, method)(kernel_matrix(model, X, X[counts]))
    assert_allclose(getattr(model, method)(X), expected, atol=1e-4)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_class_of_negligible_weight_is_outvoted(kernel):
    X, y = make_moons(120, noise=0.3, random_state=0)
    model = SVC(kernel=kernel, class_weight={1: 1e-30}).fit(X, y)
    assert_allclose(model.decision_function(X), -1, atol=1e-3)


@pytest.mark.parametrize("seed", range(12))
def test_a_lone_row_that_nearly_repeats_one_of_another_class(seed):
    X = np.random.default_rng(seed).normal(size=(25, 2))
    X[0], y = X[1] + 1e-9, np.arange(25) == 0
    model = SVC(gamma=0.5).fit(X, y)
    assert_kkt(model, X, y, C=1)
    assert_allclose(model.decision_function(X), -1, atol=2e-3)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("seed", range(4))
def test_svr_without_tube_or_slack_interpolates(kernel, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(20, 30)), rng.normal(size=20)
    model = SVR(kernel=kernel, C=np.inf, epsilon=0, tol=1e-6).fit(X, y)
    K = kernel_matrix(model, X, X)
    system = np.block([[K, np.ones((20, 1))], [np.ones(20), 0]])
    expected = np.linalg.solve(system, np.append(y, 0))
    assert_allclose(np.append(multipliers(model, 20), model.intercept_), expected, atol=1e-5)


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_targets_beyond_the_range_of_float32(unit):
    X, y = make_friedman1(2100, noise=1, random_state=0)
    model = SVR(C=unit, epsilon=unit, tol=1e-3 * max(unit, 1)).fit(X, y * unit)
    assert_allclose(model.predict(X) / unit, SVR(epsilon=1).fit(X, y).predict(X), atol=0.02)


@pytest.mark.parametrize("seed", [95, 207, 227])
def test_gains_in_the_last_digits_do_not_keep_the_solver_going(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 3)) * (rng.random((200, 3)) < 0.07)
    y = rng.random(200) < 0.5
    model = SVC(kernel="exponential", C=1e-6, max_iter=30).fit(X, y)
    assert_kkt(model, X, y, C=1e-6, tol=2e-6)


@pytest.mark.parametrize("epsilon", [1e-5, 0.1])
@pytest.mark.parametrize("C", [1e8, np.inf])
def test_svr_on_a_few_rows_stays_in_the_tube_at_a_huge_c(C, epsilon):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(70, 40)), rng.normal(size=70)
    model = SVR(C=C, epsilon=epsilon, tol=1e-6).fit(X, y)
    errors = (y - model.predict(X))[model.support_]
    assert_allclose(errors, epsilon * np.sign(model.dual_coef_[0]), atol=1e-6)
    assert model.slack(X, y).max() < 1e-6


def test_the_linear_intercept_survives_rounding_the_multipliers():
    X, y = [[0, 0], [0, 0], [0, 1], [0, 0], [1, 0]], [1, 0, 0, 0, 0]
    model = SVC(kernel="linear").fit(X, y, [2, 1e-9, 1e-12, 1, 1])
    # With w = (-1, 0) and b = 0, the objective is 1/2 + 2 + 1. The dual reaches that too.
    slacks = model.slack(X, y) @ [2, 0, 0, 1, 1]
    assert np.square(model.coef_).sum() / 2 + slacks == pytest.approx(3.5, abs=1e-5)
