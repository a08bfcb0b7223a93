r"""
Counting words
==============

`MultinomialNB` learns how often each class uses each word, and each word of a new message then adds
:math:`\log P(\text{word} \mid \text{spam}) - \log P(\text{word} \mid \text{ham})` to the log-odds.
A word that one class has never used would be infinite evidence, so `alpha` adds to every count.
`BernoulliNB` asks only whether a word is there, and `CategoricalNB` does the same sums for labels.

The messages are made up.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

from skedu import plot
from skedu.naive_bayes import BernoulliNB, MultinomialNB

spam = ["win a free prize now", "free cash, call now", "call now to win cash", "free prize today"]
ham = ["lunch today?", "call me after lunch", "free for lunch today?", "see me after the lecture"]
messages, labels = spam + ham, ["spam"] * 4 + ["ham"] * 4

fig, axes = plt.subplots(1, 2, figsize=(8.5, 4.4), sharex=True, sharey=True, layout="constrained")
for ax, alpha in zip(axes, [0.01, 1], strict=True):
    model = make_pipeline(CountVectorizer(), MultinomialNB(alpha=alpha)).fit(messages, labels)
    evidence = np.diff(model[-1].feature_log_prob_, axis=0)[0]
    order = evidence.argsort()
    colors = np.where(evidence[order] > 0, plot.PALETTE[1], plot.PALETTE[0])
    ax.barh(model[0].get_feature_names_out()[order], evidence[order], color=colors)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set(title=f"alpha = {alpha}", xlabel="log-odds: ham ← → spam")
plt.show()

# %%
new = ["win a free lunch now", "call me today"]
for bayes in (MultinomialNB(), BernoulliNB()):
    chance = make_pipeline(CountVectorizer(), bayes).fit(messages, labels).predict_proba(new)[:, 1]
    print(f"{bayes}: P(spam) =", dict(zip(new, chance.round(2).tolist(), strict=True)))
