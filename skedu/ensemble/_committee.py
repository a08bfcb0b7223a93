"""An ensemble of named estimators, whose parameters are reached as ``name__parameter``."""

from typing import Any, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin, TransformerMixin, clone, is_classifier
from sklearn.utils import Bunch, Tags
from sklearn.utils.validation import check_is_fitted

from skedu._core.base import Estimator
from skedu._core.params import N_JOBS, VERBOSE, Rule, has_methods, one_of
from skedu._core.weights import check_sample_weight
from skedu.ensemble._inputs import with_input_tags_of
from skedu.ensemble._routing import route
from skedu.tree._docs import with_shared_docs

_MEMBER = has_methods("fit") | one_of("drop")

documented = with_shared_docs(
    estimators="""\
    estimators : list of (str, estimator)
        The members and their names. "drop" in place of an estimator leaves it out.""",
    n_jobs="""\
    n_jobs : int, default=None
        How many workers share the fits.""",
    verbose="""\
    verbose : int or bool, default=0
        If set, joblib reports its progress.""",
    fit="""\
    X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
        The training rows, which the members get as they are.
    y : array-like of shape (n_samples,)
        Their targets.
    **fit_params : dict
        `sample_weight` for all members; with metadata routing on, whatever each requests.""",
    fitted="""\
    estimators_ : list of estimators
        The fitted members.
    named_estimators_ : Bunch
        The same, by name.
    n_features_in_ : int
        The number of columns, if the members know it.
    feature_names_in_ : ndarray of shape (n_features,)
        The columns' names, if the members know them.""",
)


def _is_named_list(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(
        isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str)
        for pair in value
    )


class BaseCommittee(TransformerMixin, MetaEstimatorMixin, Estimator):
    """What voting and stacking share."""

    _rules = {
        "estimators": Rule(
            "a non-empty list of (name, estimator) pairs",
            lambda v: _is_named_list(v) and len(v) > 0 and all(_MEMBER.accepts(m) for _, m in v),
        ),
        "n_jobs": N_JOBS,
        "verbose": VERBOSE,
    }

    estimators: Any
    n_jobs: int | None

    @property
    def named_estimators(self) -> Bunch:
        """The unfitted members, by name."""
        return Bunch(**dict(self.estimators if _is_named_list(self.estimators) else ()))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters.

        Parameters
        ----------
        deep : bool, default=True
            Whether to add each member under its name, and its parameters as ``name__parameter``.

        Returns
        -------
        dict
            Values by name.
        """
        params = super().get_params(deep=deep)
        for name, member in self.named_estimators.items() if deep else ():
            params[name] = member
            if hasattr(member, "get_params") and not isinstance(member, type):
                params |= {f"{name}__{key}": value for key, value in member.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, replace members by name, or set theirs as ``name__parameter``.

        Parameters
        ----------
        **params : dict
            Values by name.

        Returns
        -------
        self
            The ensemble.
        """
        self.estimators = params.pop("estimators", self.estimators)
        if params.keys() & self.named_estimators.keys():
            self.estimators = [(name, params.pop(name, member)) for name, member in self.estimators]
        return super().set_params(**params)

    def _members(self) -> dict[str, Any]:
        return {n: m for n, m in self.named_estimators.items() if not isinstance(m, str)}

    def _check_names(self) -> None:
        names = [name for name, _ in self.estimators]
        reserved = self._get_param_names()
        if bad := [n for n in names if names.count(n) > 1 or "__" in n or n in reserved]:
            raise ValueError(
                f"The names of estimators must be unique, have no '__' and differ from those of "
                f"parameters. Got {bad}."
            )
        if not self._members():
            raise ValueError("All estimators are dropped. At least one is required.")

    def _route_fit(self, names: list[str], y: np.ndarray, params: dict[str, Any]) -> dict[str, Any]:
        if params.get("sample_weight") is not None:
            params["sample_weight"] = check_sample_weight(params["sample_weight"], len(y))
            kept = y[params["sample_weight"] > 0]
            if is_classifier(self) and (kept == kept[0]).all() and (y != kept[0]).any():
                raise ValueError("sample_weight leaves only 1 class: there is nothing to decide.")
        return route(self, "fit", "fit", names, params)

    def _keep(self, fitted: list[Any]) -> None:
        self.estimators_ = fitted
        by_name = dict(zip(self._members(), fitted, strict=True))
        self.named_estimators_ = Bunch(**{n: by_name.get(n, "drop") for n, _ in self.estimators})
        for attribute in ("n_features_in_", "feature_names_in_"):
            if found := [getattr(m, attribute) for m in fitted if hasattr(m, attribute)]:
                setattr(self, attribute, found[0])

    def _column_names(self, widths: list[int | None], input_features: Any) -> list[str]:
        """A name for each column of each member's output; a width of None is a single one."""
        self._input_names(input_features)
        return [
            f"{type(self).__name__.lower()}_{name}{'' if width is None else k}"
            for name, width in zip(self._members(), widths, strict=True)
            for k in range(1 if width is None else width)
        ]

    def _input_names(self, given: Any) -> list[str]:
        check_is_fitted(self)
        known = getattr(self, "feature_names_in_", None)
        n_features = getattr(self, "n_features_in_", 0 if given is None else len(given))
        if given is None:
            return [f"x{j}" for j in range(n_features)] if known is None else list(known)
        if known is not None and not np.array_equal(known, given):
            raise ValueError("input_features is not equal to feature_names_in_")
        if len(given) != n_features:
            raise ValueError(
                f"input_features should have length equal to number of features ({n_features}), "
                f"got {len(given)}"
            )
        return list(given)

    def __sklearn_tags__(self) -> Tags:
        tags = with_input_tags_of(list(self._members().values()), super().__sklearn_tags__())
        tags.transformer_tags.preserves_dtype = []
        return tags


def fit_clone(member: Any, X: Any, y: Any, params: dict[str, Any]) -> Any:
    """Fit a copy of a member."""
    return clone(member).fit(X, y, **params)
