"""The cascade: a line of classifiers, each of which rejects the rows that are clearly negative."""

import collections
from collections.abc import Iterator
from numbers import Number
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Tags

from skedu._core.params import NONE, RANDOM_STATE, VERBOSE, has_methods, instance_of, integer, real
from skedu._core.progress import IterativeEstimator, Progress, iterative_fit_method
from skedu._core.targets import require_two_classes
from skedu._core.weights import as_draws, check_sample_weight
from skedu.activations import sigmoid
from skedu.ensemble._gradient_boosting import GradientBoostingClassifier
from skedu.ensemble._inputs import (
    check_table,
    learn_targets,
    merge_by_content,
    take_rows,
    with_input_tags_of,
)
from skedu.ensemble._members import seeded_clone, takes_weights
from skedu.tree._base import draw_seeds
from skedu.tree._docs import with_shared_docs


def _default_stage(k: int) -> GradientBoostingClassifier:
    """Later stages have a harder problem and fewer rows, so they can and must be larger."""
    size = {"n_estimators": 10 * 2 ** min(k, 4), "max_depth": min(4 + k, 6)}
    return GradientBoostingClassifier(learning_rate=0.3, l2_regularization=1.0, **size)


class CascadeClassifier(ClassifierMixin, MetaEstimatorMixin, IterativeEstimator):
    """Stages that each keep nearly all positives, and pass on only the rows that they keep.

    Each stage is a classifier with a low threshold: so low that `min_recall` of the positives that
    reach it score above it. The first rejects the clear negatives and lets many false positives
    through. Later stages learn from the survivors alone, which lie close to the boundary, so
    precision rises. A row is predicted positive if it passes every stage::

        recall >= min_recall ** n_stages_

    Most rows leave at the first, small stage, so prediction is quick where positives are rare.

    Parameters
    ----------
    estimator : classifier, default=None
        The model of a stage, with `decision_function` or `predict_proba`. None is gradient
        boosting whose stages grow from 10 trees of depth 4 to 160 of depth 6.
    n_stages : int, default=5
        The most stages. The fit ends earlier if no negatives are left, or if a stage would not
        raise the precision.
    min_recall : float, default=0.99
        The least share of the positives that reach a stage which it must keep.
    n_folds : int or None, default=3
        A stage flatters the rows that it has learnt from. So its threshold must also keep
        `min_recall` when each of this many folds is scored by a model of the others. None is
        quicker, but gives a lower recall on new rows.
    pos_label : label, default=None
        The class to find. None is the second of `classes_`.
    random_state : int or RandomState, default=None
        Seeds the folds and the stages.
    verbose : int, default=0
        If positive, show a progress bar.

    Attributes
    ----------
    estimators_ : list of classifiers
        The stages.
    thresholds_ : ndarray of shape (n_stages_,)
        The score for the positive class that a row must exceed at each stage.
    n_stages_ : int
        The number of stages.
    history_ : dict of ndarray
        On the training rows, after each stage: "recall", "precision", "n_survivors", and "loss",
        the share of the weight that is misclassified.
    classes_ : ndarray of shape (2,)
        The sorted labels.
    pos_label_ : label
        The positive one.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        The columns' names, if X had any.

    Examples
    --------
    >>> import numpy as np
    >>> from skedu.ensemble import CascadeClassifier
    >>> X = np.random.default_rng(0).normal(size=(5000, 4))
    >>> y = (X**2).sum(axis=1) < 0.8
    >>> history = CascadeClassifier(random_state=0).fit(X, y).history_
    >>> bool((np.diff(history["precision"]) > 0).all() and history["recall"][-1] > 0.95)
    True
    """

    _rules = {
        "estimator": has_methods("fit", "decision_function")
        | has_methods("fit", "predict_proba")
        | NONE,
        "n_stages": integer(at_least=1),
        "min_recall": real(above=0, at_most=1),
        "n_folds": integer(at_least=2) | NONE,
        "pos_label": instance_of((Number, str, np.generic), "a label") | NONE,
        "random_state": RANDOM_STATE,
        "verbose": VERBOSE,
    }

    classes_: np.ndarray
    estimators_: list[Any]
    thresholds_: np.ndarray

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_stages: int = 5,
        min_recall: float = 0.99,
        n_folds: int | None = 3,
        pos_label: Any = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_stages = n_stages
        self.min_recall = min_recall
        self.n_folds = n_folds
        self.pos_label = pos_label
        self.random_state = random_state
        self.verbose = verbose

    @iterative_fit_method
    @with_shared_docs
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the stages, each to the survivors of the last.

        Parameters
        ----------
        {fit}

        Returns
        -------
        self
            The fitted cascade.
        """
        table = check_table(self, X, reset=True)
        labels, codes = learn_targets(self, y, table.shape[0])
        weight = as_draws(check_sample_weight(sample_weight, len(codes)))
        self._check_classes(codes, weight)
        is_positive = labels == self.pos_label_
        groups = merge_by_content(self, table, codes, weight).group

        survivors = np.flatnonzero(weight)
        seeds = draw_seeds(self.random_state, self.n_stages)
        stages: list[tuple[Any, float]] = []
        precision = 0.0
        with Progress(
            self, X, y, total=len(seeds), sample_weight=sample_weight, task_name="stage"
        ) as progress:
            for k in progress:
                rows = take_rows(table, survivors), labels[survivors], weight[survivors]
                stage, threshold, scores = self._fit_stage(k, seeds[k], *rows, groups[survivors])
                survivors = survivors[scores > threshold]
                report = _report(survivors, is_positive, weight)
                if report["precision"] <= precision * (1 + 1e-12):
                    break
                stages.append((stage, threshold))
                progress.record(lambda: _attributes(stages), **report)
                precision = report["precision"]
                if is_positive[survivors].all():
                    break
            self.__dict__.update(_attributes(stages))
        return self

    def _check_classes(self, codes: np.ndarray, weight: np.ndarray) -> None:
        labels = self.classes_.tolist()
        if len(labels) > 2:
            raise ValueError(
                f"Only binary classification is supported, but y has {len(labels)} classes. Wrap "
                "the cascade in sklearn.multiclass.OneVsRestClassifier."
            )
        require_two_classes(self, int(np.count_nonzero(np.bincount(codes, weight))))
        if self.pos_label is not None and self.pos_label not in labels:
            raise ValueError(f"pos_label={self.pos_label!r} is not one of the classes {labels}.")
        self.pos_label_ = self.classes_[
            1 if self.pos_label is None else labels.index(self.pos_label)
        ]

    def _fit_stage(
        self, k: int, seed: int, X: Any, y: np.ndarray, weight: np.ndarray, groups: np.ndarray
    ) -> tuple[Any, float, np.ndarray]:
        """Stage k, its threshold, and its scores for the rows that reach it."""
        template = self.estimator
        if template is None:
            template = _default_stage(k)

        def fit_on(rows: np.ndarray) -> Any:
            weighting = {} if (weight == 1).all() else {"sample_weight": weight[rows]}
            if weighting and not takes_weights(template):
                raise ValueError(f"{type(template).__name__} does not take sample_weight.")
            return seeded_clone(template, seed).fit(take_rows(X, rows), y[rows], **weighting)

        is_positive = y == self.pos_label_
        stage = fit_on(np.arange(len(y)))
        scores = self._scores(stage, X)
        threshold = _threshold(scores, is_positive, weight, self.min_recall)
        folds = _folds(groups, is_positive, self.n_folds, seed)
        if folds.any():
            held_out = np.empty(len(y))
            for fold in range(folds.max() + 1):
                rows = np.flatnonzero(folds == fold)
                held_out[rows] = self._scores(
                    fit_on(np.flatnonzero(folds != fold)), take_rows(X, rows)
                )
            threshold = min(threshold, _threshold(held_out, is_positive, weight, self.min_recall))
        return stage, threshold, scores

    def _scores(self, stage: Any, X: Any) -> np.ndarray:
        """How positive a stage finds each row."""
        is_second = self.pos_label_ == self.classes_[1]
        if hasattr(stage, "decision_function"):
            return np.ravel(stage.decision_function(X)) * (1.0 if is_second else -1.0)
        return stage.predict_proba(X)[:, int(is_second)]

    def _staged_margins(self, X: Any) -> Iterator[np.ndarray]:
        """After each stage: the sum of a survivor's leads over the thresholds, or else under 0."""
        X = check_table(self, X, reset=False)
        margins, survivors = np.zeros(X.shape[0]), np.arange(X.shape[0])
        leads = np.zeros(len(survivors))
        for stage, threshold in zip(self.estimators_, self.thresholds_, strict=True):
            margins = margins - 1  # the earlier a row was rejected, the lower it ranks
            if len(survivors):
                lead = self._scores(stage, X) - threshold
                leads += lead
                margins[survivors] = np.where(lead > 0, leads, lead / (1 + abs(lead)) - 1e-9)
                kept = np.flatnonzero(lead > 0)
                X, survivors, leads = take_rows(X, kept), survivors[kept], leads[kept]
            yield margins

    def _toward_second_class(self, margins: np.ndarray) -> np.ndarray:
        return margins if self.pos_label_ == self.classes_[1] else -margins

    def _decided(self, margins: np.ndarray) -> np.ndarray:
        return self.classes_[(self._toward_second_class(margins) > 0).astype(np.intp)]

    def _margins(self, X: Any) -> np.ndarray:
        return collections.deque(self._staged_margins(X), maxlen=1)[0]

    @with_shared_docs
    def decision_function(self, X: Any) -> np.ndarray:
        """Score each row by how far it gets: above 0 if it passes every stage, else below.

        Rows that pass are ranked by the sum of their leads over the stages' thresholds.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples,)
            As in scikit-learn, high means ``classes_[1]``: signs flip if `pos_label` is the other.
        """
        return self._toward_second_class(self._margins(X))

    @with_shared_docs
    def predict(self, X: Any) -> np.ndarray:
        """Predict the positive class for the rows that pass every stage.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels.
        """
        return self._decided(self._margins(X))

    @with_shared_docs
    def predict_proba(self, X: Any) -> np.ndarray:
        """Give the sigmoid of `decision_function`, which ranks rows but is not calibrated.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples, 2)
            In the order of `classes_`.
        """
        scores = self.decision_function(X)
        return np.stack([sigmoid(-scores), sigmoid(scores)], axis=1)

    @with_shared_docs
    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Predict after each stage.

        Parameters
        ----------
        {X}

        Yields
        ------
        ndarray of shape (n_samples,)
            The positive label for the rows that have survived so far.
        """
        return map(self._decided, self._staged_margins(X))

    def __sklearn_tags__(self) -> Tags:
        member = _default_stage(0) if self.estimator is None else self.estimator
        tags = with_input_tags_of([member], super().__sklearn_tags__())
        tags.classifier_tags.multi_class = False
        return tags


def _threshold(
    scores: np.ndarray, is_positive: np.ndarray, weight: np.ndarray, recall: float
) -> float:
    """Halfway from the lowest positive that must be kept to the next score below it."""
    order = np.argsort(-scores[is_positive])
    kept = weight[is_positive][order].cumsum()
    lowest = scores[is_positive][order][np.searchsorted(kept, recall * kept[-1] * (1 - 1e-12))]
    lower = scores[scores < lowest - 1e-9 * np.ptp(scores)]  # rounding must not split a tie
    return float((lowest + lower.max()) / 2 if len(lower) else lowest - max(abs(lowest), 1))


def _folds(
    groups: np.ndarray, is_positive: np.ndarray, n_folds: int | None, seed: int
) -> np.ndarray:
    """Deal each class's distinct rows out to the folds; one fold if a class has too few."""
    folds, rng = np.zeros(len(groups), np.intp), np.random.default_rng(seed)
    for in_class in (is_positive, ~is_positive):
        distinct, position = np.unique(groups[in_class], return_inverse=True)
        if n_folds is None or len(distinct) < n_folds:
            return np.zeros_like(folds)
        folds[in_class] = rng.permutation(len(distinct))[position] % n_folds
    return folds


def _report(survivors: np.ndarray, is_positive: np.ndarray, weight: np.ndarray) -> dict[str, Any]:
    found, kept = weight[survivors[is_positive[survivors]]].sum(), weight[survivors].sum()
    positives = weight[is_positive].sum()
    missed, false_alarms = positives - found, kept - found
    return {
        "loss": (missed + false_alarms) / weight.sum(),
        "recall": found / positives,
        "precision": found / kept,
        "n_survivors": len(survivors),
    }


def _attributes(stages: list[tuple[Any, float]]) -> dict[str, Any]:
    members, thresholds = zip(*stages, strict=True)
    return {
        "estimators_": list(members),
        "thresholds_": np.array(thresholds),
        "n_stages_": len(stages),
    }
