"""
AdaBoost attends to its mistakes
================================

Each learner is a tree with a single split. The rows that it gets wrong gain weight, drawn here as
area, so the next learner looks at them first. No one split is any good, and some leave the same
class on both sides, but their weighted vote boxes in the inner ring.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import make_circles

from skedu import plot
from skedu.ensemble import AdaBoostClassifier

X, y = make_circles(70, noise=0.15, factor=0.45, random_state=0)
model = AdaBoostClassifier(n_estimators=40, random_state=0).fit(X, y)

fig, axes = plt.subplots(2, 3, figsize=(10, 6.4), layout="constrained")
for k, ax in enumerate(axes.flat[:5]):
    plot.boosting_weights(model, X, y, k, legend=False, ax=ax)
plot.decision_boundary(model, X, y, legend=False, ax=axes[1, 2]).set_title("the vote of all 40")
for ax in axes.flat:
    ax.label_outer()
plt.show()
