"""Watching a fit: `history_`, scikit-learn's callbacks and the progress bar.

`sklearn.callback` is experimental, so no other module touches it.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.callback import CallbackSupportMixin, FitCallback, with_callbacks
from sklearn.utils.metadata_routing import process_routing

from skedu._core.base import Estimator, Method, fit_method

#: Returns the fitted attributes that the model would have if the fit stopped now.
Snapshot = Callable[[], dict[str, Any]]


class IterativeEstimator(CallbackSupportMixin, Estimator):
    """An estimator that learns step by step, with `history_`, `set_callbacks` and `verbose`."""

    history_: dict[str, np.ndarray]
    verbose: int


def iterative_fit_method(method: Method) -> Method:
    """`fit_method` for a method that opens a `Progress`."""
    return fit_method(with_callbacks(method))


class Progress:
    """The iterations of one fit.

    Set the fitted attributes inside the block, because callbacks see the model when it ends::

        with Progress(self, X, y, total=self.max_iter) as progress:
            for epoch in progress:  # ends early if a callback asks
                ...
                progress.record(lambda: {"coef_": w.copy()}, loss=loss)
            self.coef_ = w

    `X`, `y` and `sample_weight` are the caller's own, for callbacks that score the model.
    `total` is None where the number of iterations is not known; `resume` continues `history_`.
    """

    def __init__(
        self,
        estimator: IterativeEstimator,
        X: Any,
        y: Any,
        *,
        total: int | None,
        sample_weight: Any = None,
        task_name: str = "iteration",
        resume: bool = False,
    ) -> None:
        self.n_iter = 0
        #: Whether a callback ended the fit, which then needs no `ConvergenceWarning`.
        self.stopped = False
        self._estimator = estimator
        self._total = None if total is None else int(total)
        self._task_name = task_name
        self._data = X, y, sample_weight
        self._earlier = getattr(estimator, "history_", {}) if resume else {}
        self._columns: dict[str, list[float]] = {"loss": []}
        self._has_callbacks = bool(getattr(estimator, "_skl_callbacks", None))
        self._iteration: Any = None
        self._bar: Any = None

    @property
    def watched(self) -> bool:
        """Whether anyone follows the fit live. If not, a kernel may run many iterations a call."""
        return self._has_callbacks or bool(self._estimator.verbose)

    def __enter__(self) -> Self:
        if self._has_callbacks:
            self._at_begin, self._at_end = _hook_arguments(self._estimator, *self._data)
            self._root = self._estimator._init_callback_context(max_subtasks=self._total)
            self._root.call_on_fit_task_begin(**self._at_begin)
        if self._estimator.verbose:
            self._bar = _start_bar(type(self._estimator).__name__, self._total)
        return self

    def __iter__(self) -> Iterator[int]:
        while not self.stopped and (self._total is None or self.n_iter < self._total):
            self._begin_iteration()
            yield self.n_iter

    def _begin_iteration(self) -> None:
        if self._has_callbacks and self._iteration is None:
            self._iteration = self._root.subcontext(task_name=self._task_name)
            self._iteration.call_on_fit_task_begin(**self._at_begin)

    def _end_iteration(self, snapshot: Snapshot | None) -> None:
        if self._iteration is not None:
            iteration, self._iteration = self._iteration, None
            self.stopped |= iteration.call_on_fit_task_end(
                **self._at_end, reconstruction_attributes=snapshot
            )

    def record(self, snapshot: Snapshot | None = None, /, *, loss: float, **more: float) -> None:
        """End an iteration: add a row to the history and tell whoever is watching."""
        self._begin_iteration()
        self.n_iter += 1
        for name, value in {"loss": loss, **more}.items():
            self._columns.setdefault(name, []).append(value)
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=self.n_iter, loss=f"loss {loss:.6g}")
        self._end_iteration(snapshot)

    def record_many(self, **columns: ArrayLike) -> None:
        """Add the rows of several iterations that ran in one go because nobody `watched`."""
        for name, values in columns.items():
            self._columns.setdefault(name, []).extend(np.asarray(values).tolist())
        self.n_iter = len(self._columns["loss"])

    def __exit__(self, error_type: type[BaseException] | None, *details: object) -> None:
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], total=self.n_iter)
            self._bar.stop()
        if error_type is None:
            self._estimator.history_ = _joined(self._earlier, self._columns)
            self._end_iteration(None)  # one that the loop left before recording it
            if self._has_callbacks:
                self._root.call_on_fit_task_end(**self._at_end, reconstruction_attributes={})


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


def _hook_arguments(estimator: Any, X: Any, y: Any, sample_weight: Any) -> list[dict[str, Any]]:
    """What the callbacks get when a task begins, and when it ends."""
    given = {} if sample_weight is None else {"sample_weight": sample_weight}
    metadata = [given, given]
    # From scikit-learn 1.10 on, routing sends a callback only what it has asked for.
    routes = hasattr(estimator, "_add_callback_routing") and get_config()["enable_metadata_routing"]
    if given and routes:
        routed = process_routing(estimator, "fit", **given).callback
        metadata = [routed.on_fit_task_begin, routed.on_fit_task_end]
    return [{"estimator": estimator, "X": X, "y": y, "metadata": m or None} for m in metadata]


def _joined(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, np.ndarray]:
    """Append one history to another, with NaN where only one of them has a column."""
    parts = [part for part in (earlier, later) if len(part.get("loss", ()))] or [later]
    return {
        name: np.concatenate(
            [part[name] if name in part else np.full(len(part["loss"]), np.nan) for part in parts]
        )
        for name in dict.fromkeys(itertools.chain(*parts))
    }


def _start_bar(name: str, total: int | None) -> Any:
    from rich import progress  # slow to import, and most fits are silent

    bar = progress.Progress(
        "{task.description}",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        "{task.fields[loss]}",
        progress.TimeElapsedColumn(),
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task(name, total=total, loss="")
    bar.start()
    return bar
