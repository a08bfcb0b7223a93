"""What each learner of a booster attends to, and what each stage of a cascade lets through."""

import itertools
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from skedu._core.drawing import Unwrapped, axes, colour, literal
from skedu._core.params import integer
from skedu._core.targets import encode_known_labels
from skedu.ensemble import AdaBoostClassifier, AdaBoostRegressor, CascadeClassifier
from skedu.plot._boundary import draw_predictions
from skedu.plot._slice import Slice
from skedu.plot._style import add_legend, as_target

#: The area, in square points, that all rows' marks share.
_INK = 3000
_RESOLUTION = 250


def boosting_weights(
    model: Any,
    X: Any,
    y: Any,
    learner: int = -1,
    *,
    features: Any = None,
    at: Mapping[Any, Any] | None = None,
    legend: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw one of AdaBoost's learners, and the weights of the rows that it was fitted to.

    A row's area is in proportion to its weight. The weights start equal, and grow wherever the
    earlier learners were wrong.

    Parameters
    ----------
    model : estimator
        A fitted `AdaBoostClassifier` or `AdaBoostRegressor`.
    X : array-like or DataFrame of shape (n_samples, n_features)
        The training rows.
    y : array-like of shape (n_samples,)
        Their targets.
    learner : int, default=-1
        The position in `estimators_` of the learner to show.
    features : str, int or a pair of them, optional
        The columns to show, as for `decision_boundary`.
    at : dict, optional
        The values of other columns, as for `decision_boundary`.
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
    >>> from skedu import plot
    >>> from skedu.ensemble import AdaBoostClassifier
    >>> X, y = [[1], [2], [3], [4], [5], [6]], ["a", "a", "b", "b", "a", "a"]
    >>> plot.boosting_weights(AdaBoostClassifier().fit(X, y), X, y, 1).get_title()
    'round 2: error 0.25, say 1.10'
    """
    parts = Unwrapped.fitted(model)
    booster = parts.final
    is_adaboost = isinstance(booster, AdaBoostClassifier | AdaBoostRegressor)
    parts.require(is_adaboost, "boosting_weights", "AdaBoostClassifier or AdaBoostRegressor")
    n = len(booster.estimators_)
    integer(at_least=-n, at_most=n - 1).check("learner", learner, "boosting_weights")
    k, view = learner % n, Slice(X, features, at)
    classes = getattr(booster, "classes_", None)

    target = as_target(y, len(view.points))
    target = target if classes is None else encode_known_labels(target, classes)
    log_weight = np.zeros(len(target))
    earlier = booster._predictions(parts.transform(X))
    for say, found in zip(booster.estimator_weights_[:k], earlier, strict=False):
        log_weight += say * booster._losses(target, found)
    weight = np.exp(log_weight - log_weight.max())

    def predict(rows: Any) -> np.ndarray:
        found = next(itertools.islice(booster._predictions(parts.transform(rows)), k, None))
        return found if classes is None else classes[found]

    alone = SimpleNamespace(predict=predict, **({} if classes is None else {"classes_": classes}))
    sizes = min(_INK, 60 * len(weight)) * weight / weight.sum()
    ax, _ = draw_predictions(alone, view, view.grid(_RESOLUTION), X, y, ax, sizes=sizes)
    error, say = booster.estimator_errors_[k], booster.estimator_weights_[k]
    ax.set_title(f"round {k + 1}: error {error:.2f}, say {say:.2f}")
    if legend:
        add_legend(ax, None if classes is None else getattr(y, "name", None))
    return ax


def cascade_stages(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Draw how many positives and negatives survive each stage of a cascade.

    Parameters
    ----------
    model : estimator
        A fitted `CascadeClassifier`.
    X : array-like or DataFrame of shape (n_samples, n_features)
        The rows to send through it, preferably new ones.
    y : array-like of shape (n_samples,)
        Their labels.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        A bar for each stage, with the recall and the precision after it.

    Examples
    --------
    >>> import numpy as np
    >>> from skedu import plot
    >>> from skedu.ensemble import CascadeClassifier
    >>> X = np.random.default_rng(0).normal(size=(500, 2))
    >>> y = (X**2).sum(axis=1) < 0.5
    >>> ax = plot.cascade_stages(CascadeClassifier(random_state=0).fit(X, y), X, y)
    """
    parts = Unwrapped.fitted(model)
    cascade = parts.final
    parts.require(isinstance(cascade, CascadeClassifier), "cascade_stages", "CascadeClassifier")
    staged = [labels == cascade.pos_label_ for labels in cascade.staged_predict(parts.transform(X))]
    survives = np.array([np.ones_like(staged[0]), *staged])
    codes = encode_known_labels(as_target(y, survives.shape[1]), cascade.classes_)
    positive = int(cascade.classes_[1] == cascade.pos_label_)
    hits, false_alarms = (survives[:, codes == k].sum(axis=1) for k in (positive, 1 - positive))

    ax = axes(ax, (7, 1.3 + 0.5 * len(survives)))
    stages = ["all rows", *(f"stage {k}" for k in range(1, len(survives)))]
    for k, counts, left in ((positive, hits, 0), (1 - positive, false_alarms, hits)):
        name = f"{literal(cascade.classes_[k])} ({'positive' if k == positive else 'negative'})"
        ax.barh(stages, counts, left=left, color=colour(k), label=name)
    recall, precision = hits / max(hits[0], 1), hits / np.maximum(hits + false_alarms, 1)
    scores = [f"recall {r:.0%}\nprecision {p:.0%}" for r, p in zip(recall, precision, strict=True)]
    ax.secondary_yaxis("right").set_ticks(range(len(stages)), scores, fontsize="small")
    ax.set(xlabel="rows that survive", ylim=(len(stages) - 0.5, -0.5))
    ax.legend(loc="lower right", fontsize="small")
    return ax
