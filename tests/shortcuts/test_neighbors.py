"""The shortcut for nearest neighbours, against scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from swarm_search import SwarmSearchCV
from swarm_search._records import Unsupported
from swarm_search._shortcuts.neighbors import Neighbors
from tests.helpers import IRIS, by_shortcut, split_scores

GRID = {"n_neighbors": range(1, 13), "weights": ["uniform", "distance"]}


@settings(max_examples=120)
@given(
    kind=st.sampled_from([KNeighborsClassifier, KNeighborsRegressor]),
    k=st.sampled_from([1, 2, 7, 15, 16, 40]),
    weights=st.sampled_from(["uniform", "distance"]),
    metric=st.sampled_from(["euclidean", "manhattan", "chebyshev"]),
    n_features=st.sampled_from([2, 20]),
    tied=st.booleans(),
    seed=st.integers(0, 99),
)
def test_predictions_are_scikit_learns(kind, k, weights, metric, n_features, tied, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(130, n_features)), rng.integers(3, size=100)
    X, X_test = np.split(np.vstack([X[:90], X[:10], X[95:125]]) if tied else X, [100])
    model = kind(k, weights=weights, metric=metric)
    try:
        stand_in, outputs, *_ = by_shortcut(Neighbors(), model, X, y, X_test)
    except Unsupported:
        assert tied or weights == "distance"
        return
    method = "predict_proba" if kind is KNeighborsClassifier else "predict"
    assert_allclose(getattr(stand_in, method)(outputs), getattr(model.fit(X, y), method)(X_test))


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, sparse.csr_array])
def test_a_grid_gets_the_scores_of_grid_search(container):
    X, y = make_classification(120, random_state=0)
    shared = {"scoring": "roc_auc", "return_train_score": True, "cv": 3}
    ours, theirs = (
        search(KNeighborsClassifier(), GRID, **shared).fit(container(X), y)
        for search in (SwarmSearchCV, GridSearchCV)
    )
    assert (ours.cv_results_["engine"] == "fast").all()
    for name in ("mean_test_score", "mean_train_score"):
        assert_allclose(ours.cv_results_[name], theirs.cv_results_[name])


def test_one_query_serves_each_metric_and_scaler(monkeypatch):
    fits, fit = [], KNeighborsClassifier.fit
    model = Pipeline([("scale", None), ("model", KNeighborsClassifier())])
    grid = {"scale": [StandardScaler(), MinMaxScaler()], "model__p": [1, 2]}
    grid["model__n_neighbors"] = range(1, 11)
    X, y = make_classification(random_state=0)
    theirs = GridSearchCV(model, grid, cv=3).fit(X, y)
    monkeypatch.setattr(KNeighborsClassifier, "fit", lambda *args: fits.append(1) or fit(*args))
    ours = SwarmSearchCV(model, grid, cv=3, refit=False).fit(X, y)
    assert len(fits) == 4 * 3 + 1
    assert_allclose(split_scores(ours), split_scores(theirs))


def test_too_many_neighbours_and_invalid_values_fail_as_they_do_in_grid_search():
    grid = {"n_neighbors": [*range(12), True, 59, 60, 110, 121]}
    with pytest.warns(UserWarning), pytest.warns(FitFailedWarning):
        ours = SwarmSearchCV(KNeighborsClassifier(), grid).fit(*IRIS)
        theirs = GridSearchCV(KNeighborsClassifier(), grid).fit(*IRIS)
    assert_allclose(split_scores(ours), split_scores(theirs))


@pytest.mark.parametrize(
    ("grid", "digits"),
    [
        ({"n_neighbors": [5], "leaf_size": range(10, 20)}, 9),
        ({"n_neighbors": range(1, 20), "leaf_size": range(1, 100)}, 9),
    ],
)
def test_queries_that_would_serve_few_are_left_to_the_estimator(grid, digits):
    X, y = make_classification(200, 4, random_state=0)
    search = SwarmSearchCV(KNeighborsClassifier(), grid).fit(X.round(digits), y)
    assert "fast" not in search.cv_results_["engine"]
