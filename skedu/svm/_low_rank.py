"""The linear kernel's whole dual in one call of cvxopt, at O(n d**2) an iteration.

K = X X' has rank d, so ``v = X' beta`` joins the program as d more variables and K is never
formed. With X's columns standardised, their units appear only on the diagonal of P:

    minimise  sum((scale * v)**2) / 2 - target' beta   with   X' beta = v,  sum(beta) = 0.

The multipliers of these equalities are w and b. They stay accurate on unscaled data, where adding
up ``beta[i] * x[i]`` would cancel.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from skedu._core.threads import blocks
from skedu.svm._dual import Dual
from skedu.svm._qp import Iterate, Vector, solve_qp
from skedu.svm._step import round_to_bounds


def solve_whole(dual: Dual, X: np.ndarray, tol: float) -> bool:
    """Set the dual's beta, w, b and f, given its rows X; return whether they are optimal."""
    n, n_sides = len(dual.beta), len(dual.beta) // len(X)
    varying = np.ptp(X, axis=0) > 0
    design = np.ones((np.count_nonzero(varying) + 1, len(X)))
    np.subtract(X.T[varying], X.mean(axis=0)[varying, None], out=design[:-1])
    scale = np.abs(design[:-1]).mean(axis=1)
    design[:-1] /= scale[:, None]

    # In these units the bounds and the targets are about 1.
    unit, target_unit = (dual.upper - dual.lower).mean(), dual.target_range / 2
    lower, upper = dual.lower / unit, dual.upper / unit
    curvature = np.clip(scale * np.sqrt(unit / target_unit), 1e-100, 1e100) ** 2
    matrices = _LowRankMatrices(design, curvature, n_sides)
    q = np.concatenate([-dual.target / target_unit, np.zeros(len(scale))])
    half = np.tile((upper - lower) / 2, 2)
    middle = np.concatenate([(lower + upper) / 2, np.zeros(len(scale))])
    point, optimal = Iterate(middle, np.zeros(len(design)), half, 1 / half), False
    # Rounding ends cvxopt's progress sooner on some data, so it is asked for more in stages.
    for accuracy in (1e-6, 1e-8, 1e-10, 1e-12, 1e-14):
        closer, reached = solve_qp(
            matrices, q, np.zeros(len(design)), lower, upper, point,
            abstol=0.0, reltol=accuracy, feastol=1e-6, maxiters=12 if optimal else 300,
        )  # fmt: skip
        if reached or not optimal:
            point, optimal = closer, reached
        # The error of w goes with the root of the objective's.
        if not reached or accuracy <= 2e-6 * tol**2:
            break

    # Under a hard margin even the largest multiplier is far below its bound, so it sets the scale.
    held = (point.distance < point.pressure * np.abs(point.x[:n]).max()).reshape(2, -1)
    dual.beta = point.x[:n] * unit
    round_to_bounds(
        dual.beta, held, np.zeros(n), dual.lower, dual.upper, np.array([n]), np.zeros(1)
    )
    dual.w = np.zeros(X.shape[1])
    dual.w[varying] = point.y[:-1] * target_unit / scale
    dual.f = X @ dual.w
    dual.b = point.y[-1] * target_unit - dual.f.mean()
    dual.objective = dual.squared_norm() / 2 - dual.target @ dual.beta
    dual.watch(np.arange(len(X)))
    return optimal


class _LowRankMatrices:
    """x is (beta, v). A is `design` (the standardised X' and a row of ones) beside -I for v."""

    def __init__(self, design: np.ndarray, curvature: Vector, n_sides: int) -> None:
        self._design, self._curvature, self._n_sides = design, curvature, n_sides
        self._n = design.shape[1] * n_sides

    def _by_row(self, values: Vector) -> Vector:
        return values[: self._n].reshape(self._n_sides, -1).sum(axis=0)

    def p_times(self, x: Vector) -> Vector:
        return np.concatenate([np.zeros(self._n), self._curvature * x[self._n :]])

    def a_times(self, x: Vector) -> Vector:
        result = self._design @ self._by_row(x)
        result[:-1] -= x[self._n :]
        return result

    def a_transposed_times(self, y: Vector) -> Vector:
        return np.concatenate([y @ self._design] * self._n_sides + [-y[:-1]])

    def factor(self, diagonal: Vector) -> Callable[[Vector, Vector], None]:
        # P + diagonal is diagonal, so eliminating x leaves d + 1 equations for y.
        inverse = 1 / np.concatenate([diagonal, self._curvature])
        root = np.sqrt(self._by_row(inverse))
        normal = np.diag(np.append(inverse[self._n :], 0.0))
        for part in blocks(len(root), 1024):
            weighted = self._design[:, part] * root[part]
            normal += weighted @ weighted.T
        normal.flat[:: len(normal) + 1] *= 1 + 1e-14  # columns may be collinear
        cholesky, failed = dpotrf(normal)
        if failed:
            raise ArithmeticError("the normal equations are singular")

        def solve(x: Vector, y: Vector) -> None:
            y[:] = dpotrs(cholesky, self.a_times(inverse * x) - y)[0]
            x -= self.a_transposed_times(y)
            x *= inverse

        return solve
