"""How long each tuner takes, and how good its result is, side by side. See docs/benchmarks.md."""

import argparse
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import gmean
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks import data
from benchmarks.methods import ABLATIONS, OPTUNA, PEERS, SWARMS, Run, borne_out, run_swarm
from benchmarks.report import publish, remembered
from benchmarks.runs import target_among
from benchmarks.tasks import FAMILIES, make_task
from swarm_search import SwarmSearchCV, warm_up

METHODS = PEERS | SWARMS | ABLATIONS
DEFAULT = SwarmSearchCV(None, {}).algorithm
GIVEN_TIME = "given pruned TPE's time"
ON_LARGE_TABLES = {"pruned TPE", "Hyperband", "BlendSearch", "random moves", GIVEN_TIME, *SWARMS}
type Runs = dict[str, list[Run]]


@cache
def _warm_up() -> None:
    """Imports that are made on first use, such as torch's and numba's, are off the clock."""
    warm_up()
    for method in (PEERS["GP"], SWARMS[DEFAULT]):
        method(make_task("svm:wine", None), 0)


def _kind(name: str) -> str:
    family, _, *words = name.split(":")
    return "large" if "all" in words else "SVM" if family == "svm" else "other"


def _n_seeds(name: str, method: str, args: argparse.Namespace) -> int:
    is_booster = name.startswith(("lightgbm", "xgboost"))
    if (method == "Hyperband" and not is_booster) or method not in args.methods:
        return 0
    if _kind(name) == "large" and method not in ON_LARGE_TABLES:
        return 0
    if method in (DEFAULT, "random moves"):
        return args.default_seeds or args.seeds
    if method in OPTUNA | SWARMS:
        return args.seeds
    return 1 if method == "grid" else args.other_seeds


def _run_seed(
    name: str, seed: int, methods: dict[str, Callable], args: argparse.Namespace
) -> tuple[str, dict[str, Run]]:
    """Every method in turn, on one core."""
    task, runs = make_task(name, args.data, args.max_rows), {}
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        _warm_up()
        for method, run in methods.items():
            if seed < _n_seeds(name, method, args):
                kept = (
                    args.out / "runs" / f"{name} {args.max_rows} {method} {seed}".replace(":", " ")
                )
                if not (args.keep == "all" or (args.keep == "peers" and method in PEERS)):
                    kept.unlink(missing_ok=True)
                runs[method] = remembered(kept, partial(run, task, seed))
    return name, runs


def _usual_seconds(runs: Runs) -> float:
    return float(np.median([run.total for run in runs["pruned TPE"]]))


def _bear_out(name: str, runs: Runs, args: argparse.Namespace) -> Runs:
    task, target = make_task(name, args.data, args.max_rows), target_of(runs)
    return {method: [borne_out(task, run, target) for run in own] for method, own in runs.items()}


def target_of(runs: Runs) -> float:
    return target_among([run.score for method in OPTUNA for run in runs.get(method, [])])


def summarise(runs: Runs) -> pd.DataFrame:
    """One row for each method.

    ``seconds`` is the time until a run holds a fully scored candidate on target, plus its
    confirmation and refit. A run that never does is charged twice the longer of its own length
    and pruned TPE's. ``speed`` sets that against the task's fastest peer.
    """
    target, usual = target_of(runs), _usual_seconds(runs)
    median = np.median([run.score for run in runs["pruned TPE"]])

    def seconds(run: Run) -> float:
        reached = (time + run.closing for time, score in run.trace if score >= target)
        return next(reached, 2 * max(run.total, usual))

    table = pd.DataFrame(
        {
            method: {
                "seconds": np.median([seconds(run) for run in own]),
                "reached": np.mean([run.score >= target for run in own]),
                "lead": np.median([run.score for run in own]) - median,
                "whole run": np.median([run.total for run in own]),
                "closing": np.median([run.closing for run in own]),
                "held out": np.mean([run.held_out for run in own]),
            }
            for method, own in runs.items()
        }
    ).T
    best = table.loc[table.index.intersection([*PEERS]), "seconds"].idxmin()
    return table.assign(
        speed=table.seconds[best] / table.seconds,
        whole_speed=usual / table["whole run"],
        held_out_lead=table["held out"]
        - table.loc[table.index.intersection([*OPTUNA]), "held out"].mean(),
        best_peer=best,
    )


def _racing_cost(runs: Runs) -> list[float]:
    pairs = zip(runs.get("no racing", []), runs[DEFAULT], strict=False)
    return [(full.score - raced.score) / (full.standard_error or np.inf) for full, raced in pairs]


