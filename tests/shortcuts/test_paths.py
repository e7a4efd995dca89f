"""One fit of the user's own estimator serves the smaller sizes, and equivalent candidates."""

from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier, XGBRegressor

from swarm_search import SwarmSearchCV
from tests.helpers import assert_same_results, both, count_fits, run_script

X, y = make_classification(150, 6, weights=[0.7], flip_y=0.1, random_state=0)
SIZES = [6, 2, 11]
PATHS = {
    "xgboost": (XGBClassifier(subsample=0.7), "n_estimators"),
    "lightgbm": (LGBMClassifier(verbose=-1, n_jobs=1, colsample_bytree=0.5), "n_estimators"),
    "gradient": (
        ensemble.GradientBoostingClassifier(subsample=0.7, random_state=0),
        "n_estimators",
    ),
    "histogram": (ensemble.HistGradientBoostingClassifier(), "max_iter"),
    "adaboost": (ensemble.AdaBoostClassifier(random_state=0), "n_estimators"),
    "bagging": (ensemble.BaggingClassifier(random_state=0), "n_estimators"),
    "pruned": (ensemble.RandomForestClassifier(ccp_alpha=0.01, random_state=0), "n_estimators"),
}


def inspecting(model, X, y):
    """It needs a real model, with its own parameters."""
    last = model[-1] if hasattr(model, "steps") else model
    size = sum(
        last.get_params().get(name) or 0 for name in ("n_estimators", "iterations", "degree")
    )
    weight = np.sum(getattr(last, "feature_importances_", [0])[0])
    return model.score(X, y) + size + weight


@pytest.mark.parametrize("scoring", [["accuracy", "neg_log_loss"], {"accuracy": inspecting}])
@pytest.mark.parametrize("name", PATHS)
def test_the_largest_size_is_fitted_once_a_fold(name, scoring, monkeypatch):
    (model, size), weights = PATHS[name], {"sample_weight": 1 + np.arange(150) % 3}
    shared = {"scoring": scoring, "refit": "accuracy", "return_train_score": True, "cv": 3}
    weights = weights if isinstance(scoring, list) else {}
    theirs = GridSearchCV(model, {size: SIZES}, **shared).fit(X, y, **weights)
    fits = count_fits(monkeypatch, type(model))
    ours = SwarmSearchCV(model, {size: SIZES}, **shared).fit(X, y, **weights)
    assert_same_results(ours, theirs)
    assert [fit[size] for fit in fits[:3]] == [11] * 3 and len(fits) == 3 + 2  # check and refit


@pytest.mark.parametrize("scoring", [None, inspecting])
@pytest.mark.parametrize("with_categories", [False, True])
def test_catboost_on_both_sides_of_its_change_of_defaults(with_categories, scoring):
    kind = pytest.importorskip("catboost").CatBoostClassifier
    model = kind(depth=2, learning_rate=0.2, verbose=0, allow_writing_files=False, thread_count=1)
    table, params = pd.DataFrame(X), {}
    if with_categories:
        table[[0, 1]], params = table[[0, 1]].round().astype(str), {"cat_features": [0, 1]}
    grid = {"iterations": [5, 210, 30, 200]}
    ours, theirs = both(model, grid, table, y, params, cv=2, scoring=scoring or "neg_log_loss")
    assert_same_results(ours, theirs)
    assert ours.cv_results_["engine"].tolist() == ["fast"] * 4


def test_catboost_with_no_learning_rate_is_left_alone():
    model = pytest.importorskip("catboost").CatBoostClassifier(verbose=0, allow_writing_files=False)
    ours, theirs = both(model, {"iterations": [2, 4]}, X, y, cv=2, scoring="neg_log_loss")
    assert_same_results(ours, theirs)
    assert "fast" not in ours.cv_results_["engine"]


@pytest.mark.parametrize(
    "model",
    [
        XGBRegressor(booster="dart", rate_drop=0.5),
        XGBRegressor(rate_drop=0.5),
        LGBMRegressor(boosting_type="dart", drop_rate=0.5, verbose=-1, n_jobs=1),
        LGBMRegressor(num_iterations=4, verbose=-1, n_jobs=1),
    ],
)
def test_boosters_whose_smaller_models_are_not_prefixes_are_left_alone(model):
    ours, theirs = both(model, {"n_estimators": SIZES}, X, X[:, 0], cv=2)
    assert_same_results(ours, theirs)
    assert "fast" not in ours.cv_results_["engine"]


@pytest.mark.parametrize(
    "model",
    [
        XGBRegressor(enable_categorical=True),
        LGBMRegressor(verbose=-1, n_jobs=1, min_data_per_group=5),
        ensemble.HistGradientBoostingRegressor(),
    ],
)
@pytest.mark.parametrize("scoring", [None, lambda model, X, y: model.score(X, y)])
def test_categories_behind_a_target_transformer(model, scoring):
    table = pd.DataFrame({"a": X[:, 0], "b": pd.Categorical(list("xyz") * 50)})
    size = "n_estimators" if hasattr(model, "n_estimators") else "max_iter"
    wrapped = TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp)
    target = np.exp(X[:, 0] / 3 + table["b"].cat.codes)
    shared = {"scoring": scoring, "cv": 2, "return_train_score": True}
    ours, theirs = both(wrapped, {f"regressor__{size}": SIZES}, table, target, **shared)
    assert_same_results(ours, theirs)
    assert set(ours.cv_results_["engine"]) == {"fast"}


