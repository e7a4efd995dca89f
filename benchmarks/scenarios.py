"""Overheads and scale: each way in which users call the search, against what they would use."""

import multiprocessing
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.decomposition import KernelPCA
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks import data
from benchmarks.methods import as_grid, run_swarm
from benchmarks.report import median_seconds, publish, timed
from benchmarks.tasks import Task, make_task, scaled
from swarm_search import Integer, Real, SwarmSearchCV, warm_up

# What was run, against what, the seconds of each, and a note.
type Row = tuple[str, str, float, float, str]
ROWS, PLANE = np.arange(50.0)[:, None], {"x": Real(0, 1), "y": Real(0, 1)}


class Dummy(BaseEstimator):
    def __init__(self, x: float = 0, y: float = 0, seconds: float = 0) -> None:
        self.x, self.y, self.seconds = x, y, seconds

    def fit(self, X: Any, y: Any = None) -> Self:
        end = time.perf_counter() + self.seconds
        while time.perf_counter() < end:
            pass
        return self

    def score(self, X: Any, y: Any = None) -> float:
        return 0.01 * np.sin(X[0][0] + 40 * self.x) - (self.x - 0.3) ** 2 - (self.y - 0.7) ** 2


def _against_grid(label: str, model: Any, grid: Any, X: Any, y: Any, **shared: Any) -> Row:
    theirs = timed(GridSearchCV(model, grid, **shared).fit, X, y)[1]
    ours = median_seconds(SwarmSearchCV(model, grid, **shared).fit, X, y)
    return label, "GridSearchCV", theirs, ours, ""


