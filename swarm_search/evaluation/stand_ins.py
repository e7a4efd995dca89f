"""What a scorer sees of a fit by an engine: a model that is given its outputs in place of ``X``."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from swarm_search._private import _MultimetricScorer, _PassthroughScorer


class Regressor(RegressorMixin, BaseEstimator):
    def predict(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0]


class Classifier(ClassifierMixin, BaseEstimator):
    def __init__(self, classes: np.ndarray) -> None:
        self.classes_ = classes

    def predict(self, outputs: np.ndarray) -> np.ndarray:
        is_binary = outputs.shape[1] == 1
        return self.classes_[(outputs[:, 0] > 0).astype(int) if is_binary else outputs.argmax(1)]


class ShareClassifier(Classifier):
    """Is given each class's share of the votes."""

    def predict_proba(self, outputs: np.ndarray) -> np.ndarray:
        return outputs


class OddsClassifier(Classifier):
    """Is given log odds: of each class, or of the second of two."""

    def decision_function(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def predict_proba(self, outputs: np.ndarray) -> np.ndarray:
        if outputs.shape[1] == 1:
            return np.hstack([1 - expit(outputs), expit(outputs)])
        return softmax(outputs, axis=1)


# The usual metrics, unweighted and without the checks of input that take as long as the fit.
# Each is NaN where scikit-learn has a special case.
_LEAN: dict[Callable, Callable[[np.ndarray, np.ndarray], float]] = {
    metrics.accuracy_score: lambda y, guess: np.count_nonzero(y == guess) / len(y),
    metrics.mean_absolute_error: lambda y, guess: np.abs(y - guess).mean(),
    metrics.mean_squared_error: lambda y, guess: np.square(y - guess).mean(),
    metrics.root_mean_squared_error: lambda y, guess: np.sqrt(np.square(y - guess).mean()),
    metrics.r2_score: lambda y, guess: 1 - np.square(y - guess).mean() / (y.var() or np.nan),
}


def _score(scorer: Any, model: Any, outputs: np.ndarray, y: np.ndarray) -> Any:
    classifies = isinstance(model, Classifier)
    if isinstance(scorer, _PassthroughScorer):
        metric, sign = metrics.accuracy_score if classifies else metrics.r2_score, 1
    else:
        is_plain = scorer._response_method == "predict" and not scorer._kwargs
        metric, sign = is_plain and scorer._score_func, scorer._sign
    if metric in _LEAN and classifies == (metric is metrics.accuracy_score):
        value = _LEAN[metric](y, model.predict(outputs))
        if np.isfinite(value):
            return sign * value
    return scorer(model, outputs, y)


def lean(scorer: Any) -> Any:
    """A scorer with less overhead, for the stand-ins and for scoring without metadata."""
    if isinstance(scorer, _MultimetricScorer):
        scorers = {name: partial(_score, each) for name, each in scorer._scorers.items()}
        return _MultimetricScorer(scorers=scorers, raise_exc=scorer._raise_exc)
    return partial(_score, scorer)
