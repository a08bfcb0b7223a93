r"""
Stacked linear layers stay linear
=================================

:math:`(x W_1 + b_1) W_2 + b_2 = x (W_1 W_2) + (b_1 W_2 + b_2)`: without an activation between them,
any number of layers is one layer. The same network can bend only once it has one. ReLU units give
it corners, and tanh units curves.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons

from skedu import plot
from skedu.neural_network import MLPClassifier

X, y = make_moons(200, noise=0.15, random_state=0)
shared = {"alpha": 0.05, "learning_rate_init": 0.01, "max_iter": 1000, "random_state": 0}
models = {name: MLPClassifier((8, 8, 8), name, **shared) for name in ("identity", "relu", "tanh")}

fig, axes = plt.subplots(1, 3, figsize=(10.5, 3.5), layout="constrained")
for ax, (name, model) in zip(axes, models.items(), strict=True):
    plot.decision_boundary(model.fit(X, y), X, y, legend=False, ax=ax)
    ax.set_title(f"three {name} layers: {model.score(X, y):.0%}")
    ax.label_outer()
plt.show()

# %%
# Multiplied out, the linear network's weights are those of a single unit, with the same scores:
linear = models["identity"]
w, b = np.eye(2), np.zeros(2)
for weights, bias in zip(linear.coefs_, linear.intercepts_, strict=True):
    w, b = w @ weights, b @ weights + bias
print(f"{sum(weights.size for weights in linear.coefs_)} weights act as {w.ravel().round(2)}")
print("same scores:", np.allclose(X @ w + b, linear.layer_outputs(X)["dense_4"]))
