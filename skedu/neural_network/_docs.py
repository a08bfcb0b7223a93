"""The parameters and attributes of the eight networks, described once for all their docstrings."""

import inspect
from typing import TypeVar

Class = TypeVar("Class", bound=type)

# A key with a prefix, as in "CNN.batch_size", is for the classes whose name contains the prefix.
_PARAMETERS = {
    "hidden_layer_sizes": """int or sequence of int
        The number of units in each dense hidden layer.""",
    "activation": """{"relu", "tanh", "logistic", "sigmoid", "identity"}
        The activation of the hidden layers; "logistic" is the sigmoid.""",
    "image_shape": """(height, width) or (height, width, channels)
        The shape of images that come as flat rows. Without it, a square number of columns is a
        square image, and any other number a signal of one line.""",
    "filters": """int or sequence of int
        The number of filters in each convolution.""",
    "kernel_size": """int or (int, int)
        The height and width of a filter. Images are padded, so that they keep their size.""",
    "pool_size": """int or (int, int)
        The height and width of a pooling window; 1 turns pooling off.""",
    "hidden_size": """int
        The number of units in each recurrent layer.""",
    "n_layers": """int
        The number of recurrent layers, each reading the states of the one below.""",
    "n_channels": """int
        How many neighbouring columns of a table make one step; one if not given.""",
    "Classifier.loss": """{"log_loss", "squared_error"}
        The squared error is taken on a sigmoid output for each class.""",
    "Regressor.loss": """{"squared_error", "poisson"}
        The Poisson deviance is for counts, and makes the output ``exp(z)``.""",
    "class_weight": """dict or "balanced"
        A factor on the weight of each class's rows; "balanced" makes the classes weigh the
        same.""",
    "solver": """{"adam", "sgd"}
        The update rule for each batch: Adam, or gradient descent with momentum.""",
    "MLP.solver": """{"adam", "sgd", "lbfgs"}
        Adam and gradient descent with momentum take a step for each batch. L-BFGS uses all the
        rows at once, in float64, and often does better on small data.""",
    "alpha": """float
        The strength of the penalty on the weights w, in standard units. Each batch adds
        ``alpha * (l1_ratio * sum(abs(w)) + (1 - l1_ratio) * sum(w**2) / 2)`` to the sum of its
        rows' losses.""",
    "l1_ratio": """float
        The share of L1 in the penalty, from 0 to 1. L1 sets weights to exactly zero.""",
    "dropout": """float
        The probability that a hidden unit is left out of a row's training pass. It applies to what
        dense and recurrent layers read.""",
    "augment": """callable or list of callables
        Called as ``augment(X, rng)`` on every training batch, in the caller's units, to return a
        changed batch. See `skedu.neural_network.augmentation`.""",
    "batch_size": """int or "auto"
        The number of rows in a step; "auto" is 32.""",
    "MLP.batch_size": """int or "auto"
        The number of rows in a step; "auto" is 200.""",
    "learning_rate": """{"constant", "invscaling", "adaptive"}
        The schedule for ``solver="sgd"``. "invscaling" divides the rate by ``(t_ + 1)**power_t``,
        and "adaptive" divides it by 5 whenever training stalls, down to 1e-6.""",
    "learning_rate_init": """float
        The learning rate at the start.""",
    "power_t": """float
        The exponent of the "invscaling" schedule.""",
    "max_iter": """int
        The most epochs that a call of `fit` runs.""",
    "MLP.max_iter": """int
        The most epochs, or iterations of L-BFGS, that a call of `fit` runs.""",
    "tol": """float
        The least improvement that counts. For a regressor it is relative to the variance of y.""",
    "MLP.tol": """float
        The least improvement that counts. For a regressor it is relative to the variance of y.
        L-BFGS stops when no derivative is larger.""",
    "n_iter_no_change": """int
        Training stops after more than this many epochs in a row without improvement.""",
    "early_stopping": """bool
        Judge improvement by the score and the loss on validation rows, and return the weights that
        scored best. The rows are the `X_val` of `fit`, or else set aside from X.""",
    "validation_fraction": """float
        The share of the rows that early stopping sets aside.""",
    "momentum": """float
        For ``solver="sgd"``, the share of each step that carries over to the next.""",
    "nesterovs_momentum": """bool
        Whether momentum looks one step ahead.""",
    "beta_1": """float
        How slowly Adam's running mean of the gradient changes.""",
    "beta_2": """float
        How slowly Adam's running mean of the squared gradient changes.""",
    "epsilon": """float
        Keeps Adam from dividing by zero.""",
    "max_grad_norm": """float or None
        Gradient clipping: a batch's gradient is shortened to at most this norm.""",
    "standardize": """bool
        Train on inputs and numeric targets that are centred and scaled, each column or channel by
        itself. The fitted network works in the caller's units either way.""",
    "dtype": """{"float32", "float64"}
        The precision of training. Predictions are float64, though with "float32" the hidden layers
        may work in float32 on an X of that type.""",
    "shuffle": """bool
        Whether each epoch visits the rows in a new random order, rather than in the caller's.""",
    "warm_start": """bool
        Whether `fit` goes on from the earlier weights.""",
    "random_state": """int, RandomState or None
        Seeds the weights, the order of the rows, the validation split, dropout and
        augmentation.""",
    "verbose": """int or bool
        Whether to show a progress bar.""",
    "max_fun": """int
        The most evaluations of the loss that L-BFGS makes.""",
}

