"""The base of every estimator, and the decorator that makes `fit` all-or-nothing."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator

from skedu._core.params import Rule
from skedu._core.persistence import Persistent

Method = TypeVar("Method", bound=Callable[..., Any])


class Estimator(Persistent, BaseEstimator):
    """A scikit-learn estimator with a rule for each parameter and a stable pickle."""

    _rules: ClassVar[dict[str, Rule]] = {}

    @classmethod
    @functools.cache
    def _get_param_names(cls) -> list[str]:
        # A search reads the signature several times per fit, which outweighs a small fit.
        return super()._get_param_names()

    def _check_params(self) -> None:
        for name in self._get_param_names():
            # A user's subclass may add parameters that have no rule.
            if name in self._rules:
                self._rules[name].check(name, getattr(self, name), type(self).__name__)


def fit_method(method: Method) -> Method:
    """Check the parameters before `fit` or `partial_fit`, and undo a call that fails.

    Undoing restores the attributes, not their contents: a method that continues from an earlier
    model must copy an array before it writes to it.
    """

    @functools.wraps(method)
    def all_or_nothing(estimator: Any, *args: Any, **kwargs: Any) -> Any:
        estimator._check_params()
        before = dict(vars(estimator))
        try:
            if method.__name__ == "fit" and not getattr(estimator, "warm_start", False):
                _forget_model(estimator)
            scalars = _use_python_scalars(estimator)
            kept = set(vars(estimator))
            result = method(estimator, *args, **kwargs)
            vars(estimator).update(scalars)
            if _is_users_class(estimator):
                estimator._learnt = (vars(estimator).keys() - kept) | _learnt_by_skedu(estimator)
            return result
        except BaseException:
            estimator.__dict__ = before
            raise

    return cast(Method, all_or_nothing)


def _use_python_scalars(estimator: Any) -> dict[str, np.generic]:
    """Replace the parameters that are NumPy scalars, as a grid's often are, and return them.

    Their types would spread: small integers overflow, and a float64 widens a float32 array.
    """
    params = {name: vars(estimator).get(name) for name in estimator._get_param_names()}
    scalars = {name: value for name, value in params.items() if isinstance(value, np.generic)}
    vars(estimator).update({name: value.item() for name, value in scalars.items()})
    return scalars


def _forget_model(estimator: Any) -> None:
    """Delete the fitted attributes, so that none outlives the fit that set it."""
    for name in _learnt_by_skedu(estimator):
        if name.endswith("_") and not name.startswith("_"):
            vars(estimator).pop(name, None)


def _learnt_by_skedu(estimator: Any) -> set[str]:
    """The names of the attributes that a new fit may delete.

    A user's subclass may set some of its own before it calls ``super().fit``. So for a subclass,
    each fit lists in `_learnt` the ones that it has added.
    """
    return set(getattr(estimator, "_learnt", ()) if _is_users_class(estimator) else vars(estimator))


def _is_users_class(estimator: Any) -> bool:
    return not type(estimator).__module__.startswith("skedu.")
