"""Checkpoints: resuming, never mixing scores up, and files that are not right."""

import json
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold, cross_val_score
from sklearn.svm import SVC

from swarm_search import Integer, Real, SwarmSearchCV, SwarmSVC
from swarm_search.evaluation.fingerprint import _library_version, fingerprint
from swarm_search.evaluation.job import Job
from swarm_search.evaluation.store import Store
from tests.helpers import IRIS, PLANE, ROWS, Bowl, assert_same_results, logged

HERE = Path(__file__).parent


@pytest.fixture
def path(tmp_path):
    return tmp_path / "search.db"


@pytest.fixture
def fits(monkeypatch):
    """The fits that this process has made, refits aside."""
    made, run = [], Job.run
    monkeypatch.setattr(Job, "run", lambda job, fit: made.append(fit) or run(job, fit))
    return made


def test_a_search_killed_at_20_points_ends_as_an_unbroken_one(tmp_path):
    finished = subprocess.run(
        [sys.executable, "-m", "tests.killed_searches", tmp_path],
        cwd=HERE.parent,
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


def test_a_larger_budget_reuses_the_smaller_ones_fits(path, fits):
    search = SwarmSearchCV(Bowl(), PLANE, n_candidates=30, checkpoint=path, random_state=0)
    n_small = search.fit(ROWS).history_["n_fits"][-2]
    fits.clear()
    n_large = search.set_params(n_candidates=50).fit(ROWS).history_["n_fits"][-1]
    assert len(fits) <= n_large - n_small
    unbroken = SwarmSearchCV(Bowl(), PLANE, n_candidates=50, random_state=0).fit(ROWS)
    assert_same_results(search, unbroken)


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


SOURCE = """
import functools
from sklearn.base import BaseEstimator
LIMIT, COSTS, calls, n_calls = 1, {"miss": 2}, [], 0
@functools.cache
def helper(): return 3
class Base(BaseEstimator):
    slope = 4
    def fit(self, X): return self.slope * 5
    @property
    def size(self): return 6
class Model(Base): pass
def make(weight):
    def metric(y, guess, power=7):
        global n_calls
        n_calls += 1
        calls.append(y)
        return [LIMIT * COSTS["miss"] * helper() * weight * 8 for _ in y]
    return metric
metric = functools.partial(make(9), power=10)
"""


def defined(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return namespace["Model"](), make_scorer(namespace["metric"])


@pytest.mark.parametrize("number", range(1, 11))
def test_an_edit_to_the_users_code_changes_the_fingerprint(number):
    edited = SOURCE.replace(str(number), "99", 1)
    assert fingerprint(defined(edited)) != fingerprint(defined(SOURCE))


def test_comments_and_tallies_do_not_change_the_fingerprint():
    model, scorer = defined("# a comment\n" + SOURCE)
    scorer._score_func([1], [1])
    assert fingerprint((model, scorer)) == fingerprint(defined(SOURCE))


def test_tables_are_told_apart_by_content_not_by_layout():
    table = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0], "c": pd.Categorical(["x", "y"])})
    assert fingerprint(table) == fingerprint(table[["a"]].assign(b=table.b, c=table.c))
    others = [
        table.rename(columns={"a": "z"}),
        table[::-1],
        table.astype({"c": str}),
        table.assign(b=0),
    ]
    assert len({fingerprint(each) for each in [table, *others]}) == 5


def test_the_fingerprint_is_the_same_in_another_process():
    script = "from tests.test_checkpoint import *\n"
    script += "print(fingerprint(defined(SOURCE), {'a', 'b', 'c'}, SVC()))"
    other = subprocess.check_output([sys.executable, "-c", script], cwd=HERE.parent, text=True)
    assert other.strip() == fingerprint(defined(SOURCE), {"c", "b", "a"}, SVC())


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
def test_a_stored_time_out_holds_only_under_a_limit_no_longer(path):
    search = SwarmSearchCV(Bowl(), {"fault": [None, 1.5]}, cv=2, checkpoint=path)
    n_run = [
        search.set_params(fit_timeout=limit).fit(ROWS).cv_results_["n_splits_run"][1]
        for limit in (0.8, 0.5, None)
    ]
    assert n_run == [1, 1, 2]


def execute(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)


