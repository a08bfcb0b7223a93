"""Decomposition: a large dual is solved a few hundred multipliers at a time.

Each step takes the multipliers that the last step left free (strictly between their bounds) and a
choice of the worst violators of the optimality conditions, and holds all the others fixed.
The sizes in this file come from timing. They change how fast the optimum is reached, not where.
"""

import numpy as np

from skedu.kernels._gram import Gram
from skedu.svm._dual import Dual
from skedu.svm._indefinite import convexified
from skedu.svm._selection import add_worst_violators, look_ahead
from skedu.svm._step import Step, Subproblem

#: Duals with at most this many multipliers in all go to cvxopt as one set.
ONE_SET = 150
#: The most multipliers in the first set, and the most candidates that a set may turn down.
_FIRST_SIZE, _MOST_SPARE = 160, 480
#: Steps to wait for the violation to halve before larger sets and finer solutions are tried.
_PATIENCE = 60
#: After this many steps without a gain, rounding errors are to blame.
_MOST_FAILURES = 20
#: The fixed cost of a call of cvxopt, as that of factorising a block of 200 multipliers.
_WORK_OF_A_CALL = 200**3


class WorkingSets:
    """The sequence of working sets for one of `n_duals` duals. The `rough` Gram matrix chooses.

    `rank` is that of a linear kernel, or 0: about as many multipliers may end up free.
    """

    def __init__(
        self, dual: Dual, gram: Gram, rough: Gram, largest: int, n_duals: int, rank: int
    ) -> None:
        self._dual, self._gram, self._rough, self._largest = dual, gram, rough, largest
        self._rank = rank
        self._is_one_set = n_duals * len(dual.beta) <= ONE_SET
        # Many duals share the fixed cost of a call, and then small steps take less arithmetic.
        self._n_violators = 28 if n_duals > 6 else 64
        n = len(dual.rows)
        #: Sets have from `_smallest` to `_affordable` multipliers; both grow if progress is slow.
        self._smallest = min(max(int(2 * n**0.5) - 48, self._n_violators), largest)
        self._affordable = min(max(400, int(3 * n**0.5), min(rank, 1000)), largest)
        #: The violation when it had last halved, and the step at which it did.
        self._milestone, self._milestone_iter = np.inf, 0
        #: The share of the violation that the solution for a working set may leave.
        self._leeway = 0.2
        self._was_indefinite = False
        self._free = np.empty(0, np.intp)
        self._n_failures = self._n_failures_in_a_row = 0
        #: Roughly the cost of the steps so far: kernel blocks, factorisations and calls.
        self.work = 0

    @property
    def size(self) -> int:
        """How many multipliers the next step may change.

        With all free multipliers in the set, a few steps finish the job, but a step's cost grows
        with the cube of its size. So large sets have to be earned: by slow progress, or by small
        steps that have already cost several times as much.
        """
        if self._dual.n_iter == 1:
            return max(_FIRST_SIZE, self._smallest)
        all_free = self._dual.n_free * 6 // 5 + self._n_violators
        is_late = self._dual.n_iter > len(self._dual.rows) / 25  # every row has had its turns
        earned = is_late and 4 * all_free**3 < self.work and all_free <= self._largest
        size = all_free if earned or all_free <= self._affordable else self._affordable * 3 // 5
        return max(size, self._smallest)

    @property
    def has_failed(self) -> bool:
        """Whether the last step gained nothing. The next is then for the worst pair alone."""
        return self._n_failures_in_a_row > 0

    @property
    def is_stuck(self) -> bool:
        """Whether steps have ceased to lower the objective, even for the worst pair alone."""
        return self._n_failures_in_a_row > 1 or self._n_failures > _MOST_FAILURES

    def subproblem(self) -> Subproblem:
        """Choose the next working set."""
        dual = self._dual
        if self.has_failed:
            self._chosen, leeway = dual.watched[dual.wishes.argmax(axis=1)], 0.0
        elif self._free_need_a_step():
            self._chosen, leeway = self._free, 0.0
        elif self._is_one_set:
            self._chosen, leeway = dual.watched, 0.0
        else:
            self._chosen, leeway = self._choose()

        size = len(self._chosen)
        self.work += size**2 * (size + 3 * self._rank) + _WORK_OF_A_CALL
        self._rows, self._vectors = dual.restricted_to(self._chosen)
        K = self._gram.block(self._rows, self._rows)
        if not self._gram.is_mercer:
            K, self._was_indefinite = convexified(K)
        accuracy = max(0.2 * dual.tolerance, leeway * min(dual.violation, dual.target_range))
        vectors = _close_up(self._vectors) if self.has_failed else self._vectors
        return Subproblem(K, vectors, dual.violation, accuracy)

    def _choose(self) -> tuple[np.ndarray, float]:
        """A working set, and the share of the violation that its solution may leave."""
        dual, size = self._dual, self.size
        # All free multipliers stay if that leaves room for violators, else as many as fill 3/5.
        kept = self._free[: dual.n_free if size > dual.n_free + 8 else size * 3 // 5]
        room = size - len(kept)
        most = size + min(3 * room, _MOST_SPARE)
        candidates = self._violators_and(kept, most)
        rows, vectors = dual.restricted_to(candidates)
        taken = np.arange(len(rows)) >= len(rows) - len(kept)
        has_room = look_ahead(*self._rough.lookup(rows), vectors, dual.violation, room, taken)
        # If multipliers that were left out will move this solution anyway, a loose one is enough.
        saw_all = len(candidates) == len(dual.watched) or len(candidates) < 0.7 * most
        return candidates[taken], 0.0 if has_room and saw_all else self._leeway

    def _violators_and(self, kept: np.ndarray, most: int) -> np.ndarray:
        """At most `most` multipliers: the worst violators, then those `kept`."""
        dual = self._dual
        if dual.n_iter == 1 and most >= len(dual.watched):
            return dual.watched
        thresholds = dual.b_at_most, -dual.b_at_least
        taken, chosen = np.zeros(len(dual.beta), np.bool_), np.empty(most, np.intp)
        count = add_worst_violators(dual.watched, dual.wishes, thresholds, kept, taken, chosen)
        return chosen[:count]

    def _free_need_a_step(self) -> bool:
        """Making an indefinite block convex shortens its step, so every other step is for the
        free multipliers alone, whose block is convex near the optimum."""
        dual = self._dual
        if not (self._was_indefinite and dual.n_iter % 2 and len(self._free) > 1):
            return False
        _, (residuals, *_) = dual.restricted_to(self._free)
        return np.ptp(residuals) > max(dual.tolerance, dual.violation / 1000)

    def adopt(self, step: Step) -> tuple[np.ndarray, np.ndarray]:
        """Set the new multipliers; return the rows whose multipliers changed, and by how much."""
        self._grow_if_slow()
        dual, (_, old, lower, upper) = self._dual, self._vectors
        dual.beta[self._chosen] = step.beta
        dual.objective -= step.gain
        self._free = self._chosen[(lower < step.beta) & (step.beta < upper)]
        change = step.beta - old
        changed = change.nonzero()[0]
        # Moves in the multipliers' last digits could show a gain for ever.
        has_failed = step.gain <= 4e-16 * dual.violation * np.abs(old[changed]).sum()
        self._n_failures += has_failed
        self._n_failures_in_a_row = self._n_failures_in_a_row + 1 if has_failed else 0
        return self._rows[changed], change[changed]

    def _grow_if_slow(self) -> None:
        """Allow larger sets and ask for finer solutions if the violation is slow to halve."""
        dual = self._dual
        if dual.violation < self._milestone / 2:
            self._milestone, self._milestone_iter = dual.violation, dual.n_iter
        elif dual.n_iter - self._milestone_iter >= _PATIENCE + len(dual.watched) // 200:
            self._affordable = min(self._affordable * 3 // 2, self._largest)
            self._smallest = min(self._smallest * 3 // 2, self._affordable // 2)
            self._leeway /= 4
            self._milestone, self._milestone_iter = dual.violation, dual.n_iter


def _close_up(vectors: np.ndarray) -> np.ndarray:
    """Narrow the bounds of a rising and a falling multiplier to the scale on which they can move.

    One that is a hair off its bound counts as free and so sets b. Yet the gain from moving it
    there is too small for cvxopt to see in a program of the usual scale.
    """
    residual, beta, lower, upper = vectors
    reach = 2 * min(upper[0] - beta[0], beta[1] - lower[1])
    return np.array([residual, beta, lower.clip(min=beta - reach), upper.clip(max=beta + reach)])
