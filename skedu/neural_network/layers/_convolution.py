"""The layers that read images, of shape (rows, height, width, channels)."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skedu._core.jit import jit
from skedu._core.params import Rule, integer
from skedu.neural_network.layers._base import Layer, WeightedLayer, as_floats, glorot_uniform

_POSITIVE = integer(at_least=1)
#: The size of a filter or of a pooling window.
WINDOW = _POSITIVE | Rule(
    "a pair of them",
    lambda size: (
        isinstance(size, tuple | list) and len(size) == 2 and all(map(_POSITIVE.accepts, size))
    ),
)
#: Patches are multiplied this many at a time, while they are still in the cache.
_PATCHES_PER_TILE = 192


def as_pair(size: Any) -> tuple[int, int]:
    """The height and width of a `WINDOW`."""
    height, width = (size, size) if isinstance(size, Integral) else size
    return int(height), int(width)


class Convolution(WeightedLayer):
    """Slide filters over images, which are padded with zeros so that they keep their size.

    With ``patch(y, x)`` the part of an image that a filter covers when centred on that pixel::

        output[y, x, f] = sum(patch(y, x) * weights[..., f]) + bias[f]

    Every patch meets the same weights, so this is a `Dense` layer whose rows are the patches.

    Parameters
    ----------
    weights : array-like of shape (height, width, n_channels, n_filters)
        The filters.
    bias : array-like of shape (n_filters,), optional
        Zero by default.

    Examples
    --------
    >>> edge = Convolution(np.reshape([-1.0, 0.0, 1.0], (1, 3, 1, 1)))
    >>> edge.forward(np.reshape([0, 0, 5, 5, 5], (1, 1, 5, 1))).ravel()
    array([ 0.,  5.,  5.,  0., -5.])
    """

    _weight_axes = ("height", "width", "channels", "filters")

    @classmethod
    def random(
        cls, n_channels: int, n_filters: int, kernel_size: Any = 3, random_state: Any = None
    ) -> Self:
        """Make a layer with small random filters.

        Parameters
        ----------
        n_channels, n_filters : int
            The number of channels in the input and in the output.
        kernel_size : int or (int, int), default=3
            The height and width of a filter.
        random_state : int or numpy.random.Generator, optional
            Seeds the filters.
        """
        WINDOW.check("kernel_size", kernel_size, "Convolution")
        return cls(*glorot_uniform((*as_pair(kernel_size), n_channels, n_filters), random_state))

    def forward(self, x: ArrayLike) -> np.ndarray:
        height, width, n_channels, _ = self.weights.shape
        x = as_floats(x)
        self._check_input(x, "rows", "height", "width", n_channels)
        self._patches = self._locate_patches("input", x, (height - 1) // 2, (width - 1) // 2)
        self.output = self._convolve("output", self._patches, self._weights_with_bias(), x.shape)
        return self.output

    def backward(self, gradient: ArrayLike) -> Any:
        gradient = np.ascontiguousarray(self._checked_gradient(gradient))
        height, width, n_channels, n_filters = self.weights.shape

        # As in a dense layer, the weights' gradient is patches.T @ gradient.
        total = np.zeros((height * width * n_channels + 1, n_filters), gradient.dtype)
        by_patch = gradient.reshape(-1, n_filters)
        _add_filter_gradient(*self._patches, by_patch, np.empty_like(total), total)
        self._split_gradient(total)
        if not self._needs_input_gradient:
            return None

        # A pixel fed the outputs around it, so it collects their gradients: a convolution again,
        # with the filters turned by half a circle.
        turned = np.zeros((height * width * n_filters + 1, n_channels), gradient.dtype)
        turned[:-1] = self.weights[::-1, ::-1].swapaxes(2, 3).reshape(-1, n_channels)
        patches = self._locate_patches("gradient", gradient, height // 2, width // 2)
        return self._convolve("input_gradient", patches, turned, gradient.shape)

    def _locate_patches(self, name: str, images: np.ndarray, top: int, left: int) -> tuple:
        """Pad the images, and return what `_fill_tile` needs to cut the patches out of them."""
        memory = {} if self._memory is None else self._memory
        key = f"frame of {name}"
        if key not in memory or len(memory[key][0]) < len(images):
            memory[key] = self._new_frame(images.shape)
        padded, corners, tile = memory[key]
        n, height, width, _ = images.shape
        padded[:n, top : top + height, left : left + width] = images
        return padded.ravel(), corners[:n].ravel(), padded[0, 0].size, len(self.weights), tile

    def _new_frame(self, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Zeros to lay images on, where each patch starts in them, and room for some patches."""
        n, height, width, n_channels = shape
        (patch_height, patch_width), dtype = self.weights.shape[:2], self.weights.dtype
        padded = np.zeros(
            (n, height + patch_height - 1, width + patch_width - 1, n_channels), dtype
        )
        pixels = np.arange(0, padded.size, n_channels).reshape(padded.shape[:3])
        # The last column stays 1: it is the input that the bias multiplies.
        tile = np.ones((_PATCHES_PER_TILE, patch_height * patch_width * n_channels + 1), dtype)
        return padded, pixels[:, :height, :width].copy(), tile

    def _convolve(
        self, name: str, patches: tuple, filters: np.ndarray, shape: tuple[int, ...]
    ) -> np.ndarray:
        result = self._empty(name, (*shape[:3], filters.shape[1]), filters.dtype)
        _multiply_patches(*patches, filters, result.reshape(-1, filters.shape[1]))
        return result


