"""The one call of `cvxopt.solvers.qp`, for programs of the form

    minimise  x'Px / 2 + q'x   subject to   Ax = b   and   lower <= x[:n] <= upper.

cvxopt is an interior-point method that spends its time on one linear system an iteration. Given
dense matrices it cannot see that the bounds only add to the diagonal of P, so it gets functions
and a `kktsolver` instead.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from cvxopt import matrix, solvers

from skedu._core.jit import jit

Vector = np.ndarray


class Matrices(Protocol):
    """P and A, in a form that makes products and solves cheap."""

    def p_times(self, x: Vector) -> Vector: ...
    def a_times(self, x: Vector) -> Vector: ...
    def a_transposed_times(self, y: Vector) -> Vector: ...

    def factor(self, diagonal: Vector) -> Callable[[Vector, Vector], None]:
        """A function that solves ``[[P + diagonal, A'], [A, 0]]`` for (x, y), in place.

        Raises ArithmeticError if the system is singular, which cvxopt reports as its status.
        """


class Iterate(NamedTuple):
    """Where cvxopt stands. `distance` and `pressure` list the lower bounds, then the upper ones."""

    x: Vector
    #: The multipliers of the equalities.
    y: Vector
    #: The distance to each bound, which cvxopt calls its slack s.
    distance: Vector
    #: The multiplier of each bound: how hard the objective pushes against it.
    pressure: Vector


def solve_qp(
    matrices: Matrices,
    q: Vector,
    b: Vector,
    lower: Vector,
    upper: Vector,
    start: Iterate,
    **options: float,
) -> tuple[Iterate, bool]:
    """Return cvxopt's last iterate, and whether its status is "optimal"."""
    n = len(lower)

    # cvxopt's convention for a matrix M given as a function: v = alpha * M u + beta * v.
    def P(u: Any, v: Any, alpha: float = 1.0, beta: float = 0.0) -> None:
        _combine(alpha, matrices.p_times(_view(u)), beta, _view(v))

    def A(u: Any, v: Any, alpha: float = 1.0, beta: float = 0.0, trans: str = "N") -> None:
        times = matrices.a_times if trans == "N" else matrices.a_transposed_times
        _combine(alpha, times(_view(u)), beta, _view(v))

    def G(u: Any, v: Any, alpha: float = 1.0, beta: float = 0.0, trans: str = "N") -> None:
        _bounds_times(n, trans != "N", alpha, _view(u), beta, _view(v))

    def kktsolver(W: dict[str, Any]) -> Callable[[Any, Any, Any], None]:
        scaling = _view(W["di"])
        weights = scaling * scaling
        solve_without_bounds = matrices.factor(weights[:n] + weights[n:])

        def solve(x: Any, y: Any, z: Any) -> None:
            x, z = _view(x), _view(z)
            _bounds_times(n, True, 1.0, weights * z, 1.0, x)
            solve_without_bounds(x, _view(y))
            _bounds_times(n, False, 1.0, x, -1.0, z)
            z *= scaling

        return solve

    try:
        with np.errstate(all="ignore"):
            result = solvers.qp(
                P,
                matrix(q),
                G,
                matrix(np.concatenate([-lower, upper])),
                A,
                matrix(b),
                kktsolver=kktsolver,
                initvals=dict(zip("xysz", map(matrix, start), strict=True)),
                options={"show_progress": False, **options},
            )
    except (ValueError, ArithmeticError):  # cvxopt's words for a numerical breakdown
        return start, False
    point = Iterate(*(_view(result[name]) for name in "xysz"))
    if not np.isfinite(point.x).all():
        return start, False
    return point, result["status"] == "optimal"


def _view(column: Any) -> Vector:
    """A cvxopt column as a NumPy array that shares its memory."""
    return np.frombuffer(column)


@jit
def _combine(alpha: float, u: Vector, beta: float, v: Vector) -> None:
    for i in range(len(v)):
        v[i] = alpha * u[i] + beta * v[i]


@jit
def _bounds_times(
    n: int, transposed: bool, alpha: float, u: Vector, beta: float, v: Vector
) -> None:
    """v = alpha G u + beta v, or with G', where G stacks -I on I for the first n variables."""
    for i in range(len(v)):
        v[i] *= beta
    if transposed:
        for i in range(n):
            v[i] += alpha * (u[n + i] - u[i])
    else:
        for i in range(n):
            v[i] -= alpha * u[i]
            v[n + i] += alpha * u[i]
