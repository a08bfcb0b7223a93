"""Solves a list of duals together, a round at a time: one for each pair of classes."""

from collections.abc import Iterator

import numpy as np

from skedu._core.features import Matrix
from skedu.kernels._gram import Gram, as_dense
from skedu.svm._dual import Dual
from skedu.svm._low_rank import solve_whole
from skedu.svm._step import improve
from skedu.svm._working_sets import WHOLE, WorkingSets

#: Subproblems share a call of cvxopt until they have this many multipliers.
_MULTIPLIERS_PER_CALL = 2500
#: The bound on alpha times K under a hard margin: one below 1e-5 of the data's radius is none.
_HARD_MARGIN_LIMIT = 1e10


class NotSeparableError(ValueError):
    """A hard margin was asked for, and there is none."""

    def __init__(self) -> None:
        super().__init__(
            "C=inf asks for a hard margin, but the data cannot be separated (or, in regression, "
            "fitted within epsilon) with this kernel: it is not separable. Use a finite C."
        )


class DualSolver:
    """Every change of the multipliers is the solution of a `cvxopt.solvers.qp` call.

    `X` is given for the linear kernel, whose dual can be solved whole however many rows it has.
    """

    def __init__(
        self,
        duals: list[Dual],
        gram: Gram,
        X: Matrix | None,
        *,
        tol: float,
        cache_size: float,
        shrinking: bool,
    ) -> None:
        self.duals, self._gram, self._X = duals, gram, X
        self._tol, self._shrinking = tol, shrinking
        #: Whether rounding errors stopped some dual short of `tol`.
        self.imprecise = False
        self._is_hard = np.isinf(duals[0].upper - duals[0].lower).any()
        self._rounds_before_whole = self._plan_for_linear_kernel()
        if self._is_hard:
            for dual in duals:
                _bound_multipliers(
                    dual, _HARD_MARGIN_LIMIT * np.ptp(dual.target) / self._kernel_size()
                )
        # A step holds its kernel block, a scaled copy and a Cholesky factor, in float64.
        largest = max(int((cache_size * 2**20 / 24) ** 0.5), WHOLE)
        # Many duals together cost little in calls, and then small steps take less arithmetic.
        whole = WHOLE if len(duals) <= 3 else WHOLE // 3
        self._open = [WorkingSets(d, gram, largest, whole) for d in duals if d.violation > 0]
        self._tolerances = {id(dual): self._tolerance(dual) for dual in duals}

    @property
    def finished(self) -> bool:
        return not self._open

    def _plan_for_linear_kernel(self) -> float:
        """After how many rounds a dual is solved whole.

        Working sets are quicker when there are few support vectors and the data is well scaled.
        """
        if self._X is None:
            return np.inf
        largest_C = max(
            (dual.upper - dual.lower).max() / (np.ptp(dual.target) or 1) for dual in self.duals
        )
        badly_scaled = largest_C > 1e5 / self._gram.bound if self._gram.bound else False
        if badly_scaled and self._X.shape[1] <= 2048:
            return 0
        return 15 if self._X.shape[1] <= 256 else np.inf

    def _kernel_size(self) -> float:
        if self._rounds_before_whole:
            return self._gram.bound or 1.0
        # Solved whole, the dual can find a margin along the narrowest column.
        ranges = np.ptp(as_dense(self._X), axis=0)
        return float(ranges[ranges > 0].min() ** 2) if ranges.any() else 1.0

    def _tolerance(self, dual: Dual) -> float:
        """`tol`, but relative where f is small, and no finer than rounding allows."""
        scale = (
            max(np.ptp(dual.f) / 2, 1e-3 * np.ptp(dual.target))
            if dual.n_iter
            else np.ptp(dual.target) / 2
        )
        return max(self._tol * min(scale, 1.0), self._rounding(dual))

    def _rounding(self, dual: Dual) -> float:
        """About the error of f."""
        if dual.w is not None:
            return 0.0
        return 1e-15 * self._gram.bound * np.linalg.norm(dual.beta) + 1e-14 * np.ptp(dual.target)

    def run_round(self) -> None:
        """Take one step in every dual that is not yet optimal."""
        still_open = []
        for group in self._groups():
            for sets in group:
                sets.dual.n_iter += 1
            if group[0].dual.n_iter > self._rounds_before_whole:
                self._solve_whole(group)
            else:
                still_open += self._step(group)
        self._open = still_open

    def run(self, max_iter: int) -> None:
        """Run all rounds, or at most `max_iter` unless it is -1."""
        while not self.finished and max_iter != 0:
            self.run_round()
            max_iter -= 1

    def _groups(self) -> Iterator[list[WorkingSets]]:
        group, total = [], 0
        for sets in self._open:
            group.append(sets)
            total += sets.size
            if total >= _MULTIPLIERS_PER_CALL or sets is self._open[-1]:
                yield group
                group, total = [], 0

    def _step(self, group: list[WorkingSets]) -> list[WorkingSets]:
        """Improve each dual of the group, and return those that need more steps."""
        steps = improve([sets.subproblem(self._tolerances[id(sets.dual)]) for sets in group])
        shifts = self._gram.evaluate(
            [sets.shift_of_f(step) for sets, step in zip(group, steps, strict=True)]
        )
        still_open = []
        for sets, step, shift in zip(group, steps, shifts, strict=True):
            dual = sets.dual
            sets.take(step, shift)
            self._require_margin(dual)
            if dual.violation <= self._tolerances[id(dual)] or dual.n_iter % 16 == 0:
                self._tolerances[id(dual)] = self._tolerance(dual)
            tolerance = self._tolerances[id(dual)]
            if self._shrinking:
                sets.shrink(tolerance)
            if dual.violation > tolerance and step.gain > 0:
                still_open.append(sets)
            else:
                sets.unshrink()
                allowed = max(self._tol, 1e-3 * np.ptp(dual.target))
                self.imprecise |= max(dual.violation, self._rounding(dual)) > allowed
        return still_open

    def _solve_whole(self, group: list[WorkingSets]) -> None:
        for dual in (sets.dual for sets in group):
            X = as_dense(self._X[dual.rows])  # type: ignore[index]
            self.imprecise |= not solve_whole(dual, X, self._tol)
            self._require_margin(dual)

    def _require_margin(self, dual: Dual) -> None:
        if self._is_hard and np.abs(dual.beta).max() > (dual.upper - dual.lower).max() / 2:
            raise NotSeparableError

    def finish(self) -> None:
        """Bring every f up to date, wherever the rounds have stopped."""
        for sets in self._open:
            sets.unshrink()
        if self._is_hard:  # any C from the largest multiplier up has this same solution
            for dual in self.duals:
                dual.lower, dual.upper = (
                    np.sign(b) * np.abs(dual.beta).max() for b in (dual.lower, dual.upper)
                )


def _bound_multipliers(dual: Dual, limit: float) -> None:
    dual.lower, dual.upper = np.maximum(dual.lower, -limit), np.minimum(dual.upper, limit)
