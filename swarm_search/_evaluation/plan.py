"""Chooses the shortcuts that a search may use, and that will pay."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

from sklearn.utils import get_tags

from swarm_search._compat import is_class, num_samples
from swarm_search._evaluation.layers import Layers
from swarm_search._evaluation.pipelines import Head
from swarm_search._evaluation.problem import Problem
from swarm_search._evaluation.quick_scoring import quick
from swarm_search._evaluation.scoring import is_built_in, responses_needed, sees_only_predictions
from swarm_search._records import Trial
from swarm_search._shortcuts import SHORTCUTS
from swarm_search._shortcuts.base import Policy, Settings, Shortcut, Unsupported, Workload

# Any other step may keep state in its process, as liblinear does its random generator.
SAFE_IN_THREADS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "Normalizer")


class Plan:
    """It starts with no shortcuts."""

    def __init__(self, problem: Problem, tuned: set[str], n_splits: int, policy: Policy) -> None:
        self.n_splits = n_splits
        self._problem, self.layers, self.policy = problem, Layers(problem, tuned), policy
        self.shortcuts: dict[type, list[Shortcut]] = {}
        self._names: dict[type, list[str]] = {}
        self.declined: dict[str, str] = {}
        self.prefers_threads = False
        self.quick_scorer: Any = None

    def choose(
        self, samples: Iterable[tuple[dict[str, Any], dict[str, float]]], n_trials: int
    ) -> None:
        """A sample is a typical trial's parameters, with the number of values of each."""
        suit_threads = []
        for params, sizes in samples:
            estimator, own = self.layers.innermost(params)
            kind, n_values = type(estimator), self.layers.innermost(sizes)[1]
            suit_threads.append(False)
            for shortcut in (each for each in SHORTCUTS if each.covers(kind)):
                self._names[kind] = list(estimator.get_params(deep=False))
                workload = Workload(
                    self.settings(estimator, own),
                    n_values,
                    math.prod(sizes.values()),
                    n_trials,
                    self.n_splits,
                    num_samples(self._problem.X),
                )
                try:
                    self._check(shortcut, estimator, workload)
                except Unsupported as reason:
                    self.declined[shortcut.name] = str(reason)
                    continue
                chosen = {*self.shortcuts.get(kind, []), shortcut}
                self.shortcuts[kind] = [each for each in SHORTCUTS if each in chosen]
                suit_threads[-1] |= shortcut.suits_threads(workload)
        if self.shortcuts:
            self.quick_scorer = quick(self._problem.scorer, bool(self._problem.score_params))
            self.prefers_threads = all(suit_threads) and self._rest_is_safe_in_threads()

    def _check(self, shortcut: Shortcut, estimator: Any, workload: Workload) -> None:
        problem = self._problem
        if problem.y is None:
            raise Unsupported("there is no target")
        if not sees_only_predictions(problem.scorer):
            raise Unsupported("the scorer may look inside the estimator; use make_scorer")
        if not all(
            shortcut.responses(estimator) & each for each in responses_needed(problem.scorer)
        ):
            raise Unsupported("the scorer needs probabilities or other output that it cannot give")
        if get_tags(problem.estimator).input_tags.pairwise:
            raise Unsupported("X is precomputed")
        self.policy.require(shortcut.best_kind(type(estimator)), is_seeded=False)
        if not shortcut.pays(workload):
            raise Unsupported("the search is too small for it to pay")

    def _rest_is_safe_in_threads(self) -> bool:
        return is_built_in(self._problem.scorer) and all(
            isinstance(layer, Head)
            and not layer.is_tuned
            and all(
                is_class(type(step), "sklearn.preprocessing", *SAFE_IN_THREADS)
                for _, step in layer.steps
            )
            for layer in self.layers.all
        )

    def settings(self, estimator: Any, params: dict[str, Any]) -> Settings:
        return {name: getattr(estimator, name) for name in self._names[type(estimator)]} | params

    def shared_by(self, shortcut: Shortcut) -> set[str]:
        return {self.layers.prefix + name for name in shortcut.shared}

    def family_of(self, trial: Trial) -> Hashable:
        """The same for trials of which a shortcut can score several at once."""
        if not self.shortcuts:
            return trial
        estimator, params = self.layers.innermost(trial.params)
        for shortcut in self.shortcuts.get(type(estimator), []):
            if shortcut.shared & params.keys():
                try:
                    self.accept(shortcut, estimator, self.settings(estimator, params))
                except Unsupported:
                    continue
                return shortcut, trial.apart_from(self.shared_by(shortcut))
        return trial

    def accept(self, shortcut: Shortcut, estimator: Any, settings: Settings) -> None:
        """Raise ``Unsupported`` for whatever can be told without the data."""
        shortcut.accept(estimator, settings)
        self.policy.require(shortcut.best_kind(type(estimator)), shortcut.is_seeded(settings))
