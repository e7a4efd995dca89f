"""Fits the user's estimator beside a shortcut, and compares the two."""

import math
import time
from traceback import format_exc
from typing import Any

import numpy as np

from swarm_search._evaluation.bounds import score_prediction
from swarm_search._evaluation.scorer import FoldScorer, response, signature
from swarm_search._records import Kind, Result
from swarm_search._shortcuts.base import Fitted, FoldContext, Prediction, Settings, Shortcut

ROUNDING = 1e-9
ERRORS = 4  # a bounded shortcut states typical errors, from which it bounds only the score
# "Far beyond the noise of seeds": this many times the gap between two seeds, and this share of
# the spread of the predictions, for the ties between splits that no seed decides.
SEED_GAPS, SPREADS = 3, 0.25


def compare(
    shortcut: Shortcut,
    settings: Settings,
    as_given: Settings,
    claim: float | None,
    context: FoldContext,
    scorer: FoldScorer,
) -> Result:
    """The estimator's result, with a ``disagreement`` if there is one."""
    data, model = context.load().writable(), context.configured(settings | as_given)
    try:
        start = time.perf_counter()
        model.fit(data.X_fit, data.y_train, **context.fit_params)
        fit_time = time.perf_counter() - start
        result = scorer.of_model(model, data, None, scorer.problem.error_score)
    except Exception as error:
        return Result(error=format_exc(), disagreement=_told(shortcut, f"it raised {error!r}"))
    result.fit_time = fit_time
    if claim is not None and math.isclose(claim, signature(result, model, data.X_test) or math.nan):
        return result

    # A step may have been drawn at random, so the shortcut is run again on this very data. It is
    # given a larger relative too, so that it must derive the model.
    size = shortcut.size_of(settings)
    larger = dict.fromkeys(shortcut.sizes & settings.keys(), size + 1 + size // 8)
    family = [settings | larger, settings] if shortcut.gives_models else [settings]
    predicted = shortcut.fit(family, context)(settings)
    if isinstance(predicted, Fitted):
        outputs, actual = (response(each, data.X_test) for each in (predicted.model, model))
        if outputs.dtype.kind != "f":
            outputs, actual = 1.0 * (outputs != actual), np.zeros(actual.shape)
        gaps, allowance = np.abs(outputs - actual), ROUNDING * float(np.abs(actual).mean())
        claimed = Result()
    else:
        actual = predicted.model.outputs_of(model, data.X_test)
        gaps = np.abs(predicted.outputs[: len(actual)] - actual)
        allowance = _allowance(shortcut, settings, context, predicted, actual, gaps.mean())
        claimed = score_prediction(predicted, scorer, is_seeded=True)
    if gaps.mean() > allowance:
        result.disagreement = _told(shortcut, f"its predictions differ by up to {gaps.max():.3g}")
    # Where an exact shortcut differs by rounding, as threads make sums do, that may tip a vote.
    elif claimed.kind is not Kind.EXACT or not gaps.any():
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
    gap: float,
) -> float:
    """For the mean gap between the outputs for the test rows."""
    rounding, n_test = ROUNDING * np.abs(actual).mean(), len(actual)
    if prediction.errors is not None:
        return (
            rounding + ERRORS * np.broadcast_to(prediction.errors, prediction.outputs.shape).mean()
        )
    if prediction.kind is Kind.EXACT:
        return rounding
    spread = actual.std() if prediction.targets.n_classes else prediction.targets.coded.std()
    if gap <= SPREADS * spread:
        return SPREADS * spread
    reseeded = settings | {"random_state": 2**31 - 1}
    other: Any = shortcut.fit([reseeded], context)(reseeded)
    noise = np.abs(other.outputs - prediction.outputs)[:n_test].mean()
    return rounding + SEED_GAPS * noise + SPREADS * spread


def _told(shortcut: Shortcut, finding: str) -> str:
    return (
        f"The estimator does not bear out the shortcut for {shortcut.name}: {finding}. The search "
        'was run again without shortcuts. Pass engine="estimator" to save that time.'
    )
