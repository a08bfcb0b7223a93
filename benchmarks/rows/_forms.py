"""A data set in another form: float32, a DataFrame, TF-IDF, one-hot or with many targets."""

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import OneHotEncoder

from benchmarks.data import Dataset, Split


def changed(dataset, note, change):
    """The data set with ``change(X)`` for X."""

    def load(folder, seed):
        X, y, X_test, y_test = dataset.load(folder, seed)
        return Split(change(X), y, change(X_test), y_test)

    return Dataset(f"{dataset.name}, {note}" if note else dataset.name, load, dataset.real)


def as_float32(dataset):
    return changed(dataset, "float32", lambda X: X.astype(np.float32))


def as_frame(dataset):
    return changed(dataset, "DataFrame", lambda X: pd.DataFrame(X).add_prefix("x"))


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


def one_hot(dataset):
    """A sparse column for each of the 60 commonest values in each column."""

    def load(folder, seed):
        X, y, X_test, y_test = dataset.load(folder, seed)
        encoder = OneHotEncoder(max_categories=60, handle_unknown="ignore").fit(X)
        return Split(encoder.transform(X), y, encoder.transform(X_test), y_test)

    return Dataset(f"one-hot {dataset.name}", load, dataset.real)


def with_many_targets(dataset, n_targets):
    def load(folder, seed):
        X, y, X_test, y_test = dataset.load(folder, seed)
        mix = np.random.default_rng(seed).normal(size=(X.shape[1], n_targets))
        return Split(X, y[:, None] + X @ mix, X_test, y_test[:, None] + X_test @ mix)

    return Dataset(f"{dataset.name} with {n_targets} targets", load, dataset.real)
