"""Which solvers `LinearSVC` tries, and in what order. They all reach the same optimum.

====================  =========================================================================
`DualDescent`         first, under the L2 penalty, while few rows are near the margin
`PrimalSquaredHinge`  the squared hinge
`PrimalHinge`         the hinge under the L1 penalty or on many columns; a first try on tall data
`InteriorPoint`       the hinge otherwise
====================  =========================================================================
"""

import functools
from typing import Any

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix
from skedu.linear_model._objective import Design
from skedu.linear_model._scaling import Scaling, rough_moments
from skedu.svm._linear_dual import DualDescent
from skedu.svm._linear_interior import InteriorPoint
from skedu.svm._linear_primal import PrimalHinge, PrimalSquaredHinge
from skedu.svm._linear_relay import Leg

#: A column this many deviations from 0 needs an intercept that the penalty would forbid.
_FAR_FROM_ZERO = 100
#: Up to this many columns, Newton's method is cheap whatever the data.
_FEW_COLUMNS = 300
#: A column this many times the size of a typical one slows the dual down.
_MIXED_UNITS = 30
#: An interior point factorises a square matrix of the columns' number at each step.
_MOST_COLUMNS_TO_FACTORISE = 2048
#: From `_TALL` rows a column on, `PrimalHinge` wins if it needs at most `_QUICK` steps.
_TALL, _QUICK = 200, 40


def plan(machine: Any, X: Matrix, weight: np.ndarray) -> list[Leg]:
    """Prepare X once for all classes, and choose the solvers."""
    moments = rough_moments(X, weight)
    if not np.isfinite(moments).all():
        machine._refuse(X)
    strength = 1 / (machine.C * weight.sum())  # of the penalty, beside the mean loss
    l2, l1 = (strength, 0.0) if machine.penalty == "l2" else (0.0, strength)
    bias = machine.intercept_scaling * machine.fit_intercept
    is_far = (np.abs(moments.mean) / _FAR_FROM_ZERO > moments.std) & ~moments.constant
    scaling = Scaling.of(
        moments, centred=is_far & machine.fit_intercept, floor=np.sqrt(2 * l2) + l1
    )
    is_squared, tol = machine.loss == "squared_hinge", machine.tol / 100

    def design(scaling: Scaling, constant: float | None = None) -> Design:
        made = Design(X, scaling, l2, l1, bias, constant)
        if not made.is_finite:
            machine._refuse(X)
        return made

    standard = functools.cache(lambda: design(scaling))  # not needed if the dual succeeds

    def primal(solver: Any, most_steps: float) -> Leg:
        return Leg(lambda y, share: solver(standard(), y, share, tol), most_steps)

    legs = [primal(*choice) for choice in _primal_solvers(machine, X, scaling)]
    most = _most_rows_for_dual(machine, X, scaling) if l2 else 0
    if not most:
        standard()  # now, or each class's thread would make its own
        return legs
    raw = design(Scaling.none(X.shape[1])._replace(centre=scaling.centre), constant=bias)
    return [Leg(lambda y, share: DualDescent(raw, y, share, tol / 2, is_squared, most)), *legs]


def _primal_solvers(machine: Any, X: Matrix, scaling: Scaling) -> list[tuple[Any, float]]:
    """The solvers that work in standard units, each with the most steps that it may take."""
    n_rows, n_columns = X.shape
    if machine.loss == "squared_hinge":
        return [(PrimalSquaredHinge, np.inf)]
    if machine.penalty == "l1" or n_columns > _MOST_COLUMNS_TO_FACTORISE:
        return [(PrimalHinge, np.inf)]
    if n_rows > _TALL * n_columns + 1000 and not _has_mixed_units(scaling):
        return [(PrimalHinge, _QUICK), (InteriorPoint, np.inf)]
    return [(InteriorPoint, np.inf)]


def _most_rows_for_dual(machine: Any, X: Matrix, scaling: Scaling) -> float:
    """Up to how many rows near the margin the dual is solved faster than the primal.

    The numbers are measured break-even points. They change only the speed.
    """
    (n_rows, n_columns), sizes = X.shape, scaling.scale
    if not 1e-50 < sizes.max() < 1e50:  # in the columns' own units, the dual could overflow
        return 0
    is_hinge = machine.loss == "hinge"
    if n_columns > _FEW_COLUMNS and sparse.issparse(X):
        return n_columns * (4 if is_hinge else 0.5)
    if n_columns > max(_FEW_COLUMNS, n_rows):
        return np.inf
    # Newton's method suits many rows for each column, and does not mind their units. But one
    # class among several leaves few rows near the hinge's margin, however many there are.
    most = (3 * n_columns + 130) * (3 if is_hinge else 1)
    is_tall = n_rows > 6 * most and not (is_hinge and len(machine.classes_) > 2)
    return 0 if is_tall or _has_mixed_units(scaling) else most


def _has_mixed_units(scaling: Scaling) -> bool:
    sizes = np.sort(scaling.scale)
    return sizes[-1] > _MIXED_UNITS * sizes[len(sizes) // 2]
