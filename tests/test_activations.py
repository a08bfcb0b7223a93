import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from skedu.activations import ACTIVATIONS, activate, activation_derivative, softmax

Z = np.array([-1e4, -30, -2.5, -0.1, 0.3, 1.7, 30, 1e4])
TRUTH = {
    "identity": Z,
    "step": Z >= 0,
    "sigmoid": special.expit(Z),
    "logistic": special.expit(Z),
    "tanh": 2 * special.expit(2 * Z) - 1,
    "relu": Z.clip(0),
}
every_activation = pytest.mark.parametrize("name", ACTIVATIONS)


@every_activation
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_values_on_arrays_in_place_and_in_kernels(name, dtype):
    function, _, code = ACTIVATIONS[name]
    z = Z.astype(dtype)
    assert function(z).dtype == dtype
    assert_allclose(function(z), TRUTH[name], rtol=1e-6)
    assert function(z, out=z) is z
    assert_allclose(z, TRUTH[name], rtol=1e-6)
    assert_allclose([activate(code, one) for one in Z], TRUTH[name], rtol=1e-12)


@every_activation
def test_derivative_from_the_output_matches_differences(name):
    activation = ACTIVATIONS[name]
    output = activation.function(Z)
    slope = (activation.function(Z + 1e-5) - activation.function(Z - 1e-5)) / 2e-5
    assert_allclose(activation.derivative(output), slope, atol=1e-6)
    assert_allclose([activation_derivative(activation.code, a) for a in output], slope, atol=1e-6)
    for gradient in (np.full(8, 3.0), np.full(16, 3.0)[::2]):
        activation.backward(output, gradient)
        assert_allclose(gradient, 3 * slope, atol=1e-5)


def test_step_is_one_at_zero():
    assert ACTIVATIONS["step"].function(0.0) == activate(ACTIVATIONS["step"].code, 0.0) == 1


def test_softmax_of_extreme_scores():
    z = np.array([[1e300, 0, -1e300], [1, 2, 3]])
    assert_allclose(softmax(z), special.softmax(z, axis=1))
    assert_array_equal(softmax(z.T, axis=0), softmax(z).T)
