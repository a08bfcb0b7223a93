"""Linear models: least squares, logistic regression and every kind of gradient descent."""

from skedu.linear_model._least_squares import LinearRegression, Ridge
from skedu.linear_model._logistic import LogisticRegression
from skedu.linear_model._sgd_classifier import SGDClassifier
from skedu.linear_model._sgd_regressor import SGDRegressor
from skedu.linear_model._threshold_units import Perceptron, SquashedLinearClassifier

__all__ = [
    "LinearRegression",
    "LogisticRegression",
    "Perceptron",
    "Ridge",
    "SGDClassifier",
    "SGDRegressor",
    "SquashedLinearClassifier",
]
