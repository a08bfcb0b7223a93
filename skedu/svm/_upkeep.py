"""Keeping ``f = K beta`` up to date as beta changes, which is most of the work in a large fit.

Two things make it cheaper. *Shrinking* sets aside rows that rest firmly on a bound, and catches
up on them only now and then. And kernel values may be *rough* (float32), as long as the error
that this leaves in f is small beside the violation that is still to be removed.
"""

import math
from typing import NamedTuple

import numpy as np

from skedu.kernels._gram import Gram, Product
from skedu.svm._dual import Dual

#: With fewer rows, setting some aside saves less than it costs.
_ROWS_WORTH_SHRINKING = 2000
#: The rows set aside are looked at again once the violation has fallen by this factor.
_FALL_BEFORE_CATCHING_UP = 30


class _Checkpoint(NamedTuple):
    coefficients: np.ndarray
    violation: float


class Upkeep:
    """The state of one dual's f."""

    def __init__(self, dual: Dual, gram: Gram, rough: Gram, shrinking: bool) -> None:
        self._dual, self._gram, self._rough = dual, gram, rough
        self._may_shrink = shrinking and len(dual.rows) >= _ROWS_WORTH_SHRINKING
        self._watched_rows = dual.rows
        #: The dual at the time when rows were set aside, if any are.
        self._at_shrink: _Checkpoint | None = None

    def shift_for(self, rows: np.ndarray, change: np.ndarray) -> Product:
        """How f changes at the watched rows, to be evaluated by the rough Gram matrix."""
        self._dual.error = math.hypot(self._dual.error, self._rough.error_of(rows, change))
        return Product(self._watched_rows, rows, change)

    def apply(self, shift: np.ndarray) -> None:
        """Add the value of `shift_for`, and measure the optimality conditions again."""
        dual = self._dual
        if self._at_shrink is None:
            dual.f += shift
        else:
            dual.f[dual.watched_places] += shift
        dual.measure()
        if dual.error > max(dual.violation, dual.tolerance) / 8:
            self._recompute()
        elif self._at_shrink:
            due = self._at_shrink.violation / _FALL_BEFORE_CATCHING_UP
            if dual.violation <= max(dual.goal, due):
                self.catch_up()
        if self._may_shrink and not self._at_shrink and dual.n_iter > 4 and not dual.is_optimal:
            self._shrink()

    def _shrink(self) -> None:
        """Set aside the rows that object to no b between its limits, if they are the majority."""
        dual = self._dual
        in_play = (dual.wishes[0] >= dual.b_at_most) | (dual.wishes[1] >= -dual.b_at_least)
        in_play = in_play.reshape(-1, len(dual.rows)).any(axis=0)
        if np.count_nonzero(in_play) < len(dual.rows) / 2:
            self._at_shrink = _Checkpoint(dual.coefficients(), dual.violation)
            dual.watch(np.flatnonzero(in_play))
            self._watched_rows = dual.rows[dual.watched_places]

    def catch_up(self) -> None:
        """Bring f up to date at the rows that were set aside."""
        if self._at_shrink is not None:
            dual = self._dual
            aside = np.delete(np.arange(len(dual.rows)), dual.watched_places)
            change = dual.nonzero(dual.coefficients() - self._at_shrink.coefficients)
            dual.f[aside] += self._rough.evaluate([Product(dual.rows[aside], *change)])[0]
            self._watch_all()

    def _recompute(self) -> None:
        """``f = K beta`` from scratch, with exact kernel values."""
        dual = self._dual
        dual.f = self._gram.evaluate([Product(dual.rows, *dual.support())])[0]
        dual.error = 0.0
        self._watch_all()

    def _watch_all(self) -> None:
        self._at_shrink, self._watched_rows = None, self._dual.rows
        self._dual.watch(np.arange(len(self._dual.rows)))
