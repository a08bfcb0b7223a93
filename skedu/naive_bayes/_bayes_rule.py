"""Bayes' rule, from ``log P(x | c)`` for each row and class, and ``log P(c)`` for each class."""

import numpy as np

from skedu._core.jit import jit


def posterior(log_likelihood: np.ndarray, log_prior: np.ndarray) -> np.ndarray:
    """Bayes' rule: ``P(c | x) = P(c) P(x | c) / sum_k P(k) P(x | k)``."""
    odds = np.exp(_log_odds(log_likelihood, log_prior))
    return odds / _row_sums(odds)


def log_posterior(log_likelihood: np.ndarray, log_prior: np.ndarray) -> np.ndarray:
    """``log P(c | x)``, which stays finite where `posterior` rounds to 0."""
    log_odds = _log_odds(log_likelihood, log_prior)
    return log_odds - np.log(_row_sums(np.exp(log_odds)))


def _row_sums(values: np.ndarray) -> np.ndarray:
    # On rows as short as these, einsum is several times as fast as sum.
    return np.einsum("ic->i", values)[:, None]


@jit
def best_classes(log_likelihood: np.ndarray, log_prior: np.ndarray) -> np.ndarray:
    """The class with the largest joint probability, for each row."""
    winners = np.empty(len(log_likelihood), np.intp)
    most_common = 0
    for c in range(len(log_prior)):
        most_common = c if log_prior[c] > log_prior[most_common] else most_common
    for i in range(len(winners)):
        best, winner = -np.inf, most_common  # the prior decides a row that no class can explain
        for c in range(len(log_prior)):
            joint = log_likelihood[i, c] + log_prior[c]
            winner = c if joint > best else winner
            best = max(best, joint)
        winners[i] = winner
    return winners


@jit
def _log_odds(log_likelihood: np.ndarray, log_prior: np.ndarray) -> np.ndarray:
    """Each class's log-odds against the row's best, so that `exp` cannot lose them all."""
    winners = best_classes(log_likelihood, log_prior)
    log_odds = np.empty(log_likelihood.shape)
    for i in range(len(winners)):
        best = log_likelihood[i, winners[i]] + log_prior[winners[i]]
        for c in range(len(log_prior)):
            joint = log_likelihood[i, c] + log_prior[c]
            log_odds[i, c] = joint - best if best > -np.inf else log_prior[c]
    return log_odds
