"""PSO tuning an SVR. The claim: as good as a fine grid, in under a tenth of its time."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_score
from sklearn.svm import SVR

from benchmarks import data
from benchmarks.report import publish, spread, timed
from benchmarks.studies.records import Job, Record, complete
from benchmarks.tasks import scaled
from swarm_search import PSO, Real, SwarmSearchCV

TWO = {"model__C": Real(1e-3, 1e3, log=True), "model__gamma": Real(1e-3, 1e2, log=True)}
THREE = TWO | {"model__epsilon": Real(1e-3, 1, log=True)}
SHARED = {"scoring": "neg_mean_squared_error", "cv": KFold(5, shuffle=True, random_state=0)}
STAGED = "PSO, coarse then fine"


def as_published(space: dict, n_particles: int, n_generations: int, seed: int) -> SwarmSearchCV:
    swarm = PSO(n_particles, w=(0.9, 0.4), c1=1.8, c2=1.8, restart_after=None)
    plain = {"racing": False, "screening": False, "n_candidates": n_particles * n_generations}
    return SwarmSearchCV(
        scaled(SVR()), space, algorithm=swarm, random_state=seed, **plain, **SHARED
    )


def methods(sizes: tuple[int, int, int], seed: int, engine: str) -> dict[str, Any]:
    particles, generations, steps = sizes
    grid = {key: values.ppf(np.linspace(0, 1, steps)) for key, values in TWO.items()}
    whole = SwarmSearchCV(scaled(SVR()), grid, n_candidates=steps**2, **SHARED)
    searches = {
        **({} if seed else {f"a grid, {steps} x {steps}": whole}),
        "PSO": as_published(TWO, particles, generations, seed),
        STAGED: as_published(TWO, particles, generations // 2, seed),
        "PSO, with epsilon": as_published(THREE, particles, generations, seed),
        "default SwarmSearchCV": SwarmSearchCV(scaled(SVR()), TWO, random_state=seed, **SHARED),
    }
    untuned = {} if seed else {"default SVR": scaled(SVR())}
    return untuned | {label: each.set_params(engine=engine) for label, each in searches.items()}


def fit(model: Any, train: data.Data, checkpoint: Path) -> tuple[Any, float]:
    """With its seconds, among them those of any fits that were stored before a break."""
    if not isinstance(model, SwarmSearchCV):
        return timed(clone(model).fit, train.X, train.y)
    search, seconds = timed(clone(model).set_params(checkpoint=checkpoint).fit, train.X, train.y)
    return search, max(seconds, search.history_["elapsed"][-1])


def measure(model: Any, is_staged: bool, train: data.Data, test: data.Data, stem: Path) -> Record:
    first, second = (stem.with_name(f"{stem.name} {stage}.db") for stage in (1, 2))
    fitted, seconds = fit(model, train, first)
    if is_staged:
        fitted, more = fit(fitted.set_params(param_grid=fitted.refined_space()), train, second)
        seconds += more
    best, guess = getattr(fitted, "best_estimator_", fitted), fitted.predict(test.X)
    fresh = SHARED | {"cv": KFold(5, shuffle=True, random_state=1)}
    record = {
        "CV MSE": -cross_val_score(best, train.X, train.y, **SHARED).mean(),
        "on fresh folds": -cross_val_score(best, train.X, train.y, **fresh).mean(),
        "test RMSE": metrics.root_mean_squared_error(test.y, guess),
        "test MAE": metrics.mean_absolute_error(test.y, guess),
        "test R²": metrics.r2_score(test.y, guess),
        "seconds": seconds,
        "curve": [-score for score in fitted.history_["best_score"]] if best is not fitted else [],
    }
    first.unlink(missing_ok=True)
    second.unlink(missing_ok=True)
    return record


def main() -> None:
    parser = data.command_line(__doc__)
    parser.add_argument("--set", help="default: california_housing, or diabetes without --data")
    parser.add_argument("--full", action="store_true", help="25 x 50, a 36 x 36 grid, all rows")
    parser.add_argument("--rows", type=int, help="the size of the sample; default: 600")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--engine", choices=["auto", "estimator"], default="auto")
    parser.add_argument("--processes", type=int, default=1, help="at most one for each core")
    args = parser.parse_args()
    name = args.set or ("california_housing" if args.data else "diabetes")
    rows = data.load(name, args.data).sample(args.rows or (10**9 if args.full else 600))
    train, test = rows.with_standard_target().split(0.3)
    sizes = _, generations, _ = (25, 50, 36) if args.full else (10, 14, 12)
    study = f"pso_svr_{name}_{len(rows.y)}_{generations}_{args.engine}"
    jobs = [
        Job(
            {"method": label, "seed": seed},
            partial(
                measure, model, label == STAGED, train, test, args.out / f"{study} {label} {seed}"
            ),
        )
        for seed in range(args.seeds)
        for label, model in methods(sizes, seed, args.engine).items()
    ]
    runs = complete(args.out / f"{study}.jsonl", jobs, args.processes).set_index("method")
    curves = np.array([*runs.pop("curve")[runs.index == "PSO"]])
    table = (
        runs.drop(columns="seed")
        .groupby("method", sort=False)
        .agg(lambda column: spread(column, 2 if column.name == "seconds" else 4))
    )
    shown = sorted({0, 1, 4, 9, generations // 2 - 1, generations - 1})
    convergence = pd.DataFrame(
        {f"generation {g + 1}": [spread(curves[:, g], 5)] for g in shown}, ["CV MSE"]
    )
    title = f"{name}, {len(train.y):,} training rows"
    publish(args.out / "pso_svr.md", {title: table, "PSO's convergence": convergence})
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(np.arange(1, generations + 1), curves.T)
    axes.set(xlabel="generation", ylabel="best cross-validated MSE", title="PSO, one line a seed")
    figure.savefig(args.out / "pso_svr.png")


if __name__ == "__main__":
    main()
