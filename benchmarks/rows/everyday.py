"""Small jobs, where overhead decides: searches on 150 rows, one prediction, a whole script."""

import functools
import os
import subprocess
import sys
import tempfile

from sklearn import datasets
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.preprocessing import MinMaxScaler, scale
from sklearn.utils import shuffle

from benchmarks.data import Dataset, Split, classification, real
from benchmarks.harness import SKEDU, SKLEARN, Case, Row, fit
from benchmarks.rows._cases import (
    PACKAGES,
    build,
    predict_rows_singly,
    rivals,
)

#: Each namesake that needs no members, and a grid for it.
GRIDS = {
    "linear_model.LinearRegression": {"fit_intercept": [True, False]},
    "linear_model.Ridge": {"alpha": [0.1, 10]},
    "linear_model.LogisticRegression": {"C": [0.1, 10]},
    "linear_model.SGDClassifier": {"alpha": [1e-4, 1e-2]},
    "linear_model.SGDRegressor": {"alpha": [1e-4, 1e-2]},
    "linear_model.Perceptron": {"eta0": [0.1, 1]},
    "svm.LinearSVC": {"C": [0.1, 10]},
    "svm.SVC": {"C": [0.1, 1, 10, 100]},
    "svm.SVR": {"C": [0.1, 1, 10, 100]},
    "tree.DecisionTreeClassifier": {"max_depth": [3, None]},
    "tree.DecisionTreeRegressor": {"max_depth": [3, None]},
    "ensemble.RandomForestClassifier": {"max_depth": [3, None]},
    "ensemble.ExtraTreesRegressor": {"max_depth": [3, None]},
    "ensemble.AdaBoostClassifier": {"learning_rate": [0.3, 1]},
    "ensemble.GradientBoostingClassifier": {"max_depth": [1, 3]},
    "ensemble.GradientBoostingRegressor": {"max_depth": [1, 3]},
    "ensemble.BaggingClassifier": {"max_features": [0.5, 1.0]},
    "naive_bayes.GaussianNB": {"var_smoothing": [1e-9, 1e-3]},
    "naive_bayes.MultinomialNB": {"alpha": [0.1, 1]},
    "naive_bayes.BernoulliNB": {"alpha": [0.1, 1]},
    "neighbors.KNeighborsClassifier": {"n_neighbors": [3, 9]},
    "neighbors.KNeighborsRegressor": {"n_neighbors": [3, 9]},
    "neural_network.MLPClassifier": {"alpha": [1e-4, 1e-1]},
}
KERNEL_MACHINES = ["svm.SVC", "svm.SVR"]
FORESTS = ["ensemble.RandomForestClassifier", "ensemble.ExtraTreesRegressor"]


def in_both(make, path):
    return {library: functools.partial(make, library, path) for library in (SKEDU, SKLEARN)}


def shipped(name, positive=False):
    def load(folder, seed):
        X, y = shuffle(*getattr(datasets, f"load_{name}")(return_X_y=True), random_state=seed)
        X = MinMaxScaler().fit_transform(X) if positive else scale(X)
        return Split(X, y, X, y)

    return Dataset(name.replace("_", " "), load)


def search(library, path):
    return GridSearchCV(build(PACKAGES[library], path), GRIDS[path], cv=KFold(5))


def search_cases(paths):
    # On 150 rows, two more mistakes are 0.013 of accuracy, which is noise for a randomised learner.
    return [
        Case(
            path.split(".")[1],
            shipped(name, positive="Multinomial" in path),
            in_both(search, path),
            quality=lambda search, data: search.best_score_,
            tolerance=0.03,
        )
        for path in paths
        for name in ("iris", "wine", "breast_cancer")
    ]


def one_row_cases(paths, sets):
    return [
        Case(
            path.split(".")[1],
            dataset,
            rivals(path),
            predict_rows_singly,
            fit,
            tolerance=0.03,
        )
        for path in paths
        for dataset in sets
        if "Multinomial" not in path
    ]


def script(library, path, empty_cache=False):
    module, name = path.split(".")
    source = (
        f"from sklearn.datasets import load_iris; from {PACKAGES[library]}.{module} import {name}\n"
        f"X, y = load_iris(return_X_y=True); {name}().fit(X, y).predict(X)"
    )
    return source, empty_cache


def run_script(script, data):
    source, empty_cache = script
    with tempfile.TemporaryDirectory() as folder:
        cache = {"NUMBA_CACHE_DIR": folder} if empty_cache else {}
        cache["PYTHONDONTWRITEBYTECODE"] = ""  # an installed package has its bytecode
        subprocess.run(
            [sys.executable, "-W", "ignore", "-c", source], env=os.environ | cache, check=True
        )


def script_case(path, models, **options):
    return Case(
        path.split(".")[1], shipped("iris"), models, run_script, quality=lambda *_: 0, **options
    )


ONE_OF_EACH_FAMILY = [
    "linear_model.LinearRegression",
    "linear_model.LogisticRegression",
    "linear_model.SGDClassifier",
    "svm.SVC",
    "tree.DecisionTreeClassifier",
    "ensemble.RandomForestClassifier",
    "ensemble.GradientBoostingClassifier",
    "naive_bayes.GaussianNB",
    "neighbors.KNeighborsClassifier",
    "neural_network.MLPClassifier",
]
ROWS = [
    Row(
        "search",
        "GridSearchCV on iris, wine and breast cancer",
        {SKLEARN: 2},
        search_cases([path for path in GRIDS if path not in KERNEL_MACHINES]),
    ),
    Row(
        "search-svm",
        "GridSearchCV of SVC and SVR on iris, wine and breast cancer",
        {SKLEARN: 0.5},
        search_cases(KERNEL_MACHINES),
        floor=0.5,
        spare_mb=200,  # cache_size
    ),
    Row(
        "one-row",
        "predict of one row, 20 times",
        {SKLEARN: 1},
        one_row_cases([p for p in GRIDS if p not in FORESTS], [classification(1_000, 20, 3)]),
    ),
    Row(
        "one-row-forest",
        "predict of one row, 20 times, forests",
        {SKLEARN: 10},
        one_row_cases(FORESTS, [classification(1_000, 20, 3), real("magic", 3_000)]),
    ),
    Row(
        "start-warm",
        "A whole script that fits iris",
        {SKLEARN: 0.67},
        [script_case(path, in_both(script, path)) for path in ONE_OF_EACH_FAMILY],
        floor=0.67,
    ),
    Row(
        "start-cold",
        "A script that fits iris and has to compile (at most 5 s more, 10 s for trees)",
        {},
        [
            script_case(
                path,
                {
                    SKEDU: functools.partial(script, SKEDU, path, empty_cache=True),
                    "skedu, compiled": functools.partial(script, SKEDU, path),
                },
                warm_up=False,
                most_extra_seconds=10 if path.startswith(("tree", "ensemble")) else 5,
            )
            for path in ONE_OF_EACH_FAMILY
        ],
    ),
]
