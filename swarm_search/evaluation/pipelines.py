"""Fits a Pipeline's transformers once for all the candidates that share them."""

from collections.abc import Callable, Hashable
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline

from swarm_search.evaluation.cache import Cache, bytes_in
from swarm_search.evaluation.records import Fit


@dataclass(slots=True)
class FoldData:
    """A fold's rows as they reach an estimator, after the fitted ``steps``."""

    X_fit: Any
    y_train: Any
    X_test: Any
    y_test: Any
    # The training rows, for train scores. ``transform`` may differ from ``fit_transform``.
    X_train: Any
    steps: tuple[tuple[str, Any], ...] = ()

    def copy(self) -> "FoldData":
        """A copy that an estimator may write in."""
        arrays = (self.X_fit, self.y_train, self.X_test, self.y_test, self.X_train)
        return FoldData(*(deepcopy(array) for array in arrays), self.steps)  # type: ignore[call-arg]

    def n_bytes(self) -> float:
        try:
            return bytes_in(self)
        except Exception:  # a step or its output cannot be pickled, so it cannot be measured
            return float("inf")


def params_of(step: str, params: dict[str, Any]) -> dict[str, Any]:
    """The entries addressed to a step, without its name."""
    prefix = step + "__"
    return {name[len(prefix) :]: value for name, value in params.items() if name.startswith(prefix)}


def step_of(name: str) -> str:
    return name.partition("__")[0]


class Head:
    """The steps of a Pipeline before the last, cut into segments at each tuned step."""

    def __init__(self, pipeline: Pipeline, tuned: set[str]) -> None:
        *self._steps, (self.last_name, self.last_step) = pipeline.steps
        tuned_steps = set(map(step_of, tuned))
        cuts = [i for i, (name, _) in enumerate(self._steps) if i == 0 or name in tuned_steps]
        self._segments = [self._steps[a:b] for a, b in pairwise([*cuts, len(self._steps)])]
        self.is_tuned = bool(tuned_steps - {self.last_name})

    @staticmethod
    def can_split(estimator: Any, tuned: set[str], fit_params: dict[str, Any]) -> bool:
        """Whether running the steps one by one is the same as running the whole."""
        if type(estimator) is not Pipeline or estimator.verbose or estimator.transform_input:
            return False
        try:
            estimator._validate_params()
            estimator._validate_steps()
        except (TypeError, ValueError):
            return False
        addressed = set(map(step_of, tuned | set(fit_params)))
        return (
            addressed <= set(estimator.named_steps)
            and all("__" in name for name in fit_params)
            and not hasattr(estimator, "_skl_callbacks")
        )

    def key(self, fit: Fit, depth: int | None = None) -> Hashable:
        """What identifies the output of the first ``depth`` segments; None if it cannot recur."""
        if not self.is_tuned:
            return fit.fold.number, ()
        names = {name for segment in self._segments[:depth] for name, _ in segment}
        keys = tuple(item for item in fit.keys.items() if step_of(item[0]) in names)
        if any(key is None for _, key in keys):
            return None
        return fit.fold.number, len(names), keys

    def output(
        self,
        fit: Fit,
        split: Callable[[], FoldData],
        fit_params: dict[str, Any],
        cache: Cache,
        depth: int | None = None,
    ) -> FoldData:
        """The fold after the first ``depth`` segments, not to be written in."""
        depth = len(self._segments) if depth is None else depth
        if depth == 0:
            return split()

        def run_segment() -> FoldData:
            data = self.output(fit, split, fit_params, cache, depth - 1)
            data = data.copy() if depth > 1 else data
            segment = clone(Pipeline([*self._segments[depth - 1], (self.last_name, "passthrough")]))
            names = {name for name, _ in segment.steps[:-1]}

            def addressed(params: dict[str, Any]) -> dict[str, Any]:
                return {name: value for name, value in params.items() if step_of(name) in names}

            segment.set_params(**clone(addressed(fit.params), safe=False))
            data.X_fit = segment.fit_transform(data.X_fit, data.y_train, **addressed(fit_params))
            # Not ``segment.transform``, which takes a step with no state for an unfitted one.
            for _, step in segment.steps:
                if step is not None and step != "passthrough":
                    data.X_test = step.transform(data.X_test)
                    data.X_train = None if data.X_train is None else step.transform(data.X_train)
            data.steps += tuple(segment.steps[:-1])
            return data

        return cache.get(self.key(fit, depth), run_segment, FoldData.n_bytes)
