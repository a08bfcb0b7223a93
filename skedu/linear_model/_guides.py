"""Guides ("preconditioners") for conjugate gradients: cheap stand-ins for the inverse of H.

The closer a guide is to it, the fewer products with H it takes to solve ``H step = -g``.
"""

from collections.abc import Callable

import numpy as np

from skedu.linear_model._blocks import cholesky, cholesky_solve
from skedu.linear_model._objective import Objective, Point

Guide = Callable[[np.ndarray], np.ndarray]

#: Every weight gets this share of the mean curvature, lest a rough guide blow up a flat one.
_DAMPING = 1e-6


def by_class(objective: Objective, point: Point) -> Guide:
    """Ignore how the classes interact, and for each class the rows that hardly bend its loss."""
    each = []
    for k in range(objective.n_outputs):
        curvature = objective.curvature(point, k)
        hessian = objective.hessian_of_output(curvature * (curvature > curvature.mean() / 100))
        hessian.flat[:: len(hessian) + 1] += _DAMPING * hessian.diagonal().mean()
        each.append(inverse(factor_of(hessian)))
    return lambda R: np.array([solve(r) for solve, r in zip(each, R, strict=True)])


def by_column(objective: Objective, point: Point) -> Guide:
    """Ignore how sparse columns interact, but for each with the intercept, which centres it."""
    overlap, diagonal = objective.column_sums(point)
    mean = overlap / (overlap[:, -1:] + 1e-18)
    mean[:, -1] = 0
    diagonal = np.maximum(diagonal - mean * overlap, 0) + objective.l2
    diagonal += _DAMPING * diagonal.mean() + 1e-18

    def guide(R: np.ndarray) -> np.ndarray:
        step = (R - mean * R[:, -1:]) / diagonal
        step[:, -1] -= np.vecdot(mean, step)
        return step

    return guide


def factor_of(hessian: np.ndarray) -> np.ndarray:
    """Cholesky's factor of H, with a little added where it is singular."""
    diagonal = hessian.diagonal().copy()
    size = diagonal + 1e-12 * (diagonal.max() or 1.0)
    for share in (1e-13, 1e-10, 1e-7, 1e-4, 1.0):
        hessian.flat[:: len(hessian) + 1] = diagonal + share * size
        if (factor := cholesky(hessian)) is not None:
            return factor
    raise ValueError("The curvature of the loss overflows float64. Rescale X or the weights.")


def inverse(factor: np.ndarray) -> Guide:
    """Multiplication by the inverse of ``factor' factor``."""
    return lambda right: cholesky_solve(factor, right.ravel()).reshape(right.shape)
