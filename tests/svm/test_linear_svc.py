import warnings

import cvxopt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, optimize, sparse
from sklearn import svm as reference
from sklearn.datasets import load_breast_cancer, load_wine, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures

from skedu.linear_model._objective import Design
from skedu.linear_model._scaling import Scaling
from skedu.svm import LinearSVC, _linear_plan
from skedu.svm._linear_hinge import HingeObjective

pytestmark = pytest.mark.filterwarnings("error:.*stopped before")


def task(n_rows, n_features, n_classes=2):
    return make_classification(
        n_rows, n_features, n_informative=5, n_classes=n_classes, random_state=0
    )


@pytest.mark.parametrize("shape", [(150, 8, 2), (150, 8, 3), (60, 400, 3)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"loss": "hinge"},
        {"penalty": "l1"},
        {"class_weight": {0: 3, 1: 0.5}, "intercept_scaling": 0.3},
        {"fit_intercept": False, "loss": "hinge"},
    ],
)
def test_same_model_as_scikit_learn(shape, options):
    X, y = task(*shape)
    weight = np.random.default_rng(0).uniform(0, 2, len(y)).round(1)
    expected = reference.LinearSVC(C=0.1, tol=1e-7, max_iter=10**5, random_state=0, **options)
    expected.fit(X, y, weight)
    for layout in (np.asarray, sparse.csr_array):
        model = LinearSVC(C=0.1, tol=1e-7, **options).fit(layout(X), y, weight)
        assert_allclose(model.decision_function(X), expected.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("C", [0.01, 1.0, 100.0])
def test_hinge_with_l1_matches_its_linear_program_on_raw_data(C):
    X, y = load_breast_cancer(return_X_y=True)
    signed = np.c_[X, np.ones(len(y))] * (2 * y - 1)[:, None]
    costs = np.r_[np.ones(62), np.full(len(y), C)]
    best = optimize.linprog(costs, -np.c_[signed, -signed, np.eye(len(y))], -np.ones(len(y))).fun
    model = LinearSVC("l1", "hinge", C=C).fit(X, y)
    w = np.r_[model.coef_[0], model.intercept_]
    objective = np.abs(w).sum() + C * np.maximum(1 - signed @ w, 0).sum()
    assert objective == pytest.approx(best, rel=1e-5)
    assert model.history_["loss"][-1] == pytest.approx(objective)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_sparse_columns_beside_a_salary_reach_the_optimum(loss):
    rng = np.random.default_rng(0)
    X = np.c_[rng.random((600, 400)) < 0.02, rng.uniform(2e4, 9e4, 600)]
    y = X[:, :200].sum(axis=1) + X[:, -1] / 2e4 + rng.normal(size=600) > 7
    by_dual, by_primal = (LinearSVC(loss=loss).fit(A, y) for A in (sparse.csr_array(X), X))
    assert by_dual.history_["loss"][-1] == pytest.approx(by_primal.history_["loss"][-1], rel=1e-5)
    assert by_dual.score(X, y) > 0.9


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize(("origin", "step"), [(1.7e9, 1.0), (2000, 0.5), (0, 1e150)])
def test_a_column_far_from_zero_can_be_split(loss, origin, step):
    X, y = origin + step * np.arange(40.0)[:, None], np.arange(40) >= 20
    assert LinearSVC(loss=loss, intercept_scaling=1 if origin else 100).fit(X, y).score(X, y) == 1


def test_crammer_singer_is_refused_by_name():
    with pytest.raises(ValueError, match="multi_class"):
        LinearSVC(multi_class="crammer_singer").fit(*task(30, 8))


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("shape", [(40, 10), (60, 30), (600, 40), (900, 150)])
def test_large_units_give_the_hard_margin(loss, shape):
    X = np.random.default_rng(0).normal(size=shape)
    y = X.sum(axis=1) > 0
    # The shortest w with all margins at 1 or more, as a non-negative least-squares problem.
    signed, last = np.c_[X * (2 * y - 1)[:, None], np.ones(len(y))].T, np.eye(shape[1] + 1)[-1]
    residual = signed @ optimize.nnls(signed, last)[0] - last
    model = LinearSVC(loss=loss, fit_intercept=False).fit(1e4 * X, y)
    assert_allclose(1e4 * model.coef_[0], -residual[:-1] / residual[-1], atol=1e-3)
    assert model.n_iter_ < 200


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_the_dual_and_the_primal_agree(loss, monkeypatch):
    rng = np.random.default_rng(0)
    for _ in range(25):
        n_rows, n_features = rng.integers(6, 300), rng.integers(1, 40)
        X = rng.normal(rng.choice([0, 3]), 1, (n_rows, n_features)).round(rng.choice([0, 6]))
        z = X @ rng.normal(size=n_features) + rng.choice([0, 2]) * rng.normal(size=n_rows)
        y, weight = z.argsort().argsort() < n_rows // 2, rng.integers(0, 9, n_rows)
        model, reached = LinearSVC(loss=loss, C=10 ** rng.uniform(-3, 2)), []
        for most in (np.inf, 0):
            monkeypatch.setattr(_linear_plan, "_most_rows_for_dual", lambda *_, most=most: most)
            model.fit(X, y, weight)
            slack = np.maximum(1 - (2 * y - 1) * model.decision_function(X), 0)
            w = np.r_[model.coef_[0], model.intercept_]
            reached.append(w @ w / 2 + model.C * weight @ slack ** (1 if loss == "hinge" else 2))
            assert model.history_["loss"][-1] == pytest.approx(reached[-1])
        assert reached[0] == pytest.approx(reached[1], rel=2e-6)


def test_raw_powers_reach_the_optimum():
    X, y = load_wine(return_X_y=True)
    X, sign = PolynomialFeatures(7).fit_transform(X[:, [0, 12]]), np.where(y == 1, 1.0, -1.0)
    model = LinearSVC(fit_intercept=False).fit(X, sign)
    # The optimum is the ridge regression of the rows inside its margin, which QR can solve.
    inside = sign * model.decision_function(X) < 1
    Q = np.linalg.qr(np.vstack([X[inside], np.eye(X.shape[1]) / np.sqrt(2)]))[0]
    target = np.r_[sign[inside], np.zeros(X.shape[1])]
    least = np.sum((target - Q @ (Q.T @ target)) ** 2)
    assert model.history_["loss"][-1] == pytest.approx(least, rel=1e-5)


def least_hinge_objective(X, sign, C):
    """By cvxopt, in coordinates where the rows and the penalty together are orthonormal."""
    n, d = X.shape
    Q = np.linalg.qr(np.vstack([X, np.eye(d)]))[0]
    margins, weights = sign[:, None] * Q[:n], Q[n:]
    P = linalg.block_diag(weights.T @ weights, np.zeros((n, n)))
    G = -np.block([[margins, np.eye(n)], [np.zeros((n, d)), np.eye(n)]])
    program = P, np.r_[np.zeros(d), np.full(n, C)], G, np.r_[-np.ones(n), np.zeros(n)]
    options = {"show_progress": False, "reltol": 1e-8}
    u = np.ravel(cvxopt.solvers.qp(*map(cvxopt.matrix, program), options=options)["x"])[:d]
    return np.sum((weights @ u) ** 2) / 2 + C * np.maximum(1 - margins @ u, 0).sum()


def raw_powers(load, columns, degree):
    X, y = load(return_X_y=True)
    X = PolynomialFeatures(degree).fit_transform(X[:180, columns])
    return X, np.where(y[:180] == 1, 1.0, -1.0)


@pytest.mark.parametrize(
    "data", [(load_wine, [0, 12], 5), (load_wine, [12, 3], 7), (load_breast_cancer, [23], 5)]
)
@pytest.mark.parametrize("C", [0.1, 10.0])
def test_the_hinge_reaches_the_optimum_on_raw_powers(data, C):
    X, sign = raw_powers(*data)
    model = LinearSVC(loss="hinge", C=C, fit_intercept=False).fit(X, sign)
    w = model.coef_[0]
    reached = w @ w / 2 + C * np.maximum(1 - sign * (X @ w), 0).sum()
    assert reached == pytest.approx(least_hinge_objective(X, sign, C), rel=1e-5)


@pytest.mark.parametrize("most_columns", [0, 2048])
def test_a_hinge_fit_short_of_the_optimum_warns(most_columns, monkeypatch):
    monkeypatch.setattr(_linear_plan, "_MOST_COLUMNS_TO_FACTORISE", most_columns)
    X, sign = raw_powers(load_wine, [12, 4], 9)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = LinearSVC(loss="hinge", fit_intercept=False).fit(X, sign)
    warned = any(warning.category is ConvergenceWarning for warning in caught)
    assert warned or model.history_["loss"][-1] <= least_hinge_objective(X, sign, 1.0) * 1.00001


@pytest.mark.parametrize(("l2", "l1"), [(0.1, 0.0), (0.0, 0.1)])
def test_the_duality_gap_is_the_primal_minus_the_dual(l2, l1):
    rng = np.random.default_rng(0)
    X, y, share = rng.normal(size=(30, 4)), rng.choice([-1.0, 1.0], 30), rng.random(30)
    hinge = HingeObjective(Design(X, Scaling.none(4), l2, l1, bias=0), y, share)
    w = rng.normal(size=4)
    primal = share @ np.maximum(1 - y * (X @ w), 0) + l2 * w @ w / 2 + l1 * np.abs(w).sum()
    for a in (rng.random(30), 1.0 * (y * (X @ w) < 1)):  # the second suits every row
        pull = (share * a * y) @ X
        dual = share @ a - pull @ pull / (2 * l2) if l2 else share @ a * l1 / np.abs(pull).max()
        assert hinge.standing(w[None], a).gap == pytest.approx(primal - dual)


def test_every_hinge_solver_gives_the_same_model(monkeypatch):
    X, y = task(3000, 8)
    weight = np.random.default_rng(0).integers(0, 3, len(y))
    monkeypatch.setattr(_linear_plan, "_most_rows_for_dual", lambda *_: 0)
    coefs = []
    for steps_before_the_interior_point in (1, 1000):
        monkeypatch.setattr(_linear_plan, "_QUICK", steps_before_the_interior_point)
        coefs.append(LinearSVC(loss="hinge", tol=1e-8).fit(X, y, weight).coef_)
    assert_allclose(*coefs, atol=1e-4)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_watching_many_classes_changes_nothing(loss):
    X, y = task(400, 8, 9)
    silent, watched = (LinearSVC(loss=loss, verbose=verbose).fit(X, y) for verbose in (0, 1))
    assert_allclose(silent.coef_, watched.coef_, rtol=1e-12)
    assert_allclose(silent.history_["loss"], watched.history_["loss"], rtol=1e-12)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_tall_one_hot_table_passes_from_the_dual_to_newtons_method(loss):
    rng = np.random.default_rng(0)
    X = OneHotEncoder().fit_transform(rng.zipf(1.3, (5000, 8)) % 40)
    y = X @ rng.normal(size=X.shape[1]) + 3 * rng.logistic(size=5000) > 0
    expected = reference.LinearSVC(loss=loss, tol=1e-6, max_iter=10**6, random_state=0).fit(X, y)
    model = LinearSVC(loss=loss, tol=1e-6).fit(X, y)
    assert_allclose(model.decision_function(X), expected.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("factor", [1e-4, 50, 1e4])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_class_weights_of_any_size_act_as_c_does(loss, factor):
    X, y = load_breast_cancer(return_X_y=True)
    weighted = LinearSVC(loss=loss, C=1 / factor, class_weight={0: factor, 1: factor}).fit(X, y)
    plain = LinearSVC(loss=loss).fit(X, y)
    assert weighted.history_["loss"][-1] == pytest.approx(plain.history_["loss"][-1], rel=1e-5)


@pytest.mark.parametrize("columns", [0, slice(None)])
@pytest.mark.parametrize("seed", [2, 3, 5])
def test_an_outlier_does_not_end_the_search_early(seed, columns):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2000, 40))
    y = X[:, 0] + 3 * rng.normal(size=2000) > 0
    X[0, columns] *= 1e6
    model, without = LinearSVC().fit(X, y), reference.LinearSVC(tol=1e-9).fit(X[1:], y[1:])
    assert (2 * y[0] - 1) * without.decision_function(X[:1]) > 1  # so that it has no say
    assert_allclose(model.coef_, without.coef_, atol=1e-5)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("seed", [4, 5, 6])
def test_nor_does_a_huge_code_in_several_rows(seed, layout):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(2000, 40))
    y = X[:, 0] + 3 * rng.normal(size=2000) > 0
    X[:5, 0], y[:5] = 999_999, True
    model, without = LinearSVC().fit(layout(X), y), reference.LinearSVC(tol=1e-9).fit(X[5:], y[5:])
    assert_allclose(model.coef_, without.coef_, atol=1e-5)
