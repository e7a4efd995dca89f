"""Fits the user's estimator beside a shortcut, and compares the two."""

import math
import time
from traceback import format_exc
from typing import Any

import numpy as np

from swarm_search._evaluation.problem import Problem
from swarm_search._evaluation.score_prediction import score_model, score_prediction
from swarm_search._records import Fold, Kind, Result, configured
from swarm_search._shortcuts.base import FoldContext, Prediction, Settings, Shortcut

ROUNDING = 1e-9
# "Far beyond the noise of seeds": this many times the gap between two seeds, and this share of
# the spread of the predictions, for the ties between splits that no seed decides.
SEED_GAPS, SPREADS = 3, 0.25


def compare(
    shortcut: Shortcut,
    settings: Settings,
    context: FoldContext,
    problem: Problem,
    quick_scorer: Any,
    fold: Fold,
) -> Result:
    """The estimator's result, with a ``disagreement`` if there is one."""
    prediction = shortcut.fit([settings], context)(settings)
    claimed = score_prediction(prediction, problem, quick_scorer, fold, is_seeded=True)
    start, data = time.perf_counter(), context.load().copy()
    model = configured(context.estimator, settings)
    try:
        model.fit(data.X_fit, data.y_train, **context.fit_params)
        fit_time = time.perf_counter() - start
        inputs = {"test": data.X_test, "train": data.X_train}
        inputs = {part: inputs[part] for part in prediction.targets.given}
        result = score_model(model, inputs, prediction.targets, problem, problem.scorer, fold)
        result.fit_time, actual = fit_time, prediction.model.outputs_of(model, data.X_test)
    except Exception as error:
        return Result(error=format_exc(), disagreement=_told(shortcut, f"it raised {error!r}"))

    gaps = np.abs(prediction.outputs[: len(actual)] - actual)
    if gaps.mean() > _allowance(shortcut, settings, context, prediction, actual):
        result.disagreement = _told(shortcut, f"its predictions differ by up to {gaps.max():.3g}")
    # Where an exact shortcut differs by rounding, as threads make sums do, that may tip a vote.
    elif prediction.kind is not Kind.EXACT or not gaps.any():
        for column, score in claimed.scores.items():
            low, high = claimed.bounds.get(column, (score, score))
            own, slack = result.scores.get(column, math.nan), ROUNDING * max(1, abs(score))
            if own < low - slack or own > high + slack:
                result.disagreement = _told(shortcut, f"its {column} is {own:.6g}, not {score:.6g}")
    return result


def _allowance(
    shortcut: Shortcut,
    settings: Settings,
    context: FoldContext,
    prediction: Prediction,
    actual: np.ndarray,
) -> float:
    """For the mean gap between the outputs for the test rows."""
    rounding, n_test = ROUNDING * np.abs(actual).mean(), len(actual)
    if prediction.errors is not None:
        return rounding + 2 * np.broadcast_to(prediction.errors, prediction.outputs.shape).mean()
    if prediction.kind is Kind.EXACT:
        return rounding
    reseeded = settings | {"random_state": 2**31 - 1}
    other = shortcut.fit([reseeded], context)(reseeded).outputs
    noise = np.abs(other - prediction.outputs)[:n_test].mean()
    spread = actual.std() if prediction.targets.n_classes else prediction.targets.coded.std()
    return rounding + SEED_GAPS * noise + SPREADS * spread


def _told(shortcut: Shortcut, finding: str) -> str:
    return (
        f"The estimator does not bear out the shortcut for {shortcut.name}: {finding}. The search "
        'was run again without shortcuts. Pass engine="estimator" to save that time.'
    )
