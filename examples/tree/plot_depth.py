"""
Boxes within boxes
==================

Each question compares one feature with a threshold, so a tree cuts the space into boxes and
predicts one class, or one number, in each. Left to grow, it gives every stray row a box of its own,
and does worse on new rows.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons

from skedu import plot
from skedu.tree import DecisionTreeClassifier, DecisionTreeRegressor

X, y = make_moons(200, noise=0.35, random_state=0)
X_new, y_new = make_moons(2000, noise=0.35, random_state=1)
rng = np.random.default_rng(0)
x = rng.uniform(0, 6, (70, 1))
wave = np.sin(x[:, 0]) + rng.normal(0, 0.25, 70)

fig, axes = plt.subplots(2, 3, figsize=(10.5, 6.2), sharey="row", layout="constrained")
for (top, bottom), depth in zip(axes.T, [1, 3, None], strict=True):
    model = DecisionTreeClassifier(max_depth=depth, random_state=0).fit(X, y)
    plot.decision_boundary(model, X, y, legend=False, ax=top)
    scores = f"training {model.score(X, y):.0%}, new rows {model.score(X_new, y_new):.0%}"
    top.set_title(f"max_depth = {depth}\n{scores}")
    steps = DecisionTreeRegressor(max_depth=depth).fit(x, wave)
    plot.decision_boundary(steps, x, wave, resolution=1000, legend=False, ax=bottom)
plt.show()
