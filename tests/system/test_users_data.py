"""Data as users hold it gives the model of the clean array, or an error that names the column."""

import decimal
import functools
import pickle
import tempfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from skedu.linear_model import Ridge
from tests.system.support import (
    allow_short_fits,
    counts_task,
    every_estimator,
    is_network,
    is_predictor,
    output,
    quick_instance,
    takes_sparse,
)

pytestmark = allow_short_fits

NAMES = ["rooms", "pets", "cars", "bikes"]


def table(X):
    """A pandas table whose index is no row number, as after a shuffle or a filter."""
    return pd.DataFrame(X, columns=NAMES, index=np.arange(len(X))[::-1] * 2)


def column(y, dtype=None):
    return pd.Series(y, index=np.arange(len(y))[::-1] * 2, name="target").astype(dtype or y.dtype)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def memory_mapped(array):
    with tempfile.TemporaryFile() as file:
        file.write(array.tobytes())
        file.flush()
        return np.memmap(file, array.dtype, mode="r", shape=array.shape)


def unaligned(array):
    """As `np.frombuffer` gives after a file header of odd length."""
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


DENSE_FORMS = {
    "lists": np.ndarray.tolist,
    "tuples": lambda X: tuple(map(tuple, X)),
    "list of rows": list,
    "read-only": read_only,
    "memory-mapped": memory_mapped,
    "unaligned": unaligned,
    "Fortran order": np.asfortranarray,
    "strided": lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
    "masked, without gaps": np.ma.masked_invalid,
    "big-endian": lambda X: X.astype(">f8"),
    "uint8": lambda X: X.astype(np.uint8),
    "int64": lambda X: X.astype(np.int64),
    "float16": lambda X: X.astype(np.float16),
    "float32": lambda X: X.astype(np.float32),
    "objects": lambda X: X.astype(object),
    "pandas": table,
    "pandas, numbered columns": pd.DataFrame,
    "pandas, mixed": lambda X: table(X).astype({"rooms": "uint8", "pets": "float32", "cars": int}),
    "pandas, nullable": lambda X: table(X).astype({"rooms": "Int64", "pets": "Float32"}),
    "pandas, Arrow": lambda X: table(X).convert_dtypes(dtype_backend="pyarrow"),
    "pandas, objects": lambda X: table(X).astype(object),
    "pandas, decimals": lambda X: table(X).map(decimal.Decimal),
    "pandas, one sparse column": lambda X: table(X).astype({"pets": pd.SparseDtype(float, 0)}),
    "Polars": lambda X: pl.DataFrame(X, schema=NAMES),
    "Polars, mixed": lambda X: pl.DataFrame(X, schema=NAMES).cast(
        {"rooms": pl.UInt8, "pets": pl.Float32, "cars": pl.Decimal(9, 2)}
    ),
    "Arrow": lambda X: pa.table(dict(zip(NAMES, X.T, strict=True))),
}


def with_wide_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def untidy(X):
    """Each entry in two halves, zeros stored too, and the columns in falling order."""
    n_rows, n_columns = X.shape
    halves = np.tile(X[:, ::-1] / 2, 2).ravel()
    indices = np.tile(np.arange(n_columns)[::-1], 2 * n_rows)
    return sparse.csr_matrix((halves, indices, np.arange(n_rows + 1) * 2 * n_columns), X.shape)


def read_only_sparse(X):
    X = sparse.csr_array(X)
    for part in (X.data, X.indices, X.indptr):
        part.flags.writeable = False
    return X


SPARSE_FORMS = {
    "CSR array": sparse.csr_array,
    "CSC matrix": sparse.csc_matrix,
    "COO of integers": lambda X: sparse.coo_array(X.astype(np.int16)),
    "LIL": sparse.lil_matrix,
    "DOK": sparse.dok_array,
    "64-bit indices": with_wide_indices,
    "untidy": untidy,
    "read-only": read_only_sparse,
}


@functools.cache
def clean_output(cls):
    X, y = counts_task(quick_instance(cls))
    return output(quick_instance(cls).fit(X, y), X)


def assert_same_model(cls, actual, expected):
    # Networks train in float32, where another order of summing shows.
    assert_allclose(actual, expected, rtol=0, atol=1e-4 if is_network(cls) else 1e-6)


