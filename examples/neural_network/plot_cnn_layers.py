"""
Convolve, pool, flatten
=======================

The three layers of a convolutional network, on numbers small enough to check by hand. A convolution
slides a filter over the image and sums the products, with zeros beyond the edge. Max pooling keeps
the largest number of each 2 x 2 window. Flattening lines the result up for a dense layer.
"""

import matplotlib.pyplot as plt
import numpy as np

from skedu.neural_network.layers import Convolution, Flatten, MaxPooling


def show(ax, table, title):
    reach = 2 * table.max()
    ax.pcolormesh(table, cmap="PuOr_r", vmin=-reach, vmax=reach, edgecolors="white", linewidth=2)
    for (i, j), number in np.ndenumerate(table):
        ax.text(j + 0.5, i + 0.5, f"{number:g}", ha="center", va="center", fontsize=12)
    margin = (4 - np.array(table.shape)) / 2
    ax.set(title=title, aspect="equal", ylim=(4 - margin[0], -margin[0]))
    ax.set_xlim(-margin[1], 4 - margin[1])
    ax.set_axis_off()


# Layers take arrays of shape (images, height, width, channels).
square = np.pad(np.ones((2, 2)), 1)
edge = np.array([[-1, 0, 1]] * 3)
edges = Convolution(edge[:, :, None, None]).forward(square[None, :, :, None])

table = np.array([[12, 20, 30, 0], [8, 12, 2, 0], [34, 70, 37, 4], [112, 100, 25, 12]])
pooled = MaxPooling(2).forward(table[None, :, :, None])

fig, (top, bottom) = plt.subplots(2, 3, figsize=(8.5, 5.6), layout="constrained")
show(top[0], square, "an image")
show(top[1], edge, "a filter")
show(top[2], edges[0, :, :, 0], "convolved")
show(bottom[0], table, "a feature map")
bottom[0].plot([0, 4, np.nan, 2, 2], [2, 2, np.nan, 0, 4], color="black")
show(bottom[1], pooled[0, :, :, 0], "max-pooled")
show(bottom[2], Flatten().forward(pooled).T, "flattened")
plt.show()
