"""What a scorer sees of a shortcut's fit: a model that is given its outputs in place of ``X``.

``outputs_of`` gives the same outputs from the real estimator, to check the shortcut by.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin


class Regressor(RegressorMixin, BaseEstimator):
    def predict(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0]

    def outputs_of(self, fitted: Any, X: Any) -> np.ndarray:
        return fitted.predict(X)[:, None]

    def extremes(
        self, outputs: np.ndarray, errors: np.ndarray, truth: np.ndarray, predict: Callable
    ) -> list[np.ndarray]:
        """The best and the worst outputs within ``errors``. ``predict`` gives them y's units."""
        guess = predict(outputs)
        steps_to_truth = np.nan_to_num((truth - guess) / (predict(outputs + errors) - guess))
        away = np.where(steps_to_truth > 0, -1, 1)
        return [outputs + errors * steps[:, None] for steps in (steps_to_truth.clip(-1, 1), away)]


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

    def outputs_of(self, fitted: Any, X: Any) -> np.ndarray:
        return fitted.predict_proba(X)


class OddsClassifier(Classifier):
    """Is given log odds: of each class, or of the second of two."""

    def decision_function(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def predict_proba(self, outputs: np.ndarray) -> np.ndarray:
        shares = shares_from_odds(outputs, axis=1)
        return np.hstack([1 - shares, shares]) if outputs.shape[1] == 1 else shares

    def outputs_of(self, fitted: Any, X: Any) -> np.ndarray:
        odds = fitted.decision_function(X)
        return odds.reshape(len(odds), -1)


def shares_from_odds(odds: np.ndarray, axis: int) -> np.ndarray:
    return expit(odds) if odds.shape[axis] == 1 else softmax(odds, axis=axis)
