"""Sparse word counts, of real messages and of synthetic documents."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.data import Dataset, split


def load_sms(folder, seed):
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


SMS = Dataset("sms_spam", load_sms, real=True)


DOCUMENTS = Dataset("synthetic sparse documents", load_documents)
