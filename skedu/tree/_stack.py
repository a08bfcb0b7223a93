"""Predicting with many trees at a time, on blocks of rows that threads share."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix
from skedu._core.threads import allowed_threads, blocks, map_in_threads
from skedu.tree._traversal import (
    BLOCK,
    add_values,
    descend_sparse,
    descend_together,
    sweep_nodes,
    trace_paths,
)

# A sweep pays for trees of at most this many nodes and columns each, given enough trees and rows.
_SMALL_TREE, _COLUMNS_TO_SWEEP = 160, 8
_TREES_TO_SWEEP, _ROWS_TO_SWEEP = 4, 64
# Sparse rows are made dense if that costs a tree no more than this many columns.
_COLUMNS_FOR_A_TREE, _MOST_DENSE_COLUMNS = 32, 1024
_WORK_WORTH_THREADS = 2**22  # rows times nodes, where a large tree counts as two small ones
_LEAVES_IN_A_BLOCK, _ROWS_IN_A_BLOCK, _VALUES_IN_A_BLOCK = 2**18, 2**13, 2**20
_ONE_ROOT = np.zeros(1, np.intp)


class Stack(NamedTuple):
    """The arrays of trees joined end to end. Tree t starts at ``roots[t]``."""

    splits: np.ndarray
    details: np.ndarray
    codes: np.ndarray
    roots: np.ndarray
    #: For each node, what it adds to a row's total.
    values: np.ndarray

    @classmethod
    def of(cls, trees: Sequence[Any]) -> "Stack":
        """Join copies of trees."""
        splits = _joined([tree.splits for tree in trees])
        details = _joined([tree.details for tree in trees])
        codes = np.concatenate([tree.codes for tree in trees])
        sizes = np.array([len(tree.splits) for tree in trees])
        if len(codes):
            n_codes = np.array([len(tree.codes) for tree in trees])
            details["first_code"] += np.repeat(n_codes.cumsum() - n_codes, sizes)
        values = np.concatenate([tree.value for tree in trees]).reshape(len(splits), -1)
        return cls(splits, details, codes, sizes.cumsum() - sizes, values)

    def scaled(self, factors: np.ndarray) -> "Stack":
        """With each tree's values multiplied by its factor."""
        sizes = np.diff(self.roots, append=len(self.splits))
        return self._replace(values=self.values * np.repeat(factors, sizes)[:, None])

    def part(self, first: int, stop: int) -> "Stack":
        """The trees numbered from `first` to `stop`."""
        if first == 0 and stop >= len(self.roots):
            return self
        roots = self.roots[first:stop]
        nodes = slice(roots[0], self.roots[stop] if stop < len(self.roots) else None)
        splits, details, values = self.splits[nodes], self.details[nodes], self.values[nodes]
        return Stack(splits, details, self.codes, roots - roots[0], values)


def are_small(trees: Sequence[Any]) -> bool:
    """Whether trees are small enough to be worth a copy into one stack."""
    return sum(len(tree.splits) for tree in trees) <= _SMALL_TREE * len(trees)


def as_stacks(trees: Sequence[Any]) -> list[Stack]:
    """One stack for many small trees, or else one for each tree, which shares its arrays."""
    if len(trees) > 1 and are_small(trees):
        return [Stack.of(trees)]
    return [
        Stack(t.splits, t.details, t.codes, _ONE_ROOT, t.value.reshape(len(t.splits), -1))
        for t in trees
    ]


def find_leaves(stacks: list[Stack], X: Matrix, n_threads: int | None = None) -> np.ndarray:
    """The leaf of each row in each tree, of shape (n_trees, n_rows)."""
    leaves = np.empty((sum(len(stack.roots) for stack in stacks), X.shape[0]), np.intp)

    def find(rows: slice, block: _Block) -> None:
        stop = 0
        for stack in stacks:
            first, stop = stop, stop + len(stack.roots)
            leaves[first:stop, rows] = block.leaves(stack)

    _for_each_block(find, stacks, X, n_threads)
    return leaves


