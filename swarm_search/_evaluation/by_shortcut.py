"""Offers one task to the shortcuts, and keeps what they say."""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from traceback import format_exc

from swarm_search._cache import Cache
from swarm_search._evaluation import check
from swarm_search._evaluation.plan import Plan
from swarm_search._evaluation.problem import Problem
from swarm_search._evaluation.score_prediction import score_prediction
from swarm_search._evaluation.step import Step
from swarm_search._records import Mode, Result, Task, Trial
from swarm_search._shortcuts.base import FoldContext, Settings, Shortcut, Unsupported


class ShortcutRun:
    def __init__(
        self,
        problem: Problem,
        plan: Plan,
        cache: Cache,
        task: Task,
        is_cancelled: Callable[[], bool],
    ) -> None:
        self._problem, self._plan, self._cache = problem, plan, cache
        self._task, self._is_cancelled = task, is_cancelled
        self.results: dict[Trial, Result] = {}
        self._declined: dict[Trial, dict[str, str]] = defaultdict(dict)
        self._errors: dict[Trial, dict[str, str]] = defaultdict(dict)
        self._warnings: dict[str, str] = {}

    def run(self) -> None:
        plan = self._plan
        if not plan.shortcuts:
            return
        estimator = plan.layers.innermost(self._task.trials[0].params)[0]
        for shortcut in plan.shortcuts.get(type(estimator), []):
            families: dict[Hashable, dict[Trial, Settings]] = defaultdict(dict)
            for trial in (trial for trial in self._task.trials if trial not in self.results):
                with self._noting_trouble(shortcut, trial):
                    settings = plan.settings(estimator, plan.layers.innermost(trial.params)[1])
                    plan.accept(shortcut, estimator, settings)
                    families[trial.apart_from(plan.shared_by(shortcut))][trial] = settings
            for family in families.values():
                with self._noting_trouble(shortcut, *family):
                    run = self._check if self._task.mode is Mode.CHECK else self._score
                    run(shortcut, family)

    def annotate(self, trial: Trial, result: Result) -> Result:
        result.declined, result.warnings = self._declined[trial], dict(self._warnings)
        # If the estimator fails as well, the fault is in the input, and it has said so.
        if result.is_sound(self._problem.return_train_score):
            result.warnings |= self._errors[trial]
        return result

    @contextmanager
    def _noting_trouble(self, shortcut: Shortcut, *trials: Trial) -> Iterator[None]:
        try:
            yield
        except Unsupported as reason:
            for trial in trials:
                self._declined[trial][shortcut.name] = str(reason)
        except Exception as error:
            for trial in trials:
                self._declined[trial][shortcut.name] = f"it raised {error!r}"
                self._errors[trial][shortcut.name] = (
                    f"The shortcut for {shortcut.name} raised an error, so the estimator made "
                    f"those fits. The results are right, but came more slowly.\n{format_exc()}"
                )

    def _context(self, shortcut: Shortcut, step: Step, settings: Settings) -> FoldContext:
        if unknown := step.fit_params.keys() - shortcut.fit_params:
            raise Unsupported(f"it does not know the fit parameter {min(unknown)!r}")
        return FoldContext(
            step.estimator,
            step.fit_params,
            cache(step.load),
            step.data_key,
            self._cache,
            self._plan.n_splits,
            self._plan.policy,
            shortcut.is_seeded(settings),
            self._is_cancelled,
            self._warnings,
        )

    def _score(self, shortcut: Shortcut, family: dict[Trial, Settings]) -> None:
        start, first, fold = time.perf_counter(), next(iter(family)), self._task.fold
        step = self._plan.layers.enter(first, fold, self._cache)
        context = self._context(shortcut, step, family[first])
        predict = shortcut.fit([*family.values()], context)
        share = (time.perf_counter() - start - context.loading_time) / len(family)
        for trial, settings in family.items():
            with self._noting_trouble(shortcut, trial):
                start = time.perf_counter()
                prediction = predict(settings)
                fit_time = share + time.perf_counter() - start
                result = score_prediction(
                    prediction, self._problem, self._plan.quick_scorer, fold, context.is_seeded
                )
                result.shortcut, result.fit_time = shortcut.name, fit_time
                self.results[trial] = result

    def _check(self, shortcut: Shortcut, family: dict[Trial, Settings]) -> None:
        ((trial, settings),) = family.items()
        step = self._plan.layers.enter(trial, self._task.fold, self._cache)
        # Both get the very same rows and seed, even if these are drawn at random.
        context = self._context(shortcut, replace(step, data_key=None), settings)
        if not context.is_seeded:
            settings = settings | {"random_state": trial.number}
        self.results[trial] = check.compare(
            shortcut, settings, context, self._problem, self._plan.quick_scorer, self._task.fold
        )
