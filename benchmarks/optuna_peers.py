"""Optuna's tuners: plain, pruned over folds, and with Hyperband over boosting rounds."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import optuna
from lightgbm import LGBMModel
from xgboost.callback import TrainingCallback

from benchmarks.data import Data
from benchmarks.runs import N_TRIALS, Objective, Run
from benchmarks.tasks import Space, Task
from swarm_search import Integer

ROUNDS_A_REPORT = 10

optuna.logging.set_verbosity(optuna.logging.ERROR)


def _suggest(trial: optuna.Trial, space: Space) -> dict:
    branch = trial.suggest_categorical("dict", range(len(space))) if len(space) > 1 else 0
    params = {}
    for name, values in space[branch].items():
        label = f"{branch}:{name}"
        if isinstance(values, list):
            params[name] = values[trial.suggest_categorical(label, range(len(values)))]
        else:
            suggest = trial.suggest_int if isinstance(values, Integer) else trial.suggest_float
            params[name] = suggest(label, values.low, values.high, log=values.log)
    return params


def new_study(sampler: Any, pruner: Any = None) -> optuna.Study:
    pruner = pruner or optuna.pruners.MedianPruner()
    return optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)


def pruned_means(objective: Objective, trial: optuna.Trial) -> Iterator[float]:
    """The mean after each fold. The pruner is asked when the next is wanted."""
    for step, mean in enumerate(objective.running_means(_suggest(trial, objective.task.space))):
        yield mean
        if step < len(objective.folds) - 1:
            trial.report(mean, step)
            if trial.should_prune():
                raise optuna.TrialPruned


def run_optuna(task: Task, seed: int, sampler: type, prune: bool = False) -> Run:
    objective = Objective(task)

    def score(trial: optuna.Trial) -> float:
        if prune:
            return list(pruned_means(objective, trial))[-1]
        return objective(_suggest(trial, task.space))

    new_study(sampler(seed=seed)).optimize(score, n_trials=N_TRIALS)
    return objective.refit()


class _EachRound(TrainingCallback):
    def __init__(self, report: Callable[[int, float], None]) -> None:
        self._report = report

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        (losses,) = evals_log["validation_0"].values()
        self._report(epoch + 1, losses[-1])
        return False


def _fit_reporting(trial: optuna.Trial, model: Any, train: Data, test: Data) -> None:
    def report(n_rounds: int, loss: float) -> None:
        if n_rounds % ROUNDS_A_REPORT == 0:
            trial.report(-loss, n_rounds)
            if trial.should_prune():
                raise optuna.TrialPruned

    if isinstance(model, LGBMModel):
        callbacks = [lambda state: report(state.iteration + 1, state.evaluation_result_list[0][2])]
        model.fit(train.X, train.y, eval_set=[(test.X, test.y)], callbacks=callbacks)
    else:
        model.set_params(callbacks=[_EachRound(report)])
        model.fit(train.X, train.y, eval_set=[(test.X, test.y)], verbose=False)


def run_hyperband(task: Task, seed: int) -> Run:
    """For LightGBM and XGBoost. A trial that survives its first fold runs the others."""
    objective, rounds = Objective(task), task.space[0]["n_estimators"]

    def score(trial: optuna.Trial) -> float:
        params = _suggest(trial, task.space)
        return list(objective.running_means(params, partial(_fit_reporting, trial)))[-1]

    pruner = optuna.pruners.HyperbandPruner(rounds.low, rounds.high)
    new_study(optuna.samplers.TPESampler(seed=seed), pruner).optimize(score, n_trials=N_TRIALS)
    return objective.refit()
