"""The result contract, which docs/results.md describes."""

import logging
import random
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

from swarm_search import BSA, PSO, QPSO, Integer, Real, SwarmSearchCV
from swarm_search.swarms import ALGORITHMS
from tests.helpers import IRIS, PLANE, ROWS, Bowl, assert_same_results, logged, split_scores

SVM_SPACE = {"C": Real(0.01, 100, log=True), "gamma": Real(1e-3, 10, log=True)}
TREE_SPACE = {"max_depth": Integer(1, 8), "min_samples_leaf": Integer(1, 40)}
TREE = DecisionTreeClassifier(random_state=0)


@pytest.mark.parametrize(("model", "load"), [(SVC(), load_breast_cancer), (SVR(), load_diabetes)])
def test_1_the_winners_row_is_grid_searchs(model, load):
    X, y = load(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), model)
    space = {f"{pipeline.steps[-1][0]}__{name}": values for name, values in SVM_SPACE.items()}
    search = SwarmSearchCV(pipeline, space, random_state=0).fit(X, y)
    grid = GridSearchCV(pipeline, {k: [v] for k, v in search.best_params_.items()}).fit(X, y)
    assert search.best_score_ == grid.best_score_
    assert_array_equal(split_scores(search)[search.best_index_], split_scores(grid)[0])
    assert_array_equal(search.predict(X), grid.predict(X))
    assert np.mean(search.cv_results_["engine"] == "fast") > 0.8


@pytest.mark.parametrize("as_generator", [False, True])
def test_2_the_cv_is_split_once(as_generator):
    seen, cv = set(), KFold(3, shuffle=True)

    def scorer(estimator, X):
        seen.add(X.tobytes())
        return estimator.score(X)

    SwarmSearchCV(Bowl(), PLANE, cv=cv.split(ROWS) if as_generator else cv, scoring=scorer).fit(
        ROWS
    )
    assert len(seen) == 3


def test_3_a_grid_within_the_budget_gives_grid_searchs_results():
    grid = [{"C": [10, 0.1, 1, 1], "gamma": [1, 0.01]}, {}, {"kernel": ("linear", "poly")}]
    shared = {"return_train_score": True, "scoring": ["accuracy", "f1_macro"], "refit": "f1_macro"}
    search = SwarmSearchCV(SVC(), grid, engine="estimator", **shared).fit(*IRIS)
    assert_same_results(search, GridSearchCV(SVC(), grid, **shared).fit(*IRIS))
    assert search.cv_results_["n_splits_run"].tolist() == [5] * 11
    assert set(search.cv_results_.get("engine")) == {"estimator"}
    assert "generation" in search.cv_results_
    assert search.history_["n_fits"].tolist() == [55]


@given(
    algorithm=st.sampled_from(list(ALGORITHMS)),
    budget=st.integers(1, 60),
    screening=st.booleans(),
    seed=st.integers(0, 99),
)
def test_no_candidate_appears_twice(algorithm, budget, screening, seed):
    # 61 entries, of which 48 differ.
    grid = [
        {"x": Integer(1, 12, log=True), "kind": ["a", "b", "c", "a"]},
        {"x": range(12, 25), "kind": ["a"]},
    ]
    search = SwarmSearchCV(
        Bowl(), grid, algorithm=algorithm, n_candidates=budget, screening=screening, cv=2
    )
    rows = search.set_params(random_state=seed).fit(ROWS).cv_results_["params"]
    assert len(rows) == len({(row["x"], row["kind"]) for row in rows}) == min(budget, 48)


@pytest.mark.filterwarnings("error")
@given(seed=st.integers(0, 999), noise=st.sampled_from([0, 0.01, 1]), folds=st.integers(2, 7))
def test_4_dropped_rows_are_estimates_below_the_winner(seed, noise, folds):
    search = SwarmSearchCV(Bowl(noise=noise), PLANE, n_candidates=30, cv=folds, random_state=seed)
    results = search.fit(ROWS).cv_results_
    table, means = split_scores(search), results["mean_test_score"]
    dropped = results["n_splits_run"] < folds
    assert dropped.any()
    assert_array_equal(np.isfinite(table).sum(axis=1), results["n_splits_run"])
    assert means.argmax() == search.best_index_ == results["rank_test_score"].argmin()
    assert (means[dropped] < search.best_score_).all()
    spreads = np.where(results["n_splits_run"] == 1, np.nan, np.nanstd(table, axis=1))
    assert_allclose(results["std_test_score"], spreads, atol=1e-12)
    assert means.min() >= np.nanmin(table)