def whole_grids(task: Task) -> Iterator[Row]:
    model, grid, X, y = task.estimator, as_grid(task.space, 36), task.train.X, task.train.y
    yield _against_grid(f"36-point SVC grid, {len(y):,} rows", model, grid, X, y)
    X, y = X[:: len(y) // 1000], y[:: len(y) // 1000]
    label = f"the same, {len(y):,} rows"
    yield _against_grid(f"{label}, DataFrame", model, grid, pd.DataFrame(X), pd.Series(y))
    scoring = ["accuracy", "f1_macro", "balanced_accuracy"]
    yield _against_grid(f"{label}, 3 metrics", model, grid, X, y, scoring=scoring, refit="accuracy")
    for kernel in ("linear", "poly"):
        other = {"model__kernel": [kernel], "model__C": np.geomspace(0.01, 10, 36)}
        yield _against_grid(f"{label}, {kernel} kernel", model, other, X, y)
    nested = [
        timed(cross_val_score, search(model, grid), X, y, cv=3)[1]
        for search in (GridSearchCV, SwarmSearchCV)
    ]
    yield f"{label}, in cross_val_score", "GridSearchCV", *nested, ""
    sizes = {"n_estimators": [25, 50, 100], "min_samples_leaf": [1, 5], "max_features": [0.1, 0.3]}
    for kind in (RandomForestClassifier, GradientBoostingClassifier):
        yield _against_grid(f"12-point grid, {kind.__name__}", kind(random_state=0), sizes, X, y)
    votes = {"model__n_neighbors": range(1, 31), "model__weights": ["uniform", "distance"]}
    yield _against_grid("60-point grid, neighbours", scaled(KNeighborsClassifier()), votes, X, y)
    last = RidgeClassifier()
    heavy = make_pipeline(StandardScaler(), KernelPCA(30, kernel="rbf", random_state=0), last)
    alphas = {f"{heavy.steps[-1][0]}__alpha": np.geomspace(1e-3, 10, 12)}
    yield _against_grid("12-point grid behind KernelPCA", heavy, alphas, X, y)


def _peak_megabytes() -> str:
    return f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB"


def _in_new_process(function: Any, *args: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(function, *args).result()


def _instant(n: int) -> Row:
    ours = timed(SwarmSearchCV(Dummy(), PLANE, n_candidates=n, random_state=0).fit, ROWS)[1]
    peak = _peak_megabytes()
    theirs = timed(RandomizedSearchCV(Dummy(), PLANE, n_iter=n).fit, ROWS)[1]
    return f"instant estimator, {n:,} candidates", "RandomizedSearchCV", theirs, ours, peak


def overheads() -> Iterator[Row]:
    for n in (200, 2000, 20_000):
        yield _in_new_process(_instant, n)
    script = (
        "from sklearn.datasets import load_iris; from sklearn.svm import SVC; from {} as Search\n"
        "Search(SVC(), dict(C=[0.1, 1, 10], gamma=[0.01, 0.1, 1])).fit(*load_iris(return_X_y=True))"
    )
    imports = ("sklearn.model_selection import GridSearchCV", "swarm_search import SwarmSearchCV")
    commands = [[sys.executable, "-c", script.format(each)] for each in imports]
    seconds = [median_seconds(subprocess.check_call, command, repeats=7) for command in commands]
    yield "9-point grid on iris, in a new process", "GridSearchCV", *seconds, ""
    search = SwarmSearchCV(Dummy(seconds=0.02), PLANE, random_state=0)
    with TemporaryDirectory() as folder:
        stored = clone(search).set_params(checkpoint=Path(folder, "search.db"))
        plain, saved = (timed(each.fit, ROWS)[1] for each in (search, stored))
    yield "checkpoint, fits of 20 ms", "none", plain, saved, f"costs {saved / plain - 1:.1%}"


def two_workers(tasks: list[Task]) -> Iterator[Row]:
    cases = [("fits of 50 ms", Dummy(seconds=0.05), PLANE, ROWS, None)]
    cases += [(t.name, t.estimator, t.space, t.train.X, t.train.y) for t in tasks]
    for label, model, space, X, y in cases:
        SwarmSearchCV(model, space, n_candidates=2, n_jobs=2).fit(X, y)  # starts the workers
        seconds, tried = {1: 0.0, 2: 0.0}, {1: [], 2: []}
        for seed, n_jobs in product(range(3), seconds):
            # The engine's fits are too quick to need workers.
            search = SwarmSearchCV(model, space, n_candidates=64, engine="estimator")
            seconds[n_jobs] += (
                timed(search.set_params(n_jobs=n_jobs, random_state=seed).fit, X, y)[1] / 3
            )
            tried[n_jobs] += search.cv_results_["params"]
        same = "same" if tried[1] == tried[2] else "DIFFERENT"
        note = f"{same} result; mean fit {1e3 * search.cv_results_['mean_fit_time'].mean():.0f} ms"
        yield f"n_jobs=2, {label}", "n_jobs=1", seconds[1], seconds[2], note


def _large(name: str, folder: Path | None) -> list[Row]:
    warm_up()
    task = make_task(f"svm:{name}", folder, max_rows=25_000)
    X, y = (
        np.concatenate(parts)
        for parts in ((task.train.X, task.held_out.X), (task.train.y, task.held_out.y))
    )
    search, seconds = timed(
        SwarmSearchCV(task.estimator, task.space, cv=task.cv, random_state=0).fit, X, y
    )
    note, results, rows = (
        f"whole search {seconds:.0f} s, {_peak_megabytes()}",
        search.cv_results_,
        [],
    )
    fit_times, fold = results["mean_fit_time"], [next(task.cv.split(X, y))]
    order = [i for i in np.argsort(fit_times) if results["engine"][i] == "fast"]
    for label, rank in (("quickest", 0), ("median", len(order) // 2), ("slowest", -1)):
        grid = {key: [value] for key, value in results["params"][order[rank]].items()}
        theirs = GridSearchCV(task.estimator, grid, cv=fold, refit=False).fit(X, y).cv_results_
        theirs, ours = (
            each["mean_fit_time"][row] + each["mean_score_time"][row]
            for each, row in ((theirs, 0), (results, order[rank]))
        )
        rows.append((f"{name}, {len(y):,} rows, {label} fit", "libsvm", theirs, ours, note))
        note = ""
    return rows


def rounds(tasks: list[Task]) -> Iterator[Row]:
    for task in tasks:
        seconds, scores = {300: 0.0, 10_000: 0.0}, {300: 0.0, 10_000: 0.0}
        for seed, most in product(range(3), seconds):
            own = {"n_estimators": Integer(1, most), "learning_rate": Real(0.05, 0.4, log=True)}
            run = run_swarm(replace(task, space=[task.space[0] | own]), seed)
            seconds[most] += run.total / 3
            scores[most] += run.score / 3
        note = f"scores {scores[300]:.4f} and {scores[10_000]:.4f}"
        yield f"up to 10,000 rounds, {task.name}", "up to 300", *seconds.values(), note


def _growth(name: str, folder: Path | None, step: int) -> tuple[float, float, str]:
    """Seconds of a search on every ``step``-th row, and of one plain fit; the peak memory."""
    task = make_task(name, folder)
    rows = task.train.rows(np.arange(0, len(task.train.y), step))
    one_fit = timed(clone(task.estimator).fit, rows.X, rows.y)[1]
    seconds = run_swarm(replace(task, train=rows), 0).total
    return seconds, one_fit, _peak_megabytes()


def growth(name: str, folder: Path | None) -> Row:
    tenth, whole = (_in_new_process(_growth, name, folder, step) for step in (10, 1))
    note = f"a fit grows {whole[1] / tenth[1]:.1f} times; {tenth[2]}, then {whole[2]}"
    return name, "a tenth of its rows", tenth[0], whole[0], note


def main() -> None:
    parser = data.command_line(__doc__)
    parser.add_argument("--classification", default="digits", help="the data set for whole grids")
    parser.add_argument("--parallel", nargs="+", default=["boosting:diabetes"], help="tasks")
    parser.add_argument("--large", nargs="+", default=[], help="data sets to search whole")
    parser.add_argument(
        "--only", nargs="+", choices=["grids", "overheads", "workers", "large", "rounds", "growth"]
    )
    parser.add_argument("--rounds", nargs="+", default=["lightgbm:diabetes"], help="tasks")
    parser.add_argument("--growth", nargs="+", default=[], help="large tasks")
    args = parser.parse_args()
    warm_up()
    groups = {
        "grids": lambda: whole_grids(make_task(f"svm:{args.classification}", args.data, 2500)),
        "overheads": overheads,
        "workers": lambda: two_workers([make_task(name, args.data) for name in args.parallel]),
        "rounds": lambda: rounds([make_task(name, args.data) for name in args.rounds]),
        "growth": lambda: (growth(name, args.data) for name in args.growth),
        "large": lambda: (
            r for name in args.large for r in _in_new_process(_large, name, args.data)
        ),
    }
    rows = (
        row for name, group in groups.items() if name in (args.only or groups) for row in group()
    )
    table = pd.DataFrame(
        tqdm(rows), columns=["scenario", "against", "theirs, s", "ours, s", "note"]
    )
    table.insert(4, "speed", table["theirs, s"] / table["ours, s"])
    publish(args.out / "scenarios.md", {"Scenarios": table.set_index("scenario")})


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
