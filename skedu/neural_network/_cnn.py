"""The convolutional network."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skedu._core.features import check_features
from skedu._core.params import NONE, Rule, integer
from skedu.neural_network._base import BaseNetwork, dense_layers
from skedu.neural_network._classifier import BaseNetworkClassifier
from skedu.neural_network._docs import document
from skedu.neural_network._examples import Examples
from skedu.neural_network._regressor import BaseNetworkRegressor
from skedu.neural_network._samples import Samples
from skedu.neural_network._settings import ACTIVATION, SIZES
from skedu.neural_network.layers import (
    Activation,
    Convolution,
    Flatten,
    Layer,
    MaxPooling,
    Sequential,
)
from skedu.neural_network.layers._convolution import WINDOW, as_pair

_IMAGE_SHAPE = Rule(
    "(height, width) or (height, width, channels)",
    lambda shape: (
        isinstance(shape, tuple | list)
        and len(shape) in (2, 3)
        and all(map(integer(at_least=1).accepts, shape))
    ),
)


@dataclass(repr=False, eq=False)
class BaseCNN(BaseNetwork):
    """Blocks of convolution, pooling and activation, then dense layers."""

    image_shape: Any = None
    filters: Any = (16, 32)
    kernel_size: Any = 3
    pool_size: Any = 2
    hidden_layer_sizes: Any = (64,)
    activation: str = "relu"
    max_iter: int = field(default=30, kw_only=True)

    _rules = BaseNetwork._rules | {
        "image_shape": _IMAGE_SHAPE | NONE,
        "filters": SIZES,
        "kernel_size": WINDOW,
        "pool_size": WINDOW,
        "hidden_layer_sizes": SIZES,
        "activation": ACTIVATION,
    }
    _shaping = ("filters", "kernel_size", "pool_size", "hidden_layer_sizes", "activation")
    _block_size = 8192

    def _new_layers(self, samples: Samples, rng: np.random.Generator) -> list[Layer]:
        *size, n_channels = self.image_shape_
        layers: list[Layer] = []
        for n_filters in np.ravel(self.filters).tolist():
            # Along an axis of one pixel, a wider filter would only see padding.
            kernel = np.where(np.equal(size, 1), 1, as_pair(self.kernel_size)).tolist()
            # An activation never decreases, so pooling before it gives the same for less work.
            layers += [
                Convolution.random(n_channels, n_filters, kernel, rng),
                MaxPooling(self.pool_size),
                Activation(self.activation),
            ]
            size = [math.ceil(n / k) for n, k in zip(size, as_pair(self.pool_size), strict=True)]
            n_channels = n_filters
        n_inputs = math.prod(size) * n_channels
        head = dense_layers(
            n_inputs, self.hidden_layer_sizes, self.activation, self.n_outputs_, rng
        )
        return [*layers, Flatten(), *head]

    @property
    def filters_(self) -> list[np.ndarray]:
        """Each convolution's filters, of shape (height, width, n_channels, n_filters)."""
        return [layer.weights for layer in self.network_ if isinstance(layer, Convolution)]

    def _check_samples(self, X: Any, *, reset: bool) -> Samples:
        if not reset:
            check_is_fitted(self)
        X, given = _as_flat_rows(X)
        expected = _with_channels(self.image_shape) if reset else self.image_shape_
        if given and expected and given != expected:
            raise ValueError(
                f"{type(self).__name__} expects images of shape {expected}, as (height, width, "
                f"channels), but X has images of shape {given}."
            )
        X = check_features(self, X, reset=reset, keep_float32=True)
        shape = given or expected or _guess_shape(X.shape[1])
        if math.prod(shape) != X.shape[1]:
            raise ValueError(
                f"image_shape={self.image_shape} needs rows of {math.prod(shape)} values, but X "
                f"has shape {X.shape}."
            )
        if reset:
            self.image_shape_: tuple[int, ...] = shape
        return Samples(X.reshape(-1, *shape))

    def _products_per_row(self, network: Sequential, training: Examples) -> float:
        products, size = 0, self.image_shape_[:2]
        for layer in network.weighted_layers:
            products += layer.weights.size * (math.prod(size) if layer.weights.ndim == 4 else 1)
            size = tuple(-(-n // k) for n, k in zip(size, as_pair(self.pool_size), strict=True))
        return products

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def _as_flat_rows(X: Any) -> tuple[Any, tuple[int, ...]]:
    """Flatten a stack of images and return their shape; a table has none."""
    if isinstance(X, list | tuple) and X and np.ndim(X[0]) >= 2:
        if len(shapes := dict.fromkeys(map(np.shape, X))) > 1:
            first, other, *_ = shapes
            raise ValueError(f"Images must have one shape, but X has {first} and {other}.")
        X = np.asarray(X)
    shape = tuple(getattr(X, "shape", ()))
    if len(shape) <= 2:
        return X, ()
    if len(shape) > 4:
        raise ValueError(f"X should have shape (n, height, width[, channels]), but has {shape}.")
    return np.asanyarray(X).reshape(shape[0], math.prod(shape[1:])), _with_channels(shape[1:])


def _with_channels(shape: Any) -> tuple[int, ...]:
    return () if shape is None else (*map(int, shape), 1)[:3]


def _guess_shape(n_columns: int) -> tuple[int, ...]:
    side = math.isqrt(n_columns)
    return (side, side, 1) if side * side == n_columns else (1, n_columns, 1)


@document
@dataclass(repr=False, eq=False)
class CNNClassifier(BaseCNN, BaseNetworkClassifier):
    """A convolutional network that classifies images or signals.

    Each block slides `filters` over the image, keeps the largest response in each window and
    applies the activation. Dense layers turn the last block's output into a score for each class.
    X has shape (n_samples, height, width), with channels as a fourth axis, or holds flat rows.

    {parameters}

    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skedu.neural_network import CNNClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> model = CNNClassifier(tol=0.1, n_iter_no_change=3, random_state=0).fit(X[::2], y[::2])
    >>> model.image_shape_, model.score(X[1::2], y[1::2]) > 0.93
    ((8, 8, 1), True)
    """

    _rules = BaseCNN._rules | BaseNetworkClassifier._task_rules


@document
@dataclass(repr=False, eq=False)
class CNNRegressor(BaseCNN, BaseNetworkRegressor):
    """A convolutional network that predicts numbers from images or signals.

    Each block slides `filters` over the image, keeps the largest response in each window and
    applies the activation. Dense layers turn the last block's output into the prediction. X has
    shape (n_samples, height, width), with channels as a fourth axis, or holds flat rows.

    {parameters}

    {attributes}

    Examples
    --------
    Counting the bright pixels:

    >>> import numpy as np
    >>> from skedu.neural_network import CNNRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = rng.random((400, 6, 6)) < rng.random((400, 1, 1))
    >>> y = X.sum(axis=(1, 2))
    >>> CNNRegressor(tol=0.01, random_state=0).fit(X, y).score(X, y) > 0.95
    True
    """

    _rules = BaseCNN._rules | BaseNetworkRegressor._task_rules
