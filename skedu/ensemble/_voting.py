"""Voting: different estimators, fitted to the same rows, that decide by majority or by average."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier, is_regressor
from sklearn.preprocessing import LabelEncoder
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skedu._core.base import fit_method
from skedu._core.params import ARRAY_LIKE, BOOLEAN, NONE, one_of
from skedu.ensemble._committee import BaseCommittee, documented, fit_clone
from skedu.ensemble._inputs import count_rows, learn_targets
from skedu.ensemble._members import ballots, class_positions, in_all_classes, in_parallel
from skedu.ensemble._routing import router
from skedu.tree._docs import with_shared_docs


class BaseVoting(BaseCommittee):
    """What the classifier and the regressor share."""

    _rules = BaseCommittee._rules | {"weights": ARRAY_LIKE | NONE}

    weights: Any
    verbose: int
    classes_: np.ndarray

    @fit_method
    @documented
    def fit(self, X: Any, y: ArrayLike, **fit_params: Any) -> Self:
        """Fit a copy of each member.

        Parameters
        ----------
        {fit}

        Returns
        -------
        self
            The fitted ensemble.
        """
        self._check_names()
        self._weights()
        members, n_rows = self._members(), count_rows(X)
        kind, is_kind = (
            ("classifier", is_classifier) if is_classifier(self) else ("regressor", is_regressor)
        )
        if wrong := [name for name, member in members.items() if not is_kind(member)]:
            raise ValueError(f"The estimator {wrong[0]!r} should be a {kind}.")
        y, _ = learn_targets(self, y, n_rows)
        params = self._route_fit(list(members), y, fit_params)
        jobs = ((member, X, y, params[name]) for name, member in members.items())
        self._keep(list(in_parallel(fit_clone, jobs, self.n_jobs, self.verbose)))
        return self

    def _weights(self) -> np.ndarray:
        """The say of each member that is not dropped."""
        n = len(self.estimators)
        weights = np.ones(n) if self.weights is None else np.asarray(self.weights, dtype=float)
        if weights.shape != (n,):
            raise ValueError(
                f"Number of `estimators` and weights must be equal; got {len(weights)} weights, "
                f"{n} estimators"
            )
        weights = weights[[not isinstance(member, str) for _, member in self.estimators]]
        if not 0 < weights.sum() < np.inf:
            raise ValueError(f"weights must have a positive, finite sum. Got {self.weights}.")
        return weights

    def _average(self, opinions: Any) -> np.ndarray:
        weights = self._weights()
        return (
            sum(w * opinion for w, opinion in zip(weights, opinions, strict=True)) / weights.sum()
        )

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of `transform`.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Only checked against the columns of X.

        Returns
        -------
        ndarray of str
            The ensemble's and the member's name, and for probabilities the class's position.
        """
        check_is_fitted(self)
        is_soft = getattr(self, "voting", None) == "soft"
        if is_soft and not self.flatten_transform:
            raise ValueError("get_feature_names_out needs flatten_transform=True for soft voting.")
        widths = [len(self.classes_) if is_soft else None] * len(self.estimators_)
        return np.array(self._column_names(widths, input_features), dtype=object)

    def get_metadata_routing(self) -> Any:
        """Return the routes by which metadata reaches the members."""
        return router(self, {name: (m, [("fit", "fit")]) for name, m in self._members().items()})


