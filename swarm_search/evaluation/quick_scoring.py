"""Scores the engine's stand-ins with less overhead than scikit-learn's scorers have."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn import metrics

from swarm_search._private import _MultimetricScorer, _PassthroughScorer
from swarm_search.evaluation.stand_ins import Classifier

# The usual metrics, unweighted and without the checks of input that take as long as the fit.
# Each is NaN where scikit-learn has a special case.
_QUICK: dict[Callable, Callable[[np.ndarray, np.ndarray], float]] = {
    metrics.accuracy_score: lambda y, guess: np.count_nonzero(y == guess) / len(y),
    metrics.mean_absolute_error: lambda y, guess: np.abs(y - guess).mean(),
    metrics.mean_squared_error: lambda y, guess: np.square(y - guess).mean(),
    metrics.root_mean_squared_error: lambda y, guess: np.sqrt(np.square(y - guess).mean()),
    metrics.r2_score: lambda y, guess: 1 - np.square(y - guess).mean() / (y.var() or np.nan),
}


def _score(scorer: Any, model: Any, outputs: np.ndarray, y: Any) -> Any:
    classifies = isinstance(model, Classifier)
    if isinstance(scorer, _PassthroughScorer):
        metric, sign = metrics.accuracy_score if classifies else metrics.r2_score, 1
    else:
        is_plain = scorer._response_method == "predict" and not scorer._kwargs
        metric, sign = is_plain and scorer._score_func, scorer._sign
    if metric in _QUICK and classifies == (metric is metrics.accuracy_score):
        value = _QUICK[metric](np.asarray(y, None if classifies else float), model.predict(outputs))
        if np.isfinite(value):
            return sign * value
    return scorer(model, outputs, y)


def quick(scorer: Any, has_metadata: bool) -> Any:
    """The same scores. It raises whatever ``error_score`` is, so that the estimator takes over."""
    if isinstance(scorer, _MultimetricScorer):
        scorers = {name: quick(each, has_metadata) for name, each in scorer._scorers.items()}
        return _MultimetricScorer(scorers=scorers, raise_exc=True)
    return scorer if has_metadata else partial(_score, scorer)
