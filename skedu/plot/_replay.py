"""Fitting a copy of a model again, to see it after each iteration."""

from typing import Any

from sklearn.base import clone

from skedu._core.drawing import Unwrapped


def fresh_copy(parts: Unwrapped, X: Any, y: Any) -> tuple[Unwrapped, Any]:
    """A copy with fitted steps and an unfitted estimator, and X as that estimator will see it."""
    steps = [clone(step) for step in parts.steps]
    for step in steps:
        X = step.fit_transform(X, y)
    return Unwrapped(steps, clone(parts.final)), X
