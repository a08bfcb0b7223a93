"""Trees, forests and boosting.

Ensembles have fewer members than by default, since their time is proportional to that number.
"""

import importlib

from benchmarks.data import classification, real, regression
from benchmarks.harness import SKEDU, SKLEARN, Case, Row, fit, predict

INTELEX, LIGHTGBM, XGBOOST = "scikit-learn-intelex", "LightGBM", "XGBoost"
HISTOGRAM = "HistGradientBoosting"
PACKAGES = {SKEDU: "skedu", SKLEARN: "sklearn", INTELEX: "sklearnex"}

TABLES = [
    ("Classifier", real("letter")),
    ("Classifier", real("adult")),
    ("Classifier", real("magic")),
    ("Classifier", classification(20_000, 20)),
    ("Regressor", real("california_housing")),
]
LARGE = [
    ("Classifier", classification(100_000, 28)),
    ("Classifier", classification(200_000, 50)),
    ("Regressor", regression(200_000, 20)),
]


def maker(module, name, **options):
    return lambda: getattr(importlib.import_module(module), name)(random_state=0, **options)


def cases(family, tables=TABLES, peers=(SKLEARN,), tolerance=0.01, how=None, **options):
    module = "tree" if family == "DecisionTree" else "ensemble"
    return [
        Case(
            family + kind,
            dataset,
            {
                library: maker(f"{PACKAGES[library]}.{module}", family + kind, **options)
                for library in (SKEDU, *peers)
            },
            tolerance=tolerance,
            **how or {},
        )
        for kind, dataset in tables
    ]


def binned_case(kind, dataset, n_rounds=50, n_leaves=31):
    """The same trees everywhere: best first, on 255 bins, with a rate of 0.1."""
    common = {"n_estimators": n_rounds, "learning_rate": 0.1}
    size = {"max_depth": None, "max_leaf_nodes": n_leaves, "min_samples_leaf": 20}
    best_first = {"max_depth": 0, "max_leaves": n_leaves, "grow_policy": "lossguide"}
    rounds = {"max_iter": n_rounds, "early_stopping": False}
    models = {
        SKEDU: maker("skedu.ensemble", f"GradientBoosting{kind}", max_bins=255, **common, **size),
        LIGHTGBM: maker("lightgbm", f"LGBM{kind}", num_leaves=n_leaves, verbose=-1, **common),
        XGBOOST: maker("xgboost", f"XGB{kind}", **common, **best_first),
        HISTOGRAM: maker("sklearn.ensemble", HISTOGRAM + kind, **rounds, **size),
    }
    return Case(f"GradientBoosting{kind}", dataset, models)


PREDICTING = {"prepare": fit, "timed": predict}

ROWS = [
    # One deep tree's score moves by about 0.01 with the way in which ties are settled.
    Row("tree-fit", "Decision tree fit", {SKLEARN: 6}, cases("DecisionTree", tolerance=0.02)),
    Row(
        "tree-forest-fit",
        "Random forest fit, on all cores",
        {SKLEARN: 6, INTELEX: 1.5},
        cases("RandomForest", peers=(SKLEARN, INTELEX), n_estimators=40, n_jobs=-1),
    ),
    Row("tree-extra-fit", "Extra trees fit", {SKLEARN: 3}, cases("ExtraTrees", n_estimators=30)),
    Row(
        "tree-predict",
        "Forest and boosting predict",
        {SKLEARN: 2},
        cases("RandomForest", how=PREDICTING, n_estimators=20)
        + cases("GradientBoosting", TABLES[1:], how=PREDICTING, n_estimators=30),
    ),
    Row(
        "tree-boosting-fit",
        "AdaBoost and gradient boosting fit, exact splits",
        {SKLEARN: 10},
        cases("AdaBoost", TABLES[:4]) + cases("GradientBoosting", TABLES[1:], n_estimators=30),
    ),
    Row(
        "tree-binned-fit",
        "Gradient boosting fit, 255 bins",
        {LIGHTGBM: 1.2, XGBOOST: 1.2, HISTOGRAM: 1.2},
        [binned_case(*table) for table in LARGE],
    ),
]
