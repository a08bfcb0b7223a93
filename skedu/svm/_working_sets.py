"""Decomposition: a large dual is solved a few hundred multipliers at a time.

Each step takes the worst violators of the optimality conditions, and multipliers that the last
step left free (strictly between their bounds), and holds all the others fixed.
"""

import numpy as np

from skedu._core.jit import jit
from skedu.kernels._gram import Gram, Product
from skedu.svm._dual import Dual
from skedu.svm._indefinite import convexified
from skedu.svm._step import Step, Subproblem

#: A dual with at most this many multipliers goes to cvxopt whole.
WHOLE = 200
#: Steps to wait for the violation to halve before larger sets and finer solutions are tried.
_PATIENCE = 60


class WorkingSets:
    """The choice of working sets for one dual, and the bookkeeping after each step."""

    def __init__(self, dual: Dual, gram: Gram, largest: int, whole: int) -> None:
        self.dual, self._gram, self._largest, self._whole = dual, gram, largest, whole
        n = len(dual.rows)
        self._smallest = min(max(int(2 * n**0.5) - 48, 32), largest)
        self._affordable = min(max(400, int(3 * n**0.5)), largest)
        self._milestone, self._milestone_iter = np.inf, 0
        self._roughness, self._range = 0.2, np.ptp(dual.target)
        self._watched_rows = dual.rows
        self._free = np.empty(0, np.intp)
        #: The coefficients and the violation at the time when rows were set aside, if any are.
        self._at_shrink: tuple[np.ndarray, float] | None = None

    @property
    def size(self) -> int:
        """How many multipliers the next step may change.

        With all free multipliers in the set, a few steps finish the job, but a step's cost grows
        with the cube of its size. So large sets have to be earned by slow progress.
        """
        if len(self.dual.watched) <= self._whole:
            return len(self.dual.watched)
        all_free = self.dual.n_free * 6 // 5 + 24
        size = all_free if all_free <= self._affordable else self._affordable * 3 // 5
        return max(size, self._smallest)

    def subproblem(self, tolerance: float) -> Subproblem:
        """Choose the next working set."""
        dual, size = self.dual, self.size
        accuracy = 0.1 * tolerance
        if size >= len(dual.watched):
            self._chosen = np.arange(len(dual.watched))
        else:
            n_kept = dual.n_free if size > dual.n_free + 8 else size * 3 // 5
            self._chosen = self._worst_violators(size, self._free[:n_kept])
            # Other multipliers will move this solution anyway, so a rough one is enough.
            accuracy = max(accuracy, self._roughness * min(dual.violation, self._range))

        chosen = self._multipliers = dual.watched[self._chosen]
        places = chosen % len(dual.rows)
        self._rows = dual.rows[places]
        residual = dual.target[chosen] - dual.f[places] - (dual.b_at_least + dual.b_at_most) / 2
        self._vectors = np.array(
            [residual, dual.beta[chosen], dual.lower[chosen], dual.upper[chosen]]
        )
        K = self._gram.block(self._rows, self._rows)
        return Subproblem(
            K if self._gram.is_mercer else convexified(K), self._vectors, dual.violation, accuracy
        )

    def _worst_violators(self, size: int, kept: np.ndarray) -> np.ndarray:
        """Half of them wish to rise and half to fall, because their sum has to stay the same."""
        dual, half = self.dual, (size - len(kept)) // 2
        taken = np.zeros(len(dual.watched), np.bool_)
        rising = _take_largest(dual.wish_to_rise, dual.b_at_most, half, kept, taken)
        falling = _take_largest(dual.wish_to_fall, -dual.b_at_least, half, rising, taken)
        return np.concatenate([rising, falling, kept])

    def shift_of_f(self, step: Step) -> Product:
        """How f changes at the watched rows. Only multipliers that moved cost kernel values."""
        change = step.beta - self._vectors[1]
        changed = change.nonzero()[0]
        return Product(self._watched_rows, self._rows[changed], change[changed])

    def take(self, step: Step, shift: np.ndarray) -> None:
        """Adopt the new multipliers, given the value of `shift_of_f`."""
        dual = self.dual
        dual.f[slice(None) if self._at_shrink is None else dual.watched_places] += shift
        dual.beta[self._multipliers] = step.beta
        dual.objective -= step.gain
        dual.measure()
        _, _, lower, upper = self._vectors
        self._free = self._chosen[(lower < step.beta) & (step.beta < upper)]

        if dual.violation < self._milestone / 2:
            self._milestone, self._milestone_iter = dual.violation, dual.n_iter
        elif dual.n_iter - self._milestone_iter >= _PATIENCE + len(dual.watched) // 200:
            self._affordable = min(self._affordable * 3 // 2, self._largest)
            self._smallest = min(self._smallest * 3 // 2, self._affordable // 2)
            self._roughness /= 4
            self._milestone, self._milestone_iter = dual.violation, dual.n_iter

    def shrink(self, tolerance: float) -> None:
        """Set aside rows that rest firmly on a bound, and look at them again now and then.

        Their f is not updated meanwhile, which saves most of a step's work late in a fit.
        """
        dual = self.dual
        if self._at_shrink and dual.violation <= max(tolerance, self._at_shrink[1] / 30):
            self.unshrink()
        if self._at_shrink or len(dual.rows) < 2000 or dual.violation <= tolerance:
            return
        in_play = (dual.wish_to_rise >= dual.b_at_most) | (dual.wish_to_fall >= -dual.b_at_least)
        in_play = in_play.reshape(-1, len(dual.rows)).any(axis=0)
        if dual.n_iter > 4 and np.count_nonzero(in_play) < len(dual.rows) / 2:
            self._at_shrink = dual.coefficients(), dual.violation
            self._watch(np.flatnonzero(in_play))

    def unshrink(self) -> None:
        """Bring f up to date at the rows that were set aside, and watch all rows again."""
        if self._at_shrink is not None:
            dual = self.dual
            change = dual.coefficients() - self._at_shrink[0]
            changed = change.nonzero()[0]
            aside = np.delete(np.arange(len(dual.rows)), dual.watched_places)
            shift = Product(dual.rows[aside], dual.rows[changed], change[changed])
            dual.f[aside] += self._gram.evaluate([shift])[0]
            self._at_shrink = None
            self._watch(np.arange(len(dual.rows)))

    def _watch(self, places: np.ndarray) -> None:
        free = self.dual.watched[self._free]
        self.dual.watch(places)
        self._watched_rows = self.dual.rows[places]
        self._free = np.searchsorted(self.dual.watched, free)


@jit
def _take_largest(
    values: np.ndarray, least: float, count: int, also_taken: np.ndarray, taken: np.ndarray
) -> np.ndarray:
    """The places of the `count` largest values above `least` that are not taken."""
    for place in also_taken:
        taken[place] = True
    best, found = np.empty(count, np.intp), 0
    for i in range(len(values)):
        if values[i] > least and not taken[i]:
            found = min(found + 1, count)
            place = found - 1
            while place > 0 and values[best[place - 1]] < values[i]:
                best[place] = best[place - 1]
                place -= 1
            best[place] = i
            if found == count:
                least = values[best[found - 1]]
    return best[:found]
