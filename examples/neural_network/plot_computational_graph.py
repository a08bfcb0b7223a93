r"""
Backpropagation, node by node
=============================

For :math:`z = w x + b`, :math:`y = \sigma(z)` and :math:`L = (y - t)^2 / 2`, the forward pass
computes each value from left to right. The backward pass applies the chain rule from right to left,
and each derivative reuses the one before:

.. math::

   \frac{\partial L}{\partial y} = y - t, \qquad
   \frac{\partial L}{\partial z} = \frac{\partial L}{\partial y}\, y (1 - y),

.. math::

   \frac{\partial L}{\partial w} = \frac{\partial L}{\partial z}\, x, \qquad
   \frac{\partial L}{\partial b} = \frac{\partial L}{\partial z}.
"""

import matplotlib.pyplot as plt

from skedu import plot
from skedu.activations import sigmoid
from skedu.neural_network import MLPClassifier
from skedu.neural_network.layers import Activation, Dense, Sequential

x, w, b, t = 2.0, 0.8, -0.6, 0.0
plot.backpropagation(Sequential([Dense([[w]], [b]), Activation("sigmoid")]), [[x]], [t])


# %%
# Nudging the weight gives the same derivative, at the price of a forward pass for every weight:
def loss(w):
    return (sigmoid(w * x + b) - t) ** 2 / 2


print(f"dL/dw = {(loss(w + 1e-6) - loss(w - 1e-6)) / 2e-6:.3f}")

# %%
# A fitted network is the same graph with arrays in its nodes. This one has learnt XOR, but not
# perfectly, so some gradient remains.
X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
model = MLPClassifier((3,), "tanh", solver="lbfgs", alpha=0.01, random_state=1).fit(X, y)
plot.backpropagation(model, X, y, row=1)
plt.show()
