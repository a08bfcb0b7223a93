"""Many models as one: forests, boosting, bagging, voting and stacking."""

from skedu.ensemble._gradient_boosting import GradientBoostingClassifier, GradientBoostingRegressor
from skedu.ensemble._random_forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

__all__ = [
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
]
