"""The benchmark's data: real sets from a folder if there is one, and seeded synthetic ones."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.datasets import make_classification, make_friedman1
from sklearn.preprocessing import StandardScaler


class Split(NamedTuple):
    """Rows to fit on, and held-out rows to predict and score."""

    X: Any
    y: Any
    X_test: Any
    y_test: Any


@dataclass(frozen=True)
class Dataset:
    """`load(folder, seed)` gives the split; `real` sets are skipped where there is no folder."""

    name: str
    load: Callable[[Any, int], Split]
    real: bool = False


def load_real(
    folder: Path, name: str, n_rows: int | None = None, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Read ``name.npz`` (arrays X and y) as shuffled float rows."""
    with np.load(folder / f"{name}.npz") as arrays:
        X, y = arrays["X"], arrays["y"]
    rows = np.random.default_rng(seed).permutation(len(y))[:n_rows]
    return X[rows].astype(np.float64), y[rows]


def split(X: Any, y: Any, n_train: int | None = None, *, scale: bool = False) -> Split:
    """Hold out a fifth of the rows, or those after `n_train`; `scale` standardises X."""
    n_train = n_train or len(y) * 4 // 5
    if scale:
        X = StandardScaler().fit(X[:n_train]).transform(X)
    test = slice(n_train, n_train + max(n_train // 4, 2000))
    return Split(X[:n_train], y[:n_train], X[test], y[test])


def real(
    name: str, n_train: int | None = None, *, scale: bool = False, scale_target: bool = False
) -> Dataset:
    """A real data set from the folder."""

    def load(folder: Path, seed: int) -> Split:
        X, y = load_real(folder, name, seed=seed)
        return split(X, (y - y.mean()) / y.std() if scale_target else y, n_train, scale=scale)

    return Dataset(name, load, real=True)


def classification(n_train: int, n_features: int, n_classes: int = 2) -> Dataset:
    """Overlapping Gaussian clusters, with half of the columns informative."""

    def load(folder: Path, seed: int) -> Split:
        X, y = make_classification(
            n_train + max(n_train // 4, 2000),
            n_features,
            n_informative=max(n_features // 2, min(n_features, 5)),
            n_redundant=0,
            n_classes=n_classes,
            random_state=seed,
        )
        return split(X, y, n_train)

    return Dataset(f"synthetic, {n_classes} classes", load)


def regression(n_train: int, n_features: int) -> Dataset:
    """Friedman's first problem, with standardised columns and target."""

    def load(folder: Path, seed: int) -> Split:
        n_rows = n_train + max(n_train // 4, 2000)
        X, y = make_friedman1(n_rows, n_features, noise=1.0, random_state=seed)
        return split(X, (y - y.mean()) / y.std(), n_train, scale=True)

    return Dataset("synthetic regression", load)
