"""How this package's inner loops are compiled. Importing it imports numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

from swarm_search._compat import private
from swarm_search._loading import digest_of_sources

trailing_zeros = private("numba.cpython.unsafe.numbers", "trailing_zeros")
_njit: Any = numba.njit
_cached: list[Any] = []


def compiled(function: Any, **options: Any) -> Any:
    """For a function that Python calls. It frees the GIL, and its machine code is kept on disk."""
    # numba names its cache after the function, and would not see an edit in another file.
    function.__qualname__ += f"_{digest_of_sources()}"
    dispatcher = _njit(function, nogil=True, error_model="numpy", **options)
    if not is_disabled():
        with suppress(RuntimeError):  # there is no folder to write in, not even in the user's home
            dispatcher.enable_caching()
        _cached.append(dispatcher)
    return dispatcher


def lean(function: Callable, **options: Any) -> Any:
    """For a short function. It counts no references to arrays, and so cannot allocate one."""
    return _njit(function, error_model="numpy", _nrt=False, **options)


def is_disabled() -> bool:
    return bool(vars(numba.config)["DISABLE_JIT"])


def empty_unread_caches() -> None:
    for dispatcher in _cached:
        if not dispatcher.signatures:
            dispatcher.recompile()
