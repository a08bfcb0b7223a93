"""
A forest averages its trees' mistakes away
==========================================

Each tree of a random forest sees its own sample of the rows, and at each split a random few of the
features. So each over-fits in its own way, and their average is smoother than any of them. Bagging
varies only the rows. Extra trees also draw their thresholds at random.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import make_moons

from skedu import plot
from skedu.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier

X, y = make_moons(200, noise=0.3, random_state=0)
X_new, y_new = make_moons(5000, noise=0.3, random_state=1)
forest = RandomForestClassifier(criterion=["gini", "entropy"], random_state=0).fit(X, y)
models = {f"the forest's tree {k + 1}": forest.estimators_[k] for k in range(3)} | {
    "random forest of 100": forest,
    "100 bagged trees": BaggingClassifier(n_estimators=100, random_state=0).fit(X, y),
    "100 extra trees": ExtraTreesClassifier(random_state=0).fit(X, y),
}

fig, axes = plt.subplots(2, 3, figsize=(10.5, 6.6), layout="constrained")
for ax, (name, model) in zip(axes.flat, models.items(), strict=True):
    plot.decision_boundary(model, X, y, probability=True, legend=False, ax=ax)
    ax.set_title(f"{name}\n{model.score(X_new, y_new):.0%} right on new rows")
    ax.label_outer()
plt.show()
