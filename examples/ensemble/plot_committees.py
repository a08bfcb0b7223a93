"""
Voting and stacking
===================

An ensemble's members need not be alike. Voting averages their probabilities, so a poor member drags
it down. Stacking trains one more model on their held-out predictions, which learns whom to trust.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import make_moons

from skedu import plot
from skedu.ensemble import StackingClassifier, VotingClassifier
from skedu.linear_model import LogisticRegression
from skedu.neighbors import KNeighborsClassifier
from skedu.tree import DecisionTreeClassifier

X, y = make_moons(200, noise=0.3, random_state=0)
X_new, y_new = make_moons(5000, noise=0.3, random_state=1)
members = {
    "a line": LogisticRegression(),
    "a stump": DecisionTreeClassifier(max_depth=1),
    "9 neighbours": KNeighborsClassifier(9),
}
committees = {
    "voting": VotingClassifier(list(members.items()), voting="soft"),
    "stacking": StackingClassifier(list(members.items())),
}

fig, axes = plt.subplot_mosaic("aabbcc;.ddee.", figsize=(10.5, 6.4), layout="constrained")
for ax, (name, model) in zip(axes.values(), (members | committees).items(), strict=True):
    plot.decision_boundary(model.fit(X, y), X, y, probability=True, legend=False, ax=ax)
    ax.set_title(f"{name}: {model.score(X_new, y_new):.0%} on new rows")
plt.show()
