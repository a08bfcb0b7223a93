r"""
The learning rate
=================

Too low a rate :math:`\eta` crawls. Too high a rate overshoots the floor of the valley and zigzags
across it, and a higher one still would climb out: skedu then raises an error that names `eta0`.
Without an `eta0`, skedu finds a rate that suits the data.
"""

import matplotlib.pyplot as plt
import numpy as np

from skedu import plot
from skedu.linear_model import SGDRegressor

rng = np.random.default_rng(0)
X = rng.normal(0, [1, 2.5], (200, 2))
y = X @ [3, 1] + rng.normal(0, 0.3, 200)

shared = {"learning_rate": "constant", "batch_size": None, "max_iter": 20, "tol": None}
models = {f"eta0 = {eta0}": SGDRegressor(eta0=eta0, **shared) for eta0 in (0.02, 0.15, 0.31)}

fig, (left, right) = plt.subplots(1, 2, figsize=(9.5, 4), layout="constrained")
plot.descent_path(models, X, y, ax=left)
plot.history({label: model.fit(X, y) for label, model in models.items()}, ax=right)
plt.show()
