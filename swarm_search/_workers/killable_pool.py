"""Workers that can be stopped one at a time, for ``fit_timeout``."""

import faulthandler
import os
import signal
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
from joblib import parallel_config
from joblib.externals.loky.backend import get_context

from swarm_search._compat import with_callers_settings
from swarm_search._evaluation.evaluator import Evaluator
from swarm_search._records import Result, Task
from swarm_search._workers.base import FitTimeout, Pool, WorkerDied

# If the search itself is killed, a worker that is stuck ends this long after the fit's limit.
GRACE_SECONDS = 5


def _main(pipe: Connection) -> None:
    if hasattr(os, "setpgid"):
        os.setpgid(0, 0)  # so that the processes which a fit starts can be killed with it
    with suppress(EOFError, ConnectionError):
        serve, evaluator, limit = pipe.recv()
        serve(pipe, evaluator, limit)


def _serve(pipe: Connection, evaluator: Evaluator, limit: float) -> None:
    plan = evaluator.plan
    for shortcut in plan.chosen:
        if shortcut.code is not None and plan.is_worth_loading(shortcut):
            with suppress(RuntimeError):  # the first fit that needs it raises this again
                shortcut.code.load(ahead_of_need=True)
    pipe.send("ready")
    with open(os.devnull, "w") as nowhere, parallel_config(backend="threading"):
        while task := pipe.recv():
            faulthandler.dump_traceback_later(limit + GRACE_SECONDS, exit=True, file=nowhere)
            try:
                answer: Any = evaluator.run(task)
            except Exception as error:
                error.add_note(f"In the worker:\n{traceback.format_exc()}")
                answer = error
            faulthandler.cancel_dump_traceback_later()
            pipe.send_bytes(cloudpickle.dumps(answer))


class _Worker:
    def __init__(self, env: dict[str, str]) -> None:
        context = get_context("loky")
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=_main, args=(theirs,), env=env)
        self._process.start()
        theirs.close()

    def ask(self, message: Any, limit: float | None) -> Any:
        try:
            self.pipe.send_bytes(cloudpickle.dumps(message))
            if limit is not None and not self.pipe.poll(limit):
                raise FitTimeout(limit)
            return self.pipe.recv()
        except (EOFError, ConnectionError) as error:
            raise WorkerDied from error

    def kill(self) -> None:
        if hasattr(os, "killpg"):
            with suppress(OSError):  # it has ended, or has only just begun
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.terminate()
        self._process.join()


class KillablePool(Pool):
    """Each worker is a process, which a thread watches and may kill."""

    times_each_task = True

    def __init__(
        self, evaluator: Evaluator, n_jobs: int, limit: float, env: dict[str, str]
    ) -> None:
        super().__init__(evaluator, n_jobs, queue_size=n_jobs)
        self._limit, self._env = limit, env
        self._setup = with_callers_settings(_serve), evaluator, limit
        self._watchers = ThreadPoolExecutor(n_jobs)
        self._workers: dict[int, _Worker] = {}
        self._lock, self._closed = threading.Lock(), False

    def submit(self, task: Task) -> None:
        future = self._watchers.submit(self._watch, task)
        future.add_done_callback(lambda done: self._finished.put((task, done.result)))

    def _watch(self, task: Task) -> list[Result]:
        watcher = threading.get_ident()
        with self._lock:
            if self._closed:
                raise WorkerDied
            if is_new := watcher not in self._workers:
                self._workers[watcher] = _Worker(self._env)
            worker = self._workers[watcher]
        try:
            if is_new:
                worker.ask(self._setup, None)  # starting up does not count against the limit
            answer = worker.ask(task, self._limit)
        except FitTimeout, WorkerDied:
            self._kill(watcher)
            raise
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _kill(self, watcher: int) -> None:
        if worker := self._workers.pop(watcher, None):
            worker.kill()

    def close(self, abort: bool) -> None:
        with self._lock:
            self._closed = True
        for watcher in list(self._workers):
            self._kill(watcher)
        self._watchers.shutdown(wait=not abort, cancel_futures=True)
