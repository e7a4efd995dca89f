"""Time limits, Ctrl-C and workers that die."""

import os
import signal
import threading
import time

import numpy as np
import psutil
import pytest
from joblib import parallel_config
from sklearn.datasets import make_regression
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC, SVR

from swarm_search import SwarmSearchCV
from swarm_search._shortcuts.svm import SupportVectors
from swarm_search.svm._smo import SMO
from tests.helpers import (
    IRIS,
    PLANE,
    ROWS,
    Bowl,
    assert_same_results,
    interrupted_before_any_result,
    logged,
    run_script,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def late_after(monkeypatch, log):
    """Sets the clock forward by an hour once a given number of fits have started."""
    now = time.time

    def set_clock(n_fits):
        monkeypatch.setattr(time, "time", lambda: now() + 3600 * (len(logged(log)) >= n_fits))

    return set_clock


def test_a_candidate_cannot_win_on_part_of_its_folds(log, late_after):
    late_after(7)
    search = SwarmSearchCV(Bowl(log=log), {"x": [0.9, 0.3, 0.4]}, max_time=600).fit(ROWS)
    assert search.cv_results_["n_splits_run"].tolist() == [5, 2]
    assert search.best_params_ == {"x": 0.9}
    assert search.cv_results_["mean_test_score"].argmax() == 0
    assert len(logged(log)) == 7 + 1


def test_a_callable_refit_cannot_pick_a_candidate_cut_short(log, late_after):
    late_after(7)
    search = SwarmSearchCV(
        Bowl(log=log), {"x": [0.9, 0.3]}, max_time=600, refit=lambda r: len(r["params"]) - 1
    )
    assert search.fit(ROWS).best_params_ == {"x": 0.9}
    assert len(logged(log)) == 7 + 1


@pytest.mark.parametrize("n_fits", [20, 33, 47])
def test_no_fit_starts_after_max_time(log, late_after, n_fits):
    late_after(n_fits)
    search = SwarmSearchCV(Bowl(log=log), PLANE, max_time=600, random_state=0).fit(ROWS)
    assert len(logged(log)) - 1 == search.history_["n_fits"][-1] == n_fits
    assert search.cv_results_["n_splits_run"][search.best_index_] == 5


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("grid", [{"C": [1, 2, 3]}, {"C": range(1, 999)}])
def test_one_candidate_is_finished_and_confirmed_whatever_the_clock(eager_shortcuts, grid, n_jobs):
    search = SwarmSearchCV(SVC(), grid, max_time=1e-9, n_jobs=n_jobs).fit(*IRIS)
    assert search.cv_results_["n_splits_run"].tolist() == [5]
    assert search.best_score_ == cross_val_score(search.best_estimator_, *IRIS).mean()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
@pytest.mark.parametrize("error_score", [np.nan, -9])
def test_a_failed_first_candidate_is_not_the_one_returned(error_score):
    search = SwarmSearchCV(
        Bowl(), {"fault": ["raise", None, 0.0]}, max_time=1e-9, error_score=error_score
    )
    assert search.fit(ROWS).best_params_ == {"fault": None}


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_stuck_fit_is_stopped_and_leaves_no_process(log, n_jobs):
    search = SwarmSearchCV(
        Bowl(log=log), {"fault": [None, 600.0, 0.01]}, fit_timeout=1, n_jobs=n_jobs
    )
    with pytest.warns(FitFailedWarning, match=r"'fault': 600.0.*timed out"):
        results = search.fit(ROWS).cv_results_
    assert results["n_splits_run"].tolist() == [5, 1, 5]
    assert results["rank_test_score"].tolist() == [1, 3, 1]
    workers = {int(fit[0]) for fit in logged(log)} - {os.getpid()}
    assert workers and not any(map(psutil.pid_exists, workers))


def test_a_fit_is_stopped_inside_libsvm():
    search = SwarmSearchCV(SVC(kernel="linear"), {"C": [1e-6, 1e6]}, fit_timeout=1, error_score=1.0)
    with pytest.warns(FitFailedWarning, match="scaling"):
        search.fit(IRIS[0] * 1000, IRIS[1])
    assert search.best_params_ == {"C": 1e-6}


def test_a_time_out_raises_if_asked():
    with pytest.raises(TimeoutError, match="600"):
        SwarmSearchCV(Bowl(), {"fault": [600.0]}, fit_timeout=0.1, error_score="raise").fit(ROWS)


def test_fit_timeout_changes_no_result_and_works_in_a_parallel_outer_loop():
    search = SwarmSearchCV(SVC(), {"C": range(1, 200)}, n_candidates=70, random_state=0)
    plain = cross_val_score(search, *IRIS, cv=2)
    assert (
        cross_val_score(search.set_params(fit_timeout=60), *IRIS, cv=2, n_jobs=2) == plain
    ).all()


def test_threads_refuse_fit_timeout_before_any_fit(log):
    with parallel_config(backend="threading"), pytest.raises(ValueError, match="fit_timeout"):
        SwarmSearchCV(Bowl(log=log), PLANE, fit_timeout=1, n_jobs=2).fit(ROWS)
    assert not logged(log)


@pytest.mark.parametrize("fit_timeout", [None, 60])
def test_a_crash_costs_only_the_candidate_that_caused_it(fit_timeout):
    grid = {"fault": [0.05, "crash", 0.01]}
    search = SwarmSearchCV(Bowl(), grid, n_jobs=2, fit_timeout=fit_timeout)
    with pytest.warns() as caught:
        results = search.fit(ROWS).cv_results_
    assert any("'crash'} killed its worker" in str(warning.message) for warning in caught)
    assert np.isnan(results["mean_test_score"]).tolist() == [False, True, False]
    assert results["n_splits_run"].tolist() == [5, 1, 5]


def test_a_worker_that_dies_once_costs_nothing(log, tmp_path):
    def die_once(model):
        if len(logged(log)) > 25 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)

    search = SwarmSearchCV(Bowl(log=log, fault=die_once), PLANE, n_jobs=2, random_state=0)
    with pytest.warns(RuntimeWarning, match="A worker process died"):
        search.fit(ROWS)
    assert_same_results(search, SwarmSearchCV(Bowl(), PLANE, random_state=0).fit(ROWS))


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_keeps_the_finished_candidates(log, n_jobs, hears_ctrl_c):
    parent = os.getpid()

    def interrupt_at_the_fifth(model):
        own = [fit for fit in logged(log) if fit[0] == str(os.getpid())]  # another worker logs too
        if model.x == 0.4 and own[-1][4] == "420":  # its first fold
            time.sleep(0.5)
            os.kill(parent, signal.SIGINT)
        time.sleep(60 * (model.x >= 0.4))

    model, grid = Bowl(log=log, fault=interrupt_at_the_fifth), {"x": [0, 0.1, 0.2, 0.3, 0.4, 0.5]}
    search = SwarmSearchCV(model, grid, n_jobs=n_jobs)
    with pytest.raises(KeyboardInterrupt):
        search.fit(ROWS)
    assert search.cv_results_["param_x"].tolist() == [0, 0.1, 0.2, 0.3]
    assert search.best_params_ == {"x": 0.3}
    assert search.history_["best_score"].tolist() == [search.best_score_]
    with pytest.raises(NotFittedError):
        search.score(ROWS)


