r"""
Over-fitting, and a penalty on the weights
==========================================

A polynomial of degree 12 can pass close to 15 noisy points, but only with huge weights that cancel
each other. `Ridge` adds :math:`\alpha \|w\|^2` to the squared error, which trades a little bias
for much less variance. Too large a penalty flattens the signal too.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from skedu import plot
from skedu.linear_model import Ridge

rng = np.random.default_rng(1)
X = np.linspace(-1, 1, 15)[:, None]
y = np.sin(3 * X[:, 0]) + rng.normal(0, 0.25, 15)
x = np.linspace(-1, 1, 200)

fig, axes = plt.subplots(1, 3, figsize=(10, 3.5), sharey=True, layout="constrained")
for ax, alpha in zip(axes, [0, 0.01, 10], strict=True):
    model = make_pipeline(PolynomialFeatures(12, include_bias=False), Ridge(alpha)).fit(X, y)
    ax.plot(x, np.sin(3 * x), "--", color=plot.PALETTE[1], label="truth")
    plot.decision_boundary(model, X, y, legend=alpha == 10, ax=ax)
    title = f"alpha = {alpha}\nlargest weight {np.abs(model[-1].coef_).max():.1f}"
    ax.set(title=title, xlabel="x", ylabel="y", ylim=(-2, 2))
    ax.label_outer()
plt.show()
