"""The base of every estimator, and the decorator that makes `fit` all-or-nothing."""

import functools
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar, cast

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
    def all_or_nothing(estimator: Estimator, *args: Any, **kwargs: Any) -> Any:
        estimator._check_params()
        before = dict(vars(estimator))
        try:
            if method.__name__ == "fit" and not getattr(estimator, "warm_start", False):
                for name in before:
                    if name.endswith("_") and not name.startswith("_"):
                        delattr(estimator, name)
            return method(estimator, *args, **kwargs)
        except BaseException:
            estimator.__dict__ = before
            raise

    return cast(Method, all_or_nothing)
