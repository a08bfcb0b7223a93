"""The dual of one soft-margin problem, where a step reads only the rows that it moves.

It maximises ``sum(a) - |w|**2 / 2`` for ``w = sum(a y x)`` and ``0 <= a <= C``. For the squared
hinge, a has no upper limit and costs ``a**2 / (4 C)`` instead. Either way, its slope in one row's
multiplier is ``1 - y w.x - softness * a``, with a softness of 0 or ``1 / (2 C)``. Here a is the
lecture's alpha, and b is the weight of a constant column, so that ``sum(a y) = 0`` is not needed.
"""

import numpy as np
from scipy import sparse

from skedu._core.jit import jit
from skedu.linear_model._objective import Design
from skedu.linear_model._rows import add_row, dot, shuffle, unpack

#: The columns of the table of facts about each row, which lie side by side to load at once.
_SIGN, _C, _LIMIT, _SOFTNESS, _CURVATURE, _MULTIPLIER = range(6)
#: A pass over this many values takes no longer than the calls around it.
_SMALL_DATA = 2**14
#: The most values that a call reads, which Ctrl-C has to wait for.
_MOST_WORK = 2**27
#: Stepping past each multiplier's own optimum ("over-relaxation") saves a fifth of the sweeps.
_OVERSHOOT = 1.4


