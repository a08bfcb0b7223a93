"""
The next character, and the LSTM's gates
========================================

A language model is a classifier: given the characters so far, which comes next? In this little
language, a bracket opens, a few letters follow, and the *matching* bracket closes. The network has
to note which bracket it saw, hold that across the letters, and then let it go.
"""

import matplotlib.pyplot as plt
import numpy as np

from skedu import plot
from skedu.neural_network import LSTMClassifier

rng = np.random.default_rng(0)
brackets, lengths = rng.choice(["({}) ", "[{}] "], 400), rng.integers(2, 6, 400)
text = "".join(pair.format("abcde"[:n]) for pair, n in zip(brackets, lengths, strict=True))
alphabet = np.array(sorted(set(text)))


def one_hot(characters):
    return np.array(list(characters))[:, None] == alphabet


X = [one_hot(text[i - 12 : i]) for i in range(12, len(text))]
model = LSTMClassifier(6, learning_rate_init=0.01, tol=0.003, n_iter_no_change=5, random_state=0)
model.fit(X, list(text[12:]))

written = "(abc) ["
while len(written) < 70:
    written += rng.choice(model.classes_, p=model.predict_proba([one_hot(written[-12:])])[0])
print("The network writes:", written)

# %%
# Each column is one step of reading. Above, the network cannot know when the letters will end, but
# it always knows which bracket would close them. Below, a unit takes in a character
# where its input gate is open, and keeps what it holds until its forget gate closes.
sample = "(abc) [abcde] (abcde) [ab] "
shown = sample.replace(" ", "_")
chances = model.predict_proba([one_hot(sample[: i + 1]) for i in range(len(sample))])

fig, (top, bottom) = plt.subplots(2, figsize=(9, 7), height_ratios=[2, 3], layout="constrained")
image = top.imshow(chances.T, "cividis", aspect="auto", vmin=0, vmax=1)
fig.colorbar(image, label="probability", pad=0.02)
top.set_xticks(range(len(sample)), shown)
top.set_yticks(range(len(alphabet)), np.char.replace(model.classes_, " ", "_"))
top.set_ylabel("next character")
plot.gates(model, [one_hot(sample)], steps=shown, ax=bottom).set_xlabel("character just read")
plt.show()
