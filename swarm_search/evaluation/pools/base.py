"""The interface of a pool of workers, and the pool that has none."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any, Self

from sklearn import get_config

from swarm_search._private import _FuncWrapper
from swarm_search.evaluation.cache import Cache
from swarm_search.evaluation.job import Job
from swarm_search.evaluation.records import Fit, Outcome, Task


class WorkerDied(Exception):
    def __str__(self) -> str:
        return (
            "killed its worker process twice, by a crash or by running out of memory. "
            "Its other folds were skipped."
        )


class FitTimeout(Exception):
    def __init__(self, limit: float) -> None:
        self.limit = limit

    def __str__(self) -> str:
        return (
            f"timed out: it was stopped after fit_timeout={self.limit:g} seconds, and its other "
            "folds were skipped. Unscaled features are a common cause of slow fits; consider "
            "scaling them, for example with StandardScaler."
        )


def with_callers_settings(function: Callable) -> Callable:
    """``function``, to run elsewhere under this thread's configuration and warning filters."""
    return _FuncWrapper(function).with_config_and_warning_filters(get_config(), warnings.filters)


class Pool(ABC):
    """Takes fits one at a time, with no barrier between them."""

    def __init__(self, job: Job, n_workers: int = 1, queue_size: int = 1) -> None:
        self.job, self.n_workers, self.queue_size = job, n_workers, queue_size
        # Each finished task, with a function that returns its outcome or raises.
        self._finished: SimpleQueue[tuple[Task, Callable[[], Any]]] = SimpleQueue()

    @abstractmethod
    def submit(self, task: Task, fit: Fit) -> None: ...

    @abstractmethod
    def close(self, abort: bool) -> None:
        """Release the workers; with ``abort``, stop what they are doing."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        self.job.cache = Cache(0)  # frees the kernels before the refit
        self.close(abort=kind is not None)

    def next_result(self) -> tuple[Task, Outcome | Exception | None]:
        while True:
            try:
                # An endless wait would not see Ctrl-C on Windows.
                task, result = self._finished.get(timeout=0.2)
            except Empty:
                continue
            try:
                return task, result()
            except Exception as error:
                return task, error


class InlinePool(Pool):
    """Runs each fit in the calling thread."""

    def submit(self, task: Task, fit: Fit) -> None:
        self._finished.put((task, lambda: self.job.run(fit)))

    def close(self, abort: bool) -> None:
        pass
