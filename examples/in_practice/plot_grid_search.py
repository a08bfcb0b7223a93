"""
Tune and compare with GridSearchCV
==================================

Each model is a pipeline, tuned by a grid search on the Wisconsin breast-cancer data. An outer
cross-validation scores the whole search, so no model is judged on rows that chose its parameters.
``make demo`` runs this script.
"""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from skedu.ensemble import AdaBoostClassifier, GradientBoostingClassifier, RandomForestClassifier
from skedu.linear_model import LogisticRegression, SGDClassifier
from skedu.naive_bayes import GaussianNB
from skedu.neighbors import KNeighborsClassifier
from skedu.neural_network import MLPClassifier
from skedu.svm import SVC, LinearSVC
from skedu.tree import DecisionTreeClassifier

X, y = load_breast_cancer(return_X_y=True)
candidates = [
    (SVC(), {"C": [1, 10, 100], "gamma": [0.003, 0.01, 0.03]}),
    (LinearSVC(), {"C": [0.01, 0.1, 1]}),
    (LogisticRegression(), {"C": [0.1, 1, 10]}),
    (SGDClassifier(random_state=0), {"alpha": [0.001, 0.01, 0.1]}),
    (GaussianNB(), {"var_smoothing": [1e-9, 0.1]}),
    (KNeighborsClassifier(), {"n_neighbors": [3, 7, 15]}),
    (DecisionTreeClassifier(random_state=0), {"max_depth": [2, 4, None]}),
    (RandomForestClassifier(random_state=0), {"max_features": [2, 5]}),
    (AdaBoostClassifier(random_state=0), {"n_estimators": [50, 150]}),
    (GradientBoostingClassifier(random_state=0), {"max_depth": [1, 3]}),
    (
        MLPClassifier(learning_rate_init=0.01, early_stopping=True, random_state=0),
        {"dropout": [0, 0.3]},
    ),
]

folds = StratifiedKFold(5, shuffle=True, random_state=0)
print(f"{len(X)} tumours, {X.shape[1]} measurements; five-fold accuracy of each tuned model\n")
print(f"{'model':<28}{'accuracy':<18}{'search':>8}   best parameters")
for model, grid in candidates:
    pipeline = Pipeline([("scale", StandardScaler()), ("model", model)])
    search = GridSearchCV(pipeline, {f"model__{name}": grid[name] for name in grid}, cv=3)
    best = search.fit(X, y).best_params_  # the first fit also compiles, so it is not timed
    result = cross_validate(search, X, y, cv=folds)
    scores = result["test_score"]
    print(
        f"{type(model).__name__:<28}{scores.mean():.3f} +/- {scores.std():.3f}   "
        f"{result['fit_time'].mean():>6.2f} s   "
        + ", ".join(f"{name.removeprefix('model__')}={value}" for name, value in best.items())
    )
