"""The loop that solves duals: one for regression, or one for each pair of classes.

In each round, every dual (`_dual`) that is not yet optimal does this:

1. Choose a working set of multipliers, which in a tiny dual is all of them (`_working_sets`).
2. Hold the others fixed, and let cvxopt solve for these (`_step`, `_qp`).
3. Add their change to ``f = K beta``, and measure the optimality conditions again (`_upkeep`).

With the linear kernel, a dual that resists working sets is solved *whole* instead (`_low_rank`).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skedu._core.features import Matrix, as_dense
from skedu.kernels._gram import Gram
from skedu.svm._dual import Dual
from skedu.svm._low_rank import solve_whole
from skedu.svm._step import improve
from skedu.svm._upkeep import Upkeep
from skedu.svm._working_sets import ONE_SET, WorkingSets

#: Subproblems share a call of cvxopt up to this many multipliers.
_MULTIPLIERS_PER_CALL = 3000
#: Under a hard margin, alpha times K stays below this: a margin of 1e-5 of the radius is none.
_HARD_MARGIN_LIMIT = 1e10
#: Kernel values in float32 pay from this many rows on, unless a larger C magnifies their errors.
_ROWS_WORTH_FLOAT32, _LARGEST_C_FOR_FLOAT32 = 2000, 1000
#: Where they only help to choose working sets, they pay sooner.
_ROWS_WORTH_ROUGH_CHOICE = 400
#: Solved whole, the linear kernel's dual factorises a square matrix of the columns' number.
#: That is cheap up to the first number of columns, and out of the question beyond the second.
_FEW_COLUMNS, _MOST_COLUMNS_FOR_WHOLE = 256, 2048
#: Working sets get this many steps before they count as slow.
_FIRST_TRY = 15
#: Once alpha times K is this many times the targets, working sets crawl and w loses digits.
_BADLY_SCALED = 1e5
#: cvxopt copes with rows whose C differ by this factor.
_UNEVEN = 1e6


class NotSeparableError(ValueError):
    """A hard margin was asked for, and there is none."""

    def __init__(self) -> None:
        super().__init__(
            "C=inf asks for a hard margin, but the data cannot be separated (or, in regression, "
            "fitted within epsilon) with this kernel: it is not separable. Use a finite C."
        )


class _Task(NamedTuple):
    """A dual, with what chooses its working sets and what keeps its f."""

    dual: Dual
    sets: WorkingSets
    upkeep: Upkeep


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
        self.duals, self._gram, self._tol = duals, gram, tol
        self._X = X if X is not None and X.shape[1] <= _MOST_COLUMNS_FOR_WHOLE else None
        #: Whether rounding errors stopped some dual short of `tol`.
        self.imprecise = False
        C = np.concatenate([dual.C for dual in duals])
        self._is_hard = np.isinf(C.max())
        self._prepare_bounds(is_uneven=C.min() < C.max() / _UNEVEN)

        n_rows = sum(len(dual.rows) for dual in duals)
        may_be_rough = n_rows > _ROWS_WORTH_ROUGH_CHOICE and _suits_float32(C.max(), duals[0])
        chooser = gram.rough() if may_be_rough else gram
        self._rough = chooser if n_rows > _ROWS_WORTH_FLOAT32 else gram
        # A step holds its kernel block, a scaled copy and a Cholesky factor, in float64.
        largest_set = max(int((cache_size * 2**20 / 24) ** 0.5), ONE_SET)
        rank = 0 if self._X is None else self._X.shape[1]
        #: The duals that need more steps.
        self._open = [
            _Task(
                dual,
                WorkingSets(dual, gram, chooser, largest_set, len(duals), rank),
                Upkeep(dual, gram, self._rough, shrinking),
            )
            for dual in duals
            if dual.violation > 0
        ]
        for task in self._open:
            self._set_tolerance(task.dual, task.dual.target_range)

    @property
    def finished(self) -> bool:
        """Whether no dual is left that another round could improve."""
        return not self._open

    def _prepare_bounds(self, is_uneven: bool) -> None:
        """cvxopt needs bounds that are finite, and not too different in size."""
        if self._is_hard:
            limit = _HARD_MARGIN_LIMIT / self._kernel_size()
            for dual in self.duals:
                dual.limit_multipliers(limit * dual.target_range)
        elif is_uneven:
            for dual in self.duals:
                dual.drop_extremes_of_C(self._gram.bound or 1.0)

    def _kernel_size(self) -> float:
        """The squared length against which a hard margin counts as too narrow."""
        if self._X is None:
            return self._gram.bound or 1.0
        # Solved whole, the dual can find a margin along the narrowest column.
        ranges = np.ptp(as_dense(self._X), axis=0)
        return float(ranges[ranges > 0].min() ** 2) if ranges.any() else 1.0

    def _set_tolerance(self, dual: Dual, f_range: float) -> None:
        """`tol`, but relative where f is small, and no finer than rounding allows."""
        scale = max(f_range / 2, 1e-3 * dual.target_range)
        rounding = 1e-15 * self._gram.bound * np.linalg.norm(dual.beta) + 1e-14 * dual.target_range
        if rounding > dual.target_range / 4:
            raise ValueError(
                f"The kernel's values reach {self._gram.bound:.0e}, so that with this C rounding "
                "errors outweigh the targets. Scale the columns with "
                "sklearn.preprocessing.StandardScaler, or lower C, gamma or degree."
            )
        dual.tolerance = max(self._tol * min(scale, dual.target_range / 2, 1.0), rounding)

    def run(self, max_iter: int) -> None:
        """Run all rounds, or at most `max_iter` unless it is -1."""
        while not self.finished and max_iter != 0:
            self.run_round()
            max_iter -= 1

    def run_round(self) -> None:
        """Take one step in every dual that is not yet optimal."""
        for task in self._open:
            task.dual.n_iter += 1
        self._open = [task for group in self._groups() for task in self._step(group)]

    def _groups(self) -> Iterator[list[_Task]]:
        """The open duals, in groups of like size that share a call of cvxopt."""
        waiting = sorted(self._open, key=lambda task: task.sets.size)
        while waiting:
            count = max(_MULTIPLIERS_PER_CALL // waiting[-1].sets.size, 1)
            yield waiting[-count:]
            del waiting[-count:]

    def _step(self, group: list[_Task]) -> Iterator[_Task]:
        """Improve each dual of the group, and yield those that need more steps."""
        steps = improve([task.sets.subproblem() for task in group])
        products = []
        for task, step in zip(group, steps, strict=True):
            rows, change = task.sets.adopt(step)
            products.append(task.upkeep.shift_for(rows, change))
        shifts = self._rough.evaluate(products)

        for task, shift in zip(group, shifts, strict=True):
            task.upkeep.apply(shift)
            if self._is_better_solved_whole(task):
                self._solve_whole(task.dual)
            elif self._needs_more_steps(task):
                yield task

    def _needs_more_steps(self, task: _Task) -> bool:
        """Judge a dual after its step, and note it if it has to end short of `tol`."""
        dual, has_failed = task.dual, task.sets.has_failed
        self._require_margin(dual)
        if dual.is_optimal or has_failed or dual.n_iter % 8 == 0:  # f's range changes slowly
            self._set_tolerance(dual, dual.f.max() - dual.f.min())
        if dual.is_optimal or has_failed:
            task.upkeep.catch_up()  # the rows that were set aside may yet object
        if not (dual.is_optimal or task.sets.is_stuck):
            return True
        harmless = max(self._tol, 1e-3) * dual.target_range
        self.imprecise |= max(dual.violation, dual.tolerance) > harmless
        return False

    def _is_better_solved_whole(self, task: _Task) -> bool:
        """Working sets are quicker where the margin is wide, so they get the first try."""
        if self._X is None:
            return False
        dual, n, d = task.dual, len(task.dual.rows), self._X.shape[1]
        if np.abs(dual.beta).max() > _BADLY_SCALED * dual.target_range / (self._gram.bound or 1.0):
            return True
        # They may take about as long as the whole would, which grows with the columns' square.
        has_had_its_time = d <= _FEW_COLUMNS or task.sets.work > 9 * (n + d) * d**2
        is_slow = dual.n_iter >= _FIRST_TRY and has_had_its_time
        return (task.sets.has_failed or is_slow) and not dual.is_optimal

    def _solve_whole(self, dual: Dual) -> None:
        X = as_dense(self._X[dual.rows])  # type: ignore[index]
        self.imprecise |= not (solve_whole(dual, X, self._tol) or dual.is_optimal)
        self._require_margin(dual)

    def _require_margin(self, dual: Dual) -> None:
        """Without a hard margin to find, the multipliers grow without end."""
        if self._is_hard and np.abs(dual.beta).max() > dual.C.max() / 2:
            raise NotSeparableError

    def finish(self) -> None:
        """Bring every f up to date, wherever the rounds have stopped."""
        for task in self._open:
            task.upkeep.catch_up()
        if self._is_hard:  # any C from the largest multiplier up has this same solution
            for dual in self.duals:
                dual.limit_multipliers(np.abs(dual.beta).max())


def _suits_float32(C: float, dual: Dual) -> bool:
    """Whether multipliers up to C are within its range, and too small to magnify its errors."""
    return 1e-25 < C < min(_LARGEST_C_FOR_FLOAT32 * dual.target_range, 1e25)
