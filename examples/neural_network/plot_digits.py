"""
A digit on its way through a network
====================================

The first convolution marks strokes, wherever they are in the image. Pooling halves the maps, and
the second convolution combines the strokes into larger parts, from which a dense layer names the
digit. The activations set every negative response to zero.

The digits are by E. Alpaydin and C. Kaynak, as shipped with scikit-learn.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from skedu import plot
from skedu.neural_network import CNNClassifier

digits = load_digits()
images = digits.images.repeat(2, axis=1).repeat(2, axis=2)
X, X_test, y, y_test = train_test_split(images, digits.target, random_state=0)
model = CNNClassifier(filters=(8, 8), learning_rate_init=0.005, tol=0.01, n_iter_no_change=3)
model.set_params(random_state=0).fit(X, y)
print(f"{model.score(X_test, y_test):.1%} right on new digits")

layers = {
    "input": f"the image, read as a {model.predict(X_test[:1])[0]}",
    "convolution_1": "first convolution",
    "activation_1": "pooled, then ReLU",
    "convolution_2": "second convolution",
    "activation_2": "pooled, then ReLU",
}
fig, axes = plt.subplots(len(layers), figsize=(9, 7.5), layout="constrained")
for ax, (layer, title) in zip(axes, layers.items(), strict=True):
    plot.feature_maps(model, X_test, layer, ax=ax).set_title(title)
plt.show()
