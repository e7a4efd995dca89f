"""Each tuner behind one call: ``method(task, seed)`` gives a ``Run``."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import optuna
from flaml import CFO, BlendSearch, tune
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.model_selection import GridSearchCV, HalvingRandomSearchCV, RandomizedSearchCV

from benchmarks.optuna_peers import run_hyperband, run_optuna
from benchmarks.runs import N_TRIALS, Objective, Run, finish
from benchmarks.tasks import Space, Task
from swarm_search import Integer, Real, SwarmSearchCV
from swarm_search.swarms import ALGORITHMS, Moves, Swarm


def _flaml_domain(values: Any) -> Any:
    if isinstance(values, list):
        return tune.choice([str(index) for index in range(len(values))])
    if isinstance(values, Integer):
        return (tune.lograndint if values.log else tune.randint)(values.low, values.high + 1)
    return (tune.loguniform if values.log else tune.uniform)(values.low, values.high)


def run_flaml(task: Task, seed: int, kind: type) -> Run:
    objective = Objective(task)
    domains = {
        f"{branch} {name}": _flaml_domain(values)
        for branch, grid in enumerate(task.space)
        for name, values in grid.items()
        if not isinstance(values, list) or len(values) > 1
    }
    if len(task.space) > 1:
        domains["dict"] = _flaml_domain(task.space)
    cheap = {
        label: domain.lower for label, domain in domains.items() if label.endswith("n_estimators")
    }

    def score(config: dict) -> dict:
        branch, params = int(config.get("dict", 0)), {}
        for name, values in task.space[branch].items():
            value = config.get(f"{branch} {name}", 0)
            params[name] = values[int(value)] if isinstance(values, list) else value
        return {"score": objective(params)}

    goal = {"metric": "score", "mode": "max"}
    searcher = kind(space=domains, low_cost_partial_config=cheap, seed=seed, **goal)
    tune.run(score, search_alg=searcher, num_samples=N_TRIALS, verbose=0, **goal)
    return objective.refit()


def as_grid(space: Space, n_points: int) -> Space:
    """An even grid of about ``n_points`` points over the same ranges."""
    grids = []
    for ranges in space:
        lists = {name: values for name, values in ranges.items() if isinstance(values, list)}
        room = n_points / len(space) / math.prod(map(len, lists.values()))
        steps = max(2, round(room ** (1 / (len(ranges) - len(lists)))))
        # With few steps, the middles of equal parts do better than the ends.
        where = np.linspace(0, 1, steps) if steps > 4 else (np.arange(steps) + 0.5) / steps
        spaced = {
            name: np.unique(values.ppf(where)).tolist()
            for name, values in ranges.items()
            if isinstance(values, Real | Integer)
        }
        grids.append(lists | spaced)
    return grids


def _run_scikit_learn(task: Task, search: Any) -> Run:
    start = perf_counter()
    search.set_params(scoring=task.scoring).fit(task.train.X, task.train.y)
    searched, results = perf_counter() - start - search.refit_time_, search.cv_results_
    if isinstance(search, HalvingRandomSearchCV):
        # Its own scores come from subsamples. The comparable one is found off the clock.
        run = finish(task, search, start, searched, [], np.nan)
        score = Objective(task)(search.best_params_)
        return replace(run, trace=[(searched, score)], score=score)
    spent = np.cumsum(results["mean_fit_time"] + results["mean_score_time"])
    trace = list(zip(spent * searched / spent[-1], results["mean_test_score"], strict=True))
    return finish(task, search, start, searched, trace, search.best_score_)


def run_grid(task: Task, seed: int, n_points: int = N_TRIALS) -> Run:
    grid = as_grid(task.space, n_points)
    return _run_scikit_learn(task, GridSearchCV(task.estimator, grid, cv=task.cv))


def run_random(task: Task, seed: int) -> Run:
    search = RandomizedSearchCV(
        task.estimator, task.space, n_iter=N_TRIALS, cv=task.cv, random_state=seed
    )
    return _run_scikit_learn(task, search)


def run_halving(task: Task, seed: int) -> Run:
    search = HalvingRandomSearchCV(
        task.estimator,
        task.space,
        n_candidates=N_TRIALS,
        min_resources="exhaust",
        cv=task.cv,
        random_state=seed,
        return_train_score=False,
    )
    return _run_scikit_learn(task, search)


def run_swarm(task: Task, seed: int, **settings: Any) -> Run:
    start = perf_counter()
    search = SwarmSearchCV(
        task.estimator, task.space, cv=task.cv, scoring=task.scoring, random_state=seed, **settings
    ).fit(task.train.X, task.train.y)
    history, results = search.history_, search.cv_results_
    run = finish(task, search, start, history["elapsed"][-1], [], search.best_score_)
    trace, claims = [], []
    for score, generation in zip(*np.unique(history["best_score"], return_index=True), strict=True):
        is_eligible = (results["generation"] == generation) & (
            results["n_splits_run"] == search.n_splits_
        )
        leader = np.argmin(np.where(is_eligible, abs(results["mean_test_score"] - score), np.inf))
        if is_eligible[leader]:
            trace.append((history["elapsed"][generation], results["mean_test_score"][leader]))
            claims.append(
                results["params"][leader] if results["engine"][leader] == "fast" else None
            )
    trace.append((history["elapsed"][-1], search.best_score_))
    deviation = results["std_test_score"][search.best_index_]
    error = deviation / math.sqrt(search.n_splits_ - 1)
    return replace(run, trace=trace, claims=(*claims, None), standard_error=error)


class RandomMoves(Swarm):
    """Gives the screening as many moves as a swarm would, drawn evenly from the whole space."""

    def __init__(self, n_particles: int = 12, restart_after: int | None = None) -> None:
        self.n_particles, self.restart_after = n_particles, restart_after

    def move(self, flock: Any, who: np.ndarray, progress: float) -> Moves:
        positions = flock.rng.random(flock.position[who].shape)
        return Moves(who, positions, np.zeros_like(positions))


def borne_out(task: Task, run: Run, target: float) -> Run:
    """Off the clock, the estimator scores again what the engine says has reached the target."""
    trace = [(seconds, min(score, run.score)) for seconds, score in run.trace]
    for number, params in enumerate(run.claims):
        seconds, score = trace[number]
        if score >= target and params is not None:
            score = Objective(task)(params)
            trace[number] = seconds, score
        if score >= target:
            break
    return replace(run, trace=trace)


type Method = Callable[[Task, int], Run]
OPTUNA: dict[str, Method] = {
    "TPE": partial(run_optuna, sampler=optuna.samplers.TPESampler),
    "pruned TPE": partial(run_optuna, sampler=optuna.samplers.TPESampler, prune=True),
    "GP": partial(run_optuna, sampler=optuna.samplers.GPSampler),
}
PEERS: dict[str, Method] = OPTUNA | {
    "grid": run_grid,
    "random": run_random,
    "halving": run_halving,
    "CFO": partial(run_flaml, kind=CFO),
    "BlendSearch": partial(run_flaml, kind=BlendSearch),
    "Hyperband": run_hyperband,
}
SWARMS: dict[str, Method] = {name: partial(run_swarm, algorithm=name) for name in ALGORITHMS}
ABLATIONS: dict[str, Method] = {
    "no racing": partial(run_swarm, racing=False),
    "no screening": partial(run_swarm, screening=False),
    "random moves": partial(run_swarm, algorithm=RandomMoves()),
    "no engine": partial(run_swarm, engine="estimator"),
}
