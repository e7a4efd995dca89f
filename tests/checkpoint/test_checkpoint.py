"""Resuming, and never mixing scores up."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from swarm_search import Integer, Real, SwarmSearchCV
from tests.helpers import IRIS, PLANE, ROWS, Bowl, assert_same_results, logged


@pytest.mark.slow
def test_a_search_killed_at_20_points_ends_as_an_unbroken_one(tmp_path):
    finished = subprocess.run(
        [sys.executable, "-m", "tests.checkpoint.killed_searches", tmp_path],
        cwd=Path(__file__).parents[2],
        check=True,
        stdout=subprocess.PIPE,
    )
    trials = json.loads(finished.stdout)
    assert len(trials) == 20
    for trial in trials:
        assert trial["exit_code"] == -signal.SIGKILL
        assert trial["resumed"] == trial["unbroken"]
        assert trial["n_repeated"] <= 1  # the fit that was running


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_unseeded_search_with_an_unseeded_shuffle_is_replayed(path, fits, n_jobs):
    def run(n_jobs):
        space = {"C": Real(0.1, 10), "gamma": Real(0.01, 1)}
        cv = KFold(5, shuffle=True)
        return SwarmSearchCV(SVC(), space, cv=cv, checkpoint=path, n_jobs=n_jobs).fit(*IRIS)

    first = run(n_jobs)
    fits.clear()
    assert_same_results(run(1), first)
    assert not fits


def test_a_search_resumed_after_ctrl_c_repeats_no_fit(path, tmp_path, monkeypatch):
    def interrupt(model):
        if model.x == 4 and os.environ.pop("INTERRUPT", None):
            raise KeyboardInterrupt

    monkeypatch.setenv("INTERRUPT", "1")
    model = Bowl(log=tmp_path / "log", fault=interrupt)
    search = SwarmSearchCV(model, {"x": range(6)}, checkpoint=path, refit=False)
    with pytest.raises(KeyboardInterrupt):
        search.fit(ROWS)
    search.fit(ROWS)
    assert [fit[1] for fit in logged(model.log)[21:]] == ["4"] * 5 + ["5"] * 5


@pytest.mark.parametrize(
    "change", [{"n_candidates": 50}, {"algorithm": "qpso", "n_candidates": 40}, {"random_state": 1}]
)
@pytest.mark.parametrize(
    ("model", "space"),
    [
        (Ridge(), {"alpha": Real(0.01, 99, log=True)}),
        (KNeighborsClassifier(), {"n_neighbors": Integer(1, 40), "p": [1, 2, 3]}),
    ],
)
def test_other_settings_go_on_from_all_of_the_stored_work(path, fits, model, space, change):
    search = SwarmSearchCV(model, space, n_candidates=30, checkpoint=path, random_state=0)
    first = search.fit(*IRIS).cv_results_["params"]
    made = {(str(fit.trial.params), fit.fold, fit.mode) for fit in fits}
    fits.clear()
    second = search.set_params(**change).fit(*IRIS).cv_results_["params"]
    assert second[:30] == first and len(second) == search.n_candidates
    assert made.isdisjoint((str(fit.trial.params), fit.fold, fit.mode) for fit in fits)


def test_only_stored_candidates_that_lie_in_the_space_become_rows(path):
    search = SwarmSearchCV(Bowl(), PLANE, n_candidates=30, checkpoint=path, random_state=0)
    inside = [row for row in search.fit(ROWS).cv_results_["params"] if row["x"] <= 0.3]
    rows = search.set_params(param_grid=PLANE | {"x": Real(0, 0.3)}).fit(ROWS).cv_results_["params"]
    assert rows[: len(inside)] == inside and max(row["x"] for row in rows) <= 0.3


def test_a_whole_grid_uses_the_file_only_as_a_cache(path, fits):
    search = SwarmSearchCV(Bowl(), {"x": [0, 1, 2]}, checkpoint=path).fit(ROWS)
    search.set_params(param_grid={"x": [3, 1]}).fit(ROWS)
    assert search.cv_results_["params"] == [{"x": 3}, {"x": 1}] and len(fits) == 20


def test_elapsed_counts_the_stored_fits(path):
    search = SwarmSearchCV(Bowl(fault=0.05), {"x": [0, 1]}, checkpoint=path).fit(ROWS)
    assert search.fit(ROWS).history_["elapsed"][-1] >= 10 * 0.05


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize("where", ["fit", "scorer"])
@pytest.mark.parametrize("values", [[0.9, 0.3], Real(0, 1)])
def test_a_failure_is_tried_again(path, tmp_path, where, values):
    needed = tmp_path / "needed"

    def read(model):
        return model.x > 0.5 or needed.read_text()

    def scorer(model, X):
        return bool(where == "fit" or read(model)) * model.score(X)

    model = Bowl(fault=read if where == "fit" else None)
    search = SwarmSearchCV(model, {"x": values}, n_candidates=12, scoring=scorer, checkpoint=path)
    assert search.fit(ROWS).best_params_["x"] > 0.5
    needed.write_text("mended")
    assert search.fit(ROWS).best_params_["x"] < 0.5


def test_an_edit_to_a_class_attribute_gives_no_stale_score(path):
    class Shifted(Bowl):
        offset = 0.0

        def fit(self, X):
            self.offset += self.x
            self.x = self.offset
            return self

    search = SwarmSearchCV(Shifted(), {"x": [0.3, 0.0]}, checkpoint=path, refit=False)
    assert search.fit(ROWS).best_index_ == 0
    Shifted.offset = 0.3
    assert search.fit(ROWS).best_index_ == 1


@pytest.mark.parametrize(
    "change",
    [
        {"X": IRIS[0] + 1e-9},
        {"y": IRIS[1][::-1]},
        {"sample_weight": np.ones(150)},
        {"estimator": Ridge(fit_intercept=False)},
        {"cv": KFold(5, shuffle=True, random_state=0)},
        {"scoring": "neg_max_error"},
        {"return_train_score": True},
    ],
    ids=lambda change: next(iter(change)),
)
def test_scores_are_not_used_for_another_problem(path, fits, change):
    def run(X=IRIS[0], y=IRIS[1], sample_weight=None, estimator=None, **settings):
        search = SwarmSearchCV(estimator or Ridge(), {"alpha": [1]}, checkpoint=path, **settings)
        fits.clear()
        search.fit(X, y, sample_weight=sample_weight)
        return len(fits)

    assert [run(), run(**change), run(), run(**change)] == [5, 5, 0, 0]


def test_parallel_outer_folds_share_one_file(path, tmp_path):
    def nested(**settings):
        search = SwarmSearchCV(Bowl(log=tmp_path / "log"), PLANE, n_candidates=20, random_state=0)
        return cross_val_score(
            search.set_params(**settings), ROWS, cv=4, n_jobs=2, error_score="raise"
        )

    plain, first = nested(), nested(checkpoint=path)
    (tmp_path / "log").unlink()
    assert plain.tolist() == first.tolist() == nested(checkpoint=path).tolist()
    assert len(logged(tmp_path / "log")) == 4  # the refits


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
def test_a_stored_time_out_holds_only_under_a_limit_no_longer(path, log):
    model, grid = Bowl(log=log), {"fault": [None, 1.5]}
    search, n_fits = SwarmSearchCV(model, grid, cv=2, checkpoint=path, refit=False), []
    for limit in (0.5, 0.3, 0.7, None):
        search.set_params(fit_timeout=limit).fit(ROWS)
        n_fits.append(len(logged(log)))
    assert n_fits == [3, 3, 4, 6]
