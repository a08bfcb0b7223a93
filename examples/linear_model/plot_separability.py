"""
AND, OR and XOR
===============

One threshold unit draws one straight line. That is enough for AND and OR, where the perceptron's
mistakes come to an end. No line separates XOR, so there its corrections cancel for ever. A hidden
layer or a kernel can bend the boundary.
"""

import matplotlib.pyplot as plt
import numpy as np

from skedu import plot
from skedu.linear_model import Perceptron
from skedu.neural_network import MLPClassifier
from skedu.svm import SVC

X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
a, b = X.T
tables = {"AND": a & b, "OR": a | b, "XOR": a ^ b}
disc = {"boxstyle": "circle", "facecolor": "white"}


def show(model, name, ax, title):
    plot.decision_boundary(model, X, tables[name], legend=False, ax=ax)
    for point, value in zip(X, tables[name], strict=True):
        ax.text(*point, value, ha="center", va="center", bbox=disc, zorder=5)
    ax.set(xlabel="a", ylabel="b", xticks=[0, 1], yticks=[0, 1], aspect="equal")
    ax.set_title(f"{title}: {model.score(X, tables[name]) * 4:.0f} of 4 right")


fig, axes = plt.subplots(2, 3, figsize=(9.5, 6.2), layout="constrained")
units = {name: Perceptron(max_iter=15, tol=None).fit(X, y) for name, y in tables.items()}
for ax, name in zip(axes[0], tables, strict=True):
    show(units[name], name, ax, f"{name}, one unit")
plot.history(units, "mistakes", ax=axes[1, 0]).set(title="One unit's mistakes", xlabel="pass")

network = MLPClassifier((4,), "tanh", solver="lbfgs", random_state=0)
show(network.fit(X, tables["XOR"]), "XOR", axes[1, 1], "XOR, hidden layer")
kernel = SVC(kernel="poly", degree=2, coef0=1, C=np.inf)
show(kernel.fit(X, tables["XOR"]), "XOR", axes[1, 2], "XOR, kernel")
plt.show()
