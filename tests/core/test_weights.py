import numpy as np
import pytest
from numpy.testing import assert_allclose

from skedu._core.weights import as_draws, check_sample_weight, class_weights


@pytest.mark.parametrize(
    ("weight", "message"),
    [
        ([1, -1], "Negative"),
        ([0, 0], "zero"),
        ([1, np.nan], "NaN"),
        ([1], "shape"),
        (["a", "b"], "numbers"),
    ],
)
def test_bad_weights_are_named(weight, message):
    with pytest.raises(ValueError, match=message):
        check_sample_weight(weight, 2)


def test_balanced_classes_have_equal_totals():
    codes, weight = np.array([0, 0, 0, 2]), np.array([1, 2, 3, 2.0])
    assert_allclose(class_weights("balanced", np.arange(3), codes, weight), [4 / 6, 1, 2])


def test_a_misspelt_class_is_refused_but_one_absent_from_a_fold_is_not():
    task = np.array(["a", "b"]), np.array([0, 1]), np.ones(2)
    assert_allclose(class_weights({"a": 2, "b": 3, "c": 4}, *task), [2, 3])
    with pytest.raises(ValueError, match=r"names \['A'\]"):
        class_weights({"A": 2}, *task)


def test_small_whole_weights_are_counts_and_others_relative():
    assert_allclose(as_draws(np.array([0, 1, 4.0])), [0, 1, 4])
    for unit in (1e-6, 1000):
        assert_allclose(as_draws(unit * np.array([0, 1, 3.0])), [0, 0.5, 1.5])
