"""Kernels that may break Mercer's condition, such as the sigmoid, whose dual is not convex."""

import numpy as np
from scipy.linalg.lapack import dpotrf


def convexified(K: np.ndarray) -> tuple[np.ndarray, bool]:
    """K, with any negative curvature removed, and whether there was any.

    The program with this matrix is convex and nowhere below the true one, so its solution lowers
    the true objective by at least as much. Steps end where the optimality conditions hold.
    """
    size, skew = max(K.max(), -K.min()), K - K.T
    if skew.max() > 1e-4 * size:
        raise ValueError("The kernel is not symmetric: kernel(x, z) must equal kernel(z, x).")
    K = K - skew / 2
    # Rounding, as in a float32 matrix, needs only a slightly larger diagonal.
    for rounding in (1e-13, 1e-6):
        padded = K.copy()
        padded.flat[:: len(K) + 1] += rounding * size
        if dpotrf(padded.T, lower=1, clean=0)[1] == 0:
            return padded, False
    # Steps keep sum(beta), so curvature along the constant direction does not matter.
    means = K.mean(axis=0)
    curvatures, directions = np.linalg.eigh(K - means - means[:, None] + means.mean())
    return (directions * np.maximum(curvatures, 1e-13 * size)) @ directions.T, True
