"""The loop of gradient boosting: fit a tree to what the model still gets wrong, and add it.

`_Booster.add_round` is one such round. The estimator around it checks data and keeps the trees.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier
from sklearn.utils.validation import check_is_fitted

from skedu._core.holdout import split_for_validation
from skedu._core.jit import jit
from skedu._core.params import BOOLEAN, NONE, VERBOSE, has_methods, integer, one_of, real
from skedu._core.progress import IterativeEstimator, Progress, iterative_fit_method
from skedu._core.targets import target_array
from skedu._core.weights import check_sample_weight
from skedu.ensemble._objectives import Objective
from skedu.ensemble._sampling import Urn
from skedu.ensemble._trees import Nursery, growth_parameters, learnt_by, shares
from skedu.tree import DecisionTreeClassifier, DecisionTreeRegressor, Tree
from skedu.tree._base import FRACTION, BaseTreeModel, Rows, draw_seeds
from skedu.tree._docs import with_shared_docs
from skedu.tree._stack import Stack, add_predictions, find_leaves, leaves_by_tree
from skedu.tree._structure import single_leaf


class BaseGradientBoosting(BaseTreeModel, IterativeEstimator):
    """What the classifier and the regressor share."""

    _rules = BaseTreeModel._rules | {
        "learning_rate": real(at_least=0),
        "n_estimators": integer(at_least=1),
        "subsample": FRACTION,
        "init": has_methods("fit", "predict") | one_of("zero", None),
        "verbose": VERBOSE,
        "warm_start": BOOLEAN,
        "validation_fraction": real(above=0, below=1),
        "n_iter_no_change": integer(at_least=1) | NONE,
        "tol": real(at_least=0),
        "l2_regularization": real(at_least=0),
    }

    learning_rate: float
    n_estimators: int
    subsample: float
    init: Any
    validation_fraction: float
    n_iter_no_change: int | None
    tol: float
    estimators_: np.ndarray
    train_score_: np.ndarray
    _stack: tuple
    _rates: np.ndarray

    def _objective(self) -> Objective:
        raise NotImplementedError

    @iterative_fit_method
    @with_shared_docs
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        monitor: Callable[..., bool] | None = None,
    ) -> Self:
        """Add trees, one round after another.

        Parameters
        ----------
        {fit}
        monitor : callable, default=None
            Called as ``monitor(round, self, locals())`` after each round; True ends the fit.

        Returns
        -------
        self
            The fitted booster.
        """
        rounds = [list(members) for members in getattr(self, "estimators_", ())]
        if self.n_estimators < len(rounds):
            raise ValueError(
                f"n_estimators={self.n_estimators} must be at least the {len(rounds)} rounds "
                "already fitted when warm_start=True."
            )
        rows, scores = self._start(X, y, sample_weight, resume=bool(rounds))
        objective = self._objective()
        split_seed, *seeds = draw_seeds(self.random_state, self.n_estimators + 1)
        if not rounds:  # later fits must set the same rows aside
            self._split_seed = split_seed
        booster = _Booster(self, objective, rows, scores, self._split_seed)
        rates = list(self._rates[: len(rounds)]) if rounds else []

        total = self.n_estimators - len(rounds)
        options: Any = {
            "sample_weight": sample_weight,
            "task_name": "round",
            "resume": bool(rounds),
        }
        with Progress(self, X, y, total=total, **options) as progress:
            train_scores = list(self.train_score_[: len(rounds)]) if rounds else []

            def fitted() -> dict[str, Any]:
                return _attributes(rounds, rates, train_scores)

            for _ in progress:
                members, losses = booster.add_round(seeds[len(rounds)])
                rounds.append(members)
                rates.append(self.learning_rate)
                train_scores.append(losses["loss"])
                progress.record(fitted, **losses)
                if monitor is not None:
                    self.__dict__.update(fitted())
                    progress.stopped |= bool(monitor(len(rounds) - 1, self, locals()))
                if booster.has_stalled():
                    break
            self.__dict__.update(fitted())

        self.max_features_ = booster.grower.max_features
        self.n_trees_per_iteration_ = objective.n_scores
        if "oob_loss" in self.history_:
            self.oob_scores_ = self.history_["oob_loss"]
            self.oob_improvement_ = self.history_["oob_improvement"]
            self.oob_score_ = self.oob_scores_[-1]
        return self

    def _start(self, X: Any, y: Any, sample_weight: Any, resume: bool) -> tuple[Rows, np.ndarray]:
        """Check the data, and score it by the initial model or by the rounds already fitted."""
        matrix = self._check_features(X) if resume else self._learn_features(X)
        n_rows = matrix.shape[0]
        y = target_array(self, y, n_rows)
        targets = self._learn_targets(y, n_rows, same_classes=resume)
        weight = check_sample_weight(sample_weight, n_rows)
        rows = Rows(matrix, targets, weight, np.ones(n_rows))
        self._check_rows(rows)
        if resume:
            return rows, self._scores(X)

        objective = self._objective()
        self._baseline: np.ndarray | None = None
        if self.init is None:
            constant = objective.best_constant(targets[weight > 0, 0], weight[weight > 0])
            self._baseline = objective.scores_for(constant[None])
            self.init_ = self._constant_model(constant, weight)
        elif isinstance(self.init, str):
            self.init_, self._baseline = self.init, np.zeros((objective.n_scores, 1))
        else:
            weighting = {} if sample_weight is None else {"sample_weight": weight}
            self.init_ = clone(self.init).fit(X, y, **weighting)
        return rows, self._initial_scores(X, n_rows)

    def _check_rows(self, rows: Rows) -> None:
        """Refuse data that this kind of booster cannot learn from."""

    def _constant_model(self, constant: np.ndarray, weight: np.ndarray) -> Any:
        model = DecisionTreeClassifier() if is_classifier(self) else DecisionTreeRegressor()
        model.__dict__.update(learnt_by(self, is_classifier(self)), n_outputs_=1)
        model.tree_ = single_leaf(constant, self.n_features_in_, weight)
        return model

    def _initial_scores(self, X: Any, n_rows: int) -> np.ndarray:
        if self._baseline is not None:
            return np.repeat(self._baseline, n_rows, axis=1)
        predict = self.init_.predict_proba if is_classifier(self) else self.init_.predict
        scores = self._objective().scores_for(np.asarray(predict(X), float).reshape(n_rows, -1))
        return np.array(scores, order="C")

    def _trees(self) -> Stack:
        """The trees of `estimators_`, which a user may have cut short, with their steps."""
        return Stack(*self._stack).part(0, self.estimators_.size)

    def _scores(self, X: Any) -> np.ndarray:
        """The model's scores, of shape (K, n_samples)."""
        matrix = self._check_features(X)
        totals = np.ascontiguousarray(self._initial_scores(X, matrix.shape[0]).T)
        return add_predictions([self._trees()], matrix, totals).T

    def _staged_scores(self, X: Any) -> Iterator[np.ndarray]:
        matrix = self._check_features(X)
        scores, trees = self._initial_scores(X, matrix.shape[0]), self._trees()
        for t, leaves in enumerate(leaves_by_tree([trees], matrix)):
            scores[t % len(scores)] += trees.values[trees.roots[t] :].take(leaves)
            if (t + 1) % len(scores) == 0:
                yield scores.copy()

    def _leaves(self, X: Any) -> np.ndarray:
        X = self._check_features(X)
        return find_leaves([self._trees()], X).T.reshape(-1, *self.estimators_.shape)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the squared residuals that all splits remove."""
        check_is_fitted(self)
        trees = [member.tree_ for member in self.estimators_.flat]
        return shares(sum(tree.compute_feature_importances(normalize=False) for tree in trees))


def _attributes(rounds: list[list], rates: list[float], scores: list[float]) -> dict[str, Any]:
    """The fitted attributes of a booster with these trees."""
    members = np.fromiter(itertools.chain(*rounds), dtype=object).reshape(len(rounds), -1)
    stack = Stack.of([member.tree_ for member in members.flat])
    return {
        "estimators_": members,
        "n_estimators_": len(rounds),
        "train_score_": np.array(scores),
        "_rates": np.array(rates),
        "_stack": tuple(stack.scaled(np.repeat(rates, members.shape[1]))),
    }


class _Booster:
    """The state of one fit: the training and validation rows, and their scores so far."""

    def __init__(
        self, model: Any, objective: Objective, rows: Rows, scores: np.ndarray, seed: int
    ) -> None:
        self.model, self.objective = model, objective
        self.validation: Rows | None = None
        self.validation_losses: list[float] = []
        kept = rows.weight > 0
        if model.n_iter_no_change is not None:
            distinct, merged = rows.merged()
            classes = distinct.y[:, 0].astype(np.intp) if is_classifier(model) else None
            rng = np.random.default_rng(seed)
            _, held = split_for_validation(len(distinct.y), model.validation_fraction, rng, classes)
            self.validation = distinct.take(held).in_row_order()
            self.validation_scores = scores[:, merged.first[held]]
            kept &= ~np.isin(merged.group, held)
        if not kept.all():
            rows, scores = rows.take(np.flatnonzero(kept)), scores[:, kept]
        if model.subsample < 1:
            distinct, merged = rows.merged()
            self.urn = Urn.of(merged, rows.weight)
            rows, scores = distinct.in_row_order(), scores[:, merged.first]

        self.rows, self.y, self.scores = rows, rows.y[:, 0].copy(), np.ascontiguousarray(scores)
        self.nursery = Nursery(DecisionTreeRegressor(**growth_parameters(model)), model, rows)
        self.grower = self.nursery.grower()
        self.leaves = np.zeros(len(self.y), np.uint32)

    def add_round(self, seed: int) -> tuple[list[Any], dict[str, float]]:
        """Fit a tree to the residuals of each score and take its steps; report the losses."""
        objective, y, scores, rate = self.objective, self.y, self.scores, self.model.learning_rate
        weight, copies, left_out = self._sample(seed)
        residuals = objective.residuals(y, scores, weight)
        oob_before = 0.0 if left_out is None else objective.mean_loss(y, scores, left_out)

        members = []
        for k, residual in enumerate(residuals):
            tree = self.grower.grow(residual[:, None], weight, copies, seed + k, "squared_error")
            leaves = self._leaf_of_each_row(tree)
            objective.set_steps(tree, leaves, y, scores[k], residual, weight)
            steps = rate * tree.value[:, 0, 0]
            _add_steps(steps, leaves, scores[k])
            if self.validation is not None:
                self.validation_scores[k] += steps[tree.apply(self.validation.X)]
            members.append(self.nursery.member(tree, random_state=seed + k))

        losses = {"loss": objective.mean_loss(y, scores, weight)}
        if left_out is not None:
            losses["oob_loss"] = objective.mean_loss(y, scores, left_out)
            losses["oob_improvement"] = oob_before - losses["oob_loss"]
        if (held := self.validation) is not None:
            loss = objective.mean_loss(held.y[:, 0], self.validation_scores, held.weight)
            self.validation_losses.append(loss)
            losses["validation_loss"] = loss
        return members, losses

    def has_stalled(self) -> bool:
        """Whether the validation loss has failed to beat any of the last few rounds' by `tol`."""
        patience, losses = self.model.n_iter_no_change, self.validation_losses
        if patience is None or len(losses) <= patience:
            return False
        # The log loss has no unit, but a regression's has.
        tol = self.model.tol * (1.0 if is_classifier(self.model) else losses[0])
        return losses[-1] + tol >= max(losses[-patience - 1 : -1])

    def _sample(self, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """This round's weight and copies of each row, and the weight that it leaves out."""
        if self.model.subsample == 1:
            return self.rows.weight, self.rows.copies, None
        urn = self.urn
        taken = urn.without_replacement(urn.count(float(self.model.subsample)), seed)
        unit = self.rows.weight.sum() / urn.draws.sum()
        weight, copies = urn.by_group(taken * unit)
        return weight, copies, urn.by_group(urn.draws - taken)[0]

    def _leaf_of_each_row(self, tree: Tree) -> np.ndarray:
        if self.model.subsample == 1:
            return self.grower.leaf_of_each_row(self.leaves)
        return tree.apply(self.rows.X).astype(np.uint32)


@jit(borrows=True)
def _add_steps(steps: np.ndarray, leaves: np.ndarray, scores: np.ndarray) -> None:
    for row in range(len(scores)):
        scores[row] += steps[leaves[row]]
