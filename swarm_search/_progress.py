"""What ``verbose`` prints: whole lines, which suit a terminal, a notebook and a log alike."""

import math
import time
from datetime import timedelta
from typing import Any

from joblib.logger import short_format_time

from swarm_search.evaluation.records import Outcome, Scores, Task


def _say(line: str) -> None:
    # The user's values must not break a line or steer the terminal.
    print("".join(c if c.isprintable() else repr(c)[1:-1] for c in line), flush=True)


def _clock(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))


class Progress:
    def __init__(self, verbose: int, budget: int, n_splits: int, max_time: float | None) -> None:
        self._verbose, self._budget, self._n_splits = verbose, budget, n_splits
        self._max_time = max_time or math.inf
        self._start, self._last_time, self._last_done = time.monotonic(), -math.inf, 0

    def begin(self, whole: bool) -> None:
        limit, n_fits = "" if whole else "up to ", self._budget * self._n_splits
        self._note(
            f"Fitting {self._n_splits} folds for each of {limit}{self._budget} candidates, "
            f"totalling {limit}{n_fits} fits"
        )

    def _note(self, line: str) -> None:
        if self._verbose:
            _say(line)

    def advance(self, n_done: int, best_score: float) -> None:
        """At most a line a second: one for each twentieth of the search, or for each minute."""
        if not self._verbose or not n_done:
            return
        now = time.monotonic()
        waited, share = now - self._last_time, (n_done - self._last_done) / self._budget
        if waited >= 60 or (waited >= 1 and share >= 0.05):
            self._last_time, self._last_done, elapsed = now, n_done, now - self._start
            left = min(elapsed * (self._budget / n_done - 1), max(self._max_time - elapsed, 0))
            self._status(n_done, best_score, f"about {_clock(left)} left")

    def end(self, n_done: int, best_score: float, reason: str, at_bounds: dict[str, Any]) -> None:
        self._status(n_done, best_score, reason)
        for name, value in at_bounds.items():
            self._note(
                f"The best {name}, {value}, lies at an end of its range. refined_space() gives "
                "ranges for a second stage."
            )

    def _status(self, n_done: int, best_score: float, outlook: str) -> None:
        best = "no score yet" if math.isnan(best_score) else f"best score {best_score:.6g}"
        elapsed = _clock(time.monotonic() - self._start)
        self._note(f"{n_done}/{self._budget} candidates, {best}, {elapsed} elapsed, {outlook}")

    def fit_ended(self, task: Task, outcome: Outcome) -> None:
        if self._verbose < 2:
            return
        where = f" {task.fold + 1}/{self._n_splits}" if self._verbose > 2 else ""
        if self._verbose > 9:
            where += f"; {task.candidate.index + 1}/{self._budget}"
        params: dict[str, Any] = task.candidate.params
        result = ", ".join(f"{name}={value}" for name, value in params.items()) + ";" * bool(params)
        if self._verbose > 2:
            result += self._scores(outcome.test, outcome.train)
        result += f" total time={short_format_time(outcome.fit_time + outcome.score_time)}"
        start = f"[CV{where}] END "
        _say(start + result.rjust(80 - len(start), "."))

    @staticmethod
    def _scores(test: Scores | None, train: Any) -> str:
        if test is None:
            return ", failed,"
        if isinstance(test, dict):
            trains = {name: f"train={train[name]:.3f}, " if train else "" for name in test}
            return "".join(
                f" {name}: ({trains[name]}test={test[name]:.3f})" for name in sorted(test)
            )
        if train is None:
            return f", score={test:.3f}"
        return f", score=(train={train:.3f}, test={test:.3f})"
