"""Leaving out the columns that sparse data never use, which for hashed text are most."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix

#: Fewer columns than this, or few beside the values, cost less to keep than to leave out.
_MANY_COLUMNS = 20_000
#: Nor does it pay while more than this share are kept.
_LARGEST_SHARE = 0.4


class UsedColumns(NamedTuple):
    """Which of `n_features` columns a solver works on; None stands for all."""

    kept: np.ndarray | None
    n_features: int

    @classmethod
    def of(cls, X: Matrix, coef: np.ndarray | None, seen: dict[str, Any]) -> "UsedColumns":
        """Those that X, `coef` or an earlier chunk uses. The statistics in `seen` grow to match."""
        earlier = seen.get("columns")
        if earlier is None and ("n_steps" in seen or not _is_wide_and_sparse(X)):
            return cls(None, X.shape[1])
        is_used = np.zeros(X.shape[1], bool)
        for weights in () if coef is None else coef:
            is_used |= weights != 0
        is_used[X.indices if sparse.issparse(X) else slice(None)] = True
        is_used[0 if earlier is None else earlier] = True
        is_worthwhile = np.count_nonzero(is_used) < _LARGEST_SHARE * len(is_used)
        seen["columns"] = kept = np.flatnonzero(is_used) if is_worthwhile else None
        if earlier is not None and "column_statistics" in seen:
            draws, *statistics = seen["column_statistics"]
            within = cls(earlier, X.shape[1])
            if kept is not None:
                within = cls(kept.searchsorted(earlier), len(kept))
            seen["column_statistics"] = draws, *within.widen(statistics)
        return cls(kept, X.shape[1])

    def narrow(self, X: Matrix) -> Matrix:
        """The kept columns of a matrix whose others are all 0."""
        if self.kept is None:
            return X
        if not sparse.issparse(X):
            return X.take(self.kept, axis=1)
        place = np.empty(self.n_features, X.indices.dtype)
        place[self.kept] = np.arange(len(self.kept))
        return sparse.csr_array((X.data, place[X.indices], X.indptr), (X.shape[0], len(self.kept)))

    def widen(self, coef: Any) -> np.ndarray:
        """The inverse of `narrow`."""
        if self.kept is None:
            return coef
        wide = np.zeros((len(coef), self.n_features))
        for row, values in zip(wide, coef, strict=True):  # several times faster than at once
            row[self.kept] = values
        return wide


def _is_wide_and_sparse(X: Matrix) -> bool:
    return sparse.issparse(X) and X.shape[1] > max(_MANY_COLUMNS, X.nnz / 8)
