"""A fit as a film: the predictions after each iteration, beside the loss."""

import base64
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from skedu._core.drawing import Unwrapped
from skedu._core.params import integer
from skedu._core.progress import fit_and_watch
from skedu.plot._boundary import decision_boundary
from skedu.plot._history import history
from skedu.plot._replay import fresh_copy
from skedu.plot._style import model_name

_SHOWS = (
    "models that learn step by step: gradient descent, LogisticRegression, support vector "
    "machines, trees, forests, boosting and networks"
)
_MILLISECONDS_A_FRAME = 200
_FRAMES_AT_REST = 5
#: A later model is kept only this many times further on, which bounds the memory of a long fit.
_THINNING = 1.03


class FitAnimation(FuncAnimation):
    """A matplotlib animation that plays in a notebook and saves as a GIF, with no other program.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        The figure to draw on.
    draw : callable
        Draws the frame of a given number.
    n_frames : int
        The number of frames. The last one stays for a second.
    """

    def __init__(self, figure: Any, draw: Any, n_frames: int) -> None:
        self.figure, self.draw, self.n_frames = figure, draw, n_frames
        frames = [*range(n_frames), *[n_frames - 1] * _FRAMES_AT_REST]
        super().__init__(figure, draw, frames, interval=_MILLISECONDS_A_FRAME)

    def save(self, filename: Any, writer: Any = None, *args: Any, **kwargs: Any) -> None:
        """Write the animation to a file.

        Parameters
        ----------
        filename : str or Path
            A name that ends in ".gif" needs only Pillow, which comes with matplotlib.
        writer : str or matplotlib.animation.MovieWriter, optional
            For other formats.
        *args, **kwargs
            Passed to matplotlib's `Animation.save`, such as `fps` and `dpi`.
        """
        is_gif = Path(filename).suffix.lower() == ".gif"
        super().save(filename, writer or ("pillow" if is_gif else None), *args, **kwargs)

    def _repr_html_(self) -> str:
        with tempfile.TemporaryDirectory() as folder:
            self.save(path := Path(folder, "fit.gif"))
            data = base64.b64encode(path.read_bytes()).decode()
        pyplot.close(self.figure)  # or a notebook would show a still beside the film
        return f'<img alt="An animation of the fit" src="data:image/gif;base64,{data}">'


def animate_fit(
    model: Any,
    X: Any,
    y: Any,
    *,
    features: Any = None,
    at: Mapping[Any, Any] | None = None,
    max_frames: int = 30,
    ax: Axes | None = None,
) -> FitAnimation:
    """Fit a copy of a model, and film its `decision_boundary` as it learns.

    A frame is an iteration, a tree of a forest or a level of a tree. Frames of a long fit come
    further and further apart, because most happens early.

    Parameters
    ----------
    model : estimator
        It need not be fitted, and is left as it is. Give it a `random_state` to see the same fit
        again.
    X : array-like or DataFrame of shape (n_samples, n_features)
        The training rows.
    y : array-like of shape (n_samples,)
        Their targets.
    features : str, int or a pair of them, optional
        The columns to show, as for `decision_boundary`.
    at : dict, optional
        The values of other columns, as for `decision_boundary`.
    max_frames : int, default=30
        The most models to show.
    ax : matplotlib.axes.Axes, optional
        Where to draw the boundary alone. By default a new figure has the loss beside it.

    Returns
    -------
    FitAnimation
        It plays as the last line of a notebook cell, or by `matplotlib.pyplot.show` while a
        variable holds it. ``save("fit.gif")`` writes it.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from skedu import plot
    >>> from skedu.linear_model import Perceptron
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1]
    >>> animation = plot.animate_fit(Perceptron(eta0=1, shuffle=False), X, y)
    >>> animation.n_frames
    9
    >>> with TemporaryDirectory() as folder:
    ...     animation.save(f"{folder}/perceptron.gif")
    """
    integer(at_least=2).check("max_frames", max_frames, "animate_fit")
    parts = Unwrapped.of(model)
    parts.require(_unit_of_progress(parts.final) is not None, "animate_fit", _SHOWS)
    (steps, final), seen = fresh_copy(parts, X, y)
    unit, stages = _unit_of_progress(final), _stages(final, seen, y, max_frames)

    marker = None
    if ax is None:
        n_panels = 1 + (unit == "iteration" and hasattr(final, "history_"))
        figure = pyplot.figure(figsize=(0.6 + 4.4 * n_panels, 4), layout="constrained")
        ax = figure.add_subplot(1, n_panels, 1)
        if n_panels == 2:
            marker = history(final, ax=figure.add_subplot(1, 2, 2)).axvline(1, color="0.15", lw=1)
    picture, limits = ax, None

    def draw(frame: int) -> None:
        step, stage = stages[frame]
        picture.clear()
        whole = make_pipeline(*steps, stage) if steps else stage
        decision_boundary(whole, X, y, features=features, at=at, resolution=120, ax=picture)
        if key := picture.get_legend():
            key.set_loc("upper right")  # the best place would jump from frame to frame
        picture.set(title=f"{model_name(final)}, {unit} {step}", ylim=limits)
        if marker is not None:
            marker.set_xdata([step, step])

    draw(len(stages) - 1)
    limits, root = ax.get_ylim(), ax.get_figure(root=True)
    if root is not None and (engine := root.get_layout_engine()):
        engine.execute(root)
        root.set_layout_engine("none")  # or the axes would shake as their labels change
    return FitAnimation(root, draw, len(stages))


def _unit_of_progress(estimator: Any) -> str | None:
    if hasattr(estimator, "set_callbacks") and not hasattr(estimator, "param_grid"):
        return "iteration"
    if hasattr(estimator, "n_estimators"):
        return "member"
    return "depth" if hasattr(estimator, "get_depth") else None


def _stages(estimator: Any, X: Any, y: Any, max_frames: int) -> list[tuple[int, Any]]:
    """Fit the estimator; return some step numbers, each with the model as it was then."""
    unit = _unit_of_progress(estimator)
    if unit == "iteration":
        kept: dict[int, Any] = {}
        last = 0

        def keep(step: int, model: Any) -> None:
            nonlocal last
            last = step
            if step >= _THINNING * max(kept, default=0):
                kept[step] = model

        fit_and_watch(estimator, X, y, keep)
        kept[last] = estimator
        return [(step, kept[step]) for step in _spread(list(kept), max_frames)]

    if estimator.random_state is None:  # each smaller model must be the start of the larger ones
        estimator.set_params(random_state=0)
    if unit == "member":
        name, last = "n_estimators", estimator.n_estimators
    else:
        name, last = "max_depth", max(estimator.fit(X, y).get_depth(), 1)
    steps = _spread(list(range(1, last + 1)), max_frames)
    return [(n, clone(estimator).set_params(**{name: n}).fit(X, y)) for n in steps]


def _spread(steps: list[int], n: int) -> list[int]:
    """At most n of the steps, from the first to the last, with gaps that grow."""
    if len(steps) <= n:
        return steps
    wanted = np.arange(n) + np.geomspace(1, steps[-1] - n + 1, n).round()
    return [steps[i] for i in np.unique(np.searchsorted(steps, wanted))]
