"""
A cascade rejects the clear negatives first
===========================================

The first stage keeps almost every positive, at the price of many false ones, and throws the clear
negatives out. Each later stage learns from the survivors alone, which crowd around the boundary.
So precision rises while recall hardly falls. Here each stage is a tree of depth 2.
"""

import matplotlib.pyplot as plt
import numpy as np

from skedu import plot
from skedu.ensemble import CascadeClassifier
from skedu.tree import DecisionTreeClassifier

X, X_new = np.random.default_rng(0).uniform(-3, 3, (2, 2500, 2))
y, y_new = (np.where(np.hypot(*rows.T) < 1.2, "target", "other") for rows in (X, X_new))
stage = DecisionTreeClassifier(max_depth=2)
model = CascadeClassifier(stage, n_stages=4, pos_label="target", random_state=0).fit(X, y)

colors = np.where(y_new == "target", plot.PALETTE[1], plot.PALETTE[0])
fig, axes = plt.subplots(1, model.n_stages_, figsize=(10.5, 3), layout="constrained")
for k, (ax, labels) in enumerate(zip(axes, model.staged_predict(X_new), strict=True), start=1):
    ax.scatter(*X_new.T, s=4, c=np.where(labels == "target", colors, "#E4E4E4"))
    ax.set(title=f"survivors of stage {k}", aspect="equal", xticks=[], yticks=[])

# %%
# The same, counted on new rows:
plot.cascade_stages(model, X_new, y_new)
plt.show()
