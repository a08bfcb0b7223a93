"""Run by `make wheel`, away from the checkout and with no extras: every estimator must fit."""

import importlib
import inspect
import pkgutil
from pathlib import Path

from sklearn.base import BaseEstimator
from sklearn.datasets import load_iris

import skedu

if __name__ == "__main__":
    package = Path(skedu.__file__).parent
    assert package.parent.name == "site-packages", package
    assert (package / "py.typed").exists()
    X, y = load_iris(return_X_y=True)
    for found in pkgutil.iter_modules(skedu.__path__):
        if found.name.startswith("_") or found.name == "plot":
            continue
        module = importlib.import_module(f"skedu.{found.name}")
        for cls in (getattr(module, name) for name in module.__all__):
            is_estimator = inspect.isclass(cls) and issubclass(cls, BaseEstimator)
            if is_estimator and "estimators" not in inspect.signature(cls).parameters:
                print("fitted", cls().fit(X, y == 2))
