"""Everyday grids, side by side with GridSearchCV: the same winner, and how much sooner.

Boosters start a thread for each core, so for one core run this under ``taskset -c 0``.
"""

import os
import subprocess
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks import data
from benchmarks.everyday_grids import GRIDS, UNSEEN, Grid
from benchmarks.report import publish, timed
from swarm_search import SwarmSearchCV, warm_up

SIZES = ("n_estimators", "iterations")
NEW_PROCESS = """
import sys, time, joblib
arguments, settings, X, y = joblib.load(sys.argv[1])
import sklearn.model_selection
start = time.perf_counter()
from {} as Search
Search(*arguments, **settings).fit(X, y)
print(time.perf_counter() - start)
from swarm_search._loading import _compilers
[process.kill() for process in _compilers.values()]
"""


def prepare(grid: Grid, folder: Path | None) -> tuple[tuple[Any, Any], dict[str, Any], Any, Any]:
    """The arguments of a search, its settings, and its data."""
    name, _, n_rows = grid.data.partition(":")
    rows = data.load(name, folder, as_given=grid.form in ("one-hot", "categories"))
    rows = rows.sample(int(n_rows or 50_000)).with_standard_target()
    X, model, values = rows.X, grid.model, grid.values
    if grid.form == "gaps":
        X = np.where(np.random.default_rng(0).random(X.shape) < 0.03, np.nan, X)
    elif grid.form == "frame":
        X = pd.DataFrame(X).add_prefix("x")
    elif grid.form in ("scaled", "one-hot"):
        text = (
            OneHotEncoder(handle_unknown="ignore"),
            make_column_selector(dtype_include="category"),
        )
        encoder = make_column_transformer(text, remainder="passthrough", sparse_threshold=1)
        first = StandardScaler() if grid.form == "scaled" else encoder
        model = Pipeline([("first", first), ("model", model)])
        values = {f"model__{name}": each for name, each in values.items()}
    return (model, values), {"cv": grid.cv, "scoring": grid.scoring}, X, rows.y


def _is_seeded(grid: Grid) -> bool:
    draws = type(grid.model).__module__.startswith(("sklearn.ensemble", "sklearn.tree"))
    return not draws or grid.model.random_state is not None


def _timed_search(kind: type, prepared: tuple, **own: Any) -> tuple[Any, float]:
    """The better of three runs, for one that is too short to time once."""
    arguments, settings, X, y = prepared
    runs = [timed(kind(*arguments, **settings, **own).fit, X, y)]
    while len(runs) < 3 and runs[0][1] < 0.7:
        runs.append(timed(kind(*arguments, **settings, **own).fit, X, y))
    return min(runs, key=lambda run: run[1])


def side_by_side(grid: Grid, prepared: tuple, n_jobs: int, n_raced: int) -> dict[str, Any]:
    theirs, their_time = _timed_search(GridSearchCV, prepared, n_jobs=n_jobs)
    ours, our_time = _timed_search(SwarmSearchCV, prepared, n_jobs=n_jobs)
    is_same = (ours.best_index_, ours.best_score_) == (theirs.best_index_, theirs.best_score_)
    row = {
        "rows": len(prepared[-1]),
        "points": len(theirs.cv_results_["params"]),
        "theirs, s": their_time,
        "ours, s": our_time,
        "speed": their_time / our_time,
        "same winner": {True: "yes", False: "NO"}[is_same] if _is_seeded(grid) else "unseeded",
    }
    if type(grid.model).__name__.startswith(("XGB", "LGBM")):
        (sizes,) = (grid.values[name] for name in SIZES if name in grid.values)
        row["share of the path's limit"] = row["speed"] / (sum(sizes) / max(sizes))
        raced = [
            _timed_search(
                SwarmSearchCV, prepared, n_jobs=n_jobs, racing="always", random_state=seed
            )
            for seed in range(n_raced)
        ]
        if raced:
            row["raced, speed"] = their_time / np.mean([seconds for _, seconds in raced])
            row["raced, same winner"] = np.mean(
                [s.best_index_ == theirs.best_index_ for s, _ in raced]
            )
    return row


def on_first_use(prepared: tuple) -> dict[str, Any]:
    """Each in a new process with nothing compiled. Our import is on the clock."""
    seconds = []
    for kind in (
        "sklearn.model_selection import GridSearchCV",
        "swarm_search import SwarmSearchCV",
    ):
        with TemporaryDirectory() as folder:
            joblib.dump(prepared, file := Path(folder, "search"))
            command = [sys.executable, "-W", "ignore", "-c", NEW_PROCESS.format(kind), file]
            environment = os.environ | {"NUMBA_CACHE_DIR": folder}
            seconds.append(float(subprocess.check_output(command, env=environment)))
    return {"theirs, s": seconds[0], "ours, s": seconds[1], "speed": seconds[0] / seconds[1]}


def _summary(table: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    speeds = table.filter(regex="speed|share")
    yield "geometric mean", speeds.apply(gmean, nan_policy="omit")
    yield (
        "... of the unseen grids",
        speeds[speeds.index.isin(UNSEEN)].apply(gmean, nan_policy="omit"),
    )
    yield "the worst", speeds.min()


def main() -> None:
    parser = data.command_line(__doc__)
    parser.add_argument("--n-jobs", type=int, default=1)
    parser.add_argument("--raced", type=int, default=0, help="seeds for boosters with racing")
    parser.add_argument("--first-use", action="store_true")
    parser.add_argument("--only", nargs="+", default=[""], help="starts of the grids' names")
    args = parser.parse_args()
    warm_up()
    joblib.Parallel(args.n_jobs)(joblib.delayed(warm_up)() for _ in range(8))  # starts the workers
    rows = {}
    for name, grid in (GRIDS | UNSEEN).items():
        if name.startswith(tuple(args.only)):
            prepared = prepare(grid, args.data)
            with warnings.catch_warnings(action="ignore"):
                if args.first_use:
                    rows[name] = on_first_use(prepared)
                else:
                    rows[name] = side_by_side(grid, prepared, args.n_jobs, args.raced)
            print(
                name,
                {k: round(v, 2) if isinstance(v, float) else v for k, v in rows[name].items()},
                file=sys.stderr,
            )
    table = pd.DataFrame.from_dict(rows, orient="index")
    name = "first_use" if args.first_use else f"{args.n_jobs}_jobs"
    summary = pd.DataFrame(dict(_summary(table))).T
    publish(args.out / f"everyday_{name}.md", {"Each grid": table, "Together": summary})


if __name__ == "__main__":
    main()
