"""What a model predicts over one or two features, with its margin or its neighbours."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.spatial import KDTree
from sklearn.base import clone

from skedu._core.drawing import Unwrapped, axes, literal, tint
from skedu._core.features import as_dense
from skedu._core.params import integer
from skedu.plot._slice import Slice
from skedu.plot._style import SEQUENTIAL, add_legend, as_target, mark_size, scatter_classes


def decision_boundary(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    features: Any = None,
    at: Mapping[Any, Any] | None = None,
    query: Any = None,
    probability: bool = False,
    resolution: int = 250,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw what a model predicts over one or two features, under the rows.

    A classifier gets a coloured region for each class, and a regressor a curve or a heat map. A
    support vector machine also gets the edges of its margin or tube (dashed), and a ring around
    each support vector.

    With more columns than are shown, the picture is a slice through the others. The rows are only
    projected onto it, and one is faint if its other columns get it another class than the slice's.

    Parameters
    ----------
    model : estimator
        Any fitted classifier or regressor of one target, scikit-learn's included.
    X : array-like or DataFrame of shape (n_samples, n_features)
        The rows, as `model` takes them. Through a Pipeline, the axes keep these units.
    y : array-like of shape (n_samples,), optional
        Their targets. Without them, the rows are coloured by their predictions.
    features : str, int or a pair of them, optional
        The names or positions of the columns to show; by default the first two that hold numbers.
    at : dict, optional
        The values of other columns, by name or position. Any that are left out are held at their
        median or their commonest label.
    query : array-like of one value for each shown feature, optional
        For a nearest-neighbours model, a point to join to the rows that vote on it.
    probability : bool, default=False
        Whether two-feature regions fade where the classifier is unsure.
    resolution : int, default=250
        The number of predictions along each axis.
    legend : bool, default=True
        Whether to add a key.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The picture.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skedu import plot
    >>> from skedu.svm import SVC
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> ax = plot.decision_boundary(SVC().fit(X, y), X, y, features=(2, 3))
    >>> ax.get_xlabel()
    'petal length (cm)'
    """
    parts = Unwrapped.fitted(model)
    parts.require(hasattr(model, "predict"), "decision_boundary", "any classifier or regressor")
    integer(at_least=2).check("resolution", resolution, "decision_boundary")
    view = Slice(X, features, at)
    if query is not None:
        shows = "a query's neighbours for KNeighborsClassifier and KNeighborsRegressor"
        parts.require(hasattr(parts.final, "kneighbors"), "decision_boundary", shows)
        query = np.array(query, np.float64, ndmin=2)
        if query.shape != (1, len(view.shown)):
            raise ValueError(f"query must have one value for each of {view.names}.")
    if probability:
        shows = "probability=True for classifiers with predict_proba"
        parts.require(hasattr(model, "predict_proba"), "decision_boundary", shows)

    grid = view.grid(resolution, also=query)
    ax, points = draw_predictions(model, view, grid, X, y, ax, probability=probability)
    if hasattr(parts.final, "support_vectors_"):
        _ring(ax, points[_support_rows(parts, X)], 3.2 * mark_size(ax, len(points)))
    if query is not None:
        _join_neighbours(ax, parts, view, X, query, points)
    if legend:
        add_legend(ax, getattr(y, "name", None) if hasattr(model, "classes_") else None)
    return ax


def draw_predictions(
    model: Any,
    view: Slice,
    grid: np.ndarray,
    X: Any,
    y: Any,
    ax: Axes | None,
    *,
    probability: bool = False,
    sizes: Any = None,
) -> tuple[Axes, np.ndarray]:
    """Draw the predictions on a grid and the rows over them; return where the rows were drawn."""
    predicted = view.evaluate(model.predict, grid)
    if predicted.size != grid[0].size:
        raise ValueError("This picture shows one target, but the model predicts several.")
    predicted = predicted.reshape(grid[0].shape)
    target = as_target(model.predict(X) if y is None else y, len(view.points))
    target_name = literal(getattr(y, "name", None) or "target")
    faint = _misplaced(model, view, X) if hasattr(model, "classes_") else np.zeros(0, bool)
    ax, points = axes(ax), view.points

    if hasattr(model, "classes_") and len(grid) == 2:
        _draw_regions(ax, model, view, grid, predicted, probability)
        scatter_classes(ax, points, target, model.classes_, sizes, faint)
    elif hasattr(model, "classes_"):
        points = np.column_stack([points, _heights(target, model.classes_)])
        _draw_class_curve(ax, model, view, grid, predicted)
        scatter_classes(ax, points, target, model.classes_, sizes, faint)
        ax.set_ylabel(target_name)
    elif len(grid) == 2:
        _draw_heat_map(ax, grid, predicted, points, target.astype(float), target_name, sizes)
    else:
        points = np.column_stack([points, target.astype(float)])
        _draw_curve(ax, Unwrapped.of(model).final, grid[0], predicted)
        ax.scatter(*points.T, s=18 if sizes is None else sizes, color=tint(0, 0.8), linewidths=0)
        ax.set_ylabel(target_name)
    view.label(ax, "\nfaint rows get another class from their other columns" * bool(faint.any()))
    ax.set_xlim(grid[0].min(), grid[0].max())
    if len(grid) == 2:
        ax.set_ylim(grid[1].min(), grid[1].max())
    return ax, points


