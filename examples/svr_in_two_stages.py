"""An SVR in two stages. The first range of C is too low, and the second stage mends that."""

from sklearn.datasets import load_diabetes
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from swarm_search import Real, SwarmSearchCV

X, X_test, y, y_test = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
model = make_pipeline(StandardScaler(), SVR())
space = {"svr__C": Real(0.001, 1, log=True), "svr__gamma": Real(1e-4, 1, log=True)}

start = None
for stage in (1, 2):
    search = SwarmSearchCV(model, space, start_from=start, random_state=0).fit(X, y)
    best = ", ".join(f"{name}={value:.3g}" for name, value in search.best_params_.items())
    print(
        f"stage {stage}: cv {search.best_score_:.3f}, held out {search.score(X_test, y_test):.3f}"
    )
    print(f"  {best}; at an end of its range: {search.params_at_bounds_}")
    space, start = search.refined_space(), search.best_params_
