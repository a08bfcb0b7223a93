"""
Hard and soft margins
=====================

A hard margin lets no row inside, so a single stray row can squeeze it. A soft margin pays C for
each unit of slack: the lower the price, the wider the margin and the more support vectors. Removing
any row without a ring would change nothing.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_blobs

from skedu import plot
from skedu.svm import SVC

X, y = make_blobs(40, centers=[[-2, -1], [2, 1]], cluster_std=0.8, random_state=0)
X, y = np.vstack([X, [0.2, 1.2]]), np.append(y, 0)

fig, axes = plt.subplots(1, 3, figsize=(10.5, 3.8), sharey=True, layout="constrained")
for ax, C in zip(axes, [np.inf, 1, 0.05], strict=True):
    model = SVC(kernel="linear", C=C).fit(X, y)
    plot.decision_boundary(model, X, y, legend=np.isinf(C), ax=ax)
    ax.set_title(
        f"{'hard' if np.isinf(C) else 'soft'}: C = {C}\n"
        f"margin {model.margin_[0]:.2f}, total slack {model.slack(X, y).sum():.1f}"
    )
    ax.label_outer()
plt.show()
