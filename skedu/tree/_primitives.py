"""What tree kernels are made of: whole-number types, random numbers and bisection."""

from typing import Any

import numpy as np

from skedu._core.jit import jit

# An unsigned index spares the test for a negative one, which would count from the end.
signed: Any = np.int64
unsigned: Any = np.uint64


@jit(part=True)
def random_bits(seed: Any, k: Any) -> Any:
    """The k-th number of the SplitMix64 stream that starts at `seed`."""
    z = np.uint64(seed) + np.uint64(k + 1) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@jit(part=True)
def random_share(seed: Any, k: Any) -> float:
    """The same number, as a float in [0, 1)."""
    return np.int64(random_bits(seed, k) >> np.uint64(11)) * 2.0**-53


@jit(part=True)
def position_of(value: Any, ascending: np.ndarray, start: int, stop: int) -> int:
    """Where `value` is in ``ascending[start:stop]``, if anywhere, by bisection."""
    position, size = signed(start), signed(stop - start)
    while size > 1:
        half = size >> 1
        position += half * (ascending[unsigned(position + half)] <= value)
        size -= half
    return position
