import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone

from skedu.linear_model import LinearRegression, LogisticRegression, Ridge, SGDClassifier
from skedu.svm import LinearSVC

MODELS = [LinearRegression(), Ridge(), LogisticRegression(warm_start=True), LinearSVC()]


@pytest.mark.parametrize("model", [*MODELS, SGDClassifier(random_state=0)], ids=repr)
def test_hashing_into_many_columns_changes_nothing(model):
    rng = np.random.default_rng(0)
    X = sparse.random_array((200, 30), density=0.1, format="csr", rng=rng)
    hashed = sparse.csr_array((X.data, 7 + 2000 * X.indices, X.indptr), shape=(200, 60_000))
    y = 1 * (X @ rng.normal(size=30) > 0)
    expected = clone(model).fit(X.toarray(), y).coef_
    model = clone(model).fit(hashed, y).fit(hashed, y)
    assert_allclose(model.coef_[..., 7::2000], expected, atol=1e-4)
    assert np.count_nonzero(model.coef_) == expected.size

    hashed.data[0] = np.nan
    for method in (lambda: model.fit(hashed, y), lambda: model.predict(hashed)):
        with pytest.raises(ValueError, match=f"column {hashed.indices[0]} has missing"):
            method()
