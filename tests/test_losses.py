import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from skedu import losses
from skedu.activations import ACTIVATIONS

Z = np.random.default_rng(0).normal(0, 2, 60)
NUMBERS, BITS = Z[::-1] / 2, np.arange(60.0) % 2
SIGNS, ERROR = 2 * BITS - 1, np.abs(Z - NUMBERS)
MARGIN, P = SIGNS * Z, special.expit(Z)
CASES = [
    (losses.SquaredError(), NUMBERS, ERROR**2 / 2),
    (losses.AbsoluteError(), NUMBERS, ERROR),
    (losses.Huber(0.7), NUMBERS, special.huber(0.7, ERROR)),
    (losses.Quantile(0.9), NUMBERS, np.where(Z < NUMBERS, 0.9, 0.1) * ERROR),
    (losses.EpsilonInsensitive(0.5), NUMBERS, (ERROR - 0.5).clip(0)),
    (losses.SquaredEpsilonInsensitive(0.5), NUMBERS, (ERROR - 0.5).clip(0) ** 2),
    (losses.LogLoss(), BITS, -np.log(np.where(BITS, P, 1 - P))),
    (losses.Hinge(), SIGNS, (1 - MARGIN).clip(0)),
    (losses.Hinge(0.0), SIGNS, (-MARGIN).clip(0)),
    (losses.SquaredHinge(), SIGNS, (1 - MARGIN).clip(0) ** 2),
    (losses.ModifiedHuber(), SIGNS, np.where(MARGIN < -1, -4 * MARGIN, (1 - MARGIN).clip(0) ** 2)),
    (losses.Exponential(), SIGNS, np.exp(-MARGIN)),
]


def slope(function, y, z, direction=1.0):
    return (function(y, z + 1e-6 * direction) - function(y, z - 1e-6 * direction)) / 2e-6


@pytest.mark.parametrize(("loss", "y", "expected"), CASES, ids=[repr(case[0]) for case in CASES])
def test_value_derivative_and_curvature(loss, y, expected):
    assert_allclose(loss.value(y, Z), expected)
    assert_allclose(loss.derivative(y, Z), slope(loss.value, y, Z), atol=1e-6)
    if hasattr(loss, "curvature"):
        assert_allclose(loss.curvature(y, Z), slope(loss.derivative, y, Z), atol=1e-6)
    compiled = [losses.value_and_derivative(loss, *row) for row in zip(y, Z, strict=True)]
    assert_allclose(compiled, np.c_[expected, loss.derivative(y, Z)])


def test_squashed_error():
    loss = losses.SquashedError(ACTIVATIONS["sigmoid"].code)
    for y, z, p in zip(BITS, Z, P, strict=True):
        expected = (p - y) ** 2 / 2, slope(loss.value, y, z)
        assert_allclose(losses.value_and_derivative(loss, y, z), expected, atol=1e-8)


def test_softmax_log_loss():
    loss, z, y = losses.SoftmaxLogLoss(), Z.reshape(20, 3), np.arange(20) % 3
    assert_allclose(loss.value(y, z), -special.log_softmax(z, axis=1)[np.arange(20), y])
    for k, direction in enumerate(np.eye(3)):
        assert_allclose(loss.derivative(y, z)[:, k], slope(loss.value, y, z, direction), atol=1e-8)
        bend = slope(loss.derivative, y, z, direction)
        assert_allclose(loss.curvature(y, z)[:, k], bend[:, k], atol=1e-8)


def test_log_losses_of_extreme_scores():
    y, z = np.array([0, 1, 1]), np.array([1e300, 1e300, 50])
    assert_allclose(losses.LogLoss().value(y, z), [1e300, 0, np.exp(-50)])
    assert_allclose(losses.LogLoss().curvature(y, z), [0, 0, np.exp(-50)])
    assert_allclose(losses.SoftmaxLogLoss().value(y, np.c_[0 * z, z]), [1e300, 0, 0], atol=1e-20)