@pytest.mark.parametrize("scoring", ["f1", inspecting])
def test_a_pipeline_that_resamples(scoring, monkeypatch):
    smote = pytest.importorskip("imblearn.over_sampling").SMOTE(random_state=0)
    model = import_module("imblearn.pipeline").make_pipeline(
        StandardScaler(), smote, XGBClassifier()
    )
    grid = {"xgbclassifier__n_estimators": SIZES, "smote__k_neighbors": [1, 3]}
    shared = {"scoring": scoring, "cv": 3, "return_train_score": True}
    theirs, fits = (
        GridSearchCV(model, grid, **shared).fit(X, y),
        count_fits(monkeypatch, XGBClassifier),
    )
    assert_same_results(SwarmSearchCV(model, grid, **shared).fit(X, y), theirs)
    assert len(fits) == 2 * 3 + 2


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("scoring", [None, inspecting])
@pytest.mark.parametrize(
    ("model", "grid", "n_models"),
    [
        (SVC(), {"kernel": ["linear", "rbf"], "gamma": [0.1, 1], "degree": [2, 3]}, 3),
        (KNeighborsClassifier(), {"metric": ["euclidean", "minkowski", "manhattan"]}, 2),
        (PATHS["gradient"][0], {"min_samples_leaf": [3], "min_samples_split": [2, 6, 7]}, 2),
        (
            PATHS["lightgbm"][0],
            {"subsample": [0.5, 1], "max_depth": [2], "num_leaves": [3, 4, 9]},
            2,
        ),
        (
            MLPClassifier(3, max_iter=4, random_state=0),
            {"learning_rate": ["constant", "adaptive"]},
            1,
        ),
        (LogisticRegression(), {"max_iter": [100, 2, 1000, 200]}, 2),
    ],
)
def test_equivalent_candidates_are_fitted_once(model, grid, n_models, scoring, monkeypatch):
    model = make_pipeline(StandardScaler(), model)
    grid = {f"{model.steps[-1][0]}__{name}": values for name, values in grid.items()}
    theirs = GridSearchCV(model, grid, scoring=scoring, refit=False).fit(X, y)
    fits = count_fits(monkeypatch, type(model[-1]))
    assert_same_results(SwarmSearchCV(model, grid, scoring=scoring, refit=False).fit(X, y), theirs)
    assert len(fits) <= 5 * n_models + 1


@pytest.mark.filterwarnings("ignore")
def test_an_invalid_value_fails_even_where_it_would_have_no_effect():
    assert_same_results(*both(SVC(kernel="linear"), {"gamma": [1, -1, "big"]}, X, y))


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(("scoring", "n_slow_fits"), [("roc_auc", 2), ("neg_log_loss", 11)])
def test_probabilities_are_fitted_only_where_they_are_needed(scoring, n_slow_fits, monkeypatch):
    model, grid = SVC(probability=True, random_state=0), {"C": [1, 2]}
    theirs, fits = (
        GridSearchCV(model, grid, scoring=scoring).fit(X, y),
        count_fits(monkeypatch, SVC),
    )
    ours = SwarmSearchCV(model, grid, scoring=scoring).fit(X, y)
    assert_same_results(ours, theirs)
    assert (ours.predict_proba(X) == theirs.predict_proba(X)).all()
    assert sum(fit["probability"] is True for fit in fits) == n_slow_fits


@pytest.mark.broken_shortcut
@pytest.mark.parametrize("seed", [0, None])
@pytest.mark.parametrize("sizes", [[2, 30], [30, 40]])
def test_a_model_that_is_no_longer_a_prefix_is_noticed(sizes, seed, monkeypatch):
    kind, fit = ensemble.AdaBoostClassifier, ensemble.AdaBoostClassifier.fit
    monkeypatch.setattr(
        kind, "fit", lambda m, X, y: fit(m.set_params(learning_rate=9 / m.n_estimators), X, y)
    )
    with pytest.warns(RuntimeWarning, match="does not bear out"):
        ours, theirs = both(kind(random_state=seed), {"n_estimators": sizes}, X, y, cv=2)
    assert "fast" not in ours.cv_results_["engine"] and ours.best_index_ == theirs.best_index_


def test_racing_scores_the_smaller_sizes_for_nothing(monkeypatch):
    fits = count_fits(monkeypatch, XGBRegressor)
    grid = {"n_estimators": [3, 6, 12], "learning_rate": [0.001, 0.01, 0.1, 0.3]}
    search = SwarmSearchCV(XGBRegressor(), grid, racing="always", refit=False).fit(X, X[:, 0])
    assert search.best_params_ == {"n_estimators": 12, "learning_rate": 0.3}
    assert search.cv_results_["n_splits_run"][-3:].tolist() == [5, 5, 5] and len(fits) < 4 * 5


def test_no_booster_is_imported_unless_the_user_has():
    run_script("""
        from sklearn.ensemble import AdaBoostClassifier
        from tests.helpers import *
        SwarmSearchCV(AdaBoostClassifier(), {"n_estimators": [1, 2]}, n_jobs=2).fit(*IRIS)
        assert not {"xgboost", "lightgbm", "catboost", "imblearn"} & set(sys.modules)
    """)


@pytest.mark.parametrize("scoring", [None, inspecting])
def test_a_round_of_lightgbm_that_finds_no_split_still_counts(scoring):
    model = LGBMRegressor(verbose=-1, n_jobs=1, extra_trees=True, min_child_samples=35)
    assert model.set_params(n_estimators=12).fit(X[:100, :1], y[:100]).n_estimators_ < 12
    grid = {"n_estimators": range(1, 13)}
    assert_same_results(*both(model, grid, X[:, :1], y, cv=3, scoring=scoring))
