"""Linear models, with default parameters. Descent runs the same number of epochs on both sides."""

import importlib
from dataclasses import replace

import numpy as np
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks.data import Dataset, Split, classification, real, regression
from benchmarks.harness import SKEDU, SKLEARN, Case, Row
from benchmarks.rows.naive_bayes import DOCUMENTS, SMS

INTELEX = "scikit-learn-intelex"
PACKAGES = {SKEDU: "skedu", SKLEARN: "sklearn", INTELEX: "sklearnex"}
TEN_EPOCHS = {"max_iter": 10, "tol": None, "random_state": 0}


def tfidf(counts):
    def load(folder, seed):
        X, y, X_test, y_test = counts.load(folder, seed)
        weighting = TfidfTransformer().fit(X)
        labels = np.unique(y)
        return Split(
            weighting.transform(X),
            labels.searchsorted(y),
            weighting.transform(X_test),
            labels.searchsorted(y_test),
        )

    return Dataset(f"TF-IDF of {counts.name}", load, counts.real)


def case(path, dataset, peers=(SKLEARN,), tolerance=0.005, **options):
    module, name = path.split(".")

    def maker(package):
        return lambda: getattr(importlib.import_module(f"{package}.{module}"), name)(**options)

    models = {library: maker(PACKAGES[library]) for library in (SKEDU, *peers)}
    return Case(name, dataset, models, tolerance=tolerance)


def descent(name, dataset):
    return case(f"linear_model.{name}", dataset, tolerance=0.01, **TEN_EPOCHS)


def perceptron(dataset):
    """On overlapping classes the last few rows decide its score, so that is a mean over seeds."""

    def mean_score(model, data):
        models = (clone(model).set_params(random_state=seed) for seed in range(5))
        return np.mean([m.fit(data.X, data.y).score(data.X_test, data.y_test) for m in models])

    return replace(descent("Perceptron", dataset), quality=mean_score, tolerance=0.02)


ADULT, LETTER = real("adult", scale=True), real("letter", scale=True)
FASHION = real("fashion_mnist_12k", scale=True)
DIAMONDS = real("diamonds", scale=True, scale_target=True)
BOTH = (SKLEARN, INTELEX)

ROWS = [
    Row(
        "linear-least-squares",
        "LinearRegression fit",
        {SKLEARN: 6, INTELEX: 1},
        [
            case("linear_model.LinearRegression", dataset, BOTH)
            for dataset in (regression(200_000, 100), regression(1_000_000, 20), DIAMONDS)
        ],
    ),
    Row(
        "linear-ridge",
        "Ridge fit",
        {SKLEARN: 1.3},
        [
            case("linear_model.Ridge", dataset)
            for dataset in (regression(200_000, 100), DIAMONDS, FASHION, tfidf(SMS))
        ],
    ),
    Row(
        "linear-logistic",
        "LogisticRegression fit",
        {SKLEARN: 2, INTELEX: 1.5},
        [
            *(
                case("linear_model.LogisticRegression", dataset, BOTH)
                for dataset in (classification(200_000, 100), ADULT, LETTER)
            ),
            case("linear_model.LogisticRegression", tfidf(SMS)),
        ],
    ),
    Row(
        "linear-svc",
        "LinearSVC fit",
        {SKLEARN: 2},
        [
            case("svm.LinearSVC", dataset)
            for dataset in (classification(50_000, 50), ADULT, LETTER, tfidf(SMS), tfidf(DOCUMENTS))
        ],
    ),
    Row(
        "linear-descent",
        "SGDClassifier, SGDRegressor and Perceptron fit, ten epochs",
        {SKLEARN: 2},
        [
            descent("SGDClassifier", classification(200_000, 100)),
            descent("SGDClassifier", ADULT),
            descent("SGDClassifier", tfidf(DOCUMENTS)),
            descent("SGDClassifier", tfidf(SMS)),
            descent("SGDRegressor", regression(100_000, 50)),
            descent("SGDRegressor", DIAMONDS),
            perceptron(LETTER),
            perceptron(FASHION),
        ],
    ),
]
