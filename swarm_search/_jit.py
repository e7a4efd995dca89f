"""How this package's inner loops are compiled. Importing it imports numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.cpython.unsafe import numbers

trailing_zeros: Any = numbers.trailing_zeros
_njit: Any = numba.njit


def compiled(function: Callable, **options: Any) -> Any:
    """For a function that Python calls. It frees the GIL, and its machine code is kept on disk."""
    dispatcher = _njit(function, nogil=True, error_model="numpy", **options)
    with suppress(RuntimeError):  # there is no folder to write in, not even in the user's home
        dispatcher.enable_caching()
    return dispatcher


def lean(function: Callable, **options: Any) -> Any:
    """For a short function. It counts no references to arrays, and so cannot allocate one."""
    return _njit(function, error_model="numpy", _nrt=False, **options)
