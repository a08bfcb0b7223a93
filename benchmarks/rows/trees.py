"""Trees, forests and boosting.

Ensembles have fewer members than by default, since their time is proportional to that number.
"""

from dataclasses import replace

from benchmarks.data import classification, real, regression
from benchmarks.harness import SKLEARN, Case, Row
from benchmarks.rows._cases import (
    HISTOGRAM,
    INTELEX,
    LIGHTGBM,
    PREDICTING,
    XGBOOST,
    boosters,
    rivals,
    weighted,
)
from benchmarks.rows._forms import as_float32, as_frame, tfidf, with_many_targets
from benchmarks.rows._texts import SMS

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


def case(name, dataset, peers=(SKLEARN,), tolerance=0.01, how=None, **options):
    module = "tree" if name.startswith("DecisionTree") else "ensemble"
    models = rivals(f"{module}.{name}", peers, **options)
    return Case(name, dataset, models, tolerance=tolerance, **how or {})


def cases(family, tables=TABLES, **options):
    return [case(family + kind, dataset, **options) for kind, dataset in tables]


def binned_case(kind, dataset):
    return Case(f"GradientBoosting{kind}", dataset, boosters(kind, n_rounds=50, n_leaves=31))


def single(name, dataset, **options):
    shown = [f"{key}={value}" for key, value in options.items() if key != "n_estimators"]
    return replace(case(name, dataset, tolerance=0.02, **options), label=" ".join([name, *shown]))


TREE, REGRESSION_TREE = "DecisionTreeClassifier", "DecisionTreeRegressor"
FOREST = "RandomForestClassifier"
HOUSING, MAGIC = real("california_housing"), real("magic")
OTHER_INPUTS = [
    single(TREE, tfidf(SMS)),
    single(FOREST, tfidf(SMS), n_estimators=20),
    single("GradientBoostingClassifier", tfidf(SMS), n_estimators=30),
    single(FOREST, real("fashion_mnist_12k", 4_000), n_estimators=20),
    single(FOREST, as_float32(MAGIC), n_estimators=10),
    single(TREE, as_frame(real("adult"))),
    single("RandomForestRegressor", with_many_targets(regression(3_000, 10), 5), n_estimators=10),
    weighted(single(TREE, MAGIC)),
]
OTHER_OPTIONS = [
    single(TREE, real("letter"), criterion="entropy"),
    single(REGRESSION_TREE, HOUSING, criterion="absolute_error", max_depth=8),
    single(REGRESSION_TREE, HOUSING, criterion="poisson", max_depth=8),
    single(TREE, MAGIC, max_leaf_nodes=100),
    single("GradientBoostingRegressor", HOUSING, n_estimators=30, loss="huber", subsample=0.5),
    single("GradientBoostingClassifier", real("letter", 4_000), n_estimators=10),
]
TEN_TIMES = [
    single(TREE, classification(200_000, 20)),
    single(FOREST, classification(200_000, 20), n_estimators=6, n_jobs=-1),
    single("ExtraTreesRegressor", regression(200_000, 10), n_estimators=3),
    single("GradientBoostingRegressor", regression(200_000, 10), n_estimators=8),
]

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
    Row("tree-inputs", "Tree models' fit on other kinds of input", {SKLEARN: 2}, OTHER_INPUTS),
    Row("tree-options", "Tree models' fit with other options", {SKLEARN: 2}, OTHER_OPTIONS),
    Row("tree-large", "Tree models' fit on 200,000 rows", {SKLEARN: 2}, TEN_TIMES),
]
