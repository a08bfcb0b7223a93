"""What `SGDRegressor`, `SGDClassifier`, `Perceptron` and `SquashedLinearClassifier` share."""

import math
from numbers import Integral
from typing import Any, NoReturn

import numpy as np
from sklearn.utils import check_random_state

from skedu._core import params
from skedu._core.features import Matrix, as_dense, require_finite
from skedu._core.params import BOOLEAN, NONE, integer, one_of, real
from skedu._core.progress import IterativeEstimator, Progress
from skedu._core.threads import single_threaded_blas
from skedu._core.weights import as_draws
from skedu.linear_model._base import BaseSparsifiable, split_penalty
from skedu.linear_model._descent import Descent
from skedu.linear_model._rows import first_state
from skedu.linear_model._scores import best_class
from skedu.linear_model._stopping import STEPS_TO_JUDGE, Referee, passes_to_judge
from skedu.linear_model._terrain import (
    UNBOUNDED,
    Settings,
    Terrain,
    as_given,
    suited_to_data,
)
from skedu.linear_model._updates import Rule, table_of_facts
from skedu.linear_model._used_columns import UsedColumns
from skedu.linear_model._visits import Task, Visits, plan_visits

#: At these paces, a rate begins to fall after a thousand steps, and after a hundred thousand.
_SLOW_PACE, _BRISK_PACE = 1e-3, 1e-5
#: The mean target of this many rows is a good start for an intercept.
_ROWS_TO_GUESS = 500