def test_4_dropped_rows_lie_below_the_best_complete_row_on_every_metric():
    scoring = {"main": lambda model, X: model.score(X), "other": lambda model, X: -model.score(X)}
    search = SwarmSearchCV(
        Bowl(), PLANE, scoring=scoring, refit="main", return_train_score=True, random_state=0
    )
    results = search.fit(ROWS).cv_results_
    dropped, ranks = results["n_splits_run"] < 5, results["rank_test_other"]
    assert ranks[dropped].min() > ranks[~dropped].max()
    for name in ("test_main", "test_other", "train_main", "train_other"):
        means = results[f"mean_{name}"]
        assert means[dropped].max() < means[~dropped].max()


@pytest.mark.parametrize("seed", range(5))
def test_4_the_best_row_of_each_dict_is_complete(seed):
    grid = [
        PLANE | {"kind": [kind], "shift": [shift]}
        for kind, shift in zip("abc", (0, 0, -5), strict=True)
    ]
    results = SwarmSearchCV(Bowl(), grid, random_state=seed).fit(ROWS).cv_results_
    for kind in "abc":
        means = np.where(results["param_kind"] == kind, results["mean_test_score"], -np.inf)
        assert results["n_splits_run"][means.argmax()] == 5


@pytest.mark.parametrize("seed", range(3))
def test_4_leave_one_out_on_sorted_rows_keeps_the_best_and_stays_in_range(seed):
    X, y = IRIS[0][50::2], IRIS[1][50::2]
    model, grid = KNeighborsClassifier(), {"n_neighbors": [49, 1, 7, 45, 48, 30]}
    raced = SwarmSearchCV(model, grid, cv=LeaveOneOut(), racing="always", random_state=seed)
    raced.set_params(engine="estimator").fit(X, y)  # one query would score every row
    assert raced.best_score_ == SwarmSearchCV(model, grid, cv=LeaveOneOut()).fit(X, y).best_score_
    assert raced.cv_results_["n_splits_run"].min() < 50
    assert raced.cv_results_["mean_test_score"].min() >= 0


def test_4_racing_always_races_a_small_grid():
    grid = {"x": [0.9, 0.3, 0.0, 1.0], "y": [0.0, 0.7]}
    whole, raced = (SwarmSearchCV(Bowl(), grid, racing=r).fit(ROWS) for r in (True, "always"))
    assert raced.cv_results_["params"] == whole.cv_results_["params"]
    assert (raced.best_index_, raced.best_score_) == (whole.best_index_, whole.best_score_)
    assert raced.history_["n_fits"][-1] < whole.history_["n_fits"][-1] * 0.6


def two_metrics(model, X):
    return {"first": model.score(X), "second": -model.score(X)}


@pytest.mark.parametrize(
    "settings",
    [
        {"refit": lambda results: 3},
        {"refit": False, "scoring": two_metrics},
        {"refit": False, "scoring": {"first": Bowl.score, "second": lambda m, X: -m.score(X)}},
        {"racing": False},
    ],
)
def test_4_some_searches_do_not_race_and_steer_by_the_first_metric(settings):
    results = SwarmSearchCV(Bowl(), PLANE, random_state=0, **settings).fit(ROWS).cv_results_
    assert (results["n_splits_run"] == 5).all()
    distances = np.hypot(results["param_x"].data - 0.3, results["param_y"].data - 0.7)
    assert np.mean(distances < 0.15) > 0.2  # by chance, 0.07


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_every_fit_is_counted(tmp_path, n_jobs):
    model = Bowl(log=tmp_path / "log")
    history = SwarmSearchCV(model, PLANE, n_jobs=n_jobs, random_state=0).fit(ROWS).history_
    assert len(logged(model.log)) == history["n_fits"][-1] + 1
    assert all((np.diff(column) >= 0).all() for column in history.values())


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
@pytest.mark.parametrize(("model", "space"), [(TREE, TREE_SPACE), (SVC(), SVM_SPACE)])
def test_7_one_seed_gives_one_result_on_any_workers(backend, model, space):
    alone = SwarmSearchCV(model, space, random_state=1).fit(*IRIS)
    with parallel_config(backend=backend):
        together = SwarmSearchCV(model, space, random_state=1, n_jobs=3).fit(*IRIS)
    assert_same_results(together, alone)


