"""Data augmentation: random changes that leave a row's target as it is.

Pass one of these, or a list of them, as a network's ``augment``. Any function will do that takes a
batch ``X`` and a `numpy.random.Generator`, and returns an array of the same shape. The batch is in
the caller's units, and is shaped (rows, columns) for a multilayer perceptron, (rows, height, width,
channels) for a convolutional network and (rows, steps, channels) for a recurrent one.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skedu._core.params import BOOLEAN, integer
from skedu._core.persistence import Persistent

__all__ = ["GaussianNoise", "RandomFlip", "RandomShift"]


@dataclass(frozen=True)
class GaussianNoise(Persistent):
    """Add normally distributed noise to every value.

    Parameters
    ----------
    std : float or array-like, default=0.1
        The standard deviation, in the units of X: one number, or one for each column or channel.

    Examples
    --------
    >>> noisy = GaussianNoise(2.0)(np.zeros((1000, 10)), np.random.default_rng(0))
    >>> print(noisy.std().round(1))
    2.0
    """

    std: Any = 0.1

    def __call__(self, X: ArrayLike, rng: Any = None) -> np.ndarray:
        X, std = np.asarray(X), np.asarray(self.std, np.float64)
        if std.shape not in ((), X.shape[-1:]) or not (std >= 0).all():
            raise ValueError(
                f"GaussianNoise needs one std >= 0, or {X.shape[-1]} of them, got {self.std!r}."
            )
        return X + std * np.random.default_rng(rng).standard_normal(X.shape, np.float32)


@dataclass(frozen=True)
class RandomShift(Persistent):
    """Move each image by a few pixels, or each sequence by a few steps, repeating the edge.

    Parameters
    ----------
    max_shift : int, default=1
        The longest move along each axis.
    image_shape : tuple of int, optional
        The (height, width) or (height, width, channels) of images that come as flat rows, as a
        multilayer perceptron's do. Without it, a flat row moves along its columns.

    Examples
    --------
    >>> np.unique(RandomShift(1)([[1, 2, 3, 4]] * 20, np.random.default_rng(0)), axis=0)
    array([[1, 1, 2, 3],
           [1, 2, 3, 4],
           [2, 3, 4, 4]])
    """

    max_shift: int = 1
    image_shape: tuple[int, ...] | None = None

    def __call__(self, X: ArrayLike, rng: Any = None) -> np.ndarray:
        integer(at_least=0).check("max_shift", self.max_shift, "RandomShift")
        images = _as_images(X, self.image_shape)
        n, height, width, n_channels = images.shape
        down, right = np.random.default_rng(rng).integers(
            -self.max_shift, self.max_shift + 1, (2, n, 1)
        )
        y = np.clip(np.arange(height) + down, 0, height - 1) + height * np.arange(n)[:, None]
        x = np.clip(np.arange(width) + right, 0, width - 1)
        pixels = width * y[:, :, None] + x[:, None, :]
        return images.reshape(-1, n_channels).take(pixels, axis=0).reshape(np.shape(X))


@dataclass(frozen=True)
class RandomFlip(Persistent):
    """Mirror each image, or reverse each sequence, with probability one half.

    Parameters
    ----------
    horizontal : bool, default=True
        Whether to swap left and right, or a sequence's start and end.
    vertical : bool, default=False
        Whether to swap top and bottom.
    image_shape : tuple of int, optional
        The (height, width) or (height, width, channels) of images that come as flat rows, as a
        multilayer perceptron's do. Without it, a flat row is reversed.

    Examples
    --------
    >>> RandomFlip()([[1, 2, 3], [1, 2, 3]], np.random.default_rng(0))
    array([[1, 2, 3],
           [3, 2, 1]])
    """

    horizontal: bool = True
    vertical: bool = False
    image_shape: tuple[int, ...] | None = None

    def __call__(self, X: ArrayLike, rng: Any = None) -> np.ndarray:
        images, rng = _as_images(X, self.image_shape).copy(), np.random.default_rng(rng)
        for name, axis in (("horizontal", 2), ("vertical", 1)):
            BOOLEAN.check(name, getattr(self, name), "RandomFlip")
            if getattr(self, name):
                chosen = rng.random(len(images)) < 0.5
                images[chosen] = np.flip(images[chosen], axis)
        return images.reshape(np.shape(X))


def _as_images(X: ArrayLike, image_shape: tuple[int, ...] | None) -> np.ndarray:
    """View a batch as (rows, height, width, channels); a sequence is an image of one line."""
    X = np.asarray(X)
    if image_shape is not None:
        if len(image_shape) not in (2, 3) or math.prod(image_shape) != X[0].size:
            raise ValueError(f"image_shape={image_shape} does not fit rows of shape {X.shape[1:]}.")
        return X.reshape(len(X), *image_shape[:2], -1)
    return X if X.ndim == 4 else X.reshape(len(X), 1, X.shape[1], -1)
