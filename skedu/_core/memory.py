"""Refusing a request that cannot fit in memory, before any work is done."""

import contextlib
import math
import os
import sys

import numpy as np
from numpy.typing import DTypeLike


def allocate(shape: tuple[int, ...], what: str, cure: str, dtype: DTypeLike = float) -> np.ndarray:
    """`np.empty`, or a ValueError that says how large `what` would be and what to do."""
    n_bytes = math.prod(map(int, shape)) * np.dtype(dtype).itemsize
    # Some systems grant any request, and kill the process once it is used.
    if n_bytes <= _installed_bytes():
        with contextlib.suppress(MemoryError, ValueError):
            return np.empty(shape, dtype)
    digits = math.log10(n_bytes) - 9
    size = f"{10**digits:.3g}" if digits < 300 else f"1e{digits:.0f}"
    raise ValueError(f"{what} would have shape {shape} and take {size} GB of memory. {cure}")


def _installed_bytes() -> int:
    if not hasattr(os, "sysconf"):  # Windows, which refuses what it cannot give
        return sys.maxsize
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
