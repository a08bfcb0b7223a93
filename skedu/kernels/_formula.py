"""The built-in kernels. Each is a function of one number t: a dot product or a squared distance."""

import math
from typing import NamedTuple

import numpy as np

from skedu._core.jit import jit

#: The built-in kernels, in the order of the numbers that stand for them in compiled code.
KERNEL_NAMES = ("linear", "poly", "rbf", "exponential", "sigmoid")
POLY, RBF, EXPONENTIAL, SIGMOID = range(1, 5)

_LOG2_E = math.log2(math.e)
_LN_2 = math.log(2)
_TAYLOR = tuple(1 / math.factorial(k) for k in range(12, -1, -1))
_SHORT_TAYLOR = _TAYLOR[-7:]
# Below this a kernel value is nothing, and stopping here keeps slow subnormal numbers out.
_LOWEST_EXPONENT = -230.0


class Formula(NamedTuple):
    """A built-in kernel with its parameters."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    @property
    def code(self) -> tuple[int, int]:
        """What `apply_formula` needs to know."""
        return KERNEL_NAMES.index(self.name), int(self.degree)

    @property
    def is_of_distance(self) -> bool:
        """Whether t is ``-|x - z|**2`` of the scaled rows, and not their ``x.z + offset``."""
        return self.name in ("rbf", "exponential")

    @property
    def scale(self) -> float:
        """The factor on both rows that stands for gamma."""
        return {"linear": 1.0, "exponential": self.gamma}.get(self.name, math.sqrt(self.gamma))

    @property
    def offset(self) -> float:
        """The constant in t."""
        return self.coef0 if self.name in ("poly", "sigmoid") else 0.0

    def overflow_error(self) -> ValueError:
        """What to raise if the values are beyond float64."""
        return ValueError(
            f"The {self.name} kernel overflows on this data. Scale the columns with "
            "sklearn.preprocessing.StandardScaler, or lower gamma or degree."
        )


@jit(fast_sums=True)
def _exp(t: float) -> float:
    """exp(t) for t <= 0, as 2**k * exp(r) with a small r. Unlike `math.exp`, it vectorises."""
    t = t if t > _LOWEST_EXPONENT else _LOWEST_EXPONENT
    k = np.rint(t * _LOG2_E)
    r = t - k * _LN_2
    series = 0.0
    for coefficient in _TAYLOR:
        series = series * r + coefficient
    # 2**k is made by writing k into the exponent bits of a float.
    return series * np.int64((np.int64(k) + 1023) << 52).view(np.float64)


@jit(fast_sums=True)
def exp_roughly(t: np.ndarray) -> None:
    """`_exp` in place and in float32, which fits twice as many numbers in an instruction."""
    for i in range(len(t)):
        value = t[i] if t[i] > np.float32(-30) else np.float32(-30)
        k = np.rint(value * np.float32(_LOG2_E))
        r = value - k * np.float32(_LN_2)
        series = np.float32(0)
        for coefficient in _SHORT_TAYLOR:
            series = series * r + np.float32(coefficient)
        t[i] = series * np.int32((np.int32(k) + np.int32(127)) << np.int32(23)).view(np.float32)


@jit(fast_sums=True)
def apply_formula(formula: tuple[int, int], t: np.ndarray) -> None:
    """Turn each t into the kernel's value, in place.

    ===========  ============================  ==================
    kernel       t                             value
    ===========  ============================  ==================
    linear       ``x.z``                       ``t``
    poly         ``gamma x.z + coef0``         ``t**degree``
    sigmoid      ``gamma x.z + coef0``         ``tanh(t)``
    rbf          ``-gamma |x - z|**2``         ``exp(t)``
    exponential  ``-(gamma |x - z|)**2``       ``exp(-sqrt(-t))``
    ===========  ============================  ==================
    """
    kind, degree = formula
    if kind == RBF:
        for i in range(len(t)):
            t[i] = _exp(min(t[i], 0.0))
    elif kind == EXPONENTIAL:
        for i in range(len(t)):
            t[i] = _exp(-math.sqrt(max(-t[i], 0.0)))
    elif kind == SIGMOID:
        for i in range(len(t)):
            decay = _exp(-2 * abs(t[i]))
            t[i] = math.copysign((1 - decay) / (1 + decay), t[i])
    elif kind == POLY and 1 <= degree <= 4:  # a general power does not vectorise
        for i in range(len(t)):
            square = t[i] * t[i]
            t[i] = (t[i] if degree % 2 else square) * (square if degree > 2 else 1.0)
    elif kind == POLY:
        for i in range(len(t)):
            t[i] = t[i] ** degree
