"""Neural networks against scikit-learn and PyTorch: the same layers, batches and epochs."""

from functools import partial

import numpy as np
from sklearn.datasets import load_digits

from benchmarks.data import Dataset, classification, real, regression, split
from benchmarks.harness import SKEDU, SKLEARN, Case, Row
from benchmarks.rows._cases import (
    calling,
    namesakes,
    over_seeds,
    streaming,
)
from benchmarks.rows._forms import as_float32, changed
from benchmarks.rows._texts import SMS
from skedu import neural_network

TORCH, CHANNELS_LAST = "PyTorch", "PyTorch, channels_last"
#: Held-out scores differ by this much from seed to seed after a few epochs.
SEED_NOISE = 0.02


def fashion(n_train, *shape):
    return changed(real("fashion_mnist_12k", n_train), "", lambda X: X.reshape(-1, *shape) / 255)


def digits():
    def load(folder, seed):
        X, y = load_digits(return_X_y=True)
        rows = np.random.default_rng(seed).permutation(len(y))
        return split(X[rows].reshape(-1, 8, 8, 1), y[rows])

    return Dataset("digits", load)


def gratings(n_train):
    """Noisy colour images of stripes at one of four angles."""

    def load(folder, seed):
        rng = np.random.default_rng(seed)
        y = rng.integers(4, size=n_train + 500)
        angle = (y * np.pi / 4)[:, None, None, None]
        down, right = np.mgrid[:32, :32, :1][:2]
        phase = rng.uniform(0, 2 * np.pi, (len(y), 1, 1, 3))
        stripes = np.sin(down * np.sin(angle) + right * np.cos(angle) + phase)
        return split(stripes + rng.normal(0, 2, stripes.shape), y, n_train)

    return Dataset("synthetic stripes", load)


def fading_sums(n_train, n_steps, n_channels):
    """Random sequences, whose target adds up one channel with more weight on the later steps."""

    def load(folder, seed):
        X = np.random.default_rng(seed).normal(size=(n_train + 500, n_steps, n_channels))
        return split(X, 0.6 * X[:, ::-1, 0] @ 0.8 ** np.arange(n_steps), n_train)

    return Dataset("synthetic sequences", load)


def torch_network(kind, epochs, channels_last=False, **options):
    import torch

    from benchmarks import torch_networks

    builders = {"MLP": torch_networks.mlp, "CNN": torch_networks.cnn}
    build = builders.get(kind, partial(torch_networks.Recurrent, kind))
    layout = torch.channels_last if channels_last else torch.contiguous_format
    return torch_networks.TorchNetwork(build, epochs=epochs, memory_format=layout, **options)


def from_sklearn(name, **options):
    from sklearn import neural_network

    return getattr(neural_network, name)(**options)


def case(name, dataset, epochs):
    kind = name.removesuffix("Classifier").removesuffix("Regressor")
    options = {"max_iter": epochs, "n_iter_no_change": epochs, "random_state": 0}
    ours = partial(getattr(neural_network, name), **options)
    theirs = partial(
        torch_network,
        kind,
        epochs,
        batch_size=200 if kind == "MLP" else 32,
        rate=ours().learning_rate_init,
        max_grad_norm=ours().max_grad_norm,
    )
    models = {SKEDU: ours, TORCH: theirs}
    if kind == "MLP":
        models[SKLEARN] = partial(from_sklearn, name, **options)
    if kind == "CNN":
        models[CHANNELS_LAST] = partial(theirs, channels_last=True)
    return Case(f"{name}, {epochs} epochs", dataset, models, tolerance=SEED_NOISE)


def mlp(kind, dataset, note="", how=None, **options):
    how = {"tolerance": SEED_NOISE, **(how or {})}
    return namesakes(f"neural_network.MLP{kind}", dataset, note, how, **{"max_iter": 10, **options})


def mlp_cases(dtype):
    tasks = [
        ("MLPClassifier", LETTER, 20),
        ("MLPClassifier", fashion(10_000, 784), 15),
        ("MLPRegressor", real("california_housing", scale=True, scale_target=True), 20),
        ("MLPClassifier", classification(20_000, 100), 15),
    ]
    return [case(n, changed(d, "", lambda X: X.astype(dtype)), epochs) for n, d, epochs in tasks]


def recurrent_cases(kind):
    # Read backwards, the padding comes first, so PyTorch can use its fastest, unpacked kernels.
    vowels = changed(real("japanese_vowels"), "", lambda X: X[:, ::-1].copy())
    return [
        case(f"{kind}Classifier", vowels, 30),
        case(f"{kind}Classifier", real("italy_power_demand"), 20),
        case(f"{kind}Regressor", fading_sums(2000, 100, 8), 4),
    ]


LETTER = real("letter", scale=True)
ROWS = [
    Row("network-mlp", "MLP fit", {SKLEARN: 3, TORCH: 1.5}, mlp_cases(np.float64)),
    Row("network-mlp-float32", "MLP fit, float32", {SKLEARN: 2, TORCH: 1.5}, mlp_cases(np.float32)),
    Row(
        "network-cnn",
        "CNN fit",
        {TORCH: 2, CHANNELS_LAST: 1},
        [
            # Here a score's deviation from seed to seed is 0.02, in both libraries.
            over_seeds(case("CNNClassifier", fashion(5000, 28, 28, 1), 3), n_seeds=8),
            case("CNNClassifier", digits(), 15),
            case("CNNClassifier", gratings(2000), 3),
        ],
    ),
    Row("network-lstm", "LSTM fit", {TORCH: 1.2}, recurrent_cases("LSTM")),
    Row("network-rnn", "RNN fit", {TORCH: 2}, recurrent_cases("RNN")),
    Row(
        "network-mlp-other",
        "MLP fit on other inputs and with other solvers, and partial_fit",
        {SKLEARN: 1},
        [
            mlp("Classifier", SMS, max_iter=3),
            mlp("Classifier", LETTER, "by SGD", solver="sgd", learning_rate_init=0.05),
            mlp("Regressor", regression(2000, 10), "by L-BFGS", solver="lbfgs", max_iter=200),
            over_seeds(
                mlp("Classifier", LETTER, "partial_fit of 500 rows", streaming(500, 200)), 8
            ),
            mlp("Regressor", regression(16_000, 10), "partial_fit of 32 rows", streaming(32, 500)),
        ],
    ),
    Row(
        "network-mlp-predict",
        "MLP predict",
        {SKLEARN: 1},
        [
            mlp("Classifier", SMS, how=calling("predict"), max_iter=3),
            mlp("Classifier", LETTER, "predict_proba", calling("predict_proba")),
            mlp("Classifier", as_float32(classification(10_000, 100)), how=calling("predict")),
            mlp("Regressor", regression(40_000, 10), how=calling("predict")),
        ],
    ),
]
