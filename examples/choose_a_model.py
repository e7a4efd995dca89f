"""A choice among models: a list of dicts, each with parameters of its own."""

import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from swarm_search import Integer, Real, SwarmSearchCV

model = Pipeline([("scale", StandardScaler()), ("model", SVC())])
space = [
    {
        "model": [SVC()],
        "model__C": Real(0.01, 1000, log=True),
        "model__gamma": Real(1e-4, 1, log=True),
    },
    {"model": [RidgeClassifier()], "model__alpha": Real(0.01, 1000, log=True)},
    {
        "model": [KNeighborsClassifier()],
        "model__n_neighbors": Integer(1, 50, log=True),
        "model__weights": ["uniform", "distance"],
    },
]
search = SwarmSearchCV(model, space, random_state=0).fit(*load_breast_cancer(return_X_y=True))

results = pd.DataFrame(search.cv_results_)
kinds = results["param_model"].map(lambda model: type(model).__name__)
print(results.groupby(kinds)["mean_test_score"].agg(candidates="size", best="max"))
print("The winner:", search.best_estimator_["model"])
