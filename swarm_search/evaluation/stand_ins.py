"""What a scorer sees of a fit by an engine: a model that is given its outputs in place of ``X``."""

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin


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
