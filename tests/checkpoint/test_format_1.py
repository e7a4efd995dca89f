"""Files that earlier releases wrote."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sklearn
from sklearn.base import clone

from swarm_search._checkpoint.fingerprint import _library_version
from tests.checkpoint.format_1_searches import IRIS, SEARCHES, WRITTEN_WITH
from tests.helpers import assert_same_results

DATA = Path(__file__).parent / "data"


def contents(path):
    with closing(sqlite3.connect(path)) as db:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        return version, set(db.execute("SELECT * FROM entries"))


@pytest.fixture
def resume(path, monkeypatch):
    """A stored score holds only for the libraries that gave it."""
    if not sklearn.__version__.startswith("1.9."):
        pytest.skip("these estimators have other parameters than those in the file")
    for library, version in WRITTEN_WITH.items():
        monkeypatch.setattr(f"{library}.__version__", version)
    monkeypatch.setattr("sklearn.base.__version__", WRITTEN_WITH["sklearn"])  # in each pickle
    _library_version.cache_clear()
    shutil.copy(DATA / "format_1.db", path)
    yield lambda name: clone(SEARCHES[name]).set_params(checkpoint=path).fit(*IRIS)
    _library_version.cache_clear()


@pytest.mark.parametrize("file", sorted(DATA.glob("*.db")), ids=lambda file: file.name)
def test_a_file_is_migrated_and_keeps_every_entry(path, file):
    shutil.copy(file, path)
    old_version, old_entries = contents(path)
    clone(SEARCHES["user code"]).set_params(checkpoint=path).fit(*IRIS)
    version, entries = contents(path)
    assert (old_version, version) == (1, 2) and set() < old_entries < entries


def test_the_first_runs_folds_and_scores_come_back(resume, fits):
    means = resume("shuffled").cv_results_["mean_test_score"]
    assert means == pytest.approx([0.92518753, 0.90420879]) and not fits


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("name", "n_fits"),
    [("metrics", 0), ("own estimator", 0), ("a failure", 5), ("user code", 5), ("engine", 15)],
)
def test_only_what_is_sure_to_be_right_is_reused(resume, fits, name, n_fits):
    resumed = resume(name)
    assert sum(fit.mode.name != "CHECK" for fit in fits) == n_fits
    assert_same_results(resumed, clone(SEARCHES[name]).fit(*IRIS), ignoring="engine")
