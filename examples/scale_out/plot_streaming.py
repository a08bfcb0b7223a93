"""
Learn from a stream, in flat memory
===================================

`partial_fit` takes one chunk at a time, so the data never has to fit in memory. Here the chunks
are generated; ``pandas.read_csv(path, chunksize=5000)`` would read them from a file. Each model is
scored on a chunk before it learns from it, so every score is on new rows.
"""

import tracemalloc

import matplotlib.pyplot as plt
import numpy as np

from skedu.linear_model import SGDClassifier
from skedu.naive_bayes import GaussianNB
from skedu.neural_network import MLPClassifier


def chunks(n_chunks, n_rows=5000):
    """Columns in very different units. The class depends on a sum and on a product."""
    rng = np.random.default_rng(0)
    for _ in range(n_chunks):
        z = rng.normal(size=(n_rows, 20))
        y = z[:, 0] + z[:, 1] + 2 * z[:, 2] * z[:, 3] + rng.normal(0, 0.3, n_rows) > 0
        yield z * np.logspace(5, -2, 20), y


models = [GaussianNB(), SGDClassifier(random_state=0), MLPClassifier((32,), random_state=0)]
stream = chunks(61)
X, y = next(stream)
for model in models:
    model.partial_fit(X, y, classes=[False, True])  # the first call must name every class
    model.predict(X)  # the first use compiles, which is no part of the stream's memory

scores, peaks = [], []
tracemalloc.start()
for X, y in stream:
    scores.append([model.score(X, y) for model in models])
    for model in models:
        model.partial_fit(X, y)
    peaks.append(tracemalloc.get_traced_memory()[1])
tracemalloc.stop()

# %%
# Only the network can learn the product. Memory stays at a few chunks, however many rows pass.

n_seen = np.arange(1, len(scores) + 1)
thousands = n_seen * len(X) / 1000
_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
left.plot(thousands, scores, label=[type(model).__name__ for model in models])
left.set(xlabel="thousands of rows seen", ylabel="accuracy on the next chunk")
right.plot(thousands, n_seen * X.nbytes / 1e6, "--", color="gray", label="data so far")
right.plot(thousands, np.array(peaks) / 1e6, color="black", label="peak memory")
right.set(xlabel="thousands of rows seen", ylabel="MB")
left.legend(loc="lower right")
right.legend()
plt.show()