def leaves_by_tree(stacks: list[Stack], X: Matrix) -> Iterator[np.ndarray]:
    """The rows of `find_leaves` one by one, without holding them all."""
    n_trees = max(_LEAVES_IN_A_BLOCK // X.shape[0], _TREES_TO_SWEEP)
    for stack in stacks:
        for batch in blocks(len(stack.roots), n_trees):
            yield from find_leaves([stack.part(batch.start, batch.stop)], X)


def add_predictions(
    stacks: list[Stack], X: Matrix, totals: np.ndarray, n_threads: int | None = None
) -> np.ndarray:
    """Add every tree's leaf values to `totals`, which has a row for each row of X."""

    def add(rows: slice, block: _Block) -> None:
        part = totals[rows]
        for stack in stacks:
            add_values(stack.values, stack.roots, block.leaves(stack), part)

    _for_each_block(add, stacks, X, n_threads)
    return totals


def decision_paths(trees: Sequence[Any], leaves: np.ndarray) -> tuple[Any, np.ndarray]:
    """A matrix that marks the nodes on the way to `leaves`, and each tree's first column in it."""
    offsets = np.cumsum([0] + [len(tree.splits) for tree in trees])
    ancestry = [tree._ancestry() for tree in trees]
    lengths = sum(depths.take(found) for (_, depths), found in zip(ancestry, leaves, strict=True))
    pointers = np.concatenate([[0], np.cumsum(lengths)])
    paths = np.empty(pointers[-1], sparse.get_index_dtype(maxval=max(pointers[-1], offsets[-1])))
    ends = pointers[:-1].copy()
    for links, found, offset in zip(ancestry, leaves, offsets[:-1], strict=True):
        trace_paths(*links, found, offset, ends, paths)
    marks, shape = np.ones(len(paths), np.intp), (leaves.shape[1], offsets[-1])
    return sparse.csr_matrix((marks, paths, pointers), shape=shape), offsets


class _Block:
    """Some rows of X, with one thread's working space. It picks the loop that suits a stack."""

    def __init__(self, X: Matrix, rows: slice, make_dense: bool) -> None:
        self.n_rows = rows.stop - rows.start
        self.is_dense = make_dense or isinstance(X, np.ndarray)
        if self.is_dense:
            self.X = X[rows].toarray() if make_dense else X[rows]
            self.moving = np.empty((2, BLOCK), np.uint32)
        else:
            self.X = X.indptr[rows.start : rows.stop + 1], X.indices, X.data, np.zeros(X.shape[1])

    def leaves(self, stack: Stack) -> np.ndarray:
        """The leaf of each row in each tree."""
        splits, details, codes, roots, _ = stack
        leaves = np.empty((len(roots), self.n_rows), np.uint32)
        any_codes = codes if len(codes) else None  # None compiles to a simpler loop
        if not self.is_dense:
            descend_sparse(splits, details, any_codes, roots, *self.X, leaves)
        elif (used := _columns_to_sweep(stack, self.n_rows)) is not None:
            columns = used, used.searchsorted(splits["feature"]), np.empty((len(used), BLOCK))
            sweep_nodes(splits, details, codes, roots, self.X, *columns, leaves)
        else:
            descend_together(splits, details, any_codes, roots, self.X, self.moving, leaves)
        return leaves


def _columns_to_sweep(stack: Stack, n_rows: int) -> np.ndarray | None:
    """The columns that the trees test, or None if a sweep would not repay copying them."""
    n_trees, size = len(stack.roots), len(stack.splits) + 2 * len(stack.codes)
    if n_trees < _TREES_TO_SWEEP or n_rows < _ROWS_TO_SWEEP or size > _SMALL_TREE * n_trees:
        return None
    features = stack.splits["feature"]
    used = np.flatnonzero(np.bincount(features[features >= 0]))
    return used if len(used) <= _COLUMNS_TO_SWEEP * n_trees else None


def _for_each_block(
    work: Callable[[slice, _Block], None], stacks: list[Stack], X: Matrix, n_threads: int | None
) -> None:
    """Call `work` on each block. Rows do not affect one another, so any cut gives one result."""
    (n_rows, n_columns), height = X.shape, len(stacks[0].roots)
    n_trees = height * len(stacks)
    widest_dense = min(_COLUMNS_FOR_A_TREE * n_trees, _MOST_DENSE_COLUMNS)
    make_dense = not isinstance(X, np.ndarray) and n_columns <= widest_dense
    size = min(max(_LEAVES_IN_A_BLOCK // height, BLOCK), _ROWS_IN_A_BLOCK)
    if make_dense:
        size = min(size, _VALUES_IN_A_BLOCK // n_columns)
    work_a_row = n_trees * min(len(stacks[0].splits) // height + 8, 2 * _SMALL_TREE)
    if n_rows < 2 * BLOCK or n_rows * work_a_row < _WORK_WORTH_THREADS:
        n_threads = 1
    else:
        n_threads = n_threads or allowed_threads()
        size = math.ceil(n_rows / n_threads / math.ceil(n_rows / n_threads / size))  # equal shares
    map_in_threads(
        lambda rows: work(rows, _Block(X, rows, make_dense)), blocks(n_rows, size), n_threads
    )


def _joined(records: list[np.ndarray]) -> np.ndarray:
    # NumPy copies records field by field, and bytes in one go.
    return np.concatenate([part.view(np.uint8) for part in records]).view(records[0].dtype)
