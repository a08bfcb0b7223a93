"""Linear models, with default parameters. Descent runs the same number of epochs on both sides."""

import importlib

import numpy as np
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


def descent(name, dataset, tolerance=0.01):
    return case(f"linear_model.{name}", dataset, tolerance=tolerance, **TEN_EPOCHS)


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
            # On overlapping classes, a perceptron's score depends on its last few rows.
            descent("Perceptron", LETTER, tolerance=0.05),
            descent("Perceptron", FASHION, tolerance=0.05),
        ],
    ),
]