@pytest.mark.parametrize("form", DENSE_FORMS)
@every_estimator()
def test_dense_forms_give_the_same_model(cls, form):
    estimator = quick_instance(cls)
    X, y = counts_task(estimator)
    held = DENSE_FORMS[form](X)
    assert_same_model(cls, output(estimator.fit(held, y), held), clean_output(cls))


@pytest.mark.parametrize("form", SPARSE_FORMS)
@every_estimator(takes_sparse)
def test_sparse_forms_give_the_same_model_and_are_left_alone(cls, form):
    estimator = quick_instance(cls)
    X, y = counts_task(estimator)
    held, untouched = SPARSE_FORMS[form](X), SPARSE_FORMS[form](X)
    estimator.fit(held, y)
    assert_same_model(cls, output(estimator, held), clean_output(cls))
    assert_same_model(cls, output(estimator, X), clean_output(cls))
    assert pickle.dumps(held.tocoo()) == pickle.dumps(untouched.tocoo())


@every_estimator(lambda estimator: not takes_sparse(estimator))
def test_sparse_data_is_refused_with_the_cure(cls):
    X, y = counts_task(quick_instance(cls))
    with pytest.raises((TypeError, ValueError), match="toarray"):
        quick_instance(cls).fit(sparse.csr_array(X), y)


@every_estimator()
def test_booleans_are_zeros_and_ones(cls):
    X, y = counts_task(quick_instance(cls))
    flags = X > 1
    expected = output(quick_instance(cls).fit(flags * 1.0, y), flags * 1.0)
    assert_same_model(cls, output(quick_instance(cls).fit(flags, y), flags), expected)


LABEL_FORMS = {
    "text": lambda y: np.array(["no", "yes"])[y],
    "list of text": lambda y: [["no", "yes"][k] for k in y],
    "NumPy strings": lambda y: np.array(["no", "yes"], np.dtypes.StringDType())[y],
    "bools": lambda y: y == 1,
    "signs": lambda y: 2 * y - 1,
    "whole floats": lambda y: 10.0 * y + 10,
    "uint8": lambda y: (255 * y).astype(np.uint8),
    "large integers": lambda y: 2**60 + y,
    "read-only": read_only,
    "pandas text": lambda y: column(np.array(["no", "yes"])[y], "string"),
    "pandas categories": lambda y: column(
        np.array(["no", "yes"])[y], pd.CategoricalDtype(["yes", "unused", "no"])
    ),
    "pandas nullable integers": lambda y: column(y + 1, "Int64"),
    "pandas nullable bools": lambda y: column(y == 1, "boolean"),
    "pandas objects": lambda y: column(y + 1, object),
    "Polars text": lambda y: pl.Series(np.array(["no", "yes"])[y]),
    "Polars categories": lambda y: pl.Series(np.array(["no", "yes"])[y]).cast(pl.Categorical),
}


@pytest.mark.parametrize("form", LABEL_FORMS)
@every_estimator(is_classifier)
def test_label_forms_give_the_same_model_and_come_back(cls, form):
    X, y = counts_task(quick_instance(cls))
    labels = LABEL_FORMS[form](y)
    estimator = quick_instance(cls).fit(X, labels)
    assert_same_model(cls, output(estimator, X), clean_output(cls))
    assert estimator.classes_.tolist() == list(labels)[:2]
    assert estimator.score(X, list(labels)) > 0.7


NUMBER_FORMS = {
    "list": np.ndarray.tolist,
    "read-only": read_only,
    "strided": lambda y: np.repeat(y, 2)[::2],
    "float32": lambda y: y.astype(np.float32),
    "pandas": column,
    "pandas nullable": lambda y: column(y, "Float64"),
    "pandas objects": lambda y: column(y, object),
    "Polars": pl.Series,
}


@pytest.mark.parametrize("form", NUMBER_FORMS)
@every_estimator(is_regressor)
def test_target_forms_give_the_same_model(cls, form):
    X, y = counts_task(quick_instance(cls))
    estimator = quick_instance(cls).fit(X, NUMBER_FORMS[form](y))
    assert_same_model(cls, estimator.predict(X), clean_output(cls))