def test_ctrl_c_before_any_result():
    search = interrupted_before_any_result()
    assert search.cv_results_["params"] == [] and not hasattr(search, "best_params_")


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_shortcut_between_rounds(eager_shortcuts, monkeypatch, n_jobs, hears_ctrl_c):
    SupportVectors.code.load()
    improve, rounds, lock = SMO.improve, [], threading.Lock()

    def counted(*args):
        with lock:
            rounds.append(None)
            if len(rounds) == 3:
                os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.01)
        return improve(*args)

    monkeypatch.setattr(SMO, "improve", counted)
    search = SwarmSearchCV(SVR(kernel="linear"), {"C": [1e3, 2e3]}, n_jobs=n_jobs)
    with pytest.raises(KeyboardInterrupt):
        search.fit(*make_regression(500, 5, noise=300, random_state=0))
    time.sleep(0.2)
    n_rounds = len(rounds)
    time.sleep(0.2)
    assert len(rounds) == n_rounds and search.cv_results_["params"] == []


def test_a_fit_is_killed_with_no_psutil_and_no_pgrep():
    output = run_script(
        """
        import sys, warnings
        sys.modules["psutil"] = None
        from tests.helpers import *
        warnings.simplefilter("ignore")
        search = SwarmSearchCV(Bowl(), {"fault": [None, 600.0]}, fit_timeout=0.5, cv=2).fit(ROWS)
        print(search.cv_results_["n_splits_run"])
        """,
        PATH="",
    )
    assert output == "[2 1]\n"
