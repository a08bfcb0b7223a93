r"""
Four kinds of descent
=====================

Each kind steps against a gradient, :math:`w \leftarrow w - \eta\, \partial E / \partial w`, and
they differ only in the rows that a step looks at. Here each makes six passes over the same 24 rows
at the same rate, and every dot is a step.

Batch descent goes straight downhill, but takes one step a pass. Single rows give 24 cheap steps a
pass and get there first, yet never settle: in a fixed order they go round the same loop, and in a
random order they jitter. Mini-batches lie in between.
"""

import matplotlib.pyplot as plt
import numpy as np

from skedu import plot
from skedu.linear_model import SGDRegressor

rng = np.random.default_rng(2)
X = rng.normal(0.6, 1.2, (24, 1))
y = 2 * X[:, 0] + 3 + rng.normal(0, 0.9, 24)

kinds = {
    "batch: all 24 rows a step": {"batch_size": None},
    "mini-batch: 6 random rows": {"batch_size": 6},
    "incremental: 1 row, in order": {"batch_size": 1, "shuffle": False},
    "stochastic: 1 random row": {"batch_size": 1},
}
shared = {"eta0": 0.1, "learning_rate": "constant", "penalty": None, "max_iter": 6, "tol": None}

fig, axes = plt.subplots(2, 2, figsize=(9.5, 7), sharex=True, sharey=True, layout="constrained")
for ax, (title, kind) in zip(axes.flat, kinds.items(), strict=True):
    model = SGDRegressor(**shared, **kind, random_state=0)
    plot.descent_path(model, X, y, every_step=True, limits=[(-0.3, 3.7), (-0.3, 4.2)], ax=ax)
    ax.set(title=title, xlabel="slope")
    ax.label_outer()
plt.show()
