"""One estimator of a composite, with the parameters and the data that reach it in a fit."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, Self

from sklearn.base import BaseEstimator, RegressorMixin

from swarm_search._records import FoldData


@dataclass(slots=True)
class Step:
    estimator: Any  # not yet configured
    params: dict[str, Any]
    value_ids: dict[str, Hashable]  # as in ``Trial``
    fit_params: dict[str, Any]
    load: Callable[[], FoldData]
    data_key: Hashable  # what identifies the data in a cache; None if it cannot recur

    def key_after(self, names: Iterable[str]) -> Hashable:
        """What identifies the data after a step that these parameters bear on."""
        ids = tuple((name, self.value_ids[name]) for name in names)
        recurs = self.data_key is not None and all(value_id is not None for _, value_id in ids)
        return (self.data_key, ids) if recurs else None


def params_of(step: str, params: dict[str, Any]) -> dict[str, Any]:
    """The entries addressed to a step, without its name."""
    prefix = step + "__"
    return {name[len(prefix) :]: value for name, value in params.items() if name.startswith(prefix)}


def step_of(name: str) -> str:
    return name.partition("__")[0]


class Mirror(RegressorMixin, BaseEstimator):
    """In a composite, this shows what the last step is given, and predicts what it is told."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self.X_, self.y_ = X, y
        return self

    def predict(self, predictions: Any) -> Any:
        return predictions
