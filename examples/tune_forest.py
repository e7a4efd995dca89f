"""An everyday grid for a random forest, by GridSearchCV and then by SwarmSearchCV."""

from time import perf_counter

from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV

from swarm_search import SwarmSearchCV, warm_up

X, y = load_breast_cancer(return_X_y=True)
grid = {
    "n_estimators": [50, 100, 200],
    "max_depth": [None, 10, 20],
    "min_samples_split": [2, 5, 10],
}

print("Compiling, once for each installation...", flush=True)
warm_up()  # optional: a search does not wait for it, but is slower until it is done
for kind in (GridSearchCV, SwarmSearchCV):
    start = perf_counter()
    search = kind(RandomForestClassifier(random_state=42), grid).fit(X, y)
    seconds = perf_counter() - start
    print(f"{kind.__name__:14} {seconds:5.1f} s  {search.best_score_:.4f}  {search.best_params_}")
