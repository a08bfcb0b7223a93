"""The way that a linear model's weights take down its loss surface."""

import itertools
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.base import clone
from sklearn.utils import check_random_state

from skedu._core.drawing import Unwrapped, axes, colour, literal
from skedu._core.features import as_matrix
from skedu._core.progress import fit_and_watch
from skedu._core.threads import blocks
from skedu._core.weights import class_weights
from skedu.activations import ACTIVATIONS, identity
from skedu.linear_model import LogisticRegression, SquashedLinearClassifier
from skedu.linear_model._base import split_penalty
from skedu.linear_model._descent_estimator import BaseDescent
from skedu.losses import LogLoss, SquaredError
from skedu.plot._replay import fresh_copy
from skedu.plot._style import add_legend, as_target, by_label

_SHOWS = (
    "SGDRegressor and, for two classes, SGDClassifier, LogisticRegression, Perceptron and "
    "SquashedLinearClassifier"
)
_RESOLUTION = 70
_MOST_STEPS = 2000


def descent_path(
    model: Any,
    X: Any,
    y: Any,
    *,
    weights: Any = None,
    every_step: bool = False,
    limits: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Fit a copy of a linear model, and draw two weights' path on the contours of its loss.

    The surface is the mean loss plus the penalty, with any other weights at their final values. A
    path has a dot for each pass or iteration, and a star at its end. With an explicit `eta0` it
    starts from zero weights.

    Parameters
    ----------
    model : estimator or dict of estimators
        A linear model that learns step by step, or several under the labels that they should
        have; the surface is then the first one's. None need be fitted, and none is changed.
    X : array-like or DataFrame of shape (n_samples, n_features)
        The training rows.
    y : array-like of shape (n_samples,)
        Their targets.
    weights : pair of str or int, optional
        The weights to show, as names or positions of features, or "intercept". By default the
        first two features, or the only one and the intercept.
    every_step : bool, default=False
        Whether to draw each update within a pass, up to 2,000 of them. They are made one by one
        with `partial_fit`, which needs an explicit `eta0`; a shuffled order is drawn anew.
    limits : ((left, right), (bottom, top)), optional
        The part of the surface to show; by default, enough for the paths.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The picture.

    Examples
    --------
    >>> from skedu import plot
    >>> from skedu.linear_model import SGDRegressor
    >>> model = SGDRegressor(eta0=0.1, learning_rate="constant", batch_size=None, tol=None)
    >>> ax = plot.descent_path(model, [[0], [1], [2]], [1, 3, 5])
    >>> ax.lines[0].get_xydata()[[0, -1]].round(2)
    array([[0., 0.],
           [2., 1.]])
    """
    runs = {label: _run(each, X, y, every_step) for label, each in by_label(model).items()}
    first, seen, first_path = next(iter(runs.values()))
    names = first.feature_names() or [f"feature {j}" for j in range(seen.shape[1])]
    shown = _positions(weights, names)
    paths = {label: path[:, shown] for label, (_, _, path) in runs.items()}

    if limits is None:
        points = np.vstack(list(paths.values()))
        span = np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1)
        end = first_path[-1, shown]
        low, high = points.min(axis=0) - 0.15 * span, points.max(axis=0) + 0.15 * span
        limits = np.transpose([np.minimum(low, end - span / 2), np.maximum(high, end + span / 2)])
    grid = np.array(np.meshgrid(*(np.linspace(a, b, _RESOLUTION) for a, b in limits)))
    surface = _objective(first.final, seen, y, first_path[-1], shown, grid)

    ax = axes(ax)
    _draw_surface(ax, grid, surface)
    for k, (label, path) in enumerate(paths.items()):
        ax.plot(*path.T, ".-", color=colour(k), markersize=4, linewidth=1.1, label=label or None)
        ax.scatter(*path[-1], marker="*", s=130, color=colour(k), edgecolors="0.15", zorder=4)
    labels = [f"weight of {literal(names[j])}" if j < len(names) else "intercept" for j in shown]
    ax.set(xlabel=labels[0], ylabel=labels[1], xlim=limits[0], ylim=limits[1])
    add_legend(ax)
    return ax


def _draw_surface(ax: Axes, grid: np.ndarray, surface: np.ndarray) -> None:
    """Contours that close in on the minimum, with a key in which each has the same room."""
    levels = np.unique(np.quantile(surface, np.linspace(0, 1, 13) ** 2))
    if len(levels) > 1:
        greys = np.linspace([1.0] * 3, [0.75] * 3, len(levels) - 1)
        bands = ax.contourf(*grid, surface, levels, colors=greys)
        bands.set_gid("loss")
        ax.contour(*grid, surface, levels, colors="0.55", linewidths=0.5)
        key = ax.figure.colorbar(bands, ax=ax, ticks=levels[::4], format="%.3g", pad=0.02)
        key.ax.set_title("loss", fontsize="small")
        key.ax.tick_params(labelsize="small")


def _run(model: Any, X: Any, y: Any, every_step: bool) -> tuple[Unwrapped, Any, np.ndarray]:
    """A fitted copy, X as it saw it, and its weights over time with the intercept last."""
    parts = Unwrapped.of(model)
    parts.require(isinstance(parts.final, BaseDescent | LogisticRegression), "descent_path", _SHOWS)
    parts, seen = fresh_copy(parts, X, y)
    final, path = parts.final, []
    fit_and_watch(final, seen, y, lambda _, so_far: path.append(_weights(so_far)))
    parts.require(len(getattr(final, "classes_", ())) <= 2, "descent_path", _SHOWS)
    seen = as_matrix(final, seen, sparse_format="csr")

    if every_step and isinstance(final, BaseDescent):
        path = _single_steps(final, seen, as_target(y, seen.shape[0]))
    start = [] if final.eta0 is None else [np.zeros(seen.shape[1] + 1)]
    return parts, seen, np.array(start + path or [_weights(final)])


def _weights(model: Any) -> np.ndarray:
    return np.append(model.coef_, model.intercept_)


def _single_steps(fitted: Any, X: Any, y: np.ndarray) -> list[np.ndarray]:
    if fitted.eta0 is None:
        raise ValueError("every_step=True needs a model with an explicit eta0.")
    rng, model = check_random_state(fitted.random_state), clone(fitted)
    orders = (
        rng.permutation(len(y)) if fitted.shuffle else np.arange(len(y))
        for _ in range(fitted.n_iter_)
    )
    size = fitted.batch_size or len(y)
    batches = (order[part] for order in orders for part in blocks(len(y), size))
    classes = {"classes": fitted.classes_} if hasattr(fitted, "classes_") else {}
    return [
        _weights(model.partial_fit(X[rows], y[rows], **classes))
        for rows in itertools.islice(batches, _MOST_STEPS)
    ]


def _positions(weights: Any, names: list[str]) -> list[int]:
    known = [*names, "intercept"]
    positions = [
        known.index(key) if key in known else key
        for key in ((0, 1) if weights is None else weights)
    ]
    exist = all(isinstance(j, Integral) and 0 <= int(j) < len(known) for j in positions)
    if not exist or len(positions) != 2 or positions[0] == positions[1]:
        raise ValueError(f"weights must be two of {known}, by name or position, not {weights!r}.")
    return positions


def _objective(
    model: Any, X: Any, y: Any, end: np.ndarray, shown: list[int], grid: np.ndarray
) -> np.ndarray:
    """The mean loss plus the penalty, with the shown weights on a grid and the rest at `end`."""
    target, factor = as_target(y, X.shape[0]), np.ones(X.shape[0])
    is_logistic = isinstance(model, LogisticRegression)
    if hasattr(model, "classes_"):
        codes = (target == model.classes_[1]).astype(np.intp)
        factor = class_weights(model.class_weight, model.classes_, codes, factor)[codes]
        target = np.where(codes, 1.0, 0.0 if is_logistic else model._negative)
    loss: Any
    if is_logistic:  # its penalty is set against the sum of the losses, not their mean
        loss, (l2, l1) = LogLoss(), np.divide(model._penalties(), len(target))
    else:
        loss, (l2, l1) = model._loss(), split_penalty(model.penalty, model.alpha, model.l1_ratio)

    squash: Any = identity
    if isinstance(model, SquashedLinearClassifier):  # its own loss takes one number at a time
        loss, squash = SquaredError(), ACTIVATIONS[model.activation].function

    surface = np.empty(grid[0].shape)
    for i in range(len(surface)):
        W = np.tile(end[:, None], grid.shape[2])
        W[shown] = grid[:, i]
        z = X @ W[:-1] + W[-1]
        losses = loss.value(target.astype(np.float64)[:, None], squash(z))
        penalty = l2 * (W[:-1] ** 2).sum(axis=0) / 2 + l1 * np.abs(W[:-1]).sum(axis=0)
        surface[i] = factor @ losses / len(target) + penalty
    return surface
