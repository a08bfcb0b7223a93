"""Smoothed counts: each starts at `alpha`, so that what was never seen is still possible."""

import warnings
from typing import Any

import numpy as np

from skedu._core.params import ARRAY_LIKE, BOOLEAN, NONE, real
from skedu._core.probabilities import logarithm
from skedu.naive_bayes._base import BaseNaiveBayes

_SMALLEST_UNFORCED_ALPHA = 1e-10


class BaseDiscreteNB(BaseNaiveBayes):
    """The parameters of the models that estimate probabilities by smoothed counts."""

    _rules = {
        "alpha": real(at_least=0) | ARRAY_LIKE,
        "force_alpha": BOOLEAN,
        "fit_prior": BOOLEAN,
        "class_prior": ARRAY_LIKE | NONE,
    }

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior

    def _learn_prior(self) -> None:
        if self.class_prior is None:
            counts = self.class_count_ if self.fit_prior else np.ones(len(self.classes_))
            self.class_log_prior_ = logarithm(counts / counts.sum())
        else:
            self.class_log_prior_ = logarithm(self._given_prior("class_prior"))

    def _checked_alpha(self) -> np.ndarray:
        alpha = np.asarray(self.alpha, dtype=np.float64)
        if (
            alpha.shape not in ((), (self.n_features_in_,))
            or not 0 <= alpha.min() <= alpha.max() < np.inf
        ):
            raise ValueError(
                f"alpha must be a number >= 0, or one for each of the {self.n_features_in_} "
                f"features. Got {self.alpha!r}."
            )
        if not self.force_alpha and alpha.min() < _SMALLEST_UNFORCED_ALPHA:
            warnings.warn(
                f"alpha is raised to {_SMALLEST_UNFORCED_ALPHA}, because force_alpha=False.",
                stacklevel=2,
            )
            return np.maximum(alpha, _SMALLEST_UNFORCED_ALPHA)
        return alpha


def smoothed_log_shares(counts: np.ndarray, alpha: Any) -> np.ndarray:
    """``log((n + alpha) / sum(n + alpha))`` along the last axis: Laplace's estimate."""
    smoothed = counts + alpha
    totals = np.einsum("...j->...", smoothed)[..., None]
    if not totals.all():  # with nothing counted, any alpha above 0 would give equal shares
        smoothed += totals == 0
        totals = smoothed.sum(axis=-1, keepdims=True)
    smoothed /= totals
    with np.errstate(divide="ignore"):
        return np.log(smoothed, out=smoothed)


def read_only(table: np.ndarray) -> np.ndarray:
    """A table to look at. Predictions use another form of it, so a change must not pass quietly."""
    table.flags.writeable = False
    return table
