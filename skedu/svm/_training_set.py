"""The rows that a kernel machine learns from, and their Gram matrix."""

import functools
from typing import Any

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix
from skedu._core.merging import merge_equal_rows
from skedu._core.moments import column_moments
from skedu.kernels._formula import Formula
from skedu.kernels._formula_gram import FormulaGram, densified
from skedu.kernels._gram import CallableGram, Gram, Product, RememberedGram, SymmetricStoredGram
from skedu.svm._dual import Dual

#: With more columns, a kernel value takes longer to compute than to fetch from memory.
_WIDE = 128


class TrainingSet:
    """The distinct rows of positive weight.

    Equal rows would make the dual singular; merged, they share one multiplier with a larger C.
    """

    gram: Gram

    def __init__(self, machine: Any, X: Matrix, y: np.ndarray, weight: np.ndarray) -> None:
        self.given_X, self._given_weight = X, weight
        precomputed = machine.kernel == "precomputed"
        if precomputed and X.shape[0] != X.shape[1]:
            raise ValueError(
                f"A precomputed kernel must be a square matrix, but X has shape {X.shape}."
            )
        # Precomputed rows are told apart by position alone, so none are merged.
        identity = np.arange(len(y), dtype=np.float64)[:, None] if precomputed else X
        merged = merge_equal_rows(identity, y, weight)
        # In order of content, a working set would start out in one corner of the data.
        order = _scrambled(len(merged.first))
        rows = merged.first[order]
        self.y, self.weight = y[rows], merged.weight[order]
        #: For each of the caller's rows, its row here, or -1.
        self.row_of = np.append(np.argsort(order), -1)[merged.group]

        self.gamma = float("nan")
        #: The rows, moved by `origin`, if the kernel is linear.
        self.linear_X, self.origin = None, np.zeros(X.shape[1])
        if precomputed:
            self.gram = SymmetricStoredGram(X, rows)
        elif callable(machine.kernel):
            X = X[rows]
            self.gram = CallableGram(machine.kernel, X, X)
        else:
            X = densified(X[rows])
            self.gamma = _choose_gamma(machine, X, self.weight)
            if machine.kernel == "linear":
                if not sparse.issparse(X):  # as sum(beta) = 0, the origin changes only b
                    self.origin = X.mean(axis=0)
                    X -= self.origin
                self.linear_X = X
            self.gram = FormulaGram(formula_of(machine, self.gamma), X, X)
        megabytes = 8 * len(rows) ** 2 / 2**20
        if _is_costly(machine.kernel, X) and megabytes < machine.cache_size / 2:
            patience = 0 if callable(machine.kernel) else 0.1
            self.gram = RememberedGram(self.gram, len(rows), patience)

    def has_conflicts(self) -> bool:
        """Whether the same row comes with two different targets."""
        X, weight = self.given_X, self._given_weight
        with_targets = merge_equal_rows(X, self.y[self.row_of], weight)
        without_targets = merge_equal_rows(X, np.zeros(len(weight)), weight)
        return len(without_targets.first) < len(with_targets.first)

    def weights_of(self, dual: Dual) -> np.ndarray:
        """The linear kernel's ``w = sum(beta[i] * x[i])``."""
        if dual.w is not None:
            return dual.w
        rows, coefficients = dual.support()
        return coefficients @ self.linear_X[rows]  # type: ignore[index]

    def decisions(self, dual: Dual, rows: np.ndarray) -> np.ndarray:
        """``f + b`` at the given rows."""
        if self.linear_X is not None:
            return self.linear_X[rows] @ self.weights_of(dual) + dual.intercept()
        return self.gram.evaluate([Product(rows, *dual.support())])[0] + dual.intercept()

    def for_given_rows(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The caller's support vectors, and their share by weight of each row of coefficients."""
        support = np.flatnonzero(np.append(coefficients.any(axis=0), False)[self.row_of])
        rows = self.row_of[support]
        return support, coefficients[:, rows] * (self._given_weight[support] / self.weight[rows])


def _is_costly(kernel: Any, X: Matrix) -> bool:
    """Whether a kernel value takes longer to compute than to fetch from memory."""
    if kernel == "precomputed":
        return False
    return callable(kernel) or sparse.issparse(X) or X.shape[1] > _WIDE


def formula_of(machine: Any, gamma: float) -> Formula:
    """The machine's built-in kernel."""
    return Formula(machine.kernel, gamma, machine.degree, machine.coef0)


@functools.lru_cache(maxsize=8)
def _scrambled(n: int) -> np.ndarray:
    """A fixed permutation, so that a fit needs no seed."""
    return np.random.default_rng(0).permutation(n)


def _choose_gamma(machine: Any, X: Matrix, weight: np.ndarray) -> float:
    """A given gamma, or ``1 / (n_features * spread**2)``, where "auto" takes a spread of 1."""
    if not isinstance(machine.gamma, str):
        return float(machine.gamma)
    spread = _spread(X, weight, machine.kernel) if machine.gamma == "scale" else 1.0
    if spread == 0:
        return 1.0
    # The exponential kernel multiplies gamma with a distance, the others with a square.
    root = 1 / (spread * X.shape[1] ** 0.5)
    if machine.kernel not in ("linear", "exponential") and not 1e-154 < root < 1e154:
        raise ValueError(
            f"X varies by about {spread:.0e}, which puts gamma='scale' beyond the range of "
            "float64. Scale the columns with sklearn.preprocessing.StandardScaler."
        )
    return root if machine.kernel == "exponential" else root * root


def _spread(X: Matrix, weight: np.ndarray, kernel: str) -> float:
    """The standard deviation of all of X's entries, each row counted by its weight."""
    means, deviations = column_moments(X, weight)
    size = max(np.abs(means).max(), deviations.max())
    if size == 0:
        return 0.0
    within, between = np.mean((deviations / size) ** 2), np.var(means / size)
    # Distances ignore the columns' origins, so an offset such as a year's must not set the scale.
    if kernel in ("rbf", "exponential") and between > 100 * within:
        between = 0.0
    return float(size * np.sqrt(within + between))