def test_7_the_order_of_arrival_does_not_matter():
    alone = SwarmSearchCV(Bowl(noise=0.1), PLANE, random_state=2).fit(ROWS)
    dawdler = Bowl(noise=0.1, fault=lambda _: __import__("time").sleep(random.random() / 200))
    with parallel_config(backend="threading"):
        crowd = SwarmSearchCV(dawdler, PLANE, random_state=2, n_jobs=16).fit(ROWS)
    assert_same_results(crowd, alone)


@pytest.mark.parametrize("seed", [None, 0])
def test_7_global_state_is_left_alone(seed):
    def state():
        numpy_state = repr(np.random.get_state())  # noqa: NPY002
        return numpy_state, random.getstate(), warnings.filters[:], logging.root.handlers[:]

    before = state()
    SwarmSearchCV(Bowl(), PLANE, random_state=seed).fit(ROWS)
    assert state() == before


@pytest.mark.parametrize("refit", [True, False])
def test_8_a_failed_candidate_ranks_last_with_one_warning(refit):
    with pytest.warns(FitFailedWarning, match="5 fits failed out of a total of 10") as caught:
        search = SwarmSearchCV(TREE, {"max_depth": [-1, 2]}, refit=refit).fit(*IRIS)
    assert len(caught) == 1
    assert search.cv_results_["rank_test_score"].tolist() == [2, 1]
    assert search.best_params_ == {"max_depth": 2}


@pytest.mark.parametrize("screening", [True, False])
@pytest.mark.parametrize("swarm", [PSO, BSA, QPSO])
def test_8_a_failed_first_generation_does_not_end_the_search(swarm, screening):
    def search(fault):
        return SwarmSearchCV(
            Bowl(fault=fault), PLANE, algorithm=swarm(), screening=screening, random_state=0
        ).fit(ROWS)

    results = search(None).cv_results_
    first = results["param_x"][results["generation"] == 0].data

    def fail_near_the_start(model):
        if np.abs(model.x - first).min() < 0.02:
            raise ValueError("as asked")

    with pytest.warns(FitFailedWarning):
        unlucky = search(fail_near_the_start)
    assert np.isnan(unlucky.history_["best_score"][0])
    assert unlucky.best_score_ > -0.03


def test_8_only_total_failure_raises_and_it_clears_the_last_fit():
    search = SwarmSearchCV(Bowl(), PLANE, n_candidates=12).fit(ROWS)
    with pytest.raises(ValueError, match=r"All the \d+ fits failed"):
        search.set_params(estimator__fault="raise").fit(ROWS)
    assert not any(
        hasattr(search, name) for name in ("best_params_", "best_estimator_", "history_")
    )


def test_a_search_of_a_classifier_is_stratified():
    search = SwarmSearchCV(TREE, TREE_SPACE, n_candidates=12, random_state=0)
    assert cross_val_score(search, *IRIS, cv=3).min() > 0.85


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("seed", range(3))
def test_shifted_scores_give_the_same_candidates(algorithm, seed):
    def tried(shift):
        search = SwarmSearchCV(TREE, TREE_SPACE, algorithm=algorithm, n_candidates=40)
        search.set_params(random_state=seed, scoring=lambda model, X, y: model.score(X, y) + shift)
        return search.fit(*IRIS).cv_results_["params"]

    assert tried(0) == tried(-10)


def one_fold_fails(model, X):
    if X[0][0] == 0:
        raise ValueError("as asked")
    return model.score(X)


def often_nan(model, X):
    return np.nan if hash((model.x, X[0][0])) % 5 < 2 else model.score(X)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("error_score", [0, np.nan])
@pytest.mark.parametrize("scoring", [one_fold_fails, often_nan])
def test_8_the_swarm_steers_by_the_folds_that_gave_a_score(scoring, error_score):
    search = SwarmSearchCV(Bowl(), PLANE, scoring=scoring, error_score=error_score, random_state=0)
    results = search.fit(ROWS).cv_results_
    distances = np.hypot(results["param_x"].data - 0.3, results["param_y"].data - 0.7)
    assert np.mean(distances < 0.15) > 0.2  # by chance, 0.07


def test_9_the_table_is_a_plain_dict_with_the_same_columns_in_every_search():
    small, large = (
        SwarmSearchCV(Bowl(), {"x": values}).fit(ROWS).cv_results_
        for values in ([0, 1], Real(0, 1))
    )
    assert type(small) is type(large) is dict
    assert list(small) == list(large) == list(pd.DataFrame(small))
    assert list(small)[-3:] == ["generation", "n_splits_run", "engine"]
