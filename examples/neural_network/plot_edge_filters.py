"""
Hand-set and learnt filters
===========================

A filter with negative weights on one side and positive ones on the other answers to edges, as
Sobel's two do. Nobody tells a network that. This one sees noisy images with an edge somewhere, and
is asked only which side is brighter. It arrives at the same kind of filter, which then finds edges
in a photograph too.

The photograph is by danielbuechele (CC BY 2.0), as shipped with scikit-learn.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_sample_image

from skedu import plot
from skedu.neural_network import CNNClassifier
from skedu.neural_network.layers import Convolution, Sequential

rng = np.random.default_rng(0)
turns = rng.integers(4, size=2000)
steps = np.arange(10) >= rng.integers(2, 9, (2000, 1, 1)) + np.zeros((10, 1))
X = np.array([np.rot90(step, k) for step, k in zip(steps, turns, strict=True)])
X = X + rng.normal(0, 0.2, X.shape) + rng.normal(0, 0.5, (2000, 1, 1))

# One pooling window covers the image, so the filters have to do all the work.
model = CNNClassifier(filters=(4,), pool_size=10, hidden_layer_sizes=(), alpha=0.1)
model.set_params(learning_rate_init=0.02, tol=0.01, n_iter_no_change=5, random_state=0).fit(
    X, turns
)

sobel = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]])
by_hand = Sequential([Convolution(np.stack([sobel, sobel.T], axis=-1)[:, :, None])])
learnt = Sequential([Convolution(model.filters_[0])])
photo = load_sample_image("china.jpg")[None, 20:340:4, 20:340:4].mean(axis=3, keepdims=True) / 255

fig, (top, bottom) = plt.subplots(
    2, 3, width_ratios=[1, 2, 4], figsize=(11.5, 4), layout="constrained"
)
top[0].imshow(X[0], "gray")
top[0].set(title="a training image", xticks=[], yticks=[])
bottom[0].imshow(photo[0], "gray")
bottom[0].set(title="a photograph", xticks=[], yticks=[])
for k, (name, network) in enumerate({"set by hand": by_hand, "learnt": learnt}.items(), start=1):
    plot.filters(network, ax=top[k]).set_title(f"filters, {name}")
    plot.feature_maps(network, photo, ax=bottom[k]).set_title("their responses")
plt.show()
