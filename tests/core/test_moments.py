import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from skedu._core.moments import column_moments

layouts = pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csr_array])


@layouts
@pytest.mark.parametrize("unit", [1e-300, 1e-160, 1.0, 1e160, 1e300])
def test_weights_count_as_copies_in_any_unit(layout, unit):
    rng = np.random.default_rng(0)
    X, counts = rng.poisson(1.0, (50, 4)) - [0.0, 0, 1, 9], rng.integers(0, 4, 50)
    moments = column_moments(layout(X * unit), 1e-9 * counts)
    assert_allclose(moments.mean / unit, X.repeat(counts, 0).mean(0), rtol=1e-12)
    assert_allclose(moments.std / unit, X.repeat(counts, 0).std(0), rtol=1e-12)


@layouts
def test_offsets_outliers_and_constant_columns(layout):
    X = np.c_[1.7e15 + np.arange(4000.0), np.full(4000, 0.3), np.zeros(4000), np.ones(4000)]
    X[::2, 1] = 0.1 + 0.2
    X[0, 3] = 1e9
    moments = column_moments(layout(X))
    assert_allclose(moments.std, [np.arange(4000).std(), 0, 0, X[:, 3].std()], rtol=1e-12)
    assert_array_equal(moments.constant, [False, True, True, False])
    assert_array_equal(moments.scale[1:3], 1)


def test_float32_in_several_blocks_is_summed_as_float64():
    X = np.random.default_rng(0).normal(1000, 1, (30_000, 80)).astype(np.float32)
    moments = column_moments(X)
    assert_allclose(moments.mean, X.mean(0, dtype=float), rtol=1e-13)
    assert_allclose(moments.std, X.std(0, dtype=float), rtol=1e-11)


@layouts
def test_gaps_and_infinities_show_in_their_own_column(layout):
    moments = column_moments(layout(np.array([[1, 1, 1], [np.nan, np.inf, 3]])))
    assert_array_equal(np.isfinite(moments.mean), [False, False, True])
