"""The categorical likelihood: for each column, a table of counts by class and category.

X holds codes, which are positions among a column's categories, and NaN for "no evidence".
"""

from typing import Any, NamedTuple

import numpy as np

from skedu._core.categories import sorted_labels
from skedu._core.jit import jit
from skedu._core.threads import map_in_threads
from skedu.naive_bayes._base import Batch
from skedu.naive_bayes._discrete import read_only
from skedu.naive_bayes._rows import cached_blocks


class Table(NamedTuple):
    """One column's sorted categories, and their counts of shape (n_classes, n_categories)."""

    categories: np.ndarray
    counts: np.ndarray


def count_categories(batch: Batch, columns: np.ndarray) -> list[Table]:
    """A table for each of the given columns."""
    categories = [batch.categories[j] for j in columns]
    starts = np.cumsum([0, *map(len, categories)])

    def count_block(rows: slice) -> np.ndarray:
        counts = np.zeros((batch.n_classes, starts[-1]))
        _count(batch.X[rows], columns, starts, batch.labels[rows], batch.weight[rows], counts)
        return counts

    parts = cached_blocks(batch.X, table_size=batch.n_classes * starts[-1])
    counts = np.sum(map_in_threads(count_block, parts), axis=0)
    tables = [
        Table(labels, counts[:, start : start + len(labels)])
        for labels, start in zip(categories, starts.tolist(), strict=False)
    ]
    return tables if counts.any(axis=0).all() else list(map(_without_unused, tables))


def add_tables(old: Table, new: Table) -> Table:
    """Add up two tables of one column, which may have seen different categories."""
    position = _positions(old.categories)
    try:
        columns = [position[label] for label in new.categories.tolist()]
    except KeyError:
        return _union(_without_unused(old), new)
    counts = old.counts.copy()
    counts[:, columns] += new.counts
    return Table(old.categories, counts)


def pad_table(table: Table, n_categories: int) -> Table:
    """Add empty categories up to `n_categories`: the lowest unused codes, or else nameless ones."""
    if table.counts.shape[1] == n_categories:
        return table
    table = _without_unused(table)
    n_missing = n_categories - len(table.categories)
    if n_missing <= 0:
        return table
    empty = np.zeros((len(table.counts), n_missing))
    if table.categories.dtype.kind not in "fiub":
        return Table(table.categories, np.c_[table.counts, empty])
    unused = sorted(set(range(n_categories)).difference(table.categories.tolist()))
    return _union(table, Table(np.array(unused[:n_missing]), empty))


def _without_unused(table: Table) -> Table:
    """Drop padding, and the categories of rows that weigh nothing."""
    used = table.counts.sum(axis=0) > 0
    if np.count_nonzero(used) == len(used):
        return table
    return Table(table.categories[used[: len(table.categories)]], table.counts[:, used])


def _union(*tables: Table) -> Table:
    labels: list[Any] = [label for table in tables for label in table.categories.tolist()]
    categories = sorted_labels(list(dict.fromkeys(labels)))
    position = _positions(categories)
    counts = np.zeros((len(tables[0].counts), len(categories)))
    for table in tables:
        counts[:, [position[label] for label in table.categories.tolist()]] += table.counts
    return Table(categories, counts)


def _positions(categories: np.ndarray) -> dict[Any, int]:
    return {label: k for k, label in enumerate(categories.tolist())}


def stack_tables(log_probabilities: list[np.ndarray], n_classes: int) -> tuple:
    """The arguments of `look_up`: a row for each category, and where each column's rows start."""
    starts = np.cumsum([0, *(table.shape[1] for table in log_probabilities)])
    return np.hstack([np.empty((n_classes, 0)), *log_probabilities]).T.copy(), starts


def unstack_tables(stacked: np.ndarray, starts: np.ndarray) -> list[np.ndarray]:
    """Undo `stack_tables`."""
    return [read_only(table.T) for table in np.split(stacked, starts[1:])[:-1]]


@jit
def look_up(
    X: np.ndarray, columns: np.ndarray, stacked: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """For each row and class, the sum over `columns` of the category's log-probability."""
    result = np.zeros((len(X), stacked.shape[1]))
    for i in range(len(X)):
        for k in range(len(columns)):
            code = X[i, np.uintp(columns[k])]
            if not np.isnan(code):
                category = np.uintp(starts[k] + int(code))
                for c in range(stacked.shape[1]):
                    result[i, c] += stacked[category, c]
    return result


@jit
def _count(
    X: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    labels: np.ndarray,
    weight: np.ndarray,
    counts: np.ndarray,
) -> None:
    for i in range(len(X)):
        c, w = labels[i], weight[i]
        for k in range(len(columns)):
            code = X[i, np.uintp(columns[k])]
            if not np.isnan(code):
                counts[c, np.uintp(starts[k] + int(code))] += w
