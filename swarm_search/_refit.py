"""Fits the winner on all the rows, if possible while the workers are still confirming it."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

from swarm_search._evaluation.problem import Problem
from swarm_search._records import Trial, configured


class Refit:
    def __init__(self, problem: Problem, beside_threads: bool) -> None:
        self._problem, self._beside_threads = problem, beside_threads
        self._early: tuple[dict[str, Any], tuple[Any, float] | None] | None = None

    def early(self, likely_winner: Trial) -> None:
        """Only once, since the winner seldom changes."""
        # For probabilities, libsvm draws on one generator for the whole process.
        is_safe = not (self._beside_threads and "probability" in likely_winner.route.as_given)
        if self._early is None and is_safe:
            self._early = likely_winner.params, None
            with suppress(Exception):  # it is raised again if this is indeed the winner
                self._early = likely_winner.params, self.run(likely_winner.params)

    def run(
        self, params: dict[str, Any], within: Callable[[Any], AbstractContextManager] = nullcontext
    ) -> tuple[Any, float]:
        """The model, and the seconds that its fit took."""
        if self._early and self._early[0] is params and self._early[1]:
            return self._early[1]
        problem, model = self._problem, configured(self._problem.estimator, params)
        with within(model):
            start = time.perf_counter()
            model.fit(problem.X, *([] if problem.y is None else [problem.y]), **problem.fit_params)
            return model, time.perf_counter() - start
