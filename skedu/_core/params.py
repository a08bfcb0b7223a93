"""Rules for hyperparameters: ``real(above=0) | one_of("scale", "auto")``."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np


class ParameterError(ValueError, TypeError):
    """A hyperparameter has a value or a type that its estimator does not take."""


@dataclass(frozen=True)
class Rule:
    """The values that a parameter may take, and how to say so in an error."""

    description: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.description} or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
        )

    def check(self, name: str, value: Any, owner: str) -> None:
        """Raise `ParameterError` unless the rule accepts `value`."""
        if not self.accepts(value):
            raise ParameterError(
                f"The {name!r} parameter of {owner} must be {self.description}. "
                f"Got {value!r} instead."
            )


def _number(
    kind: type,
    noun: str,
    above: float | None,
    at_least: float | None,
    below: float | None,
    at_most: float | None,
) -> Rule:
    limits = {">": above, ">=": at_least, "<": below, "<=": at_most}
    words = " and ".join(f"{sign} {limit}" for sign, limit in limits.items() if limit is not None)

    def accepts(value: Any) -> bool:
        return (
            isinstance(value, kind)
            and not isinstance(value, bool)
            and _within(value, above, at_least, below, at_most)
        )

    return Rule(f"{noun} {words}".strip(), accepts)


def _within(value: Any, above: Any, at_least: Any, below: Any, at_most: Any) -> bool:
    return (
        (math.isfinite(value) or value == at_most)
        and (above is None or value > above)
        and (at_least is None or value >= at_least)
        and (below is None or value < below)
        and (at_most is None or value <= at_most)
    )


def real(
    *,
    above: float | None = None,
    at_least: float | None = None,
    below: float | None = None,
    at_most: float | None = None,
) -> Rule:
    """A finite number within the given limits; ``at_most=np.inf`` admits infinity too."""
    return _number(Real, "a number", above, at_least, below, at_most)


def integer(*, at_least: int | None = None, at_most: int | None = None) -> Rule:
    """A whole number within the given limits."""
    return _number(Integral, "an integer", None, at_least, None, at_most)


def one_of(*options: Any) -> Rule:
    """One of a few strings, numbers or `None`."""
    listed = ", ".join(map(repr, options))
    return Rule(
        listed if len(options) == 1 else f"one of {listed}",
        lambda value: (value is None or np.isscalar(value)) and value in options,
    )


def instance_of(kind: type | tuple[type, ...], description: str) -> Rule:
    """An instance of the given type or types."""
    return Rule(description, lambda value: isinstance(value, kind))


def has_methods(*names: str) -> Rule:
    """An object, such as an estimator, with all of the named methods."""
    return Rule(
        f"an object with the methods {', '.join(names)}",
        lambda value: (
            not isinstance(value, type) and all(callable(getattr(value, n, None)) for n in names)
        ),
    )


def only(value: Any, reason: str) -> Rule:
    """Refuse, by name, every value of a scikit-learn parameter but its default."""
    return Rule(f"{value!r} ({reason})", one_of(value).accepts)


NONE = one_of(None)
BOOLEAN = instance_of((bool, np.bool_), "True or False")
CALLABLE = Rule("a callable", callable)
ARRAY_LIKE = Rule(
    "array-like",
    lambda value: hasattr(value, "__len__") and not isinstance(value, str | Mapping),
)
VERBOSE = integer(at_least=0) | BOOLEAN
N_JOBS = Rule("a non-zero integer", lambda value: isinstance(value, Integral) and value != 0) | NONE
RANDOM_STATE = (
    integer(at_least=0, at_most=2**32 - 1)
    | instance_of(np.random.RandomState, "a numpy.random.RandomState")
    | NONE
)
CLASS_WEIGHT = instance_of(Mapping, "a dict") | one_of("balanced", None)
