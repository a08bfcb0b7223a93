"""
How many neighbours?
====================

One neighbour follows every stray point, and very many blur the shape of the classes. The lines join
one query to the rows that vote on it. Each title gives the leave-one-out accuracy.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import make_moons

from skedu import plot
from skedu.neighbors import KNeighborsClassifier

X, y = make_moons(200, noise=0.3, random_state=0)

fig, axes = plt.subplots(1, 3, figsize=(10.5, 3.6), sharey=True, layout="constrained")
for ax, k in zip(axes, [1, 15, 120], strict=True):
    model = KNeighborsClassifier(k).fit(X, y)
    plot.decision_boundary(model, X, y, query=[-0.3, -0.2], legend=k == 1, ax=ax)
    ax.set_title(f"k = {k}: {model.score(None, y):.1%}")
    ax.label_outer()
plt.show()
