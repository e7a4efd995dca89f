"""Tune an SVM on handwritten digits, with GridSearchCV and then with SwarmSearchCV."""

from time import perf_counter

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from swarm_search import SwarmSearchCV

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
model = make_pipeline(StandardScaler(), SVC())
grid = {"svc__C": np.logspace(-2, 3, 11), "svc__gamma": np.logspace(-4, 1, 11)}

searches = {
    "GridSearchCV": GridSearchCV(model, grid),
    "SwarmSearchCV, first use": SwarmSearchCV(model, grid, random_state=0),  # compiles or loads
    "SwarmSearchCV": SwarmSearchCV(model, grid, random_state=0),
}
for name, search in searches.items():
    start = perf_counter()
    search.fit(X, y)
    seconds = perf_counter() - start
    best = ", ".join(f"{key}={value:.3g}" for key, value in search.best_params_.items())
    scores = f"cv {search.best_score_:.4f}, held out {search.score(X_test, y_test):.4f}"
    print(f"{name:25} {seconds:5.1f} s   {scores}   {best}", flush=True)
