"""Workers of a dask cluster.

joblib's dask backend sends the data again for each call, and hangs on a fit that kills its
worker. So the fits go straight to the client that the backend holds.
"""

from collections import Counter
from concurrent.futures import CancelledError
from contextlib import ExitStack
from functools import partial
from typing import Any

from distributed import KilledWorker

from swarm_search.evaluation.job import Job
from swarm_search.evaluation.pools.base import Pool, WorkerDied, with_callers_settings
from swarm_search.evaluation.records import Fit, Outcome, Task

RESTART_SECONDS = 120


class DaskPool(Pool):
    """Each worker gets a copy of the job under a key of its own.

    dask drops spare replicas of one key whenever no task needs them, as between generations,
    and would then send the data again.
    """

    def __init__(self, job: Job, n_workers: int, queue_size: int, backend: Any) -> None:
        super().__init__(job, n_workers, queue_size)
        self._backend, self._client = backend, backend.client
        self._run = with_callers_settings(Job.run)
        self._copies: dict[str, Any] = {}
        self._futures: dict[Task, tuple[str, Any]] = {}
        self._stack = ExitStack()
        # A search that is itself a dask task gives up its thread while it waits.
        self._stack.enter_context(backend.retrieval_context())

    def _idlest_worker(self) -> str:
        while not (threads := self._client.nthreads()):
            self._client.wait_for_workers(1, timeout=RESTART_SECONDS)
        load = Counter(worker for worker, _ in self._futures.values())
        return min(threads, key=lambda worker: load[worker] / threads[worker])

    def submit(self, task: Task, fit: Fit) -> None:
        worker = self._idlest_worker()
        if worker not in self._copies or self._copies[worker].status != "finished":
            (self._copies[worker],) = self._client.scatter([self.job], [worker], hash=False)
        options = {**self._backend.submit_kwargs, "workers": [worker], "pure": False}
        future = self._client.submit(partial(self._run, fit=fit), self._copies[worker], **options)
        self._futures[task] = worker, future
        future.add_done_callback(
            lambda _: self._finished.put((task, partial(self._retrieve, task)))
        )

    def _retrieve(self, task: Task) -> Outcome | None:
        try:
            return self._futures.pop(task)[1].result()
        except (KilledWorker, CancelledError) as error:
            raise WorkerDied from error

    def close(self, abort: bool) -> None:
        with self._stack:
            futures = [future for _, future in self._futures.values()]
            self._client.cancel([*futures, *self._copies.values()])
