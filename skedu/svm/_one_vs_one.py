"""Several classes from one machine for each pair, in the order (0, 1), (0, 2), ..., (1, 2), ...

A pair's decision value is positive for its first class.
"""

import functools

import numpy as np
from scipy import sparse

from skedu._core.jit import jit
from skedu._core.threads import blocks


@functools.lru_cache(maxsize=8)
def pairs(n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The first and the second class of each pair."""
    return np.triu_indices(n_classes, 1)


@functools.lru_cache(maxsize=8)
def _sides(n_classes: int) -> sparse.csr_array:
    """Classes by pairs: +1 where the class is the pair's first, and -1 where it is its second."""
    first, second = pairs(n_classes)
    identity = sparse.eye_array(n_classes, format="csr")
    return (identity[first] - identity[second]).T.tocsr()


def sums_by_pair(by_class: np.ndarray) -> np.ndarray:
    """Each pair's decision values without b: the sum of its two classes' parts.

    ``by_class[k, :, m]`` is the part of class k's support vectors, against its m-th other class.
    """
    first, second = pairs(len(by_class))
    return (by_class[first, :, second - 1] + by_class[second, :, first]).T


@jit(borrows=True, fast_sums=True)
def add_up_by_class(
    K: np.ndarray, dual_coef: np.ndarray, n_support: np.ndarray, by_class: np.ndarray
) -> None:
    """Fill `by_class` for `sums_by_pair`, given the kernel against all support vectors."""
    stop = 0
    for k in range(len(n_support)):
        start, stop = stop, stop + n_support[k]
        for row in range(len(K)):
            for other in range(len(dual_coef)):
                total = 0.0
                for i in range(np.uintp(start), np.uintp(stop)):
                    total += K[row, i] * dual_coef[other, i]
                by_class[k, row, other] = total


def votes(decisions: np.ndarray, n_classes: int) -> np.ndarray:
    """How many pairs each class wins."""
    # Class k is second in k pairs. Count those as won, then move a vote wherever the first wins.
    return (_sides(n_classes) @ (decisions.T > 0)).T + np.arange(n_classes)


def class_scores(decisions: np.ndarray, n_classes: int) -> np.ndarray:
    """The votes, plus a confidence within 1/3 of zero that can only break ties."""
    confidence = (_sides(n_classes) @ decisions.T).T
    return votes(decisions, n_classes) + confidence / (3 * (np.abs(confidence) + 1))


def couple(first_wins: np.ndarray, n_classes: int) -> np.ndarray:
    """Class probabilities p from each pair's ``r[i, j] = P(i | i or j)``.

    If they were consistent, ``r[j, i] p[i]`` would equal ``r[i, j] p[j]``. This minimises the
    squared differences with sum(p) = 1 (Wu, Lin and Weng, 2004), by one linear system a row.
    """
    if n_classes == 2:
        return np.hstack([first_wins, 1 - first_wins])
    first, second = pairs(n_classes)
    classes = np.arange(n_classes)
    p = np.empty((len(first_wins), n_classes))
    for part in blocks(len(p), 2**18 // n_classes**2 + 1):
        r = np.zeros((part.stop - part.start, n_classes, n_classes))
        r[:, first, second] = np.clip(first_wins[part], 1e-7, 1 - 1e-7)
        r[:, second, first] = 1 - r[:, first, second]
        Q = -r * r.transpose(0, 2, 1)
        Q[:, classes, classes] = (r * r).sum(axis=1)
        # Q p is constant at the minimum, and so is (Q + 1) p, whose matrix is never singular.
        p[part] = np.linalg.solve(Q + 1, np.ones(n_classes)).clip(min=0)
    return p / p.sum(axis=1, keepdims=True)
