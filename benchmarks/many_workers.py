"""Many workers on both sides: the real tuners and real fit times, on a simulated clock."""

import argparse
import heapq
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import count, product
from time import perf_counter
from typing import Any
from unittest import mock

import numpy as np
import optuna
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import gmean
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks import data, tasks
from benchmarks.optuna_peers import new_study, pruned_means
from benchmarks.report import publish, timed
from benchmarks.runs import N_TRIALS, Objective, target_among
from swarm_search import SwarmSearchCV, warm_up
from swarm_search._course import AUTO_BATCH_SIZE
from swarm_search._evaluation.evaluator import Evaluator
from swarm_search._records import Result, Task
from swarm_search._workers.base import Pool

LATENCY = 0.002  # seconds to send one of our fits to a worker and back; Optuna is charged none


class SimulatedPool(Pool):
    """The search's own time between fits counts too. ``known`` holds fits made earlier."""

    def __init__(self, n_workers: int, known: dict) -> None:
        self.n_workers, self.queue_size, self._known = n_workers, 2 * n_workers, known
        self._free_at, self._due, self._serial = [0.0] * n_workers, [], count()
        self._clock, self._left = 0.0, perf_counter()

    def now(self) -> float:
        return self._clock + perf_counter() - self._left

    def open(self, evaluator: Evaluator, *_: Any) -> AbstractContextManager[Pool]:
        self.evaluator = evaluator
        return nullcontext(self)

    def submit(self, task: Task) -> None:
        self._clock = self.now()
        key = repr([trial.params for trial in task.trials]), task.fold.number, task.mode
        if key not in self._known:
            self._known[key] = timed(self.evaluator.run, task)
        outcome, seconds = self._known[key]
        end = max(self._clock, heapq.heappop(self._free_at)) + LATENCY + seconds
        heapq.heappush(self._free_at, end)
        heapq.heappush(self._due, (end, next(self._serial), task, outcome))
        self._left = perf_counter()

    def next_finished(self) -> tuple[Task, list[Result]]:
        end, _, task, outcome = heapq.heappop(self._due)
        self._clock, self._left = max(self.now(), end), perf_counter()
        return task, outcome


def ours(
    task: tasks.Task, seed: int, n_workers: int, known: dict, batch_size: int
) -> tuple[float, float]:
    """The seconds of a search with its refit, and its score."""
    settings = {"cv": task.cv, "scoring": task.scoring, "random_state": seed}
    search = SwarmSearchCV(task.estimator, task.space, batch_size=batch_size, **settings)
    pool = SimulatedPool(n_workers, known)
    with mock.patch("swarm_search._search.open_pool", pool.open):
        search.fit(task.train.X, task.train.y)
    return pool.now(), search.best_score_


def pruned_tpe(task: tasks.Task, seed: int, n_workers: int) -> tuple[float, float]:
    """Each worker runs a trial fold by fold, and then asks for another."""
    objective, study = Objective(task), new_study(optuna.samplers.TPESampler(seed=seed))
    numbers = iter(range(N_TRIALS))

    def worker() -> Iterator[float]:
        """It pauses after each fit, so that no other sees a score before its time."""
        for _ in numbers:
            trial, mean = study.ask(), None
            try:
                for mean in pruned_means(objective, trial):
                    yield mean
                study.tell(trial, mean)
            except optuna.TrialPruned:
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)

    due, clock = [(0.0, number, worker()) for number in range(n_workers)], 0.0
    while due:
        clock, number, steps = heapq.heappop(due)
        mean, seconds = timed(next, steps, None)
        if mean is not None:
            heapq.heappush(due, (clock + seconds, number, steps))
    run = objective.refit()
    return clock + run.closing, run.score


def _run_seed(name: str, seed: int, args: argparse.Namespace) -> list[tuple]:
    task, known = tasks.make_task(name, args.data), {}
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        warm_up()
        theirs = {n: pruned_tpe(task, seed, n) for n in args.workers}
        rows = [
            (name, size, n, *ours(task, seed, n, known, size), *theirs[n])
            for size, n in product(args.batch_sizes, args.workers)
        ]
    results = {(size, score) for _, size, _, _, score, *_ in rows}
    assert len(results) == len(args.batch_sizes), "one seed must give one result"
    return rows


def _compare(runs: pd.DataFrame) -> pd.Series:
    return pd.Series(
        {
            "pruned TPE, s": runs.theirs.median(),
            "ours, s": runs.ours.median(),
            "speed": runs.theirs.median() / runs.ours.median(),
            "on target": np.mean(runs.score >= target_among(runs.their_score)),
        }
    )


def main() -> None:
    parser = data.command_line(__doc__)
    parser.add_argument("--tasks", nargs="+", default=["boosting:diabetes"])
    parser.add_argument("--workers", nargs="+", type=int, default=[8, 16])
    parser.add_argument("--batch-sizes", nargs="+", type=int, default=[AUTO_BATCH_SIZE, 8, 16])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--processes", type=int, default=1, help="at most one for each core")
    args = parser.parse_args()
    jobs = [
        delayed(_run_seed)(name, seed, args)
        for name, seed in product(args.tasks, range(args.seeds))
    ]
    results = Parallel(args.processes, return_as="generator", batch_size=1)(jobs)
    runs = pd.DataFrame(
        [row for own in tqdm(results, total=len(jobs)) for row in own],
        columns=["task", "batch_size", "workers", "ours", "score", "theirs", "their_score"],
    )
    table = runs.groupby(["batch_size", "workers", "task"], sort=False).apply(_compare).sort_index()
    means = table.groupby(["batch_size", "workers"]).agg({"speed": gmean, "on target": "mean"})
    publish(args.out / "many_workers.md", {"Each task": table, "All tasks": means})


if __name__ == "__main__":
    # Workers must find the functions under the module's own name.
    from benchmarks.many_workers import main as run_main

    run_main()
