"""Rows lifted into three dimensions, where a curved boundary is a plane."""

import itertools
from typing import Any

import numpy as np
from mpl_toolkits.mplot3d import Axes3D
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from skedu._core.drawing import Unwrapped, axes, literal
from skedu._core.features import as_dense, as_frame
from skedu.kernels import PolynomialKernelMap
from skedu.plot._style import add_legend, as_target, scatter_classes

_SHOWS = (
    "a two-class SVC on two features, or a two-class linear model on three, such as those that "
    "PolynomialKernelMap makes of two"
)
#: The sine of the angle between the line of sight and the plane.
_TILT = 0.13


def kernel_lift(model: Any, X: Any, y: Any, *, ax: Axes3D | None = None) -> Axes3D:
    r"""Draw the rows in the lifted space, with the plane that separates them there.

    The kernel :math:`(x \cdot z)^2` lifts two features to exactly three,
    :math:`(x_1^2, \sqrt2 x_1 x_2, x_2^2)`. Other kernels lift to more than can be drawn, so the
    third axis is then the one direction that the machine uses, :math:`w \cdot \phi(x) + b`.

    Parameters
    ----------
    model : estimator
        A fitted two-class `SVC` on two features, or a Pipeline whose steps make three features for
        a linear classifier.
    X : array-like or DataFrame of shape (n_samples, n_features)
        The rows.
    y : array-like of shape (n_samples,)
        Their labels.
    ax : mpl_toolkits.mplot3d.Axes3D, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    mpl_toolkits.mplot3d.Axes3D
        The picture, turned so that the plane is seen almost edge on.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from skedu import plot
    >>> from skedu.svm import SVC
    >>> X, y = make_circles(factor=0.4, random_state=0)
    >>> ax = plot.kernel_lift(SVC(kernel="poly", degree=2, gamma=1).fit(X, y), X, y)
    """
    parts = Unwrapped.fitted(model)
    final, width = parts.final, getattr(parts.final, "n_features_in_", 0)
    can_lift = hasattr(final, "support_vectors_") if width == 2 else hasattr(final, "coef_")
    is_binary = len(getattr(final, "classes_", ())) == 2
    parts.require(width in (2, 3) and can_lift and is_binary, "kernel_lift", _SHOWS)
    if ax is not None and not isinstance(ax, Axes3D):
        raise TypeError("kernel_lift needs 3-D axes, as from add_subplot(projection='3d').")
    points, names, normal, offset = _lift(parts, X)
    target = as_target(y, len(points))

    ax = axes(ax, (6.4, 5.2), projection="3d")
    scatter_classes(ax, points, target, final.classes_)
    room = 0.05 * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1)
    low, high = points.min(axis=0) - room, points.max(axis=0) + room
    if len(corners := _cross_section(normal, offset, low, high)):
        ax.add_collection3d(
            Poly3DCollection([corners], facecolor="0.5", edgecolor="0.15", alpha=0.3, gid="plane")
        )
    for axis, name, *limits in zip("xyz", names, low, high, strict=True):
        ax.set(**{f"{axis}label": literal(name), f"{axis}lim": limits})
    ax.locator_params(nbins=4)
    ax.set_box_aspect((1, 1, 1), zoom=0.95)
    ax.view_init(*_edge_on(normal * (high - low)))
    add_legend(ax, getattr(y, "name", None))
    return ax


def _lift(parts: Unwrapped, X: Any) -> tuple[np.ndarray, list[str], np.ndarray, float]:
    """The lifted rows, the axes' names, and the plane ``normal @ point + offset = 0``."""
    final, seen = parts.final, parts.transform(X)
    rows = np.asarray(as_dense(seen), np.float64)
    names = parts.feature_names() or [f"x{j}" for j in range(rows.shape[1])]
    if parts.steps and rows.shape[1] == 2 and as_frame(seen) is None:
        names = [f"{name} (transformed)" for name in names]
    if rows.shape[1] == 3:
        return rows, names, as_dense(final.coef_)[0], final.intercept_[0]
    if (final.kernel, final.degree, final.coef0) == ("poly", 2, 0) and hasattr(final, "gamma_"):
        # gamma scales every axis alike, so it can go into the plane and leave the lecture's map.
        phi = PolynomialKernelMap().fit(rows)
        w = final.gamma_**2 * as_dense(final.dual_coef_)[0] @ phi.transform(final.support_vectors_)
        return phi.transform(rows), list(phi.get_feature_names_out(names)), w, final.intercept_[0]
    lifted = np.column_stack([rows, final.decision_function(seen)])
    return lifted, [*names, "w · φ(x) + b"], np.array([0.0, 0.0, 1.0]), 0.0


def _cross_section(
    normal: np.ndarray, offset: float, low: np.ndarray, high: np.ndarray
) -> np.ndarray:
    """The corners, in order, of the polygon in which a plane cuts a box."""
    box = np.array(list(itertools.product(*zip(low, high, strict=True))))
    height = box @ normal + offset
    corners = np.array(
        [
            box[i] + height[i] / (height[i] - height[j]) * (box[j] - box[i])
            for i, j in itertools.combinations(range(8), 2)
            if (i ^ j).bit_count() == 1 and (height[i] < 0) != (height[j] < 0)
        ]
    )
    if not len(corners):
        return corners
    flat = np.delete(corners - corners.mean(axis=0), np.abs(normal * (high - low)).argmax(), axis=1)
    return corners[np.argsort(np.arctan2(*flat.T))]


def _edge_on(normal: np.ndarray) -> tuple[float, float]:
    """An elevation and an azimuth, in degrees, whose line of sight lies almost in the plane."""
    # From near a multiple of 90 degrees, one axis would point at the eye and hide its labels.
    azimuths = [start + turn for start in (-90, -180, 0, 90) for turn in range(25, 66, 5)]
    views = np.array(list(itertools.product(range(20, 7, -2), azimuths)))
    up, around = np.radians(views).T
    sight = np.column_stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    tilt = np.abs(sight @ normal) / (np.linalg.norm(normal) or 1)
    return tuple(views[np.argmax(np.abs(tilt - _TILT) <= np.abs(tilt - _TILT).min() + 0.01)])