def other_database(path):
    path.unlink()
    execute(path, "CREATE TABLE accounts (name)")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("my notes"), "not a swarm_search checkpoint"),
        (lambda path: path.write_text("\n"), "not a swarm_search checkpoint"),
        (other_database, "not a swarm_search checkpoint"),
        (lambda path: os.truncate(path, 5000), "damaged"),
        (lambda path: os.truncate(path, 50), "damaged|not a swarm_search"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b": -0.", b": -1.")), "damaged"),
        (lambda path: execute(path, "PRAGMA user_version = 2"), "version 2, from a newer"),
    ],
)
def test_a_wrong_file_is_refused_and_left_untouched(path, fits, spoil, message):
    search = SwarmSearchCV(Bowl(), PLANE, n_candidates=20, checkpoint=path).fit(ROWS)
    spoil(path)
    before = path.read_bytes()
    fits.clear()
    with pytest.raises(ValueError, match=message):
        search.fit(ROWS)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path] and not fits


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        SwarmSearchCV(Bowl(), PLANE, checkpoint=tmp_path / "nowhere" / "file").fit(ROWS)


def test_a_full_disk_does_not_lose_the_search(path, monkeypatch):
    prepare = Store._prepare

    def prepare_on_a_small_disk(store):
        prepare(store)
        store._db.execute("PRAGMA max_page_count = 4")

    monkeypatch.setattr(Store, "_prepare", prepare_on_a_small_disk)
    with pytest.warns(RuntimeWarning, match="disk is full") as caught:
        search = SwarmSearchCV(Bowl(), PLANE, checkpoint=path, random_state=0).fit(ROWS)
    monkeypatch.undo()
    assert len(caught) == 1
    assert_same_results(search, SwarmSearchCV(Bowl(), PLANE, random_state=0).fit(ROWS))
    assert_same_results(search, SwarmSearchCV(**search.get_params(deep=False)).fit(ROWS))


def use_stored_file(name, path, monkeypatch):
    shutil.copy(HERE / "data" / name, path)
    # The file's fingerprints depend on the versions of the libraries that wrote it.
    with closing(sqlite3.connect(path)) as db:
        ((scope,),) = db.execute("SELECT DISTINCT scope FROM entries WHERE scope LIKE 'fits %'")
    monkeypatch.setattr(
        "swarm_search.evaluation.fingerprint._library_version",
        lambda name: "1.9.1" if name.startswith("sklearn") else _library_version(name),
    )
    monkeypatch.setattr("swarm_search.evaluation.checkpoint.problem_of", lambda job: scope[5:])


def test_a_forest_search_from_0_1_is_replayed_though_the_engine_now_covers_it(
    path, monkeypatch, eager_engine
):
    use_stored_file("checkpoint_v1_forest.db", path, monkeypatch)
    monkeypatch.setattr(Job, "run", None)
    space = {"n_estimators": Integer(2, 9), "max_depth": Integer(1, 9)}
    search = SwarmSearchCV(
        RandomForestClassifier(random_state=0), space, n_candidates=20, cv=3, checkpoint=path
    )
    for _ in range(2):
        assert search.fit(*IRIS).cv_results_["mean_test_score"].sum() == pytest.approx(18.726666667)


def test_a_new_version_keeps_the_fingerprint_of_its_own_estimators():
    assert fingerprint(SwarmSVC) == "5e73f2816d8a423408e9a52096c9c5f0ddb789d6"


def test_a_version_1_file_opens_whole(path, fits, monkeypatch):
    use_stored_file("checkpoint_v1.db", path, monkeypatch)
    search = SwarmSearchCV(
        Ridge(), {"alpha": [1.0, 30.0]}, cv=KFold(3, shuffle=True), checkpoint=path
    )
    assert search.fit(*IRIS).cv_results_["mean_test_score"] == pytest.approx(
        [0.925030608, 0.901352449]
    )
    assert not fits


@pytest.mark.parametrize("n_bytes", [0, 20_000, 100_000])
def test_a_limit_on_file_size_does_not_lose_the_search(path, n_bytes):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.warns(RuntimeWarning, match="cannot be written"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
        try:
            search = SwarmSearchCV(Bowl(), PLANE, checkpoint=path, random_state=0).fit(ROWS)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert_same_results(search, SwarmSearchCV(**search.get_params(deep=False)).fit(ROWS))
