"""Small data sets from the lectures."""

from typing import Any

import numpy as np
from sklearn.utils import Bunch

__all__ = ["load_discussion_board"]

# One digit for each of the 18 articles.
_DISCUSSION_BOARD = {
    "Short": "010010110010111111",
    "New": "110010010101011011",
    "Known": "100111001101111110",
    "Home": "100110001010101010",
    "Reads": "010010010000111111",
}
_DISCUSSION_BOARD_DESCRIPTION = """\
Whether a user reads each of 18 articles on a discussion board. The features say whether the
article is short, whether it starts a new thread, whether its author is known, and whether the
user is at home. From Poole and Mackworth, Artificial Intelligence, 2nd edition, chapter 7.
"""


def load_discussion_board(*, return_X_y: bool = False, as_frame: bool = False) -> Any:
    """Load Poole and Mackworth's 18 examples of articles that a user reads or skips.

    Parameters
    ----------
    return_X_y : bool, default=False
        Whether to return only ``(data, target)``.
    as_frame : bool, default=False
        Whether the data are a pandas DataFrame and the target a Series. This needs pandas.

    Returns
    -------
    Bunch or tuple
        `data` of shape (18, 4) and `target` of shape (18,), all 0 or 1, with `feature_names`,
        `target_names`, `DESCR`, and with `as_frame` the whole table as `frame`.

    Examples
    --------
    >>> from skedu.datasets import load_discussion_board
    >>> board = load_discussion_board()
    >>> board.feature_names, board.data.shape
    (['Short', 'New', 'Known', 'Home'], (18, 4))
    """
    *feature_names, target_name = _DISCUSSION_BOARD
    table = np.array([list(map(int, digits)) for digits in _DISCUSSION_BOARD.values()])
    data, target, frame = np.ascontiguousarray(table[:-1].T, dtype=np.float64), table[-1], None
    if as_frame:
        import pandas as pd  # skedu itself does not need it

        frame = pd.DataFrame(data, columns=feature_names).assign(**{target_name: target})
        data, target = frame[feature_names], frame[target_name]
    if return_X_y:
        return data, target
    return Bunch(
        data=data,
        target=target,
        frame=frame,
        feature_names=feature_names,
        target_names=np.array(["skips", "reads"]),
        DESCR=_DISCUSSION_BOARD_DESCRIPTION,
    )
