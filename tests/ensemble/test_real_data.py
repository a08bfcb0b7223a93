"""Held-out scores on real, unscaled tables are level with scikit-learn's."""

import numpy as np
import pytest
from sklearn import ensemble as sklearn_ensemble
from sklearn import tree as sklearn_tree

from skedu import ensemble, tree

TASKS = {
    "letter": "Classifier",
    "adult": "Classifier",
    "shuttle": "Classifier",
    "diamonds": "Regressor",
    "california_housing": "Regressor",
}
MODELS = {
    "DecisionTree": {"min_samples_leaf": 5},
    "RandomForest": {"n_estimators": 20},
    "ExtraTrees": {"n_estimators": 20},
    "GradientBoosting": {"n_estimators": 8, "learning_rate": 0.2},
}


@pytest.mark.parametrize("data", TASKS)
@pytest.mark.parametrize("family", MODELS)
def test_scores_are_level_for_any_unit_of_weight(real_data, data, family):
    X, y = real_data(data, 12_000)
    train, test = (X[:3000], y[:3000]), (X[3000:], y[3000:])
    modules = (tree, sklearn_tree) if family == "DecisionTree" else (ensemble, sklearn_ensemble)
    ours, theirs = (
        getattr(module, family + TASKS[data])(random_state=0, **MODELS[family])
        for module in modules
    )
    expected = theirs.fit(*train).score(*test)
    for weight in (None, np.full(3000, 1e-6), np.full(3000, 4000)):
        assert ours.fit(*train, sample_weight=weight).score(*test) > expected - 0.015