def tables(results: dict[str, Runs], apart: list[str]) -> dict[str, pd.DataFrame]:
    rows = pd.concat({name: summarise(runs) for name, runs in results.items()})
    rows = rows.rename_axis(["task", "method"]).reset_index()
    rows["kind"] = rows.task.map(_kind)
    rows["set"] = np.where(rows.task.str.split(":").str[1].isin(apart), "apart", "tuned on")

    def by_method(column: str, average: Callable, groups: list[str]) -> pd.DataFrame:
        table = rows.pivot_table(column, "method", groups, average, sort=False)
        return table.set_axis([", ".join(np.atleast_1d(group)) for group in table], axis=1)

    def both(column: str, average: Callable) -> pd.DataFrame:
        parts = (by_method(column, average, groups) for groups in (["kind"], ["kind", "set"]))
        return pd.concat(parts, axis=1)

    ours = rows[rows.method == DEFAULT].set_index("task")
    columns = ["set", "whole run", "whole_speed", "reached", "best_peer", "seconds", "speed"]
    costs = {name: _racing_cost(runs) for name, runs in results.items()}
    costs["all"] = [cost for own in costs.values() for cost in own]
    return {
        "Speed of the whole run, against pruned TPE (geometric mean)": both("whole_speed", gmean),
        "Share of runs that end on target": both("reached", np.mean),
        "Speed to target, against each task's best peer": by_method("speed", gmean, ["kind"]),
        "Median score, less pruned TPE's": rows.pivot_table("lead", "task", "method", sort=False),
        "Held-out score, less Optuna's": by_method("held_out_lead", np.mean, ["kind"]),
        f"Each task, with the default ({DEFAULT})": ours[[*columns, "held_out_lead"]],
        "Seconds of the whole run": rows.pivot_table("whole run", "task", "method", sort=False),
        "Score lost to racing, in standard errors": pd.DataFrame(
            {"median": {name: pd.Series(own).median() for name, own in costs.items()}}
        ),
    }


def plot(name: str, runs: Runs, folder: Path) -> None:
    """The median over seeds of the best score, by the time at which it could be delivered."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes, target = figure.subplots(), target_of(runs)
    everything = [run for own in runs.values() for run in own]
    first = min(run.closing + run.trace[0][0] for run in everything)
    times = np.geomspace(first, max(run.total for run in everything), 300)
    for method in filter(runs.get, PEERS | SWARMS):
        curves = [
            [
                max((s for t, s in run.trace if t + run.closing <= time), default=-np.inf)
                for time in times
            ]
            for run in runs[method]
        ]
        axes.plot(times, np.median(curves, axis=0), "-" if method in SWARMS else "--", label=method)
    axes.axhline(target, color="black", linewidth=0.5, label="target")
    scores = [run.score for run in everything]
    margin = max(max(scores) - np.quantile(scores, 0.1), 0.002)
    axes.set(xscale="log", xlabel="seconds", ylabel="best cross-validated score")
    axes.set_ylim(target - 3 * margin, max(scores) + margin / 2)
    axes.set_title(name, parse_math=False)
    figure.legend(loc="outside right")
    figure.savefig(folder / f"{name.replace(':', '_')}.png")


def main() -> None:
    parser = data.command_line(__doc__)
    parser.add_argument("--tasks", nargs="+", help=f"family:data[:words], of {list(FAMILIES)}")
    parser.add_argument("--apart", nargs="+", default=[], help="data sets to report apart")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--default-seeds", type=int, help="for the default and random moves")
    parser.add_argument("--other-seeds", type=int, default=1, help="for other peers and ablations")
    parser.add_argument("--methods", nargs="+", default=[*METHODS, GIVEN_TIME])
    parser.add_argument("--max-rows", type=int, default=2000)
    parser.add_argument("--processes", type=int, default=1, help="at most one for each core")
    parser.add_argument("--keep", choices=["peers", "all"], help="reuse these of the last runs")
    args = parser.parse_args()
    sets, others = (
        data.names(args.data),
        [family for family in FAMILIES if family not in ("svm", "text")],
    )
    names = args.tasks or [
        f"{family}:{name}"
        for i, name in enumerate(sets)
        for family in ("svm", others[i % len(others)])
    ]
    seeds = range(max(args.seeds, args.default_seeds or 0, args.other_seeds))
    results: dict[str, Runs] = {name: {} for name in names}
    parallel = joblib.Parallel(args.processes, return_as="generator", batch_size=1)

    def run_all(methods_for: Callable[[str], dict[str, Callable]]) -> None:
        jobs = [joblib.delayed(_run_seed)(n, s, methods_for(n), args) for s in seeds for n in names]
        for name, runs in tqdm(parallel(jobs), total=len(jobs)):
            for method, run in runs.items():
                results[name].setdefault(method, []).append(run)

    run_all(lambda name: METHODS)
    run_all(lambda name: {GIVEN_TIME: partial(run_swarm, max_time=_usual_seconds(results[name]))})
    checked = parallel(joblib.delayed(_bear_out)(name, results[name], args) for name in names)
    results = dict(zip(names, checked, strict=True))
    publish(args.out / "whole_run.md", tables(results, args.apart))
    for name, own in results.items():
        plot(name, own, args.out)


if __name__ == "__main__":
    # Workers must find the functions under the module's own name.
    from benchmarks.whole_run import main as run_main

    run_main()
