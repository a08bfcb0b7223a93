"""On real data, each convex model reaches scikit-learn's objective or a lower one."""

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model, svm
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import scale

from skedu.linear_model import LogisticRegression, Ridge
from skedu.svm import LinearSVC


def ridge_objective(model, X, y):
    return np.sum((model.predict(X) - y) ** 2) + np.sum(model.coef_**2)


def logistic_objective(model, X, y):
    return np.sum(model.coef_**2) / 2 - np.log(model.predict_proba(X)[np.arange(len(y)), y]).sum()


def svc_objective(model, X, y):
    signs = np.where(y[:, None] == model.classes_[-len(model.coef_) :], 1, -1)
    slack = np.maximum(1 - signs * model.decision_function(X).reshape(signs.shape), 0)
    return np.sum(slack**2) + (np.sum(model.coef_**2) + np.sum(model.intercept_**2)) / 2


@pytest.fixture(scope="module", params=["adult", "letter", "california_housing", "sms"])
def versions(request, real_data, data_dir):
    if request.param == "sms":
        table = pd.read_csv(data_dir / "sms_spam.tsv", sep="\t", header=None, quoting=3)
        return [(TfidfVectorizer().fit_transform(table[1]), (table[0] == "spam").to_numpy(int))]
    X, y = real_data(request.param, 3000)
    y = (y > np.median(y) if request.param == "california_housing" else y).astype(int)
    return [(X, y), (scale(X), y)]


@pytest.mark.filterwarnings("ignore:.*failed to converge", "ignore::scipy.linalg.LinAlgWarning")
@pytest.mark.filterwarnings("error:.*stopped before")
@pytest.mark.parametrize(
    ("ours", "theirs", "objective"),
    [
        (Ridge, linear_model.Ridge, ridge_objective),
        (LogisticRegression, linear_model.LogisticRegression, logistic_objective),
        (LinearSVC, svm.LinearSVC, svc_objective),
    ],
)
def test_objective(versions, ours, theirs, objective):
    for X, y in versions:
        reached, expected = (objective(cls().fit(X, y), X, y) for cls in (ours, theirs))
        assert reached <= expected * (1 + 1e-6)
