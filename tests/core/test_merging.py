import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from skedu._core.merging import merge_equal_rows


@pytest.mark.parametrize("convert", [np.asarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("seed", range(10))
def test_merging_agrees_with_sorting_tuples(seed, convert):
    rng = np.random.default_rng(seed)
    n_rows = rng.integers(1, 200)
    X = rng.choice([-1.0, -0.0, 0.0, 2.0, np.nan], (n_rows, rng.integers(1, 4)))
    y, weight = rng.integers(0, 2, n_rows), rng.integers(0, 3, n_rows).astype(float)
    weight[0] = 0.5
    content = [(*np.nan_to_num(row, nan=99), label) for row, label in zip(X, y, strict=True)]
    distinct = sorted({content[i] for i in np.flatnonzero(weight)})
    group = np.array([distinct.index(c) if w else -1 for c, w in zip(content, weight, strict=True)])

    merged = merge_equal_rows(convert(X), y, weight)
    assert_array_equal(merged.group, group)
    members = [np.flatnonzero(group == g) for g in range(len(distinct))]
    assert_array_equal(merged.first, [rows[0] for rows in members])
    assert_array_equal(merged.copies, [len(rows) for rows in members])
    assert_allclose(merged.weight, [weight[rows].sum() for rows in members])
    assert_allclose(merged.total(weight), merged.weight)


@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, np.uint8, sparse.csr_array])
def test_many_rows_agree_with_numpys_unique(convert):
    table = np.random.default_rng(0).integers(0, [9, 2, 1, 30, 4, 3, 2], (20_000, 7)).astype(float)
    _, first, group = np.unique(table, axis=0, return_index=True, return_inverse=True)
    merged = merge_equal_rows(convert(table[:, :5]), table[:, 5:], np.ones(len(table)))
    assert_array_equal(merged.first, first)
    assert_array_equal(merged.group, group)
