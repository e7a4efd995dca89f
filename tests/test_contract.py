"""The result contract, which docs/results.md describes."""

import logging
import random
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

from swarm_search import BSA, PSO, QPSO, Integer, Real, SwarmSearchCV
from swarm_search.svm.engine import SVMEngine
from swarm_search.swarms import ALGORITHMS
from tests.helpers import IRIS, PLANE, ROWS, Bowl, assert_same_results, logged, split_scores

SVM_SPACE = {"C": Real(0.01, 100, log=True), "gamma": Real(1e-3, 10, log=True)}
TREE_SPACE = {"max_depth": Integer(1, 8), "min_samples_leaf": Integer(1, 40)}
TREE = DecisionTreeClassifier(random_state=0)


@pytest.mark.parametrize(("model", "load"), [(SVC(), load_breast_cancer), (SVR(), load_diabetes)])
def test_1_the_winner_is_scored_by_the_users_estimator(model, load):
    X, y = load(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), model)
    space = {f"{pipeline.steps[-1][0]}__{name}": values for name, values in SVM_SPACE.items()}
    search = SwarmSearchCV(pipeline, space, random_state=0).fit(X, y)
    grid = GridSearchCV(pipeline, {k: [v] for k, v in search.best_params_.items()}).fit(X, y)
    assert search.best_score_ == grid.best_score_
    assert_array_equal(split_scores(search)[search.best_index_], split_scores(grid)[0])
    assert_array_equal(search.predict(X), grid.predict(X))
    assert search.cv_results_["engine"][search.best_index_] == "estimator"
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
def test_3_no_candidate_appears_twice(algorithm, budget, screening, seed):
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
    assert_allclose(results["std_test_score"], np.nanstd(table, axis=1), atol=1e-12)
    for row in np.flatnonzero(dropped):
        by_rival = means[~dropped] + np.nanmean(table[row] - table[~dropped], axis=1)
        assert np.isclose(by_rival, means[row], rtol=0, atol=1e-12).any()


def test_4_dropped_rows_rank_last_on_other_metrics():
    scoring = {"main": lambda model, X: model.score(X), "other": lambda model, X: -model.score(X)}
    search = SwarmSearchCV(Bowl(), PLANE, scoring=scoring, refit="main", random_state=0).fit(ROWS)
    results = search.cv_results_
    dropped, ranks = results["n_splits_run"] < 5, results["rank_test_other"]
    assert ranks[dropped].min() > ranks[~dropped].max()
    assert_allclose(results["mean_test_other"], np.nanmean(split_scores(search, "other"), axis=1))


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


def test_5_a_winner_that_the_engine_flattered_is_replaced(monkeypatch, eager_engine):
    honest_fit = SVMEngine.fit

    def flattering_fit(self, request, job):
        """Every candidate does as well as a good one."""
        request.params = {"C": 10, "gamma": 0.1}
        return honest_fit(self, request, job)

    monkeypatch.setattr(SVMEngine, "fit", flattering_fit)
    grid = {"C": [0.001, 0.01, 10], "gamma": [0.1]}
    search = SwarmSearchCV(SVC(), grid).fit(*IRIS)
    assert_same_results(search, GridSearchCV(SVC(), grid).fit(*IRIS))
    assert search.history_["n_fits"][-1] == 30


def test_5_the_choice_of_a_callable_refit_is_confirmed(eager_engine):
    search = SwarmSearchCV(SVC(), {"C": [1, 2, 3]}, refit=lambda results: 1).fit(*IRIS)
    assert search.cv_results_["engine"].tolist() == ["fast", "estimator", "fast"]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_5_every_fit_is_counted(tmp_path, n_jobs):
    model = Bowl(log=tmp_path / "log")
    history = SwarmSearchCV(model, PLANE, n_jobs=n_jobs, random_state=0).fit(ROWS).history_
    assert len(logged(model.log)) == history["n_fits"][-1] + 1
    assert all((np.diff(column) >= 0).all() for column in history.values())


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
@pytest.mark.parametrize(("model", "space"), [(TREE, TREE_SPACE), (SVC(), SVM_SPACE)])
def test_6_one_seed_gives_one_result_on_any_workers(backend, model, space):
    alone = SwarmSearchCV(model, space, random_state=1).fit(*IRIS)
    with parallel_config(backend=backend):
        together = SwarmSearchCV(model, space, random_state=1, n_jobs=3).fit(*IRIS)
    assert_same_results(together, alone)


def test_6_the_order_of_arrival_does_not_matter():
    alone = SwarmSearchCV(Bowl(noise=0.1), PLANE, random_state=2).fit(ROWS)
    dawdler = Bowl(noise=0.1, fault=lambda _: __import__("time").sleep(random.random() / 200))
    with parallel_config(backend="threading"):
        crowd = SwarmSearchCV(dawdler, PLANE, random_state=2, n_jobs=16).fit(ROWS)
    assert_same_results(crowd, alone)


@pytest.mark.parametrize("seed", [None, 0])
def test_6_global_state_is_left_alone(seed):
    def state():
        numpy_state = repr(np.random.get_state())  # noqa: NPY002
        return numpy_state, random.getstate(), warnings.filters[:], logging.root.handlers[:]

    before = state()
    SwarmSearchCV(Bowl(), PLANE, random_state=seed).fit(ROWS)
    assert state() == before


@pytest.mark.parametrize("refit", [True, False])
def test_7_a_failed_candidate_ranks_last_with_one_warning(refit):
    with pytest.warns(FitFailedWarning, match="5 fits failed out of a total of 10") as caught:
        search = SwarmSearchCV(TREE, {"max_depth": [-1, 2]}, refit=refit).fit(*IRIS)
    assert len(caught) == 1
    assert search.cv_results_["rank_test_score"].tolist() == [2, 1]
    assert search.best_params_ == {"max_depth": 2}


@pytest.mark.parametrize("screening", [True, False])
@pytest.mark.parametrize("swarm", [PSO, BSA, QPSO])
def test_7_a_failed_first_generation_does_not_end_the_search(swarm, screening):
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


def test_7_only_total_failure_raises_and_it_clears_the_last_fit():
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
