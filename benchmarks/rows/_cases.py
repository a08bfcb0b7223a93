"""Parts for a row's cases: models by name, and calls to time."""

import copy
import functools
import importlib
from dataclasses import replace

import numpy as np
from sklearn.base import clone, is_classifier

from benchmarks.harness import SKEDU, SKLEARN, Case, fit, held_out_score, predict

INTELEX, LIGHTGBM, XGBOOST = "scikit-learn-intelex", "LightGBM", "XGBoost"
HISTOGRAM = "HistGradientBoosting"
PACKAGES = {SKEDU: "skedu", SKLEARN: "sklearn", INTELEX: "sklearnex"}
PREDICTING = {"prepare": fit, "timed": predict}


def build(package, path, *args, **options):
    """The seeded estimator at a path such as "tree.DecisionTreeClassifier"."""
    module, _, name = f"{package}.{path}".rpartition(".")
    model = getattr(importlib.import_module(module), name)(*args, **options)
    return model.set_params(random_state=0) if "random_state" in model.get_params() else model


def rivals(path, peers=(SKLEARN,), **options):
    """A maker of the estimator at `path` for skedu and for each peer."""
    return {
        library: functools.partial(build, PACKAGES[library], path, **options)
        for library in (SKEDU, *peers)
    }


def boosters(kind, n_rounds, n_leaves):
    """The same trees in every library: best first, on 255 bins, with a rate of 0.1."""
    common = {"n_estimators": n_rounds, "learning_rate": 0.1}
    size = {"max_depth": None, "max_leaf_nodes": n_leaves, "min_samples_leaf": 20}
    best_first = {"max_depth": 0, "max_leaves": n_leaves, "grow_policy": "lossguide"}
    rounds = {"max_iter": n_rounds, "early_stopping": False}

    def maker(package, path, **options):
        return functools.partial(build, package, path, **options)

    return {
        SKEDU: maker("skedu", f"ensemble.GradientBoosting{kind}", max_bins=255, **common, **size),
        LIGHTGBM: maker("lightgbm", f"LGBM{kind}", num_leaves=n_leaves, verbose=-1, **common),
        XGBOOST: maker("xgboost", f"XGB{kind}", **common, **best_first),
        HISTOGRAM: maker("sklearn", f"ensemble.{HISTOGRAM}{kind}", **rounds, **size),
    }


def namesakes(path, dataset, note="", how=None, **options):
    """The estimator at `path` in both libraries. `how` holds further fields of the case."""
    models = rivals(path, **options)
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
        classes = {"classes": np.unique(data.y)} if is_classifier(model) else {}
        for start in range(0, min(n_chunks * chunk_size, len(data.y)), chunk_size):
            rows = slice(start, start + chunk_size)
            model.partial_fit(data.X[rows], data.y[rows], **classes)

    return {"timed": timed}


def fit_and_predict(model, data):
    model.fit(data.X, data.y).predict(data.X_test)


def predict_rows_singly(model, data):
    for i in range(20):
        model.predict(data.X_test[i : i + 1])


def weighted(case):
    def fit_with_weights(model, data):
        model.fit(data.X, data.y, sample_weight=0.5 + np.arange(len(data.y)) % 7 / 4)

    return replace(case, label=f"{case.label} with weights", timed=fit_with_weights)


def over_seeds(case, n_seeds):
    """Judge by the mean score of several fits, where one fit's is mostly the luck of its seed."""

    def mean_score(model, data):
        scores = [held_out_score(model, data)]
        for seed in range(1, n_seeds):
            other = clone(model) if hasattr(model, "get_params") else copy.copy(model)
            other.random_state = seed
            case.timed(other, data)
            scores.append(held_out_score(other, data))
        return np.mean(scores)

    return replace(case, quality=mean_score)
