"""Ensembles of any members, the cascade, and the trees' other ways to predict."""

import dataclasses
import functools

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.metrics import precision_recall_curve

from benchmarks.data import Dataset, Split, classification, real, regression, split
from benchmarks.harness import SKEDU, SKLEARN, Case, Row
from benchmarks.rows._cases import (
    HISTOGRAM,
    INTELEX,
    LIGHTGBM,
    PACKAGES,
    PREDICTING,
    XGBOOST,
    boosters,
    build,
    calling,
    over_seeds,
)
from benchmarks.rows._forms import as_float32, as_frame, changed

ONE_BOOSTER = "one booster"

MAGIC, LETTER = real("magic", 8000, scale=True), real("letter", 8000)
HOUSING = real("california_housing", 8000, scale=True)


def case(name, dataset, members=(), note="", *, same=False, peers=(SKLEARN,), how=None, **options):
    """Each library's ensemble of its own members, or with `same`, of scikit-learn's."""

    def make(library):
        package = PACKAGES[library]
        built = [(path, build("sklearn" if same else package, path, **kw)) for path, kw in members]
        named = [(path.partition(".")[0], member) for path, member in built]
        first = [named] if len(named) > 1 else [member for _, member in named]
        return build(package, f"ensemble.{name}", *first, **options)

    models = {library: functools.partial(make, library) for library in (SKEDU, *peers)}
    return Case(f"{name} {note}".strip(), dataset, models, tolerance=0.015, **how or {})


def predicting(cases):
    return [dataclasses.replace(case, **PREDICTING) for case in cases]


def words(folder, seed):
    """Counts of 20 draws from 5,000 words, of which the common ones decide the class."""
    rng = np.random.default_rng(seed)
    drawn = (5000 ** rng.random((6000, 20))).astype(np.int32) - 1
    pointers = np.arange(0, drawn.size + 1, 20, dtype=np.int32)
    X = sparse.csr_array((np.ones(drawn.size), drawn.ravel(), pointers), shape=(6000, 5000))
    X.sum_duplicates()
    return split(X, X[:, 20:60].sum(axis=1) > 2, 4000)


def with_categories(X):
    """The columns of adult that hold codes, as categories."""
    table = pd.DataFrame(X).add_prefix("x")
    return table.astype({f"x{j}": "category" for j in (1, 3, 5, 6, 7, 8, 9, 13)})


def rare_positives(radius, noise):
    """The positives lie in a ball, whose edge the noise blurs."""

    def load(folder, seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(110_000, 10))
        y = np.linalg.norm(X[:, :4], axis=1) + rng.normal(0, noise, len(X)) < radius
        return Split(X[:10_000], y[:10_000], X[10_000:], y[10_000:])

    return Dataset(f"rare positives, noise {noise}", load)


class SameTreesInOneBooster:
    """As many trees of each depth as the default cascade has, all asked about every row."""

    def fit(self, X, y):
        cascade = build("skedu", "ensemble.CascadeClassifier").fit(X, y)
        self.booster = build("skedu", "ensemble.GradientBoostingClassifier", warm_start=True)
        n_trees = 0
        for stage in cascade.estimators_:
            n_trees += stage.n_estimators
            self.booster.set_params(n_estimators=n_trees, max_depth=stage.max_depth).fit(X, y)
        self.predict, self.decision_function = self.booster.predict, self.booster.decision_function


def precision_at_90_recall(model, data):
    precision, recall, _ = precision_recall_curve(data.y_test, model.decision_function(data.X_test))
    return precision[recall >= 0.9].max()


def cascade_case(dataset):
    cascade = functools.partial(build, "skedu", "ensemble.CascadeClassifier")
    models = {SKEDU: cascade, ONE_BOOSTER: SameTreesInOneBooster}
    quality = {"quality": precision_at_90_recall, "tolerance": 0.05}
    return Case("CascadeClassifier", dataset, models, **quality, **PREDICTING)


def booster_case(dataset, n_leaves):
    models = boosters("Classifier", 100, n_leaves)
    label = f"GradientBoostingClassifier, {n_leaves} leaves"
    return Case(label, dataset, models, tolerance=0.01, **PREDICTING)


