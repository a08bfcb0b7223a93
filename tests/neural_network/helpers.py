"""What several test files of the networks need."""

import numpy as np
import pytest
from sklearn.base import is_classifier

from skedu import neural_network

NETWORKS = [getattr(neural_network, name) for name in neural_network.__all__ if name[0].isupper()]
every_network = pytest.mark.parametrize("cls", NETWORKS, ids=lambda cls: cls.__name__)
short_runs = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def numerical_gradient(function, values, step=1e-6):
    """Central differences of `function()`, which reads `values`, with respect to each of them."""
    gradient = np.empty(values.shape)
    for index in np.ndindex(values.shape):
        kept = values[index]
        values[index] = kept + step
        above = function()
        values[index] = kept - step
        gradient[index] = (above - function()) / (2 * step)
        values[index] = kept
    return gradient


def small(cls, **options):
    """A seeded network with few units and epochs."""
    sizes = {
        "MLP": {"hidden_layer_sizes": (5, 4)},
        "CNN": {"filters": (2, 3), "hidden_layer_sizes": (4,)},
    }.get(cls.__name__[:3], {"hidden_size": 3, "n_layers": 2})
    return cls(**{"max_iter": 3, "batch_size": 16, "random_state": 0} | sizes | options)


def task(estimator, n_rows=60):
    """A table of nine columns, with three classes or a number to learn."""
    X = np.random.default_rng(0).normal(size=(n_rows, 9))
    y = X[:, -1] + X[:, -2]
    return X, np.digitize(y, [-0.6, 0.6]) if is_classifier(estimator) else y


def output(estimator, X):
    return estimator.predict_proba(X) if is_classifier(estimator) else estimator.predict(X)
