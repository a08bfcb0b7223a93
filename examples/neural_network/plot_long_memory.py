"""
Why an LSTM remembers
=====================

Each sequence is 50 coin flips, and its class is the first of them. To learn that, a network must
carry one bit through 49 steps of noise, and the gradient must travel all the way back.
"""

import matplotlib.pyplot as plt
import numpy as np

from skedu.neural_network import LSTMClassifier, RNNClassifier

X = np.random.default_rng(0).choice([-1.0, 1.0], (700, 50, 1))
y = X[:, 0, 0] > 0
X_train, y_train, X_test, y_test = X[:500], y[:500], X[500:], y[500:]

# %%
# The plain network's gradient shrinks by a factor at every step back, so nothing tells it that the
# first flip matters. The LSTM's gradient runs along its cells and arrives.

figure, (flow, learning) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
for name, network in [("plain RNN", RNNClassifier), ("LSTM", LSTMClassifier)]:
    model = network(hidden_size=32, random_state=0)
    model.partial_fit(X_train, y_train, classes=[False, True])
    flow.semilogy(np.arange(1, 51), model.gradient_flow(X_test, y_test).mean(axis=0), label=name)

    accuracy = [model.partial_fit(X_train, y_train).score(X_test, y_test) for _ in range(29)]
    learning.plot(np.arange(2, 31), accuracy, label=name)

flow.set(title="Gradient after one epoch", xlabel="step", ylabel="norm of dL/dh")
learning.set(title="Accuracy on new sequences", xlabel="epoch")
flow.legend()
plt.show()
