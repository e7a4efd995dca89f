"""Gets fits done: from the checkpoint, or by a pool of workers that may lose some."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import repeat

from swarm_search._checkpoint.checkpoint import Checkpoint
from swarm_search._records import Fit, Fold, Mode, Result, Task, Trial
from swarm_search._workers.base import FitTimeout, Pool, WorkerDied
from swarm_search._workers.families import Families, by_candidate


class Scheduler:
    """Groups fits into tasks, and keeps the workers busy.

    Idle workers run fits ahead of need. Such a result is held back until it is asked for, so
    what the search decides depends neither on the number of workers nor on who finishes first.
    """

    def __init__(
        self, pool: Pool, folds: list[Fold], checkpoint: Checkpoint, callback_contexts: Iterator
    ) -> None:
        self._pool, self._folds, self._checkpoint = pool, folds, checkpoint
        self._callback_contexts = callback_contexts
        self._plan = pool.evaluator.plan
        self._families = Families(len(folds), pool.n_workers)
        # The user's own code may hang, and so hold back the finished fits that were sent with it.
        self._batches = pool.has_processes and not pool.times_each_task and self._plan.is_standard
        self._running: set[Task] = set()
        self._under_way: set[Fit] = set()
        self._ready: dict[Fit, Result | Exception | None] = {}  # None if it was skipped
        self._lost: deque[Task] = deque()  # with a worker that died
        self._suspect: Task | None = None
        self._ended: set[Trial] = set()
        self.use_shortcuts, self.n_workers = True, pool.n_workers
        self.n_fits = self.n_stored = self.n_recovered = 0
        self.stored_seconds = 0.0  # that the fits from the checkpoint once took

    def run(
        self,
        fits: list[Fit],
        ahead: Callable[[], Iterable[list[Fit]]],
        deadline: float,
        meanwhile: Callable[[], None] | None = None,
    ) -> Iterator[tuple[Fit, Result]]:
        """The results, as they come. No task starts after ``deadline``, a ``time.time()``.

        ``ahead`` gives families of fits for idle workers, the likeliest to be needed first.
        ``meanwhile`` is called once, if this thread would otherwise only wait for the workers.
        """
        pool, wanted = self._pool, set[Fit]()
        queue = deque(by_candidate(fits))
        if len(queue) > 1 and self.use_shortcuts and not pool.times_each_task:
            queue = self._families.group(fits, may_be_long=deadline == math.inf)
        # A task that waited in a worker's queue could start too late.
        queue_size = pool.queue_size if deadline == math.inf else pool.n_workers
        while queue or wanted:
            if queue and self._has_room(queue_size):
                family = self._families.next_batch(queue) if self._batches else queue.popleft()
                wanted.update(self._start(family, deadline))
            else:
                for family in ahead() if not queue and self._has_room(pool.n_workers) else ():
                    self._start(
                        by_candidate(family)[0] if pool.times_each_task else family, deadline
                    )
                    if not self._has_room(pool.n_workers):
                        break
                if meanwhile and self._running and pool.n_workers > 1:
                    meanwhile()
                    meanwhile = None
                self._wait()
            for fit in sorted(
                wanted & self._ready.keys(), key=lambda f: (f.trial.number, f.fold, f.trial.rung)
            ):
                wanted.remove(fit)
                if result := self._take(fit):
                    yield fit, result

    def on(self, sample: Fold) -> Scheduler:
        """One with the same workers, whose only fold is this."""
        other = Scheduler(self._pool, [sample], self._checkpoint.on(sample), repeat(None))
        other.use_shortcuts = self.use_shortcuts
        return other

    def route(self, trials: list[Trial]) -> None:
        """Note on each trial how it can be scored. That goes to the workers along with it."""
        for trial in trials:
            is_routed = self.use_shortcuts and self._plan.chosen
            trial.route = self._plan.route(trial.params) if is_routed else None

    def load(self, fits: list[Fit]) -> Iterator[tuple[Fit, Result]]:
        """Those results that the checkpoint has."""
        missing = set(self._not_stored(fits))
        for fit in fits:
            if fit not in missing and (result := self._take(fit)):
                yield fit, result

    def peek(self, fit: Fit) -> Result | None:
        """A result that has not been asked for. Only ``ahead`` may depend on it."""
        result = self._ready.get(fit)
        return result if isinstance(result, Result) else None

    def is_new(self, fit: Fit) -> bool:
        """Whether it is neither under way nor waiting to be asked for."""
        return fit not in self._under_way and fit not in self._ready

    def drain(self) -> None:
        """Let the fits that were started ahead of need finish, and forget them."""
        while self._running:
            self._collect()
        for forgotten in (self._lost, self._under_way, self._ready):
            forgotten.clear()

    def _has_room(self, size: int) -> bool:
        return len(self._running) < size and not (self._lost or self._suspect)

    def _not_stored(self, fits: list[Fit]) -> list[Fit]:
        """The results of the others are now ready."""
        stored = {fit: r for fit in fits if (r := self._checkpoint.get(fit, self.use_shortcuts))}
        self._ready.update(stored)
        self.n_fits += (n_stored := len(by_candidate(stored)))
        self.n_stored += n_stored
        self.stored_seconds += sum(
            result.fit_time + result.score_time for result in stored.values()
        )
        return [fit for fit in fits if fit not in stored]

    def _start(self, family: list[Fit], deadline: float) -> list[Fit]:
        """Returns the fits that are now under way or done."""
        family = [fit for fit in family if fit.trial not in self._ended]
        new = [*filter(self.is_new, family)]
        if new and time.time() > deadline:
            return [fit for fit in family if fit not in new]
        if new := self._not_stored(new):
            self._under_way.update(new)
            mode = new[0].mode if self.use_shortcuts else Mode.ESTIMATOR
            firsts = {versions[0] for versions in by_candidate(new)}
            contexts = [next(self._callback_contexts) if fit in firsts else None for fit in new]
            task = Task(new, self._folds[new[0].fold], mode, contexts)
            if self.use_shortcuts and self._plan.chosen:
                task.not_compiled = self._plan.not_compiled()
            self._submit(task)
        return family

    def _submit(self, task: Task) -> None:
        self._running.add(task)
        self._pool.submit(task)

    def _wait(self) -> None:
        if self._lost and not self._running:
            # Any of the fits that were running may have killed the worker. Alone, each shows.
            task = self._lost.popleft()
            if task.trials[0] in self._ended:
                return self._finish(task, [None] * len(task.fits))
            self._suspect = task
            self._submit(task)
        if self._running:
            self._collect()

    def _collect(self) -> None:
        task, outcome = self._pool.next_finished()
        self._running.remove(task)
        was_alone, self._suspect = task is self._suspect, None
        self.n_fits += len(by_candidate(task.fits))
        if isinstance(outcome, WorkerDied) and not was_alone:
            context_of = dict(zip(task.fits, task.callback_contexts, strict=True))
            for fits in by_candidate(task.fits):
                contexts = [context_of[fit] for fit in fits]
                self._lost.append(replace(task, fits=fits, callback_contexts=contexts))
            return
        if isinstance(outcome, WorkerDied | FitTimeout):
            result = Result(error=f"The fit with parameters {task.trials[0].params!r} {outcome}\n")
            result.timed_out_after = getattr(outcome, "limit", None)
            result.fit_time = result.timed_out_after or 0.0
            result.killed_worker, outcome = (
                isinstance(outcome, WorkerDied),
                [result] * len(task.fits),
            )
        elif was_alone:
            self.n_recovered += 1
        if isinstance(outcome, Exception):
            return self._finish(task, [outcome] * len(task.fits))
        self._families.seconds_a_fit = max(
            result.fit_time + result.score_time for result in outcome
        )
        self._checkpoint.put(task.fits, outcome)
        self._finish(task, outcome)

    def _finish(self, task: Task, outcomes: list) -> None:
        self._under_way.difference_update(task.fits)
        self._ready.update(zip(task.fits, outcomes, strict=True))

    def _take(self, fit: Fit) -> Result | None:
        result = self._ready.pop(fit)
        if isinstance(result, Exception):
            raise result
        if result is None or fit.trial in self._ended:
            return None
        if result.ends_trial:
            if self._pool.evaluator.problem.error_score == "raise":
                raise (RuntimeError if result.killed_worker else TimeoutError)(result.error)
            self._ended.add(fit.trial)
        return result
