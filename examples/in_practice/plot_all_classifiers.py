"""
Every classifier on one problem
===============================

Each kind of model has its own bias: lines, ellipses, boxes or smooth curves. The titles give the
accuracy on new rows. Two features are too few for the models of words, images and sequences to show
what they are for, so they are compared on handwritten digits below, with all of the others.
"""

import warnings

import matplotlib.pyplot as plt
from sklearn.base import clone
from sklearn.datasets import load_digits, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.multiclass import OneVsRestClassifier

from skedu import ensemble, linear_model, naive_bayes, neighbors, neural_network, plot, svm, tree

warnings.simplefilter("ignore", ConvergenceWarning)  # nothing is tuned here

members = [("line", linear_model.LogisticRegression()), ("near", neighbors.KNeighborsClassifier())]
models = [
    linear_model.Perceptron(),
    linear_model.SquashedLinearClassifier(random_state=0),
    linear_model.SGDClassifier(random_state=0),
    linear_model.LogisticRegression(),
    svm.LinearSVC(),
    svm.SVC(),
    naive_bayes.GaussianNB(),
    neighbors.KNeighborsClassifier(),
    neural_network.MLPClassifier(learning_rate_init=0.01, random_state=0),
    tree.DecisionTreeClassifier(random_state=0),
    ensemble.BaggingClassifier(random_state=0),
    ensemble.RandomForestClassifier(random_state=0),
    ensemble.ExtraTreesClassifier(random_state=0),
    ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(max_depth=3), random_state=0),
    ensemble.GradientBoostingClassifier(random_state=0),
    ensemble.CascadeClassifier(min_recall=0.95, random_state=0),
    ensemble.VotingClassifier(members, voting="soft"),
    ensemble.StackingClassifier(members),
]


def name(model):
    return type(model).__name__.removesuffix("Classifier")


X, y = make_moons(200, noise=0.25, random_state=0)
X_new, y_new = make_moons(5000, noise=0.25, random_state=1)
fig, axes = plt.subplots(3, 6, figsize=(12, 6.4), layout="constrained")
for ax, model in zip(axes.flat, models, strict=True):
    plot.decision_boundary(model.fit(X, y), X, y, resolution=150, legend=False, ax=ax)
    ax.set(xlabel="", ylabel="", xticks=[], yticks=[])
    ax.set_title(f"{name(model)} {model.score(X_new, y_new):.0%}", fontsize=11)

# %%
# The digits, by E. Alpaydin and C. Kaynak, are 8 x 8 pixels. The recurrent networks read them a
# line at a time. One split of a small data set cannot rank models that are a point or two apart.
models += [
    naive_bayes.MultinomialNB(),
    naive_bayes.BernoulliNB(),
    naive_bayes.CategoricalNB(),
    naive_bayes.MixedNB(),
    neural_network.CNNClassifier(random_state=0),
    neural_network.RNNClassifier(n_channels=8, max_iter=40, random_state=0),
    neural_network.LSTMClassifier(n_channels=8, max_iter=40, random_state=0),
]
X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
scores = {}
for model in models:
    is_binary = isinstance(model, ensemble.CascadeClassifier)
    fitted = (OneVsRestClassifier(model) if is_binary else clone(model)).fit(X, y)
    scores[name(model)] = fitted.score(X_test, y_test)

ranked = sorted(scores, key=scores.get)
fig, ax = plt.subplots(figsize=(7, 6), layout="constrained")
ax.plot([scores[each] for each in ranked], ranked, "o", color=plot.PALETTE[0])
ax.set(xlabel="accuracy on new digits", ymargin=0.03)
ax.grid(color="0.9")
plt.show()