class DualDescent:
    """Sweeps find which multipliers lie on a bound, and conjugate gradients settle the others.

    It gives up if progress stalls, as it does where columns differ widely in size, or if the rows
    near the margin are more than `most_moving` and fail to halve with each round. On sparse rows
    it goes on as long as sweeps alone make fast progress.
    """

    def __init__(
        self,
        design: Design,
        y: np.ndarray,
        share: np.ndarray,
        tol: float,
        is_squared: bool,
        most_moving: float,
    ) -> None:
        self.design, self._tol = design, max(tol, 1e-13)
        self._most_moving = most_moving
        self._facts = np.zeros((len(y), 6))
        _fill_facts(self._facts, y, share / design.l2[0], design.row_sizes, is_squared)
        self._rows = unpack(design.A)
        self.V = np.zeros((1, design.A.shape[1]))
        self._moving, self._shuffler = share.nonzero()[0], 1
        self.value = self._total_share = float(share.sum())
        self._gaps: list[float] = []
        self.done = self.converged = False

    def step(self) -> None:
        """Improve the rows that may still move, then measure the duality gap on all."""
        problem, needs_more = (*self._rows, self._facts, self.V), not self._sweeps_suffice()
        n_passes = 3 + len(self._gaps) // 2  # work for longer the more rounds it takes
        n_sweeps = max(self._visits(n_passes) // max(len(self._moving), 1), 1)
        n_sweeps = min(n_sweeps, 4 if needs_more else 100)
        self._shuffler = _sweep(*problem, self._moving, n_sweeps, self._shuffler)
        if needs_more:
            # Each free row adds about C times its slope to the gap. On small data, exact is cheap.
            is_large = self.design.A.size > _SMALL_DATA
            enough = self._tol * self.value / self._total_share if is_large else 0.0
            _settle_free_rows(*problem, self._moving, self._visits(6 * n_passes), enough)

        pressure = np.empty(len(self._facts))
        primal, dual, steepest = _review(*problem, pressure)
        self.value = primal * self.design.l2[0]
        self._gaps.append(primal - dual)
        self.converged = primal - dual <= self._tol * primal
        # A row rests for now if it is pressed against a bound hard, beside the steepest slope.
        self._moving = (pressure < steepest / 8).nonzero()[0]
        self.done = self.converged or self._is_hopeless()

    def _visits(self, n_passes: int) -> int:
        """How many rows to read for the price of some passes over all."""
        size = self.design.A.size + 1
        return min(n_passes * max(size, _SMALL_DATA // 3), _MOST_WORK) * len(self._facts) // size

    def _sweeps_suffice(self) -> bool:
        """They do while each round cuts the gap to a fifth. On small data it is no use waiting."""
        gaps = self._gaps
        return self.design.A.size > _SMALL_DATA and (len(gaps) < 3 or gaps[-1] < gaps[-2] / 5)

    def _is_hopeless(self) -> bool:
        gaps = self._gaps
        has_stalled = len(gaps) > 12 and not min(gaps[-10:]) < min(gaps[:-10]) / 2
        most = max(self._most_moving, len(self._facts) * 0.5 ** len(gaps))
        is_cheap = sparse.issparse(self.design.A) and self._sweeps_suffice()
        return has_stalled or (len(self._moving) > most and not is_cheap)


@jit(borrows=True)
def _fill_facts(
    facts: np.ndarray, y: np.ndarray, C: np.ndarray, sizes: np.ndarray, is_squared: bool
) -> None:
    for i in range(len(y)):
        is_soft = is_squared and C[i] > 0
        facts[i, _SIGN], facts[i, _C] = y[i], C[i]
        facts[i, _LIMIT] = np.inf if is_soft else C[i]
        facts[i, _SOFTNESS] = 0.5 / C[i] if is_soft else 0.0
        facts[i, _CURVATURE] = sizes[i] + facts[i, _SOFTNESS] + 1e-300


@jit(part=True)
def _margin(
    values: np.ndarray,
    columns: np.ndarray | None,
    starts: np.ndarray,
    facts: np.ndarray,
    V: np.ndarray,
    i: int,
) -> float:
    """``y w.x`` for row i."""
    return facts[i, _SIGN] * dot(values, columns, starts[i], starts[i + 1], V, 0)


@jit(borrows=True)
def _sweep(
    values: np.ndarray,
    columns: np.ndarray | None,
    starts: np.ndarray,
    facts: np.ndarray,
    V: np.ndarray,
    moving: np.ndarray,
    n_sweeps: int,
    shuffler: int,
) -> int:
    """Move one multiplier at a time, in random order, and keep the weights in step."""
    for _ in range(n_sweeps):
        shuffler = shuffle(moving, shuffler)
        for i in moving:
            a, reach = facts[i, _MULTIPLIER], _OVERSHOOT / facts[i, _CURVATURE]
            slope = 1 - facts[i, _SOFTNESS] * a - _margin(values, columns, starts, facts, V, i)
            best = min(max(a + reach * slope, 0.0), facts[i, _LIMIT])
            if best != a:
                change = (best - a) * facts[i, _SIGN]
                add_row(values, columns, starts[i], starts[i + 1], change, V, 0)
                facts[i, _MULTIPLIER] = best
    return shuffler


@jit(fast_sums=True)
def _settle_free_rows(
    values: np.ndarray,
    columns: np.ndarray | None,
    starts: np.ndarray,
    facts: np.ndarray,
    V: np.ndarray,
    moving: np.ndarray,
    n_visits: int,
    enough: float,
) -> None:
    """Conjugate gradients on the multipliers between their bounds; overwrites `moving`.

    A multiplier that reaches a bound stays there, and the search starts afresh without it.
    """
    slope, search, bent = np.zeros(len(moving)), np.zeros(len(moving)), np.zeros(len(moving))
    free, n_free, change = moving, 0, np.zeros(V.shape)
    for i in moving:
        a = facts[i, _MULTIPLIER]
        if 0 < a < facts[i, _LIMIT]:
            margin = _margin(values, columns, starts, facts, V, i)
            free[n_free], slope[n_free] = i, 1 - facts[i, _SOFTNESS] * a - margin
            n_free += 1

    earlier_error = np.inf
    price_of_w = 1 + V.size * len(facts) // (8 * len(values) + 1)  # of a pass over it, in visits
    for _ in range(n_visits // (n_free + price_of_w)):
        error = 0.0
        for k in range(n_free):
            error += slope[k] * slope[k]
        if not error > max(n_free * enough**2, 1e-22):
            return
        # The direction in the multipliers, and the `change` in w that goes with it.
        for k in range(n_free):
            i, search[k] = free[k], slope[k] + error / earlier_error * search[k]
            factor = search[k] * facts[i, _SIGN]
            add_row(values, columns, starts[i], starts[i + 1], factor, change, 0)
        # How the slopes fall along it, and which multiplier is the first to run out of room.
        curvature, room, blocker, bound = 0.0, np.inf, 0, 0.0
        for k in range(n_free):
            i = free[k]
            bent[k] = _margin(values, columns, starts, facts, change, i)
            bent[k] += facts[i, _SOFTNESS] * search[k]
            curvature += search[k] * bent[k]
            ahead = facts[i, _LIMIT] if search[k] > 0 else 0.0
            own_room = np.abs((ahead - facts[i, _MULTIPLIER]) / search[k])
            if own_room < room:
                room, blocker, bound = own_room, k, ahead

        length, earlier_error = min(error / abs(curvature), room), error
        for j in range(V.shape[1]):
            V[0, j] += length * change[0, j]
            change[0, j] = 0
        for k in range(n_free):
            facts[free[k], _MULTIPLIER] += length * search[k]
            slope[k] -= length * bent[k]
        if length == room:
            facts[free[blocker], _MULTIPLIER] = bound
            n_free, earlier_error = n_free - 1, np.inf
            free[blocker], slope[blocker] = free[n_free], slope[n_free]


@jit(borrows=True, fast_sums=True)
def _review(
    values: np.ndarray,
    columns: np.ndarray | None,
    starts: np.ndarray,
    facts: np.ndarray,
    V: np.ndarray,
    pressure: np.ndarray,
) -> tuple[float, float, float]:
    """The primal and the dual objective, and the steepest slope that a multiplier could follow.

    Also fills in how hard each is pressed against its bound: under 0 for one that wants to move.
    """
    penalty = loss = gain = steepest = 0.0
    for j in range(V.shape[1]):
        penalty += V[0, j] * V[0, j] / 2
    for i in range(len(facts)):
        a, softness, limit = facts[i, _MULTIPLIER], facts[i, _SOFTNESS], facts[i, _LIMIT]
        shortfall = 1 - _margin(values, columns, starts, facts, V, i)
        loss += facts[i, _C] * max(shortfall, 0.0) * (shortfall if softness else 1.0)
        gain += a - softness * a * a / 2
        slope = shortfall - softness * a
        pressure[i] = min(-slope if a < limit else np.inf, slope if a > 0 else np.inf)
        steepest = max(steepest, -pressure[i])
    return penalty + loss, gain - penalty, steepest
