"""The ranks and levels that stand in for X, against `np.unique`."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from skedu.tree._table import read_columns


def awkward_columns(seed, n_rows=500):
    """Among them are neighbouring floats, which differ only in the bits that the sort borrows."""
    rng = np.random.default_rng(seed)
    X = np.c_[
        rng.normal(size=n_rows),
        rng.integers(-3, 3, n_rows),
        1 + rng.integers(0, 2000, n_rows) * 2.0**-52,
        -1e300 * (1 + rng.integers(0, 50, n_rows) * 2.0**-52),
        rng.choice([-0.0, 0.0, 5e-324, -5e-324, 1.79e308, -1.79e308], n_rows),
    ]
    X[rng.random(X.shape) < 0.1 * (seed % 2)] = np.nan
    X[rng.random(X.shape) < 0.3] = 0
    return X


def read(X, max_bins=None):
    return read_columns(X, np.ones(X.shape[0]), np.zeros(X.shape[1], bool), max_bins, "best")


@pytest.mark.parametrize("seed", range(4))
def test_ranks_are_positions_among_the_distinct_values(seed):
    X = awkward_columns(seed)
    table, _ = read(X)
    for j, x in enumerate(X.T):
        levels = np.unique(x[~np.isnan(x)])
        assert_array_equal(table.columns[j], levels.searchsorted(x))
        assert_array_equal(table.low[table.first_levels[j] :][: int(table.gaps[j])], levels)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("max_bins", [None, 7])
def test_sparse_columns_get_the_dense_ranks(seed, max_bins):
    X = awkward_columns(seed)
    (dense, _), (_, stored) = read(X, max_bins), read(sparse.csr_array(X), max_bins)
    for j, ranks in enumerate(dense.columns):
        found, own = np.full(len(X), stored.zeros[j]), slice(*stored.pointers[j : j + 2])
        found[stored.rows[own]] = stored.entries[own]
        assert_array_equal(found, ranks)


@pytest.mark.parametrize("max_bins", [2, 255, 256])
def test_bins_are_ordered_ranges_of_nearly_equal_size(max_bins):
    x = np.random.default_rng(0).normal(size=5000)
    table, _ = read(np.r_[x, np.nan][:, None], max_bins)
    *ranks, gap = table.columns[0]
    assert gap == max_bins
    assert np.ptp(np.bincount(ranks)) <= 1
    assert ((table.low[ranks] <= x) & (x <= table.high[ranks])).all()
    assert (table.high[:-1] < table.low[1:]).all()
