"""Choosing the search that suits the data, and running it on blocks of queries.

`_scan.Scan` is the lecture's algorithm: measure the distance to every row, and keep the k nearest.
The other searches find the same rows sooner, by ruling most of them out unmeasured.
"""

import numpy as np
from scipy import sparse

from skedu._core.features import Matrix
from skedu._core.threads import blocks, map_in_threads
from skedu.neighbors._distance import COSINE
from skedu.neighbors._kd_tree import TreeSearch
from skedu.neighbors._metrics import Metric
from skedu.neighbors._nearest import Neighbors, Search, sort_nearest_first
from skedu.neighbors._products import ProductSearch
from skedu.neighbors._scan import Lookup, MinkowskiScan, Scan
from skedu.neighbors._sketch import SketchSearch, principal_axes
from skedu.neighbors._sparse import SparseSearch

_NEIGHBORS_PER_BLOCK = 2**15
_MOST_COLUMNS_FOR_TREE = 15
_FEWEST_ROWS_TO_COMPARE = 256
_QUERIES_THAT_REPAY_SKETCHES = 1000


class Index:
    """The training rows, arranged for searching under one metric."""

    def __init__(self, X: Matrix, metric: Metric, algorithm: str, leaf_size: int) -> None:
        self.metric, self.is_sparse = metric, sparse.issparse(X)
        self.search = _choose_search(metric.embed(X), metric, algorithm, leaf_size)
        self.n_queries_seen = 0

    def find(self, queries: Matrix, k: int, n_threads: int | None) -> Neighbors:
        """The k nearest rows of each query, nearest first."""
        n_queries = queries.shape[0]
        self._consider_sketches(n_queries)
        nearest = Neighbors(np.empty((n_queries, k)), np.empty((n_queries, k), np.intp))

        def find_block(block: slice) -> None:
            found = self.search.find(self._prepare(queries[block]), k)
            sort_nearest_first(*found)
            nearest.distances[block] = self.metric.finish(found.distances)
            nearest.rows[block] = found.rows

        size = min(self.search.queries_per_block, _NEIGHBORS_PER_BLOCK // k + 1)
        map_in_threads(find_block, blocks(n_queries, size), n_threads)
        return nearest

    def _consider_sketches(self, n_queries: int) -> None:
        """Sketches are slow to make, so they wait until enough queries have come."""
        search, before = self.search, self.n_queries_seen
        self.n_queries_seen += n_queries
        is_time = before < _QUERIES_THAT_REPAY_SKETCHES <= before + n_queries
        if is_time and isinstance(search, ProductSearch):
            axes = principal_axes(search.X)
            self.search = search if axes is None else SketchSearch(search, axes)

    def _prepare(self, queries: Matrix) -> Matrix:
        """Give the queries the form that the training rows have."""
        if sparse.issparse(queries) != self.is_sparse and not isinstance(self.search, Lookup):
            queries = sparse.csr_array(queries) if self.is_sparse else queries.toarray()
        if not sparse.issparse(queries):
            queries = np.require(queries, requirements=["C", "W"])  # read-only would compile anew
        return self.metric.embed(queries)


def _choose_search(X: Matrix, metric: Metric, algorithm: str, leaf_size: int) -> Search:
    p = metric.p
    if p is None:
        return Lookup() if metric.measure is None else Scan(X, metric.measure)
    if sparse.issparse(X):
        return SparseSearch(X, p)

    by_products = p in (2, COSINE)
    tree_may_pay = algorithm == "auto" and X.shape[1] <= _MOST_COLUMNS_FOR_TREE
    if p != COSINE and (tree_may_pay or algorithm.endswith("tree")):
        tree = TreeSearch(X, p, leaf_size)
        if algorithm != "auto" or _tree_pays(tree, by_products):
            return tree
    return ProductSearch(X, p) if by_products else MinkowskiScan(X, p)


def _tree_pays(tree: TreeSearch, against_products: bool) -> bool:
    """A tree measures fewer rows, but each at a greater cost. How many depends on the data."""
    n_rows = len(tree.X)
    if n_rows < _FEWEST_ROWS_TO_COMPARE:
        return True
    # Measured costs, in rows of the rival search; products also have a fixed cost for each query.
    cost_of_row, cost_of_rival = (40, n_rows + 6000) if against_products else (4, n_rows)
    return tree.rows_per_query() * cost_of_row < cost_of_rival
