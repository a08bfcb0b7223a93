"""Setting rows aside to tell when a fit should stop early."""

import numpy as np


def split_for_validation(
    n_rows: int,
    validation_fraction: float,
    rng: np.random.RandomState | np.random.Generator,
    codes: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted positions of the rows to train on, and of the rows to validate on.

    Call it on the output of `merge_equal_rows`: then every row has weight, no copy of a training
    row is validated on, and the caller's order does not matter. Given class `codes`, each class
    gives up its share of rows, but always keeps one to train on.
    """
    if codes is None:
        codes = np.zeros(n_rows, np.intp)
    sizes = np.bincount(codes)
    spare = np.maximum(sizes - 1, 0)
    if not spare.any():
        raise ValueError(
            f"Early stopping needs rows to validate on, but all n_samples={n_rows} distinct rows "
            "are needed for training. Pass more rows, or turn early stopping off."
        )

    # Round each class's share down, then up again for those that lost the most.
    exact = validation_fraction * sizes
    held = np.minimum(exact.astype(np.intp), spare)
    n_missing = max(round(validation_fraction * n_rows), 1) - held.sum()
    by_loss = np.argsort(held - exact, kind="stable")
    held[by_loss[(held < spare)[by_loss]][:n_missing]] += 1

    shuffled = rng.permutation(n_rows)
    by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
    place_in_class = np.arange(n_rows) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    is_held = np.empty(n_rows, dtype=bool)
    is_held[by_class] = place_in_class < np.repeat(held, sizes)
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)
