"""
Watch a network learn
=====================

One call films a fit. The boundary first finds the best straight line, and then the hidden units
bend it. Any iterative model, tree or ensemble can take the network's place.

In a notebook, the animation plays as the last line of a cell, and ``animation.save("fit.gif")``
writes it to a file.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import make_moons

from skedu import plot
from skedu.neural_network import MLPClassifier

X, y = make_moons(200, noise=0.15, random_state=0)
model = MLPClassifier((16,), "tanh", learning_rate_init=0.01, batch_size=20, tol=0.001)
model.set_params(n_iter_no_change=30, random_state=0)
animation = plot.animate_fit(model, X, y)
plt.show()
