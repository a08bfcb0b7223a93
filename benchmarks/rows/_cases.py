"""Parts for a row's cases: models by name, data in other forms, and other calls to time."""

import functools
import importlib

import numpy as np
import pandas as pd

from benchmarks.data import Dataset, Split
from benchmarks.harness import SKEDU, SKLEARN, Case, fit


def build(package, path, *args, **options):
    """The seeded estimator at a path such as "tree.DecisionTreeClassifier"."""
    module, _, name = f"{package}.{path}".rpartition(".")
    model = getattr(importlib.import_module(module), name)(*args, **options)
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def namesakes(path, dataset, note="", how=None, **options):
    """The estimator at `path` in both libraries. `how` holds further fields of the case."""
    models = {
        library: functools.partial(build, package, path, **options)
        for library, package in {SKEDU: "skedu", SKLEARN: "sklearn"}.items()
    }
    return Case(f"{path.partition('.')[2]} {note}".strip(), dataset, models, **how or {})


def calling(method):
    """Time a method of the fitted model on the held-out rows."""

    def timed(model, data):
        found = getattr(model, method)(data.X_test)
        return list(found) if method.startswith("staged") else found

    return {"prepare": fit, "timed": timed}


def streaming(chunk_size, n_chunks=20):
    """Time `partial_fit` on the first chunks of the training rows."""

    def timed(model, data):
        classes = {} if data.y.dtype.kind == "f" else {"classes": np.unique(data.y)}
        for start in range(0, min(n_chunks * chunk_size, len(data.y)), chunk_size):
            rows = slice(start, start + chunk_size)
            model.partial_fit(data.X[rows], data.y[rows], **classes)

    return {"timed": timed}


def changed(dataset, note, change):
    """The data set with ``change(X)`` for X."""

    def load(folder, seed):
        X, y, X_test, y_test = dataset.load(folder, seed)
        return Split(change(X), y, change(X_test), y_test)

    return Dataset(f"{dataset.name}, {note}" if note else dataset.name, load, dataset.real)


def as_float32(dataset):
    return changed(dataset, "float32", lambda X: X.astype(np.float32))


def as_frame(dataset):
    return changed(dataset, "DataFrame", lambda X: pd.DataFrame(X).add_prefix("x"))
