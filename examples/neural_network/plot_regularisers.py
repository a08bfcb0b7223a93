"""
Over-fitting, and five cures
============================

A large network on 80 noisy rows learns the noise: its loss on those rows keeps falling while its
loss on new rows climbs. Each regulariser accepts a worse fit to the training rows for a smoother
boundary. The penalties keep weights small (L2) or set them to zero (L1), dropout silences random
units, augmentation jitters the rows, and early stopping keeps the weights that did best on
validation rows.

The sixth cure, tying weights together, is what convolutional and recurrent networks do.
"""

import warnings

import matplotlib.pyplot as plt
from sklearn.datasets import make_moons
from sklearn.exceptions import ConvergenceWarning

from skedu import plot
from skedu.neural_network import MLPClassifier
from skedu.neural_network.augmentation import GaussianNoise

warnings.simplefilter("ignore", ConvergenceWarning)  # every network gets a fixed budget

X, y = make_moons(80, noise=0.33, random_state=5)
X_val, y_val = make_moons(200, noise=0.33, random_state=1)
X_test, y_test = make_moons(5000, noise=0.33, random_state=2)
cures = {
    "none": {},
    "L2 penalty": {"alpha": 1},
    "L1 penalty": {"alpha": 0.1, "l1_ratio": 1},
    "dropout": {"dropout": 0.8},
    "augmentation": {"augment": GaussianNoise(0.25)},
    "early stopping": {"early_stopping": True},
}
budget = {"alpha": 0, "learning_rate_init": 0.01, "max_iter": 500, "n_iter_no_change": 500}

models = {}
fig, axes = plt.subplots(2, 3, figsize=(10.5, 6.6), layout="constrained")
for ax, (name, cure) in zip(axes.flat, cures.items(), strict=True):
    model = MLPClassifier((64, 64), **budget | cure, random_state=0)
    models[name] = model.fit(X, y, X_val=X_val, y_val=y_val)
    plot.decision_boundary(model, X, y, legend=False, resolution=150, ax=ax)
    ax.set_title(
        f"{name}\ntraining {model.score(X, y):.0%}, test {model.score(X_test, y_test):.0%}"
    )
    ax.label_outer()

# %%
# The two losses part where the network starts to learn noise. With a penalty they stay together.
ax = plot.history({name: models[name] for name in ("none", "L2 penalty")})
ax.set(xlabel="epoch", yscale="linear", ylim=(0, 1.5))
plt.show()
