"""Lets an engine see through a ``TransformedTargetRegressor`` to the regressor inside."""

from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from swarm_search._private import is_class
from swarm_search.evaluation.cache import Cache
from swarm_search.evaluation.records import FoldData, Request, Undo, configured, params_of, step_of


class _Mirror(RegressorMixin, BaseEstimator):
    """Inside the wrapper, this shows what a regressor is given, and predicts what it is told."""

    def fit(self, X: Any, y: np.ndarray) -> Self:
        self.y_ = y
        return self

    def predict(self, predictions: np.ndarray) -> np.ndarray:
        return predictions


class TargetWrapper:
    last_name = "regressor"

    def __init__(self, wrapper: Any, tuned: set[str]) -> None:
        self._wrapper, self.last_step = wrapper, wrapper.regressor
        self._own = sorted(name for name in tuned if step_of(name) != self.last_name)
        self.is_tuned = bool(self._own)

    @staticmethod
    def can_split(estimator: Any, tuned: set[str], fit_params: dict[str, Any]) -> bool:
        return is_class(type(estimator), "sklearn.compose", "TransformedTargetRegressor")

    def passed_on(self, fit_params: dict[str, Any]) -> dict[str, Any]:
        return fit_params

    def enter(self, request: Request, cache: Cache) -> Request:
        own = {name: request.params[name] for name in self._own if name in request.params}

        def load() -> FoldData:
            data = request.load()
            wrapper = configured(self._wrapper, own | {"regressor": _Mirror()})
            wrapper.fit(None, deepcopy(data.y_train))  # a transformer may write in place
            undo = (*data.undo, Undo(data.y_train, wrapper.predict))
            return replace(data, y_train=wrapper.regressor_.y_, undo=undo)

        return replace(
            request,
            estimator=request.params.get("regressor", self.last_step),
            params=params_of("regressor", request.params),
            keys=params_of("regressor", request.keys),
            load=load,
            data_key=request.key_after(own),
        )
