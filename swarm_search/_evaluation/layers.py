"""The Pipelines and target transformers round the estimator that predicts."""

from functools import partial, reduce
from typing import Any

from sklearn import get_config
from sklearn.pipeline import Pipeline

from swarm_search._cache import Cache
from swarm_search._evaluation.pipelines import Head
from swarm_search._evaluation.problem import Problem
from swarm_search._evaluation.step import Step, params_of
from swarm_search._evaluation.target_wrapper import TargetWrapper
from swarm_search._records import Fold, FoldData, Trial

type Layer = Head | TargetWrapper


def _peel(estimator: Any, tuned: set[str], fit_params: dict[str, Any]) -> list[Layer]:
    for kind in (Head, TargetWrapper):
        if kind.can_split(estimator, tuned, fit_params):
            layer = kind(estimator, tuned)
            if layer.last_name in tuned:
                return [layer]
            inner = set(params_of(layer.last_name, dict.fromkeys(tuned)))
            return [layer, *_peel(layer.last_step, inner, layer.passed_on(fit_params))]
    return []


class Layers:
    """From the outside in, as far as they can be run apart."""

    def __init__(self, problem: Problem, tuned: set[str]) -> None:
        self._problem = problem
        # Routed metadata may be meant for any step and method, so the Pipeline must route it.
        routed = get_config()["enable_metadata_routing"] and (
            problem.fit_params or problem.score_params
        )
        # Square data may be a precomputed kernel, which is split as each trial's tags say.
        shape = getattr(problem.X, "shape", ())
        may_be_kernel = len(shape) == 2 and len(set(shape)) == 1
        self.all = (
            [] if routed or may_be_kernel else _peel(problem.estimator, tuned, problem.fit_params)
        )
        self.head = self.all[0] if self.all and isinstance(self.all[0], Head) else None
        self.prefix = "".join(f"{layer.last_name}__" for layer in self.all)

    def innermost(self, params: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """The estimator that predicts, not yet configured, and the parameters meant for it."""
        estimator = self._problem.estimator
        for layer in self.all:
            estimator = params.get(layer.last_name, layer.last_step)
            params = params_of(layer.last_name, params)
        return estimator, params

    def why_unknown(self, estimator: Any) -> dict[str, str]:
        """Of an estimator that no shortcut covers, if it has one inside that a shortcut might."""
        if not isinstance(estimator, Pipeline):
            return {}
        return {
            "Pipelines": "it is a subclass, is verbose, has callbacks or routed metadata, or X is "
            "square; use a plain Pipeline"
        }

    def passed_on(self, fit_params: dict[str, Any]) -> dict[str, Any]:
        """Those that reach the estimator that predicts."""
        return reduce(lambda params, layer: layer.passed_on(params), self.all, fit_params)

    def assemble(self, model: Any, data: FoldData, depth: int | None = None) -> Any:
        """The user's whole estimator, from a model that was fitted inside so many layers."""
        steps = data.steps
        for layer in reversed(self.all[:depth]):
            steps, own = (
                steps[: len(steps) - len(layer.steps)],
                steps[len(steps) - len(layer.steps) :],
            )
            model = layer.around(model, own)
        return model

    def enter(
        self,
        trial: Trial,
        params: dict[str, Any],
        fold: Fold,
        cache: Cache,
        depth: int | None = None,
    ) -> Step:
        """The step that lies inside the first ``depth`` layers, or inside all."""
        problem = self._problem
        step = Step(
            problem.estimator,
            params,
            trial.value_ids,
            problem.rows_of(problem.fit_params, fold.train),
            partial(problem.split, problem.estimator, fold),
            fold.number,
        )
        for layer in self.all[:depth]:
            step = layer.enter(step, cache)
        return step
