"""Platt scaling: ``P(first class | d) = 1 / (1 + exp(A d + B))`` for a decision value d."""

import numpy as np
from scipy.special import expit

N_FOLDS = 5


def deal_folds(labels: np.ndarray, random_state: np.random.RandomState) -> np.ndarray:
    """A fold for each row, even within each class. A class's only row is never held out (-1)."""
    order = random_state.permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    folds = np.empty(len(labels), np.intp)
    folds[order] = np.arange(len(labels)) % N_FOLDS
    return np.where(np.bincount(labels)[labels] > 1, folds, -1)


def fit_sigmoid(decisions: np.ndarray, is_first: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """(A, B) by Newton's method on the log loss, from held-out decision values."""
    n_first, n_second = weight @ is_first, weight @ ~is_first
    # Targets short of 0 and 1 keep the sigmoid finite where the classes separate.
    target = np.where(is_first, (n_first + 1) / (n_first + 2), 1 / (n_second + 2))
    centre, scale = decisions.mean(), decisions.std() or 1.0
    design = np.column_stack([(decisions - centre) / scale, np.ones(len(decisions))])

    def loss(line: np.ndarray) -> float:
        z = design @ line
        return weight @ (np.logaddexp(0, z) - target * z)

    prior = np.array([0.0, np.log((weight @ target) / (weight @ (1 - target)))])
    line, lowest = prior, loss(prior)
    for _ in range(100):
        p = expit(design @ line)
        gradient = (weight * (p - target)) @ design
        hessian = (design.T * (weight * (p * (1 - p) + 1e-12))) @ design
        step = np.linalg.lstsq(hessian, gradient)[0]
        if gradient @ step < 1e-12 * weight.sum():
            break
        while (value := loss(line - step)) > lowest:
            step /= 2
        line, lowest = line - step, value
    # On a few noisy rows the slope can come out reversed, which would invert the machine.
    slope, offset = line if line[0] > 0 else prior
    return np.array([-slope / scale, slope * centre / scale - offset])
