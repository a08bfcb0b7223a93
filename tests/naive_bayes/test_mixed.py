import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn.model_selection import StratifiedKFold, cross_val_score

from skedu.naive_bayes import CategoricalNB, GaussianNB, MixedNB


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 300)
    X = pd.DataFrame(
        {
            "colour": np.array(["red", "green", "blue", "grey"])[y + rng.integers(0, 2, 300)],
            "income": rng.normal(3e4 + 1e4 * y, 1e4),
            "size": pd.Categorical(rng.binomial(3, 0.2 + 0.2 * y)),
            "rate": rng.normal(0.01 * y, 0.01),
        }
    )
    return X.mask(rng.random(X.shape) < 0.15), y


def test_contributions_are_the_textbook_likelihoods(table):
    X, y = table
    model = MixedNB(var_smoothing=0).fit(X, y)
    expected = np.zeros((300, 4, 3))
    for c in range(3):
        for j, name in enumerate(X):
            seen, known = X[name][y == c].dropna(), X[name].notna()
            if name in ("income", "rate"):
                expected[known, j, c] = norm.logpdf(X[name][known], seen.mean(), seen.std(ddof=0))
            else:
                matches = np.array([(seen == value).sum() for value in X[name][known]])
                expected[known, j, c] = np.log((matches + 1) / (len(seen) + X[name].nunique()))
    assert_allclose(model.column_contributions(X), expected)
    assert_allclose(
        model.predict_joint_log_proba(X), expected.sum(axis=1) + np.log(np.bincount(y) / 300)
    )


@pytest.mark.parametrize(
    ("cls", "columns"), [(GaussianNB, ["income", "rate"]), (CategoricalNB, ["colour", "size"])]
)
def test_one_type_of_column_gives_the_plain_model(table, cls, columns):
    X = table[0][columns].dropna()
    y = table[1][X.index]
    assert_allclose(MixedNB().fit(X, y).predict_proba(X), cls().fit(X, y).predict_proba(X))


def test_nothing_but_gaps_and_unseen_labels_gives_the_prior(table):
    X, y = table
    query = pd.DataFrame([["pink", None, 17, np.nan]], columns=X.columns)
    assert_allclose(MixedNB().fit(X, y).predict_proba(query), [np.bincount(y) / 300])


def test_columns_that_are_empty_in_one_class_or_in_all(table):
    X, y = table
    expected = MixedNB().fit(X, y).predict_proba(X)
    X = X.assign(number=np.nan, label=pd.Categorical([None] * 300))
    X["only_in_one_class"] = np.where(y == 0, np.arange(300), np.nan)
    model = MixedNB().fit(X, y)
    assert_allclose(model.predict_proba(X.assign(number=1.0, label="a")), expected, atol=1e-7)


@pytest.mark.parametrize(
    "form",
    [
        pd.DataFrame.convert_dtypes,
        pd.DataFrame.to_numpy,
        lambda X: pl.from_pandas(X.astype({"size": float})),
    ],
    ids=["nullable", "objects", "polars"],
)
def test_any_kind_of_table_in_any_batches(table, form):
    X, y = table
    model = MixedNB(categorical_features=[0, 2])
    for start in range(0, 300, 20):
        model.partial_fit(form(X[start : start + 20]), y[start : start + 20], classes=[0, 1, 2])
    assert_allclose(model.predict_proba(form(X)), MixedNB().fit(X, y).predict_proba(X))


@pytest.mark.parametrize(
    ("name", "target", "leaks", "accuracy"),
    [("penguins", "species", [], 0.96), ("titanic3", "survived", ["boat", "body"], 0.72)],
)
def test_raw_real_tables(data_dir, name, target, leaks, accuracy):
    X = pd.read_csv(data_dir / f"{name}.csv")
    y = X.pop(target)
    assert np.isfinite(MixedNB().fit(X, y).predict_proba(X)).all()
    folds = StratifiedKFold(shuffle=True, random_state=0)
    assert cross_val_score(MixedNB(), X.drop(columns=leaks), y, cv=folds).mean() > accuracy
