"""Loads compiled code when it is first needed, since numba is slow to import."""

import threading
from collections.abc import Callable

_lock = threading.Lock()
_failures: dict[Callable, Exception | None] = {}  # kept, as each new attempt could take seconds
_warnings: list[str] = []


def load_compiled(exercise: Callable[[], object], ahead_of_need: bool = False) -> str | None:
    """Load or compile the functions that ``exercise`` calls. Returns any warning for the user."""
    with _lock:
        if exercise not in _failures:
            try:
                _load(exercise)
                _failures[exercise] = None
            except Exception as error:
                _failures[exercise] = error
        if failure := _failures[exercise]:
            raise RuntimeError(f"The compiled code cannot be loaded: {failure}") from failure
        return _warnings.pop() if _warnings and not ahead_of_need else None


def _load(exercise: Callable[[], object]) -> None:
    from swarm_search import _jit

    if _jit.is_disabled():
        raise RuntimeError("numba's compiler is switched off by NUMBA_DISABLE_JIT.")
    try:
        exercise()
    except Exception as error:
        _jit.empty_unread_caches()
        exercise()
        _warnings.append(f"The cache of compiled code was damaged ({error!r}), and was rebuilt.")
