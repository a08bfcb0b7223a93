"""Kernel support vector machines beside libsvm and scikit-learn-intelex."""

import dataclasses
import functools

import numpy as np
from sklearn.datasets import load_digits, load_wine
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import shuffle

from benchmarks.data import Dataset, Split, classification, real, regression, split
from benchmarks.harness import SKLEARN, Case, Row, fit, held_out_score, predict
from benchmarks.rows._cases import (
    INTELEX,
    predict_rows_singly,
    rivals,
)
from benchmarks.rows._forms import tfidf
from benchmarks.rows._texts import SMS
from benchmarks.rows.linear import CATEGORIES


def log_dual_objective(model, data):
    """The dual objective of all machines, from the fitted attributes alone.

    A difference of logarithms is a relative one.
    """
    vectors, coefficients = model.support_vectors_, model.dual_coef_
    if not hasattr(model, "classes_"):
        beta = coefficients[0]
        linear = data.y[model.support_] @ beta - model.epsilon * np.abs(beta).sum()
        return np.log(linear - squared_norm(model, data, vectors, beta) / 2)
    labels = np.searchsorted(model.classes_, data.y[model.support_])
    total = np.abs(coefficients).sum()
    for first, second in zip(*np.triu_indices(len(model.classes_), 1), strict=True):
        beta = coefficients[second - 1] * (labels == first) + coefficients[first] * (
            labels == second
        )
        total -= squared_norm(model, data, vectors[beta != 0], beta[beta != 0]) / 2
    return np.log(total)


def squared_norm(model, data, vectors, beta):
    if model.kernel == "linear":
        return np.sum((beta @ vectors) ** 2)
    gamma = 1 / (data.X.shape[1] * data.X.var())
    return sum(
        beta[i : i + 500] @ rbf_kernel(vectors[i : i + 500], vectors, gamma=gamma) @ beta
        for i in range(0, len(beta), 500)
    )


def case(name, dataset, peers=(SKLEARN,), timed=fit, quality=log_dual_objective, **params):
    models = rivals(f"svm.{name}", peers, **params)
    settings = (f"{key}={getattr(value, '__name__', repr(value))}" for key, value in params.items())
    label = f"{name}({', '.join(settings)})"
    if timed is predict:
        return Case(label, dataset, models, timed=predict, prepare=fit)
    tolerance = 1e-5 if quality is log_dual_objective else 0.01
    return Case(label, dataset, models, quality=quality, tolerance=tolerance)


def scaled(name, n_train=None):
    return real(name, n_train, scale=True, scale_target=name in ("california_housing", "diamonds"))


def shipped(name, load):
    return Dataset(name, lambda _, seed: split(*shuffle(*load(return_X_y=True), random_state=seed)))


def precomputed(dataset):
    def load(folder, seed):
        X, y, X_test, y_test = dataset.load(folder, seed)
        return Split(rbf_kernel(X), y, rbf_kernel(X_test, X), y_test)

    return Dataset(f"RBF kernel of {dataset.name}", load, dataset.real)


def scored(name, dataset, **params):
    return case(name, dataset, quality=held_out_score, **params)


def one_row(dataset):
    return dataclasses.replace(case("SVC", dataset, timed=predict), timed=predict_rows_singly)


