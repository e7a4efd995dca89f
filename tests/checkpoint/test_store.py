"""Files that are not right, and disks that are full."""

import json
import os
import resource
import sqlite3
from contextlib import closing

import pytest

from swarm_search import SwarmSearchCV
from swarm_search._checkpoint.store import Store
from tests.helpers import PLANE, ROWS, Bowl, assert_same_results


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
        (lambda path: execute(path, "PRAGMA user_version = 3"), "version 3, from a newer"),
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


@pytest.mark.parametrize("n_bytes", [0, 10_000, 30_000])
def test_a_limit_on_file_size_does_not_lose_the_search(path, n_bytes):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.warns(RuntimeWarning, match="cannot be written"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
        try:
            search = SwarmSearchCV(Bowl(), PLANE, checkpoint=path, random_state=0).fit(ROWS)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert_same_results(search, SwarmSearchCV(**search.get_params(deep=False)).fit(ROWS))


def test_a_file_is_readable_and_needs_no_shared_memory(path):
    search = SwarmSearchCV(Bowl(), {"x": [0.5], "kind": ["a"]}, cv=2, checkpoint=path).fit(ROWS)
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA journal_mode").fetchone() == ("delete",)
        rows = db.execute("SELECT value FROM entries WHERE scope LIKE 'results %'").fetchall()
    (stored,) = (entry for (text,) in rows if (entry := json.loads(text))["fold"] == 1)
    assert stored["params"] == {"x": 0.5, "kind": "a"} and stored["fit_time"] > 0
    assert stored["scores"] == {"test_score": search.cv_results_["split1_test_score"][0]}


def test_the_one_byte_of_a_new_file_on_a_fat_drive_is_accepted(path, fits):
    path.write_bytes(b"S")
    for _ in range(2):
        SwarmSearchCV(Bowl(), {"x": [0]}, checkpoint=path).fit(ROWS)
    assert len(fits) == 5