@documented
class VotingClassifier(ClassifierMixin, BaseVoting):
    """The majority vote, or the mean probability, of different classifiers.

    Parameters
    ----------
    {estimators}
    voting : {"hard", "soft"}, default="hard"
        Count the members' predicted classes, or average their probabilities. A tie goes to the
        first of the classes.
    weights : array-like of shape (n_estimators,), default=None
        Each member's say. None is the same for all.
    {n_jobs}
    flatten_transform : bool, default=True
        For soft voting, whether `transform` puts the members side by side in one matrix.
    {verbose}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    le_ : LabelEncoder
        Turns labels into their positions in `classes_`.
    {fitted}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skedu.ensemble import VotingClassifier
    >>> from skedu.naive_bayes import GaussianNB
    >>> from skedu.tree import DecisionTreeClassifier
    >>> members = [("bayes", GaussianNB()), ("tree", DecisionTreeClassifier(max_depth=2))]
    >>> committee = VotingClassifier(members, voting="soft").fit(*load_iris(return_X_y=True))
    >>> committee.predict([[5.0, 3.4, 1.5, 0.2]])
    array([0])
    """

    _rules = BaseVoting._rules | {"voting": one_of("hard", "soft"), "flatten_transform": BOOLEAN}

    def __init__(
        self,
        estimators: Any,
        *,
        voting: str = "hard",
        weights: ArrayLike | None = None,
        n_jobs: int | None = None,
        flatten_transform: bool = True,
        verbose: int = False,
    ) -> None:
        self.estimators = estimators
        self.voting = voting
        self.weights = weights
        self.n_jobs = n_jobs
        self.flatten_transform = flatten_transform
        self.verbose = verbose

    @property
    def le_(self) -> LabelEncoder:
        """Turns labels into their positions in `classes_`."""
        # Made on request, so that a saved model is not tied to one version of scikit-learn.
        return LabelEncoder().fit(self.classes_)

    def _opinions(self, X: Any) -> list[np.ndarray]:
        """Each member's probabilities, or the positions of the classes that it predicts."""
        check_is_fitted(self)
        if self.voting == "soft":
            return [in_all_classes(self.classes_, m, m.predict_proba(X)) for m in self.estimators_]
        return [class_positions(self.classes_, member.predict(X)) for member in self.estimators_]

    @with_shared_docs
    def predict(self, X: Any) -> np.ndarray:
        """Predict the class with the most votes, or the highest mean probability.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels.
        """
        opinions = self._opinions(X)
        if self.voting == "hard":
            opinions = [ballots(votes, len(self.classes_)) for votes in opinions]
        return self.classes_[self._average(opinions).argmax(axis=1)]

    @available_if(lambda self: self.voting == "soft")
    @with_shared_docs
    def predict_proba(self, X: Any) -> np.ndarray:
        """Give the members' mean probabilities; for soft voting only.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        return self._average(self._opinions(X))

    @with_shared_docs
    def transform(self, X: Any) -> np.ndarray:
        """Give each member's class position, or for soft voting its probabilities.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples, n_estimators) or (n_samples, n_estimators * n_classes)
            Or (n_estimators, n_samples, n_classes) without `flatten_transform`.
        """
        opinions = self._opinions(X)
        is_flat = self.voting == "hard" or self.flatten_transform
        return np.column_stack(opinions) if is_flat else np.array(opinions)


@documented
class VotingRegressor(RegressorMixin, BaseVoting):
    """The mean prediction of different regressors.

    Parameters
    ----------
    {estimators}
    weights : array-like of shape (n_estimators,), default=None
        Each member's say. None is the same for all.
    {n_jobs}
    {verbose}

    Attributes
    ----------
    {fitted}

    Examples
    --------
    >>> from skedu.ensemble import VotingRegressor
    >>> from skedu.linear_model import LinearRegression
    >>> from skedu.tree import DecisionTreeRegressor
    >>> members = [("line", LinearRegression()), ("tree", DecisionTreeRegressor())]
    >>> VotingRegressor(members).fit([[0], [1], [2]], [0, 10, 20]).predict([[4]])
    array([30.])
    """

    def __init__(
        self,
        estimators: Any,
        *,
        weights: ArrayLike | None = None,
        n_jobs: int | None = None,
        verbose: int = False,
    ) -> None:
        self.estimators = estimators
        self.weights = weights
        self.n_jobs = n_jobs
        self.verbose = verbose

    @with_shared_docs
    def predict(self, X: Any) -> np.ndarray:
        """Predict the members' weighted mean.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples,)
            Predictions.
        """
        check_is_fitted(self)
        return self._average(np.ravel(member.predict(X)) for member in self.estimators_)

    @with_shared_docs
    def transform(self, X: Any) -> np.ndarray:
        """Give each member's prediction.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples, n_estimators)
            A column for each member.
        """
        check_is_fitted(self)
        return np.column_stack([member.predict(X) for member in self.estimators_])
