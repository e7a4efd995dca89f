"""Workers that can be stopped one at a time, for ``fit_timeout``."""

import faulthandler
import os
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress

from joblib import parallel_config
from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.process_executor import TerminatedWorkerError

from swarm_search.evaluation.job import Job
from swarm_search.evaluation.pools.base import FitTimeout, Pool, WorkerDied, with_callers_settings
from swarm_search.evaluation.records import Fit, Outcome, Task

# If the search itself is killed, a worker ends by itself: this long after a fit's limit, or idle.
GRACE_SECONDS = 5
IDLE_SECONDS = 60
_jobs: list[Job] = []


def _settle_in(job: Job) -> None:
    _jobs.append(job)
    if job.engine is not None:
        with suppress(Exception):  # an engine that cannot load leaves the fits to the estimator
            job.engine.warm_up()


def _run(fit: Fit, limit: float) -> Outcome | None:
    with open(os.devnull, "w") as nowhere, parallel_config(backend="threading"):
        faulthandler.dump_traceback_later(limit + GRACE_SECONDS, exit=True, file=nowhere)
        try:
            return _jobs[0].run(fit)
        finally:
            faulthandler.cancel_dump_traceback_later()


class TimedPool(Pool):
    """Each worker is an executor of one process, which a thread watches and may kill."""

    def __init__(self, job: Job, n_workers: int, limit: float, env: dict[str, str]) -> None:
        super().__init__(job, n_workers, queue_size=n_workers)
        self._limit, self._env = limit, env
        self._run = with_callers_settings(_run)
        self._watchers = ThreadPoolExecutor(n_workers)
        self._executors: dict[int, ProcessPoolExecutor] = {}
        self._lock, self._closed = threading.Lock(), False

    def submit(self, task: Task, fit: Fit) -> None:
        future = self._watchers.submit(self._watch, fit)
        future.add_done_callback(lambda done: self._finished.put((task, done.result)))

    def _watch(self, fit: Fit) -> Outcome | None:
        slot = threading.get_ident()
        with self._lock:
            if self._closed:
                return None
            if slot not in self._executors:
                self._executors[slot] = ProcessPoolExecutor(
                    1,
                    initializer=_settle_in,
                    initargs=(self.job,),
                    env=self._env,
                    timeout=IDLE_SECONDS,
                )
            executor = self._executors[slot]
        try:
            executor.submit(os.getpid).result()  # starting up does not count against the limit
            future = executor.submit(self._run, fit, self._limit)
            if wait([future], self._limit).done:
                return future.result()
            cause: Exception = FitTimeout(self._limit)
        except TerminatedWorkerError:
            cause = WorkerDied()
        self._kill(slot)
        raise cause

    def _kill(self, slot: int) -> None:
        with suppress(KeyError):
            self._executors.pop(slot).shutdown(kill_workers=True)

    def close(self, abort: bool) -> None:
        with self._lock:
            self._closed = True
        for slot in list(self._executors):
            self._kill(slot)
        self._watchers.shutdown(wait=not abort, cancel_futures=True)
