"""A CSR matrix times a dense one, without the copies that SciPy makes of a block of rows."""

import numpy as np

from skedu._core.jit import jit


@jit
def counted(value: float, threshold: float | None) -> float:
    """1 if the value is above the threshold and 0 if not; without a threshold, the value."""
    if threshold is None:
        return value
    return 1.0 if value > threshold else 0.0


@jit
def multiply_csr(
    values: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    threshold: float | None,
    table: np.ndarray,
    out: np.ndarray,
) -> None:
    """``out = counted(X) @ table``. A row's entries may come in any order."""
    out.reshape(-1)[:] = 0  # quicker than a row at a time
    for i in range(len(out)):
        for entry in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
            value, column = counted(values[entry], threshold), np.uintp(columns[entry])
            for j in range(out.shape[1]):
                out[i, j] += value * table[column, j]
