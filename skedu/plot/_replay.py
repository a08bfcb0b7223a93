"""Fitting a copy of a model again, to see it after each iteration."""

from collections.abc import Callable
from typing import Any

from sklearn.base import clone
from sklearn.callback import FitCallback

from skedu._core.drawing import Unwrapped


def fresh_copy(parts: Unwrapped, X: Any, y: Any) -> tuple[Unwrapped, Any]:
    """A copy with fitted steps and an unfitted estimator, and X as that estimator will see it."""
    steps = [clone(step) for step in parts.steps]
    for step in steps:
        X = step.fit_transform(X, y)
    return Unwrapped(steps, clone(parts.final)), X


def fit_and_watch(estimator: Any, X: Any, y: Any, watch: Callable[[int, Any], None]) -> None:
    """Fit, calling ``watch(iteration, model_so_far)`` after iteration 1, 2 and so on."""
    estimator.set_callbacks(_Watcher(watch)).fit(X, y).set_callbacks()


class _Watcher(FitCallback):
    """A callback, in the form that `set_callbacks` takes."""

    def __init__(self, watch: Callable[[int, Any], None]) -> None:
        self._watch, self._n_done = watch, 0

    def setup(self, estimator: Any, context: Any) -> None: ...
    def teardown(self, estimator: Any, context: Any) -> None: ...
    def on_fit_task_begin(self, estimator: Any, context: Any) -> None: ...

    def on_fit_task_end(
        self, estimator: Any, context: Any, *, fitted_estimator: Any = None
    ) -> None:
        is_iteration = context.parent is not None
        if is_iteration and fitted_estimator is not None:
            self._n_done += 1
            self._watch(self._n_done, fitted_estimator)
