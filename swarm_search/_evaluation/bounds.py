"""Scores a shortcut's prediction, and bounds the scores that the estimator would get."""

import math

import numpy as np

from swarm_search._evaluation.scorer import FoldScorer, in_original_units
from swarm_search._evaluation.scoring import averages_rows, responses_needed
from swarm_search._records import Kind, Result, Unsupported
from swarm_search._shortcuts.base import Prediction

# A score that may be further off than this is no use even to steer by. Relative, beyond 1.
MOST_ERROR = 0.05
ROUNDING = 1e-12


def score_prediction(prediction: Prediction, scorer: FoldScorer, is_seeded: bool) -> Result:
    if not np.isfinite(prediction.outputs).all():
        raise Unsupported("some predictions are not finite")
    result = scorer.of_outputs(prediction, prediction.outputs)
    result.kind = prediction.kind
    if result.kind is Kind.LIKE_ANOTHER_SEED and is_seeded:
        result.bounds = dict.fromkeys(result.scores, (-math.inf, math.inf))
    elif prediction.errors is not None:
        result.bounds = _bounds(prediction, prediction.errors, result.scores, scorer)
    return result


def _bounds(
    prediction: Prediction, errors: np.ndarray, scores: dict[str, float], scorer: FoldScorer
) -> dict[str, tuple[float, float]]:
    """From moving every output as far as it may go, towards the truth and away from it."""
    model, outputs, targets, *_ = prediction
    truth = np.concatenate([np.asarray(y) for y in targets.given.values()])
    predict = in_original_units(model, targets.inverses).predict
    with np.errstate(all="ignore"):
        extremes = model.extremes(outputs, errors, truth, predict)
    if not averages_rows(scorer.problem.scorer):
        extremes = [outputs + 4 * (each - outputs) for each in extremes] + extremes
        extremes += [outputs + errors, outputs - errors]
    sees_labels = targets.n_classes and all(
        each == ("predict",) for each in responses_needed(scorer.problem.scorer)
    )
    if sees_labels:
        labels = predict(outputs)
        extremes = [each for each in extremes if (predict(each) != labels).any()]
    others = [scorer.of_outputs(prediction, each).scores for each in extremes]
    bounds = {}
    for column, score in scores.items() if others else ():
        reach = [score, *(other[column] for other in others)]
        if np.isnan(reach).all():
            continue
        size = max(1, abs(score))
        if not np.abs(np.subtract(reach, score)).max() <= MOST_ERROR * size:
            raise Unsupported("the score turns on how closely the solver converges; lower tol")
        bounds[column] = min(reach) - ROUNDING * size, max(reach) + ROUNDING * size
    return bounds
