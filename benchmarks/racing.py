"""How often racing drops a candidate that is better than its winner, on replayed fold scores.

GridSearchCV scores each grid once, on every fold. Searches then look those scores up.
"""

import warnings
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, Self

import joblib
import numpy as np
import pandas as pd
from sklearn import model_selection
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks import data
from benchmarks.data import Data
from benchmarks.methods import as_grid
from benchmarks.report import publish
from benchmarks.tasks import FAMILIES
from swarm_search import SwarmSearchCV

N_POINTS, N_ROWS, ROWS_LEFT_OUT = 60, 600, 60


def _shuffled(n_splits: int) -> Callable[[Data], Any]:
    return lambda d: model_selection.KFold(n_splits, shuffle=True, random_state=0).split(d.X)


def _in_order(splitter: Any, key: Callable[[Data], np.ndarray]) -> Callable[[Data], Any]:
    def split(d: Data) -> list:
        order = key(d).argsort(kind="stable")
        return [(order[train], order[test]) for train, test in splitter.split(order)]

    return split


def _grouped(splitter: Any, n_groups: int) -> Callable[[Data], Any]:
    def split(d: Data) -> Any:
        groups = KMeans(n_groups, random_state=0).fit_predict(scale(d.X))
        return splitter.split(d.X, groups=groups)

    return split


SPLITTERS = {
    "3 shuffled": _shuffled(3),
    "5 shuffled": _shuffled(5),
    "10 shuffled": _shuffled(10),
    "5 in file order": lambda d: model_selection.KFold(5).split(d.X),
    "5 sorted by target": _in_order(model_selection.KFold(5), lambda d: d.y),
    "5 grouped": _grouped(model_selection.GroupKFold(5), 15),
    "5 time-ordered": _in_order(model_selection.TimeSeriesSplit(5), lambda d: d.X[:, 0]),
    "leave-one-out, sorted": _in_order(model_selection.LeaveOneOut(), lambda d: d.y),
}


class Replay(NamedTuple):
    """A grid whose values are numbers, or letters where they have no order; and its scores."""

    grid: list[dict[str, list]]
    scores: dict[str, np.ndarray]


def _key(params: dict[str, Any]) -> str:
    return repr(sorted(params.items()))


class Lookup(BaseEstimator):
    """Its one test row is the number of the fold."""

    def __init__(self, scores: Callable[[str], np.ndarray]) -> None:
        self.scores = scores

    def set_params(self, **params: Any) -> Self:
        self.key = _key(params)
        return self

    def fit(self, X: Any) -> Self:
        return self

    def score(self, X: np.ndarray) -> float:
        return self.scores(self.key)[X[0, 0]]


def score_grid(name: str, folder: Path | None, splitter: str) -> Replay:
    family, data_name = name.split(":")
    one_row = splitter.startswith("leave-one-out")
    rows = data.load(data_name, folder).sample(ROWS_LEFT_OUT if one_row else N_ROWS)
    rows = rows.with_standard_target()
    model, space = FAMILIES[family](rows.is_classification)
    grid, folds = as_grid(space, N_POINTS), list(SPLITTERS[splitter](rows))
    scoring = "neg_mean_squared_error" if one_row and not rows.is_classification else None
    search = model_selection.GridSearchCV(model, grid, cv=folds, scoring=scoring, refit=False)
    with warnings.catch_warnings(action="ignore"):
        results = search.fit(rows.X, rows.y).cv_results_
    table = np.transpose([results[f"split{i}_test_score"] for i in range(len(folds))])
    plain = [
        {
            key: [v if type(v) in (int, float) else f"{b}:{i}" for i, v in enumerate(values)]
            for key, values in branch.items()
        }
        for b, branch in enumerate(grid)
    ]
    keys = map(_key, model_selection.ParameterGrid(plain))
    return Replay(plain, dict(zip(keys, table, strict=True)))


def race(replay: Replay, seed: int, **settings: Any) -> dict[str, float]:
    numbers = np.arange(len(next(iter(replay.scores.values()))))[:, None]
    search = SwarmSearchCV(
        Lookup(lambda key: replay.scores[key]),
        replay.grid,
        cv=[(row, row) for row in numbers],
        refit=False,
        random_state=seed,
        **settings,
    )
    with warnings.catch_warnings(action="ignore"):
        results = search.fit(numbers).cv_results_
    best = np.nanmax([replay.scores[_key(params)].mean() for params in results["params"]])
    return {
        "dropped a better one": best > search.best_score_ + 1e-12,
        "share of folds run": results["n_splits_run"].mean() / len(numbers),
    }


def main() -> None:
    parser = data.command_line(__doc__)
    tasks = ["svm:breast_cancer", "knn:diabetes", "models:wine"]
    parser.add_argument("--tasks", nargs="+", default=tasks, help="each is family:data")
    parser.add_argument("--seeds", type=int, default=10)
    args = parser.parse_args()
    stored = joblib.Memory(args.out / "grids", verbose=0).cache(score_grid)
    rows = []
    for name, splitter in tqdm([*product(args.tasks, SPLITTERS)]):
        replay = stored(name, args.data, splitter)
        searches = {
            "swarm": {"n_candidates": len(replay.scores) * 2 // 3},
            "whole grid": {"n_candidates": len(replay.scores), "racing": "always"},
        }
        for (search, settings), seed in product(searches.items(), range(args.seeds)):
            about = {"cv": splitter, "family": name.split(":")[0], "search": search}
            rows.append(about | race(replay, seed, **settings))
    table, columns = pd.DataFrame(rows), ["dropped a better one", "share of folds run"]
    tables = {f"By {by}": table.groupby(by)[columns].mean() for by in ("search", "cv", "family")}
    publish(args.out / "racing.md", tables)


if __name__ == "__main__":
    # The stored grids must name their class by the module's own name.
    from benchmarks.racing import main as run_main

    with threadpool_limits(1):
        run_main()
