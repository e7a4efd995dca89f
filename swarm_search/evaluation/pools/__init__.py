"""Chooses the workers for a search, from joblib's configuration."""

import multiprocessing

from joblib import Parallel

from swarm_search._private import (
    LokyBackend,
    SequentialBackend,
    backend_of,
    eval_expr,
    worker_environment,
)
from swarm_search.evaluation.cache import Cache
from swarm_search.evaluation.job import Job
from swarm_search.evaluation.pools.base import FitTimeout, InlinePool, Pool, WorkerDied
from swarm_search.evaluation.pools.joblib_pool import JoblibPool
from swarm_search.evaluation.pools.timed_pool import TimedPool

__all__ = ["FitTimeout", "Pool", "WorkerDied", "open_pool"]


def open_pool(
    job: Job,
    n_jobs: int | None,
    pre_dispatch: int | str,
    fit_timeout: float | None,
    cache_bytes: float,
) -> Pool:
    """Also shares ``cache_bytes`` out among the workers, in ``job``."""
    prefer = "threads" if job.engine and job.engine.suits_threads and fit_timeout is None else None
    parallel = Parallel(n_jobs=n_jobs, prefer=prefer)
    backend = backend_of(parallel)
    n_workers = backend.effective_n_jobs(parallel.n_jobs)
    shares_memory = getattr(backend, "uses_threads", False) and fit_timeout is None
    job.working_bytes = cache_bytes / 2 / n_workers if job.engine else 0
    kept_bytes = cache_bytes - job.working_bytes * n_workers
    job.cache = Cache(kept_bytes if shares_memory else kept_bytes / n_workers)

    is_dask = type(backend).__name__ == "DaskDistributedBackend"
    if fit_timeout is not None:
        # Inside another parallel loop, joblib itself picks threads; the user has not asked.
        is_default = isinstance(backend, LokyBackend | SequentialBackend) or backend.nesting_level
        if is_dask or not is_default or multiprocessing.current_process().daemon:
            raise ValueError(
                "fit_timeout needs processes that the search can start and stop, which it cannot "
                f"have under {type(backend).__name__} or inside a daemon process. Use joblib's "
                "default backend, loky, or leave fit_timeout as None."
            )
        return TimedPool(job, n_workers, fit_timeout, worker_environment(backend, n_workers))
    if n_workers == 1 and not is_dask:
        return InlinePool(job)
    if pre_dispatch == "all":
        pre_dispatch = "2*n_jobs"  # which already keeps every worker busy
    queue_size = max(1, int(eval_expr(str(pre_dispatch).replace("n_jobs", str(n_workers)))))
    n_workers = min(n_workers, queue_size)
    if is_dask:
        from swarm_search.evaluation.pools.dask_pool import DaskPool

        return DaskPool(job, n_workers, queue_size, backend)
    return JoblibPool(job, n_workers, queue_size, parallel)
