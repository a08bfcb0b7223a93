"""The multilayer perceptron."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import Tags

from skedu._core.features import check_features, check_layout
from skedu._core.params import integer, one_of
from skedu.neural_network._base import BaseNetwork, dense_layers
from skedu.neural_network._classifier import BaseNetworkClassifier
from skedu.neural_network._docs import document
from skedu.neural_network._examples import Examples
from skedu.neural_network._regressor import BaseNetworkRegressor
from skedu.neural_network._samples import Samples
from skedu.neural_network._settings import ACTIVATION, SIZES
from skedu.neural_network.layers import Activation, Dense, Layer, Sequential
from skedu.neural_network.layers._base import as_floats

#: Between these numbers of multiplications in a step, BLAS would start threads that do not pay.
_FEW_PRODUCTS, _MANY_PRODUCTS = 1e5, 4e6


@dataclass(repr=False, eq=False)
class BaseMLP(BaseNetwork):
    """Dense layers. The model is `coefs_` and `intercepts_`, with the units folded into them."""

    hidden_layer_sizes: Any = (100,)
    activation: str = "relu"
    max_fun: int = field(default=15000, kw_only=True)

    _rules = BaseNetwork._rules | {
        "hidden_layer_sizes": SIZES,
        "activation": ACTIVATION,
        "solver": one_of("adam", "sgd", "lbfgs"),
        "max_fun": integer(at_least=1),
    }
    _shaping = ("hidden_layer_sizes", "activation")
    _auto_batch_size = 200
    _block_size = 2048

    def _new_layers(self, samples: Samples, rng: np.random.Generator) -> list[Layer]:
        sizes = self.hidden_layer_sizes
        return dense_layers(self.n_features_in_, sizes, self.activation, self.n_outputs_, rng)

    @property
    def network_(self) -> Sequential:  # type: ignore[override]
        """The layers, which share their weights with `coefs_` and `intercepts_`."""
        layers: list[Layer] = []
        for weights, bias in zip(self.coefs_, self.intercepts_, strict=True):
            layers += [Dense(weights, bias), Activation(*self._shape["activation"])]
        return Sequential(layers[:-1])

    @property
    def n_layers_(self) -> int:
        """The number of layers, counting the input and the output."""
        return len(self.coefs_) + 1

    def _in_callers_units(self, network: Sequential) -> dict[str, Any]:
        layers: list[Any] = network.weighted_layers
        layers[0] = self._input_units().before(layers[0])
        layers[-1] = self._score_units().inverse().after(layers[-1])
        return {
            "coefs_": [layer.weights for layer in layers],
            "intercepts_": [layer.bias for layer in layers],
        }

    def _in_standard_units(self) -> Sequential:
        first, *rest = super()._in_standard_units()
        return Sequential([self._input_units().inverse().before(first), *rest])

    def _check_samples(self, X: Any, *, reset: bool) -> Samples:
        return Samples(check_features(self, X, reset=reset, sparse_format="csr", keep_float32=True))

    def _check_queries(self, X: Any) -> Samples:
        if not sparse.issparse(X):
            return super()._check_queries(X)
        X = check_layout(self, X, reset=False, takes_sparse=True)  # a product needs no sorting
        return Samples(sparse.csr_array((as_floats(X.data), X.indices, X.indptr), X.shape))

    def _check_settings(self, first: bool, partial: bool) -> None:
        super()._check_settings(first, partial)
        for name in ("dropout", "augment", "l1_ratio", "max_grad_norm"):
            if self.solver == "lbfgs" and getattr(self, name):
                raise ValueError(
                    f"solver='lbfgs' needs the exact gradient of one smooth loss, which {name}="
                    f"{getattr(self, name)!r} does not give. Use solver='adam' or 'sgd'."
                )

    def _products_per_row(self, network: Sequential, training: Examples) -> float:
        is_sparse = sparse.issparse(training.samples.values)  # then the first layer does little
        return sum(layer.weights.size for layer in network.weighted_layers[int(is_sparse) :])

    def _plan_threads(
        self, network: Sequential, training: Examples, batch_size: int
    ) -> tuple[int, AbstractContextManager]:
        # BLAS spreads a step's few large products better than shards do. But L-BFGS calls
        # SciPy's BLAS in between, whose threads would fight NumPy's.
        products = batch_size * self._products_per_row(network, training)
        if not _FEW_PRODUCTS < products < _MANY_PRODUCTS and self.solver != "lbfgs":
            return 1, nullcontext()
        return super()._plan_threads(network, training, batch_size)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


@document
@dataclass(repr=False, eq=False)
class MLPClassifier(BaseMLP, BaseNetworkClassifier):
    """A multilayer perceptron for classes or labels.

    Each hidden layer computes ``f(input @ weights + bias)``, and the last one a score ``z`` for
    each class. Backpropagation gives the gradient of the log loss, ``-log softmax(z)[y]``. X is a
    table, dense or sparse.

    {parameters}

    {attributes}

    Examples
    --------
    One hidden layer learns XOR, which no single unit can:

    >>> from skedu.neural_network import MLPClassifier
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> MLPClassifier((8,), "tanh", solver="lbfgs", random_state=0).fit(X, y).predict(X)
    array([0, 1, 1, 0])
    """

    _rules = BaseMLP._rules | BaseNetworkClassifier._task_rules


@document
@dataclass(repr=False, eq=False)
class MLPRegressor(BaseMLP, BaseNetworkRegressor):
    """A multilayer perceptron for numbers.

    Each hidden layer computes ``f(input @ weights + bias)``, and the last one the prediction
    ``z``. Backpropagation gives the gradient of the squared error, ``(z - y)**2 / 2``. X is a
    table, dense or sparse.

    {parameters}

    {attributes}

    Examples
    --------
    >>> import numpy as np
    >>> from skedu.neural_network import MLPRegressor
    >>> X = np.linspace(1000, 2000, 500)[:, None]
    >>> y = (X[:, 0] - 1500) ** 2
    >>> MLPRegressor(learning_rate_init=0.01, random_state=0).fit(X, y).score(X, y) > 0.99
    True
    """

    loss: str = "squared_error"  # scikit-learn takes it as the first positional argument

    _rules = BaseMLP._rules | BaseNetworkRegressor._task_rules
