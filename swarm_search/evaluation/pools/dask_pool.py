"""Workers of a dask cluster.

joblib's dask backend sends the data again for each call, and hangs on a fit that kills its
worker. So the fits go straight to the client that the backend holds.
"""

from concurrent.futures import CancelledError
from contextlib import ExitStack
from functools import partial
from typing import Any

from distributed import KilledWorker

from swarm_search.evaluation.job import Job
from swarm_search.evaluation.pools.base import Pool, WorkerDied, with_callers_settings
from swarm_search.evaluation.records import Fit, Outcome, Task


class DaskPool(Pool):
    def __init__(self, job: Job, n_workers: int, queue_size: int, backend: Any) -> None:
        super().__init__(job, n_workers, queue_size)
        self._backend, self._client = backend, backend.client
        self._run = with_callers_settings(Job.run)
        self._futures: dict[Task, Any] = {}
        self._stack = ExitStack()
        # A search that is itself a dask task gives up its thread while it waits.
        self._stack.enter_context(backend.retrieval_context())
        self._scatter()

    def _scatter(self) -> None:
        (self._remote_job,) = self._client.scatter(
            [self.job], broadcast=True, hash=False, timeout=120
        )

    def submit(self, task: Task, fit: Fit) -> None:
        if self._remote_job.status != "finished":  # every worker that held it has died
            self._scatter()
        future = self._futures[task] = self._client.submit(
            partial(self._run, fit=fit), self._remote_job, pure=False, **self._backend.submit_kwargs
        )
        future.add_done_callback(
            lambda _: self._finished.put((task, partial(self._retrieve, task)))
        )

    def _retrieve(self, task: Task) -> Outcome | None:
        try:
            return self._futures.pop(task).result()
        except (KilledWorker, CancelledError) as error:
            raise WorkerDied from error

    def close(self, abort: bool) -> None:
        with self._stack:
            self._client.cancel([*self._futures.values(), self._remote_job])
