import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special

from skedu.linear_model import LogisticRegression, Ridge

layouts = pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csr_array])


@layouts
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("n_classes", [2, 12])
def test_many_rows_are_scored_by_the_formula(layout, dtype, n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 30)).astype(dtype)
    model = LogisticRegression().fit(X[:240], np.arange(240) % n_classes)
    if n_classes > 2:  # two classes always tie
        model.coef_[5], model.intercept_[5] = model.coef_[2], model.intercept_[2]
    z = X.astype(float) @ model.coef_.T + model.intercept_
    found = model.decision_function(layout(X)).reshape(z.shape)
    assert_allclose(found, z, atol=1e-12)

    z, found = (np.c_[np.zeros(len(X)), s] if n_classes == 2 else s for s in (z, found))
    p = model.predict_proba(layout(X))
    assert p.flags.c_contiguous
    assert_allclose(p, special.softmax(z, axis=1))
    assert_allclose(model.predict_log_proba(layout(X)), special.log_softmax(z, axis=1), atol=1e-12)
    assert_array_equal(model.predict(layout(X)), found.argmax(axis=1))
    assert_array_equal(p.argmax(axis=1), found.argmax(axis=1))


@layouts
def test_several_targets_and_a_gap_in_a_late_block(layout):
    X = np.random.default_rng(0).normal(size=(40_000, 30))
    model = Ridge().fit(X[:100], X[:100, :7])
    assert_allclose(model.predict(layout(X)), X @ model.coef_.T + model.intercept_, atol=1e-12)
    X[-1, 4] = np.nan
    with pytest.raises(ValueError, match=r"NaN: column 4"):
        model.predict(layout(X))


@pytest.mark.parametrize("dtype", [bool, np.int64, np.float32, np.longdouble])
def test_sparse_rows_of_any_type_and_order(dtype):
    rng = np.random.default_rng(0)
    columns, starts = rng.integers(30, size=20_000), np.arange(0, 20_001, 5)  # with repeats
    X = sparse.csr_array((np.ones(20_000, dtype), columns, starts), shape=(4000, 30))
    model = LogisticRegression().fit(rng.normal(size=(60, 30)), np.arange(60) % 3)
    found = model.decision_function(X)
    assert found.dtype == np.float64
    assert_allclose(found, model.coef_.T[columns].reshape(4000, 5, 3).sum(1) + model.intercept_)
    assert_array_equal(X.indices, columns)


@layouts
def test_scores_that_overflow_are_refused(layout):
    model = LogisticRegression().fit(np.eye(3), [0, 1, 2])
    model.coef_ *= 1e10
    X = np.ones((5000, 3))
    X[-1, 1] = 1e305
    with pytest.raises(ValueError, match="overflows"):
        model.decision_function(layout(X))
