"""
Which functions are kernels?
============================

By Mercer's theorem, a function is a dot product in some lifted space if its matrix on any rows is
symmetric and has no negative eigenvalue. `check_mercer` tests that on given rows. The sigmoid
"kernel" looks like the others, but fails.
"""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np

from skedu import kernels, plot

X = np.linspace(-2, 2, 20)[:, None]
candidates = {
    "polynomial": partial(kernels.polynomial_kernel, degree=2, gamma=1, coef0=1),
    "RBF": partial(kernels.rbf_kernel, gamma=1),
    "sigmoid": partial(kernels.sigmoid_kernel, gamma=1, coef0=-1),
}

fig, axes = plt.subplots(2, 3, figsize=(9.5, 5.4), height_ratios=[3, 2], layout="constrained")
for (top, bottom), (name, kernel) in zip(axes.T, candidates.items(), strict=True):
    matrix = kernel(X, X)
    fig.colorbar(top.imshow(matrix, "cividis", extent=(-2, 2, -2, 2), origin="lower"), shrink=0.8)
    verdict = "passes" if kernels.check_mercer(kernel, X) else "fails"
    top.set(title=f"{name}: {verdict}", xlabel="x", ylabel="z")
    eigenvalues = np.linalg.eigvalsh(matrix)[::-1]
    colors = np.where(eigenvalues > -1e-9, plot.PALETTE[0], plot.PALETTE[5])
    bottom.bar(range(20), eigenvalues, color=colors)
    bottom.axhline(0, color="black", linewidth=0.8)
    bottom.set(xlabel="from largest to smallest", ylabel="eigenvalue", xticks=[])
plt.show()
