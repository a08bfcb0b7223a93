"""Finds every public estimator, so that none can escape the common tests."""

import importlib
import inspect
import pkgutil

from sklearn.base import BaseEstimator, is_classifier

import skedu


def public_modules():
    for module in pkgutil.walk_packages(skedu.__path__, "skedu."):
        if "._" not in module.name:
            yield importlib.import_module(module.name)


def public_objects():
    """Every class and function in a public module's `__all__`."""
    found = {getattr(module, name) for module in public_modules() for name in module.__all__}
    return sorted(filter(callable, found), key=lambda item: item.__name__)


def estimator_classes():
    return [c for c in public_objects() if inspect.isclass(c) and issubclass(c, BaseEstimator)]


def default_instance(cls):
    """The estimator with default parameters; a committee gets two members."""
    if "estimators" not in inspect.signature(cls).parameters:
        return cls()
    from skedu import linear_model, tree

    if is_classifier(cls([])):
        members = linear_model.LogisticRegression(), tree.DecisionTreeClassifier(random_state=0)
    else:
        members = linear_model.Ridge(), tree.DecisionTreeRegressor(random_state=0)
    return cls(list(zip(("linear", "tree"), members, strict=True)))


def seeded_instance(cls):
    estimator = default_instance(cls)
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=0)
    return estimator
