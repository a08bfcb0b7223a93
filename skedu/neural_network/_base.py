"""The `fit` of all eight networks.

An architecture (MLP, CNN, RNN, LSTM) supplies the layers, and a task (classifier, regressor) the
targets and the loss. A network trains in standard units, and is then converted to the caller's.

The lecture's formulas are in `layers` (each layer's forward and backward pass), `_outputs` (the
losses), `_training` (the loop over epochs) and `_optimizers` (the update rules).
"""

import warnings
from contextlib import AbstractContextManager
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from skedu._core.progress import Progress, iterative_fit_method
from skedu._core.threads import single_threaded_blas
from skedu._core.weights import as_draws, check_sample_weight
from skedu.neural_network._examples import Data, Examples, Visits
from skedu.neural_network._fitted import BaseFittedNetwork
from skedu.neural_network._lbfgs import LBFGS_BLOCK_ROWS, run_lbfgs
from skedu.neural_network._objective import Objective, count_shards
from skedu.neural_network._prediction import scores_of
from skedu.neural_network._samples import Samples, augmenter
from skedu.neural_network._scaling import Summary, Units
from skedu.neural_network._stopping import Monitor, Validate
from skedu.neural_network._training import Descent
from skedu.neural_network.layers import Activation, Dense, Layer, Sequential, Standardize
from skedu.neural_network.layers._feedforward import STEP_CANNOT_LEARN


