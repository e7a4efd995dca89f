"""Workers from the active joblib backend: its processes, its threads, or a third party's."""

import threading
import warnings
from contextlib import ExitStack
from functools import partial
from typing import Any

from joblib import Parallel
from joblib.externals.loky.process_executor import TerminatedWorkerError
from sklearn import config_context, get_config

from swarm_search._private import as_batch, backend_of
from swarm_search.evaluation.cache import Cache
from swarm_search.evaluation.job import Job
from swarm_search.evaluation.pools.base import Pool, WorkerDied, with_callers_settings
from swarm_search.evaluation.records import Fit, Outcome, Task

# joblib's workers outlive a search and cannot be told that it is over, so they free their cache
# when no fit has come for this long.
IDLE_SECONDS = 5.0
_resident: dict[str, tuple[Cache, threading.Timer]] = {}


def _run_in_process(job: Job, fit: Fit) -> Outcome | None:
    if kept := _resident.pop(job.token, None):
        job.cache, timer = kept
        timer.cancel()
    _resident.clear()
    try:
        return job.run(fit)
    finally:
        timer = threading.Timer(IDLE_SECONDS, _resident.pop, (job.token, None))
        timer.daemon = True
        _resident[job.token] = job.cache, timer
        timer.start()


def _run_in_thread(config: dict, job: Job, fit: Fit) -> Outcome | None:
    with config_context(**config):
        return job.run(fit)


class JoblibPool(Pool):
    """Submits to the backend itself: a call of ``Parallel`` is a barrier, and polls for results."""

    def __init__(self, job: Job, n_workers: int, queue_size: int, parallel: Parallel) -> None:
        super().__init__(job, n_workers, queue_size)
        self._stack = ExitStack()
        self._parallel = self._stack.enter_context(parallel)
        self._backend = backend_of(parallel)
        self._backend.start_call()
        self._stack.callback(self._backend.stop_call)
        self._run = with_callers_settings(_run_in_process)
        if getattr(self._backend, "uses_threads", False):
            self._run = partial(_run_in_thread, get_config())
            # Estimators use catch_warnings, which in threads can leave the filters changed.
            self._stack.enter_context(warnings.catch_warnings())

    def submit(self, task: Task, fit: Fit) -> None:
        batch = as_batch(self._parallel, self._run, self.job, fit)
        handle: list[Any] = []

        def done(out: Any = None) -> None:
            self._finished.put((task, partial(self._retrieve, out, handle)))

        try:
            handle.append(self._backend.submit(batch, callback=done))
        except TerminatedWorkerError:
            self._backend.abort_everything(ensure_ready=True)
            handle.append(self._backend.submit(batch, callback=done))

    def _retrieve(self, out: Any, handle: list[Any]) -> Outcome | None:
        try:
            if self._backend.supports_retrieve_callback:
                return self._backend.retrieve_result_callback(out)[0]
            return self._backend.retrieve_result(handle[0])[0]
        except TerminatedWorkerError as error:
            raise WorkerDied from error

    def close(self, abort: bool) -> None:
        with self._stack:
            if abort:
                self.job.cancelled = True
                self._backend.abort_everything(ensure_ready=False)
