"""What the user is told during a search: warnings, and the whole lines that ``verbose`` prints."""

import math
import time
import warnings
from datetime import timedelta
from typing import Any

from joblib.logger import short_format_time

from swarm_search._history import History
from swarm_search._records import Fit, Result

ENDINGS = {"converged": "converged", "max_time": "stopped by max_time"}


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
        self._warned_of: set[str] = set()

    def begin(self, whole: bool) -> None:
        limit, n_fits = "" if whole else "up to ", self._budget * self._n_splits
        self._note(
            f"Fitting {self._n_splits} folds for each of {limit}{self._budget} candidates, "
            f"totalling {limit}{n_fits} fits"
        )

    def _note(self, line: str) -> None:
        if self._verbose:
            _say(line)

    def advance(self, history: History) -> None:
        """At most a line a second: one for each twentieth of the search, or for each minute."""
        if not (self._verbose and (n_done := history.n_begun)):
            return
        now = time.monotonic()
        waited, share = now - self._last_time, (n_done - self._last_done) / self._budget
        if waited >= 60 or (waited >= 1 and share >= 0.05):
            self._last_time, self._last_done, elapsed = now, n_done, now - self._start
            left = min(elapsed * (self._budget / n_done - 1), max(self._max_time - elapsed, 0))
            self._status(n_done, history.best_score, f"about {_clock(left)} left")

    def end(
        self,
        n_done: int,
        best_score: float,
        stop_reason: str,
        declined: dict[str, str],
        at_bounds: dict[str, Any],
    ) -> None:
        for shortcut, reason in declined.items():
            self._note(f"The shortcut for {shortcut} left fits to the estimator, because {reason}.")
        self._status(n_done, best_score, ENDINGS.get(stop_reason, "done"))
        for name, value in at_bounds.items():
            self._note(
                f"The best {name}, {value}, lies at an end of its range. refined_space() gives "
                "ranges for a second stage."
            )

    def _status(self, n_done: int, best_score: float, outlook: str) -> None:
        best = "no score yet" if math.isnan(best_score) else f"best score {best_score:.6g}"
        elapsed = _clock(time.monotonic() - self._start)
        self._note(f"{n_done}/{self._budget} candidates, {best}, {elapsed} elapsed, {outlook}")

    def fit_ended(self, fit: Fit, result: Result, history: History) -> None:
        for subject in result.warnings.keys() - self._warned_of:
            self._warned_of.add(subject)
            warnings.warn(result.warnings[subject], RuntimeWarning, stacklevel=2)
        if self._verbose > 1:
            self._describe(fit, result)
        if self._verbose and history.is_complete(fit.trial):
            self.advance(history)

    def _describe(self, fit: Fit, result: Result) -> None:
        """As ``GridSearchCV`` does."""
        where = f" {fit.fold + 1}/{self._n_splits}" if self._verbose > 2 else ""
        if self._verbose > 9:
            where += f"; {fit.trial.number + 1}/{self._budget}"
        params = fit.trial.params
        text = ", ".join(f"{name}={value}" for name, value in params.items()) + ";" * bool(params)
        if self._verbose > 2:
            text += _scores(result)
        text += f" total time={short_format_time(result.fit_time + result.score_time)}"
        start = f"[CV{where}] END "
        _say(start + text.rjust(80 - len(start), "."))


def _scores(result: Result) -> str:
    def both(name: str) -> str:
        parts = [part for part in ("train", "test") if f"{part}_{name}" in result.scores]
        return ", ".join(f"{part}={result.scores[f'{part}_{name}']:.3f}" for part in parts)

    if not result.scores:
        return ", failed,"
    if result.metric_names:
        return "".join(f" {name}: ({both(name)})" for name in sorted(result.metric_names))
    if "train_score" in result.scores:
        return f", score=({both('score')})"
    return f", score={result.scores['test_score']:.3f}"
