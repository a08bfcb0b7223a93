import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from skedu._core.features import as_matrix


@pytest.mark.parametrize("columns", [[0, 2, 1, 2], [2, 0, 1, 2], [0, 2, 2, 1], [0, 2, 1, 1]])
def test_sparse_rows_come_back_sorted_and_summed_whatever_scipy_remembers(columns):
    X = sparse.csr_array(([1.0, 2, 3, 4], [0, 1, 0, 1], [0, 0, 2, 2, 4, 4]), shape=(5, 3))
    assert X.has_canonical_format
    X.indices[:] = columns
    found, expected = as_matrix("test", X, sparse_format="csr"), sparse.csr_array(X.toarray())
    assert_array_equal(found.indices, expected.indices)
    assert_array_equal(found.data, expected.data)
    assert_array_equal(X.indices, columns)
    assert np.shares_memory(found.data, X.data) == (columns == [0, 2, 1, 2])


def test_a_sparse_matrix_may_store_nothing():
    assert as_matrix("test", sparse.csc_array((2, 3)), sparse_format="csc").shape == (2, 3)


def test_sparse_integers_are_summed_as_floats_and_the_callers_stay_as_they_are():
    X = sparse.csr_array((np.array([100, 3, 100], np.int8), [1, 0, 1], [0, 3]), shape=(1, 2))
    assert_array_equal(as_matrix("test", X, sparse_format="csr").toarray(), [[3, 200]])
    assert_array_equal(X.indices, [1, 0, 1])