@jit
def _fill_tile(
    pixels: np.ndarray, corners: np.ndarray, line: int, height: int, tile: np.ndarray
) -> None:
    """Copy a patch into each row of `tile`. Its lines start at ``corner + k * line``."""
    # Unsigned indices cannot count from the end, which lets the copy be vectorised.
    length = np.uint64((tile.shape[1] - 1) // height)
    for i in range(len(corners)):
        for k in range(height):
            source, target = np.uint64(corners[i] + k * line), np.uint64(k) * length
            for j in range(length):
                tile[i, target + j] = pixels[source + j]


@jit
def _multiply_patches(
    pixels: np.ndarray,
    corners: np.ndarray,
    line: int,
    height: int,
    tile: np.ndarray,
    filters: np.ndarray,
    out: np.ndarray,
) -> None:
    """``out = patches @ filters``."""
    for start in range(0, len(corners), len(tile)):
        stop = min(start + len(tile), len(corners))
        _fill_tile(pixels, corners[start:stop], line, height, tile)
        np.dot(tile[: stop - start], filters, out[start:stop])


@jit
def _add_filter_gradient(
    pixels: np.ndarray,
    corners: np.ndarray,
    line: int,
    height: int,
    tile: np.ndarray,
    gradient: np.ndarray,
    part: np.ndarray,
    total: np.ndarray,
) -> None:
    """``total += patches.T @ gradient``."""
    for start in range(0, len(corners), len(tile)):
        stop = min(start + len(tile), len(corners))
        _fill_tile(pixels, corners[start:stop], line, height, tile)
        np.dot(tile[: stop - start].T, gradient[start:stop], part)
        for i in range(total.shape[0]):
            for j in range(total.shape[1]):
                total[i, j] += part[i, j]


class MaxPooling(Layer):
    """Keep the largest value of each window, channel by channel.

    Windows do not overlap, and those at the far edges may be smaller. Only the value that was kept
    gets a gradient; in a tie, that is the first.

    Parameters
    ----------
    size : int or (int, int), default=2
        The height and width of a window.

    Examples
    --------
    >>> image = [[12, 20, 30, 0], [8, 12, 2, 0], [34, 70, 37, 4], [112, 100, 25, 12]]
    >>> MaxPooling(2).forward(np.reshape(image, (1, 4, 4, 1))).squeeze()
    array([[ 20.,  30.],
           [112.,  37.]])
    """

    def __init__(self, size: Any = 2) -> None:
        WINDOW.check("size", size, "MaxPooling")
        self.size = as_pair(size)

    def _describe(self) -> str:
        return "{} x {}".format(*self.size)

    def forward(self, x: ArrayLike) -> np.ndarray:
        self.input = x = np.ascontiguousarray(as_floats(x))
        self._check_input(x, "rows", "height", "width", "channels")
        n, height, width, n_channels = x.shape
        shape = (n, -(-height // self.size[0]), -(-width // self.size[1]), n_channels)
        self.output = self._empty("output", shape, x.dtype)
        self._winner = self._empty("winner", shape, np.int32)
        _pool(x, *self.size, self.output, self._winner)
        return self.output

    def backward(self, gradient: ArrayLike) -> np.ndarray:
        gradient = np.ascontiguousarray(self._checked_gradient(gradient))
        input_gradient = self._empty("input_gradient", self.input.shape, gradient.dtype)
        _unpool(gradient, *self.size, self._winner, input_gradient)
        return input_gradient


@jit
def _pool(
    images: np.ndarray, height: int, width: int, largest: np.ndarray, winner: np.ndarray
) -> None:
    """Find each window's largest value, and the place in the window where it is."""
    for i in range(len(images)):
        for y in range(images.shape[1]):
            row, dy = divmod(y, height)
            for column in range(largest.shape[2]):
                for dx in range(min(width, images.shape[2] - column * width)):
                    place = np.int32(dy * width + dx)
                    for c in range(images.shape[3]):
                        value = images[i, y, column * width + dx, c]
                        best = largest[i, row, column, c]
                        wins = (place == 0) | (value > best)
                        earlier = winner[i, row, column, c]
                        largest[i, row, column, c] = value if wins else best
                        winner[i, row, column, c] = place if wins else earlier


@jit
def _unpool(
    gradient: np.ndarray, height: int, width: int, winner: np.ndarray, out: np.ndarray
) -> None:
    """Hand each window's gradient to its winner, and 0 to the other pixels."""
    for i in range(len(out)):
        for y in range(out.shape[1]):
            row, dy = divmod(y, height)
            for column in range(gradient.shape[2]):
                for dx in range(min(width, out.shape[2] - column * width)):
                    place = np.int32(dy * width + dx)
                    for c in range(out.shape[3]):
                        won = np.float32(winner[i, row, column, c] == place)
                        out[i, y, column * width + dx, c] = won * gradient[i, row, column, c]
