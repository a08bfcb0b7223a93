"""An interior-point method for the hinge loss, whose steps do not mind the columns' units.

A row's margin is ``y w.x = 1 - slack + surplus``, and its multiplier a lies between 0 and 1. At
the optimum

    l2 w = sum(share a y x),    a surplus = 0,    (1 - a) slack = 0.

Each step is Newton's for these equations with a small number in place of the zeros, which keeps
all four factors positive. That number then falls (Mehrotra's predictor and corrector, 1992).
"""

import numpy as np

from skedu._core.jit import jit
from skedu.linear_model._blocks import cholesky, cholesky_solve
from skedu.linear_model._objective import Design, Point
from skedu.svm._linear_hinge import HingeObjective

#: The rows of the table of factors: a, 1 - a, and what each is multiplied with.
_A, _ROOM, _SURPLUS, _SLACK = range(4)
#: Steps without a new least gap after which rounding errors are to blame.
_PATIENCE = 30
#: A step goes this share of the way to where a factor would be 0.
_INSIDE = 0.995


class InteriorPoint:
    """Needs an L2 penalty, and few enough columns to factorise a Hessian."""

    def __init__(self, design: Design, y: np.ndarray, share: np.ndarray, tol: float) -> None:
        self.design, self._tol = design, max(tol, 1e-12)
        self._hinge = HingeObjective(design, y, share)
        self.V = np.zeros((1, design.A.shape[1]))
        self._factors = np.repeat([[0.5], [0.5], [1.0], [2.0]], len(y), axis=1)
        self._least_gap, self._n_idle_steps = np.inf, 0
        self._measure()

    def _measure(self) -> None:
        self._standing = self._hinge.standing(self.V, self._factors[_A])
        self.value, gap = self._standing.value, self._standing.gap
        self._n_idle_steps = 0 if gap < self._least_gap else self._n_idle_steps + 1
        self._least_gap = min(self._least_gap, gap)
        self.converged = gap <= self._tol * self.value
        self.done = self.converged or self._n_idle_steps > _PATIENCE

    def step(self) -> None:
        """Aim at the optimum to see how far that gets, then take a step that stays inside."""
        hinge, standing, factors = self._hinge, self._standing, self._factors
        share, (a, room, surplus, slack) = hinge.share, factors
        give = 1 / (surplus / a + slack / room)  # how a multiplier answers a change of its margin
        root, change = self._factorise(share * give), np.zeros_like(factors)

        def aim_at(product: float, n_solves: int) -> tuple[np.ndarray, float]:
            """Set `change`; return the step of the weights, and how much of both is allowed."""
            step = np.zeros_like(self.V)
            _aim(factors, standing.shortfall, give, product, change)
            for _ in range(n_solves):
                more = cholesky_solve(root, -standing.gradient - hinge.gradient(step, change[_A]))
                step += more
                change[_A] -= give * hinge.y * (hinge.A @ more)
            return step, _complete(factors, change)

        now = _sum_of_products(factors, change, 0.0, share)
        _, length = aim_at(0.0, n_solves=1)
        progress = _sum_of_products(factors, change, length, share) / now
        goal = max(now * progress**3, self._tol * self.value / 100)  # less only costs digits
        product = goal / share.sum()  # class weights keep the shares from adding up to 1
        # Near the end, solving again for what is left removes the rounding errors of one solve.
        step, length = aim_at(product, n_solves=3 if now < 1e-3 * self.value else 1)
        self.V = self.V + _INSIDE * length * step
        factors += _INSIDE * length * change
        self._measure()

    def _factorise(self, curvature: np.ndarray) -> np.ndarray:
        """H's root: Cholesky's, or QR's if H has lost the digits that tell columns apart."""
        hessian = self._hinge.hessian_of_output(curvature)
        root, diagonal = cholesky(hessian), hessian.diagonal()
        if root is None or (root.diagonal() ** 2 < 1e-11 * diagonal).any():
            point = Point(self.V, self.value, np.zeros_like(self.V), curvature[None])
            return self._hinge.root_of_hessian(point, extra=1e-30 * diagonal)
        return root


@jit(borrows=True, fast_sums=True)
def _aim(
    factors: np.ndarray,
    shortfall: np.ndarray,
    give: np.ndarray,
    target: float,
    change: np.ndarray,
) -> None:
    """Set how a, surplus and slack would each change if all else stood still.

    The products are to reach `target`, allowing for the product of the changes last predicted.
    """
    for i in range(len(give)):
        surplus = (target - change[_A, i] * change[_SURPLUS, i]) / factors[_A, i]
        slack = (target - change[_ROOM, i] * change[_SLACK, i]) / factors[_ROOM, i]
        change[_SURPLUS, i] = surplus - factors[_SURPLUS, i]
        change[_SLACK, i] = slack - factors[_SLACK, i]
        change[_A, i] = give[i] * (shortfall[i] + surplus - slack)


@jit(borrows=True, fast_sums=True)
def _complete(factors: np.ndarray, change: np.ndarray) -> float:
    """Let the rest of `change` follow a's; return how much of it keeps all factors positive."""
    for i in range(factors.shape[1]):
        change[_ROOM, i] = -change[_A, i]
        change[_SURPLUS, i] -= factors[_SURPLUS, i] / factors[_A, i] * change[_A, i]
        change[_SLACK, i] += factors[_SLACK, i] / factors[_ROOM, i] * change[_A, i]
    length = 1.0
    for k in range(4):
        for i in range(factors.shape[1]):
            if factors[k, i] + length * change[k, i] < 0:
                length = -factors[k, i] / change[k, i]
    return length


@jit(borrows=True, fast_sums=True)
def _sum_of_products(
    factors: np.ndarray, change: np.ndarray, length: float, share: np.ndarray
) -> float:
    """``sum(share * (a surplus + (1 - a) slack)) / 2`` after a step of this length."""
    total = 0.0
    for k, partner in ((_A, _SURPLUS), (_ROOM, _SLACK)):
        for i in range(len(share)):
            first = factors[k, i] + length * change[k, i]
            total += share[i] * first * (factors[partner, i] + length * change[partner, i])
    return total / 2
