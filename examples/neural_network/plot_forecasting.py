"""
Forecasting a time series
=========================

A recurrent network reads a window of the series and predicts the next value. Feeding each
prediction back in carries the forecast as far as we like, though errors then build on each other.
The series is made of two cycles and noise, and the networks see only its past.
"""

import matplotlib.pyplot as plt
import numpy as np

from skedu import plot
from skedu.neural_network import LSTMRegressor, RNNRegressor

day = np.arange(760)
noise = np.random.default_rng(0).normal(0, 0.6, len(day))
series = 20 + 5 * np.sin(2 * np.pi * day / 30) + 2 * np.sin(2 * np.pi * day / 7) + noise
today, width = 700, 30
windows = np.lib.stride_tricks.sliding_window_view(series[:today], width + 1)

fig, ax = plt.subplots(figsize=(9.5, 3.8), layout="constrained")
ax.plot(day[640:], series[640:], ".-", color="0.55", linewidth=0.7, label="series")
ax.axvspan(today - 0.5, day[-1], color="0.94", label="never seen")
for network, color in zip([RNNRegressor, LSTMRegressor], plot.PALETTE, strict=False):
    model = network(24, tol=0.001, random_state=0).fit(windows[:, :-1], windows[:, -1])
    known = list(series[:today])
    while len(known) < len(series):
        known.extend(model.predict([known[-width:]]))
    error = np.abs(known[today:] - series[today:]).mean()
    ax.plot(
        day[today:], known[today:], color=color, label=f"{network.__name__}, off by {error:.1f}"
    )
ax.set(xlabel="day", ylabel="value", xlim=(640, day[-1]))
fig.legend(loc="outside upper center", ncols=4, frameon=False)
plt.show()
