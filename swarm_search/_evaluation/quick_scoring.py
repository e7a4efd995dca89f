"""Scores a shortcut's predictions with less overhead than scikit-learn's scorers have."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import ClassifierMixin

from swarm_search._compat import MultimetricScorer, PassthroughScorer


def _r2(y: np.ndarray, guess: np.ndarray) -> float:
    return 1 - np.square(y - guess).sum() / (np.square(y - y.mean()).sum() or np.nan)


# The usual metrics, to the last digit, but unweighted and without the checks of input that take as
# long as the fit. Each is NaN where scikit-learn has a special case.
_QUICK: dict[Callable, Callable[[np.ndarray, np.ndarray], float]] = {
    metrics.accuracy_score: lambda y, guess: np.count_nonzero(y == guess) / len(y),
    metrics.mean_absolute_error: lambda y, guess: np.abs(y - guess).mean(),
    metrics.mean_squared_error: lambda y, guess: np.square(y - guess).mean(),
    metrics.root_mean_squared_error: lambda y, guess: np.sqrt(np.square(y - guess).mean()),
    metrics.r2_score: _r2,
}


def _score(scorer: Any, model: Any, outputs: np.ndarray, y: Any) -> Any:
    classifies = isinstance(model, ClassifierMixin)
    if isinstance(scorer, PassthroughScorer):
        metric, sign = metrics.accuracy_score if classifies else metrics.r2_score, 1
    else:
        is_plain = scorer._response_method == "predict" and not scorer._kwargs
        metric, sign = is_plain and scorer._score_func, scorer._sign
    if any(metric is each for each in _QUICK) and classifies == (metric is metrics.accuracy_score):
        guess = model.predict(outputs)
        if classifies or guess.dtype == np.float64:
            with np.errstate(all="ignore"):
                value = _QUICK[metric](np.asarray(y, None if classifies else float), guess)
            if np.isfinite(value):
                return sign * value
    return scorer(model, outputs, y)


def quick(scorer: Any, has_metadata: bool) -> Any:
    """The same scores. It raises whatever ``error_score`` is, so that the estimator takes over."""
    if isinstance(scorer, MultimetricScorer):
        scorers = {name: quick(each, has_metadata) for name, each in scorer._scorers.items()}
        return MultimetricScorer(scorers=scorers, raise_exc=True)
    return scorer if has_metadata else partial(_score, scorer)
