"""Fits a Pipeline's transformers once for all the candidates that share them."""

from collections.abc import Hashable
from functools import partial
from itertools import pairwise
from typing import Any

from sklearn.pipeline import Pipeline

from swarm_search._cache import Cache, bytes_in
from swarm_search._compat import is_class
from swarm_search._evaluation.step import Mirror, Step, params_of, step_of
from swarm_search._evaluation.text import AFTER_COUNTING, tokenising_once
from swarm_search._records import FoldData, configured


class Head:
    """The steps of a Pipeline before the last, cut into segments at each tuned step."""

    def __init__(self, pipeline: Pipeline, tuned: set[str]) -> None:
        *self.steps, (self.last_name, self.last_step) = pipeline.steps
        tuned_steps = set(map(step_of, tuned))
        cuts = [i for i, (name, _) in enumerate(self.steps) if i == 0 or name in tuned_steps]
        self._segments = [self.steps[a:b] for a, b in pairwise([*cuts, len(self.steps)])]
        kind: Any = type(pipeline)
        self._pipeline = partial(kind, memory=pipeline.memory)
        self._name = id(pipeline)
        self.is_tuned = bool(tuned_steps - {self.last_name})

    @staticmethod
    def can_split(estimator: Any, tuned: set[str], fit_params: dict[str, Any]) -> bool:
        """Whether running the steps one by one is the same as running the whole."""
        kind = type(estimator)
        if (
            not (kind is Pipeline or is_class(kind, "imblearn.pipeline", "Pipeline"))
            or estimator.verbose
        ):
            return False
        if estimator.transform_input and (
            estimator.transform_input != kind([]).transform_input
            or any(name.endswith(estimator.transform_input) for name in fit_params)
        ):
            return False
        try:
            estimator._validate_params()
            estimator._validate_steps()
        except TypeError, ValueError:
            return False
        addressed = set(map(step_of, tuned | set(fit_params)))
        return (
            addressed <= set(estimator.named_steps)
            and all("__" in name for name in fit_params)
            and not hasattr(estimator, "_skl_callbacks")
        )

    def passed_on(self, fit_params: dict[str, Any]) -> dict[str, Any]:
        return params_of(self.last_name, fit_params)

    def around(self, model: Any, steps: tuple[tuple[str, Any], ...]) -> Any:
        """The whole Pipeline, from its fitted parts."""
        return self._pipeline([*steps, (self.last_name, model)])

    def enter(self, outer: Step, cache: Cache) -> Step:
        """The last step, with the output of the others for its data."""
        name, depth = self.last_name, len(self._segments)
        return Step(
            outer.params.get(name, self.last_step),
            params_of(name, outer.params),
            params_of(name, outer.value_ids),
            self.passed_on(outer.fit_params),
            partial(self._output, outer, cache, depth),
            self._key(outer, depth),
        )

    def _key(self, outer: Step, depth: int) -> Hashable:
        """What identifies the output of the first ``depth`` segments; None if it cannot recur."""
        names = {name for segment in self._segments[:depth] for name, _ in segment}
        key = outer.key_after(name for name in outer.value_ids if step_of(name) in names)
        return None if key is None else (key, depth)

    def _output(self, outer: Step, cache: Cache, depth: int) -> FoldData:
        """The fold after the first ``depth`` segments, not to be written in."""
        if depth == 0:
            return outer.load()

        def run_segment() -> FoldData:
            data = self._output(outer, cache, depth - 1).writable()
            steps = self._segments[depth - 1]
            names = {name for name, _ in steps}

            def addressed(params: dict[str, Any]) -> dict[str, Any]:
                return {name: value for name, value in params.items() if step_of(name) in names}

            segment = self._pipeline([*steps, (self.last_name, Mirror())])
            segment = configured(segment, addressed(outer.params))
            first_name, first = segment.steps[0]
            with tokenising_once(first, self._text_key(outer, first_name), data, cache):
                mirror = segment.fit(data.X_fit, data.y_train, **addressed(outer.fit_params))[-1]
                # Not ``segment.transform``, which takes a step with no state for an unfitted one.
                for _, step in segment.steps[:-1]:
                    if step not in (None, "passthrough") and not hasattr(step, "fit_resample"):
                        data.X_test = step.transform(data.X_test)
                        data.X_train = (
                            None if data.X_train is None else step.transform(data.X_train)
                        )
            data.X_fit, data.y_train = mirror.X_, mirror.y_
            data.steps += tuple(segment.steps[:-1])
            return data

        return cache.get(self._key(outer, depth), run_segment, bytes_in)

    def _text_key(self, outer: Step, step: str) -> Hashable:
        """What identifies the way in which a step tokenises."""
        own = [name for name in outer.value_ids if step_of(name) == step]
        ids = [(n, outer.value_ids[n]) for n in own if n.rpartition("__")[2] not in AFTER_COUNTING]
        return (self._name, step, *ids) if all(value_id for _, value_id in ids) else None
