"""The forest: draw rows for each tree, draw features at each split, and average the trees."""

import threading
from typing import Any, ClassVar, Self

import joblib
import numpy as np
from joblib.parallel import ThreadingBackend, get_active_backend
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin, is_classifier
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skedu._core.base import fit_method
from skedu._core.features import Matrix
from skedu._core.params import BOOLEAN, CALLABLE, N_JOBS, NONE, VERBOSE, Rule, integer, one_of, real
from skedu._core.probabilities import logarithm
from skedu._core.threads import blocks, map_in_threads
from skedu._core.weights import check_sample_weight
from skedu.ensemble._out_of_bag import average_out_of_bag, scored_rows
from skedu.ensemble._sampling import Bootstrap, Urn
from skedu.ensemble._trees import Nursery, growth_parameters, shares
from skedu.tree import DecisionTreeClassifier, DecisionTreeRegressor, Tree
from skedu.tree._base import (
    CLASS_CRITERION,
    CLASS_WEIGHTS,
    NUMBER_CRITERION,
    BaseTreeModel,
    Rows,
    draw_seeds,
    require_rates,
)
from skedu.tree._docs import with_shared_docs
from skedu.tree._stack import add_predictions, as_stacks, decision_paths, find_leaves

_WORK_IN_A_JOB = 2**23  # rows times features; a job cannot be interrupted


def _one_or_several(rule: Rule) -> Rule:
    def accepts(value: Any) -> bool:
        return isinstance(value, list | tuple) and len(value) > 0 and all(map(rule.accepts, value))

    return rule | Rule("a list of those", accepts)


