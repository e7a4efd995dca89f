"""What is recorded of one tuner's run, and the objective that the peers share."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import get_scorer

from benchmarks.tasks import Task

N_TRIALS = 60


@dataclass(frozen=True)
class Run:
    trace: list[tuple[float, float]]  # (seconds, score) of fully scored candidates
    closing: float  # seconds of confirmation and refit
    total: float
    score: float
    held_out: float
    standard_error: float = math.nan  # of the score, over the folds
    # For each entry of the trace, the candidate if the engine scored it.
    claims: tuple[dict | None, ...] = ()


def finish(task: Task, model: Any, start: float, searched: float, trace: list, score: float) -> Run:
    total = perf_counter() - start
    held_out = get_scorer(task.scoring)(model, task.held_out.X, task.held_out.y)
    return Run(trace, total - searched, total, score, held_out)


def target_among(scores: Any) -> float:
    """The lower quartile of the peers' final scores."""
    return float(np.quantile(scores, 0.25)) - 1e-12  # equal means may differ by rounding


class Objective:
    """Scores candidates for the peers that only propose them, with no overhead of its own."""

    def __init__(self, task: Task) -> None:
        self.task, self.start, self.scorer = task, perf_counter(), get_scorer(task.scoring)
        self.folds = list(task.cv.split(task.train.X, task.train.y))
        self.scored: list[tuple[float, float, dict]] = []

    def _model(self, params: dict) -> Any:
        return clone(self.task.estimator).set_params(**clone(params, safe=False))

    def running_means(self, params: dict, first_fit: Callable | None = None) -> Iterator[float]:
        """``first_fit(model, train, test)`` takes the place of the first fold's plain fit."""
        scores: list[float] = []
        for fold in self.folds:
            model, (train, test) = self._model(params), map(self.task.train.rows, fold)
            if first_fit and not scores:
                first_fit(model, train, test)
            else:
                model.fit(train.X, train.y)
            scores.append(self.scorer(model, test.X, test.y))
            if len(scores) == len(self.folds):
                self.scored.append((perf_counter() - self.start, float(np.mean(scores)), params))
            yield float(np.mean(scores))

    def __call__(self, params: dict) -> float:
        return list(self.running_means(params))[-1]

    def refit(self) -> Run:
        searched = perf_counter() - self.start
        _, score, params = max(self.scored, key=lambda entry: entry[1])
        model = self._model(params).fit(self.task.train.X, self.task.train.y)
        trace = [entry[:2] for entry in self.scored]
        return finish(self.task, model, self.start, searched, trace, score)
