"""Sending rows down finished trees: left where ``x[feature] <= threshold``, until a leaf.

`_next_node` is that rule. A processor is slow to apply it to one row after another, as it cannot
guess which way a row will go, so there are three loops, each the quickest for some input. They all
take trees joined end to end (`_stack`), and set ``leaves[t, i]`` to the leaf of row i in tree t.
Nodes are numbered depth first, so a left child is always the next node.
"""

from typing import Any

import numpy as np

from skedu._core.jit import jit
from skedu._core.prefetch import prefetch
from skedu.tree._primitives import position_of, signed, unsigned
from skedu.tree._state import Record

#: This many rows go down a tree together.
BLOCK = 256
_LEVELS = 4  # between one look for the rows that have arrived and the next
_ROWS_AHEAD = 16  # how early a leaf's values are fetched
_FEW_VALUES = 4  # up to here, adding one column at a time is quicker
_LOW_CODES = 51  # the bits that a NaN has to spare
_NAN_BITS = 0xFFF << _LOW_CODES


@jit(part=True)
def _is_test(split: Record) -> bool:
    """False at a leaf, also where a user has pruned by clearing only the children."""
    return (split.feature | split.right) >= 0


@jit(part=True)
def _next_node(splits: np.ndarray, details: np.ndarray, codes: Any, node: Any, x: float) -> Any:
    """The child to which the value x goes. Without categories, `codes` is None."""
    threshold, right = splits[node].threshold, np.uint32(splits[node].right)
    goes_right = x > threshold
    if np.isnan(x):
        goes_right = not details[node].missing_left
    elif codes is not None:
        goes_right |= _category_goes_right(threshold, details[node], codes, x)
    return _choose(goes_right, right, node + 1)


@jit(part=True)
def _category_goes_right(threshold: float, detail: Record, codes: np.ndarray, x: float) -> bool:
    """False at a test of a number, whose threshold is not NaN."""
    by_category = np.isnan(threshold)
    code = min(abs(x), _LOW_CODES) * by_category  # multiplying avoids a branch
    if code < _LOW_CODES:  # `note_low_codes` has left the answer in the NaN
        return ((np.float64(threshold).view(np.int64) >> signed(code)) & by_category) == 1
    first, n_codes = detail.first_code, detail.n_codes
    is_listed = n_codes > 0 and codes[position_of(x, codes, first, first + n_codes)] == x
    return detail.missing_left == is_listed


@jit(part=True)
def _choose(condition: bool, yes: Any, no: Any) -> Any:
    """``yes if condition else no`` as arithmetic, so that it is no branch to guess."""
    return np.uint32(no + ((yes - no) & -signed(condition)))


@jit(borrows=True)
def note_low_codes(splits: np.ndarray, details: np.ndarray, codes: np.ndarray) -> None:
    """Set bit c of each NaN threshold if category c goes right, which spares a search for it."""
    for node in range(len(splits)):
        detail = details[node]
        if np.isnan(splits[node].threshold):
            bits = 0 if detail.missing_left else 2**_LOW_CODES - 1
            for code in codes[detail.first_code :][: detail.n_codes]:
                if code < _LOW_CODES:
                    bits ^= 1 << int(code)
            splits[node].threshold = np.int64(_NAN_BITS | bits).view(np.float64)


