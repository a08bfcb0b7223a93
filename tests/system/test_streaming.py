"""`partial_fit` learns from any number of chunks in the memory of a few."""

import gc
import tracemalloc

from sklearn.base import is_classifier

from tests.system.support import counts_task, every_estimator, quick_instance

N_ROWS = 800


@every_estimator(lambda estimator: hasattr(estimator, "partial_fit"))
def test_stream_is_learnt_in_flat_memory(cls):
    estimator = quick_instance(cls)
    options = {"classes": [0, 1]} if is_classifier(estimator) else {}

    def learn(seeds):
        for seed in seeds:
            estimator.partial_fit(*counts_task(estimator, N_ROWS, seed=seed), **options)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    learn(range(2))  # compiling takes memory too
    tracemalloc.start()
    try:
        early, late = learn(range(2, 5)), learn(range(5, 15))
    finally:
        tracemalloc.stop()
    X, y = counts_task(estimator, N_ROWS, seed=99)
    assert late - early < X.nbytes
    assert estimator.score(X, y) > 0.85


@every_estimator(lambda estimator: hasattr(estimator, "partial_fit") and is_classifier(estimator))
def test_first_chunk_may_be_one_row_and_so_lack_a_class(cls):
    estimator = quick_instance(cls)
    X, y = counts_task(estimator, N_ROWS)
    estimator.partial_fit(X[:1], y[:1], classes=[0, 1])
    assert set(estimator.predict(X)) <= {0, 1}
    for start in range(0, N_ROWS, 50):
        estimator.partial_fit(X[start : start + 50], y[start : start + 50])
    assert estimator.score(X, y) > 0.85
