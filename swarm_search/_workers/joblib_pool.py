"""Workers from the active joblib backend: its processes, its threads, or a third party's."""

import threading
import time
import uuid
import warnings
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack
from contextvars import Context, copy_context
from copy import copy
from functools import partial
from typing import Any

from joblib import Parallel
from joblib.externals.loky.process_executor import ShutdownExecutorError, TerminatedWorkerError
from sklearn import config_context, get_config

from swarm_search._cache import Cache
from swarm_search._compat import as_batch, backend_of, let_worker_grow, with_callers_settings
from swarm_search._evaluation.evaluator import Evaluator
from swarm_search._records import Result, Task
from swarm_search._workers.base import Pool, WorkerDied

# joblib's workers outlive a search and cannot be told that it is over, so they free their cache
# when no task has come for this long, or for as long again as their last task took.
IDLE_SECONDS = 5.0
NUMBA_BYTES = 300e6
_kept: dict[str, tuple[Cache, threading.Timer]] = {}


def _room_for(cache: Cache) -> float:
    return cache.max_bytes + cache.working_bytes + NUMBA_BYTES


def _free(search: str) -> None:
    if kept := _kept.pop(search, None):
        kept[1].cancel()
        let_worker_grow(-_room_for(kept[0]))


def _run_in_process(search: str, evaluator: Evaluator, task: Task) -> list[Result]:
    if kept := _kept.get(search):
        evaluator.cache = kept[0]
    for each in list(_kept):
        _free(each)
    start = time.monotonic()
    try:
        return evaluator.run(task)
    finally:
        timer = threading.Timer(IDLE_SECONDS + 2 * (time.monotonic() - start), _free, [search])
        timer.daemon, _kept[search] = True, (evaluator.cache, timer)
        let_worker_grow(_room_for(evaluator.cache))
        timer.start()


def _run_in_thread(
    context: Context, config: dict, evaluator: Evaluator, task: Task
) -> list[Result]:
    with config_context(**config):
        return context.copy().run(evaluator.run, task)


class JoblibPool(Pool):
    """Submits to the backend itself: a call of ``Parallel`` is a barrier, and polls for results."""

    def __init__(self, evaluator: Evaluator, n_jobs: int, queue_size: int, backend: Any) -> None:
        super().__init__(evaluator, min(n_jobs, queue_size), queue_size)
        self._n_jobs, self._users_backend, self._stack = n_jobs, backend, ExitStack()
        self._start()
        self._run = partial(with_callers_settings(_run_in_process), uuid.uuid4().hex)
        if getattr(self._backend, "uses_threads", False):
            self.has_processes = False
            # Estimators use catch_warnings, which in threads can leave the filters changed.
            self._stack.enter_context(warnings.catch_warnings())
            self._run = partial(_run_in_thread, copy_context(), get_config())

    def _start(self) -> None:
        # A copy, since any other parallel call would take over the user's, and then close it.
        self._parallel = self._stack.enter_context(
            Parallel(self._n_jobs, copy(self._users_backend))
        )
        self._backend = backend_of(self._parallel)
        self._backend.start_call()
        self._stack.callback(self._backend.stop_call)

    def submit(self, task: Task) -> None:
        try:
            self._submit(task)
        except BrokenExecutor, ShutdownExecutorError:
            # A worker has died, or a call with other options has replaced loky's workers.
            self._stack.close()
            self._start()
            self._submit(task)

    def _submit(self, task: Task) -> None:
        handle: list[Any] = []

        def done(out: Any = None) -> None:
            self._finished.put((task, partial(self._retrieve, out, handle)))

        batch = as_batch(self._parallel, self._run, self.evaluator, task)
        handle.append(self._backend.submit(batch, callback=done))

    def _retrieve(self, out: Any, handle: list[Any]) -> list[Result]:
        try:
            if self._backend.supports_retrieve_callback:
                return self._backend.retrieve_result_callback(out)[0]
            return self._backend.retrieve_result(handle[0])[0]
        except TerminatedWorkerError as error:
            raise WorkerDied from error

    def close(self, abort: bool) -> None:
        with self._stack:
            if abort:
                self._backend.abort_everything(ensure_ready=False)
