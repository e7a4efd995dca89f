"""Lets a shortcut see through a ``TransformedTargetRegressor`` to the regressor inside."""

from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, clone

from swarm_search._cache import Cache
from swarm_search._compat import is_class
from swarm_search._evaluation.step import Mirror, Step, params_of, step_of
from swarm_search._records import FoldData, configured


class InOriginalUnits(RegressorMixin, BaseEstimator):
    """A fitted regressor, with its predictions taken back through the targets' transforms."""

    def __init__(self, model: Any, inverses: tuple[Callable, ...]) -> None:
        self.model, self.inverses = model, inverses

    def predict(self, X: Any) -> np.ndarray:
        predictions = self.model.predict(X).copy()
        for inverse in reversed(self.inverses):
            predictions = inverse(predictions)
        return predictions


class TargetWrapper:
    last_name = "regressor"

    def __init__(self, wrapper: Any, tuned: set[str]) -> None:
        self._wrapper, self.last_step = wrapper, wrapper.regressor
        self._own = sorted(name for name in tuned if step_of(name) != self.last_name)
        self.steps = [(self.last_name, wrapper.transformer)]
        self.is_tuned = bool(self._own)

    @staticmethod
    def can_split(estimator: Any, tuned: set[str], fit_params: dict[str, Any]) -> bool:
        return is_class(type(estimator), "sklearn.compose", "TransformedTargetRegressor")

    def passed_on(self, fit_params: dict[str, Any]) -> dict[str, Any]:
        return fit_params

    def around(self, model: Any, steps: tuple[tuple[str, Any], ...]) -> Any:
        wrapper = copy(steps[0][1])
        wrapper.regressor, wrapper.regressor_ = clone(model), model
        return wrapper

    def enter(self, outer: Step, cache: Cache) -> Step:
        own = {name: outer.params[name] for name in self._own if name in outer.params}

        def load() -> FoldData:
            data = outer.load()
            wrapper = configured(self._wrapper, own | {"regressor": Mirror()})
            wrapper.fit(None, deepcopy(data.y_train))  # a transformer may write in place
            return replace(
                data,
                y_train=wrapper.regressor_.y_,
                steps=(*data.steps, (self.last_name, wrapper)),
                inverses=(*data.inverses, wrapper.predict),
            )

        return replace(
            outer,
            estimator=outer.params.get("regressor", self.last_step),
            params=params_of("regressor", outer.params),
            value_ids=params_of("regressor", outer.value_ids),
            load=load,
            data_key=outer.key_after(own),
        )
