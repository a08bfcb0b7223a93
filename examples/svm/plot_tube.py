"""
Regression within a tube
========================

`SVR` looks for the flattest function that keeps the rows within `epsilon` of it. Errors inside the
tube are free, so only the rows on or outside it are support vectors. A wider tube needs fewer.
"""

import matplotlib.pyplot as plt
import numpy as np

from skedu import plot
from skedu.svm import SVR

rng = np.random.default_rng(0)
X = rng.uniform(0, 7, (60, 1))
y = np.sin(X[:, 0]) + rng.normal(0, 0.2, 60)

fig, axes = plt.subplots(1, 2, figsize=(9.5, 3.8), sharey=True, layout="constrained")
for ax, epsilon in zip(axes, [0.15, 0.45], strict=True):
    model = SVR(C=10, epsilon=epsilon).fit(X, y)
    plot.decision_boundary(model, X, y, ax=ax)
    ax.set(title=f"epsilon = {epsilon}: {len(model.support_)} support vectors", xlabel="x")
    ax.label_outer()
plt.show()