BAYES, RIDGE = ("naive_bayes.GaussianNB", {}), ("linear_model.Ridge", {})
CLASSIFIERS = [
    ("linear_model.LogisticRegression", {}),
    BAYES,
    ("tree.DecisionTreeClassifier", {"max_depth": 6}),
]
REGRESSORS = [RIDGE, ("tree.DecisionTreeRegressor", {"max_depth": 6})]
OWN_MEMBERS = [
    case(
        "BaggingClassifier", LETTER, note="with out-of-bag score", n_estimators=25, oob_score=True
    ),
    case("BaggingRegressor", HOUSING, note="on all cores", n_jobs=-1),
    case("BaggingRegressor", regression(10_000, 20), [RIDGE], "of Ridge"),
    case("BaggingRegressor", regression(100_000, 20), [RIDGE], "of Ridge"),
    over_seeds(
        case(
            "BaggingClassifier", as_frame(MAGIC), [BAYES], "of half the columns", max_features=0.5
        ),
        n_seeds=8,
    ),
    case("AdaBoostClassifier", MAGIC, [BAYES], "of GaussianNB", n_estimators=10),
    case("AdaBoostRegressor", regression(5000, 10)),
    case("VotingClassifier", MAGIC, CLASSIFIERS, voting="soft"),
    case("StackingClassifier", MAGIC, CLASSIFIERS),
    case("StackingRegressor", HOUSING, REGRESSORS),
]
SAME_MEMBERS = [
    case("BaggingClassifier", MAGIC, [BAYES], "of GaussianNB", same=True),
    case("AdaBoostClassifier", MAGIC, [BAYES], "of GaussianNB", same=True, n_estimators=10),
    case("VotingClassifier", MAGIC, CLASSIFIERS, same=True),
    case("StackingRegressor", HOUSING, REGRESSORS, same=True),
]

FOREST, WORDS = "RandomForestClassifier", Dataset("synthetic words", words)
OTHER_PREDICTIONS = [
    case(FOREST, LETTER, note="predict_proba", how=calling("predict_proba"), n_estimators=20),
    case(FOREST, MAGIC, note="apply", how=calling("apply"), n_estimators=20),
    case(FOREST, MAGIC, note="decision_path", how=calling("decision_path"), n_estimators=20),
    case(FOREST, WORDS, how=PREDICTING, n_estimators=20),
    case(FOREST, as_float32(LETTER), how=PREDICTING, n_estimators=20),
    case(
        FOREST,
        changed(real("adult", 16_000), "categories", with_categories),
        how=PREDICTING,
        n_estimators=20,
    ),
    case("GradientBoostingClassifier", WORDS, how=PREDICTING),
    case(
        "GradientBoostingRegressor",
        HOUSING,
        note="staged_predict",
        how=calling("staged_predict"),
        n_estimators=50,
    ),
]

ROWS = [
    Row("ensemble-fit", "Bagging, voting, stacking and AdaBoost fit", {SKLEARN: 1}, OWN_MEMBERS),
    Row(
        "ensemble-predict",
        "Bagging, voting, stacking and AdaBoost predict",
        {SKLEARN: 1},
        predicting(OWN_MEMBERS),
    ),
    # Nearly all of this time is the members' own, so a case can be level within the noise.
    Row(
        "ensemble-same-members",
        "Ensembles of scikit-learn's members, fit and predict",
        {SKLEARN: 1},
        [
            dataclasses.replace(case, timed=lambda m, d: m.fit(d.X, d.y).predict(d.X_test))
            for case in SAME_MEMBERS
        ],
    ),
    Row(
        "ensemble-cascade-predict",
        "Cascade predict",
        {ONE_BOOSTER: 1},
        [cascade_case(rare_positives(0.85, 0)), cascade_case(rare_positives(0.8, 0.2))],
    ),
    Row(
        "ensemble-tree-methods",
        "Forest and boosting predictions of other kinds and inputs",
        {SKLEARN: 1},
        OTHER_PREDICTIONS,
    ),
    Row(
        "ensemble-predict-peers",
        "Forest and boosting predict beside other libraries, on all cores",
        dict.fromkeys([INTELEX, LIGHTGBM, XGBOOST, HISTOGRAM], 1),
        [
            *(
                case(FOREST, dataset, peers=[INTELEX], how=PREDICTING, n_estimators=40, n_jobs=-1)
                for dataset in (real("letter"), real("adult"), classification(20_000, 20))
            ),
            booster_case(real("adult"), n_leaves=8),
            booster_case(real("magic"), n_leaves=31),
            booster_case(classification(100_000, 28), n_leaves=31),
        ],
    ),
]
