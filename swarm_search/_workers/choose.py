"""Chooses the workers for a search, from joblib's configuration."""

import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager

from joblib import Parallel, cpu_count, parallel_config
from joblib.parallel import BACKENDS

from swarm_search._cache import Cache
from swarm_search._compat import backend_of, eval_expr, worker_environment
from swarm_search._evaluation.evaluator import Evaluator
from swarm_search._workers.base import InlinePool, Pool
from swarm_search._workers.joblib_pool import JoblibPool
from swarm_search._workers.killable_pool import KillablePool


@contextmanager
def open_pool(
    evaluator: Evaluator,
    n_jobs: int | None,
    pre_dispatch: int | str,
    fit_timeout: float | None,
    cache_bytes: float,
) -> Iterator[Pool]:
    """Also shares ``cache_bytes`` out among the workers."""
    pool = _choose(evaluator, n_jobs, pre_dispatch, fit_timeout, cache_bytes)
    abort = True
    try:
        yield pool
        abort = False
    finally:
        evaluator.cache, evaluator.is_cancelled = Cache(0), abort
        pool.close(abort)


def _choose(
    evaluator: Evaluator,
    n_jobs: int | None,
    pre_dispatch: int | str,
    fit_timeout: float | None,
    cache_bytes: float,
) -> Pool:
    parallel, plan = Parallel(n_jobs), evaluator.plan
    with parallel_config() as config:
        wants_processes = config["prefer"] == "processes"
    if plan.most_threads and fit_timeout is None and not wants_processes:
        # A backend that the user has named overrides this hint.
        parallel = Parallel(parallel.n_jobs, prefer="threads")
    backend = backend_of(parallel)
    n_workers = backend.effective_n_jobs(parallel.n_jobs)
    is_dask = type(backend).__name__ == "DaskDistributedBackend"
    uses_threads = getattr(backend, "uses_threads", False) and fit_timeout is None
    if uses_threads and plan.most_threads:
        n_workers = int(min(n_workers, plan.most_threads))
    if n_workers > 1 and not is_dask:
        plan.threads_a_fit = max(1, cpu_count() // n_workers)

    working_bytes = cache_bytes / 2 * any(shortcut.needs_working_memory for shortcut in plan.chosen)
    n_caches = 1 if uses_threads else n_workers
    evaluator.cache = Cache((cache_bytes - working_bytes) / n_caches, working_bytes / n_workers)

    if fit_timeout is not None:
        # Inside another parallel loop, joblib itself picks threads; the user has not asked.
        is_default = isinstance(backend, BACKENDS["loky"] | BACKENDS["sequential"])
        if is_dask or not (is_default or backend.nesting_level) or _is_daemon():
            raise ValueError(
                "fit_timeout needs processes that the search can start and stop, which it cannot "
                f"have under {type(backend).__name__} or inside a daemon process. Use joblib's "
                "default backend, loky, or leave fit_timeout as None."
            )
        return KillablePool(
            evaluator, n_workers, fit_timeout, worker_environment(backend, n_workers)
        )
    if n_workers == 1 and not is_dask:
        return InlinePool(evaluator)
    if pre_dispatch == "all":
        pre_dispatch = "2*n_jobs"  # which already keeps every worker busy
    queue_size = max(1, int(eval_expr(str(pre_dispatch).replace("n_jobs", str(n_workers)))))
    if is_dask:
        from swarm_search._workers.dask_pool import DaskPool

        return DaskPool(evaluator, min(n_workers, queue_size), queue_size, backend)
    return JoblibPool(evaluator, n_workers, queue_size, backend)


def _is_daemon() -> bool:
    return multiprocessing.current_process().daemon
