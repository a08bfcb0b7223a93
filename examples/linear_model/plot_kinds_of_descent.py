"""
Four kinds of gradient descent
==============================

All four follow the gradient of the squared error at the same rate. They differ in how many rows a
step looks at, and in which order. Small batches take more steps in a pass, so they arrive sooner,
but at a constant rate their noise keeps them from settling at the optimum.
"""

import matplotlib.pyplot as plt
import numpy as np

from skedu.linear_model import LinearRegression, SGDRegressor

rng = np.random.default_rng(0)
X = rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], size=200)
y = X @ [3, -1] + rng.normal(size=200)
best = LinearRegression().fit(X, y)
least_loss = np.mean((y - best.predict(X)) ** 2) / 2

kinds = {
    "batch": {"batch_size": None},
    "mini-batch of 20": {"batch_size": 20},
    "incremental": {"shuffle": False},
    "stochastic": {},
}
figure, (plane, curve) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
for name, options in kinds.items():
    model = SGDRegressor(
        eta0=0.05, learning_rate="constant", penalty=None, random_state=0, **options
    )
    path, excess = [np.zeros(2)], []
    for _ in range(60):
        path.append(model.partial_fit(X, y).coef_)  # one pass
        excess.append(np.mean((y - model.predict(X)) ** 2) / 2 - least_loss)
    plane.plot(*np.transpose(path), ".-", markersize=4, linewidth=0.8)
    curve.semilogy(range(1, 61), excess, label=name)

plane.plot(*best.coef_, "k*", markersize=12, label="least squares")
plane.set(xlabel="$w_1$", ylabel="$w_2$", title="The weights after each pass")
curve.set(xlabel="pass", ylabel="loss above the optimum", title="How close each one gets")
figure.legend(loc="outside lower center", ncols=5)
plt.show()
