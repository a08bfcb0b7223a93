"""Refusing a request that cannot fit in memory, before any work is done."""

import math

import numpy as np
from numpy.typing import DTypeLike


def allocate(shape: tuple[int, ...], what: str, cure: str, dtype: DTypeLike = float) -> np.ndarray:
    """`np.empty`, or a ValueError that says how large `what` would be and what to do."""
    try:
        return np.empty(shape, dtype)
    except (MemoryError, ValueError, OverflowError) as error:
        digits = math.log10(math.prod(map(int, shape)) * np.dtype(dtype).itemsize) - 9
        size = f"{10**digits:.3g}" if digits < 300 else f"1e{digits:.0f}"
        raise ValueError(
            f"{what} would have shape {shape} and take {size} GB of memory. {cure}"
        ) from error
