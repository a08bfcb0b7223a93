"""Decomposition: a large dual is solved a few hundred multipliers at a time.

Each step takes the worst violators of the optimality conditions, and multipliers that the last
step left free (strictly between their bounds), and holds all the others fixed.
"""

import numpy as np

from skedu._core.jit import jit
from skedu.kernels._gram import Gram
from skedu.svm._dual import Dual
from skedu.svm._indefinite import convexified
from skedu.svm._step import Step, Subproblem

#: A dual of at most this many rows goes to cvxopt whole.
WHOLE = 200
#: Steps to wait for the violation to halve before larger sets and finer solutions are tried.
_PATIENCE = 60


class WorkingSets:
    """The sequence of working sets for one dual."""

    def __init__(self, dual: Dual, gram: Gram, largest: int, one_of_many: bool) -> None:
        self._dual, self._gram, self._largest = dual, gram, largest
        # Many duals share the fixed cost of a call, and then small steps take less arithmetic.
        self._whole, self._n_new = (WHOLE // 4, 28) if one_of_many else (WHOLE, 64)
        n = len(dual.rows)
        #: Sets have from `_smallest` to `_affordable` multipliers; both grow if progress is slow.
        self._smallest = min(max(int(2 * n**0.5) - 48, self._n_new), largest)
        self._affordable = min(max(400, int(3 * n**0.5)), largest)
        #: The violation when it had last halved, and the step at which it did.
        self._milestone, self._milestone_iter = np.inf, 0
        #: The share of the violation that the solution for a working set may leave.
        self._roughness = 0.2
        self._was_indefinite = False
        self._free = np.empty(0, np.intp)

    @property
    def size(self) -> int:
        """How many multipliers the next step may change.

        With all free multipliers in the set, a few steps finish the job, but a step's cost grows
        with the cube of its size. So large sets have to be earned by slow progress.
        """
        if len(self._dual.watched_places) <= self._whole:
            return len(self._dual.watched)
        all_free = self._dual.n_free * 6 // 5 + self._n_new
        size = all_free if all_free <= self._affordable else self._affordable * 3 // 5
        return max(size, self._smallest)

    def subproblem(self) -> Subproblem:
        """Choose the next working set."""
        dual, size = self._dual, self.size
        accuracy = 0.1 * dual.tolerance
        whole = False
        if self._free_need_a_step():
            self._chosen = self._free
        elif size >= len(dual.watched):
            self._chosen, whole = dual.watched, True
        else:
            self._chosen = self._violators_and_free(size)
            # Other multipliers will move this solution anyway, so a rough one is enough.
            accuracy = max(accuracy, self._roughness * min(dual.violation, dual.target_range))

        self._rows, self._vectors = dual.restricted_to(self._chosen)
        # A whole regression has each row twice, and `TwinMatrices` needs K for one copy only.
        rows = self._rows[: len(dual.watched_places)] if whole else self._rows
        K = self._gram.block(rows, rows)
        if not self._gram.is_mercer:
            K, self._was_indefinite = convexified(K)
        return Subproblem(K, self._vectors, dual.violation, accuracy)

    def _violators_and_free(self, size: int) -> np.ndarray:
        """At most `size` multipliers: the worst violators, then some that are free."""
        dual = self._dual
        kept = self._free[: dual.n_free if size > dual.n_free + 8 else size * 3 // 5]
        thresholds = dual.b_at_most, -dual.b_at_least
        taken, chosen = np.zeros(len(dual.beta), np.bool_), np.empty(size, np.intp)
        count = _add_worst_violators(dual.watched, dual.wishes, thresholds, kept, taken, chosen)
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
        return self._rows[changed], change[changed]

    def _grow_if_slow(self) -> None:
        """Allow larger sets and ask for finer solutions if the violation is slow to halve."""
        dual = self._dual
        if dual.violation < self._milestone / 2:
            self._milestone, self._milestone_iter = dual.violation, dual.n_iter
        elif dual.n_iter - self._milestone_iter >= _PATIENCE + len(dual.watched) // 200:
            self._affordable = min(self._affordable * 3 // 2, self._largest)
            self._smallest = min(self._smallest * 3 // 2, self._affordable // 2)
            self._roughness /= 4
            self._milestone, self._milestone_iter = dual.violation, dual.n_iter


@jit
def _add_worst_violators(
    watched: np.ndarray,
    wishes: np.ndarray,
    thresholds: tuple[float, float],
    kept: np.ndarray,
    taken: np.ndarray,
    chosen: np.ndarray,
) -> int:
    """Fill `chosen` with violators, then `kept`, and return how many that makes.

    Half of the violators wish to rise and half to fall, because their sum has to stay the same.
    """
    for i in kept:
        taken[i] = True
    half, count = (len(chosen) - len(kept)) // 2, 0
    for direction in range(2):
        wish, least, best, found = wishes[direction], thresholds[direction], chosen[count:], 0
        for k in range(len(wish)):
            if wish[k] > least and not taken[watched[k]]:  # insert it among the best so far
                found = min(found + 1, half)
                place = found - 1
                while place > 0 and wish[best[place - 1]] < wish[k]:
                    best[place] = best[place - 1]
                    place -= 1
                best[place] = k
                if found == half:
                    least = wish[best[found - 1]]
        for place in range(found):
            best[place] = watched[best[place]]
            taken[best[place]] = True
        count += found
    for place in range(len(kept)):
        chosen[count + place] = kept[place]
    return count + len(kept)
