"""The dual program that `SVC` and `SVR` share, and what can be read off its multipliers.

With the signed multipliers ``beta = y * alpha``, both machines solve

    minimise  beta' K beta / 2 - target' beta   with   sum(beta) = 0,  lower <= beta <= upper,

and predict ``f(x) + b``, where ``f(x) = sum(beta[i] * kernel(x[i], x))``.

For `SVC` the target is y. Then ``target' beta = sum(alpha)`` and ``sum(beta) = sum(alpha * y)``,
so this is the lecture's dual, negated to be a minimum.

The optimality (KKT) conditions compare b with the residuals ``target - f``: b is at least the
residual of every multiplier that may still rise, and at most that of every one that may fall.
"""

from typing import Self

import numpy as np

from skedu._core.jit import jit

#: Added to a multiplier's wish to move: [0] if its bound bars the way, [1] if not.
_BARRED = np.array([-np.inf, 0.0])
#: A C this far below the multipliers' usual size is as good as 0.
_NEGLIGIBLE = 1e-12


class Dual:
    """One dual program and the multipliers found so far.

    `rows` are rows of the Gram matrix. A row has one multiplier, or in regression one for each
    side of the tube; the arrays list the first multiplier of every row, then the second.
    """

    def __init__(
        self, rows: np.ndarray, target: np.ndarray, lower: np.ndarray, upper: np.ndarray
    ) -> None:
        self._start(rows, target, lower, upper)

    def _start(
        self, rows: np.ndarray, target: np.ndarray, lower: np.ndarray, upper: np.ndarray
    ) -> None:
        self.rows, self.target, self.lower, self.upper = rows, target, lower, upper
        self.beta = np.zeros(len(target))
        #: f at each of the rows.
        self.f = np.zeros(len(rows))
        #: The linear kernel's weights and intercept, if they were solved for along with beta.
        self.w: np.ndarray | None = None
        self.b: float | None = None
        #: ``beta' K beta / 2 - target' beta``.
        self.objective = 0.0
        self.n_iter = 0
        self.target_range = float(target.max() - target.min())
        #: How large a violation may remain, and about how far f may be off.
        self.tolerance = self.error = 0.0
        self.watch(np.arange(len(rows)))

    @classmethod
    def for_classification(cls, rows: np.ndarray, sign: np.ndarray, C: np.ndarray) -> Self:
        """0 <= alpha <= C, for labels `sign` of -1 and +1."""
        return cls(rows, sign, np.minimum(sign * C, 0.0), np.maximum(sign * C, 0.0))

    @classmethod
    def for_regression(cls, rows: np.ndarray, y: np.ndarray, epsilon: float, C: np.ndarray) -> Self:
        """One multiplier pulls f up to y - epsilon, the other down to y + epsilon."""
        if epsilon == 0:  # two would be free to grow against each other
            return cls(rows, y, -C, C)
        zeros = np.zeros(len(y))
        return cls(
            rows,
            np.concatenate([y - epsilon, y + epsilon]),
            np.concatenate([zeros, -C]),
            np.concatenate([C, zeros]),
        )

    @property
    def C(self) -> np.ndarray:
        """How large each multiplier may become."""
        return np.maximum(self.upper, -self.lower)

    def drop_extremes_of_C(self, kernel_size: float) -> None:
        """Start afresh without the rows whose C is negligible, and with no C that is out of reach.

        Neither affects f, but cvxopt cannot handle bounds of such different sizes together.
        """
        # As sum(beta) = 0, no multiplier can outweigh all those of the other sign.
        self.limit_multipliers(2 * min(self.upper.sum(), -self.lower.sum()))
        usual = min(self.target_range / kernel_size, self.upper.max(), -self.lower.min())
        kept = _NEGLIGIBLE * usual <= self.C
        rows = self.rows[kept[: len(self.rows)]]
        self._start(rows, self.target[kept], self.lower[kept], self.upper[kept])

    def limit_multipliers(self, C: float) -> None:
        """Tighten the bounds to at most C."""
        self.lower, self.upper = np.maximum(self.lower, -C), np.minimum(self.upper, C)

    def watch(self, places: np.ndarray) -> None:
        """From now on, measure the optimality conditions at these places of `rows` only."""
        self.watched_places = places
        offsets = range(0, len(self.beta), len(self.rows))  # one for each multiplier of a row
        #: The multipliers of the watched rows.
        self.watched = np.concatenate([places + offset for offset in offsets])
        #: Their wishes to rise (the residual, or -inf at the bound) and to fall (minus it).
        self.wishes = np.empty((2, len(self.watched)))
        self.measure()

    def measure(self) -> None:
        """Find the limits on b after beta and f have changed; `violation` is how far they cross."""
        self.b_at_least, self.b_at_most, self.n_free, self.b_on_margin = _limits_on_b(
            self.watched, self.f, self.target, self.beta, self.lower, self.upper,
            self.wishes,
        )  # fmt: skip
        self.violation = self.b_at_least - self.b_at_most

    @property
    def goal(self) -> float:
        """The violation to reach, so that the true one is within the tolerance."""
        return max(self.tolerance - 2 * self.error, self.tolerance / 2)

    @property
    def is_optimal(self) -> bool:
        """Whether some b meets the optimality conditions of all watched rows, closely enough."""
        return self.violation <= self.goal

    def restricted_to(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows of some multipliers, and their `Subproblem.vectors`."""
        places = chosen % len(self.rows)
        guess_of_b = (self.b_at_least + self.b_at_most) / 2
        residual = self.target[chosen] - (self.f[places] + guess_of_b)
        vectors = np.array([residual, self.beta[chosen], self.lower[chosen], self.upper[chosen]])
        return self.rows[places], vectors

    def coefficients(self) -> np.ndarray:
        """Each row's weight in f."""
        return self.beta.reshape(-1, len(self.f)).sum(axis=0)

    def nonzero(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of one value for each row, the rows where it is not 0, and those values."""
        places = values.nonzero()[0]
        return self.rows[places], values[places]

    def support(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that have a part in f, and their coefficients."""
        return self.nonzero(self.coefficients())

    def intercept(self) -> float:
        """b: the rows on the margin fix it, and without any it is the middle of its range."""
        if self.b is not None and not self.is_optimal:  # putting beta on its bounds has blurred b
            return self.b
        return self.b_on_margin if self.n_free else (self.b_at_least + self.b_at_most) / 2

    def squared_norm(self) -> float:
        """|w|**2 = beta' K beta."""
        return float(self.coefficients() @ self.f if self.w is None else self.w @ self.w)

    def gap(self) -> float:
        """The primal objective minus the dual one, which bounds the distance to the optimum."""
        # In classification, the sum of C * slack - alpha * (1 - y * (f + b)) over the rows.
        error = (self.target.reshape(-1, len(self.f)) - self.f).ravel() - self.intercept()
        return float((np.where(error > 0, self.upper, self.lower) - self.beta) @ error)


@jit
def _limits_on_b(
    watched: np.ndarray,
    f: np.ndarray,
    target: np.ndarray,
    beta: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    wishes: np.ndarray,
) -> tuple[float, float, int, float]:
    """Fill `wishes`; return b's limits, the number of free multipliers and their mean residual."""
    most_rise = most_fall = -np.inf
    n_free, free_residuals = 0, 0.0
    for k in range(len(watched)):
        i = np.uintp(watched[k])
        place = watched[k] - len(f) * (watched[k] >= len(f))  # i % len(f), without dividing
        residual = target[i] - f[np.uintp(place)]
        may_rise, may_fall = beta[i] < upper[i], beta[i] > lower[i]
        # Looked up, not branched on: which way a multiplier may go is unpredictable.
        wishes[0, k] = rise = residual + _BARRED[np.uintp(may_rise)]
        wishes[1, k] = fall = _BARRED[np.uintp(may_fall)] - residual
        most_rise, most_fall = max(most_rise, rise), max(most_fall, fall)
        n_free += may_rise & may_fall
        free_residuals += residual * (may_rise & may_fall)
    return most_rise, -most_fall, n_free, free_residuals / max(n_free, 1)
