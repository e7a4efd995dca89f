"""Lets an engine see through a ``TransformedTargetRegressor`` to the regressor inside."""

import sys
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone

from swarm_search.evaluation.cache import Cache
from swarm_search.evaluation.records import FoldData, Request, Undo, params_of, step_of


class _Mirror(RegressorMixin, BaseEstimator):
    """Inside the wrapper, this shows what a regressor is given, and predicts what it is told."""

    def fit(self, X: Any, y: np.ndarray) -> Self:
        self.y_ = y
        return self

    def predict(self, predictions: np.ndarray) -> np.ndarray:
        return predictions


class TargetWrapper:
    last_name, is_tuned = "regressor", False

    def __init__(self, wrapper: Any, tuned: set[str]) -> None:
        self._wrapper, self.last_step = wrapper, wrapper.regressor

    @staticmethod
    def can_split(estimator: Any, tuned: set[str], fit_params: dict[str, Any]) -> bool:
        kind = getattr(sys.modules.get("sklearn.compose"), "TransformedTargetRegressor", None)
        return type(estimator) is kind and set(map(step_of, tuned)) <= {"regressor"}

    def passed_on(self, fit_params: dict[str, Any]) -> dict[str, Any]:
        return fit_params

    def enter(self, request: Request, cache: Cache) -> Request:
        def load() -> FoldData:
            data, wrapper = request.load(), clone(self._wrapper).set_params(regressor=_Mirror())
            wrapper.fit(None, data.y_train)
            undo = (*data.undo, Undo(np.asarray(data.y_train), wrapper.predict))
            return replace(data, y_train=wrapper.regressor_.y_, undo=undo)

        return replace(
            request,
            estimator=request.params.get("regressor", self.last_step),
            params=params_of("regressor", request.params),
            keys=params_of("regressor", request.keys),
            load=load,
        )