@jit(borrows=True)
def descend_together(
    splits: np.ndarray,
    details: np.ndarray,
    codes: np.ndarray | None,
    roots: np.ndarray,
    X: np.ndarray,
    moving: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """For large trees: move a block of rows down a few levels, and repeat with those not in a leaf.

    The rows' steps do not wait for one another, and have no branch to guess.
    """
    rows, nodes = moving[0], moving[1]
    for first in range(0, len(X), BLOCK):
        for t in range(len(roots)):
            tests, rest, found = splits[roots[t] :], details[roots[t] :], leaves[t]
            n_moving = unsigned(min(BLOCK, len(X) - first))
            for k in range(n_moving):
                rows[k], nodes[k] = first + k, 0
            while n_moving:
                for _ in range(_LEVELS):
                    for k in range(n_moving):
                        node = nodes[k]
                        x = X[rows[k], np.uint32(max(tests[node].feature, 0))]
                        child = _next_node(tests, rest, codes, node, x)
                        nodes[k] = _choose(_is_test(tests[node]), child, node)
                n_still = unsigned(0)
                for k in range(n_moving):
                    row, node = rows[k], nodes[k]
                    rows[n_still], nodes[n_still], found[row] = row, node, node
                    n_still += unsigned(_is_test(tests[node]))
                n_moving = n_still


@jit(borrows=True)
def descend_sparse(
    splits: np.ndarray,
    details: np.ndarray,
    codes: np.ndarray | None,
    roots: np.ndarray,
    pointers: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    x: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """For sparse rows: spread each out in the zeros of x. Most go the way of 0, an easy guess."""
    for i in range(len(pointers) - 1):
        stored = range(unsigned(pointers[i]), unsigned(pointers[i + 1]))
        for k in stored:
            x[unsigned(columns[k])] += values[k]
        for t in range(len(roots)):
            tests, rest, node = splits[roots[t] :], details[roots[t] :], unsigned(0)
            while _is_test(tests[node]):
                value = x[np.uint32(tests[node].feature)]
                if value <= tests[node].threshold:
                    node += unsigned(1)
                else:
                    node = unsigned(_next_node(tests, rest, codes, node, value))
            leaves[t, i] = node
        for k in stored:
            x[unsigned(columns[k])] = 0


@jit(borrows=True)
def sweep_nodes(
    splits: np.ndarray,
    details: np.ndarray,
    codes: np.ndarray,
    roots: np.ndarray,
    X: np.ndarray,
    used: np.ndarray,
    slots: np.ndarray,
    by_column: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """For small trees: visit each node in turn, and move on whichever rows of a block are there.

    That tests every row at every node, but many rows in one instruction. The columns of X that are
    `used` are copied to `by_column`, where that of a node is at ``slots[node]``.
    """
    for first in range(0, len(X), BLOCK):
        block = X[first : first + BLOCK]
        for slot in range(len(used)):
            for i in range(len(block)):
                by_column[slot, i] = block[i, used[slot]]
        for t in range(len(roots)):
            nodes = leaves[t][first : first + BLOCK]
            for i in range(len(nodes)):
                nodes[i] = 0
            root = roots[t]
            for k in range(root, roots[t + 1] if t + 1 < len(roots) else len(splits)):
                if _is_test(splits[k]):
                    x = by_column[slots[k]]
                    _move_on(splits[k], details[k], codes, np.uint32(k - root), x, nodes)


@jit(part=True)
def _move_on(
    split: Record, detail: Record, codes: np.ndarray, node: Any, x: np.ndarray, nodes: np.ndarray
) -> None:
    """`_next_node` for all the rows that are at `node`."""
    threshold, missing_left = split.threshold, detail.missing_left
    left, right = np.uint32(node + 1), np.uint32(split.right)
    with_gaps, other = (left, right) if missing_left else (right, left)
    for code in codes[detail.first_code :][: detail.n_codes]:
        for i in range(len(nodes)):
            nodes[i] = other if (nodes[i] == node) & (x[i] == code) else nodes[i]
    for i in range(len(nodes)):
        leaves_gaps = x[i] > threshold if missing_left else x[i] <= threshold
        child = other if leaves_gaps else with_gaps
        nodes[i] = child if nodes[i] == node else nodes[i]


@jit(borrows=True)
def add_values(
    values: np.ndarray, roots: np.ndarray, leaves: np.ndarray, totals: np.ndarray
) -> None:
    """Add the leaves' values to `totals`. Trees with fewer values take turns at its columns."""
    n_rows, width = len(totals), values.shape[1]
    for t in range(len(roots)):
        own, found = values[roots[t] :], leaves[t]
        if width <= _FEW_VALUES:
            for k in range(width):
                column = unsigned((t * width + k) % totals.shape[1])
                for i in range(n_rows):
                    totals[i, column] += own[found[i], k]
        else:
            for i in range(n_rows):
                ahead = found[unsigned(min(i + _ROWS_AHEAD, n_rows - 1))] * width
                for k in range(0, width, 8):
                    prefetch(own, ahead + k)
                leaf = found[i]
                for k in range(width):
                    totals[i, k] += own[leaf, k]


@jit(borrows=True)
def fill_ancestry(splits: np.ndarray, parents: np.ndarray, depths: np.ndarray) -> None:
    """Give each node its parent, and a depth of one more than its parent's."""
    for node in range(len(splits)):
        if _is_test(splits[node]):
            for child in (node + 1, np.int64(splits[node].right)):
                parents[child], depths[child] = node, depths[node] + 1


@jit(borrows=True)
def trace_paths(
    parents: np.ndarray,
    depths: np.ndarray,
    leaves: np.ndarray,
    offset: int,
    ends: np.ndarray,
    paths: np.ndarray,
) -> None:
    """Append the nodes above each row's leaf to its part of `paths`, and move that part's end."""
    for i in range(len(leaves)):
        node = unsigned(leaves[i])
        ends[i] += depths[node]
        for k in range(1, depths[node] + 1):
            paths[unsigned(ends[i] - k)] = offset + signed(node)
            node = unsigned(parents[node])
