"""Scores a shortcut's prediction, and bounds the scores that the estimator would get."""

import math
import time
from copy import deepcopy
from typing import Any

import numpy as np

from swarm_search._evaluation.problem import Problem
from swarm_search._evaluation.scoring import is_built_in, responses_needed, score_into
from swarm_search._evaluation.target_wrapper import InOriginalUnits
from swarm_search._records import Fold, Kind, Result
from swarm_search._shortcuts.base import Prediction, Unsupported
from swarm_search._shortcuts.inputs import Targets

# A score that may be further off than this is no use even to steer by. Relative, beyond 1.
MOST_ERROR = 0.05
ROUNDING = 1e-12


def score_model(
    model: Any, inputs: dict[str, Any], targets: Targets, problem: Problem, scorer: Any, fold: Fold
) -> Result:
    """``inputs`` has what the model takes for the "test" rows, and perhaps for the "train" rows."""
    result, start = Result(), time.perf_counter()
    for part, X in inputs.items():
        params = problem.rows_of(problem.score_params, getattr(fold, part))
        # A metric of the user's own may write in the targets.
        y = targets.given[part] if is_built_in(problem.scorer) else deepcopy(targets.given[part])
        score_into(result, part, scorer, (_scorable(model, targets), X, y), params, "raise")
        result.score_time = result.score_time or time.perf_counter() - start
    return result


def _scorable(model: Any, targets: Targets) -> Any:
    return InOriginalUnits(model, targets.transforms) if targets.transforms else model


def score_prediction(
    prediction: Prediction, problem: Problem, scorer: Any, fold: Fold, is_seeded: bool
) -> Result:
    model, outputs, targets, kind, errors = prediction
    if not np.isfinite(outputs).all():
        raise Unsupported("some predictions are not finite")
    result = score_model(model, targets.by_part(outputs), targets, problem, scorer, fold)
    result.kind = kind
    if kind is Kind.LIKE_ANOTHER_SEED and is_seeded:
        result.bounds = dict.fromkeys(result.scores, (-math.inf, math.inf))
    elif errors is not None:
        result.bounds = _bounds(prediction, errors, result.scores, problem, scorer, fold)
    return result


def _bounds(
    prediction: Prediction,
    errors: np.ndarray,
    scores: dict[str, float],
    problem: Problem,
    scorer: Any,
    fold: Fold,
) -> dict[str, tuple[float, float]]:
    """From moving every output as far as it may go, towards the truth and away from it."""
    model, outputs, targets, *_ = prediction
    truth = np.concatenate([np.asarray(y) for y in targets.given.values()])
    predict = _scorable(model, targets).predict
    with np.errstate(all="ignore"):
        extremes = model.extremes(outputs, errors, truth, predict)
    if not is_built_in(problem.scorer):  # it need not reward the truth, nor average over rows
        extremes = [outputs + 4 * (each - outputs) for each in extremes] + extremes
        extremes += [outputs + errors, outputs - errors]
    sees_labels = targets.n_classes and all(
        each == {"predict"} for each in responses_needed(problem.scorer)
    )
    if sees_labels:
        labels = predict(outputs)
        extremes = [each for each in extremes if (predict(each) != labels).any()]
    others = [
        score_model(model, targets.by_part(each), targets, problem, scorer, fold).scores
        for each in extremes
    ]
    bounds = {}
    for column, score in scores.items() if others else ():
        reach = [score, *(other[column] for other in others)]
        if np.isnan(reach).all():
            continue
        size = max(1, abs(score))
        if not np.abs(np.subtract(reach, score)).max() <= MOST_ERROR * size:
            raise Unsupported("the score turns on how closely the solver converges")
        bounds[column] = min(reach) - ROUNDING * size, max(reach) + ROUNDING * size
    return bounds
