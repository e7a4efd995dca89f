"""Lets a shortcut see through a ``TransformedTargetRegressor`` to the regressor inside."""

from copy import deepcopy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from swarm_search._cache import Cache
from swarm_search._compat import is_class
from swarm_search._evaluation.step import Step, params_of, step_of
from swarm_search._records import FoldData, TargetTransform, configured


class _Mirror(RegressorMixin, BaseEstimator):
    """Inside the wrapper, this shows what a regressor is given, and predicts what it is told."""

    def fit(self, X: Any, y: np.ndarray) -> Self:
        self.y_ = y
        return self

    def predict(self, predictions: np.ndarray) -> np.ndarray:
        return predictions


class InOriginalUnits(RegressorMixin, BaseEstimator):
    """A fitted regressor, with its predictions taken back through the targets' transforms."""

    def __init__(self, model: Any, transforms: tuple[TargetTransform, ...]) -> None:
        self.model, self.transforms = model, transforms

    def predict(self, X: Any) -> np.ndarray:
        predictions = self.model.predict(X).copy()
        for transform in reversed(self.transforms):
            predictions = transform.inverse(predictions)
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

    def enter(self, outer: Step, cache: Cache) -> Step:
        own = {name: outer.params[name] for name in self._own if name in outer.params}

        def load() -> FoldData:
            data = outer.load()
            wrapper = configured(self._wrapper, own | {"regressor": _Mirror()})
            wrapper.fit(None, deepcopy(data.y_train))  # a transformer may write in place
            transforms = (*data.target_transforms, TargetTransform(data.y_train, wrapper.predict))
            return replace(data, y_train=wrapper.regressor_.y_, target_transforms=transforms)

        return replace(
            outer,
            estimator=outer.params.get("regressor", self.last_step),
            params=params_of("regressor", outer.params),
            value_ids=params_of("regressor", outer.value_ids),
            load=load,
            data_key=outer.key_after(own),
        )