BOTH = (SKLEARN, INTELEX)
# A kernel machine may use its cache_size on top of the usual memory.
row = functools.partial(Row, spare_mb=200)
ROWS = [
    row(
        "svm-fit-large",
        "SVC and SVR fit, RBF, C = 1, 10,000 to 50,000 rows",
        {SKLEARN: 3, INTELEX: 1.2},
        [
            case("SVC", scaled("magic"), BOTH),
            case("SVC", scaled("adult"), BOTH),
            case("SVC", scaled("letter"), BOTH),
            case("SVR", scaled("california_housing"), BOTH),
            case("SVC", classification(20_000, 20), BOTH),
            case("SVC", classification(12_000, 60, 4), BOTH),
            case("SVR", regression(12_000, 10), BOTH),
        ],
    ),
    row(
        "svm-fit-medium",
        "SVC and SVR fit, RBF, C = 1, 3,000 to 10,000 rows",
        {SKLEARN: 1.5},
        [
            case("SVC", scaled("pendigits")),
            case("SVC", scaled("letter", 6_000)),
            case("SVC", scaled("magic", 3_000)),
            case("SVR", scaled("diamonds", 8_000)),
            case("SVC", classification(5_000, 30)),
            case("SVR", regression(4_000, 8)),
        ],
    ),
    row(
        "svm-fit-large-c",
        "SVC and SVR fit, RBF, C of 10 to 100",
        {SKLEARN: 1},
        [
            case("SVC", scaled("magic"), C=100),
            case("SVC", scaled("adult", 10_000), C=30),
            case("SVC", scaled("letter"), C=10),
            case("SVC", scaled("pendigits"), C=100),
            case("SVR", scaled("california_housing", 5_000), C=100),
            case("SVC", classification(3_000, 10), C=100),
            case("SVR", regression(6_000, 10), C=10),
        ],
        floor=0.5,
    ),
    row(
        "svm-fit-linear",
        "SVC fit, linear kernel, up to 20,000 x 50",
        {SKLEARN: 10},
        [
            case("SVC", classification(20_000, 50), kernel="linear"),
            case("SVC", scaled("magic"), kernel="linear"),
            case("SVC", scaled("adult", 20_000), kernel="linear"),
        ],
    ),
    row(
        "svm-fit-huge",
        "SVC fit, RBF, 100,000 rows",
        {INTELEX: 1.2},
        [case("SVC", classification(100_000, 20), (INTELEX,))],
    ),
    row(
        "svm-fit-other",
        "SVC fit, other kernels and wide data",
        {SKLEARN: 1},
        [
            scored("SVC", scaled("magic", 8_000), kernel="poly"),
            scored("SVC", scaled("magic", 8_000), kernel="sigmoid"),
            case("SVC", scaled("pendigits"), kernel="linear"),
            case("SVC", real("fashion_mnist_12k", 5_000)),
            case("SVC", real("fashion_mnist_12k", 3_000), kernel="linear"),
            case("SVC", classification(4_000, 300)),
        ],
    ),
    row(
        "svm-fit-small-classes",
        "SVC fit, 10 to 26 classes of a few hundred rows or fewer",
        {SKLEARN: 1},
        [
            case("SVC", shipped("digits", load_digits)),
            case("SVC", scaled("letter", 2_000)),
            case("SVC", scaled("letter", 5_000), C=30),
            scored("SVC", scaled("pendigits", 3_000), kernel="poly"),
            scored("SVC", scaled("pendigits", 3_000), kernel="sigmoid"),
        ],
    ),
    row(
        "svm-fit-inputs",
        "SVM fit: precomputed and callable kernels, sparse, wide and raw data, probabilities",
        {SKLEARN: 1},
        [
            scored("SVC", precomputed(scaled("magic", 3_000)), kernel="precomputed"),
            scored("SVR", precomputed(regression(2_500, 10)), kernel="precomputed"),
            scored("SVC", scaled("magic", 3_000), kernel=rbf_kernel),
            scored("SVC", tfidf(SMS)),
            case("SVC", classification(400, 4_000)),
            scored("SVC", real("adult", 4_000)),
            scored("SVC", classification(3_000, 20, 3), probability=True, random_state=0),
            scored("LinearSVC", CATEGORIES),
        ],
    ),
    Row(
        "svm-fit-hinge",
        "LinearSVC fit, hinge loss",
        {SKLEARN: 1},
        [
            scored("LinearSVC", dataset, loss="hinge")
            for dataset in (
                shipped("wine", load_wine),
                tfidf(SMS),
                scaled("letter"),
                scaled("magic"),
                real("magic"),
                classification(2_000, 20),
                classification(20_000, 20),
            )
        ],
    ),
    row(
        "svm-one-row",
        "SVC predict of one row, 20 times: many classes, wide and sparse data",
        {SKLEARN: 1},
        [
            one_row(scaled("letter", 3_000)),
            one_row(classification(400, 4_000)),
            one_row(tfidf(SMS)),
        ],
    ),
    row(
        "svm-predict",
        "SVC and SVR predict",
        {SKLEARN: 10, INTELEX: 1},
        [
            case("SVC", scaled("magic", 10_000), BOTH, predict),
            case("SVC", scaled("letter", 10_000), BOTH, predict),
            case("SVC", classification(8_000, 40), BOTH, predict),
            case("SVR", regression(6_000, 10), BOTH, predict),
        ],
    ),
]
