"""The training parameters that all eight networks share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skedu._core.params import (
    BOOLEAN,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    Rule,
    integer,
    one_of,
    real,
)
from skedu._core.progress import IterativeEstimator
from skedu.activations import ACTIVATIONS

_DTYPES = ("float32", "float64", np.float32, np.float64)
_CHANGE = Rule("a callable object", lambda value: callable(value) and not isinstance(value, type))
_CHANGES = Rule(
    "a list of them",
    lambda value: isinstance(value, list | tuple) and all(map(_CHANGE.accepts, value)),
)

#: The widths of a network's layers; one number is one layer.
SIZES = integer(at_least=1) | Rule(
    "a sequence of them",
    lambda sizes: (
        isinstance(sizes, tuple | list | range | np.ndarray)
        and all(map(integer(at_least=1).accepts, sizes))
    ),
)
ACTIVATION = one_of(*ACTIVATIONS)


@dataclass(kw_only=True, repr=False, eq=False)
class BaseSettings(IterativeEstimator):
    """The fields are the parameters, from which `dataclass` writes each ``__init__``."""

    solver: str = "adam"
    alpha: float = 1e-4
    l1_ratio: float = 0.0
    dropout: float = 0.0
    augment: Any = None
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float = 1e-3
    power_t: float = 0.5
    max_iter: int = 200
    tol: float = 1e-4
    n_iter_no_change: float = 10
    early_stopping: bool = False
    validation_fraction: float = 0.1
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    max_grad_norm: float | None = None
    standardize: bool = True
    dtype: Any = "float32"
    shuffle: bool = True
    warm_start: bool = False
    random_state: Any = None
    verbose: int = False

    _rules = {
        "solver": one_of("adam", "sgd"),
        "alpha": real(at_least=0),
        "l1_ratio": real(at_least=0, at_most=1),
        "dropout": real(at_least=0, below=1),
        "augment": _CHANGE | _CHANGES | NONE,
        "batch_size": integer(at_least=1) | one_of("auto"),
        "learning_rate": one_of("constant", "invscaling", "adaptive"),
        "learning_rate_init": real(above=0),
        "power_t": real(at_least=0),
        "max_iter": integer(at_least=1),
        "tol": real(at_least=0),
        "n_iter_no_change": integer(at_least=1) | one_of(np.inf),
        "early_stopping": BOOLEAN,
        "validation_fraction": real(at_least=0, below=1),
        "momentum": real(at_least=0, at_most=1),
        "nesterovs_momentum": BOOLEAN,
        "beta_1": real(at_least=0, below=1),
        "beta_2": real(at_least=0, below=1),
        "epsilon": real(above=0),
        "max_grad_norm": real(above=0) | NONE,
        "standardize": BOOLEAN,
        "dtype": Rule("'float32' or 'float64'", lambda v: any(np.all(v == d) for d in _DTYPES)),
        "shuffle": BOOLEAN,
        "warm_start": BOOLEAN,
        "random_state": RANDOM_STATE,
        "verbose": VERBOSE,
    }


def learns_in_steps(estimator: BaseSettings) -> bool:
    """Whether the solver can go on from a few rows, which `partial_fit` needs."""
    if estimator.solver == "lbfgs":
        raise AttributeError("partial_fit needs solver='adam' or 'sgd', but it is 'lbfgs'.")
    return True