def _misplaced(model: Any, view: Slice, X: Any) -> np.ndarray:
    """Which rows are predicted otherwise than their projections onto the slice are."""
    drawn = np.isfinite(view.points).all(axis=1)
    misplaced = np.zeros(len(drawn), bool)
    if view.holds_columns and drawn.any():
        projected = view.evaluate(model.predict, view.points[drawn].T)
        misplaced[drawn] = np.ravel(model.predict(X))[drawn] != projected.ravel()
    return misplaced


def _draw_regions(
    ax: Axes, model: Any, view: Slice, grid: np.ndarray, predicted: np.ndarray, probability: bool
) -> None:
    classes = model.classes_
    method = "predict_proba" if probability else "decision_function"
    method = method if hasattr(model, method) else "predict_proba"
    scores = view.evaluate(getattr(model, method), grid) if hasattr(model, method) else None
    if probability and scores is not None:
        colours = np.array([tint(k, 0.4) for k in range(len(classes))])
        sureness = np.clip(scores.max(axis=2) * len(classes) - 1, 0, None) / max(
            len(classes) - 1, 1
        )
        image = 1 - sureness[..., None] * (1 - colours[scores.argmax(axis=2)])
        ax.pcolormesh(*grid, image.clip(0, 1), shading="nearest", rasterized=True)

    # `predict` decides each grid point's side. The scores only place the line between two points.
    parts = Unwrapped.of(model)
    is_machine = hasattr(parts.final, "support_vectors_")
    if is_machine and len(classes) > 2:  # its scores count votes, and so jump at the boundary
        pairwise = copy.copy(parts.final).set_params(decision_function_shape="ovo")
        by_pair = view.evaluate(
            lambda rows: pairwise.decision_function(parts.transform(rows)), grid
        )
        scores = np.abs(by_pair).min(axis=2)
    closeness = _lead(scores, grid[0].shape)
    for k, label in enumerate(classes):
        inside = predicted == label
        height = np.where(inside, closeness, -closeness)
        if inside.any() and not probability:
            ax.contourf(*grid, height, [0, 2], colors=[tint(k)]).set_gid(f"region {label}")
        if inside.any() and not inside.all() and k < len(classes) - 1:
            ax.contour(*grid, height, [0], colors="0.15", linewidths=1.1).set_gid("boundary")

    if len(classes) == 2 and (is_machine or "hinge" in str(getattr(parts.final, "loss", ""))):
        _draw_margin(
            ax, grid, view.evaluate(model.decision_function, grid) if probability else scores
        )


def _draw_margin(ax: Axes, grid: np.ndarray, decisions: Any) -> None:
    if edges := [edge for edge in (-1, 1) if decisions.min() < edge < decisions.max()]:
        style: dict[str, Any] = {"linestyles": "--", "linewidths": 0.8}
        ax.contour(*grid, decisions, edges, colors="0.15", **style).set_gid("margin")
        ax.plot([], [], "--", color="0.15", linewidth=0.8, label="margin")


def _lead(scores: np.ndarray | None, shape: tuple[int, ...]) -> np.ndarray:
    """How far the best class is ahead of the second, scaled to lie in (0, 1]."""
    if scores is None or scores.shape[2:] == (1,):
        return np.ones(shape)
    lead = np.abs(scores) if scores.ndim == 2 else np.ptp(np.sort(scores)[..., -2:], axis=2)
    lead = np.nan_to_num(lead, posinf=0)
    return np.maximum(lead / (lead.max() or 1), 1e-9)