class BaseForest(MultiOutputMixin, BaseTreeModel):
    """What random forests and extra trees share, for classes and for numbers."""

    _rules = BaseTreeModel._rules | {
        "n_estimators": integer(at_least=1),
        "bootstrap": BOOLEAN,
        "oob_score": BOOLEAN | CALLABLE,
        "n_jobs": N_JOBS,
        "verbose": VERBOSE,
        "warm_start": BOOLEAN,
        "max_samples": integer(at_least=1) | real(above=0) | NONE,
    }
    _splitter: ClassVar[str]
    _tree_class: ClassVar[type]

    n_estimators: int
    criterion: Any
    bootstrap: bool
    oob_score: Any
    n_jobs: int | None
    verbose: int
    max_samples: float | None
    estimators_: list[Any]

    @fit_method
    @with_shared_docs
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the trees. y may have a column for each of several outputs.

        Parameters
        ----------
        {fit}

        Returns
        -------
        self
            The fitted forest.
        """
        earlier = getattr(self, "estimators_", [])
        self._check_options(len(earlier))
        X = self._check_features(X) if earlier else self._learn_features(X)
        targets = self._learn_targets(y, X.shape[0], same_classes=bool(earlier))
        weight = check_sample_weight(sample_weight, X.shape[0])
        criteria = [self.criterion] if isinstance(self.criterion, str) else list(self.criterion)
        if "poisson" in criteria:
            require_rates(targets, weight)

        rows, merged = Rows(X, targets, weight, np.ones(len(weight))).merged()
        sampler = _Sampler(self, rows, Urn.of(merged, weight))
        self.estimator_ = self._tree_class(splitter=self._splitter, **growth_parameters(self))
        nursery = Nursery(self.estimator_, self, rows)
        del rows, merged  # a copy of X, which the trees do not need
        seeds = draw_seeds(self.random_state, self.n_estimators)
        plans = [(seeds[k], criteria[k % len(criteria)]) for k in range(len(earlier), len(seeds))]
        trees = self._grow(nursery, sampler, plans)
        self.estimators_ = earlier + [
            nursery.member(tree, random_state=seed, criterion=criterion)
            for tree, (seed, criterion) in zip(trees, plans, strict=True)
        ]

        self._draws = sampler.urn.rows, *sampler.bootstrap, sampler.n_draws
        if self.oob_score:
            self._score_out_of_bag(X, targets, weight)
        return self

    def _check_options(self, n_earlier: int) -> None:
        if not self.bootstrap and self.max_samples is not None:
            raise ValueError("max_samples needs bootstrap=True: without it, trees see every row.")
        if not self.bootstrap and self.oob_score:
            raise ValueError("Out of bag estimation is only available if bootstrap=True.")
        if self.n_estimators < n_earlier:
            raise ValueError(
                f"n_estimators={self.n_estimators} must be at least len(estimators_)={n_earlier} "
                "when warm_start=True."
            )

    def _grow(self, nursery: Nursery, sampler: "_Sampler", plans: list[Any]) -> list[Tree]:
        """Grow on threads, or in batches on the backend that the caller has given joblib."""
        n_jobs = joblib.effective_n_jobs(self.n_jobs)
        backend, _ = get_active_backend(prefer="threads")
        if (n_jobs == 1 or isinstance(backend, ThreadingBackend)) and not self.verbose:
            return _grow_trees(nursery, sampler, plans, n_jobs)
        work = nursery.shape[0] * nursery.shared["max_features_"]
        size = max(min(_WORK_IN_A_JOB // work // 4, -(-len(plans) // (2 * n_jobs))), 1)
        jobs = joblib.Parallel(self.n_jobs, prefer="threads", verbose=self.verbose)(
            joblib.delayed(_grow_trees)(nursery, sampler, plans[block])
            for block in blocks(len(plans), size)
        )
        return [tree for trees in jobs for tree in trees]

    def _score_out_of_bag(self, X: Matrix, targets: np.ndarray, weight: np.ndarray) -> None:
        def predict(member: Any, rows: np.ndarray) -> np.ndarray:
            return self._opinions(member.tree_, X[rows])

        averages = average_out_of_bag(
            self.estimators_, self.estimators_samples_, len(weight), predict
        )
        rows = scored_rows(averages, weight)
        if is_classifier(self):
            by_class = np.moveaxis(averages, 1, 2)
            self.oob_decision_function_ = by_class if self.n_outputs_ > 1 else averages[:, 0]
            labels = np.concatenate(self._classes())[targets[rows].astype(np.intp)]
            truth, found = labels, self._labels(averages[rows]).reshape(labels.shape)
            score = np.average((truth == found).all(axis=1), weights=weight[rows])
        else:
            self.oob_prediction_ = averages[:, :, 0] if self.n_outputs_ > 1 else averages[:, 0, 0]
            truth, found = targets[rows], averages[rows, :, 0]
            score = r2_score(truth, found, sample_weight=weight[rows])
        if callable(self.oob_score):
            outputs = slice(None) if self.n_outputs_ > 1 else 0
            score = self.oob_score(truth[:, outputs], found[:, outputs])
        self.oob_score_ = float(score)

    def _opinions(self, tree: Tree, X: Matrix) -> np.ndarray:
        """What one tree adds to the average: its leaves' values, or its votes."""
        values = tree.value.take(tree.apply(X), axis=0)
        if getattr(self, "voting", None) == "hard":
            return values.argmax(axis=2)[:, :, None] == np.arange(values.shape[2])
        return values

    def _average(self, X: Any) -> np.ndarray:
        """The trees' mean opinion, of shape (rows, outputs, classes)."""
        X = self._check_features(X)
        trees = [member.tree_ for member in self.estimators_]
        totals = np.zeros((X.shape[0], *trees[0].value.shape[1:]))
        if getattr(self, "voting", None) == "hard":
            for tree in trees:
                totals += self._opinions(tree, X)
        else:
            flat = totals.reshape(len(totals), -1)
            add_predictions(as_stacks(trees), X, flat, joblib.effective_n_jobs(self.n_jobs))
        totals /= len(trees)
        return totals

    @with_shared_docs
    def apply(self, X: Any) -> np.ndarray:
        """Find the leaf that each row ends in, in each tree.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples, n_estimators)
            Node numbers.
        """
        X = self._check_features(X)
        stacks = as_stacks([member.tree_ for member in self.estimators_])
        return find_leaves(stacks, X, joblib.effective_n_jobs(self.n_jobs)).T

    @with_shared_docs
    def decision_path(self, X: Any) -> tuple[Any, np.ndarray]:
        """Mark the nodes that each row passes, in each tree.

        Parameters
        ----------
        {X}

        Returns
        -------
        indicator : sparse matrix of shape (n_samples, n_nodes)
            1 where the row passes the node.
        n_nodes_ptr : ndarray of shape (n_estimators + 1,)
            The column at which each tree's nodes start.
        """
        leaves = self.apply(X).T
        return decision_paths([member.tree_ for member in self.estimators_], leaves)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the impurity that a tree's splits remove, on average."""
        check_is_fitted(self)
        return shares(sum(tree.tree_.compute_feature_importances() for tree in self.estimators_))

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """The rows that each tree drew, with repeats."""
        check_is_fitted(self)
        rows, ends, guide, n_draws = self._draws
        if not n_draws:
            return [np.sort(rows) for _ in self.estimators_]
        taken = (Bootstrap(ends, guide).draw(n_draws, t.random_state) for t in self.estimators_)
        return [np.repeat(rows, counts.astype(np.intp)) for counts in taken]


