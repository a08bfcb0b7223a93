"""Save a small fitted model of every estimator: ``python -m tests.saved_models.save``.

The files go into the current format's folder, with some rows and the model's output for them.
Existing files stand for models that users have saved, so they are kept unless you pass
``--replace``, which is only right for a format that has not been released.
"""

import argparse
import pickle
import warnings
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from skedu._core.persistence import FORMAT_VERSION
from tests.discovery import estimator_classes
from tests.system.support import (
    counts_task,
    is_multiclass,
    is_network,
    output,
    quick_instance,
    with_params,
)

CURRENT_FOLDER = Path(__file__).parent / f"format_{FORMAT_VERSION}"


def with_text(X):
    table = X.astype(object)
    table[:, 0] = np.array(["none", "one", "some", None])[np.minimum(X[:, 0], 3).astype(int)]
    return table


#: Fitted state that the defaults do not reach: the class, a name, parameters and the form of X.
VARIANTS = [
    ("SVC", "sparse-platt", {"probability": True}, sparse.csr_array),
    ("SVC", "linear", {"kernel": "linear"}, np.asarray),
    ("KNeighborsClassifier", "kd-tree", {"algorithm": "kd_tree", "leaf_size": 4}, np.asarray),
    ("KNeighborsRegressor", "sparse-cosine", {"metric": "cosine"}, sparse.csr_array),
    ("MixedNB", "text", {}, with_text),
    ("DecisionTreeClassifier", "text", {}, with_text),
    ("GradientBoostingRegressor", "text-binned", {"max_bins": 4}, with_text),
]


def cases():
    """Each file's name, with the unfitted estimator and the form of X to fit it on."""
    classes = {cls.__name__: cls for cls in estimator_classes()}
    found = {name: (quick_instance(cls), np.asarray) for name, cls in classes.items()}
    for name, variant, params, form in VARIANTS:
        found[f"{name}-{variant}"] = quick_instance(classes[name]).set_params(**params), form
    return found


def fitted_record(estimator, form):
    with_params(estimator, n_estimators=3)
    if is_network(type(estimator)):
        with_params(estimator, hidden_size=3, hidden_layer_sizes=(4,), max_iter=10)
    X, y = counts_task(estimator, n_rows=30, n_classes=3 if is_multiclass(estimator) else 2)
    rows = form(counts_task(estimator, n_rows=6, n_classes=3, seed=1)[0])
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        estimator.fit(form(X), y)
    return {"model": estimator, "rows": rows, "output": output(estimator, rows)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replace", action="store_true", help="overwrite existing files")
    replace = parser.parse_args().replace
    CURRENT_FOLDER.mkdir(exist_ok=True)
    for name, (estimator, form) in cases().items():
        path = CURRENT_FOLDER / f"{name}.pickle"
        if replace or not path.exists():
            path.write_bytes(pickle.dumps(fitted_record(estimator, form), protocol=5))
            print(f"{path.name}: {path.stat().st_size} bytes")


if __name__ == "__main__":
    main()
