r"""
One machine, many kernels
=========================

The dual sees the rows only through :math:`K(x_i, x_j)`, so changing the kernel changes the shapes
that a boundary can take. `gamma` sets how far one row's influence reaches: at 50, the boundary hugs
the rows and nearly all are support vectors. `LinearSVC` solves the primal, which is the faster way
to a straight boundary on large data.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import make_moons

from skedu import plot
from skedu.svm import SVC, LinearSVC

X, y = make_moons(100, noise=0.2, random_state=0)
X_new, y_new = make_moons(2000, noise=0.2, random_state=1)
models = {
    "LinearSVC": LinearSVC(C=10),
    "linear": SVC(kernel="linear", C=10),
    "polynomial, degree 3": SVC(kernel="poly", degree=3, gamma=1, coef0=1, C=10),
    "exponential": SVC(kernel="exponential", gamma=1, C=10),
    "RBF, gamma = 1": SVC(gamma=1, C=10),
    "RBF, gamma = 50": SVC(gamma=50, C=10),
}

fig, axes = plt.subplots(2, 3, figsize=(10.5, 6.6), layout="constrained")
for ax, (name, model) in zip(axes.flat, models.items(), strict=True):
    plot.decision_boundary(model.fit(X, y), X, y, legend=False, ax=ax)
    ax.set_title(f"{name}\n{model.score(X_new, y_new):.0%} right on new rows")
    ax.label_outer()
plt.show()
