r"""
Lifting an ellipse into a plane
===============================

No line separates the inside of an ellipse from the outside. But after the lift
:math:`\phi(x) = (x_1^2, \sqrt2\, x_1 x_2, x_2^2)`, the ellipse :math:`x_1^2/a^2 + x_2^2/b^2 = 1`
is the plane :math:`z_1/a^2 + z_3/b^2 = 1`.
"""

import matplotlib.pyplot as plt
import numpy as np

from skedu import plot
from skedu.kernels import PolynomialKernelMap
from skedu.svm import SVC

X = np.random.default_rng(0).uniform(-1.5, 1.5, (260, 2))
radius = np.hypot(X[:, 0] / 1.2, X[:, 1] / 0.8)
clear = np.abs(radius - 1) > 0.15
X, y = X[clear], np.where(radius[clear] < 1, "inside", "outside")
model = SVC(kernel="poly", degree=2, gamma=1, C=np.inf).fit(X, y)

fig = plt.figure(figsize=(10, 4.6), layout="constrained")
flat = plot.decision_boundary(model, X, y, legend=False, ax=fig.add_subplot(1, 2, 1))
flat.set(title="An ellipse", xlabel="$x_1$", ylabel="$x_2$")
lifted = plot.kernel_lift(model, X, y, ax=fig.add_subplot(1, 2, 2, projection="3d"))
lifted.set(title="A plane", xlabel="$x_1^2$", ylabel=r"$\sqrt{2} x_1 x_2$", zlabel="$x_2^2$")
plt.show()

# %%
# The trick is that the machine never lifts anything. It needs only dot products, and
# :math:`\phi(x) \cdot \phi(w) = (x \cdot w)^2` can be computed in the old space:
x, w = np.array([1.0, 2.0]), np.array([3.0, 4.0])
phi_x, phi_w = PolynomialKernelMap().fit_transform([x, w])
print(f"lifted: {phi_x @ phi_w:.1f}, kernel: {(x @ w) ** 2:.1f}")
