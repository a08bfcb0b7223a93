import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skedu._core.holdout import split_for_validation


@pytest.mark.parametrize("seed", range(20))
def test_every_class_gives_its_share_and_keeps_a_row(seed):
    rng = np.random.default_rng(seed)
    codes = rng.choice(6, size=rng.integers(8, 200), p=[0.6, 0.3, 0, 0.07, 0.02, 0.01])
    fraction = rng.uniform(0.01, 0.99)
    train, held = split_for_validation(len(codes), fraction, rng, codes)
    assert_array_equal(np.sort(np.r_[train, held]), np.arange(len(codes)))
    assert len(held) >= 1
    assert set(codes[train]) == set(codes)
    share = fraction * np.bincount(codes, minlength=6)
    assert np.abs(np.bincount(codes[held], minlength=6) - share).max() <= 1


def test_rows_are_drawn_at_random_by_the_seed():
    first, again, other = (
        split_for_validation(100, 0.1, np.random.RandomState(seed))[1] for seed in (0, 0, 1)
    )
    assert len(first) == 10
    assert_array_equal(first, again)
    assert set(first) != set(other)


def test_no_row_to_spare():
    with pytest.raises(ValueError, match="Early stopping needs rows"):
        split_for_validation(2, 0.5, np.random.RandomState(0), np.array([0, 1]))
