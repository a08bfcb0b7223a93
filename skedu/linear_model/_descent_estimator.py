"""What `SGDRegressor`, `SGDClassifier`, `Perceptron` and `SquashedLinearClassifier` share."""

from numbers import Integral
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_random_state

from skedu import losses
from skedu._core import params
from skedu._core.features import Matrix, check_features, require_finite
from skedu._core.moments import Moments, column_moments
from skedu._core.params import BOOLEAN, NONE, integer, one_of, real
from skedu._core.progress import IterativeEstimator, Progress
from skedu._core.weights import as_draws
from skedu.linear_model import _preconditioning as preconditioning
from skedu.linear_model._base import BaseSparsifiable, best_class
from skedu.linear_model._descent import Descent, Schedule
from skedu.linear_model._rows import first_state
from skedu.linear_model._scaling import Scaling
from skedu.linear_model._stopping import Referee
from skedu.linear_model._updates import LARGEST_RATE, OWN_CLASS_WEIGHT, TARGET, WEIGHT, Rule
from skedu.linear_model._visits import Task, Visits, plan_visits

#: Losses whose slope grows with the error, so that too high a rate makes the weights explode.
_UNBOUNDED = (losses.SquaredError, losses.SquaredHinge, losses.SquaredEpsilonInsensitive)
#: Progress over fewer steps than this is mostly luck, so up to `_MOST_PASSES` are judged as one.
_STEPS_TO_JUDGE, _MOST_PASSES = 1000, 10
_MISTAKES_TO_JUDGE = 100
_OPTIMAL = 0.01, 0.5
_SMALLEST = 0.05

