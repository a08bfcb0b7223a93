"""Reading sequences in the forms that users hold them: an array, a list or a table."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils.validation import check_is_fitted

from skedu._core.features import as_frame, as_matrix, check_features, require_finite
from skedu.neural_network._samples import RaggedSamples, Samples


def check_sequences(estimator: Any, X: Any, *, reset: bool) -> Samples:
    """Check X as `check_features` does, and with `reset` record `n_channels_`.

    The features are a table's columns, or else the channels. So a network that was fitted on a
    table holds later tables to its width, while sequences may always have any length.
    """
    if not reset:
        check_is_fitted(estimator)
    matrix, lengths = _stack_steps(X)
    is_table = lengths is None
    if reset:
        estimator._fitted_on_table = is_table
    expected = estimator.n_channels if reset else estimator.n_channels_
    if not is_table and expected not in (None, matrix.shape[1]):
        raise ValueError(
            f"{type(estimator).__name__} expects sequences of shape (steps, {expected}), but X "
            f"has sequences of shape (steps, {matrix.shape[1]})."
        )

    if is_table == estimator._fitted_on_table:
        matrix = check_features(estimator, matrix, reset=reset, keep_float32=True)
    else:
        matrix = as_matrix(estimator, matrix, keep_float32=True)
        require_finite(estimator, matrix)

    n_channels = (estimator.n_channels or 1) if is_table else matrix.shape[1]
    if matrix.shape[1] % n_channels or expected not in (None, n_channels):
        raise ValueError(
            f"{type(estimator).__name__} expects sequences of shape (steps, {expected}), but X is "
            f"a table of shape {matrix.shape}, read with n_channels={n_channels}. Pass an array "
            "of shape (n, steps, channels), or a list even for one sequence."
        )
    if reset:
        estimator.n_channels_ = int(n_channels)
    if lengths is None or (lengths == lengths[0]).all():
        return Samples(matrix.reshape(len(matrix if lengths is None else lengths), -1, n_channels))
    return RaggedSamples(matrix, lengths)


def _stack_steps(X: Any) -> tuple[Any, np.ndarray | None]:
    """One row for each step and the sequences' lengths; or X and None, if X is a table."""
    shape = tuple(getattr(X, "shape", ()))
    if len(shape) > 3 or (len(shape) == 3 and 0 in shape):
        raise ValueError(f"X should have shape (n, steps, channels), but has {shape}.")
    if len(shape) == 3:
        return np.asanyarray(X).reshape(-1, shape[2]), np.full(shape[0], shape[1])
    if not (isinstance(X, list | tuple) or len(shape) == 1) or not len(X):
        return X, None
    if not np.ndim(next(iter(X))):
        return X, None

    frames = [as_frame(item) for item in X] if as_frame(next(iter(X))) is not None else None
    sequences = [np.asarray(item) for item in X] if frames is None else list(X)
    shapes = [np.shape(sequence) for sequence in sequences]
    if len(shapes[0]) == 1 and len(set(shapes)) == 1 and not shape:
        return X, None
    for position, found in enumerate(shapes):
        if len(found) not in (1, 2) or found[1:] != shapes[0][1:] or 0 in found:
            raise ValueError(
                "Each sequence needs the shape (steps, channels), with at least one step and the "
                f"same channels, but X[0] has shape {shapes[0]} and X[{position}] has {found}."
            )
    lengths = np.array([found[0] for found in shapes])
    if frames is None:
        return np.concatenate(sequences).reshape(lengths.sum(), -1), lengths
    return _stack_frames(frames), lengths


def _stack_frames(frames: list[Any]) -> Any:
    for position, frame in enumerate(frames):
        if frame is None or frame.columns != frames[0].columns:
            raise ValueError(f"X[{position}] must have the columns of X[0], {frames[0].columns}.")
    return nw.concat(frames).to_native()
