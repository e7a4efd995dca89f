"""Stores each finished fit in a SQLite file. docs/long-searches.md gives the format.

A search is a function of its seed, its folds and the scores, so to resume is to replay.
"""

import json
import os
import sqlite3
import time
import warnings
import zlib
from dataclasses import asdict
from typing import Any

import numpy as np
import scipy
import sklearn
from sklearn import get_config

from swarm_search.evaluation.fingerprint import fingerprint
from swarm_search.evaluation.job import Job
from swarm_search.evaluation.records import Candidate, Fold, Outcome, Task

APPLICATION_ID = 0x5357524D  # "SWRM"
FORMAT_VERSION = 1
BUSY_SECONDS = 60

_SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (
    scope TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, crc INTEGER NOT NULL,
    PRIMARY KEY (scope, key)
) WITHOUT ROWID
"""


def _crc(scope: str, key: str, value: str) -> int:
    return zlib.crc32(f"{scope}\n{key}\n{value}".encode())


class Store:
    """The file: JSON values, each under a scope and a key."""

    def __init__(self, path: str | os.PathLike) -> None:
        self._path = os.path.abspath(os.path.expanduser(path))
        self._has_warned = False
        if not os.path.isdir(folder := os.path.dirname(self._path)):
            raise FileNotFoundError(f"The folder for the checkpoint, {folder!r}, does not exist.")
        if os.path.isdir(self._path):
            raise IsADirectoryError(f"The checkpoint {self._path!r} is a folder, not a file.")
        try:
            self._db = sqlite3.connect(self._path, timeout=BUSY_SECONDS, isolation_level=None)
        except sqlite3.OperationalError as error:
            raise OSError(f"The checkpoint {self._path!r} cannot be opened: {error}.") from error
        try:
            self._open()
        except BaseException:
            self._db.close()
            raise

    def _refusal(self, cause: str) -> ValueError:
        return ValueError(
            f"The checkpoint {self._path!r} {cause}. It was left untouched; give another path."
        )

    def _open(self) -> None:
        give_up = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                return self._prepare()
            except sqlite3.DatabaseError as error:
                kind = getattr(error, "sqlite_errorname", "")
                if kind.startswith("SQLITE_BUSY") and time.monotonic() < give_up:
                    # SQLite does not wait when two searches set up a new file at once.
                    self._db.rollback()
                    time.sleep(0.02)
                elif kind.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                    self._db.rollback()
                    return self._warn(error)
                elif kind.startswith(("SQLITE_BUSY", "SQLITE_READONLY", "SQLITE_CANTOPEN")):
                    message = f"The checkpoint {self._path!r} cannot be written: {error}."
                    raise OSError(message) from error
                else:
                    cause = f"is damaged, or is not a swarm_search checkpoint ({error})"
                    raise self._refusal(cause) from error

    def _prepare(self) -> None:
        owner, version, n_pages = self._db.execute(
            "SELECT * FROM pragma_application_id, pragma_user_version, pragma_page_count"
        ).fetchone()
        # SQLite takes a file of one byte for an empty one.
        if n_pages == 0 and os.path.getsize(self._path) != 1:
            self._db.executescript(
                f"BEGIN IMMEDIATE; {_SCHEMA}; PRAGMA application_id = {APPLICATION_ID};"
                f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
            )
        elif owner != APPLICATION_ID:
            raise self._refusal("is not a swarm_search checkpoint")
        elif version > FORMAT_VERSION:
            raise self._refusal(
                f"has format version {version}, from a newer swarm_search; this one reads up to "
                f"version {FORMAT_VERSION}"
            )
        elif self._db.execute("PRAGMA quick_check").fetchone() != ("ok",) or not all(
            _crc(*row[:3]) == row[3] for row in self._db.execute("SELECT * FROM entries")
        ):
            raise self._refusal("is damaged")
        # A write then costs microseconds, and a power cut loses the last few but damages none.
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = NORMAL")

    def _warn(self, error: sqlite3.Error) -> None:
        if not self._has_warned:
            warnings.warn(
                f"The checkpoint {self._path!r} cannot be written: {error}. The search goes on in "
                "memory.",
                RuntimeWarning,
                stacklevel=2,
            )
        self._has_warned = True

    def read(self, scope: str) -> dict[str, Any]:
        try:
            rows = self._db.execute("SELECT key, value FROM entries WHERE scope = ?", (scope,))
            return {key: json.loads(value) for key, value in rows}
        except sqlite3.OperationalError as error:  # even reading needs some room on the disk
            self._warn(error)
            return {}

    def write(self, scope: str, key: str, value: Any, replace: bool = True) -> None:
        text = json.dumps(value, default=float)
        try:
            self._db.execute(
                f"INSERT OR {'REPLACE' if replace else 'IGNORE'} INTO entries VALUES (?, ?, ?, ?)",
                (scope, key, text, _crc(scope, key, text)),
            )
        except sqlite3.Error as error:
            self._warn(error)

    def first(self, scope: str, key: str, value: Any) -> Any:
        """The value that was stored first, which is ``value`` if there was none."""
        self.write(scope, key, value, replace=False)
        return self.read(scope).get(key, value)

    def close(self) -> None:
        self._db.close()


def problem_of(job: Job) -> str:
    """A fingerprint of all that a score rests on, besides the candidate and the fold."""
    return fingerprint(
        (job.estimator, job.X, job.y, job.fit_params),
        (job.scorer, job.score_params, job.error_score, job.return_train_score),
        [get_config()[name] for name in ("enable_metadata_routing", "transform_output")],
        [library.__version__ for library in (np, scipy, sklearn)],
    )


class Checkpoint:
    """The part of a store that belongs to one job."""

    def __init__(self, store: Store, job: Job, fit_timeout: float | None) -> None:
        self._store, self._problem, self._fit_timeout = store, problem_of(job), fit_timeout
        self._has_engine = job.engine is not None
        self._fits = store.read(f"fits {self._problem}")
        # Version 0.1 wrote no such entry, and left to the estimator fits that the engine now makes.
        self._is_from_0_1 = store.first(f"start {self._problem}", "from 0.1", bool(self._fits))
        self._folds: list[str] = []
        self._candidates: dict[Candidate, str] = {}

    def seed(self, fresh: int) -> int:
        """For a search that was given no seed."""
        return self._store.first(f"start {self._problem}", "seed", fresh)

    def use_folds(self, folds: list[Fold], cv: Any, split_params: dict[str, Any]) -> list[Fold]:
        """The folds to use: those of the first run, if ``cv`` draws new ones each time."""
        if getattr(cv, "random_state", 0) is None and getattr(cv, "shuffle", True):
            key = f"folds {fingerprint(cv, split_params)}"
            fresh = [[np.asarray(rows).tolist() for rows in fold[1:]] for fold in folds]
            stored = self._store.first(f"start {self._problem}", key, fresh)
            folds = [
                Fold(i, np.array(train), np.array(test)) for i, (train, test) in enumerate(stored)
            ]
        self._folds = [fingerprint(np.asarray(fold.train), np.asarray(fold.test)) for fold in folds]
        return folds

    def _key(self, task: Task) -> str:
        if task.candidate not in self._candidates:
            self._candidates[task.candidate] = fingerprint(task.candidate.params)
        maker = "fast" if self._has_engine and not task.confirming else "estimator"
        return f"{self._candidates[task.candidate]} {self._folds[task.fold]} {maker}"

    def get(self, task: Task) -> Outcome | None:
        stored = self._fits.get(self._key(task))
        if stored is None and self._is_from_0_1:
            stored = self._fits.get(self._key(task._replace(confirming=True)))
        if stored is None:
            return None
        outcome = Outcome(**stored)
        limit = outcome.timed_out_after
        has_more_time = limit is not None and (
            self._fit_timeout is None or self._fit_timeout > limit
        )
        return None if has_more_time else outcome

    def put(self, task: Task, outcome: Outcome) -> None:
        # What killed a worker may well run on a larger machine.
        if not outcome.killed_worker:
            self._store.write(f"fits {self._problem}", self._key(task), asdict(outcome))
