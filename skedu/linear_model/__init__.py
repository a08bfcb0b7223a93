"""Linear models: least squares, logistic regression and every kind of gradient descent."""

from skedu.linear_model._least_squares import LinearRegression, Ridge
from skedu.linear_model._logistic import LogisticRegression

__all__ = [
    "LinearRegression",
    "LogisticRegression",
    "Ridge",
]