@every_estimator(lambda estimator: has_fit_parameter(estimator, "sample_weight"))
def test_weight_forms_give_the_same_model(cls):
    X, y = counts_task(quick_instance(cls))
    weight = np.arange(len(y)) % 3 * 1.0
    expected = output(quick_instance(cls).fit(X, y, sample_weight=weight), X)
    for form in NUMBER_FORMS.values():
        estimator = quick_instance(cls).fit(X, y, sample_weight=form(weight))
        assert_same_model(cls, output(estimator, X), expected)


@every_estimator()
def test_model_does_not_follow_later_changes_to_the_callers_arrays(cls):
    X, y = counts_task(quick_instance(cls))
    reused = X.copy()
    estimator = quick_instance(cls).fit(reused, y)
    reused[:], y[:] = 0, 0
    assert_array_equal(output(estimator, X), clean_output(cls))


def both_libraries(frame):
    return frame, pl.from_pandas(frame)


def takes_text(estimator):
    is_made_of_trees = hasattr(estimator, "categorical_features") or hasattr(estimator, "estimator")
    return is_made_of_trees or get_tags(estimator).input_tags.string


def takes_gaps(estimator):
    return get_tags(estimator).input_tags.allow_nan


@every_estimator(lambda estimator: not takes_text(estimator))
def test_text_is_refused_with_its_column_and_the_cure(cls):
    X, y = counts_task(quick_instance(cls))
    fitted = quick_instance(cls).fit(table(X), y)
    for dtype in ("str", "category", object):
        text = column(np.where(X[:, 1] > 1, "cat", "dog"), dtype)
        for frame in both_libraries(table(X).assign(pets=text)):
            with pytest.raises(ValueError, match=r"'pets'.*OneHotEncoder"):
                quick_instance(cls).fit(frame, y)
            with pytest.raises(ValueError, match="'pets'"):
                output(fitted, frame)


@every_estimator(takes_text)
def test_text_gives_the_same_model_however_it_is_stored(cls):
    X, y = counts_task(quick_instance(cls))
    text = np.array(["cat", "dog", None])[np.minimum(X[:, 1], 2).astype(int)]
    dtypes = ("str", "string[python]", pd.ArrowDtype(pa.string()), "category", object)
    dtypes += (pd.CategoricalDtype(["fish", "dog", "cat"]),)
    frames = [table(X).assign(pets=column(text, dtype)) for dtype in dtypes]
    frames += [pl.from_pandas(frames[0]), pl.from_pandas(frames[-1])]
    first = quick_instance(cls).fit(frames[0], y)
    for frame in frames:
        assert_array_equal(output(first, frame), output(first, frames[0]))
        assert_array_equal(output(quick_instance(cls).fit(frame, y), frame), output(first, frame))


# CategoricalNB takes any value as a label, so a date is one too.
@every_estimator(lambda estimator: not get_tags(estimator).input_tags.categorical)
def test_dates_are_refused_with_their_column_and_the_cure(cls):
    X, y = counts_task(quick_instance(cls))
    spans = pd.to_timedelta(table(X)["cars"], unit="D")
    days = pd.Timestamp("2020-01-01") + spans
    frames = [table(X).assign(cars=c) for c in (days, spans, days.dt.date)]
    frames += [pl.from_pandas(frames[0]), table(X).assign(cars=days.dt.to_period("D"))]
    for frame in frames:
        with pytest.raises(ValueError, match=r"dates.*'cars'.*Convert"):
            quick_instance(cls).fit(frame, y)


def forms_of_a_gap(X):
    """Tables in which some rows lack "cars"."""
    frame = table(X).assign(cars=np.where(np.arange(len(X)) % 7, X[:, 2], np.nan))
    nullable = frame.astype({"cars": "Int64"})
    with_none = frame.astype(object).where(frame.notna(), None)
    arrow = frame.convert_dtypes(dtype_backend="pyarrow")
    return frame, nullable, nullable.astype(object), with_none, arrow, pl.from_pandas(nullable)


@every_estimator(lambda estimator: not takes_gaps(estimator))
def test_gaps_are_refused_with_their_column_and_the_cure(cls):
    X, y = counts_task(quick_instance(cls))
    fitted = quick_instance(cls).fit(table(X), y)
    for frame in forms_of_a_gap(X):
        with pytest.raises(ValueError, match=r"'cars'.*SimpleImputer"):
            quick_instance(cls).fit(frame, y)
        with pytest.raises(ValueError, match=r"'cars'.*SimpleImputer"):
            output(fitted, frame)


