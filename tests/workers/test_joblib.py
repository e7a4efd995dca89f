"""joblib's configuration, as ``GridSearchCV`` honours it."""

import os
import signal
import threading
import time
import warnings
from collections import Counter

import numpy as np
import pytest
from joblib import Parallel, cpu_count, delayed, parallel_config
from lightgbm import LGBMRegressor
from sklearn.base import BaseEstimator
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from xgboost import XGBRegressor

from swarm_search import SwarmSearchCV
from swarm_search._workers import choose
from swarm_search._workers.joblib_pool import JoblibPool
from tests.helpers import IRIS, PLANE, ROWS, Bowl, assert_same_results, logged


@pytest.fixture
def pools(monkeypatch):
    """The backend and the number of workers of each search."""
    seen = []

    def noted(evaluator, n_jobs, queue_size, backend):
        seen.append((type(backend).__name__, n_jobs))
        return JoblibPool(evaluator, n_jobs, queue_size, backend)

    monkeypatch.setattr(choose, "JoblibPool", noted)
    return seen


@pytest.mark.parametrize(
    ("config", "backend"),
    [
        ({}, "ThreadingBackend"),
        ({"prefer": "processes"}, "LokyBackend"),
        ({"backend": "loky"}, "LokyBackend"),
    ],
)
def test_the_configured_workers_are_used(pools, eager_shortcuts, config, backend):
    with parallel_config(n_jobs=2, **config):
        SwarmSearchCV(SVC(), {"C": [1, 2]}).fit(*IRIS)
    assert pools == [(backend, 2)]


def test_a_step_that_may_not_be_safe_in_threads_gets_processes(pools, eager_shortcuts):
    model = make_pipeline(
        SelectFromModel(LinearSVC(dual=True, max_iter=10**5, random_state=0)), SVC()
    )
    searches = [SwarmSearchCV(model, {"svc__C": [1, 2]}, n_jobs=n).fit(*IRIS) for n in (1, 2)]
    assert pools == [("LokyBackend", 2)]
    assert_same_results(*searches)


@pytest.mark.parametrize(("pre_dispatch", "most"), [(1, 1), (3, 3), ("n_jobs // 2", 2), ("all", 4)])
def test_pre_dispatch_limits_the_fits_under_way(pre_dispatch, most):
    running, counts, is_full = set(), [], threading.Event()

    def count(model):
        running.add(threading.get_ident())
        counts.append(len(running))
        if len(running) >= most:
            is_full.set()
        is_full.wait(20)
        time.sleep(0.005)
        running.remove(threading.get_ident())

    with parallel_config(backend="threading"):
        search = SwarmSearchCV(
            Bowl(fault=count), {"x": range(4)}, pre_dispatch=pre_dispatch, n_jobs=4
        )
        search.fit(ROWS)
    assert max(counts) == most


def test_a_callable_refit_may_use_the_same_backend():
    def choose_in_parallel(results):
        return Parallel(2)(delayed(abs)(-i) for i in range(3))[1]

    with parallel_config(backend="loky"):
        search = SwarmSearchCV(Bowl(), {"x": [0, 1]}, refit=choose_in_parallel, n_jobs=2)
        assert search.fit(ROWS).best_index_ == 1


@pytest.mark.filterwarnings("ignore:A worker process died")
def test_a_restarted_pool_keeps_its_options(tmp_path, log):
    folder, marker, parent = tmp_path / "maps", tmp_path / "died", os.getpid()

    def die_once(model):
        if os.getpid() != parent and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)

    def sees_the_map(model, X):
        return float(any(file.is_file() for file in folder.rglob("*")))

    folder.mkdir()
    with parallel_config(backend="loky", temp_folder=str(folder), max_nbytes=999):
        search = SwarmSearchCV(
            Bowl(fault=die_once), {"x": range(3)}, scoring=sees_the_map, n_jobs=2
        )
        assert search.fit(np.ones((9999, 1))).cv_results_["mean_test_score"].tolist() == [1, 1, 1]
    assert marker.exists()


class Inflating(BaseEstimator):
    def __init__(self, log=None):
        self.log = log

    def fit(self, X, y=None):
        Bowl(log=self.log).fit(X)
        self.ballast_ = np.ones(25_000_000)
        return self

    def transform(self, X):
        return X


def test_a_worker_with_a_large_cache_is_not_taken_for_leaking(log):
    # loky looks at a worker's memory once a second.
    model = make_pipeline(Inflating(log), Bowl(fault=0.25))
    SwarmSearchCV(model, {"bowl__x": range(7)}, cv=3, n_jobs=2, cache_size=2000, refit=False).fit(
        ROWS
    )
    assert len({fit[0] for fit in logged(log)}) == 2 and len(logged(log)) <= 6


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_warning_filters_reach_the_workers(backend):
    model = Bowl(fault=lambda _: warnings.warn("as asked", stacklevel=1))
    with parallel_config(backend=backend), warnings.catch_warnings():
        warnings.filterwarnings("error", "as asked")
        with pytest.raises(UserWarning, match="as asked"):
            SwarmSearchCV(model, PLANE, n_jobs=2, error_score="raise", refit=False).fit(ROWS)


def test_a_family_stays_together(log):
    def note(model, X, y):
        Bowl(x=model.learning_rate, y=id(model.estimators_[0, 0]), log=log).fit(X)
        return model.score(X, y)

    model = GradientBoostingRegressor(random_state=0)
    grid = {"n_estimators": [2, 9, 4], "learning_rate": [0.1, 0.2]}
    SwarmSearchCV(model, grid, scoring=note, n_jobs=2, cv=3).fit(*IRIS)
    in_one_place = Counter(map(tuple, logged(log)[:18]))  # the process, and the first tree
    assert set(in_one_place.values()) == {3}


@pytest.mark.parametrize("model", [LGBMRegressor(verbose=-1), XGBRegressor(n_jobs=-1)])
@pytest.mark.parametrize("name", ["n_estimators", "max_depth"])
def test_a_worker_uses_only_its_share_of_the_cores(model, name):
    def threads(model, X, y):
        return model.n_jobs

    search = SwarmSearchCV(model, {name: [1, 2]}, scoring=threads, n_jobs=2, cv=2).fit(*IRIS)
    assert search.best_score_ == max(1, cpu_count() // 2)
    assert search.best_estimator_.n_jobs == model.n_jobs


def test_the_refit_runs_beside_the_check(monkeypatch, eager_shortcuts):
    both_have_begun, fit = threading.Barrier(2, timeout=60), RandomForestClassifier.fit
    monkeypatch.setattr(
        RandomForestClassifier, "fit", lambda *args: (both_have_begun.wait(), fit(*args))[1]
    )
    model = RandomForestClassifier(3, random_state=0)
    search = SwarmSearchCV(model, {"max_depth": [1, 2]}, n_jobs=2).fit(*IRIS)
    assert search.best_estimator_.max_depth == 2 and not both_have_begun.broken
