"""Simulates many workers: the real search and real fit times, on a simulated clock."""

import heapq
from contextlib import AbstractContextManager, nullcontext
from itertools import count, product
from time import perf_counter
from typing import Any
from unittest import mock

import pandas as pd
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks import data
from benchmarks.report import publish, timed
from benchmarks.tasks import make_task
from swarm_search import SwarmSearchCV
from swarm_search._evaluation.evaluator import Evaluator
from swarm_search._records import Result, Task
from swarm_search._workers.base import Pool

LATENCY = 0.002  # seconds to send a fit to a worker and to get its outcome back
SLOWDOWNS = [1, 10]  # fits as they are, and as on larger data
SETTINGS = [(2, "auto", 64), (16, "auto", 64), (16, 16, 160), (64, 64, 320)]


class SimulatedPool(Pool):
    """The search's own time between fits counts too. ``known`` holds fits made earlier."""

    def __init__(self, n_workers: int, known: dict, slowdown: float) -> None:
        self.n_workers, self.queue_size, self._known = n_workers, 2 * n_workers, known
        self._slowdown, self.clock, self.busy = slowdown, 0.0, 0.0
        self._free_at, self._due, self._serial = [0.0] * n_workers, [], count()

    def open(self, evaluator: Evaluator, *_: Any) -> AbstractContextManager[Pool]:
        self.evaluator, self._left = evaluator, perf_counter()
        return nullcontext(self)

    def submit(self, task: Task) -> None:
        self.clock += perf_counter() - self._left
        key = repr([trial.params for trial in task.trials]), task.fold.number, task.mode
        if key not in self._known:
            self._known[key] = timed(self.evaluator.run, task)
        outcome, seconds = self._known[key]
        seconds *= self._slowdown
        end = max(self.clock, heapq.heappop(self._free_at)) + LATENCY + seconds
        heapq.heappush(self._free_at, end)
        heapq.heappush(self._due, (end, next(self._serial), task, outcome))
        self.busy, self._left = self.busy + seconds, perf_counter()

    def next_finished(self) -> tuple[Task, list[Result]]:
        end, _, task, outcome = heapq.heappop(self._due)
        self.clock, self._left = max(self.clock + perf_counter() - self._left, end), perf_counter()
        return task, outcome


def main() -> None:
    parser = data.command_line(__doc__)
    parser.add_argument("--tasks", nargs="+", default=["boosting:diabetes"])
    args = parser.parse_args()
    rows = []
    for name in args.tasks:
        task, known = make_task(name, args.data), {}
        for (n_workers, batch_size, budget), slowdown in tqdm([*product(SETTINGS, SLOWDOWNS)]):
            search = SwarmSearchCV(task.estimator, task.space, cv=task.cv, random_state=0)
            search.set_params(
                batch_size=batch_size, n_candidates=budget, refit=False, engine="estimator"
            )
            one, many = (SimulatedPool(n, known, slowdown) for n in (1, n_workers))
            for pool in (one, many):
                with mock.patch("swarm_search._search.open_pool", pool.open):
                    search.fit(task.train.X, task.train.y)
            busy = many.busy / (n_workers * many.clock)
            fit_ms = 1e3 * one.busy / search.cv_results_["n_splits_run"].sum()
            rows.append((name, n_workers, batch_size, budget, fit_ms, busy, one.clock / many.clock))
    columns = ["task", "workers", "batch_size", "candidates", "ms a fit", "share busy", "speed"]
    table = pd.DataFrame(rows, columns=columns).set_index("task")
    publish(args.out / "many_workers.md", {"Simulated workers": table})


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
