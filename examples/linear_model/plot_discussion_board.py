r"""
The discussion board: a squashed linear function
================================================

Will a user read an article? Poole and Mackworth's 18 examples say whether each was short, started a
new thread, had a known author and was seen at home. Incremental descent on the squared error of a
sigmoid, for 3,000 passes at a rate of 0.05, finds the lecture's

.. math:: \mathrm{sigmoid}(-8 + 7\,\mathit{Short} + 3\,\mathit{New} + 3\,\mathit{Known}).

An article is read if it is short and also new or by a known author: only those sums pass zero.
"""

import matplotlib.pyplot as plt
import numpy as np

from skedu import plot
from skedu.activations import sigmoid
from skedu.datasets import load_discussion_board
from skedu.linear_model import SquashedLinearClassifier

X, y = load_discussion_board(return_X_y=True, as_frame=True)
model = SquashedLinearClassifier(eta0=0.05, max_iter=3000, tol=None, shuffle=False).fit(X, y)

fig, (left, middle, right) = plt.subplots(1, 3, figsize=(11, 3.6), layout="constrained")
plot.history(model, ax=left).set(title="The error falls", xlabel="pass")

bars = middle.bar(["constant", *X], np.append(model.intercept_, model.coef_), color=plot.PALETTE[0])
middle.bar_label(bars, fmt="%.2f", padding=2)
middle.axhline(0, color="black", linewidth=0.8)
middle.set(title="The weights", ylim=(-10, 9))

z = np.linspace(-9, 7, 200)
right.plot(z, sigmoid(z), color="0.15")
for k, (name, marker) in enumerate([("skips", "o"), ("reads", "s")]):
    sums = model.decision_function(X[y == k])
    right.plot(sums, np.full(len(sums), k), marker, color=plot.PALETTE[k], alpha=0.7, label=name)
right.set(title="The 18 articles", xlabel="weighted sum", ylabel="Reads")
right.legend()
plt.show()
