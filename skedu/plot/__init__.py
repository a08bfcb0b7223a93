"""One-call pictures of what a model has learnt, and of how it learnt it.

Each function takes an estimator, a Pipeline or a fitted search, draws on `ax` or on a new figure,
and returns matplotlib's own objects. This module needs matplotlib, which the extra ``plot``
installs.
"""

from skedu._core.drawing import PALETTE
from skedu.plot._animation import FitAnimation, animate_fit
from skedu.plot._boosting import boosting_weights, cascade_stages
from skedu.plot._boundary import decision_boundary
from skedu.plot._descent import descent_path
from skedu.plot._graph import backpropagation
from skedu.plot._history import history
from skedu.plot._images import feature_maps, filters
from skedu.plot._lift import kernel_lift
from skedu.plot._sequences import gates, gradient_flow
from skedu.plot._tree import tree

__all__ = [
    "PALETTE",
    "FitAnimation",
    "animate_fit",
    "backpropagation",
    "boosting_weights",
    "cascade_stages",
    "decision_boundary",
    "descent_path",
    "feature_maps",
    "filters",
    "gates",
    "gradient_flow",
    "history",
    "kernel_lift",
    "tree",
]
