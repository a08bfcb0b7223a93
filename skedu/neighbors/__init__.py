"""k-nearest neighbours: predict from the training rows that lie closest to a query."""

from skedu.neighbors._classifier import KNeighborsClassifier
from skedu.neighbors._regressor import KNeighborsRegressor

__all__ = ["KNeighborsClassifier", "KNeighborsRegressor"]
