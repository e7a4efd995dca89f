"""Loads compiled code when it is first needed, or has it compiled in the background."""

import hashlib
import os
import subprocess
import sys
import threading
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from typing import NamedTuple

PACKAGE = Path(__file__).parent
_lock = threading.Lock()
_failures: dict[Code, Exception | None] = {}  # kept, as each new attempt could take seconds
_compilers: dict[Code, subprocess.Popen] = {}
_warnings: list[str] = []


@cache
def digest_of_sources() -> str:
    """Of numba, the compiled loops, and the modules whose records and constants they use."""
    files = [PACKAGE / "_jit.py", *PACKAGE.glob("svm/*.py"), *PACKAGE.glob("_shortcuts/trees/*.py")]
    sources = b"".join(map(Path.read_bytes, sorted(files)))
    return hashlib.sha256(sources + metadata.version("numba").encode()).hexdigest()[:12]


class Code(NamedTuple):
    """A module's compiled functions. Its ``exercise`` calls each of them once."""

    module: str
    last_called: str

    def load(self, ahead_of_need: bool = False) -> str | None:
        """Compiles whatever is not in numba's cache. Returns any warning for the user."""
        with _lock:
            if self not in _failures:
                try:
                    self._load()
                    _failures[self] = None
                except Exception as error:
                    _failures[self] = error
            if failure := _failures[self]:
                raise RuntimeError(f"The compiled code cannot be loaded: {failure}") from failure
            return _warnings.pop() if _warnings and not ahead_of_need else None

    def _load(self) -> None:
        jit = import_module("swarm_search._jit")
        if jit.is_disabled():
            raise RuntimeError("numba's compiler is switched off by NUMBA_DISABLE_JIT.")
        exercise = import_module(self.module).exercise
        try:
            exercise()
        except Exception as error:
            jit.empty_unread_caches()
            exercise()
            _warnings.append(
                f"The cache of compiled code was damaged ({error!r}), and was rebuilt."
            )

    @property
    def is_loaded(self) -> bool:
        return self in _failures

    def is_cached(self) -> bool:
        """Looks where numba does, since even to import that takes a quarter of a second."""
        python = "py{}{}".format(*sys.version_info)
        name = f"**/*.{self.last_called}_{digest_of_sources()}-*.{python}*.nbc"
        users = Path(os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache")), "numba")
        folder = os.environ.get("NUMBA_CACHE_DIR") or PACKAGE
        is_writable = os.access(folder, os.W_OK) or not os.path.exists(folder)
        return any(Path(folder if is_writable else users).glob(name))

    def is_ready(self) -> bool:
        """Whether it will load quickly. If not, a process of the lowest priority compiles it.

        That process may outlive this one by some seconds, so that the next run gains.
        """
        if self.is_loaded or getattr(sys, "frozen", False):
            return True
        if self not in _compilers:
            if self.is_cached() or os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
                return True
            script = (
                f"import os; getattr(os, 'nice', int)(19); import {self.module} as m; m.exercise()"
            )
            _compilers[self] = subprocess.Popen(
                [sys.executable, "-P", "-c", script],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0),
            )
        return _compilers[self].poll() is not None


SMO_CODE = Code("swarm_search.svm._smo", "add_margins")
TREE_CODE = Code("swarm_search._shortcuts.trees.compiled_tree", "grow_forest")
