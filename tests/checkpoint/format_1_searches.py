"""The searches in ``data/format_1.db``, which version 0.2.0 wrote by running this file."""

import sys

from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

from swarm_search import SwarmSearchCV, SwarmSVC

IRIS = load_iris(return_X_y=True)
WRITTEN_WITH = {"numpy": "2.4.6", "scipy": "1.17.1", "sklearn": "1.9.1"}


def own_scorer(model, X, y):
    return model.score(X, y)


SEARCHES = {
    "shuffled": SwarmSearchCV(Ridge(), {"alpha": [1.0, 30.0]}, cv=KFold(3, shuffle=True)),
    "metrics": SwarmSearchCV(
        Ridge(),
        {"alpha": [2]},
        scoring=["r2", "neg_max_error"],
        refit="r2",
        return_train_score=True,
    ),
    "own estimator": SwarmSearchCV(SwarmSVC(random_state=0), {"C": [1]}, cv=2),
    "a failure": SwarmSearchCV(Ridge(fit_intercept=False), {"alpha": [-1, 1]}),
    "user code": SwarmSearchCV(Ridge(), {"alpha": [3]}, scoring=own_scorer),
    "engine": SwarmSearchCV(
        RandomForestClassifier(random_state=0), {"max_depth": [1, 2, 3, 4, 5, 6]}, cv=3
    ),
}

if __name__ == "__main__":
    for name, search in SEARCHES.items():
        results = search.set_params(checkpoint=sys.argv[1]).fit(*IRIS).cv_results_
        print(name, results.get("mean_test_score"), results["engine"])
