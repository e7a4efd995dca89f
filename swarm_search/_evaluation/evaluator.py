"""Scores a task: by the shortcuts where they accept, and otherwise by the user's estimator."""

import time
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from traceback import format_exc
from typing import Any

from swarm_search._cache import Cache
from swarm_search._evaluation.by_shortcut import ShortcutRun
from swarm_search._evaluation.callbacks import Callbacks, announced
from swarm_search._evaluation.plan import Plan
from swarm_search._evaluation.problem import Problem
from swarm_search._evaluation.route import bug_report
from swarm_search._evaluation.scorer import FoldScorer
from swarm_search._records import Fold, FoldData, Mode, Result, Task, Trial, configured

type Prepared = tuple[Any, FoldData, dict[str, Any]]  # a model, its data and its fit parameters


class Evaluator:
    """All that a worker needs. It is pickled with an empty cache."""

    def __init__(self, problem: Problem, plan: Plan, callbacks: Callbacks | None = None) -> None:
        self.problem, self.plan, self._callbacks = problem, plan, callbacks
        self.cache = Cache(0)
        self.is_cancelled = False  # tells shortcuts in other threads to stop

    def run(self, task: Task) -> list[Result]:
        """A result for each of the task's trials."""
        scorer = FoldScorer(self.problem, self.plan, task.fold)
        if task.mode is Mode.ESTIMATOR or not self.plan.chosen:
            by_estimator = partial(self._by_estimator, scorer)
            return list(map(by_estimator, task.trials, task.callback_contexts, strict=True))
        shortcuts = ShortcutRun(self.plan, self.cache, scorer, task, lambda: self.is_cancelled)
        shortcuts.run()
        results = []
        for trial, context in zip(task.trials, task.callback_contexts, strict=True):
            if result := shortcuts.results.get(trial):
                # Announced only now, as the shortcuts might have declined.
                if context is not None:
                    data = self.problem.split(self.problem.estimator, task.fold)
                    with self._announced(context, task.fold, None, data):
                        pass
            else:
                result = self._by_estimator(scorer, trial, context)
            results.append(shortcuts.annotate(trial, result))
        return results

    def _by_estimator(self, scorer: FoldScorer, trial: Trial, context: Any) -> Result:
        problem, start = self.problem, time.perf_counter()
        if self.is_cancelled:
            raise KeyboardInterrupt
        params, trouble = self.plan.with_few_threads(trial), None
        try:
            last_step = self._last_step(trial, params, scorer.fold)
        except Exception:  # the whole Pipeline will fail where and how GridSearchCV's would
            last_step, trouble = None, format_exc()
        model, data, fit_params = last_step or self._whole(params, scorer.fold)
        depth = int(last_step is not None)
        with self._announced(context, scorer.fold, model, data):
            try:
                has_y = data.y_train is not None or depth > 0
                model.fit(data.X_fit, *[data.y_train] * has_y, **fit_params)
            except Exception:
                if problem.error_score == "raise":
                    raise
                return Result(fit_time=time.perf_counter() - start, error=format_exc())
        fit_time = time.perf_counter() - start
        result = scorer.of_model(model, data, depth, problem.error_score)
        result.fit_time = fit_time
        if trouble and result.is_sound(problem.return_train_score):
            result.warnings["Pipeline"] = bug_report("Pipelines", trouble)
        return result

    def _last_step(self, trial: Trial, params: dict[str, Any], fold: Fold) -> Prepared | None:
        """What is left to fit of a Pipeline whose other steps can come from the cache."""
        if self.plan.layers.head is None or self._callbacks is not None:
            return None
        step = self.plan.layers.enter(trial, params, fold, self.cache, depth=1)
        if not hasattr(step.estimator, "fit"):
            return None
        return configured(step.estimator, step.params), step.load().writable(), step.fit_params

    def _whole(self, params: dict[str, Any], fold: Fold) -> Prepared:
        problem, model = self.problem, configured(self.problem.estimator, params)
        return model, problem.split(model, fold), problem.rows_of(problem.fit_params, fold.train)

    def _announced(
        self, context: Any, fold: Fold, model: Any, data: FoldData
    ) -> AbstractContextManager:
        if self._callbacks is None:
            return nullcontext()
        caller, metadata = self._callbacks
        metadata = {hook: self.problem.rows_of(own, fold.train) for hook, own in metadata.items()}
        return announced(context, caller, data.X_fit, data.y_train, metadata, model)