class BaseNetwork(BaseFittedNetwork):
    """A neural network trained by backpropagation."""

    n_outputs_: int
    #: The parameters that shape the network, which cannot change while it goes on learning.
    _shaping: ClassVar[tuple[str, ...]]
    _auto_batch_size: ClassVar[int] = 32

    @iterative_fit_method
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Train the network.

        Parameters
        ----------
        X : array-like
            The inputs, in a form that the class describes.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The targets. For a classifier, several columns of 0 and 1 are several labels.
        sample_weight : array-like of shape (n_samples,), optional
            A weight of k counts as k copies of the row.
        X_val, y_val, sample_weight_val : array-like, optional
            Rows to score after every epoch, for `history_`. With `early_stopping` they decide when
            to stop, and no rows of X are set aside.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y, sample_weight, validation=(X_val, y_val, sample_weight_val))

    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        *,
        validation: tuple = (None, None, None),
        classes: Any = None,
        partial: bool = False,
    ) -> Self:
        """`fit`, or with `partial` one epoch of `partial_fit`."""
        first = not hasattr(self, "t_")  # else this call goes on from an earlier network
        self._check_settings(first, partial)
        samples = self._check_samples(_compact(X), reset=first)
        target = self._learn_target(y, len(samples), classes, first, partial)
        data = Data(samples, target, self._row_weights(target, sample_weight))

        if first:
            self.t_ = 0
            self._seed = int(check_random_state(self.random_state).randint(2**31))
            self._summaries: dict[str, np.ndarray] = {}
            self._descent: dict[str, Any] = {}
        rng = np.random.default_rng([self._seed, self.t_])
        network = Sequential(self._new_layers(samples, rng)) if first else self._in_standard_units()
        if self.standardize:
            self._update_summaries(data, partial)
        self._learn_units(samples.row_shape[-1])
        training, held_out = self._choose_examples(data, validation, rng)

        total = 1 if partial else self.max_iter
        with Progress(
            self,
            X,
            y,
            total=total,
            sample_weight=sample_weight,
            task_name="epoch",
            resume=not first,
        ) as progress:
            converged = self._train(network, training, held_out, progress, rng, partial)
        if not (converged or partial or progress.stopped):
            warnings.warn(
                f"{type(self).__name__} had not converged when it stopped after {self.n_iter_} "
                f"iterations. Raise max_iter (now {self.max_iter}) to train longer.",
                ConvergenceWarning,
                stacklevel=5,
            )
        return self

    def _check_settings(self, first: bool, partial: bool) -> None:
        if getattr(self, "activation", None) == "step":
            raise ValueError(STEP_CANNOT_LEARN)
        if partial and self.early_stopping:
            raise ValueError("partial_fit does not support early_stopping=True.")
        names = (*self._shaping, "loss", "standardize")
        shape = {name: np.ravel(getattr(self, name)).tolist() for name in names}
        if not first and (changed := [name for name in names if shape[name] != self._shape[name]]):
            raise ValueError(
                f"{changed[0]} has changed, so training cannot go on from the earlier network. "
                "Call fit with warm_start=False to start a new one."
            )
        self._shape: dict[str, list] = shape

    def _choose_examples(
        self, data: Data, validation: tuple, rng: np.random.Generator
    ) -> tuple[Examples, Examples | None]:
        """The examples to train on and those to validate on, in standard units."""
        visits = Visits.plan(data, keep_order=not self.shuffle, once=self.solver == "lbfgs")
        X_val, y_val, weight_val = validation
        held_out = None
        if any(part is not None for part in validation):
            if X_val is None or y_val is None:
                raise ValueError("X_val and y_val must be given together.")
            samples = self._check_samples(X_val, reset=False)
            target = self._check_target(y_val, len(samples))
            held_out = Data(samples, target, self._row_weights(target, weight_val))
        elif self.early_stopping:
            visits, held = visits.split(self.validation_fraction, rng, self._strata(data.target))
            held_out = Data(data.samples.subset(held.rows), data.target[held.rows], held.weight)

        augment = None if self.augment is None else augmenter(self.augment, rng)
        training = self._examples(data, *visits.one_by_one(), augment)
        if held_out is None:
            return training, None
        share = held_out.weight / held_out.weight.sum()
        return training, self._examples(held_out, np.arange(len(share)), share, None)

    def _examples(self, data: Data, rows: np.ndarray, weight: np.ndarray, augment: Any) -> Examples:
        dtype = np.dtype(np.float64 if self.solver == "lbfgs" else self.dtype)
        units = self._input_units()
        target = self._standard_target(data.target, dtype)
        if augment is None:
            samples = data.samples.with_values(units.standardize(data.samples.values, dtype))
            return Examples(samples, target, rows, weight.astype(dtype))

        def change(x: np.ndarray) -> np.ndarray:  # augmentation works in the caller's units
            return units.standardize(augment(x), dtype)

        return Examples(data.samples, target, rows, weight.astype(dtype), change)

    def _train(
        self,
        network: Sequential,
        training: Examples,
        held_out: Examples | None,
        progress: Progress,
        rng: np.random.Generator,
        partial: bool,
    ) -> bool:
        """Run the solver and keep the result; return whether it converged."""
        batch_size = self._batch_size(len(training.rows))
        n_shards, blas_limit = self._plan_threads(network, training, batch_size)
        objective = Objective(
            network,
            self._output(),
            training.weight.dtype,
            n_shards=n_shards,
            dropout=self.dropout,
            rng=rng,
        )
        validate = None if held_out is None else self._validator(objective, held_out)
        monitor = Monitor(self, validate, self._loss_unit(training))

        def fitted(parameters: np.ndarray) -> dict[str, Any]:
            return self._in_callers_units(objective.network(parameters.astype(np.float64)))

        def record(row: dict[str, float]) -> None:
            self.loss_ = float(row["loss"])
            progress.record(lambda: fitted(objective.parameters), **row)

        with blas_limit, np.errstate(all="ignore"):  # divergence has its own error
            if self.solver == "lbfgs":
                converged = run_lbfgs(self, objective, training, monitor, progress, record)
            else:
                descent = Descent(self, objective, training, monitor, batch_size, rng)
                descent.resume(self._descent, self.t_, same_run=partial)
                converged = descent.run(progress, record)
                self._descent = descent.state()

        best = monitor.best_parameters
        for name, value in fitted(objective.parameters if best is None else best).items():
            setattr(self, name, value)
        self.n_iter_ = progress.n_iter
        self.t_ += progress.n_iter * len(training.rows)
        self.best_loss_ = None if self.early_stopping else float(monitor.lowest_loss)
        self.best_validation_score_ = monitor.best_result[0] if self.early_stopping else None
        return converged

    def _batch_size(self, n_rows: int) -> int:
        size = self._auto_batch_size if self.batch_size == "auto" else int(self.batch_size)
        return min(n_rows, LBFGS_BLOCK_ROWS if self.solver == "lbfgs" else size)

    def _validator(self, objective: Objective, held_out: Examples) -> Validate:
        network = objective.network(objective.parameters)  # views, so it follows the training
        samples, target, _, share, _ = held_out

        def validate() -> tuple[float, float]:
            z = scores_of(network, samples, self._block_size).astype(share.dtype)
            if not np.isfinite(z).all():
                return -np.inf, np.inf
            loss, _ = objective.output.loss_and_gradient(target, z, share)
            return self._validation_score(target, z, share.astype(np.float64)), loss

        return validate

    # Standard units

    def _update_summaries(self, data: Data, partial: bool) -> None:
        """A stream refines the units with each chunk; a warm start keeps those that it has."""
        summaries = self._summarize(data, as_draws(data.weight))
        for name, stored in self._summaries.items():
            before = Summary(*stored)
            both = before.joined(summaries[name])
            summaries[name] = both if partial else Summary(*np.where(before.std > 0, before, both))
        self._summaries = {name: np.array(summary) for name, summary in summaries.items()}

    def _summarize(self, data: Data, weight: np.ndarray) -> dict[str, Summary]:
        is_table = len(data.samples.row_shape) == 1
        return {"X": Summary.of(data.samples, weight, count_zeros=is_table)}

    def _learn_units(self, n_columns: int) -> None:
        if self.standardize:
            units = Units.of_inputs(Summary(*self._summaries["X"]))
        else:
            units = Units.unchanged(n_columns)
        self._units = {"X": tuple(units)}  # a saved model holds no private class

    def _input_units(self) -> Units:
        return Units(*self._units["X"])

    def _score_units(self) -> Units:
        return Units.unchanged(self.n_outputs_)

    def _in_callers_units(self, network: Sequential) -> dict[str, Any]:
        """The fitted attributes for a network that was trained in standard units."""
        *hidden, last = network
        if self.standardize:
            hidden.insert(0, Standardize(*self._input_units()))
        return {"network_": Sequential([*hidden, self._score_units().inverse().after(last)])}

    def _in_standard_units(self) -> Sequential:
        """Undo `_in_callers_units`."""
        *hidden, last = (layer for layer in self.network_ if not isinstance(layer, Standardize))
        return Sequential([*hidden, self._score_units().after(last)])

    # What an architecture supplies, besides `_check_samples`

    def _new_layers(self, samples: Samples, rng: np.random.Generator) -> list[Layer]:
        raise NotImplementedError

    def _products_per_row(self, network: Sequential, training: Examples) -> float:
        """Roughly how many multiplications a row's forward pass takes."""
        raise NotImplementedError

    def _plan_threads(
        self, network: Sequential, training: Examples, batch_size: int
    ) -> tuple[int, AbstractContextManager]:
        """Into how many shards to cut a batch, and the limit on BLAS meanwhile."""
        products = self._products_per_row(network, training)
        return count_shards(batch_size, products), single_threaded_blas()

    # What a task supplies, besides `_check_target` and `_output`

    def _learn_target(
        self, y: Any, n_rows: int, classes: Any, first: bool, partial: bool
    ) -> np.ndarray:
        """`_check_target`, which the first time also records what kind of target y is."""
        raise NotImplementedError

    def _standard_target(self, target: np.ndarray, dtype: np.dtype) -> np.ndarray:
        raise NotImplementedError

    def _validation_score(self, target: np.ndarray, z: np.ndarray, share: np.ndarray) -> float:
        raise NotImplementedError

    def _row_weights(self, target: np.ndarray, sample_weight: Any) -> np.ndarray:
        return check_sample_weight(sample_weight, len(target))

    def _strata(self, target: np.ndarray) -> np.ndarray | None:
        """The groups that should each give up their share of rows for validation."""
        return None

    def _loss_unit(self, training: Examples) -> float:
        """The size of an ordinary loss, to which `tol` is relative."""
        return 1.0


def dense_layers(
    n_inputs: int, hidden_sizes: Any, activation: str, n_outputs: int, rng: np.random.Generator
) -> list[Layer]:
    """Fully connected hidden layers, then the one that computes the scores."""
    layers: list[Layer] = []
    for size in np.ravel(hidden_sizes).tolist():
        layers += [Dense.random(n_inputs, size, rng), Activation(activation)]
        n_inputs = size
    return [*layers, Dense.random(n_inputs, n_outputs, rng)]


def _compact(X: Any) -> Any:
    """Small integers, such as pixels, fit float32 exactly, in half the memory of float64."""
    is_small = isinstance(X, np.ndarray) and X.dtype.kind in "iub" and X.itemsize <= 2
    return X.astype(np.float32) if is_small else X