@every_estimator(takes_gaps)
def test_gaps_give_the_same_model_however_they_are_stored(cls):
    X, y = counts_task(quick_instance(cls))
    plain, *others = forms_of_a_gap(X)
    expected = output(quick_instance(cls).fit(plain, y), plain)
    for held in (*others, np.ma.masked_invalid(plain.to_numpy())):
        assert_same_model(cls, output(quick_instance(cls).fit(held, y), held), expected)


@every_estimator()
def test_infinity_is_refused_with_its_column(cls):
    X, y = counts_task(quick_instance(cls))
    fitted = quick_instance(cls).fit(table(X), y)
    X[5, 2] = np.inf
    with pytest.raises(ValueError, match=r"infinity.*'cars'"):
        quick_instance(cls).fit(table(X), y)
    with pytest.raises(ValueError, match=r"infinity.*'cars'"):
        output(fitted, table(X))


def test_integers_that_would_merge_as_floats_are_refused_with_their_column():
    X, y = counts_task(Ridge())
    frame = table(X).assign(cars=1_700_000_000 * 10**9 + X[:, 2].astype(np.int64))
    for held in (*both_libraries(frame), frame.astype({"cars": "Int64"})):
        with pytest.raises(ValueError, match=r"'cars'.*Subtract an offset"):
            Ridge().fit(held, y)


@every_estimator(is_predictor)
def test_missing_targets_are_refused(cls):
    X, y = counts_task(quick_instance(cls))
    numbers = column(y * 1.0).mask(np.arange(len(y)) == 3)
    forms = [numbers, numbers.astype("Float64"), pl.from_pandas(numbers), [None, *y[1:]]]
    if is_classifier(quick_instance(cls)):
        text = numbers.map({0: "no", 1: "yes"})
        forms += [text, text.tolist(), text.astype("category"), text.astype("string")]
    for target in forms:
        with pytest.raises(ValueError, match="y contains NaN"):
            quick_instance(cls).fit(X, target)


# A committee hands any container to its members, which may be pipelines that read records.
@every_estimator(lambda estimator: not hasattr(estimator, "estimators"))
def test_containers_that_are_no_table_are_refused_with_the_cure(cls):
    X, y = counts_task(quick_instance(cls))
    frame = table(X)
    for fields in (frame.to_dict("list"), frame.to_dict("records"), frame.to_records()):
        with pytest.raises(TypeError, match="DataFrame"):
            quick_instance(cls).fit(fields, y)
    with pytest.raises(TypeError, match="collect"):
        quick_instance(cls).fit(pl.from_pandas(frame).lazy(), y)


@every_estimator(lambda estimator: has_fit_parameter(estimator, "sample_weight"))
def test_weights_with_gaps_or_beyond_float64_are_refused(cls):
    X, y = counts_task(quick_instance(cls))
    masked = np.ma.masked_equal(np.arange(len(y)), 3)
    for weight in (masked, [None, *y[1:]], column(y, "Float64").shift(), np.full(len(y), 1e308)):
        with pytest.raises(ValueError, match="sample_weight"):
            quick_instance(cls).fit(X, y, sample_weight=weight)


@every_estimator()
def test_reordered_columns_are_never_misread(cls):
    X, y = counts_task(quick_instance(cls))
    two_levels = pd.MultiIndex.from_product([["min", "max"], ["day", "night"]])
    frames = [
        pd.DataFrame(X, columns=c) for c in (NAMES, None, [1990, 2000, 2010, 2020], two_levels)
    ]
    for frame in frames:
        estimator = quick_instance(cls).fit(frame, y)
        with pytest.raises(ValueError, match="same order"):
            output(estimator, frame.iloc[:, ::-1])
        if hasattr(estimator, "partial_fit"):
            with pytest.raises(ValueError, match="same order"):
                estimator.partial_fit(frame.iloc[:, ::-1], y)
    with pytest.raises(ValueError, match="same order"):
        output(estimator.fit(frames[0], y), pl.from_pandas(frames[0]).select(NAMES[::-1]))
    with pytest.raises(ValueError, match="same order"), pytest.warns(UserWarning, match="names"):
        output(estimator, [frames[0].iloc[0, ::-1]])
    # A new fit forgets the old order.
    output(estimator.fit(frames[1], y).fit(X, y), frames[1].iloc[:, ::-1])