#: Coefficients and intercepts, a row and an entry for each output.
Model = tuple[np.ndarray, np.ndarray]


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

    _counts_mistakes = False

    @property
    def _negative(self) -> float:
        """The target of rows outside a class, against 1 for those in it."""
        return -1.0

    def _loss(self) -> Any:
        raise NotImplementedError

    def _check_training_features(self, X: ArrayLike, *, reset: bool) -> Matrix:
        return check_features(
            self, X, reset=reset, sparse_format="csr", keep_float32=True, check_finite=False
        )

    def _fit(self, task: Task, progress: Progress, coef_init: Any, intercept_init: Any) -> None:
        """Descend until the loss levels off."""
        if self.warm_start and hasattr(self, "coef_"):
            coef_init = self._dense_coef() if coef_init is None else coef_init
            intercept_init = self.intercept_ if intercept_init is None else intercept_init
        # What `partial_fit` needs to go on, in plain numbers and arrays.
        self._so_far: dict[str, Any] = {} if coef_init is None else {"is_warm": True}
        visits = self._plan(task, self.validation_fraction if self.early_stopping else 0.0)
        visits = visits._replace(weight=visits.weight * (len(visits.order) / visits.draws.sum()))
        descent = self._begin(task, visits, coef_init, intercept_init)
        with progress:
            converged = self._descend(descent, task, visits, progress)
            self._finish(descent, task, progress.n_iter)
        if not (converged or progress.stopped or self.tol is None):
            self._warn_not_converged()

    def _partial_fit(self, task: Task, progress: Progress) -> None:
        """Make one pass, from where the last call left off."""
        if self.early_stopping:
            raise ValueError("partial_fit makes a single pass, so it needs early_stopping=False.")
        self._so_far = dict(getattr(self, "_so_far", {}))
        visits = self._plan(task, validation_fraction=0.0)
        start = (self._dense_coef(), self.intercept_) if hasattr(self, "coef_") else (None, None)
        descent = self._begin(task, visits, *self._so_far.get("unaveraged", start))
        with progress:
            for _ in progress:
                self._advance(descent, task, visits, progress, n_passes=1)
            self._finish(descent, task, n_iter=1)

    def _plan(self, task: Task, validation_fraction: float) -> Visits:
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

    def _begin(self, task: Task, visits: Visits, coef: Any, intercept: Any) -> Descent:
        """Set up a descent from the given model, in the caller's units if `eta0` is given."""
        loss, (l2, l1), so_far = self._loss(), self._penalties(), self._so_far
        batch_size = min(self.batch_size or len(visits.order), len(visits.order))
        facts = np.empty((len(task.y), 4))
        facts[:, TARGET], facts[:, LARGEST_RATE] = task.y, np.inf
        facts[:, OWN_CLASS_WEIGHT] = own_weight = visits.weight * task.factor
        facts[:, WEIGHT] = own_weight if task.n_outputs == 1 else visits.weight

        guess = 0.0
        if self.eta0 is None:
            moments, guess, reach = self._survey(task, visits)
            scaling = preconditioning.descent_units(
                moments, self.fit_intercept, np.sqrt(l2 * reach)
            )
        else:
            scaling = Scaling.none(task.X.shape[1])
        A, is_finite = scaling.apply(task.X)
        if not is_finite:
            self._refuse(task.X)

        shared_l2, column_l2, settle_after = l2, np.zeros(A.shape[1]), np.inf
        if self.eta0 is not None:
            rate = self.eta0
        elif self._counts_mistakes:
            rate = 1.0  # from zero weights, all rates make the same mistakes
        else:
            size = preconditioning.mean_row_size(moments, scaling, self.fit_intercept)
            rate = reach * preconditioning.first_rate(A, visits.draws, size, batch_size)
            rate /= np.mean(facts[visits.order, WEIGHT]) if "n_steps" not in so_far else 1.0
            # No row may overshoot its own target, however far out it lies.
            heaviest = np.maximum(own_weight, 1.0) if isinstance(loss, _UNBOUNDED) else 1.0
            sizes = preconditioning.row_sizes(A, self.fit_intercept)
            facts[:, LARGEST_RATE] = reach / (heaviest * sizes)
        if self.eta0 is None and l2:
            shared_l2, column_l2 = 0.0, (np.sqrt(l2) / scaling.scale) ** 2
            # As seldom as accuracy allows, and not so often that it outweighs sparse rows.
            settle_after = max(
                0.01 / max(column_l2.max(), 1e-300), rate * A.shape[1] / 32 / batch_size
            )

        W, b = scaling.from_model(*self._starting_model(task, coef, intercept, guess))
        n_summed, sums = so_far.get("n_summed", 0), None
        if self.average:
            sums = np.zeros((len(W), W.shape[1] + 1))
            if n_summed:
                mean = scaling.from_model(np.atleast_2d(self._dense_coef()), self.intercept_)
                sums = n_summed * np.column_stack(mean)
        rule = Rule(
            batch_size=int(batch_size),
            fit_intercept=bool(self.fit_intercept),
            l2=float(shared_l2),
            settle_after=float(settle_after),
            first_class=0 if task.n_outputs > 1 else -1,
            negative=self._negative,
            stop_without_mistakes=self._counts_mistakes,
        )
        return Descent(
            A=A,
            scaling=scaling,
            facts=facts,
            order=visits.order,
            loss=loss,
            rule=rule,
            schedule=self._schedule(float(rate)),
            W=W,
            b=b,
            l2=column_l2,
            l1=l1 / scaling.scale if l1 else None,
            shuffler=first_state(so_far["seed"]) if self.shuffle and self.batch_size else None,
            n_steps=so_far.get("n_steps", 0),
            sums=sums,
            n_summed=n_summed,
            average_after=max(int(self.average) - 1, 0) // int(batch_size),
        )

    def _penalties(self) -> tuple[float, float]:
        """The strengths of the L2 and the L1 penalty."""
        if self.penalty is None:
            return 0.0, 0.0
        l1_ratio = {"l2": 0.0, "l1": 1.0}.get(self.penalty, self.l1_ratio)
        if l1_ratio is None:
            raise ValueError("penalty='elasticnet' needs an l1_ratio.")
        return self.alpha * (1 - l1_ratio), self.alpha * l1_ratio

    def _survey(self, task: Task, visits: Visits) -> tuple[Moments, float, float]:
        """The moments of all rows so far, the score to start from, and the reach of the loss."""
        moments = self._pool("X", task.X, visits)
        if not np.isfinite(moments).all():
            self._refuse(task.X)
        guess, error = 0.0, 1.0
        if task.codes is None:
            (mean,), (std,) = self._pool("y", task.y[:, None], visits)
            guess = mean * self.fit_intercept
            error = np.hypot(std, mean - guess) or 1.0
        slope = abs(self._loss().derivative(error, 0.0))
        return moments, guess, error / slope if slope else 1.0

    def _pool(self, name: str, columns: Matrix, visits: Visits) -> Moments:
        moments, draws = column_moments(columns, visits.draws), visits.draws.sum()
        if name in self._so_far:
            earlier_draws, *earlier = self._so_far[name]
            draws += earlier_draws
            moments = preconditioning.pooled(Moments(*earlier), moments, 1 - earlier_draws / draws)
        self._so_far[name] = (draws, *moments)
        return moments

    def _starting_model(self, task: Task, coef: Any, intercept: Any, guess: float) -> Model:
        shape = task.n_outputs, task.X.shape[1]
        if intercept is None or not self.fit_intercept:
            intercept = np.full(task.n_outputs, guess if coef is None else 0.0)
        coef = np.zeros(shape) if coef is None else coef
        coef = np.array(
            coef.toarray() if sparse.issparse(coef) else coef, float, ndmin=2, order="C"
        )
        intercept = np.array(intercept, float, ndmin=1)
        if coef.shape != shape or intercept.shape != shape[:1]:
            raise ValueError(
                f"The coefficients to start from (coef_init and intercept_init, or the last fit's) "
                f"have shapes {coef.shape} and {intercept.shape}, but the data need {shape} and "
                f"{shape[:1]}."
            )
        if not (np.isfinite(coef).all() and np.isfinite(intercept).all()):
            raise ValueError("coef_init and intercept_init must be finite.")
        return coef, intercept

    def _schedule(self, rate: float) -> Schedule:
        damping = self._so_far.get("damping", 1.0)
        if self.learning_rate == "invscaling":
            return Schedule(rate, 1.0, self.power_t, damping)
        if self.learning_rate != "optimal":
            return Schedule(rate, damping=damping)
        if self.eta0 is None:
            return Schedule(rate, *_OPTIMAL, damping)
        return Schedule(rate, rate * self.alpha, 1.0, damping)

    def _descend(self, descent: Descent, task: Task, visits: Visits, progress: Progress) -> bool:
        """Make passes until the referee or a callback ends them; return whether it converged."""
        loss_of_guessing = self._loss_of_guessing(task, visits, descent.facts)
        referee = Referee(
            self.tol,
            self.n_iter_no_change,
            smallest_scale=1.0 if self.early_stopping else _SMALLEST * loss_of_guessing,
            adapts=self.learning_rate == "adaptive",
            anneals=self.eta0 is None and self.learning_rate in ("optimal", "invscaling"),
        )
        if self._counts_mistakes and not self.early_stopping:
            referee.smallest_scale = 0.0
        window = 1
        if not self.early_stopping and (self.eta0 is None or self._counts_mistakes):
            steps_per_pass = len(descent.order) / descent.rule.batch_size
            window = min(int(np.ceil(_STEPS_TO_JUDGE / steps_per_pass)), _MOST_PASSES)

        unjudged: list[float] = []
        losses_so_far: list[float] = []
        converged = False
        for done in progress:
            n_passes = 1 if progress.watched else min(window - done % window, self.max_iter - done)
            record = self._advance(descent, task, visits, progress, n_passes)
            losses_so_far += record["loss"].tolist()
            unjudged += record["mistakes" if self._counts_mistakes else "loss"].tolist()
            if self._counts_mistakes and not unjudged[-1]:
                return True
            if progress.n_iter % window:
                continue
            referee.anneal(sum(losses_so_far[-window:]), descent.schedule)
            if self.early_stopping:
                unjudged = [1 - record["validation_score"][0]]
            elif self._counts_mistakes and sum(unjudged) < _MISTAKES_TO_JUDGE:
                continue
            if converged := referee.is_over(sum(unjudged) / len(unjudged), descent.schedule):
                break
            unjudged = []

        # Too high a rate need not overflow: it may leave the loss far above where it began.
        if self.eta0 is not None and isinstance(descent.loss, _UNBOUNDED):
            is_falling = len(losses_so_far) > 1 and losses_so_far[-1] < 0.99 * losses_so_far[0]
            excess = (3 if converged else 1000) * loss_of_guessing
            if losses_so_far[-1] > excess > 0 and not (is_falling and "is_warm" in self._so_far):
                self._refuse_divergence(task.X)
        return converged

    def _loss_of_guessing(self, task: Task, visits: Visits, facts: np.ndarray) -> float:
        """The loss of a model that ignores the features."""
        if task.codes is not None:
            return (
                task.n_outputs * self._loss().value(1.0, 0.0) * facts[visits.order, WEIGHT].mean()
            )
        share = visits.draws / visits.draws.sum()
        guess = share @ task.y if self.fit_intercept and self.eta0 is None else 0.0
        with np.errstate(over="ignore", invalid="ignore"):
            return share @ self._loss().value(task.y, guess)

    def _advance(
        self, descent: Descent, task: Task, visits: Visits, progress: Progress, n_passes: int
    ) -> dict[str, np.ndarray]:
        """Make at most `n_passes` and add them to the history."""
        loss, mistakes = descent.run(n_passes)
        if not np.isfinite(loss).all():
            self._refuse_divergence(task.X)
        record = {"loss": loss, "mistakes": mistakes} if self._counts_mistakes else {"loss": loss}
        if len(visits.held):
            record["validation_score"] = np.array([_validation_score(descent, task, visits)])
        if progress.watched:
            row = {name: values[0] for name, values in record.items()}
            progress.record(lambda: self._attributes(descent, task), **row)
        else:
            progress.record_many(**record)
        return record

    def _refuse_divergence(self, X: Matrix) -> NoReturn:
        if self.eta0 is None:
            self._refuse(X)
        raise ValueError(
            f"Gradient descent diverged with eta0={self.eta0}. Lower eta0, scale the features, or "
            "leave eta0=None, which finds a rate that suits the data."
        )

    def _attributes(self, descent: Descent, task: Task) -> dict[str, np.ndarray]:
        with np.errstate(over="ignore", invalid="ignore"):
            coef, intercept = descent.scaling.to_model(*descent.model())
        if not np.isfinite(intercept).all():  # it takes in every coefficient
            self._refuse_divergence(task.X)
        return {"coef_": coef[0] if task.codes is None else coef, "intercept_": intercept}

    def _finish(self, descent: Descent, task: Task, n_iter: int) -> None:
        self.coef_, self.intercept_ = self._attributes(descent, task).values()
        self.n_iter_, self.t_ = n_iter, descent.n_steps + 1.0
        so_far = self._so_far
        so_far.update(n_steps=descent.n_steps, damping=descent.schedule.damping, n_summed=0)
        so_far.pop("unaveraged", None)
        if self.average:
            unaveraged = descent.scaling.to_model(descent.W, descent.b)
            so_far.update(unaveraged=unaveraged, n_summed=descent.n_summed)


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
