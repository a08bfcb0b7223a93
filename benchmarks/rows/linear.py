"""Linear models, with default parameters. Descent runs the same number of epochs on both sides."""

import functools
from dataclasses import replace

import numpy as np
from sklearn.base import clone

from benchmarks.data import classification, real, regression
from benchmarks.harness import SKLEARN, Case, Row, fit
from benchmarks.rows._cases import (
    INTELEX,
    rivals,
    streaming,
    weighted,
)
from benchmarks.rows._forms import as_float32, as_frame, one_hot, tfidf, with_many_targets
from benchmarks.rows._texts import DOCUMENTS, SMS, load_documents

TEN_EPOCHS = {"max_iter": 10, "tol": None, "random_state": 0}


def case(path, dataset, peers=(SKLEARN,), tolerance=0.005, **options):
    return Case(path.split(".")[1], dataset, rivals(path, peers, **options), tolerance=tolerance)


def log_descent_objective(model, data):
    """Minus the logarithm of the objective, so that a difference is a relative one.

    The held-out score would reward luck: the optimum of the hinge loss can score below a noisy fit.
    """
    if hasattr(model, "classes_"):
        scores = model.decision_function(data.X).reshape(len(data.y), -1)
        signs = np.where(data.y[:, None] == model.classes_[-scores.shape[1] :], 1, -1)
        loss = np.maximum(1 - signs * scores, 0).sum() / len(data.y)
    else:
        loss = np.mean((model.predict(data.X) - data.y) ** 2) / 2
    return -np.log(loss + model.alpha * np.sum(model.coef_**2) / 2)


def descent(name, dataset):
    ten_epochs = case(f"linear_model.{name}", dataset, tolerance=0.01, **TEN_EPOCHS)
    return replace(ten_epochs, quality=log_descent_objective)


def perceptron(dataset):
    """On overlapping classes the last few rows decide its score, so that is a mean over seeds."""

    def mean_score(model, data):
        models = (clone(model).set_params(random_state=seed) for seed in range(5))
        return np.mean([m.fit(data.X, data.y).score(data.X_test, data.y_test) for m in models])

    return replace(descent("Perceptron", dataset), quality=mean_score, tolerance=0.02)


def with_options(name, dataset, **options):
    label = f"{name}({', '.join(f'{key}={value!r}' for key, value in options.items())})"
    return replace(case(f"linear_model.{name}", dataset, **options), label=label)


def streamed(name, dataset, n_rows):
    whole = case(f"linear_model.{name}", dataset, tolerance=0.01)
    return replace(whole, label=f"{name} in chunks of {n_rows}", **streaming(n_rows, 300))


def in_bulk(method, case):
    def call(model, data):
        getattr(model, method)(data.X)

    return replace(case, label=f"{case.label}.{method}", timed=call, prepare=fit)


ADULT, LETTER = real("adult", scale=True), real("letter", scale=True)
FASHION = real("fashion_mnist_12k", scale=True)
DIAMONDS = real("diamonds", scale=True, scale_target=True)
TABLE, TARGETS = classification(50_000, 50), regression(50_000, 50)
CATEGORIES = one_hot(real("adult"))
TWO_TOPICS = tfidf(
    replace(DOCUMENTS, load=functools.partial(load_documents, n_rows=12_000, n_classes=2))
)
L1 = {"l1_ratio": 1, "solver": "liblinear"}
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
    Row(
        "linear-inputs",
        "Linear models' fit on other kinds of input",
        {SKLEARN: 2},
        [
            case("linear_model.Ridge", as_frame(TARGETS)),
            case("linear_model.Ridge", as_float32(TARGETS)),
            case("linear_model.Ridge", with_many_targets(regression(5_000, 50), 200)),
            case("linear_model.LinearRegression", regression(500, 5_000)),
            weighted(case("linear_model.LinearRegression", DIAMONDS)),
            weighted(case("linear_model.LogisticRegression", ADULT)),
            case("linear_model.LogisticRegression", classification(5_000, 40, 50)),
            descent("SGDClassifier", as_frame(TABLE)),
            case("svm.LinearSVC", classification(300, 200), tolerance=0.01),
        ],
    ),
    Row(
        "linear-sparse",
        "Linear models' fit on one-hot tables and text",
        {SKLEARN: 2},
        [
            case("linear_model.LinearRegression", CATEGORIES),
            case("linear_model.Ridge", CATEGORIES),
            case("linear_model.LogisticRegression", CATEGORIES),
            case("svm.LinearSVC", CATEGORIES),
            descent("SGDClassifier", CATEGORIES),
            case("linear_model.LinearRegression", TWO_TOPICS),
            case("linear_model.Ridge", TWO_TOPICS),
            with_options("LogisticRegression", TWO_TOPICS, **L1),
            with_options("LogisticRegression", tfidf(SMS), **L1),
            with_options("LogisticRegression", tfidf(SMS), C=100),
        ],
    ),
    Row(
        "linear-options",
        "Linear models' fit with other solvers and penalties",
        {SKLEARN: 2},
        [
            with_options("LinearRegression", TARGETS, positive=True),
            with_options("Ridge", regression(2_000, 500), positive=True),
            with_options("Ridge", TARGETS, solver="svd"),
            with_options("LogisticRegression", ADULT, **L1),
            with_options("LogisticRegression", TABLE, solver="newton-cholesky"),
            with_options(
                "LogisticRegression", classification(2_000, 20), l1_ratio=0.5, solver="saga"
            ),
        ],
    ),
    Row(
        "linear-stream",
        "SGDClassifier and SGDRegressor partial_fit, at most 300 calls",
        {SKLEARN: 1},
        [
            streamed("SGDClassifier", TABLE, 500),
            streamed("SGDClassifier", LETTER, 500),
            streamed("SGDClassifier", tfidf(SMS), 500),
            streamed("SGDClassifier", TWO_TOPICS, 500),
            streamed("SGDRegressor", DIAMONDS, 1),
        ],
    ),
    Row(
        "linear-predict",
        "Linear models' predictions for all training rows",
        {SKLEARN: 1},
        [
            in_bulk("predict", case("linear_model.Ridge", as_frame(TARGETS))),
            in_bulk("predict", case("linear_model.Ridge", as_float32(TARGETS))),
            in_bulk("decision_function", case("svm.LinearSVC", tfidf(SMS))),
            in_bulk("predict_proba", case("linear_model.LogisticRegression", ADULT)),
            in_bulk("predict_proba", case("linear_model.LogisticRegression", LETTER)),
            in_bulk("predict", case("linear_model.LogisticRegression", as_float32(LETTER))),
        ],
    ),
]
