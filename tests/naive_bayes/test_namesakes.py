"""The four models that scikit-learn has too: against it, and against the maths where it fails."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import naive_bayes as reference
from sklearn.base import clone
from sklearn.datasets import load_digits, load_wine
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

from skedu.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MixedNB, MultinomialNB

every_model = pytest.mark.parametrize(
    "model",
    [
        GaussianNB(),
        MultinomialNB(),
        BernoulliNB(),
        CategoricalNB(),
        MixedNB(categorical_features=[0, 2]),
    ],
    ids=lambda model: type(model).__name__,
)


def counts(n_rows=200, n_features=6):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, n_rows)
    return rng.binomial(3, rng.uniform(0.2, 0.6, (3, n_features))[y]), y


@pytest.mark.parametrize("n_rows", [200, 60_000], ids=["one block", "several"])
@pytest.mark.parametrize(
    "model",
    [
        GaussianNB(),
        GaussianNB(priors=[0.2, 0.7, 0.1]),
        MultinomialNB(),
        MultinomialNB(alpha=np.arange(1, 7) / 4, fit_prior=False),
        BernoulliNB(),
        BernoulliNB(alpha=0.3, binarize=1, class_prior=[0.5, 0.3, 0.2]),
        CategoricalNB(),
        CategoricalNB(alpha=2, min_categories=[2, 9, 4, 5, 1, 6]),
    ],
    ids=str,
)
def test_same_model_as_scikit_learn(model, n_rows):
    X, y = counts(n_rows)
    weight = np.random.default_rng(1).uniform(0.1, 3, n_rows)
    ours = clone(model).fit(X, y, weight)
    theirs = getattr(reference, type(model).__name__)(**model.get_params()).fit(X, y, weight)
    for name in vars(theirs).keys() - model.get_params().keys() - {"epsilon_"}:
        found, expected = getattr(ours, name), getattr(theirs, name)
        if isinstance(expected, list):
            found, expected = np.hstack(found), np.hstack(expected)
        assert_allclose(found, expected, err_msg=name)
    for method in ("predict", "predict_proba", "predict_log_proba", "predict_joint_log_proba"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-8)


@every_model
def test_batches_in_any_order_give_the_model_of_one_fit(model):
    X, y = counts()
    streamed = clone(model)
    for rows in np.array_split(np.lexsort((-X[:, 0], y)), 40):  # classes and categories come late
        streamed.partial_fit(X[rows], y[rows], classes=[0, 1, 2])
        assert_allclose(streamed.predict_proba(X).sum(axis=1), 1)
    assert_allclose(streamed.predict_proba(X), clone(model).fit(X, y).predict_proba(X))


@every_model
def test_failed_batch_changes_nothing(model):
    X, y = counts()
    model = clone(model).fit(X, y)
    with pytest.raises(ValueError, match="infinity"):
        model.partial_fit(np.r_[X[1:], np.full((1, 6), np.inf)], y)
    expected = clone(model).fit(np.r_[X, X], np.r_[y, y]).predict_proba(X)
    assert_allclose(model.partial_fit(X, y).predict_proba(X), expected)


@every_model
def test_weights_count_copies(model):
    X, y = counts()
    weight = np.arange(200) % 4
    X[weight == 0] += 10**9
    weighted = clone(model).fit(X, y, weight)
    repeated = clone(model).fit(X.repeat(weight, axis=0), y.repeat(weight))
    assert_allclose(weighted.predict_proba(X[weight > 0]), repeated.predict_proba(X[weight > 0]))


@every_model
@pytest.mark.parametrize(
    "form", [np.float32, np.float16, np.uint8, np.asfortranarray, pd.DataFrame, np.ndarray.tolist]
)
def test_any_form_of_data_gives_the_same_model(model, form):
    X, y = counts()
    expected = clone(model).fit(X * 1.0, y).predict_proba(X * 1.0)
    assert_allclose(clone(model).fit(form(X), y).predict_proba(form(X)), expected, rtol=1e-12)


@pytest.mark.parametrize("cls", [MultinomialNB, BernoulliNB])
def test_sparse_rows_with_unsorted_and_repeated_entries(cls):
    X, y = counts(40_000, 12)
    columns = np.concatenate([np.arange(12).repeat(row)[::-1] for row in X])
    tokens = sparse.csr_array((np.ones(len(columns)), columns, np.r_[0, X.sum(axis=1).cumsum()]))
    expected = cls().fit(X, y).predict_proba(X)
    for form in (tokens, sparse.csr_matrix(X), sparse.csc_array(X)):
        assert_allclose(cls().fit(form, y).predict_proba(form), expected)
    assert tokens.nnz == X.sum()


@pytest.mark.parametrize("model", [MultinomialNB, BernoulliNB])
def test_text_pipeline_gives_scikit_learns_probabilities(model, data_dir):
    sms = pd.read_csv(data_dir / "sms_spam.tsv", sep="\t", header=None, quoting=3)
    ours, theirs = (
        make_pipeline(CountVectorizer(), cls()).fit(sms[1][:4000], sms[0][:4000])
        for cls in (model, getattr(reference, model.__name__))
    )
    assert_allclose(ours.predict_proba(sms[1][4000:]), theirs.predict_proba(sms[1][4000:]))


def test_gaussian_is_not_blinded_by_a_large_column():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    X = np.c_[0.02 + 0.03 * y + 0.005 * rng.normal(size=200), rng.uniform(0, 1, 200)]
    raw = X * [1, 1e6]
    assert_array_equal(GaussianNB().fit(raw, y).predict(raw), y)
    assert_allclose(
        GaussianNB().fit(raw, y).predict_proba(raw), GaussianNB().fit(X, y).predict_proba(X), 1e-6
    )


@pytest.mark.parametrize(("unit", "origin"), [(1e150, 0), (1e-150, 0), (1, 1.7e9)])
def test_gaussian_in_any_units(unit, origin):
    X, y = load_wine(return_X_y=True)
    moved = X / X.std(axis=0) * unit + origin
    expected = GaussianNB().fit(X, y).predict_proba(X)
    assert_allclose(GaussianNB().fit(moved, y).predict_proba(moved), expected, atol=1e-4)


@pytest.mark.parametrize("var_smoothing", [1e-9, 1e-2, 1])
def test_gaussian_smoothing_is_scikit_learns_on_standardised_data(var_smoothing):
    X, y = load_wine(return_X_y=True)
    ours, theirs = (
        cls(var_smoothing=var_smoothing).fit(scale(X), y)
        for cls in (GaussianNB, reference.GaussianNB)
    )
    assert_allclose(ours.var_, theirs.var_)


@pytest.mark.parametrize("var_smoothing", [1e-9, 1e-2])
@pytest.mark.parametrize("name", ["digits", "fashion_mnist_12k"])
def test_gaussian_loses_no_accuracy_on_pixels(name, var_smoothing, request):
    X, y = (
        load_digits(return_X_y=True)
        if name == "digits"
        else request.getfixturevalue("real_data")(name, 4000)
    )
    ours, theirs = (
        cross_val_score(cls(var_smoothing=var_smoothing), X, y, cv=3).mean()
        for cls in (GaussianNB, reference.GaussianNB)
    )
    assert ours > theirs - 0.001


def test_gaussian_constant_column_is_no_evidence():
    X, y = counts()
    model = GaussianNB().fit(np.c_[X, np.full(200, 0.1)], y)
    expected = GaussianNB().fit(X, y).predict_proba(X)
    assert_allclose(model.predict_proba(np.c_[X, np.full(200, 1e9)]), expected)
    assert_allclose(
        GaussianNB().fit(np.ones((4, 2)), [0, 1, 1, 1]).predict_proba([[5, 5]]), [[0.25, 0.75]]
    )


def test_gaussian_probabilities_stay_finite():
    model = GaussianNB(var_smoothing=0).fit([[0], [0], [1], [1]], [0, 0, 1, 1])
    assert_allclose(model.predict_proba([[0.1], [0.5], [1e300]]), [[1, 0], [0.5, 0.5], [0.5, 0.5]])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_counts_without_smoothing(form):
    model = MultinomialNB(alpha=0).fit(form([[3, 1, 0, 0], [1, 1, 2, 0]]), [0, 1])
    queries = form([[1, 0, 0, 0], [5, 0, 1, 0], [1, 0, 0, 1]])
    assert_allclose(model.predict_proba(queries), [[0.75, 0.25], [0, 1], [0.5, 0.5]])

    model = BernoulliNB(alpha=0).fit(form([[1, 0], [1, 1], [1, 0], [0, 0]]), [0, 0, 1, 1])
    assert_allclose(
        model.predict_proba(form([[1, 0], [0, 0], [1, 1]])), [[0.5, 0.5], [0, 1], [1, 0]]
    )


@pytest.mark.parametrize("alpha", [0, 5e-324, 0.5])
def test_bernoulli_formula_on_a_large_vocabulary(alpha):
    rng = np.random.default_rng(0)
    X, y = rng.random((60, 9000)) < 0.3, np.arange(60) % 20
    model = BernoulliNB(alpha=alpha).fit(X, y)
    counts = X.reshape(3, 20, -1).sum(axis=0)
    with np.errstate(divide="ignore"):
        present, absent = np.log((np.array([counts, 3 - counts]) + alpha) / (3 + 2 * alpha))
    expected = np.where(X[:5, None], present, absent).sum(axis=2) - np.log(20)
    assert_allclose(model.feature_log_prob_, present)
    assert_allclose(model.predict_joint_log_proba(X[:5]), expected)


def test_unseen_category_or_gap_is_no_evidence():
    X = [[0, 0], [0, 1], [0, 1], [1, 0], [1, 1], [0, 0]]
    model = CategoricalNB().fit(X, [0, 0, 0, 1, 1, 1])
    assert_allclose(model.predict_proba([[1, 2], [1, np.nan], [1, -1]]), [[0.25, 0.75]] * 3)


@pytest.mark.parametrize(
    "names", [[-4, 7, 10**9, 0], ["ash", "elm", "oak", "fir"], [0.5, 0.7, 2, 3]]
)
def test_categories_are_only_labels(names):
    X, y = counts()
    expected = CategoricalNB(min_categories=6).fit(X, y).predict_proba(X)
    named, model = np.array(names)[X], CategoricalNB(min_categories=6)
    for rows in np.array_split(X[:, 0].argsort(), 5):
        model.partial_fit(named[rows], y[rows], classes=[0, 1, 2])
    assert_allclose(model.predict_proba(named), expected)
    assert set(names) <= set(model.categories_[0])


def test_alpha_is_raised_only_on_request():
    with pytest.warns(UserWarning, match="force_alpha"):
        model = MultinomialNB(alpha=0, force_alpha=False).fit([[1, 0], [0, 1]], [0, 1])
    assert_allclose(model.feature_log_prob_[0, 1], np.log(1e-10))


@pytest.mark.parametrize(
    ("model", "column", "message"),
    [
        (GaussianNB(priors=[1]), [0, 1], "Number of priors"),
        (GaussianNB(priors=[1, 1]), [0, 1], "sum of the priors"),
        (GaussianNB(priors=[2, -1]), [0, 1], "non-negative"),
        (GaussianNB(), [0, 1e200], "column 1 is too large"),
        (GaussianNB(), [0, 1e-200], "column 1 is too large or too small"),
        (GaussianNB(), [2**60, 2**60 + 1], "too large to stay distinct"),
        (GaussianNB(), [0, np.nan], "column 1 has missing values"),
        (MultinomialNB(), [0, -1], "Negative values .* column 1"),
        (MultinomialNB(alpha=[1, 2, 3]), [0, 1], "alpha"),
        (BernoulliNB(binarize=None), [0, 2], "between 0 and 1"),
        (CategoricalNB(min_categories=[1.5, 2]), [0, 1], "min_categories"),
    ],
)
def test_errors_name_the_cause(model, column, message):
    with pytest.raises(ValueError, match=message):
        model.fit(np.c_[[0, 1], column], [0, 1])


@every_model
def test_a_prior_can_be_set_after_the_fit(model):
    X, y = counts()
    prior, is_gaussian = [0.8, 0.15, 0.05], "priors" in model.get_params()
    expected = clone(model).set_params(**{"priors" if is_gaussian else "class_prior": prior})
    name, value = ("class_prior_", prior) if is_gaussian else ("class_log_prior_", np.log(prior))
    model = clone(model).fit(X, y)
    setattr(model, name, value)
    assert_allclose(model.predict_proba(X), expected.fit(X, y).predict_proba(X))
    setattr(model, name, value[:2])
    with pytest.raises(ValueError, match="each of 3 classes"):
        model.predict(X)


def test_means_of_the_wrong_shape_are_refused():
    X, y = counts()
    model = GaussianNB().fit(X, y)
    model.theta_ = model.theta_[:, :2]
    with pytest.raises(ValueError, match="theta_"):
        model.predict(X)


@pytest.mark.parametrize(
    "model", [MultinomialNB(), BernoulliNB(), CategoricalNB(), MixedNB(categorical_features=[0])]
)
def test_a_change_to_the_log_probabilities_is_not_ignored(model):
    model = clone(model).fit(*counts())
    with pytest.raises(ValueError, match="read-only"):
        model.feature_log_prob_[0][0] = 0
    with pytest.raises(AttributeError):
        model.feature_log_prob_ = model.feature_log_prob_


def test_unsmoothed_log_probabilities():
    model = MultinomialNB(alpha=0).fit([[3, 1], [0, 2]], [0, 1])
    assert_allclose(np.exp(model.feature_log_prob_), [[0.75, 0.25], [0, 1]])


def test_a_sparse_count_may_have_a_negative_part():
    X = sparse.csr_array(([3.0, -1, 4], [0, 0, 1], [0, 2, 3]))
    assert_array_equal(MultinomialNB().fit(X, [0, 1]).feature_count_, [[2, 0], [0, 4]])


def test_min_categories_makes_room_for_true():
    X, y = np.zeros((4, 1), dtype=bool), [0, 0, 0, 1]
    expected = reference.CategoricalNB(min_categories=2).fit(X, y).predict_proba(~X)
    assert_allclose(CategoricalNB(min_categories=2).fit(X, y).predict_proba(~X), expected)


def test_sparse_long_doubles():
    X, y = counts()
    model = MultinomialNB().fit(sparse.csr_array(X.astype(np.longdouble)), y)
    assert_allclose(model.feature_count_, reference.MultinomialNB().fit(X, y).feature_count_)
