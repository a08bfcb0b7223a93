"""Naive Bayes: the time to fit and then predict the held-out rows."""

import importlib

import numpy as np
from scipy import sparse

from benchmarks.data import Dataset, classification, real, split
from benchmarks.harness import SKEDU, SKLEARN, Case, Row


def fit_and_predict(model, data):
    model.fit(data.X, data.y).predict(data.X_test)


def load_sms(folder, seed):
    import pandas as pd
    from sklearn.feature_extraction.text import CountVectorizer

    sms = pd.read_csv(folder / "sms_spam.tsv", sep="\t", header=None, quoting=3)
    sms = sms.sample(frac=1, random_state=seed)
    return split(CountVectorizer().fit_transform(sms[1]), sms[0].to_numpy())


def load_documents(folder, seed, n_rows=50_000, n_words=30_000, length=80, n_classes=10):
    """Words of Zipf-like frequency, a tenth of them shifted by the class."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, n_classes, n_rows)
    words = (n_words ** rng.random((n_rows, length))).astype(int)
    words = (words + 100 * y[:, None] * (rng.random(words.shape) < 0.1)) % n_words
    cells = np.arange(n_rows).repeat(length), words.ravel()
    return split(sparse.csr_matrix((np.ones(words.size), cells), shape=(n_rows, n_words)), y)


def load_survey(folder, seed, n_rows=100_000, n_columns=30):
    """Answers from 0 to 7, whose odds depend on the class."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 3, n_rows)
    return split(rng.binomial(7, rng.uniform(0.4, 0.6, (3, n_columns))[y]), y)


SMS = Dataset("sms_spam", load_sms, real=True)
DOCUMENTS = Dataset("synthetic sparse documents", load_documents)
SURVEY = Dataset("synthetic survey", load_survey)


def row(kind, target, datasets, **params):
    def maker(package):
        module = f"{package}.naive_bayes"
        return lambda: getattr(importlib.import_module(module), f"{kind}NB")(**params)

    models = {SKEDU: maker("skedu"), SKLEARN: maker("sklearn")}
    cases = [Case(f"{kind}NB", dataset, models, timed=fit_and_predict) for dataset in datasets]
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
]