class _Sampler:
    """Gives each tree its rows. With a bootstrap, weights are the chances of being drawn."""

    def __init__(self, forest: BaseForest, rows: Rows, urn: Urn) -> None:
        class_weight = getattr(forest, "class_weight", None)
        self.balance = None
        if class_weight == "balanced_subsample":
            class_weight = None if forest.bootstrap else "balanced"
            self.balance = forest._class_weighting(rows.y, "balanced") if forest.bootstrap else None
        factors = forest._class_weighting(rows.y, class_weight)(rows.weight)
        self.y, self.weight, self.copies = rows.y, rows.weight * factors, rows.copies
        self.urn, self.bootstrap = urn, Bootstrap.of(urn.draws * factors[urn.group])
        self.n_draws = urn.count(forest.max_samples) if forest.bootstrap else 0

    def sample(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """The weight of each distinct row, and how many rows it counts as."""
        if not self.n_draws:
            return self.weight, self.copies
        weight, copies = self.urn.by_group(self.bootstrap.draw(self.n_draws, seed))
        return weight * self.balance(weight) if self.balance else weight, copies


def _grow_trees(
    nursery: Nursery, sampler: _Sampler, plans: list[tuple[int, str]], n_threads: int = 1
) -> list[Tree]:
    """Grow a tree for each seed and criterion. A thread keeps its grower from tree to tree."""
    this_thread = threading.local()

    def grow(plan: tuple[int, str]) -> Tree:
        seed, criterion = plan
        if not hasattr(this_thread, "grower"):
            this_thread.grower = nursery.grower(n_threads=1)
        return this_thread.grower.grow(sampler.y, *sampler.sample(seed), seed, criterion)

    return map_in_threads(grow, plans, n_threads)


class BaseForestClassifier(ClassifierMixin, BaseForest):
    """A forest that averages its trees' class shares, or counts their votes."""

    _rules = BaseForest._rules | {
        "criterion": _one_or_several(CLASS_CRITERION),
        "class_weight": CLASS_WEIGHTS | one_of("balanced_subsample"),
        "voting": one_of("soft", "hard"),
    }
    _tree_class = DecisionTreeClassifier

    @with_shared_docs
    def predict(self, X: Any) -> np.ndarray:
        """Predict the class with the highest `predict_proba`.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            Labels.
        """
        return self._labels(self._average(X))

    @with_shared_docs
    def predict_proba(self, X: Any) -> Any:
        """Give the trees' mean probability of each class, or its share of their votes.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`; a list of such arrays for several outputs.
        """
        return self._probabilities(self._average(X))

    @with_shared_docs
    def predict_log_proba(self, X: Any) -> Any:
        """Give the logarithm of `predict_proba`.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Or a list of such arrays for several outputs.
        """
        return logarithm(self.predict_proba(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class BaseForestRegressor(RegressorMixin, BaseForest):
    """A forest that averages its trees' predictions."""

    _rules = BaseForest._rules | {"criterion": _one_or_several(NUMBER_CRITERION)}
    _tree_class = DecisionTreeRegressor

    @with_shared_docs
    def predict(self, X: Any) -> np.ndarray:
        """Predict the mean of the trees' predictions.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            Predictions.
        """
        values = self._average(X)[:, :, 0]
        return values if self.n_outputs_ > 1 else values[:, 0]
