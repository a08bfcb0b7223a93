import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn import linear_model as reference
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale

from skedu.linear_model import LogisticRegression
from skedu.linear_model._guides import by_column
from skedu.linear_model._objective import (
    Design,
    Objective,
    SoftmaxObjective,
    weighted_gram,
    work_of_gram,
)
from skedu.linear_model._scaling import Scaling
from skedu.losses import LogLoss

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def optimality_error(model, X, y, l1_ratio=0.0):
    """The steepest slope of the mean objective in standard units, which is 0 at the optimum."""
    X = X.toarray() if sparse.issparse(X) else X
    residual = (model.predict_proba(X) - np.eye(y.max() + 1)[y])[:, -len(model.coef_) :]
    slope = residual.T @ (X - X.mean(0)) + (1 - l1_ratio) * model.coef_
    held = np.maximum(np.abs(slope) - l1_ratio, 0)
    slope = np.where(model.coef_ == 0, held, slope + l1_ratio * np.sign(model.coef_))
    return np.abs(np.c_[slope / np.hypot(X.std(0), 0.1), residual.sum(0)]).max() / len(y)


def task(n_rows, n_features, n_classes):
    return make_classification(
        n_rows, n_features, n_informative=6, n_classes=n_classes, random_state=0
    )


def test_a_further_newton_step_gains_nothing_on_raw_data():
    X, y = load_breast_cancer(return_X_y=True)
    model = LogisticRegression().fit(X, y)
    A, w = np.c_[X, np.ones(len(X))], np.r_[model.coef_[0], model.intercept_]
    penalised, z = np.r_[np.ones(30), 0], A @ w
    objective = np.sum(np.logaddexp(0, z) - y * z) + penalised @ w**2 / 2
    gradient = A.T @ (expit(z) - y) + penalised * w
    hessian = (A.T * (expit(z) * expit(-z))) @ A + np.diag(penalised)
    assert gradient @ np.linalg.solve(hessian, gradient) < 1e-8 * objective
    assert model.history_["loss"][-1] == pytest.approx(objective)
    assert (np.diff(model.history_["loss"]) <= 0).all()


@pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])
@pytest.mark.parametrize(
    "shape",
    [(300, 12, 2), (300, 12, 4), (15_000, 10, 2), (15_000, 10, 3), (60, 900, 2), (90, 700, 3)],
)
def test_optimum_in_mixed_units(shape, l1_ratio):
    X, y = task(*shape)
    X = (X + 3) * 10.0 ** np.random.default_rng(0).integers(-2, 3, shape[1])
    model = LogisticRegression(l1_ratio=l1_ratio).fit(X, y)
    assert optimality_error(model, X, y, l1_ratio) < 1e-4


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_optimum_on_sparse_data(l1_ratio, n_classes):
    X, y = task(800, 1500, n_classes)
    X = sparse.csr_array(X * (np.random.default_rng(0).random(X.shape) < 0.02))
    model = LogisticRegression(l1_ratio=l1_ratio).fit(X, y)
    assert optimality_error(model, X, y, l1_ratio) < 1e-4
    assert (model.coef_ == 0).mean() > 0.5 or not l1_ratio


