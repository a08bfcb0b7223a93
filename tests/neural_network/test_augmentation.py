"""The shipped augmentations, and what a network hands to one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, sparse

from skedu.neural_network import CNNClassifier, LSTMRegressor, MLPRegressor
from skedu.neural_network.augmentation import GaussianNoise, RandomFlip, RandomShift
from tests.neural_network.helpers import every_network, output, short_runs, small, task

pytestmark = short_runs
IMAGE = np.arange(40.0).reshape(4, 5, 2)


def distinct(images):
    return {np.ascontiguousarray(image).tobytes() for image in images}


def test_shifts_are_all_the_small_moves():
    moves = [(down, right, 0) for down in (-1, 0, 1) for right in (-1, 0, 1)]
    expected = distinct(ndimage.shift(IMAGE, move, order=0, mode="nearest") for move in moves)
    batch = np.tile(IMAGE, (200, 1, 1, 1))
    assert distinct(RandomShift(1)(batch, 0)) == expected
    assert distinct(RandomShift(1, IMAGE.shape)(batch.reshape(200, -1), 0)) == expected


def test_flips_are_the_chosen_mirrors():
    batch = np.tile(IMAGE, (50, 1, 1, 1))
    assert distinct(RandomFlip()(batch, 0)) == distinct([IMAGE, IMAGE[:, ::-1]])
    assert distinct(RandomFlip(False, True)(batch, 0)) == distinct([IMAGE, IMAGE[::-1]])
    assert distinct(RandomFlip()(batch[:, 0], 0)) == distinct([IMAGE[0], IMAGE[0, ::-1]])
    assert (batch == IMAGE).all()


def test_noise_has_a_size_for_each_channel():
    noisy = GaussianNoise([0.1, 30])(np.full((5000, 2), 1e9), 0)
    assert_allclose(noisy.std(axis=0), [0.1, 30], rtol=0.05)
    with pytest.raises(ValueError, match="2 of them"):
        GaussianNoise([1, 2, 3])(noisy, 0)


@every_network
def test_augment_sees_copies_in_the_callers_units(cls):
    model, seen = small(cls), []
    X, y = task(model)
    X = X + 1000

    def spy(batch, rng):
        seen.append(batch.copy())
        batch.fill(0)
        return seen[-1]

    expected = output(model.fit(X, y), X)
    assert_array_equal(output(model.set_params(augment=[spy, lambda X: X]).fit(X, y), X), expected)
    assert distinct(np.concatenate(seen)) == distinct(X)
    assert sum(map(len, seen)) == 3 * len(X)


def test_augment_never_sees_padding_or_a_sparse_matrix():
    seen = []

    def spy(batch):
        seen.extend(batch)
        return batch

    X = [np.arange(1.0, length)[:, None] for length in (3, 5, 5, 9)]
    small(LSTMRegressor, augment=spy).fit(X, np.arange(4))
    assert distinct(seen) == distinct(X)
    seen.clear()
    small(MLPRegressor, augment=spy).fit(sparse.eye_array(30), np.arange(30))
    assert distinct(seen) == distinct(np.eye(30))


def test_flips_teach_what_the_data_does_not_show():
    rng = np.random.default_rng(0)
    X, y = rng.normal(0, 0.1, (120, 6, 6)), np.arange(120) % 2
    X[y == 0, :3, 0] = X[y == 1, 3:, 0] = 1  # a bar at the top or the bottom, always on the left
    model = CNNClassifier(augment=RandomFlip(), max_iter=10, random_state=0).fit(X, y)
    assert model.predict_proba(X[:, :, ::-1])[np.arange(120), y].min() > 0.9
