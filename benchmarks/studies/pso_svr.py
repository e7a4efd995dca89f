"""PSO tuning an SVR. The claim: as good as a fine grid, in under a tenth of its time."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn import metrics
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from benchmarks import data
from benchmarks.report import publish, spread, timed
from benchmarks.tasks import scaled
from swarm_search import PSO, Real, SwarmSearchCV, warm_up

TWO = {"model__C": Real(1e-3, 1e3, log=True), "model__gamma": Real(1e-3, 1e2, log=True)}
THREE = TWO | {"model__epsilon": Real(1e-3, 1, log=True)}
SHARED = {"scoring": "neg_mean_squared_error", "cv": KFold(5, shuffle=True, random_state=0)}


def as_published(space: dict, n_particles: int, n_generations: int, seed: int) -> SwarmSearchCV:
    swarm = PSO(n_particles, w=(0.9, 0.4), c1=1.8, c2=1.8, restart_after=None)
    plain = {"racing": False, "screening": False, "n_candidates": n_particles * n_generations}
    return SwarmSearchCV(
        scaled(SVR()), space, algorithm=swarm, random_state=seed, **plain, **SHARED
    )


def coarse_then_fine(coarse: SwarmSearchCV, X: np.ndarray, y: np.ndarray) -> SwarmSearchCV:
    return clone(coarse).set_params(param_grid=coarse.fit(X, y).refined_space()).fit(X, y)


def measure(fitted: Any, seconds: float, train: data.Data, test: data.Data) -> dict[str, float]:
    model, guess = getattr(fitted, "best_estimator_", fitted), fitted.predict(test.X)
    fresh = SHARED | {"cv": KFold(5, shuffle=True, random_state=1)}
    return {
        "CV MSE": -cross_val_score(model, train.X, train.y, **SHARED).mean(),
        "on fresh folds": -cross_val_score(model, train.X, train.y, **fresh).mean(),
        "test RMSE": metrics.root_mean_squared_error(test.y, guess),
        "test MAE": metrics.mean_absolute_error(test.y, guess),
        "test R²": metrics.r2_score(test.y, guess),
        "seconds": seconds,
    }


def main() -> None:
    parser = data.command_line(__doc__)
    parser.add_argument("--set", help="default: california_housing, or diabetes without --data")
    parser.add_argument("--full", action="store_true", help="25 x 50 and a 36 x 36 grid")
    parser.add_argument("--rows", type=int, default=600, help="the size of the sample")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    name = args.set or ("california_housing" if args.data else "diabetes")
    train, test = data.load(name, args.data).sample(args.rows).with_standard_target().split(0.3)
    X, y = train.X, train.y
    particles, generations, steps = (25, 50, 36) if args.full else (10, 14, 12)
    warm_up()

    grid = {key: values.ppf(np.linspace(0, 1, steps)) for key, values in TWO.items()}
    once = {
        "default SVR": scaled(SVR()),
        f"GridSearchCV, {steps} x {steps}": GridSearchCV(scaled(SVR()), grid, **SHARED),
        "the same grid, on the engine": SwarmSearchCV(
            scaled(SVR()), grid, n_candidates=steps**2, **SHARED
        ),
    }
    fits = {label: [timed(model.fit, X, y)] for label, model in tqdm(once.items())}
    for seed in tqdm(range(args.seeds)):
        searches = {
            "PSO": as_published(TWO, particles, generations, seed),
            "PSO, with epsilon": as_published(THREE, particles, generations, seed),
            "default SwarmSearchCV": SwarmSearchCV(scaled(SVR()), TWO, random_state=seed, **SHARED),
        }
        if seed == 0:  # as the study ran it
            searches["PSO, on libsvm"] = clone(searches["PSO"]).set_params(engine="estimator")
        for label, search in searches.items():
            fits.setdefault(label, []).append(timed(search.fit, X, y))
        half = as_published(TWO, particles, generations // 2, seed)
        fits.setdefault("PSO, coarse then fine", []).append(timed(coarse_then_fine, half, X, y))

    rows = {
        label: pd.DataFrame([measure(*fit, train, test) for fit in own]).apply(
            lambda column: spread(column, 2 if column.name == "seconds" else 4)
        )
        for label, own in fits.items()
    }
    curves = -np.array([search.history_["best_score"] for search, _ in fits["PSO"]])
    shown = sorted({0, 1, 4, 9, generations // 2 - 1, generations - 1})
    convergence = pd.DataFrame(
        {f"generation {g + 1}": [spread(curves[:, g], 5)] for g in shown}, ["CV MSE"]
    )
    title = f"{name}, {len(y):,} training rows"
    publish(
        args.out / "pso_svr.md", {title: pd.DataFrame(rows).T, "PSO's convergence": convergence}
    )
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(np.arange(1, generations + 1), curves.T)
    axes.set(xlabel="generation", ylabel="best cross-validated MSE", title="PSO, one line a seed")
    figure.savefig(args.out / "pso_svr.png")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