def _heights(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each label's position among the classes, or NaN."""
    position = {label: k for k, label in enumerate(classes.tolist())}
    return np.array([position.get(label, np.nan) for label in labels.tolist()])


def _draw_class_curve(
    ax: Axes, model: Any, view: Slice, grid: np.ndarray, predicted: np.ndarray
) -> None:
    classes, x = model.classes_, grid[0]
    for k, label in enumerate(classes):
        band: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "linewidth": 0}
        reach = np.convolve(predicted == label, [1, 1])[: len(x)] > 0  # so that the bands touch
        ax.fill_between(x, 0, 1, where=reach.tolist(), color=tint(k), gid=f"region {label}", **band)
    ax.set_yticks(range(len(classes)), [literal(label) for label in classes])
    if len(classes) == 2 and hasattr(model, "predict_proba"):
        chance = view.evaluate(model.predict_proba, grid)[:, 1]
        ax.plot(x, chance, color="0.15", label=f"P({literal(classes[1])})")
    else:
        ax.plot(x, _heights(predicted, classes), color="0.15", label="prediction")


def _draw_curve(ax: Axes, final: Any, x: np.ndarray, predicted: np.ndarray) -> None:
    ax.plot(x, predicted, color="0.15", label="prediction", zorder=4)
    if hasattr(final, "support_vectors_") and hasattr(final, "epsilon"):
        for sign, label in ((-1, "tube"), (1, None)):
            edge = predicted + sign * final.epsilon
            ax.plot(x, edge, "--", color="0.15", linewidth=0.8, label=label, gid="margin")


def _draw_heat_map(
    ax: Axes,
    grid: np.ndarray,
    predicted: np.ndarray,
    points: np.ndarray,
    target: np.ndarray,
    target_name: str,
    sizes: Any,
) -> None:
    style: dict[str, Any] = {"cmap": SEQUENTIAL, "vmin": target.min(), "vmax": target.max()}
    mesh = ax.pcolormesh(*grid, predicted, shading="nearest", rasterized=True, **style)
    sizes = 24 if sizes is None else sizes
    ax.scatter(
        points[:, 0], points[:, 1], c=target, s=sizes, edgecolors="white", linewidths=0.5, **style
    )
    # As a child of the axes, the key goes when they are cleared for a new frame.
    ax.figure.colorbar(mesh, cax=ax.inset_axes((1.03, 0, 0.04, 1)), label=target_name)


def _ring(ax: Axes, points: np.ndarray, size: float) -> None:
    if len(points):
        style: dict[str, Any] = {"facecolors": "none", "edgecolors": "0.15", "linewidths": 0.8}
        ax.scatter(points[:, 0], points[:, 1], s=size, label="support vector", zorder=4, **style)


def _support_rows(parts: Unwrapped, X: Any) -> np.ndarray:
    """Which rows of X are support vectors. X need not be the training rows, nor in their order."""
    vectors = as_dense(parts.final.support_vectors_)
    if not vectors.size:
        return np.array([], np.intp)
    rows = np.asarray(as_dense(parts.transform(X)), np.float64)
    unit = np.where(np.ptp(rows, axis=0) > 0, np.ptp(rows, axis=0), 1)
    distances, _ = KDTree(vectors / unit).query(rows / unit, distance_upper_bound=1e-9)
    return np.flatnonzero(np.isfinite(distances))


def _join_neighbours(
    ax: Axes, parts: Unwrapped, view: Slice, X: Any, query: np.ndarray, points: np.ndarray
) -> None:
    asked = parts.transform(view.rows_at(query))
    # A search among the drawn rows finds the same distances only if they hold the neighbours.
    among_drawn = clone(parts.final).fit(parts.transform(X), np.zeros(len(points), int))
    distances, rows = among_drawn.kneighbors(asked)
    if not np.allclose(distances, parts.final.kneighbors(asked)[0], rtol=1e-6, atol=0):
        raise ValueError("To show a query's neighbours, X must be the training rows.")
    star = query[0]
    if len(star) == 1:
        answer, classes = parts.final.predict(asked), getattr(parts.final, "classes_", None)
        star = np.append(star, answer if classes is None else _heights(answer, classes))
    lines = [np.array([star, point]) for point in points[rows[0]]]
    ax.add_collection(LineCollection(lines, colors="0.15", linewidths=0.5, gid="neighbours"))
    ax.scatter(
        star[0],
        star[1],
        marker="*",
        s=170,
        color="black",
        edgecolors="white",
        label="query",
        zorder=5,
    )
