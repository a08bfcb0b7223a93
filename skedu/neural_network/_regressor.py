"""A network as a regressor: one output for each column of y."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from skedu._core.params import one_of
from skedu._core.progress import iterative_fit_method
from skedu._core.targets import check_targets
from skedu.neural_network._base import BaseNetwork
from skedu.neural_network._examples import Data, Examples
from skedu.neural_network._fitted import finite_output
from skedu.neural_network._outputs import Linear, Output, Poisson
from skedu.neural_network._samples import Samples
from skedu.neural_network._scaling import Summary, Units
from skedu.neural_network._settings import learns_in_steps


@dataclass(kw_only=True, repr=False, eq=False)
class BaseNetworkRegressor(RegressorMixin, BaseNetwork):
    """Linear outputs for the squared error, and exponential ones for counts."""

    loss: str = "squared_error"

    _task_rules = {"loss": one_of("squared_error", "poisson")}

    @available_if(learns_in_steps)
    @iterative_fit_method
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one more epoch, on these rows.

        Parameters
        ----------
        X : array-like
            The inputs, as for `fit`.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of k counts as k copies of the row.

        Returns
        -------
        self
            The estimator.
        """
        return self._fit(X, y, sample_weight, partial=True)

    def predict(self, X: Any) -> np.ndarray:
        """Predict the targets.

        Parameters
        ----------
        X : array-like
            The inputs, as for `fit`.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            One-dimensional if there is one output.
        """
        z = self._scores(X)
        with np.errstate(over="ignore"):
            return finite_output(self._output().predict(z[:, 0] if self.n_outputs_ == 1 else z))

    def _output(self) -> Output:
        return Poisson() if self.out_activation_ == "exp" else Linear()

    def _learn_target(
        self, y: Any, n_rows: int, classes: Any, first: bool, partial: bool
    ) -> np.ndarray:
        if first:
            self.n_outputs_ = check_targets(self, y, n_rows, multi_output=True)[0].size
            self.out_activation_ = "exp" if self.loss == "poisson" else "identity"
        return self._check_target(y, n_rows)

    def _check_target(self, y: Any, n_rows: int) -> np.ndarray:
        y = check_targets(self, y, n_rows, multi_output=True).reshape(n_rows, -1)
        if y.shape[1] != self.n_outputs_:
            raise ValueError(f"y has {y.shape[1]} columns, but had {self.n_outputs_} before.")
        if self.out_activation_ == "exp" and y.min() < 0:
            raise ValueError("loss='poisson' is for counts, but y has negative values.")
        return y

    def _summarize(self, data: Data, weight: np.ndarray) -> dict[str, Summary]:
        return super()._summarize(data, weight) | {"y": Summary.of(Samples(data.target), weight)}

    def _learn_units(self, n_columns: int) -> None:
        super()._learn_units(n_columns)
        self._units["y"] = tuple(self._choose_target_units())

    def _choose_target_units(self) -> Units:
        if not self.standardize:
            return Units.unchanged(self.n_outputs_)
        _, mean, std, _ = self._summaries["y"]
        if self.out_activation_ == "exp":  # counts must stay positive
            return Units(np.zeros_like(mean), np.where(mean > 0, mean, 1e-30))
        # A tiny scale makes the prediction of a constant target exact, however training goes.
        tiny = np.where(mean == 0, 1e-30, 1e-9 * np.abs(mean))
        return Units(mean, np.where(std > 0, std, tiny))

    def _score_units(self) -> Units:
        units = Units(*self._units["y"])
        if self.out_activation_ == "exp":  # dividing a mean shifts its logarithm
            return Units(np.log(units.scale), np.ones_like(units.scale))
        return units

    def _standard_target(self, target: np.ndarray, dtype: np.dtype) -> np.ndarray:
        return Units(*self._units["y"]).standardize(target, dtype)

    def _loss_unit(self, training: Examples) -> float:
        if self.standardize:
            return float(self.n_outputs_)
        target, weight = training.target[training.rows], training.weight
        with np.errstate(all="ignore"):  # training reports what overflows
            return 2 * self._output().baseline(target, weight) or 1.0

    def _validation_score(self, target: np.ndarray, z: np.ndarray, share: np.ndarray) -> float:
        if len(target) < 2:
            raise ValueError(
                "The validation set is too small: R² needs 2 rows. Raise validation_fraction, or "
                "pass more rows."
            )
        predicted = np.nan_to_num(self._output().predict(z))
        return float(r2_score(target.astype(np.float64), predicted, sample_weight=share))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
