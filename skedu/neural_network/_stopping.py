"""Watching a run: when it has stopped improving, its best weights, and whether it diverged."""

import math
import warnings
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from sklearn.exceptions import ConvergenceWarning

#: Returns the score and the mean loss on the validation rows.
Validate = Callable[[], tuple[float, float]]
#: Adds a row to the history, and tells whoever is watching.
Record = Callable[[dict[str, float]], None]


class Monitor:
    """Counts the iterations since the last real improvement.

    That is a fall in the training loss, or with early stopping a better score or loss on the
    validation rows: accuracy alone moves in steps, and can stand still while a network learns.
    A loss must fall by ``tol * loss_unit``.
    """

    def __init__(self, settings: Any, validate: Validate | None, loss_unit: float) -> None:
        self.settings = settings
        self.validate = validate
        self.loss_unit = loss_unit
        self.n_stalled = 0
        self.lowest_loss = math.inf
        #: The best validation score, and minus its loss, which breaks ties.
        self.best_result = (-math.inf, -math.inf)
        self.best_parameters: np.ndarray | None = None

    @property
    def stalled(self) -> bool:
        """Whether patience has run out."""
        return self.n_stalled > self.settings.n_iter_no_change

    def observe(self, loss: float, parameters: np.ndarray) -> dict[str, float]:
        """Take note of one iteration, and return its row of `history_`."""
        row, improved = {"loss": loss}, False
        if self.validate is not None:
            row["validation_score"], row["validation_loss"] = self.validate()
        if self.settings.early_stopping:
            score, loss = row["validation_score"], row["validation_loss"]
            improved = score > self.best_result[0] + self.settings.tol
            if (score, -loss) > self.best_result:
                self.best_result, self.best_parameters = (score, -loss), parameters.copy()
        improved |= loss < self.lowest_loss - self.settings.tol * self.loss_unit
        self.lowest_loss = min(self.lowest_loss, loss)
        self.n_stalled = 0 if improved else self.n_stalled + 1
        return row


def report_divergence(settings: Any, what_happened: str) -> NoReturn:
    """Raise the error for a run that blew up, with its likely cures."""
    raise ValueError(f"{type(settings).__name__} diverged: {what_happened}. {_advice(settings)}")


def report_collapse(settings: Any) -> None:
    """Warn of a network that has learnt a constant, which is right only if X is no clue to y."""
    warnings.warn(
        f"{type(settings).__name__} gives every row the same output, as when all the units of a "
        f"layer have died. {_advice(settings)}",
        ConvergenceWarning,
        stacklevel=2,
    )


def _advice(settings: Any) -> str:
    cures = []
    if settings.solver != "lbfgs":
        cures.append(f"lower learning_rate_init (now {settings.learning_rate_init})")
    if not settings.standardize:
        cures.append("scale the data (standardize=True does)")
    if settings.alpha > 1:
        cures.append(f"lower alpha (now {settings.alpha})")
    advice = " or ".join(cures) or "use solver='adam'"
    return f"To cure it, {advice}."
