"""Logarithms of probabilities, some of which may be 0."""

from typing import Any

import numpy as np


def logarithm(probabilities: Any) -> Any:
    """The log of an array, or of each in a list; that of 0 is minus infinity."""
    if isinstance(probabilities, list):
        return list(map(logarithm, probabilities))
    with np.errstate(divide="ignore"):
        return np.log(probabilities)
