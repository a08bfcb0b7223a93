import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator

from skedu._core.categories import apply_categories, learn_categories

nan = np.nan
TABLE = {"port": ["S", "C", None, "S"], "age": [30.0, None, 2.5, 7.0], "n": [3, 1, 1, 2]}
CODED = [[1, 30, 3], [0, nan, 1], [nan, 2.5, 1], [1, 7, 2]]


class Model(BaseEstimator):
    def fit(self): ...


def rows(table):
    return [list(row) for row in zip(*table.values(), strict=True)]


HOLDERS = {
    "pandas": pd.DataFrame,
    "object": lambda t: pd.DataFrame(t, dtype=object).fillna(pd.NA),
    "nullable": lambda t: pd.DataFrame(t).convert_dtypes(),
    "arrow-backed": lambda t: pd.DataFrame(t).convert_dtypes(dtype_backend="pyarrow"),
    "declared": lambda t: pd.DataFrame(t).astype({"port": pd.CategoricalDtype(list("ZSQC"))}),
    "polars": pl.DataFrame,
    "enum": lambda t: pl.DataFrame(t).cast({"port": pl.Enum(list("ZSQC"))}),
    "arrow": pa.table,
    "lists": rows,
    "array": lambda t: np.array(rows(t), dtype=object),
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_every_kind_of_table_gives_the_same_codes(hold):
    model, given = Model(), hold(TABLE)
    matrix, categories = learn_categories(model, given, "from_dtype")
    assert_array_equal(matrix, CODED)
    assert categories[0].tolist() == ["C", "S"]
    assert categories[1:] == [None, None]
    assert repr(given) == repr(hold(TABLE))

    new = hold({"port": ["Q", "S"], "age": [1.5, 2.0], "n": [9, 9]})
    assert_array_equal(apply_categories(model, new, categories), [[nan, 1.5, 9], [1, 2, 9]])


@pytest.mark.parametrize("which", [[0, 2], ["n", "port"], [True, False, True]])
def test_columns_by_index_name_or_mask(which):
    matrix, categories = learn_categories(Model(), pd.DataFrame(TABLE), which)
    assert_array_equal(matrix[:, 2], [2, 0, 0, 1])
    assert [labels is None for labels in categories] == [False, True, False]


@pytest.mark.parametrize("which", [[3], [-1], ["fare"], [True], [0.5]])
def test_unknown_columns_are_refused(which):
    with pytest.raises(ValueError, match="categorical_features"):
        learn_categories(Model(), pd.DataFrame(TABLE), which)


@pytest.mark.parametrize("labels", [[0, 1, 2], [1, 2, 5], [-3, 0.5, 1e9], [0, 1.5, 2]])
@pytest.mark.parametrize("hold", [np.array, pd.DataFrame])
def test_numbers_are_labels_too(labels, hold):
    codes = np.random.default_rng(0).integers(0, 3, (50, 2))
    model, X = Model(), hold(np.array(labels)[codes])
    matrix, categories = learn_categories(model, X, "all")
    assert_array_equal(matrix, codes)
    assert_array_equal(X, np.array(labels)[codes])
    new = hold([[labels[2], 7.0], [nan, 1.25]])
    assert_array_equal(apply_categories(model, new, categories), [[2, nan], [nan, nan]])


def test_bools_and_string_arrays():
    table = pd.DataFrame({"a": [True, False], "b": pd.array([None, True], dtype="boolean")})
    assert_array_equal(learn_categories(Model(), table, "from_dtype")[0], [[1, nan], [0, 0]])
    assert learn_categories(Model(), table, "from_dtype", bools=False)[1] == [None, None]
    matrix, _ = learn_categories(Model(), np.array([["b", 2.5], ["a", 10]]), "from_dtype")
    assert_array_equal(matrix, [[1, 2.5], [0, 10]])


def test_errors_name_the_cause():
    model, table = Model(), pd.DataFrame(TABLE)
    with pytest.raises(ValueError, match="text in column 'port'"):
        learn_categories(model, table, None)
    with pytest.raises(ValueError, match="dates or times in column 'n'"):
        learn_categories(model, table.assign(n=pd.Timestamp(0)), "from_dtype")
    with pytest.raises(ValueError, match="dense"):
        learn_categories(Model(), sparse.eye_array(3), [0], sparse_format="csr")
    _, categories = learn_categories(model, table, "from_dtype")
    with pytest.raises(ValueError, match="same order"):
        apply_categories(model, table[["n", "age", "port"]], categories)
    with pytest.raises(ValueError, match="same type"):
        apply_categories(model, table.assign(port=1), categories)
    with pytest.raises(ValueError, match="infinity in column 'age'"):
        apply_categories(model, table.assign(age=np.inf), categories)
    bare = Model()
    _, categories = learn_categories(bare, np.eye(3), "all")
    with pytest.raises(ValueError, match="expecting 3 features"):
        apply_categories(bare, np.eye(2), categories)


def test_numeric_table_keeps_each_columns_type_and_its_large_labels():
    ids = 2**60 + np.array([0, 1, 1, 2])
    small = pd.DataFrame({"size": [3, 1, 3, 2], "share": [0.5, 0.1, 0.5, 0.1], "on": ids % 2 > 0})
    for table, last in ((small, [0, 1, 1, 0]), (small.assign(id=ids), [0, 1, 1, 2])):
        model = Model()
        matrix, categories = learn_categories(model, table, "all")
        assert [labels.dtype for labels in categories] == table.dtypes.tolist()
        assert_array_equal(matrix[:, [0, 1, -1]].T, [[2, 0, 2, 1], [1, 0, 1, 0], last])
        assert_array_equal(apply_categories(model, table, categories), matrix)
