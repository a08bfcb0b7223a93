"""
How many neighbours?
====================

One neighbour follows every stray point, and very many blur the shape of the classes. The lines join
one query to the rows that vote on it. Each title gives the leave-one-out accuracy.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import make_moons
from sklearn.inspection import DecisionBoundaryDisplay

from skedu.neighbors import KNeighborsClassifier

X, y = make_moons(200, noise=0.3, random_state=0)
query = [0.1, 0.3]

fig, axes = plt.subplots(1, 3, figsize=(11, 3.6), sharey=True, layout="constrained")
for ax, k in zip(axes, [1, 15, 120], strict=True):
    model = KNeighborsClassifier(k).fit(X, y)
    DecisionBoundaryDisplay.from_estimator(
        model, X, grid_resolution=200, eps=0.3, ax=ax, cmap="PuOr", alpha=0.35, vmin=0, vmax=1
    )
    for row in model.kneighbors([query], return_distance=False)[0]:
        ax.plot(*zip(query, X[row], strict=True), color="black", linewidth=0.4)
    ax.scatter(*X.T, c=y, cmap="PuOr", vmin=-0.2, vmax=1.2, s=16, edgecolors="white", zorder=2)
    ax.scatter(*query, marker="*", s=120, color="black", zorder=3)
    ax.set_title(f"k = {k}: {model.score(None, y):.1%}")
plt.show()
