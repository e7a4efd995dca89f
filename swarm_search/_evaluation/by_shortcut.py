"""Offers one task to the shortcuts, and keeps what they say."""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from copy import deepcopy
from dataclasses import replace
from functools import cache

from swarm_search._cache import Cache
from swarm_search._evaluation import check
from swarm_search._evaluation.bounds import score_prediction
from swarm_search._evaluation.plan import Plan
from swarm_search._evaluation.route import Refusals
from swarm_search._evaluation.scorer import FoldScorer, signature
from swarm_search._evaluation.threads import thread_limit
from swarm_search._records import Kind, Mode, Result, Task, Trial, Unsupported
from swarm_search._shortcuts.base import ANY, Fitted, FoldContext, Predict, Settings, Shortcut


class ShortcutRun:
    def __init__(
        self,
        plan: Plan,
        cache: Cache,
        scorer: FoldScorer,
        task: Task,
        is_cancelled: Callable[[], bool],
    ) -> None:
        self._plan, self._cache, self._scorer = plan, cache, scorer
        self._task, self._is_cancelled = task, is_cancelled
        self._policy = (
            plan.policy._replace(exact_only=True) if task.mode is Mode.EXACT else plan.policy
        )
        self.results: dict[Trial, Result] = {}
        self._refusals: dict[Trial, Refusals] = defaultdict(Refusals)
        self._warnings: dict[str, str] = {}

    def run(self) -> None:
        """Each shortcut in turn is offered the trials that accept it and still lack a result."""
        for shortcut in self._plan.chosen:
            families: dict[Hashable, list[Trial]] = defaultdict(list)
            for trial in self._task.trials:
                if trial not in self.results and shortcut in trial.route.shortcuts:
                    families[trial.route.apart_from(shortcut.sizes | shortcut.shared)].append(trial)
            for family in families.values():
                if self._policy.objection(
                    shortcut.best_kind(type(family[0].route.estimator)), False
                ):
                    continue
                try:
                    (self._check if self._task.mode is Mode.CHECK else self._score)(
                        shortcut, family
                    )
                except Exception as error:
                    for trial in family:
                        self._refusals[trial].note(shortcut, error)

    def annotate(self, trial: Trial, result: Result) -> Result:
        before, now = trial.route.refusals, self._refusals[trial]
        result.declined = before.reasons | now.reasons
        result.warnings = result.warnings | self._warnings
        # If the estimator fails as well, the fault is in the input, and it has said so.
        if (before.bugs or now.bugs) and result.is_sound(self._scorer.problem.return_train_score):
            result.warnings |= before.bugs | now.bugs
        return result

    def _settings(self, trial: Trial) -> Settings:
        route = trial.route
        return route.settings | thread_limit(
            route.estimator, route.settings, self._plan.threads_a_fit
        )

    def _context(self, shortcut: Shortcut, trial: Trial) -> FoldContext:
        step = self._plan.layers.enter(trial, trial.params, self._task.fold, self._cache)
        if shortcut.fit_params is not ANY and (
            unknown := step.fit_params.keys() - shortcut.fit_params
        ):
            raise Unsupported(
                f"it does not know the fit parameter {min(unknown)!r}; leave that out"
            )
        return FoldContext(
            trial.route.estimator,
            step.fit_params,
            cache(step.load),
            step.data_key,
            self._cache,
            self._plan.n_splits,
            self._policy,
            shortcut.is_seeded(trial.route.settings),
            self._scorer.sees_model,
            shortcut.name not in self._task.not_compiled,
            self._is_cancelled,
            self._warnings,
        )

    def _score(self, shortcut: Shortcut, family: list[Trial]) -> None:
        start, context = time.perf_counter(), self._context(shortcut, family[0])
        family.sort(key=lambda trial: -shortcut.size_of(trial.route.settings))
        settings = [self._settings(trial) for trial in family]
        predict = shortcut.fit(settings, context)
        share = (time.perf_counter() - start - context.loading_time) / len(family)
        scored: dict[Hashable, Result] = {}  # equivalent trials are scored once
        for trial, own in zip(family, settings, strict=True):
            key = trial if self._scorer.sees_model else trial.route.apart_from()
            try:
                if key not in scored:
                    scored[key] = self._predict(trial, predict, own, context)
            except Exception as error:
                self._refusals[trial].note(shortcut, error)
                continue
            result = self.results[trial] = replace(scored[key], shortcut=shortcut.name)
            result.fit_time += share
            result.is_own_fit &= all(own[name] is v for name, v in trial.route.as_given.items())

    def _predict(
        self, trial: Trial, predict: Predict, settings: Settings, context: FoldContext
    ) -> Result:
        start = time.perf_counter()
        predicted, scorer = predict(settings), self._scorer
        fit_time, model = time.perf_counter() - start, predicted.model
        if isinstance(predicted, Fitted):
            if scorer.sees_model and trial.route.as_given:
                model = deepcopy(model).set_params(**trial.route.as_given)
            result, X_test = scorer.of_model(model, context.load(), None), context.load().X_test
            result.is_own_fit = predicted.is_own_fit
        else:
            result = score_prediction(predicted, scorer, context.is_seeded)
            X_test = predicted.targets.by_part(predicted.outputs)["test"]
        # The winner is checked on its first fold.
        if self._task.fold.number == 0 and result.kind is Kind.EXACT:
            result.signature = signature(result, model, X_test)
        result.fit_time = fit_time
        return result

    def _check(self, shortcut: Shortcut, family: list[Trial]) -> None:
        (fit,) = self._task.fits
        # Both get the very same rows and seed, even if these are drawn at random.
        context, settings = (
            replace(self._context(shortcut, fit.trial), data_key=None),
            self._settings(fit.trial),
        )
        if not context.is_seeded:
            settings = settings | {"random_state": fit.trial.number}
        self.results[fit.trial] = check.compare(
            shortcut, settings, fit.trial.route.as_given, fit.claim, context, self._scorer
        )
