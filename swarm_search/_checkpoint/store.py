"""A checkpoint's SQLite file, and its format.

It has a rollback journal, ``application_id`` and ``user_version`` as below, and one table. Values
are JSON, and ``crc`` is the CRC-32 of the other three columns, joined by newlines. The scopes of
format 2, with capitals for fingerprints:

``draws PROBLEM``
    Under ``seed`` or ``folds SPLITTER``, what an unseeded search or splitter drew.
``generations PROBLEM FOLDS``
    Under a serial number, the budget and each candidate's parameters.
``results PROBLEM``
    Under ``CANDIDATE FOLD``, then ``estimator``, ``check``, ``shortcut`` or ``exact``: the
    parameters, the fold (or ``sample``), scores, times and any error.

An upgraded file keeps the entries of format 1, under ``start PROBLEM`` and ``fits PROBLEM``. A
change to the table or to the fingerprints needs a new format and a migration; the files in
``tests/checkpoint/data/`` guard that.
"""

import json
import os
import sqlite3
import time
import warnings
import zlib
from contextlib import suppress
from typing import Any

APPLICATION_ID = 0x5357524D  # "SWRM"
FORMAT_VERSION = 2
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
        # SQLite takes a file of one byte for an empty one. On FAT drives it makes such files.
        if os.path.exists(self._path) and os.path.getsize(self._path) == 1:
            with open(self._path, "rb") as file:
                if file.read() != b"S":
                    raise self._refusal("is not a swarm_search checkpoint")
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
        if n_pages == 0:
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
        elif version < FORMAT_VERSION:
            # Format 1 had the same table, in write-ahead mode, which fails on network drives.
            self._db.execute("PRAGMA journal_mode = DELETE")
            self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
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

    def has_scope_like(self, pattern: str) -> bool:
        with suppress(sqlite3.OperationalError):  # ``read`` warns of it
            query = "SELECT 1 FROM entries WHERE scope LIKE ? LIMIT 1"
            return bool(self._db.execute(query, (pattern,)).fetchall())
        return False

    def write(self, scope: str, entries: dict[str, Any], replace: bool = True) -> bool:
        """Whether they were stored."""
        texts = {key: json.dumps(value, default=float) for key, value in entries.items()}
        try:
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                self._db.executemany(
                    f"INSERT OR {'REPLACE' if replace else 'IGNORE'} INTO entries VALUES (?,?,?,?)",
                    [(scope, key, text, _crc(scope, key, text)) for key, text in texts.items()],
                )
        except sqlite3.Error as error:
            self._warn(error)
            return False
        return True

    def first(self, scope: str, key: str, value: Any) -> Any:
        """The value that was stored first, which is ``value`` if there was none."""
        self.write(scope, {key: value}, replace=False)
        return self.read(scope).get(key, value)

    def close(self) -> None:
        self._db.close()
