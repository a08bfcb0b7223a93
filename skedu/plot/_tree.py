"""A decision tree, with defaults that suit a slide."""

from typing import Any

from matplotlib.axes import Axes

from skedu.tree._plot import axes_for_tree, plot_tree, unwrap_tree


def tree(
    model: Any,
    X: Any = None,
    *,
    row: int = 0,
    max_depth: int | None = 3,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Draw a tree in its classes' colours, and the path of one row through it.

    Parameters
    ----------
    model : estimator
        A fitted `DecisionTreeClassifier` or `DecisionTreeRegressor`.
    X : array-like or DataFrame, optional
        Rows, as `model` takes them. If given, one row's path stands out.
    row : int, default=0
        The position of that row in X.
    max_depth : int or None, default=3
        Deeper branches are left out.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new figure of a size that suits the tree.
    **options
        Any other parameter of :func:`skedu.tree.plot_tree`, such as ``impurity=True``.

    Returns
    -------
    matplotlib.axes.Axes
        The picture.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skedu import plot
    >>> from skedu.tree import DecisionTreeClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> ax = plot.tree(DecisionTreeClassifier(max_depth=2).fit(X, y), X, row=100)
    """
    fitted = unwrap_tree(model, "tree").final
    ax = axes_for_tree(fitted.tree_, max_depth) if ax is None else ax
    style: dict[str, Any] = {"filled": True, "rounded": True, "impurity": False, "precision": 2}
    plot_tree(model, X=X, row=row, max_depth=max_depth, ax=ax, **style | options)
    return ax
