"""The interface of a pool of workers, and the pool that has none."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from queue import Empty, SimpleQueue

from swarm_search._evaluation.evaluator import Evaluator
from swarm_search._records import Result, Task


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


class Pool(ABC):
    """Takes tasks one at a time, with no barrier between them."""

    times_each_task = False
    has_processes = True  # so a task takes time to send, and shares nothing with this process

    def __init__(self, evaluator: Evaluator, n_workers: int = 1, queue_size: int = 1) -> None:
        self.evaluator, self.n_workers, self.queue_size = evaluator, n_workers, queue_size
        # Each finished task, with a function that returns its results or raises.
        self._finished: SimpleQueue[tuple[Task, Callable[[], list[Result] | None]]] = SimpleQueue()

    @abstractmethod
    def submit(self, task: Task) -> None: ...

    def close(self, abort: bool) -> None:  # noqa: B027
        """Release the workers; with ``abort``, stop what they are doing."""

    def _while_waiting(self) -> None:  # noqa: B027
        """Called a few times a second."""

    def next_finished(self) -> tuple[Task, list[Result] | Exception]:
        while True:
            try:
                # An endless wait would not see Ctrl-C on Windows.
                task, retrieve = self._finished.get(timeout=0.2)
            except Empty:
                self._while_waiting()
                continue
            try:
                if (results := retrieve()) is not None:  # else it was submitted again
                    return task, results
            except Exception as error:
                return task, error


class InlinePool(Pool):
    """Runs each task in the calling thread."""

    has_processes = False

    def submit(self, task: Task) -> None:
        self._finished.put((task, lambda: self.evaluator.run(task)))