_ATTRIBUTES = {
    "network_": """skedu.neural_network.layers.Sequential
        The layers, from X in the caller's units to the scores.""",
    "MLP.coefs_": """list of ndarray of shape (n_inputs, n_units)
        Each layer's weights, in the caller's units.""",
    "MLP.intercepts_": """list of ndarray of shape (n_units,)
        Each layer's biases, in the caller's units.""",
    "MLP.n_layers_": """int
        The number of layers, counting the input and the output.""",
    "CNN.image_shape_": """(height, width, channels)
        How X was read.""",
    "CNN.filters_": """list of ndarray of shape (height, width, n_channels, n_filters)
        Each convolution's filters.""",
    "RNN.n_channels_": """int
        The number of values in a step.""",
    "Classifier.classes_": """ndarray of shape (n_classes,)
        The classes, or the positions of the labels.""",
    "n_outputs_": """int
        The number of scores.""",
    "out_activation_": """str
        What turns the scores into a prediction: "softmax", "logistic", "identity" or "exp".""",
    "history_": """dict of ndarray
        For each iteration the "loss", with its penalty, and given validation rows the
        "validation_score" and "validation_loss".""",
    "loss_": """float
        The training loss of the last iteration.""",
    "loss_curve_": """list of float
        The training loss of each iteration.""",
    "best_loss_": """float or None
        The lowest training loss; None with early stopping.""",
    "validation_scores_": """list of float or None
        The accuracy or R² on the validation rows, after each iteration.""",
    "best_validation_score_": """float or None
        With early stopping, the score of the weights that were kept.""",
    "n_iter_": """int
        The number of iterations in the latest call.""",
    "t_": """int
        The number of rows visited in all calls.""",
    "n_features_in_": """int
        The number of values in a row of X.""",
    "RNN.n_features_in_": """int
        The number of columns if X was a table, and otherwise of channels.""",
    "feature_names_in_": """ndarray of str
        The names of the columns, if X had any.""",
}

_SEQUENCES = """\
X is an array of shape (n_samples, n_steps, n_channels), a list of arrays of shape
(n_steps, n_channels) that may differ in length, or a table with a sequence in each row."""


def document(cls: Class) -> Class:
    """Fill in the ``{parameters}``, ``{attributes}`` and ``{sequences}`` of a docstring."""
    if cls.__doc__ is None or "{parameters}" not in cls.__doc__:  # python -OO drops docstrings
        return cls
    family = "".join(base.__name__ for base in cls.__mro__)

    def own(table: dict[str, str]) -> dict[str, str]:
        keys = (key.rpartition(".") for key in table)
        return {name: table[kind + dot + name] for kind, dot, name in keys if kind in family}

    described = own(_PARAMETERS)
    parameters = {
        name: described[name].replace("\n", f", default={parameter.default!r}\n", 1)
        for name, parameter in inspect.signature(cls).parameters.items()
    }
    cls.__doc__ = inspect.cleandoc(cls.__doc__).format(
        parameters=_section("Parameters", parameters),
        attributes=_section("Attributes", own(_ATTRIBUTES)),
        sequences=_SEQUENCES,
    )
    return cls


def _section(title: str, entries: dict[str, str]) -> str:
    lines = (f"{name} : {text}".replace("\n    ", "\n") for name, text in entries.items())
    return "\n".join([title, "-" * len(title), *lines])
