"""Many models as one: forests, boosting, bagging, voting and stacking."""

from skedu.ensemble._adaboost import AdaBoostClassifier, AdaBoostRegressor
from skedu.ensemble._bagging import BaggingClassifier, BaggingRegressor
from skedu.ensemble._cascade import CascadeClassifier
from skedu.ensemble._gradient_boosting import GradientBoostingClassifier, GradientBoostingRegressor
from skedu.ensemble._random_forests import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from skedu.ensemble._stacking import StackingClassifier, StackingRegressor
from skedu.ensemble._voting import VotingClassifier, VotingRegressor

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "CascadeClassifier",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "StackingClassifier",
    "StackingRegressor",
    "VotingClassifier",
    "VotingRegressor",
]
