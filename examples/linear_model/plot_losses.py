r"""
Loss functions
==============

A loss says what each error costs. The squared error grows fastest, so one outlier can drag a fit
far. For classes :math:`y = \pm 1` and a score :math:`z`, each loss is a slope down which descent
can go, in place of the flat steps of counting mistakes.
"""

import matplotlib.pyplot as plt
import numpy as np

from skedu import losses, plot

z = np.linspace(-3, 3, 301)
for_numbers = {
    "squared error": losses.SquaredError(),
    "absolute error": losses.AbsoluteError(),
    "Huber": losses.Huber(1.0),
    "outside a tube (SVR)": losses.EpsilonInsensitive(1.0),
}
for_classes = {
    "log loss (logistic regression)": losses.LogLoss(),
    "hinge (SVM)": losses.Hinge(),
    "perceptron": losses.Hinge(margin=0.0),
    "exponential (AdaBoost)": losses.Exponential(),
}

fig, (left, right) = plt.subplots(1, 2, figsize=(9.5, 3.9), sharey=True, layout="constrained")
right.plot(z, z < 0, "--", color="0.3", label="a mistake")
for ax, family, y in [(left, for_numbers, 0.0), (right, for_classes, 1.0)]:
    for (name, loss), color in zip(family.items(), plot.PALETTE, strict=False):
        ax.plot(z, loss.value(y, z), color=color, label=name)
    ax.legend(fontsize="small")
left.set(title="Regression", xlabel="prediction minus target", ylabel="loss", ylim=(-0.1, 4))
right.set(title="Classification", xlabel="y z: positive on the right side")
plt.show()
