"""The docstring entries that trees and ensembles share."""

from typing import Any

#: Entries for the docstrings of all tree models, which `with_shared_docs` fills in.
_DOCS = {
    "size_limits": """\
    min_samples_split : int or float, default=2
        The fewest rows that a node must have to be split, or that as a share of all rows.
    min_samples_leaf : int or float, default=1
        The fewest rows in a leaf, or that as a share of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The least share of the total weight in a leaf.""",
    "max_leaf_nodes": """\
    max_leaf_nodes : int, default=None
        If given, the split that gains most is always made next, up to this many leaves.""",
    "min_impurity_decrease": """\
    min_impurity_decrease : float, default=0.0
        The least that a split must take off the impurity of the whole tree.""",
    "ccp_alpha": """\
    ccp_alpha : float, default=0.0
        Prune to the subtree with the least ``impurity + ccp_alpha * n_leaves``.""",
    "monotonic_cst": """\
    monotonic_cst : None
        Monotonic constraints are not supported.""",
    "extras": """\
    categorical_features : "from_dtype", array-like or None, default="from_dtype"
        The columns to split by subsets of their values, as names, indices or a mask.
        "from_dtype" picks those that hold categories or text.
    max_bins : int, default=None
        Consider only the cuts between this many bins of about equal weight in each numeric
        column, which is faster on large data. A random cut is then drawn among those. None
        considers every cut.""",
    "columns": """\
    categories_ : list of length n_features
        The sorted labels of each categorical column, and None for the other columns.
    is_categorical_ : ndarray of shape (n_features,)
        Which columns are categorical.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        The columns' names, if X had any.""",
    "X": """\
    X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
        The rows, with the columns that were used in `fit`.""",
    "fit": """\
    X : array-like, DataFrame or sparse matrix of shape (n_samples, n_features)
        The training rows.
    y : array-like of shape (n_samples,)
        Their targets.
    sample_weight : array-like of shape (n_samples,), default=None
        A weight of k counts as k copies of the row.""",
}


def with_shared_docs(documented: Any = None, **more: str) -> Any:
    """Replace each line such as ``{ccp_alpha}`` in a docstring by the entry of that name."""
    if documented is None:
        return lambda documented: with_shared_docs(documented, **more)
    entries = {f"{{{name}}}": text.splitlines() for name, text in (_DOCS | more).items()}
    lines = []
    for line in (documented.__doc__ or "").splitlines():
        indent = line[: len(line) - len(line.lstrip())]
        shared = entries.get(line.strip())
        lines += [indent + part[4:] for part in shared] if shared else [line]
    documented.__doc__ = "\n".join(lines)
    return documented
