"""Ensembles and searches spread over a Dask cluster give the models of a local fit."""

import os

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from skedu.ensemble import GradientBoostingClassifier, RandomForestClassifier
from skedu.svm import SVC
from tests.system.support import (
    allow_short_fits,
    counts_task,
    every_estimator,
    output,
    quick_instance,
    with_params,
)

pytestmark = allow_short_fits


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "processes": True}
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}  # any free port
    with (
        LocalCluster(**options, **loopback, scheduler_kwargs=scheduler) as cluster,
        Client(cluster) as client,
    ):
        assert os.getpid() not in client.run(os.getpid).values()
        yield client


def count_tasks(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def assert_same_on_the_cluster(client, estimator, X, y, **fit_params):
    local = clone(estimator).fit(X, y, **fit_params)
    before = count_tasks(client)
    with joblib.parallel_config(backend="dask"):
        spread = clone(estimator).set_params(n_jobs=-1).fit(X, y, **fit_params)
        found = output(spread, X)
    assert count_tasks(client) > before
    assert_allclose(found, output(local, X), rtol=0, atol=1e-9)
    return local, spread


def has_members_to_spread(estimator):
    return hasattr(estimator, "n_jobs") and type(estimator).__module__.startswith("skedu.ensemble")


@every_estimator(has_members_to_spread)
def test_ensemble(cls, client):
    estimator = with_params(quick_instance(cls), bootstrap=True)
    X, y = counts_task(estimator, n_rows=300)
    X += np.random.default_rng(0).normal(size=X.shape)
    assert_same_on_the_cluster(client, estimator, X, y, sample_weight=1 + np.arange(len(y)) % 3)


def test_forest_on_a_table_with_text_and_gaps(client):
    X, y = counts_task(RandomForestClassifier(), n_rows=300, n_classes=3)
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1].astype(str), "c": X[:, 2]}).mask(X[:, :3] > 6)
    forest = RandomForestClassifier(30, oob_score=True, random_state=0)
    local, spread = assert_same_on_the_cluster(client, forest, table, y)
    assert spread.oob_score_ == local.oob_score_


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (SVC(), {"C": [0.01, 1], "gamma": [0.01, 1]}),
        (GradientBoostingClassifier(n_estimators=10, random_state=0), {"max_depth": [1, 3]}),
        (RandomForestClassifier(10, n_jobs=2, random_state=0), {"max_depth": [1, 3]}),
    ],
    ids=["SVC", "boosting", "forest with jobs of its own"],
)
def test_search(client, estimator, grid):
    X, y = counts_task(estimator, n_rows=150, n_classes=3)
    search = GridSearchCV(estimator, grid, cv=3, error_score="raise")
    local, spread = assert_same_on_the_cluster(client, search, X, y)
    assert_allclose(spread.cv_results_["mean_test_score"], local.cv_results_["mean_test_score"])
