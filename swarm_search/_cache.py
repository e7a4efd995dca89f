"""Keeps what many fits on one fold have in common."""

import pickle
import threading
from collections.abc import Callable, Hashable
from typing import Any

import cloudpickle
import numpy as np
from cachetools import LRUCache


def bytes_in(value: Any) -> float:
    """The size of an object, or infinity if it cannot be pickled. Arrays are not copied."""
    buffers: list[pickle.PickleBuffer] = []
    try:
        rest = cloudpickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    except Exception:
        return float("inf")
    return len(rest) + sum(memoryview(buffer).nbytes for buffer in buffers)


class Cache:
    """Holds at most ``max_bytes``. It may be shared by threads, and it pickles as empty.

    Beyond that, a shortcut may use ``working_bytes`` in each fit.
    """

    def __init__(self, max_bytes: float, working_bytes: float = 0) -> None:
        self.max_bytes, self.working_bytes = max_bytes, working_bytes
        self._entries: LRUCache = LRUCache(max_bytes, getsizeof=lambda entry: entry[1])
        self._lock = threading.Lock()
        self._workspaces: dict[int, np.ndarray] = {}

    def __reduce__(self) -> tuple:
        return Cache, (self.max_bytes, self.working_bytes)

    def workspace(self, n_bytes: int) -> np.ndarray:
        """This thread's memory for one fit. To touch new memory can take longer than the fit."""
        thread = threading.get_ident()
        if len(self._workspaces.get(thread, ())) < n_bytes:
            self._workspaces[thread] = np.empty(n_bytes + n_bytes // 64, np.uint8)
        return self._workspaces[thread]

    def get[T](self, key: Hashable, make: Callable[[], T], size: Callable[[T], float]) -> T:
        """The value kept under ``key``, or else a new one. Nothing is kept under ``None``."""
        with self._lock:
            if key in self._entries:
                return self._entries[key][0]
        value = make()
        if key is not None and (n_bytes := size(value)) <= self.max_bytes:
            with self._lock:
                self._entries[key] = value, n_bytes
        return value
