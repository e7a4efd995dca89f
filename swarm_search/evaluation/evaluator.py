"""Gets fits done: from the checkpoint, or by a pool of workers that may lose some."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any

from swarm_search.evaluation.checkpoint import Checkpoint
from swarm_search.evaluation.pools import FitTimeout, Pool, WorkerDied
from swarm_search.evaluation.records import Fit, Fold, Outcome, Task


class Evaluator:
    """Runs tasks, and enters their outcomes in their candidates.

    Idle workers run fits ahead of need. Such an outcome stays hidden until it is asked for, so
    what the search decides depends neither on the number of workers nor on who finishes first.
    """

    def __init__(
        self,
        pool: Pool,
        folds: list[Fold],
        checkpoint: Checkpoint | None,
        contexts: Iterator[Any] | None,
    ) -> None:
        self._pool, self._folds, self._checkpoint = pool, folds, checkpoint
        self.job = pool.job
        self.on_outcome: Callable[[Task, Outcome], None] = lambda task, outcome: None
        self._contexts = contexts or repeat(None)
        self._running: dict[Task, Fit] = {}
        self._lost: deque[tuple[Task, Fit]] = deque()
        self._suspect: Task | None = None
        self._hidden: dict[Task, Outcome | Exception | None] = {}
        self.deadline = math.inf  # a ``time.time()`` after which no fit starts
        self.n_fits = 0
        self.n_recovered = 0

    @property
    def out_of_time(self) -> bool:
        return time.time() > self.deadline

    def run(self, tasks: Iterable[Task], ahead: Callable[[], Iterable[Task]] = tuple) -> None:
        """Do ``tasks``, as far as time allows. ``ahead`` gives the likeliest next ones first."""
        queue, wanted = iter(tasks), set[Task]()
        exhausted = False
        while True:
            while not exhausted and len(self._running) < self._room(self._pool.queue_size):
                if (task := next(queue, None)) is None:
                    exhausted = True
                elif self._start(task):
                    wanted.add(task)
                    self._reveal(wanted)
            if exhausted and not wanted:
                return
            if exhausted and len(self._running) < self._room(self._pool.n_workers):
                for task in ahead():
                    self._start(task)
                    if len(self._running) >= self._pool.n_workers:
                        break
            self._wait()
            self._reveal(wanted)

    def peek(self, task: Task) -> Outcome | None:
        """An outcome that has not been asked for. Only ``ahead`` may depend on it."""
        outcome = self._hidden.get(task)
        return outcome if isinstance(outcome, Outcome) else None

    def drain(self) -> None:
        """Let the fits that were started ahead of need finish."""
        self._lost.clear()
        while self._running:
            self._collect()

    def _room(self, size: int) -> int:
        return 0 if self._lost or self._suspect else size

    def _start(self, task: Task) -> bool:
        """Whether the task is now under way or done."""
        if task.candidate.abandoned:
            return False
        if task in self._running or self._hidden.get(task) is not None:
            return True
        if self.out_of_time:
            return False
        if self._checkpoint and (stored := self._checkpoint.get(task)):
            self._hidden[task] = stored
            self.n_fits += 1
            return True
        candidate, fold = task.candidate, self._folds[task.fold]
        context = next(self._contexts)
        self._hidden.pop(task, None)
        self._submit(
            task,
            Fit(candidate.params, candidate.keys, fold, task.confirming, self.deadline, context),
        )
        return True

    def _submit(self, task: Task, fit: Fit) -> None:
        self._running[task] = fit
        self._pool.submit(task, fit)

    def _wait(self) -> None:
        if self._lost and not self._running:
            # Any of the fits that were running may have killed the worker. Alone, each shows.
            task, fit = self._lost.popleft()
            if task.candidate.abandoned:
                self._hidden[task] = None
                return
            self._suspect = task
            self._submit(task, fit)
        if self._running:
            self._collect()

    def _collect(self) -> None:
        task, result = self._pool.next_result()
        fit, was_alone = self._running.pop(task), task == self._suspect
        self._suspect = None
        self.n_fits += result is not None
        if isinstance(result, WorkerDied) and not was_alone:
            self._lost.append((task, fit))
            return
        if isinstance(result, WorkerDied | FitTimeout):
            result = self._as_failure(task, result)
        elif was_alone:
            self.n_recovered += 1
        if self._checkpoint and isinstance(result, Outcome):
            self._checkpoint.put(task, result)
        self._hidden[task] = result

    def _as_failure(self, task: Task, cause: WorkerDied | FitTimeout) -> Outcome:
        error = f"The fit with parameters {task.candidate.params!r} {cause}\n"
        if isinstance(cause, FitTimeout):
            return Outcome(fit_time=cause.limit, error=error, timed_out_after=cause.limit)
        return Outcome(error=error, killed_worker=True)

    def _reveal(self, wanted: set[Task]) -> None:
        for task in [task for task in wanted if task in self._hidden]:
            wanted.remove(task)
            outcome = self._hidden.pop(task)
            if isinstance(outcome, Exception):
                raise outcome
            if outcome is None or task.candidate.abandoned:
                continue
            if outcome.ends_candidate and self.job.error_score == "raise":
                raise (RuntimeError if outcome.killed_worker else TimeoutError)(outcome.error)
            task.candidate.abandoned = outcome.ends_candidate
            task.candidate.outcomes[task.fold] = outcome
            self.on_outcome(task, outcome)
