"""What the tests of the whole library share: quick estimators, small tasks and their outputs."""

import numpy as np
import pytest
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags

from tests.discovery import estimator_classes, seeded_instance

#: Short fits may stop early, and that is not what these tests are about.
allow_short_fits = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

_SMALL_NETWORK = {
    "hidden_layer_sizes": (8,),
    "hidden_size": 8,
    "filters": (4,),
    "max_iter": 30,
    "learning_rate_init": 0.03,
}


def quick_instance(cls):
    """The seeded estimator, with fewer members or a smaller network than by default."""
    estimator = seeded_instance(cls)
    smaller = _SMALL_NETWORK if is_network(cls) else {"n_estimators": 12}
    if cls.__name__ == "VotingClassifier":  # a hard vote has no scores to compare
        smaller = {"voting": "soft"}
    return with_params(estimator, **smaller)


def with_params(estimator, **params):
    """Set those of the parameters that the estimator has."""
    known = estimator.get_params(deep=False)
    return estimator.set_params(**{name: params[name] for name in params if name in known})


def is_network(cls):
    return cls.__module__.startswith("skedu.neural_network")


def is_predictor(estimator):
    return is_classifier(estimator) or is_regressor(estimator)


def is_multiclass(estimator):
    return is_classifier(estimator) and get_tags(estimator).classifier_tags.multi_class


def takes_sparse(estimator):
    return get_tags(estimator).input_tags.sparse


def every_estimator(condition=lambda estimator: True):
    """Run a test for each public estimator class whose instances meet the condition."""
    classes = [cls for cls in estimator_classes() if condition(seeded_instance(cls))]
    return pytest.mark.parametrize("cls", classes, ids=lambda cls: cls.__name__)


def counts_task(estimator, n_rows=60, n_classes=2, seed=0):
    """Four columns of small counts, which every estimator and every dtype can hold exactly."""
    rng = np.random.RandomState(seed)
    label = np.arange(n_rows) % n_classes
    X = rng.poisson(0.3 + 4.0 * (label[:, None] == np.arange(4))).astype(float)
    X[:, 3] = rng.randint(0, 3, n_rows)
    return X, X @ [1.0, -1.0, 0.5, 0.0] if is_regressor(estimator) else label


def output(estimator, X):
    """The most detailed numbers that the estimator gives for X."""
    methods = ("predict_proba", "decision_function", "predict", "transform")
    return next(getattr(estimator, name) for name in methods if hasattr(estimator, name))(X)