class BaseDescent(BaseSparsifiable, IterativeEstimator):
    """A linear model learnt by steps against the gradient of a few rows' loss."""

    _rules = {
        "penalty": one_of("l2", "l1", "elasticnet", None),
        "alpha": real(at_least=0),
        "l1_ratio": real(at_least=0, at_most=1) | NONE,
        "fit_intercept": BOOLEAN,
        "max_iter": integer(at_least=1),
        "tol": real(at_least=0, at_most=np.inf) | NONE,
        "shuffle": BOOLEAN,
        "batch_size": integer(at_least=1) | NONE,
        "verbose": params.VERBOSE,
        "epsilon": real(at_least=0),
        "n_jobs": params.N_JOBS,
        "random_state": params.RANDOM_STATE,
        "learning_rate": one_of("constant", "optimal", "invscaling", "adaptive"),
        "eta0": real(above=0) | NONE,
        "power_t": real(at_least=0),
        "early_stopping": BOOLEAN,
        "validation_fraction": real(above=0, below=1),
        "n_iter_no_change": integer(at_least=1),
        "class_weight": params.CLASS_WEIGHT,
        "warm_start": BOOLEAN,
        "average": integer(at_least=0) | BOOLEAN,
    }
    penalty: str | None
    alpha: float
    l1_ratio: float | None
    fit_intercept: bool
    max_iter: int
    tol: float | None
    shuffle: bool
    batch_size: int | None
    random_state: int | np.random.RandomState | None
    learning_rate: str
    eta0: float | None
    power_t: float
    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: int
    warm_start: bool
    average: bool | int

    _is_perceptron = False

    @property
    def _negative(self) -> float:
        """The target of rows outside a class, against 1 for those in it."""
        return -1.0

    def _loss(self) -> Any:
        raise NotImplementedError

    @single_threaded_blas()  # waking its threads for one product takes as long as several passes
    def _fit(self, task: Task, progress: Progress, coef_init: Any, intercept_init: Any) -> None:
        """Descend until the loss levels off."""
        if self.warm_start and hasattr(self, "coef_"):
            coef_init = self._dense_coef() if coef_init is None else coef_init
            intercept_init = self.intercept_ if intercept_init is None else intercept_init
        # What `partial_fit` needs to go on, in plain numbers and arrays.
        self._so_far: dict[str, Any] = {}
        visits = self._plan(task, self.validation_fraction if self.early_stopping else 0.0)
        visits = visits._replace(weight=visits.weight * (len(visits.order) / visits.draws.sum()))
        is_brisk = self._is_brisk(task, visits)
        descent = self._begin(task, visits, coef_init, intercept_init, is_brisk)
        referee = self._referee(descent, task, visits, is_brisk)

        converged = False
        with progress:
            for done in progress:
                n_passes = min(referee.passes_left, self.max_iter - done)
                record = self._advance(descent, task, visits, progress, n_passes)
                if converged := referee.is_over(record):
                    break
            self._check_loss(record["loss"][-1], task, has_settled=converged)
            if is_brisk:  # `partial_fit` would go on with the usual schedule, which is low enough
                descent.damping = 1.0
            self._finish(descent, task, progress.n_iter)
        if not (converged or progress.stopped or self.tol is None):
            self._warn_not_converged()

    @single_threaded_blas()
    def _partial_fit(self, task: Task, progress: Progress) -> None:
        """Make one pass, from where the last call left off."""
        if self.early_stopping:
            raise ValueError("partial_fit makes a single pass, so it needs early_stopping=False.")
        self._so_far = dict(getattr(self, "_so_far", {}))
        visits = self._plan(task, validation_fraction=0.0)
        start = (self._dense_coef(), self.intercept_) if hasattr(self, "coef_") else (None, None)
        coef, intercept = self._so_far.get("unaveraged", start)
        descent = self._begin(task, visits, coef, intercept, is_brisk=False)
        with progress:
            for _ in progress:
                record = self._advance(descent, task, visits, progress, n_passes=1)
                self._check_loss(record["loss"][0], task, has_settled=False)
            self._finish(descent, task, n_iter=1)

    def _is_brisk(self, task: Task, visits: Visits) -> bool:
        """Whether a regressor's rate may stay high, for the referee to lower as needed.

        Many or correlated columns then reach a lower loss, in a quarter of the passes.
        """
        is_default = self.eta0 is None and self.learning_rate == "invscaling"
        is_judged = self.tol is not None and not self.early_stopping
        # In a long, fixed order a high rate follows the latest rows, and their loss flatters it.
        is_short = len(visits.order) < STEPS_TO_JUDGE * (self.batch_size or np.inf)
        return task.codes is None and is_default and is_judged and (self.shuffle or is_short)

    def _plan(self, task: Task, validation_fraction: float) -> Visits:
        """Turn the weights into visits, and draw the seed of this call."""
        if not task.weight.all():
            require_finite(self, task.X)  # the other rows are checked as they are scaled
        so_far, is_shuffled = self._so_far, self.shuffle and self.batch_size is not None
        if isinstance(self.random_state, Integral):
            seed = int(self.random_state)
        elif is_shuffled or validation_fraction:
            seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        else:
            seed = 0
        so_far["seed"] = seed + 2**32 * so_far.get("n_steps", 0)

        # A chunk's weights are relative to all so far: those of one row would otherwise be lost.
        so_far["n_rows"] = so_far.get("n_rows", 0) + int(np.count_nonzero(task.weight))
        so_far["weight"] = so_far.get("weight", 0.0) + task.weight.sum()
        draws, mean = as_draws(task.weight), so_far["weight"] / so_far["n_rows"]
        so_far["are_counts"] = so_far.get("are_counts", True) and draws is task.weight
        if not so_far["are_counts"]:
            draws = task.weight / mean
        return plan_visits(task, draws, is_shuffled, validation_fraction, seed)

    def _begin(
        self, task: Task, visits: Visits, coef: Any, intercept: Any, is_brisk: bool
    ) -> Descent:
        """Set up a descent from the given model, or from scratch where that is None."""
        so_far = self._so_far
        l2, l1 = split_penalty(self.penalty, self.alpha, self.l1_ratio)
        batch_size = int(min(self.batch_size or len(visits.order), len(visits.order)))
        coef, intercept = _checked_start(coef, intercept, (task.n_outputs, task.X.shape[1]))
        columns = UsedColumns.of(task.X, coef, so_far)
        coef = None if coef is None else columns.narrow(coef)
        for name, values in (("coef_init", coef), ("intercept_init", intercept)):
            if values is not None and not np.isfinite(values).all():
                raise ValueError(f"{name} must be finite.")
        terrain = self._terrain(task._replace(X=columns.narrow(task.X)), visits, l2, batch_size)
        if not terrain.is_finite:
            self._refuse(task.X)

        if intercept is None or not self.fit_intercept:
            intercept = np.full(task.n_outputs, terrain.guess if coef is None else 0.0)
        if coef is None:
            W, b = np.zeros((task.n_outputs, terrain.A.shape[1])), intercept.copy()
        else:
            W, b = terrain.scaling.from_model(coef, intercept)
            b += self._better_guess(task, terrain.A, W, b)
        self._note_first_loss(task, visits, terrain.A, W, b)
        return Descent(
            A=terrain.A,
            columns=columns,
            scaling=terrain.scaling,
            facts=table_of_facts(task, visits.weight, terrain.largest_rate),
            order=visits.order,
            loss=self._loss(),
            rule=self._rule(terrain, is_brisk),
            batch_size=batch_size,
            first_rate=float(terrain.rate),
            damping=so_far.get("damping", 1.0),
            W=W,
            first_b=b,
            l1=l1 / terrain.scaling.scale if l1 else None,
            shuffler=first_state(so_far["seed"]) if self.shuffle and self.batch_size else None,
            n_steps=so_far.get("n_steps", 0),
            sums=self._sums_so_far(task, terrain, columns) if self.average else None,
            n_summed=so_far.get("n_summed", 0),
            average_after=max(int(self.average) - 1, 0) // batch_size,
        )

    def _better_guess(self, task: Task, A: Matrix, W: np.ndarray, b: np.ndarray) -> float:
        """What to add to a regressor's b, so that it follows the mean error early in a stream.

        It starts at the first chunk's mean, which small steps would take long to correct.
        """
        is_young = 0 < self._so_far["n_rows"] - np.count_nonzero(task.weight) < _ROWS_TO_GUESS
        if not (is_young and task.codes is None and self.eta0 is None and self.fit_intercept):
            return 0.0
        return float((task.weight / self._so_far["weight"]) @ (task.y - A @ W[0] - b))

    def _terrain(self, task: Task, visits: Visits, l2: float, batch_size: int) -> Terrain:
        if self.eta0 is not None:
            return as_given(task, self.eta0, l2)
        settings = Settings(
            self._loss(),
            l2,
            bool(self.fit_intercept),
            batch_size,
            is_constant=self.learning_rate == "constant",
            is_perceptron=self._is_perceptron,
        )
        return suited_to_data(task, visits, settings, seen=self._so_far)

    def _rule(self, terrain: Terrain, is_brisk: bool) -> Rule:
        pace, power = self._decay(terrain, is_brisk)
        return Rule(
            fit_intercept=bool(self.fit_intercept),
            l2=float(terrain.shared_l2),
            column_l2=terrain.column_l2,
            settle_after=float(terrain.settle_after),
            negative=self._negative,
            stop_without_mistakes=self._is_perceptron,
            pace=float(pace),
            power=float(power),
        )

    def _sums_so_far(self, task: Task, terrain: Terrain, columns: UsedColumns) -> np.ndarray:
        if not (n_summed := self._so_far.get("n_summed")):
            return np.zeros((task.n_outputs, terrain.A.shape[1] + 1))
        average = columns.narrow(np.atleast_2d(self._dense_coef())), self.intercept_
        return n_summed * np.column_stack(terrain.scaling.from_model(*average))

    def _decay(self, terrain: Terrain, is_brisk: bool) -> tuple[float, float]:
        """The pace and the power in ``rate = first_rate / (1 + pace * t)**power``."""
        if self.learning_rate == "invscaling":
            return _BRISK_PACE if is_brisk else 1, self.power_t
        if self.learning_rate != "optimal":
            return 0, 0
        if self.eta0 is None:  # in standard units, alpha says nothing about the curvature
            # Long rows take small steps, so they need more of them before the rate falls.
            return min(_SLOW_PACE, 0.25 / terrain.mean_size), 0.75
        return self.eta0 * self.alpha, 1

    def _referee(self, descent: Descent, task: Task, visits: Visits, is_brisk: bool) -> Referee:
        # A given rate keeps the plain meaning of n_iter_no_change, which counts single passes.
        is_plain = self.eta0 is not None and self.tol is not None and not self._is_perceptron
        steps_per_pass = len(descent.order) / descent.batch_size
        window = 1 if is_plain or self.early_stopping else passes_to_judge(steps_per_pass, is_brisk)
        # Losses below these shares of guessing's hardly change predictions any more.
        if task.codes is None:
            mean = visits.draws @ task.y / visits.draws.sum()
            smallest_loss = 0.05 * self._loss_at(mean, task, visits)
        else:
            smallest_loss = 0.5 * window**0.5 * self._loss_at(0.0, task, visits) / task.n_outputs
        anneals = self.eta0 is None and self.learning_rate in ("optimal", "invscaling")
        return Referee(
            descent,
            self.tol,
            self.n_iter_no_change,
            window,
            smallest_loss,
            adapts=self.learning_rate == "adaptive",
            annealing=10 if is_brisk else 2 if anneals else 1,
        )

    def _loss_at(self, scores: Any, task: Task, visits: Visits) -> float:
        """The mean loss at one score for all, or at one for each row and output."""
        weight = visits.draws * task.factor / visits.draws.sum()
        if task.codes is not None and np.isscalar(scores):  # a score of 0 is equally far from both
            return float(task.n_outputs * weight.sum() * self._loss().value(1.0, scores))
        y = task.y[:, None]
        if task.n_outputs > 1:
            y = np.where(y == np.arange(task.n_outputs), 1.0, self._negative)
        with np.errstate(over="ignore", invalid="ignore"):
            return float((weight @ self._loss().value(y, scores)).sum())

    def _advance(
        self, descent: Descent, task: Task, visits: Visits, progress: Progress, n_passes: int
    ) -> dict[str, list]:
        """Make at most `n_passes` and add them to the history."""
        loss, mistakes = descent.run(1 if progress.watched else n_passes)
        if not all(map(math.isfinite, loss)):
            self._refuse_divergence(task.X)
        record: dict[str, list] = {"loss": loss}
        if self._is_perceptron:
            record["mistakes"] = list(map(int, mistakes))
        if len(visits.held):
            record["validation_score"] = [float(_validation_score(descent, task, visits))]
        if progress.watched:
            row = {name: values[0] for name, values in record.items()}
            progress.record(lambda: self._attributes(descent, task), **row)
        else:
            progress.record_many(**record)
        return record

    @property
    def _can_diverge(self) -> bool:
        return self.eta0 is not None and isinstance(self._loss(), UNBOUNDED)

    def _note_first_loss(
        self, task: Task, visits: Visits, A: Matrix, W: np.ndarray, b: np.ndarray
    ) -> None:
        """Keep the highest loss that a sound descent could start from."""
        if self._can_diverge:
            starts = [self._so_far.get("first_loss", 0.0), self._loss_at(0.0, task, visits)]
            # The model that a later chunk starts from may be diverging already.
            if "n_steps" not in self._so_far and (W.any() or b.any()):
                starts.append(self._loss_at(A @ W.T + b, task, visits))
            self._so_far["first_loss"] = max(starts)

    def _check_loss(self, loss: float, task: Task, has_settled: bool) -> None:
        """Too high a rate need not overflow: it may leave the loss far above where it began."""
        tolerated = 3 if has_settled else 1000
        if self._can_diverge and loss > tolerated * self._so_far["first_loss"] > 0:
            self._refuse_divergence(task.X)

    def _refuse_divergence(self, X: Matrix) -> NoReturn:
        if self.eta0 is None:
            self._refuse(X)
        raise ValueError(
            f"Gradient descent diverged with eta0={self.eta0}. Lower eta0, scale the features, or "
            "leave eta0=None, which finds a rate that suits the data."
        )

    def _attributes(self, descent: Descent, task: Task) -> dict[str, np.ndarray]:
        with np.errstate(over="ignore", invalid="ignore"):
            coef, intercept = descent.in_callers_units(*descent.model())
        if not np.isfinite(intercept).all():  # it takes in every coefficient
            self._refuse_divergence(task.X)
        return {"coef_": coef[0] if task.codes is None else coef, "intercept_": intercept}

    def _finish(self, descent: Descent, task: Task, n_iter: int) -> None:
        self.coef_, self.intercept_ = self._attributes(descent, task).values()
        self.n_iter_, self.t_ = n_iter, descent.n_steps + 1.0
        so_far = self._so_far
        so_far.update(n_steps=descent.n_steps, damping=descent.damping, n_summed=0)
        so_far.pop("unaveraged", None)
        if self.average:
            unaveraged = descent.in_callers_units(descent.W, descent.b)
            so_far.update(unaveraged=unaveraged, n_summed=descent.n_summed)


