"""Stacking: a final estimator learns how to combine the predictions of different members."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin, clone, is_classifier, is_regressor
from sklearn.model_selection import check_cv
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skedu._core.base import fit_method
from skedu._core.params import BOOLEAN, NONE, Rule, has_methods, integer, one_of
from skedu._core.targets import check_targets, encode_labels, target_array
from skedu._core.weights import as_draws
from skedu.ensemble._committee import BaseCommittee, documented, fit_clone
from skedu.ensemble._inputs import count_rows, take_rows
from skedu.ensemble._members import class_positions, in_all_classes, in_parallel
from skedu.ensemble._routing import for_rows, is_routing, route, router
from skedu.linear_model import LogisticRegression, Ridge
from skedu.tree._docs import with_shared_docs

_METHODS = "predict_proba", "decision_function", "predict"
_FINAL = "final_estimator_"

_documented = with_shared_docs(
    cv="""\
    cv : int, splitter, iterable or "prefit", default=None
        The folds that give the final estimator its training rows; None is 5. "prefit" takes the
        members as they are, and their predictions for X.""",
    passthrough="""\
    passthrough : bool, default=False
        Whether the final estimator also gets the columns of X.""",
    stacked="""\
    final_estimator_ : estimator
        The fitted final estimator.
    stack_method_ : list of str
        The method that each member is asked.""",
)


class BaseStacking(BaseCommittee):
    """What the classifier and the regressor share."""

    _rules = BaseCommittee._rules | {
        "final_estimator": has_methods("fit", "predict") | NONE,
        "cv": integer(at_least=2)
        | has_methods("split", "get_n_splits")
        | Rule("an iterable of splits", lambda v: np.iterable(v) and not isinstance(v, str))
        | one_of("prefit", None),
        "passthrough": BOOLEAN,
    }
    _default_final: ClassVar[Any]

    final_estimator: Any
    cv: Any
    passthrough: bool
    verbose: int

    @fit_method
    @documented
    def fit(self, X: Any, y: ArrayLike, **fit_params: Any) -> Self:
        """Fit the members, and the final estimator on their predictions for held-out rows.

        Parameters
        ----------
        {fit}

        Returns
        -------
        self
            The fitted ensemble.
        """
        self._check_names()
        members, n_rows = self._members(), count_rows(X)
        y, numbers = self._learn_targets(y, n_rows)
        self.stack_method_ = [self._method_of(name, member) for name, member in members.items()]
        params = self._route_fit([*members, _FINAL], y, fit_params)

        if isinstance(self.cv, str):
            for member in members.values():
                check_is_fitted(member)
            self._keep(list(members.values()))
            columns = self._member_columns(X)
        else:
            tasks = [(m, numbers if is_regressor(m) else y, params[n]) for n, m in members.items()]
            jobs = ((member, X, target, arguments) for member, target, arguments in tasks)
            self._keep(list(in_parallel(fit_clone, jobs, self.n_jobs, self.verbose)))
            columns = self._held_out_columns(tasks, X, y)
        self._widths = [part.shape[1] for part in columns]
        final = self._final_for(y, params[_FINAL].get("sample_weight"))
        self.final_estimator_ = fit_clone(final, self._joined(columns, X), y, params[_FINAL])
        return self

    def _learn_targets(self, y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        """The checked targets, and the same as numbers, for members that are regressors."""
        raise NotImplementedError

    def _final(self) -> Any:
        return self._default_final if self.final_estimator is None else self.final_estimator

    def _final_for(self, y: np.ndarray, weight: Any) -> Any:
        """The final estimator, whose default may suit itself to the targets and their weights."""
        raise NotImplementedError

    def _method_of(self, name: str, member: Any) -> str:
        wanted = getattr(self, "stack_method", "predict")
        for method in _METHODS if wanted == "auto" else [wanted]:
            if hasattr(member, method):
                return method
        raise ValueError(f"Underlying estimator {name} does not implement the method {wanted}.")

    def _held_out_columns(self, tasks: list[tuple], X: Any, y: np.ndarray) -> list[np.ndarray]:
        """Each member's predictions for each fold, when it is fitted on the other folds."""
        folds = list(check_cv(self.cv, y, classifier=is_classifier(self)).split(X, y))
        tested = np.concatenate([test for _, test in folds])
        order = np.argsort(tested)
        if not np.array_equal(tested[order], np.arange(len(y))):
            raise ValueError("cv must put each row in exactly one test fold, as KFold does.")
        jobs = (
            (member, take_rows(X, train), target[train], for_rows(arguments, train, len(y)))
            for member, target, arguments in tasks
            for train, _ in folds
        )
        fitted = in_parallel(fit_clone, jobs, self.n_jobs, self.verbose)
        columns = [
            [self._columns(next(fitted), method, take_rows(X, test)) for _, test in folds]
            for method in self.stack_method_
        ]
        return [np.concatenate(parts)[order] for parts in columns]

    def _columns(self, member: Any, method: str, X: Any) -> np.ndarray:
        """What one member tells the final estimator."""
        found = np.asarray(getattr(member, method)(X))
        return found.reshape(len(found), -1)

    def _member_columns(self, X: Any) -> list[np.ndarray]:
        pairs = zip(self.estimators_, self.stack_method_, strict=True)
        return [self._columns(member, method, X) for member, method in pairs]

    def _joined(self, columns: list[np.ndarray], X: Any) -> Any:
        if not self.passthrough:
            return np.hstack(columns)
        if sparse.issparse(X):
            return sparse.hstack([*columns, X], format="csr")
        X = np.asarray(X)  # numbers must not become text beside text
        return np.hstack([*columns, X if X.dtype.kind in "fiub" else X.astype(object)])

    def _stacked(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._joined(self._member_columns(X), X)

    @with_shared_docs
    def transform(self, X: Any) -> np.ndarray:
        """Give the final estimator's input.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples, n_columns)
            The members' predictions side by side, and X if `passthrough`.
        """
        return self._stacked(X)

    @with_shared_docs
    def predict(self, X: Any, **params: Any) -> np.ndarray:
        """Predict by the final estimator.

        Parameters
        ----------
        {X}
        **params : dict
            For the final estimator's `predict`, such as ``return_std``.

        Returns
        -------
        ndarray of shape (n_samples,)
            Predictions.
        """
        stacked = self._stacked(X)
        if is_routing():
            params = route(self, "predict", "predict", [_FINAL], params)[_FINAL]
        return self.final_estimator_.predict(stacked, **params)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of `transform`.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of the columns of X.

        Returns
        -------
        ndarray of str
            The ensemble's and the member's name, numbered if it gives several columns.
        """
        passed = self._input_names(input_features) if self.passthrough else []
        check_is_fitted(self)
        widths = [width if width > 1 else None for width in self._widths]
        return np.array(self._column_names(widths, input_features) + passed, dtype=object)

    def get_metadata_routing(self) -> Any:
        """Return the routes by which metadata reaches the members and the final estimator."""
        routes = {name: (member, [("fit", "fit")]) for name, member in self._members().items()}
        final = self._final()
        if self.final_estimator is None and is_routing():  # the caller cannot ask on its behalf
            final = clone(final).set_fit_request(sample_weight=True)
        return router(self, routes | {_FINAL: (final, [("fit", "fit"), ("predict", "predict")])})


def _by_label(found: Any) -> Any:
    """Where there is a pair of probabilities for each of several labels, the second says it all."""
    return np.column_stack([pair[:, -1] for pair in found]) if isinstance(found, list) else found


def _final_has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, _FINAL, self._final()), method))


@documented
@_documented
class StackingClassifier(ClassifierMixin, BaseStacking):
    """A classifier of the predictions of other classifiers.

    A member looks better than it is on rows that it has learnt. So the final estimator learns from
    predictions for held-out folds, and the members are then used as fitted on all rows.

    Parameters
    ----------
    {estimators}
    final_estimator : classifier, default=None
        None is `LogisticRegression`.
    {cv}
    stack_method : {"auto", "predict_proba", "decision_function", "predict"}, default="auto"
        What to ask each member. "auto" is the first of the three that it has.
    {n_jobs}
    {passthrough}
    {verbose}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels, or a list of them for a multilabel y.
    {stacked}
    {fitted}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skedu.ensemble import StackingClassifier
    >>> from skedu.naive_bayes import GaussianNB
    >>> from skedu.tree import DecisionTreeClassifier
    >>> members = [("bayes", GaussianNB()), ("tree", DecisionTreeClassifier(max_depth=2))]
    >>> stack = StackingClassifier(members).fit(*load_iris(return_X_y=True))
    >>> stack.predict([[5.0, 3.4, 1.5, 0.2]])
    array([0])
    """

    _rules = BaseStacking._rules | {"stack_method": one_of("auto", *_METHODS)}
    _default_final = LogisticRegression()

    def __init__(
        self,
        estimators: Any,
        final_estimator: Any = None,
        *,
        cv: Any = None,
        stack_method: str = "auto",
        n_jobs: int | None = None,
        passthrough: bool = False,
        verbose: int = 0,
    ) -> None:
        self.estimators = estimators
        self.final_estimator = final_estimator
        self.cv = cv
        self.stack_method = stack_method
        self.n_jobs = n_jobs
        self.passthrough = passthrough
        self.verbose = verbose

    def _learn_targets(self, y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        if not is_classifier(self._final()):
            raise ValueError(
                f"'final_estimator' parameter should be a classifier. Got {self._final()}."
            )
        y = target_array(self, y, n_rows, multi_output=True)
        if y.ndim == 2 and y.shape[1] > 1:
            self.classes_: Any = [encode_labels(column)[0] for column in y.T]
            return y, y
        self.classes_, codes = encode_labels(target_array(self, y, n_rows))
        return self.classes_[codes], codes

    def _final_for(self, y: np.ndarray, weight: Any) -> Any:
        """The unit of the weights must not set the strength of the default's penalty."""
        if self.final_estimator is not None or weight is None:
            return self._final()
        return LogisticRegression(C=float(as_draws(weight).sum() / weight.sum()))

    def _columns(self, member: Any, method: str, X: Any) -> np.ndarray:
        found = _by_label(getattr(member, method)(X))
        if isinstance(self.classes_, list) or not is_classifier(member):
            return np.reshape(found, (len(found), -1))
        if method == "predict":
            return class_positions(self.classes_, found)[:, None]
        if method == "predict_proba":  # of two probabilities, one says it all
            return in_all_classes(self.classes_, member, found)[:, int(len(self.classes_) == 2) :]
        if len(member.classes_) < len(self.classes_):
            raise ValueError(
                "A fold lacks one of the classes, so decision_function has no score for it. Use "
                "stratified folds with at least two rows of each class, or another stack_method."
            )
        return np.reshape(found, (len(found), -1))

    @_final_has("predict_proba")
    @with_shared_docs
    def predict_proba(self, X: Any) -> np.ndarray:
        """Give the final estimator's probabilities.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`; for a multilabel y, the probability of each label.
        """
        stacked = self._stacked(X)
        return _by_label(self.final_estimator_.predict_proba(stacked))

    @_final_has("decision_function")
    @with_shared_docs
    def decision_function(self, X: Any) -> np.ndarray:
        """Give the final estimator's scores.

        Parameters
        ----------
        {X}

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            Scores.
        """
        stacked = self._stacked(X)
        return self.final_estimator_.decision_function(stacked)


@documented
@_documented
class StackingRegressor(RegressorMixin, BaseStacking):
    """A regressor of the predictions of other regressors.

    As in `StackingClassifier`, the final estimator learns from predictions for held-out folds.

    Parameters
    ----------
    {estimators}
    final_estimator : regressor, default=None
        None is `Ridge`, with its penalty measured against the variance of y.
    {cv}
    {n_jobs}
    {passthrough}
    {verbose}

    Attributes
    ----------
    {stacked}
    {fitted}

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from skedu.ensemble import StackingRegressor
    >>> from skedu.linear_model import Ridge
    >>> from skedu.tree import DecisionTreeRegressor
    >>> X, y = make_friedman1(600, random_state=0)
    >>> members = [("line", Ridge()), ("tree", DecisionTreeRegressor(random_state=0))]
    >>> StackingRegressor(members).fit(X[:500], y[:500]).score(X[500:], y[500:]) > 0.7
    True
    """

    _default_final = Ridge()

    def __init__(
        self,
        estimators: Any,
        final_estimator: Any = None,
        *,
        cv: Any = None,
        n_jobs: int | None = None,
        passthrough: bool = False,
        verbose: int = 0,
    ) -> None:
        self.estimators = estimators
        self.final_estimator = final_estimator
        self.cv = cv
        self.n_jobs = n_jobs
        self.passthrough = passthrough
        self.verbose = verbose

    def _learn_targets(self, y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        for member in (self._final(), *self._members().values()):
            if not is_regressor(member):
                raise ValueError(f"The estimator {type(member).__name__} should be a regressor.")
        y = check_targets(self, y, n_rows)
        return y, y

    def _final_for(self, y: np.ndarray, weight: Any) -> Any:
        """The unit of y, and so of the predictions, must not set the penalty's strength."""
        if self.final_estimator is not None:
            return self.final_estimator
        weight = np.ones(len(y)) if weight is None else weight
        variance = np.average((y - np.average(y, weights=weight)) ** 2, weights=weight)
        return Ridge(alpha=float(variance * weight.sum() / as_draws(weight).sum()) or 1.0)
