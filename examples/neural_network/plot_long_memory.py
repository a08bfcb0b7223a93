"""
The vanishing gradient
======================

The label is the sign of a sequence's first number, and 59 steps of noise follow it. To learn that,
a gradient has to travel back through every step. In a plain recurrent network each step multiplies
it by the same weights and by the slope of tanh, so it fades to nothing. An LSTM's cell carries it
along, as far as the forget gates stay open.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skedu import plot
from skedu.neural_network import LSTMClassifier, RNNClassifier

warnings.simplefilter("ignore", ConvergenceWarning)  # both networks get a fixed budget

X = np.random.default_rng(0).normal(size=(1500, 60, 1))
X[:, 0] = np.sign(X[:, 0])
y = X[:, 0, 0] > 0
new = {"X_val": X[1000:], "y_val": y[1000:]}
models = {
    name: network(16, max_iter=30, random_state=0).fit(X[:1000], y[:1000], **new)
    for name, network in {"RNN": RNNClassifier, "LSTM": LSTMClassifier}.items()
}

fig, (left, right) = plt.subplots(1, 2, figsize=(10, 3.9), layout="constrained")
plot.gradient_flow(models, X[1000:], y[1000:], ax=left).set_title("What reaches each step")
plot.history(models, "validation_score", ax=right)
right.set(title="Only the LSTM learns", xlabel="epoch", ylabel="accuracy on new sequences")
plt.show()
