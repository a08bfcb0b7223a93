"""k-nearest neighbours: the time to predict, with k = 5 unless a case says otherwise."""

import numpy as np

from benchmarks.data import Dataset, classification, real, regression, split
from benchmarks.harness import SKLEARN, Case, Row, fit, predict
from benchmarks.rows._cases import (
    INTELEX,
    calling,
    fit_and_predict,
    namesakes,
    rivals,
)
from benchmarks.rows._forms import as_float32
from benchmarks.rows._texts import SMS

FAISS = "FAISS"


class FaissClassifier:
    """FAISS's exhaustive float32 index, with a majority vote."""

    def fit(self, X, y):
        import faiss

        self.index, self.y = faiss.IndexFlatL2(X.shape[1]), y.astype(np.intp)
        self.index.add(X.astype(np.float32))

    def predict(self, X):
        votes = self.y[self.index.search(X.astype(np.float32), 5)[1]]
        counts = np.zeros((len(X), self.y.max() + 1))
        np.add.at(counts, (np.arange(len(X))[:, None], votes), 1)
        return counts.argmax(axis=1)

    def score(self, X, y):
        return np.mean(self.predict(X) == y)


def case(dataset, kind="Classifier", peers=(), **params):
    models = rivals(f"neighbors.KNeighbors{kind}", [SKLEARN, *(set(peers) - {FAISS})], **params)
    if FAISS in peers:
        models[FAISS] = FaissClassifier
    label = ", ".join([f"KNeighbors{kind}", *map(str, params.values())])
    return Case(label, dataset, models, timed=predict, prepare=fit)


def clusters(distance):
    """Ten clusters of unit spread. Far from the mean, a matrix product loses their digits."""

    def load(folder, seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(12_000, 32))
        centres = distance * rng.normal(size=(10, 32))
        return split(X + centres[rng.integers(10, size=len(X))], X[:, 0] > 0, 10_000)

    return Dataset(f"clusters {distance:.0e} apart", load)


CLASSIFIER, PREDICT = "neighbors.KNeighborsClassifier", calling("predict")
ROWS = [
    Row(
        "knn-wide",
        "k-NN predict, 16 features and up",
        {SKLEARN: 4, INTELEX: 2, FAISS: 2},
        [
            case(dataset, peers=(INTELEX, FAISS))
            for dataset in (
                real("letter"),
                real("pendigits"),
                real("fashion_mnist_12k"),
                classification(30_000, 50),
            )
        ],
    ),
    Row(
        "knn-narrow",
        "k-NN predict, under 16 features",
        {SKLEARN: 2},
        [
            case(real("magic", scale=True)),
            case(real("shuttle")),
            case(real("california_housing", scale=True), "Regressor"),
            case(regression(50_000, 5), "Regressor"),
        ],
    ),
    Row(
        "knn-metrics",
        "k-NN predict, other metrics",
        {SKLEARN: 2},
        [
            case(real("pendigits"), metric="manhattan"),
            case(real("letter"), metric="cosine"),
            case(classification(8_000, 40), metric="chebyshev"),
        ],
    ),
    Row(
        "knn-inputs",
        "k-NN on other inputs, with other k, and with its fit",
        {SKLEARN: 1},
        [
            case(as_float32(classification(10_000, 64))),
            case(SMS, metric="cosine"),
            case(clusters(1e4)),
            case(clusters(1e8)),
            namesakes(CLASSIFIER, classification(8000, 32), "k = 500", PREDICT, n_neighbors=500),
            namesakes(CLASSIFIER, real("letter"), "predict_proba", calling("predict_proba")),
            *(
                namesakes(CLASSIFIER, dataset, "with fit", {"timed": fit_and_predict})
                for dataset in (classification(3000, 2000), real("fashion_mnist_12k"))
            ),
        ],
    ),
]