def word_counts(n_classes):
    """Frequent words, rare ones, and phrases whose words nearly always come together."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=900)
    words = (2000 ** rng.random((900, 15))).astype(int) + y[:, None] * (rng.random((900, 15)) < 0.2)
    X = np.zeros((900, 2010))
    np.add.at(X, (np.arange(900)[:, None], words), 1)
    return sparse.csr_array(np.c_[X, X[:, 1:9] + (rng.random((900, 8)) < 0.005)]), y


@pytest.mark.parametrize("l1_ratio", [0.0, 0.5, 1.0])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("offset", [0.0, 1e6])
def test_optimum_on_word_counts(l1_ratio, n_classes, offset):
    X, y = word_counts(n_classes)
    X = sparse.hstack([X, offset + X.sum(axis=1)[:, None] % 7]).tocsr()
    model = LogisticRegression(l1_ratio=l1_ratio).fit(X, y)
    assert optimality_error(model, X, y, l1_ratio) < 1e-4


@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_word_counts_without_an_intercept_match_scikit_learn(l1_ratio):
    X, y = word_counts(2)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    options = {"C": 0.3, "l1_ratio": l1_ratio, "fit_intercept": False, "solver": "liblinear"}
    expected = reference.LogisticRegression(tol=1e-8, max_iter=9000, random_state=0, **options)
    model = LogisticRegression(**options).fit(X, y)
    assert_allclose(model.predict_proba(X), expected.fit(X, y).predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_guide_by_column_is_exact_but_for_how_centred_columns_interact(n_classes):
    X, y = word_counts(n_classes)
    X, share = X[:, 1:101], np.full(900, 1 / 900)
    design = Design(X, Scaling.none(100), 0.01, 0.0, np.inf)
    objective = Objective(design, y, share, LogLoss())
    if n_classes > 2:
        objective = SoftmaxObjective(design, y, share, n_classes)
    V, R = np.random.default_rng(0).normal(0, 0.3, (2, objective.n_outputs, 101))
    point, X = objective.at(V), X.toarray()
    for k, step in enumerate(by_column(objective, point)(R)):
        curvature = objective.curvature(point, k)
        mean = np.r_[np.average(X, 0, curvature), 1]
        spread = np.r_[curvature @ (X - mean[:-1]) ** 2 + 0.01, 0]
        H = np.diag(spread) + curvature.sum() * np.outer(mean, mean)
        assert_allclose(H @ step, R[k], atol=1e-4)


def test_many_separable_classes_without_a_penalty():
    X, y = load_digits(return_X_y=True)
    assert LogisticRegression(penalty=None).fit(X, y).history_["loss"][-1] < 1e-8 * len(y)


def test_raw_digits():
    X, y = load_digits(return_X_y=True)
    assert optimality_error(LogisticRegression().fit(X, y), X, y) < 1e-6


@pytest.mark.parametrize("solver", ["auto", "gd"])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "options", [{"C": 0.1}, {"fit_intercept": False}, {"class_weight": "balanced"}]
)
def test_same_model_as_scikit_learn(solver, n_classes, options):
    X, y = task(200, 10, n_classes)
    weight = np.random.default_rng(0).uniform(0, 3, 200) * (1 + y)
    expected = reference.LogisticRegression(solver="newton-cg", tol=1e-10, **options)
    expected.fit(X, y, weight)
    model = LogisticRegression(solver=solver, tol=1e-8, max_iter=9000, **options).fit(X, y, weight)
    assert_allclose(model.coef_, expected.coef_, atol=1e-4)
    assert_allclose(model.intercept_, expected.intercept_, atol=1e-4)
    assert_allclose(model.predict_log_proba(X), expected.predict_log_proba(X), atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_derivatives_of_the_objective_match_differences(n_classes):
    X, y = task(40, 9, n_classes)
    design, share = Design(X, Scaling.none(9), 0.3, 0.0, np.inf), np.linspace(0, 0.05, 40)
    objective = Objective(design, y, share, LogLoss())
    if n_classes > 2:
        objective = SoftmaxObjective(design, y, share, n_classes)
    V, D = np.random.default_rng(0).normal(size=(2, objective.n_outputs, 10))
    here, ahead, behind = (objective.at(V + t * D) for t in (0, 1e-6, -1e-6))
    assert np.vdot(here.gradient, D) == pytest.approx((ahead.value - behind.value) / 2e-6)
    turn = (ahead.gradient - behind.gradient) / 2e-6
    assert_allclose(objective.hessian_times(here, D), turn, atol=1e-7)
    assert_allclose(objective.hessian(here) @ D.ravel(), turn.ravel(), atol=1e-7)


@pytest.mark.parametrize("n_factors", [1, 3])
def test_the_hessian_of_sparse_rows_is_the_dense_product(n_factors):
    rng = np.random.default_rng(0)
    X = sparse.random_array((30_000, 150), density=0.07, format="csr", rng=rng)
    A = Scaling.none(150).apply(X, bias=1.0)[0]  # whose indices are not sorted
    weight, factors = rng.integers(3, size=30_000) / 2, rng.random((n_factors, 30_000))
    assert np.argmin(work_of_gram(A, n_factors)) == 1
    G = np.hstack([factor[:, None] * A.toarray() for factor in np.sqrt(weight) * factors])
    assert_allclose(weighted_gram(A, weight, factors), G.T @ G)


def test_a_given_rate_makes_the_lectures_steps():
    X, y = task(50, 8, 2)
    w, b = np.zeros(8), 0.0
    for _ in range(7):
        error = expit(X @ w + b) - y
        w, b = w - 0.3 * (X.T @ error + w) / 50, b - 0.3 * error.mean()
    with pytest.warns(ConvergenceWarning):
        model = LogisticRegression(solver="gd", eta0=0.3, max_iter=7).fit(X, y)
    assert_allclose(np.r_[model.coef_[0], model.intercept_], np.r_[w, b])
    with pytest.raises(ValueError, match="diverged with eta0"):
        LogisticRegression(solver="gd", eta0=1e6).fit(X, y)


def test_ways_to_give_the_penalty():
    X, y = task(100, 8, 2)

    def coef(*arguments, **options):
        return LogisticRegression(*arguments, **options).fit(X, y).coef_

    assert_allclose(coef(C=4), coef(alpha=0.25))
    assert_allclose(coef("l1"), coef(l1_ratio=1))
    assert_allclose(coef(None), coef(C=np.inf))
    with pytest.raises(ValueError, match="not both"):
        coef(C=1, alpha=1)


@pytest.mark.parametrize(("unit", "origin"), [(1e-150, 0), (1e150, 0), (1, 1.7e9)])
def test_without_a_penalty_units_and_duplicates_change_nothing(unit, origin):
    X, y = task(200, 8, 3)
    X = np.c_[X, X[:, 0], np.ones(200)].round(2) * 100
    expected = LogisticRegression(None).fit(X, y).predict_proba(X)
    X = X * unit + origin
    assert_allclose(LogisticRegression(None).fit(X, y).predict_proba(X), expected, atol=1e-4)


def test_separable_classes_without_a_penalty():
    X, y = load_iris(return_X_y=True)
    model = LogisticRegression(C=np.inf).fit(X, y == 0)
    assert model.score(X, y == 0) == 1
    assert np.isfinite(model.predict_log_proba(X * 1e6)).all()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_agree_with_predict_at_tiny_scores(n_classes):
    X, y = task(90, 8, n_classes)
    model = LogisticRegression(fit_intercept=False).fit(X, y)
    assert_array_equal(model.predict_proba(X * 1e-30).argmax(1), model.predict(X * 1e-30))


def test_warm_start_and_sparsify():
    X, y = load_iris(return_X_y=True)
    X = scale(X)
    model = LogisticRegression(warm_start=True, l1_ratio=1).fit(X, y)
    expected = model.predict_proba(X)
    assert sparse.issparse(model.sparsify().coef_)
    assert_allclose(model.predict_proba(X), expected)
    assert model.fit(X, y).n_iter_ == 1
    with pytest.raises(ValueError, match="warm_start"):
        model.fit(X[:, :2], y)


@pytest.mark.parametrize("share", [0, 0.01, 0.3, 0.7])
@pytest.mark.parametrize("code", [1e4, 1e6, 1e9])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_code_for_unknown_does_not_hide_the_rest_of_its_column(share, code, form):
    """The coded rows are all of the class that the column points to, and so cost nothing."""
    rng = np.random.default_rng(3)
    X = rng.normal(size=(2000, 40)) * (rng.random((2000, 40)) < 0.2)
    y = 3 * X[:, 0] + rng.normal(size=2000) > 0
    coded = rng.random(2000) < share
    coded[0] = True
    X[coded, 0], y[coded] = code, True
    expected = reference.LogisticRegression(tol=1e-10).fit(X[~coded], y[~coded])
    assert_allclose(LogisticRegression().fit(form(X), y).coef_, expected.coef_, atol=0.01)
