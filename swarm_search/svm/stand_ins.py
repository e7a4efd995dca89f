"""What a scorer sees of a fit by the engine: a model that is given margins in place of ``X``."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from swarm_search._private import _MultimetricScorer, _PassthroughScorer
from swarm_search.svm.voting import decision_values, winners


class MarginClassifier(ClassifierMixin, BaseEstimator):
    def __init__(self, classes: np.ndarray, shape: str, break_ties: bool) -> None:
        self.classes_, self._shape, self._break_ties = classes, shape, break_ties

    def predict(self, margins: np.ndarray) -> np.ndarray:
        return self.classes_[winners(margins, len(self.classes_), self._break_ties)]

    def decision_function(self, margins: np.ndarray) -> np.ndarray:
        return decision_values(margins, len(self.classes_), self._shape)


class MarginRegressor(RegressorMixin, BaseEstimator):
    def predict(self, margins: np.ndarray) -> np.ndarray:
        return margins[:, 0]


# The usual metrics, unweighted and without the checks of input that take as long as the fit.
# Each is NaN where scikit-learn has a special case.
_LEAN: dict[Callable, Callable[[np.ndarray, np.ndarray], float]] = {
    metrics.accuracy_score: lambda y, guess: np.count_nonzero(y == guess) / len(y),
    metrics.mean_absolute_error: lambda y, guess: np.abs(y - guess).mean(),
    metrics.mean_squared_error: lambda y, guess: np.square(y - guess).mean(),
    metrics.root_mean_squared_error: lambda y, guess: np.sqrt(np.square(y - guess).mean()),
    metrics.r2_score: lambda y, guess: 1 - np.square(y - guess).mean() / (y.var() or np.nan),
}


def _score(scorer: Any, model: Any, margins: np.ndarray, y: np.ndarray) -> Any:
    classifies = isinstance(model, MarginClassifier)
    if isinstance(scorer, _PassthroughScorer):
        metric, sign = metrics.accuracy_score if classifies else metrics.r2_score, 1
    else:
        is_plain = scorer._response_method == "predict" and not scorer._kwargs
        metric, sign = is_plain and scorer._score_func, scorer._sign
    if metric in _LEAN and classifies == (metric is metrics.accuracy_score):
        value = _LEAN[metric](y, model.predict(margins))
        if np.isfinite(value):
            return sign * value
    return scorer(model, margins, y)


def lean(scorer: Any) -> Any:
    """A scorer with less overhead, for the stand-ins and for scoring without metadata."""
    if isinstance(scorer, _MultimetricScorer):
        scorers = {name: partial(_score, each) for name, each in scorer._scorers.items()}
        return _MultimetricScorer(scorers=scorers, raise_exc=scorer._raise_exc)
    return partial(_score, scorer)
