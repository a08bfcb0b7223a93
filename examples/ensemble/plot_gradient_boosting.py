"""
Gradient boosting fits what is left
===================================

The model starts as a constant. Each round fits a small tree to the residuals, which for the squared
error are the loss's negative gradient, and adds a share of it. This is gradient descent in which
each step is a tree.
"""

import matplotlib.pyplot as plt
import numpy as np

from skedu import plot
from skedu.ensemble import GradientBoostingRegressor

rng = np.random.default_rng(0)
X = rng.uniform(0, 7, (120, 1))
y = X[:, 0] * np.sin(X[:, 0]) + rng.normal(0, 0.5, 120)
model = GradientBoostingRegressor(n_estimators=40, max_depth=2, learning_rate=0.3).fit(X, y)

x = np.linspace(0, 7, 700)[:, None]
at_rows, on_line = list(model.staged_predict(X)), list(model.staged_predict(x))
fig, axes = plt.subplots(2, 3, figsize=(10, 5.4), sharex=True, sharey=True, layout="constrained")
for (top, bottom), n in zip(axes.T, [1, 4, 20], strict=True):
    top.plot(X, y, ".", color=plot.PALETTE[0])
    top.plot(x, on_line[n - 1], color="0.15")
    top.set_title(f"the model after round {n}")
    bottom.plot(X, y - at_rows[n - 1], ".", color=plot.PALETTE[1])
    bottom.plot(x, (on_line[n] - on_line[n - 1]) / model.learning_rate, color="0.15")
    bottom.set(title="what is left, and the next tree", xlabel="x")
axes[0, 0].set_ylabel("y")
axes[1, 0].set_ylabel("residual")
plt.show()