def _checked_start(coef: Any, intercept: Any, shape: tuple[int, int]) -> tuple[Any, Any]:
    """The coefficients and the intercepts to start from, each an array or None."""

    def checked(values: Any, name: str, shape: tuple[int, ...]) -> np.ndarray | None:
        if values is None:
            return None
        values = np.ascontiguousarray(as_dense(values), float)
        if values.shape not in (shape, shape[1:] if shape[0] == 1 else shape):
            raise ValueError(
                f"{name} (or the last fit's, for a warm start) has shape {values.shape}, but the "
                f"data need {shape}."
            )
        return values.reshape(shape)

    return checked(coef, "coef_init", shape), checked(intercept, "intercept_init", shape[:1])


def _validation_score(descent: Descent, task: Task, visits: Visits) -> float:
    """The accuracy or the R² on the held-out rows."""
    W, b = descent.model()
    share = visits.held_draws / visits.held_draws.sum()
    with np.errstate(over="ignore", invalid="ignore"):
        scores = descent.A[visits.held] @ W.T + b
        if task.codes is not None:
            predicted = best_class(scores[:, 0] if len(W) == 1 else scores)
            return share @ (predicted == task.codes[visits.held])
        y = task.y[visits.held]
        spread = share @ (y - share @ y) ** 2 or task.y.var() or 1.0
        return 1 - share @ (y - scores[:, 0]) ** 2 / spread
