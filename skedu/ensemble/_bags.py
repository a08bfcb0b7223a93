"""Each bagged member's own draw of rows and columns, and its fit to them."""

from typing import Any

import numpy as np
from sklearn.utils.metadata_routing import get_routing_for_object

from skedu._core.weights import are_whole
from skedu.ensemble._inputs import take_columns, take_rows
from skedu.ensemble._members import seeded_clone, takes_weights
from skedu.ensemble._routing import for_rows, is_routing
from skedu.ensemble._sampling import Bootstrap, Urn
from skedu.tree._base import draw_seeds

_MOST_REDRAWS = 50


class RowDraws:
    """Draws each member's rows from its seed alone, so that a model need not store them."""

    def __init__(self, urn: Urn, n_draws: int, with_replacement: bool) -> None:
        self.urn, self.n_draws = urn, n_draws
        self.bootstrap = Bootstrap.of(urn.draws) if with_replacement else None

    def weights(self, seed: int) -> np.ndarray:
        """The weight in one sample of each row in the urn."""
        if self.bootstrap:
            return self.bootstrap.draw(self.n_draws, seed)
        return self.urn.without_replacement(self.n_draws, seed)

    def rows(self, seed: int) -> np.ndarray:
        """The caller's rows in that sample, with repeats."""
        weights = self.weights(seed)
        are_counts = self.bootstrap or are_whole(self.urn.draws)
        return np.repeat(self.urn.rows, (weights if are_counts else weights > 0).astype(np.intp))

    def with_two_classes(self, seed: int, codes: np.ndarray) -> int:
        """Most classifiers refuse a sample of one class, so find a seed whose sample has more."""
        codes = codes[self.urn.rows]
        for _ in range(_MOST_REDRAWS if np.ptp(codes) else 0):
            if np.ptp(codes[self.weights(seed) > 0]):
                break
            seed = draw_seeds(seed, 1)[0]
        return seed


def draw_columns(n_columns: int, size: float, with_replacement: bool, seed: int) -> np.ndarray:
    """A whole number of columns, or a fraction of them, in order."""
    size = int(size if isinstance(size, int | np.integer) else max(size * n_columns, 1))
    if size == n_columns and not with_replacement:
        return np.arange(size)
    return np.sort(np.random.default_rng(seed).choice(n_columns, size, with_replacement))


def fit_member(
    template: Any,
    X: Any,
    y: np.ndarray,
    params: dict[str, Any],
    draws: RowDraws,
    seed: int,
    columns: np.ndarray,
) -> Any:
    """Pass the sample as weights, which keeps every class in view, or else as repeated rows."""
    member, weights = seeded_clone(template, seed), draws.weights(seed)
    if takes_weights(member) or (
        is_routing() and get_routing_for_object(member).consumes("fit", ["sample_weight"])
    ):
        weight = np.bincount(draws.urn.rows, weights, len(y))
        return member.fit(take_columns(X, columns), y, sample_weight=weight, **params)
    if not are_whole(weights):
        raise ValueError(
            f"{type(member).__name__} does not take sample_weight: use bootstrap=True."
        )
    rows = np.repeat(draws.urn.rows, weights.astype(np.intp))
    sample = take_columns(take_rows(X, rows), columns)
    return member.fit(sample, y[rows], **for_rows(params, rows, len(y)))
