"""Scores a task: by the shortcuts where they accept, and otherwise by the user's estimator."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from traceback import format_exc
from typing import Any

from sklearn.pipeline import Pipeline

from swarm_search._cache import Cache
from swarm_search._evaluation.by_shortcut import ShortcutRun
from swarm_search._evaluation.callbacks import Callbacks, announced
from swarm_search._evaluation.plan import Plan
from swarm_search._evaluation.problem import Problem
from swarm_search._evaluation.scoring import score_into, sees_only_predictions
from swarm_search._records import Fold, FoldData, Mode, Result, Task, Trial, configured


class Evaluator:
    """All that a worker needs. It is pickled with an empty cache."""

    def __init__(self, problem: Problem, plan: Plan, callbacks: Callbacks | None = None) -> None:
        self.problem, self.plan, self._callbacks = problem, plan, callbacks
        self.cache = Cache(0)
        self.is_cancelled = False  # tells shortcuts in other threads to stop

    def run(self, task: Task) -> list[Result]:
        """A result for each of the task's trials."""
        shortcuts = ShortcutRun(
            self.problem, self.plan, self.cache, task, lambda: self.is_cancelled
        )
        if task.mode is not Mode.ESTIMATOR:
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
                result = self._by_estimator(trial, task.fold, context)
            results.append(shortcuts.annotate(trial, result))
        return results

    def _by_estimator(self, trial: Trial, fold: Fold, context: Any) -> Result:
        problem, start = self.problem, time.perf_counter()
        model, data, fit_params, finish = self._prepare(trial, fold)
        with self._announced(context, fold, model, data):
            try:
                has_y = data.y_train is not None or finish is not None
                model.fit(data.X_fit, *[data.y_train] * has_y, **fit_params)
            except Exception:
                if problem.error_score == "raise":
                    raise
                return Result(fit_time=time.perf_counter() - start, error=format_exc())
        model, data = finish(model, data) if finish else (model, data)
        result = Result(fit_time=time.perf_counter() - start)

        def score(part: str, X: Any, y: Any, rows: Any) -> None:
            params = problem.rows_of(problem.score_params, rows)
            score_into(result, part, problem.scorer, (model, X, y), params, problem.error_score)

        score("test", data.X_test, data.y_test, fold.test)
        result.score_time = time.perf_counter() - start - result.fit_time
        if problem.return_train_score:
            score("train", data.X_train, data.y_train, fold.train)
        return result

    def _prepare(
        self, trial: Trial, fold: Fold
    ) -> tuple[Any, FoldData, dict[str, Any], Callable | None]:
        """What is left to fit, on what, and how to make of it something to score."""
        problem, layers = self.problem, self.plan.layers
        if layers.head is not None and self._callbacks is None:
            step = layers.enter(trial, fold, self.cache, depth=1)
            try:
                model, data = configured(step.estimator, step.params), step.load().copy()
                if hasattr(model, "fit"):
                    finish = partial(self._reassemble, layers.head.last_name, fold)
                    return model, data, step.fit_params, finish
            except Exception:
                pass  # the whole Pipeline will fail where and how GridSearchCV's would
        model = configured(problem.estimator, trial.params)
        fit_params = problem.rows_of(problem.fit_params, fold.train)
        return model, problem.split(model, fold), fit_params, None

    def _reassemble(
        self, name: str, fold: Fold, model: Any, data: FoldData
    ) -> tuple[Any, FoldData]:
        """A scorer of the user's own gets the whole Pipeline, and the rows as they were given."""
        if sees_only_predictions(self.problem.scorer):
            return model, data
        whole = Pipeline([*data.steps, (name, model)], memory=self.problem.estimator.memory)
        return whole, self.problem.split(self.problem.estimator, fold)

    def _announced(
        self, context: Any, fold: Fold, model: Any, data: FoldData
    ) -> AbstractContextManager:
        if self._callbacks is None:
            return nullcontext()
        caller, metadata = self._callbacks
        metadata = {hook: self.problem.rows_of(own, fold.train) for hook, own in metadata.items()}
        return announced(context, caller, data.X_fit, data.y_train, metadata, model)
