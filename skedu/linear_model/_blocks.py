"""Matrix products over blocks of rows, which stay in the cache and spread over the cores."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import blas, lapack

from skedu._core.features import Matrix
from skedu._core.threads import blocks, interruptible, map_in_threads
from skedu.linear_model._rows import add_gram_product, add_half_gram, unpack

_VALUES_PER_BLOCK = 2**19
_PAIRS_PER_BLOCK = 2**22
#: How many numbers of partial results may wait to be added up.
_PENDING_VALUES = 2**19
#: The side of a matrix from which a factorisation takes a noticeable time.
_LONG_FACTORISATION = 1500


class Block(NamedTuple):
    """Consecutive rows of a matrix A, also in the forms that are slow to make again and again."""

    rows: slice
    A: Matrix
    transposed: Matrix
    unpacked: tuple
    #: Room for a product. For wide data, fresh memory would take longer than the arithmetic.
    scratch: np.ndarray

    @classmethod
    def of(cls, A: Matrix, rows: slice) -> "Block":
        """The given rows of A."""
        part = A if rows.stop - rows.start == A.shape[0] else take_rows(A, rows)
        return cls(rows, part, _transpose(part), unpack(part), np.empty((1, A.shape[1])))


def cut_into_blocks(A: Matrix, n_outputs: int = 1) -> list[Block]:
    """Cut a dense or CSR matrix into blocks, each worth a thread's while."""
    n_rows, n_columns = A.shape
    work = A.size + 8 * n_rows * n_outputs  # a row's loss costs about as much as 8 values
    if sparse.issparse(A):
        # Each block yields a whole gradient, which must not outweigh the block.
        n_blocks = int(np.sqrt(2 * n_outputs * work / _VALUES_PER_BLOCK))
        n_blocks = min(n_blocks, A.size // (8 * n_columns), 16)
    else:
        n_blocks = min(work // _VALUES_PER_BLOCK, n_rows // 64)
    if n_blocks < 1:
        return [Block.of(A, slice(0, n_rows))]
    n_blocks += n_blocks % 2
    return [Block.of(A, rows) for rows in blocks(n_rows, -(-n_rows // n_blocks))]


def gram_product(parts: list[Block], weight: np.ndarray, V: np.ndarray) -> np.ndarray:
    """``V A' diag(weight) A`` for a V of one row."""

    def of_block(block: Block) -> np.ndarray:
        block.scratch.fill(0)
        add_gram_product(*block.unpacked, weight[block.rows], V, block.scratch)
        return block.scratch

    first, *others = map_in_threads(of_block, parts)
    total = first.copy()
    for product in others:
        total += product
    return total


def n_pairs(A: Matrix) -> float:
    """The work of `sparse_gram`: the number of pairs of stored values that share a row."""
    if not sparse.issparse(A):
        return np.inf
    lengths = np.diff(A.indptr).astype(float)
    return float(lengths @ lengths)


def sparse_gram(A: Matrix, weight: np.ndarray) -> np.ndarray:
    """``A' diag(weight) A`` as an array, for a CSR matrix with few values in a row."""
    (n_rows, width), (values, columns, starts) = A.shape, unpack(A)

    def of_rows(rows: slice) -> np.ndarray:
        half = np.zeros((width, width))
        add_half_gram(values, columns, starts[rows.start :], weight[rows], half)
        return half

    n_blocks = 1 + int(n_pairs(A) / max(_PAIRS_PER_BLOCK, 16 * width**2))
    half = add_up(of_rows, blocks(n_rows, -(-n_rows // n_blocks)), width**2)
    return half + half.T


def take_rows(A: Matrix, rows: slice) -> Matrix:
    """``A[rows]``, sharing A's memory, where SciPy's slices and constructors would copy."""
    if not sparse.issparse(A):
        return A[rows]
    starts = A.indptr[rows.start : rows.stop + 1]
    entries = slice(starts[0], starts[-1])
    part = sparse.csr_array((len(starts) - 1, A.shape[1]))
    part.data, part.indices, part.indptr = A.data[entries], A.indices[entries], starts - starts[0]
    return part


def _transpose(A: Matrix) -> Matrix:
    if not sparse.issparse(A):
        return A.T
    transposed = sparse.csc_array(A.shape[::-1])
    transposed.data, transposed.indices, transposed.indptr = A.data, A.indices, A.indptr
    return transposed


def add_up(function: Callable[[Any], np.ndarray], items: Sequence[Any], size: int) -> np.ndarray:
    """``sum(map(function, items))`` on several threads, for new arrays of about `size` values."""
    if len(items) == 1:
        return function(items[0])
    total = None
    for some in blocks(len(items), max(_PENDING_VALUES // size // 2 * 2, 2)):
        for part in map_in_threads(function, items[some]):
            total = part if total is None else np.add(total, part, out=total)
    assert total is not None
    return total


def gram_blocks(n_rows: int, n_columns: int, tallness: int = 2) -> list[slice]:
    """Blocks of rows for ``A.T @ A``: fit for the cache, or `tallness` times as tall as wide."""
    size = max(2**17 // n_columns, min(tallness * n_columns, 2048))
    n_blocks = -(-n_rows // size)
    return blocks(n_rows, -(-n_rows // (n_blocks + (n_blocks > 1) * (n_blocks % 2))))


def patiently(function: Callable[..., Any], matrix: np.ndarray, *args: Any, **kwargs: Any) -> Any:
    """``function(matrix, ...)``, for a factorisation that may take longer than Ctrl-C should.

    It must release the GIL, as NumPy's do; of SciPy's, only QR does.
    """
    if matrix.size * min(matrix.shape) < _LONG_FACTORISATION**3:
        return function(matrix, *args, **kwargs)
    return interruptible(lambda: function(matrix, *args, **kwargs))


def cholesky(matrix: np.ndarray) -> np.ndarray | None:
    """The upper triangle R with ``R.T @ R == matrix``, or None unless it is positive definite."""
    if len(matrix) < _LONG_FACTORISATION:  # LAPACK itself, without NumPy's checks and copies
        factor, failed = lapack.dpotrf(matrix.T)
        return None if failed else factor
    try:
        return patiently(np.linalg.cholesky, matrix).T
    except np.linalg.LinAlgError:
        return None


def cholesky_solve(factor: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve ``R.T @ R @ x = right``, without the checks that outweigh a small solve."""
    if right.ndim == 1:  # LAPACK would treat it as a matrix, in several times the time
        return blas.dtrsv(factor, blas.dtrsv(factor, right, trans=True))
    return lapack.dpotrs(factor, right)[0]
