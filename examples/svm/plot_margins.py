"""
Hard and soft margins
=====================

A hard margin lets no row inside, so a single stray row can squeeze it. A soft margin pays C for
each unit of slack: the lower the price, the wider the margin and the more support vectors (ringed).
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_blobs
from sklearn.inspection import DecisionBoundaryDisplay

from skedu.svm import SVC

X, y = make_blobs(40, centers=[[-2, -1], [2, 1]], cluster_std=0.8, random_state=0)
X, y = np.vstack([X, [0.2, 1.2]]), np.append(y, 0)

figure, axes = plt.subplots(1, 3, figsize=(10, 3.2), sharey=True, layout="constrained")
for ax, C in zip(axes, [np.inf, 1, 0.05], strict=True):
    model = SVC(kernel="linear", C=C).fit(X, y)
    DecisionBoundaryDisplay.from_estimator(
        model,
        X,
        ax=ax,
        plot_method="contour",
        levels=[-1, 0, 1],
        colors="k",
        linestyles=[":", "-", ":"],
    )
    ax.scatter(*X.T, c=np.where(y, "#E69F00", "#0072B2"))
    ax.scatter(*model.support_vectors_.T, s=120, facecolors="none", edgecolors="k")
    ax.set_title(f"C = {C}: margin {model.margin_[0]:.2f}, slack {model.slack(X, y).sum():.1f}")
plt.show()
