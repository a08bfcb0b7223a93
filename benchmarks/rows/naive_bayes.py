"""Naive Bayes: fitting and then predicting, streams of batches, and probabilities."""

import functools

import numpy as np

from benchmarks.data import Dataset, classification, real, split
from benchmarks.harness import SKLEARN, Row
from benchmarks.rows._cases import (
    calling,
    fit_and_predict,
    namesakes,
    streaming,
)
from benchmarks.rows._forms import as_float32, as_frame
from benchmarks.rows._texts import DOCUMENTS, SMS, load_documents


def load_survey(folder, seed, n_rows=100_000, n_columns=30):
    """Answers from 0 to 7, whose odds depend on the class."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 3, n_rows)
    return split(rng.binomial(7, rng.uniform(0.4, 0.6, (3, n_columns))[y]), y)


TOPICS = Dataset(
    "synthetic sparse documents, 100 classes",
    functools.partial(load_documents, n_rows=12_500, n_words=20_000, n_classes=100),
)
SURVEY = Dataset("synthetic survey", load_survey)


def case(kind, dataset, note="", how=None, **params):
    how = how or {"timed": fit_and_predict}
    return namesakes(f"naive_bayes.{kind}NB", dataset, note, how, **params)


def row(kind, target, datasets, **params):
    cases = [case(kind, dataset, **params) for dataset in datasets]
    return Row(f"nb-{kind.lower()}", f"{kind}NB fit and predict", {SKLEARN: target}, cases)


ROWS = [
    row(
        "Gaussian",
        3,
        [real("magic"), real("letter"), real("fashion_mnist_12k"), classification(200_000, 40)],
    ),
    row("Multinomial", 2, [SMS, real("fashion_mnist_12k"), DOCUMENTS, SURVEY]),
    row("Bernoulli", 2, [SMS, real("fashion_mnist_12k"), DOCUMENTS, classification(200_000, 40)]),
    # Without min_categories, scikit-learn fails on a code larger than any that it has seen.
    row("Categorical", 2, [real("letter"), real("pendigits"), SURVEY], min_categories=101),
    Row(
        "nb-stream",
        "Naive Bayes partial_fit, in batches of 1,000 rows",
        {SKLEARN: 1},
        [
            case("Gaussian", classification(20_000, 40), how=streaming(1000)),
            case("Categorical", SURVEY, how=streaming(1000), min_categories=8),
            *(
                case(kind, dataset, how=streaming(1000))
                for kind in ("Multinomial", "Bernoulli")
                for dataset in (DOCUMENTS, TOPICS)
            ),
        ],
    ),
    Row(
        "nb-inputs",
        "Naive Bayes on other inputs, and its probabilities",
        {SKLEARN: 1},
        [
            case("Gaussian", as_float32(classification(50_000, 40))),
            case("Gaussian", classification(500, 5000)),
            case("Categorical", as_frame(SURVEY), min_categories=8),
            case("Gaussian", real("letter"), "predict_proba", calling("predict_proba")),
            case("Multinomial", TOPICS, "predict_proba", calling("predict_proba")),
        ],
    ),
]
