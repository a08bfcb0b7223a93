"""Newton's method: step to the minimum of the objective's quadratic model, ``H step = -g``.

It needs a handful of steps whatever the units and correlations of the columns, and the gain that
the model predicts says how far the optimum is.
"""

import numpy as np
from scipy import sparse

from skedu.linear_model._guides import Guide, by_class, by_column, factor_of, inverse
from skedu.linear_model._l1_step import L1Step
from skedu.linear_model._objective import Objective, Point, work_of_gram

#: The most numbers in a stored Hessian, unless the data hold more.
_LARGEST_HESSIAN = 2**23
#: The same for one that spans all classes, which a Hessian for each can stand in for.
_LARGEST_JOINT_HESSIAN = 2**16
#: The most products with H for one step.
_MOST_PRODUCTS = 500
#: The most line searches that may find nothing lower.
_MOST_FAILURES = 10
#: A search that has factorised H more often than this is slow.
_USUAL_FACTORS = 8
#: Below this mean loss, the tolerance shrinks along with it.
_SMALL_OBJECTIVE = 0.1
#: A step may end where the slope has fallen to this share.
_FLAT_ENOUGH = 0.3


class Newton:
    """Minimises an objective one `step` at a time, until a step gains under `tol` of it."""

    def __init__(self, objective: Objective, V: np.ndarray, tol: float) -> None:
        self.objective, self.tol = objective, max(tol, 1e-15)
        self.converged = False
        #: Whether rounding errors ended the search early.
        self.stuck = False
        #: How much of the last Newton step was taken.
        self.length = 1.0
        self._direction = L1Step(objective) if objective.has_l1 else SmoothStep(objective)
        self.point = objective.at(V)
        self._negligible = objective.negligible()
        self._n_small_steps = self._n_failures = 0

    @classmethod
    def from_sample(cls, objective: Objective, V: np.ndarray, tol: float) -> "Newton":
        """Begin at the optimum for a sample of the rows, if there are plenty."""
        n_rows = len(objective.y)
        n_sampled = max(40 * V.size, n_rows // 20, 2000)
        if n_rows < 5 * n_sampled or sparse.issparse(objective.A):
            return cls(objective, V, tol)
        rows = np.sort(np.random.default_rng(0).integers(n_rows, size=n_sampled))
        if not objective.share[rows].any():
            return cls(objective, V, tol)
        rehearsal = cls(objective.on_rows(rows), V, tol=0.01)
        value_at_start = rehearsal.point.value
        for _ in range(10):
            if not rehearsal.done:
                rehearsal.step()
        newton = cls(objective, rehearsal.point.V, tol)
        if not newton.point.value < value_at_start:  # the sample was misleading
            return cls(objective, V, tol)
        if isinstance(newton._direction, SmoothStep):
            newton._direction.borrow_hessian(rehearsal.objective, rehearsal.point)
        return newton

    @property
    def done(self) -> bool:
        """Whether further steps are of no use."""
        return self.converged or self.stuck

    def restart(self, tol: float) -> None:
        """Go on after the objective has been changed a little."""
        self.point, self.tol = self.objective.at(self.point.V), tol
        self.converged, self.stuck, self._n_small_steps = False, False, 0
        self._direction.forget()

    def step(self) -> None:
        """Take as much of the Newton step as does the most good."""
        start = self.point
        direction, slope = self._direction(start)
        # Near a hard margin, the step that frees a row gains only about the objective's square.
        tol = max(self.tol * min(start.value / _SMALL_OBJECTIVE, 1), 1e-15)
        if -slope / 2 <= tol * start.value:
            self._take_last_step(direction)
            return
        self._n_small_steps = 0
        self.point, self.length = _search_line(self.objective, start, direction, slope)
        if self.length != 1:
            self._direction.forget()
        self.converged = self.point.value <= self._negligible
        if self.length == 0:
            self._n_failures += 1
            self.converged = -slope / 2 <= 1e-10 * start.value or start.value <= 1e-10
            self.stuck = not self.converged and self._n_failures > _MOST_FAILURES
            if not self.done:
                # A row exactly on a hinge's corner blocks the step, unseen by H. Push it inside.
                self.point = self.objective.at(start.V * (1 - 1e-9), out=start.bend)

    def _take_last_step(self, direction: np.ndarray) -> None:
        start, was_bent = self.point, self.point.bend > 0
        last = self.objective.at(start.V + direction, out=start.bend)
        self._n_small_steps += 1
        self.converged = True
        if last.value <= start.value * (1 + 1e-14):
            # A row that has crossed a hinge's corner changes H, which may free a longer step.
            if start.value < _SMALL_OBJECTIVE and self._n_small_steps < 3:
                self.converged = np.array_equal(last.bend > 0, was_bent)
            self.point = last
            self._direction.forget()


def _search_line(
    objective: Objective, start: Point, direction: np.ndarray, slope: float
) -> tuple[Point, float]:
    """A point along `direction` that is lower and flatter than `start`, and how far along it is.

    A step that is merely lower could stop short of the next corner of a hinge time after time.
    """
    best, short, short_slope = start, 0.0, slope
    long, length = (1.0 if objective.has_l1 else np.inf), 1.0
    for _ in range(60):
        trial = objective.at(start.V + length * direction, out=start.bend)
        rise = trial.value - best.value
        if rise < 0 and trial.value - start.value <= 1e-4 * length * slope:
            best, short = trial, length
            short_slope = objective.slope_along(trial, direction)
            if short_slope >= _FLAT_ENOUGH * slope or long - short <= 0.01 * short:
                break
            length = min(2.5 * short, (short + long) / 2)
        else:
            # Go to the minimum of the parabola through what is known, within reason.
            long, fall = length, -short_slope * (length - short)
            share = fall / (2 * (rise + fall)) if 0 <= rise < np.inf else 0.0
            length = short + (long - short) * min(max(share, 0.1), 0.5)
            if long - short <= 0.01 * short or (short >= 1 and short_slope >= 0.6 * slope):
                break
    return best if best is trial else objective.at(best.V, out=start.bend), short


class SmoothStep:
    """Solves ``H step = -g``, by whichever way has been cheaper.

    Factorising H solves it at once. Conjugate gradients need only products with H, and few of
    them if an earlier factor guides them. So they run until they have cost as much as a factor.
    """

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._guide: Guide | None = None
        self._n_products = self._n_factors = 0
        #: The gain of the last step, if its factor may be good for another.
        self._gain = 0.0
        #: The share of the objective that the last step promised to gain.
        self._progress = 1.0

        width, n_outputs = objective.A.shape[1], objective.n_outputs
        room = max(_LARGEST_JOINT_HESSIAN, objective.A.size // 8)  # forming it takes several copies
        #: Whether one factor covers all outputs, and so solves the step exactly.
        self._is_whole = n_outputs == 1 or (n_outputs * width) ** 2 <= room
        fits = n_outputs * width**2 <= max(_LARGEST_HESSIAN, 2 * objective.A.size)
        self._price = self._price_of_factor() if fits else np.inf
        self._goes_by_column = sparse.issparse(objective.A) and objective.has_free_intercept

    def _price_of_factor(self) -> float:
        """Roughly how many products with H take as long as forming and factorising it."""
        A, n_outputs = self._objective.A, self._objective.n_outputs
        n_rows, width = A.shape
        # Factors for single classes count double: they are small, and only ever a guide.
        size, n_factors = (n_outputs * width, 1) if self._is_whole else (width, 2 * n_outputs)
        factor = n_factors * (min(work_of_gram(A, size // width)) + size**3 / 50 + 4 * size**2)
        per_value = 2 * n_outputs if sparse.issparse(A) else 0.4 + n_outputs / 12
        return factor / (A.size * per_value + 2 * n_rows * n_outputs + 30_000)

    def borrow_hessian(self, objective: Objective, point: Point) -> None:
        """Try the Hessian of a similar objective first."""
        if self._is_whole and np.isfinite(self._price):
            self._guide, self._gain = inverse(factor_of(objective.hessian(point))), np.inf

    def forget(self) -> None:
        """Trust the last factor as a guide only."""
        self._gain = 0.0

    def __call__(self, point: Point) -> tuple[np.ndarray, float]:
        """The step, and the objective's slope along it."""
        downhill = -point.gradient
        step = None
        if self._gain and self._price > 1:
            # Close to the optimum H barely changes, and its factor keeps making fast progress.
            step = self._guided(downhill)
            if not np.vdot(step, downhill) < self._gain / 10:
                step, self._gain = None, 0.0
        if step is None and self._n_products + 3 < self._price:
            if self._goes_by_column:
                self._guide = by_column(self._objective, point)
            step = self._conjugate_gradients(point)
            if self._is_whole and self._n_products > self._price:
                step = None
        if step is None:
            self._factorise(point)
            step = self._guided(downhill) if self._is_whole else self._conjugate_gradients(point)
            self._gain = float(self._is_whole)
        gain = float(np.vdot(step, downhill))
        self._gain = gain if self._gain else 0.0
        self._progress = gain / point.value if point.value > 0 else 0.0
        return step, -gain

    def _factorise(self, point: Point) -> None:
        self._n_products, self._goes_by_column = 0, False
        self._guide = None  # frees the last factor
        if self._is_whole:
            self._guide = inverse(self._whole_factor(point))
        else:
            self._guide = by_class(self._objective, point)

    def _whole_factor(self, point: Point) -> np.ndarray:
        """Cholesky's, unless the search is slow because H cannot tell columns apart.

        That happens with high powers of one column. QR resolves them, in several times the time.
        """
        objective, hessian = self._objective, self._objective.hessian(point)
        factor, diagonal = factor_of(hessian), hessian.diagonal()
        self._n_factors += 1
        may_retry = self._n_factors > _USUAL_FACTORS and objective.n_outputs == 1
        if may_retry and objective.l2.any() and (factor.diagonal() ** 2 < 1e-10 * diagonal).any():
            self._price = 0.0  # an earlier factor is no guide at this precision
            return objective.root_of_hessian(point, extra=1e-22 * diagonal)
        return factor

    def _guided(self, residual: np.ndarray) -> np.ndarray:
        if self._guide is None:  # standard units are a diagonal guide already
            return residual
        without_drift = self._objective.without_drift
        return without_drift(self._guide(without_drift(residual)))

    def _conjugate_gradients(self, point: Point) -> np.ndarray:
        """A step that is more exact the nearer the optimum is, unless a factor is cheaper."""
        step, residual = np.zeros_like(point.V), -point.gradient
        search = self._guided(residual)
        error = np.vdot(residual, search)
        small_enough = error * min(0.1, max(abs(self._progress) ** 0.5, 1e-4))
        for n_products in range(_MOST_PRODUCTS):
            if not error > small_enough or (self._is_whole and self._n_products > self._price):
                break
            self._n_products += 1
            bent = self._objective.hessian_times(point, search)
            curvature = np.vdot(search, bent)
            if not curvature > 0:
                return step if n_products else search
            step += error / curvature * search
            residual = residual - error / curvature * bent
            guided = self._guided(residual)
            error, earlier = np.vdot(residual, guided), error
            search = guided + error / earlier * search
        return step
