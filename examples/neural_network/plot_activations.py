r"""
Activations and their derivatives
=================================

Backpropagation multiplies by :math:`f'(z)` at every layer. The step's derivative is zero, so
nothing can be learnt through it. Those of the sigmoid and tanh fade far from zero, and the
sigmoid's is never over 1/4. The ReLU passes a gradient on unchanged wherever it is active.

Each derivative can be computed from the function's *output*, which is what skedu's functions take.
"""

import matplotlib.pyplot as plt
import numpy as np

from skedu import activations, plot

z = np.linspace(-4, 4, 801)
slopes = {"step": "0", "sigmoid": "f (1 - f)", "tanh": "1 - f^2", "relu": "[f > 0]"}

fig, axes = plt.subplots(1, 4, figsize=(10.5, 3), sharey=True, layout="constrained")
for ax, (name, slope) in zip(axes, slopes.items(), strict=True):
    output = getattr(activations, name)(z)
    derivative = getattr(activations, f"{name}_derivative")(output)
    ax.plot(z, output, color=plot.PALETTE[0], label="$f$")
    ax.plot(z, derivative, "--", color=plot.PALETTE[5], label=f"$f' = {slope}$")
    ax.set(title=name, xlabel="z", ylim=(-1.2, 2.2))
    ax.grid(alpha=0.3)
    ax.legend(loc="upper left")
plt.show()
