"""The loops over time of the recurrent layers. Arrays have shape (steps, rows, width).

``d_name`` is the derivative of the loss with respect to ``name``. Constants are float32, which
they fit exactly, because a Python number would turn float32 arithmetic into float64.

Going back, `carried` is the gradient that step t + 1 sends to ``h[t]``: its ``d_z`` times the
`transposed` weights of the state.
"""

import numpy as np

from skedu._core.jit import jit

_HALF, _ONE = np.float32(0.5), np.float32(1)
#: A gradient this small has vanished. Smaller ones would be subnormal, which is very slow.
_VANISHED = np.float32(2.0**-100)


@jit(fast_sums=True)
def plain_forward(joined: np.ndarray, weights: np.ndarray, hidden: np.ndarray) -> None:
    """``h[t] = tanh(joined[t] @ weights)``, which also goes into ``joined[t + 1]``."""
    for t in range(len(hidden)):
        np.dot(joined[t], weights, hidden[t])
        _squash(hidden[t], 0)  # no sigmoids: all tanh
        _pass_on(hidden[t], joined[t + 1])


@jit(fast_sums=True)
def plain_backward(
    hidden: np.ndarray,
    transposed: np.ndarray,
    carried: np.ndarray,
    d_hidden: np.ndarray,
    d_z: np.ndarray,
) -> None:
    """Each step back multiplies the gradient by tanh' and the weights, so it tends to vanish."""
    for t in range(len(hidden) - 1, -1, -1):
        _receive(carried, d_hidden[t])
        for row in range(hidden.shape[1]):
            for j in range(hidden.shape[2]):
                h = hidden[t, row, j]
                d_z[t, row, j] = d_hidden[t, row, j] * (_ONE - h * h)
        np.dot(d_z[t], transposed, carried)


@jit(fast_sums=True)
def lstm_forward(
    joined: np.ndarray,
    weights: np.ndarray,
    gates: np.ndarray,
    cells: np.ndarray,
    hidden: np.ndarray,
) -> None:
    """Run the LSTM's equations; ``cells[t]`` is the cell before step t."""
    n_steps, n_rows, n_units = hidden.shape
    for t in range(n_steps):
        np.dot(joined[t], weights, gates[t])
        _squash(gates[t], 3 * n_units)
        for row in range(n_rows):
            i, f, o, g = _quarters(gates[t, row])
            for j in range(n_units):
                cell = f[j] * cells[t, row, j] + i[j] * g[j]
                cells[t + 1, row, j] = cell
                hidden[t, row, j] = o[j] * _tanh(cell)
        _pass_on(hidden[t], joined[t + 1])


@jit(fast_sums=True)
def lstm_backward(
    gates: np.ndarray,
    cells: np.ndarray,
    transposed: np.ndarray,
    carried: np.ndarray,
    d_cell: np.ndarray,
    d_hidden: np.ndarray,
    d_z: np.ndarray,
) -> None:
    """Each step back multiplies `d_cell` by the forget gate alone, so near 1 it survives."""
    n_steps, n_rows, n_units = d_hidden.shape
    for t in range(n_steps - 1, -1, -1):
        _receive(carried, d_hidden[t])
        for row in range(n_rows):
            i, f, o, g = _quarters(gates[t, row])
            d_i, d_f, d_o, d_g = _quarters(d_z[t, row])
            # Several short loops, because one that writes many arrays is not vectorised.
            for j in range(n_units):
                d_h, shown = d_hidden[t, row, j], _tanh(cells[t + 1, row, j])
                d_cell[row, j] += d_h * o[j] * (_ONE - shown * shown)
                d_o[j] = d_h * shown * o[j] * (_ONE - o[j])
            for j in range(n_units):
                d_i[j] = d_cell[row, j] * g[j] * i[j] * (_ONE - i[j])
                d_g[j] = d_cell[row, j] * i[j] * (_ONE - g[j] * g[j])
            for j in range(n_units):
                d_f[j] = d_cell[row, j] * cells[t, row, j] * f[j] * (_ONE - f[j])
                d_cell[row, j] = _unless_vanished(d_cell[row, j] * f[j])
        np.dot(d_z[t], transposed, carried)


@jit
def _quarters(values: np.ndarray) -> tuple[np.ndarray, ...]:
    n = len(values) // 4
    return values[:n], values[n : 2 * n], values[2 * n : 3 * n], values[3 * n :]


@jit
def _pass_on(hidden: np.ndarray, joined: np.ndarray) -> None:
    """Put the state between the next step's input and its constant 1."""
    for row in range(len(hidden)):
        state = joined[row, -1 - hidden.shape[1] :]
        for j in range(hidden.shape[1]):
            state[j] = hidden[row, j]


@jit
def _receive(carried: np.ndarray, d_hidden: np.ndarray) -> None:
    """Add the gradient that comes back from the next step to the one from the layer above."""
    for row in range(len(carried)):
        for j in range(carried.shape[1]):
            d_hidden[row, j] += _unless_vanished(carried[row, j])


@jit
def _unless_vanished(gradient: float) -> float:
    return gradient - gradient if abs(gradient) < _VANISHED else gradient


@jit(fast_sums=True)
def _squash(z: np.ndarray, n_sigmoids: int) -> None:
    """Apply the sigmoid, ``(1 + tanh(z / 2)) / 2``, to the first columns and tanh to the rest."""
    for row in range(len(z)):
        for j in range(z.shape[1]):
            k = _HALF if j < n_sigmoids else _ONE
            z[row, j] = (_ONE - k) + k * _tanh(k * z[row, j])


# Lambert's continued fraction for tanh(x / 8), cut after seven terms, as two polynomials in x**2.
# Dividing both by 2**17 keeps their eighth powers within float32.
_P0, _P1, _P2, _P3 = (np.float32(c / 2**20 / 64**k) for k, c in enumerate([135135, 17325, 378, 1]))
_Q0, _Q1, _Q2, _Q3 = (
    np.float32(c / 2**17 / 64**k) for k, c in enumerate([135135, 62370, 3150, 28])
)
_SATURATED = np.float32(20)


@jit(fast_sums=True)
def _tanh(x: float) -> float:
    """tanh to float64's precision, by arithmetic alone, which Numba can vectorise."""
    x = _clip(x, _SATURATED)
    square = x * x
    p = x * (_P0 + square * (_P1 + square * (_P2 + square * _P3)))
    q = _Q0 + square * (_Q1 + square * (_Q2 + square * _Q3))
    for _ in range(3):  # if tanh(a) = p / q, then tanh(2 a) = 2 p q / (p**2 + q**2)
        p, q = (p + p) * q, p * p + q * q
    return _clip(p / q, _ONE)


@jit
def _clip(x: float, limit: float) -> float:
    x = limit if x > limit else x
    return -limit if x < -limit else x
