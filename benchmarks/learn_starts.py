"""Learns the settings from which a search starts, and writes them into the package.

The best candidates of a search on each data set are tried on all the others. A few are then
picked greedily, so that on every set one of them is near the best (as in auto-sklearn 2).
"""

import json
import warnings
from pathlib import Path
from typing import Any
from unittest import mock

import joblib
import numpy as np
from sklearn.model_selection import ShuffleSplit

from benchmarks import data
from benchmarks.tasks import Task, make_task
from swarm_search import SwarmSearchCV
from swarm_search._sampling import good_starts

SMALL = ("lightgbm", "xgboost", "histogram", "boosting", "forest", "perceptron")
LARGE = ("lightgbm", "xgboost")
SIZES = ("n_estimators", "max_iter")
N_STARTS, N_FROM_EACH = 4, 2
PRICE_OF_TIME = 0.15  # of a fit that takes e times as long, in the gap from the best to the median


def _search(task: Task, space: Any, **settings: Any) -> dict[str, Any]:
    is_large = len(task.train.y) > 5000
    cv = ShuffleSplit(1 if is_large else 3, test_size=1 / 3, random_state=0)
    scoring = "roc_auc_ovr" if task.train.is_classification else "r2"
    search = SwarmSearchCV(task.estimator, space, cv=cv, scoring=scoring, refit=False, **settings)
    with warnings.catch_warnings(action="ignore"), mock.patch.object(good_starts, "_learned", dict):
        return search.fit(task.train.X, task.train.y).cv_results_


def _best(task: Task) -> list[dict[str, Any]]:
    results = _search(task, task.space, n_candidates=32, random_state=0)
    return [results["params"][row] for row in results["rank_test_score"].argsort()[:N_FROM_EACH]]


def _regrets(task: Task, pool: list[dict[str, Any]]) -> np.ndarray:
    grid = [{name: [value] for name, value in params.items()} for params in pool]
    results = _search(task, grid, n_candidates=len(pool))
    gaps = results["mean_test_score"].max() - results["mean_test_score"]
    return np.minimum(gaps / np.median(gaps), 2) + PRICE_OF_TIME * np.log(results["mean_fit_time"])


def _tidy(params: dict[str, Any]) -> dict[str, Any]:
    """The search chooses the rounds itself, and layers are too particular to carry over."""
    return {
        name.removeprefix("model__"): float(f"{value:.2g}") if type(value) is float else value
        for name, value in params.items()
        if name not in SIZES and not isinstance(value, tuple)
    }


def learn(names: list[str], folder: Path | None, parallel: joblib.Parallel) -> tuple[str, list]:
    tasks = [make_task(name, folder, max_rows=1500) for name in names]
    pool = [each for own in parallel(map(joblib.delayed(_best), tasks)) for each in own]
    regrets = np.array(parallel(joblib.delayed(_regrets)(task, pool) for task in tasks))
    chosen, so_far = [], np.full((len(tasks), 1), np.inf)
    for _ in range(N_STARTS):
        # Where nothing is left to make up for, the best on average comes next.
        merits = np.minimum(regrets, so_far).mean(axis=0) + 0.2 * regrets.mean(axis=0)
        merits[chosen] = np.inf
        chosen.append(merits.argmin())
        so_far = regrets[:, chosen].min(axis=1, keepdims=True)
    model = dict(getattr(tasks[0].estimator, "steps", [])).get("model", tasks[0].estimator)
    key = good_starts.key_for(model, has_large_folds=names[0].endswith(":all"))
    return key, [_tidy(pool[row]) for row in chosen]


def main() -> None:
    parser = data.command_line(__doc__)
    parser.add_argument("--small", nargs="+", default=data.BUNDLED, help="sets to take samples of")
    parser.add_argument("--large", nargs="+", default=[], help="sets to use whole")
    parser.add_argument("--processes", type=int, default=1)
    args = parser.parse_args()
    groups = [[f"{family}:{name}" for name in args.small] for family in SMALL]
    groups += [[f"{family}:{name}:all" for name in args.large] for family in LARGE if args.large]
    parallel = joblib.Parallel(args.processes, verbose=1)
    learned = dict(learn(names, args.data, parallel) for names in groups)
    good_starts.FILE.write_text(json.dumps(learned, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    # Workers must find the functions under the module's own name.
    from benchmarks.learn_starts import main as run_main

    run_main()
