"""Chooses the shortcuts that a search may use, and routes each trial to them."""

import math
from collections.abc import Iterable
from typing import Any

from sklearn.utils import get_tags

from swarm_search._compat import num_samples
from swarm_search._evaluation.layers import Layers
from swarm_search._evaluation.problem import Problem
from swarm_search._evaluation.quick_scoring import quick
from swarm_search._evaluation.route import Route
from swarm_search._evaluation.scoring import is_built_in, responses_needed, sees_only_predictions
from swarm_search._evaluation.threads import are_safe_in_threads, thread_limit
from swarm_search._records import Trial, Unsupported, identity, is_number
from swarm_search._shortcuts import SHORTCUTS
from swarm_search._shortcuts.base import ANY, Policy, Shortcut, Workload
from swarm_search._shortcuts.equivalents import standard_values

USUAL_RATE = 0.1
LOADING, COMPILING = 0.5, 12.0  # seconds, roughly, for each shortcut's code


class Plan:
    """It starts with no shortcuts."""

    def __init__(self, problem: Problem, tuned: set[str], n_splits: int, policy: Policy) -> None:
        self.n_splits, self.policy = n_splits, policy
        self._problem, self.layers = problem, Layers(problem, tuned)
        self.shortcuts: dict[type, list[Shortcut]] = {}
        self.chosen: list[Shortcut] = []  # all of those, in order
        self.declined: dict[str, str] = {}
        self.most_threads = 0.0  # that can share the work; 0 if it needs processes
        self.threads_a_fit: int | None = None  # for an estimator that would take every core
        self.quick_scorer: Any = None
        self.is_standard = False  # whether the estimator and the metrics are scikit-learn's own
        self._seconds: dict[Shortcut, float] = {}  # that the estimator would take in its place

    def choose(
        self, samples: Iterable[tuple[dict[str, Any], dict[str, float]]], n_trials: int
    ) -> None:
        """A sample is a typical trial's parameters, with the number of values of each."""
        threads, n_rows = [], num_samples(self._problem.X)
        self.is_standard = is_built_in(self._problem.scorer)
        for params, sizes in samples:
            estimator, own = self.layers.innermost(params)
            self.is_standard &= type(estimator).__module__.startswith("sklearn.")
            chosen: dict[Shortcut, Workload] = {}
            if not (covering := [each for each in SHORTCUTS if each.covers(type(estimator))]):
                self.declined |= self.layers.why_unknown(estimator)
            for shortcut in covering:
                workload = Workload(
                    estimator.get_params(deep=False) | own,
                    self.layers.innermost(sizes)[1],
                    math.prod(sizes.values()),
                    n_trials,
                    self.n_splits,
                    n_rows,
                    self.policy.is_whole_grid,
                )
                try:
                    self._check(shortcut, estimator, workload)
                    chosen[shortcut] = workload
                except Unsupported as reason:
                    if shortcut.applies(workload.settings, set(own), has_equivalents=False):
                        self.declined[shortcut.name] = str(reason)
            if chosen:
                known = {*self.shortcuts.get(type(estimator), []), *chosen}
                self.shortcuts[type(estimator)] = [each for each in SHORTCUTS if each in known]
            first = [each for each in self.route(params).shortcuts if each in chosen][:1]
            threads.append(first[0].most_threads(chosen[first[0]]) if first else 0)
        self.chosen = [s for s in SHORTCUTS if any(s in own for own in self.shortcuts.values())]
        if self.shortcuts:
            self.quick_scorer = quick(self._problem.scorer, bool(self._problem.score_params))
            if is_built_in(self._problem.scorer) and are_safe_in_threads(self.layers):
                self.most_threads = min(threads)

    def _check(self, shortcut: Shortcut, estimator: Any, workload: Workload) -> None:
        problem = self._problem
        if problem.y is None:
            raise Unsupported("there is no target")
        if not shortcut.gives_models:
            if not sees_only_predictions(problem.scorer):
                raise Unsupported("the scorer may look inside the estimator; use make_scorer")
            offered = shortcut.responses(estimator)
            if not all(offered.intersection(each) for each in responses_needed(problem.scorer)):
                raise Unsupported(
                    "the scorer needs probabilities or other output that it lacks; "
                    "score by labels or by roc_auc"
                )
        if get_tags(problem.estimator).input_tags.pairwise:
            raise Unsupported("X is precomputed; pass the features")
        self.policy.require(shortcut.best_kind(type(estimator)), is_seeded=False)
        # The estimator fits much of the winner in any case.
        seconds = (workload.n_trials - 1.5) * self.n_splits * shortcut.seconds_a_fit(workload)
        self._seconds[shortcut] = max(seconds, self._seconds.get(shortcut, -math.inf))
        needs_loading = shortcut.code is not None and shortcut.needs_code
        if not shortcut.pays(workload) or (needs_loading and seconds < LOADING):
            raise Unsupported(
                "the search is too small for it to pay; it serves more candidates or rows"
            )

    def not_compiled(self) -> frozenset[str]:
        """The shortcuts whose code is not worth waiting for. It is compiled in the background."""
        return frozenset(each.name for each in self.chosen if not self._uses_code(each))

    def _uses_code(self, shortcut: Shortcut) -> bool:
        code, seconds = shortcut.code, self._seconds[shortcut]
        if code is None or (code.is_loaded and self.most_threads) or seconds > 8 * COMPILING:
            return True
        if shortcut.needs_code and not self.policy.is_whole_grid:
            return True  # where the swarm goes must not depend on a cache
        return self.is_worth_loading(shortcut) and code.is_ready()

    def is_worth_loading(self, shortcut: Shortcut) -> bool:
        return self._seconds[shortcut] >= LOADING

    def route(self, params: dict[str, Any]) -> Route:
        estimator, own = self.layers.innermost(params)
        if not (shortcuts := self.shortcuts.get(type(estimator))):
            return Route(estimator, {}, {}, {}, None)
        given, scorer = estimator.get_params(deep=False) | own, self._problem.scorer
        needs_probabilities = not sees_only_predictions(scorer) or any(
            methods[0] == "predict_proba" for methods in responses_needed(scorer)
        )
        standard = standard_values(estimator, given, set(own), needs_probabilities)
        settings, prefix = given | standard, self.layers.prefix
        route = Route(
            estimator,
            settings,
            {name: given[name] for name in standard},
            {name: identity(value) for name, value in settings.items()},
            tuple((name, identity(v)) for name, v in params.items() if not name.startswith(prefix)),
        )
        for shortcut in (
            each for each in shortcuts if each.applies(settings, set(own), bool(standard))
        ):
            try:
                shortcut.accept(estimator, settings)
                self.policy.require(
                    shortcut.best_kind(type(estimator)), shortcut.is_seeded(settings)
                )
                route.shortcuts.append(shortcut)
            except Exception as error:
                route.refusals.note(shortcut, error)
        return route

    def rounds_in(self, params: dict[str, Any]) -> str | None:
        """The parameter, if any, whose smaller values can be read off one fit of such a trial."""
        given = self.layers.passed_on(self._problem.fit_params).keys()
        for shortcut in self.route(params).shortcuts:
            if shortcut.is_ensemble and (
                shortcut.fit_params is ANY or given <= shortcut.fit_params
            ):
                names = params.keys() & {self.layers.prefix + name for name in shortcut.sizes}
                return min(names, default=None)
        return None

    def learning_rate(self, params: dict[str, Any]) -> float:
        """A forest has none, but its trees gain about as a booster's do at this rate."""
        estimator, own = self.layers.innermost(params)
        names = ("learning_rate", "eta")
        rates: list[Any] = [*map(own.get, names), *map(estimator.get_params(deep=False).get, names)]
        return next((rate for rate in rates if is_number(rate) and rate > 0), USUAL_RATE)

    def with_few_threads(self, trial: Trial) -> dict[str, Any]:
        """The trial's parameters, with any that keep its fit to a worker's share of the cores."""
        limit = thread_limit(*self.layers.innermost(trial.params), self.threads_a_fit)
        return trial.params | {self.layers.prefix + name: n for name, n in limit.items()}
