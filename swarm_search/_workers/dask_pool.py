"""Workers of a dask cluster.

joblib's dask backend sends the data again for each call, and hangs on a fit that kills its
worker. So the tasks go straight to the client that the backend holds.
"""

import time
from collections import Counter
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import numpy as np
from distributed import KilledWorker

from swarm_search._compat import with_callers_settings
from swarm_search._evaluation.evaluator import Evaluator
from swarm_search._records import Result, Task
from swarm_search._workers.base import Pool, WorkerDied

RESTART_SECONDS, REFRESH_SECONDS = 120, 0.2


class DaskPool(Pool):
    """Each worker gets a copy of the evaluator under a key of its own, and the tasks for that.

    dask drops spare replicas of one key whenever no task needs them, as between generations,
    and would then send the data again.
    """

    def __init__(self, evaluator: Evaluator, n_workers: int, queue_size: int, backend: Any) -> None:
        super().__init__(evaluator, n_workers, queue_size)
        self._client, self._options = backend.client, backend.submit_kwargs
        self._run = with_callers_settings(Evaluator.run)
        self._copies: dict[str, Any] = {}
        self._futures: dict[Task, tuple[str, Any]] = {}
        self._workers: dict[str, dict] = {}
        self._refreshed = -np.inf
        self._stack = ExitStack()
        # A search that is itself a dask task gives up its thread while it waits.
        self._stack.enter_context(backend.retrieval_context())

    def _is_allowed(self, address: str, worker: dict) -> bool:
        names = np.atleast_1d(self._options.get("workers") or address).tolist()
        needs = self._options.get("resources") or {}
        return (
            worker.get("status") in ("running", "paused", None)
            and all(worker["resources"].get(name, 0) >= needs[name] for name in needs)
            and (
                self._options.get("allow_other_workers", False)
                or not {address, worker["name"], worker["host"]}.isdisjoint(names)
            )
        )

    def _refresh(self) -> None:
        workers = self._client.scheduler_info(n_workers=-1)["workers"]
        self._workers = {
            name: each for name, each in workers.items() if self._is_allowed(name, each)
        }
        self._refreshed = time.monotonic()

    def _idlest_worker(self) -> str:
        """One that has its copy of the evaluator."""
        give_up = time.monotonic() + RESTART_SECONDS
        while time.monotonic() < give_up:
            if time.monotonic() > self._refreshed + REFRESH_SECONDS:
                self._refresh()
            load = Counter(worker for worker, _ in self._futures.values())
            if shares := {w: load[w] / each["nthreads"] for w, each in self._workers.items()}:
                worker = min(shares, key=shares.__getitem__)
                with suppress(TimeoutError, OSError):  # it has only just left
                    if worker not in self._copies or self._copies[worker].status != "finished":
                        copies = self._client.scatter([self.evaluator], [worker], hash=False)
                        self._copies[worker] = copies[0]
                    return worker
            time.sleep(REFRESH_SECONDS)
        raise TimeoutError(f"No dask worker could take a fit for {RESTART_SECONDS} seconds.")

    def submit(self, task: Task) -> None:
        worker = self._idlest_worker()
        options = self._options | {"workers": [worker], "allow_other_workers": False, "pure": False}
        future = self._client.submit(partial(self._run, task=task), self._copies[worker], **options)
        self._futures[task] = worker, future
        future.add_done_callback(
            lambda _: self._finished.put((task, partial(self._retrieve, task)))
        )

    def _while_waiting(self) -> None:
        """A task for a worker that has left would wait for it for ever."""
        self._refresh()
        self._client.cancel([f for w, f in self._futures.values() if w not in self._workers])

    def _retrieve(self, task: Task) -> list[Result] | None:
        worker, future = self._futures.pop(task)
        try:
            return future.result(timeout=RESTART_SECONDS)
        except (KilledWorker, CancelledError, TimeoutError) as error:
            if isinstance(error, TimeoutError) and future.status == "error":
                raise  # the fit's own
            self._refresh()
            if worker in self._workers or not self._has_handed_on(worker):
                raise WorkerDied from error
        self.submit(task)
        return None

    def _has_handed_on(self, worker: str) -> bool:
        """A worker that retires hands its data on to another. One that dies does not."""
        try:
            return any(self._client.who_has([self._copies[worker]]).values())
        except CancelledError:
            return False

    def close(self, abort: bool) -> None:
        with self._stack:
            futures = [future for _, future in self._futures.values()]
            self._client.cancel([*futures, *self._copies.values()])
