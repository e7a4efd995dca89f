"""What the user is told during a search: warnings, and with ``verbose`` a bar or whole lines."""

import math
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import numpy as np
from joblib.logger import short_format_time

from swarm_search import _racing
from swarm_search._history import History
from swarm_search._records import Fit, Result
from swarm_search._report.text import described, printable

ENDINGS = {"converged": "converged", "max_time": "stopped by max_time"}
BAR = "{desc} |{bar:12}| {elapsed}{postfix}"
FEWEST_SECONDS, MOST_SECONDS = 2, 60  # between a log's lines, which thin out as time goes on


def _say(line: str) -> None:
    print(printable(line), flush=True)


def _clock(seconds: float) -> timedelta:
    return timedelta(seconds=round(seconds))


def _is_watched() -> bool:
    """Whether the output goes to a terminal or a notebook, where a line can be drawn again."""
    is_notebook = type(sys.stdout).__module__.startswith("ipykernel")
    return is_notebook or getattr(sys.stdout, "isatty", bool)()


def _best(history: History) -> str:
    """On a large table only starts are complete for long, so a trial that leads them is shown."""
    leader, scores = history.leader, history.scores
    if leader is None or leader.is_start:
        ease = np.zeros(1) if leader is None else scores[leader] - history.best_score
        trials = [trial for trial in history.trials[-1000:] if history.is_open(trial)]
        means = _racing.estimate(
            np.reshape([scores[t] for t in trials], (-1, history.n_splits)), ease
        )
        if np.fmax.reduce(means, initial=-np.inf) > np.fmax(history.best_score, -np.inf):
            row = np.nanargmax(means)
            return f"best about {means[row]:.4g} ({described(trials[row].params)})"
    return _best_complete(history)


def _best_complete(history: History) -> str:
    if history.leader is None:
        return "no score yet"
    return f"best score {history.best_score:.6g} ({described(history.leader.params)})"


class Progress:
    def __init__(self, verbose: int, budget: int, n_splits: int, max_time: float | None) -> None:
        self._verbose, self._budget, self._n_splits = verbose, budget, n_splits
        self._max_time = max_time or math.inf
        self._start, self._last_time = time.monotonic(), -math.inf
        self._warned_of: set[str] = set()
        self._bar: Any = None
        self._n_fits, self._stage, self._is_exhaustive = 0, "", False
        self.n_sampled_rows = 0

    def begin(self, whole: bool) -> None:
        limit, n_fits = "" if whole else "up to ", self._budget * self._n_splits
        self._is_exhaustive = whole
        self._note(
            f"Fitting {self._n_splits} folds for each of {limit}{self._budget} candidates, "
            f"totalling {limit}{n_fits} fits"
        )
        if self._verbose == 1 and _is_watched():
            from tqdm import tqdm

            self._bar = tqdm(total=1, file=sys.stdout, bar_format=BAR, leave=False)

    def _note(self, line: str) -> None:
        if self._verbose:
            _say(line)

    @contextmanager
    def scouting(self, n_rows: int) -> Iterator[None]:
        self._stage, self.n_sampled_rows = f"on a sample of {n_rows:,} rows, ", n_rows
        try:
            yield
        finally:
            self._stage = ""

    def advance(self, history: History) -> None:
        if not self._verbose:
            return
        now, n_done = time.monotonic(), 0 if self._stage else history.n_begun
        elapsed = now - self._start
        pause = (
            0.05 if self._bar is not None else min(max(FEWEST_SECONDS, elapsed / 10), MOST_SECONDS)
        )
        if now - self._last_time < pause:
            return
        self._last_time = now
        news = f"fit {self._n_fits}, {self._stage}{_best(history)}"
        if self._bar is not None:
            done = 0 if self._stage else self._done(history)
            self._bar.n = min(max(done / self._budget, elapsed / self._max_time), 1)
            self._bar.set_description_str(f"{n_done}/{self._budget}", refresh=False)
            self._bar.set_postfix_str(printable(news))
        else:
            self._status(n_done, news, self._outlook(history, elapsed))

    def _done(self, history: History) -> float:
        """In candidates. A whole grid may begin them all at once, so there the folds count."""
        return history.n_recorded / self._n_splits if self._is_exhaustive else history.n_begun

    def _outlook(self, history: History, elapsed: float) -> str:
        if self._stage or not history.n_begun:
            return "scouting" if self._stage else "starting"
        done = self._done(history)
        left = max(min(elapsed * (self._budget / done - 1), self._max_time - elapsed), 0)
        return f"{'about' if self._is_exhaustive else 'up to'} {_clock(left)} left"

    def close(self) -> None:
        """The bar gives way to the last lines, which also a log gets."""
        if self._bar is not None:
            self._bar.close()

    def end(self, history: History, stop_reason: str, notes: list[str]) -> None:
        self._status(history.n_begun, _best_complete(history), ENDINGS.get(stop_reason, "done"))
        for note in notes:
            self._note(note)

    def _status(self, n_done: int, news: str, outlook: str) -> None:
        elapsed = _clock(time.monotonic() - self._start)
        self._note(f"{n_done}/{self._budget} candidates, {elapsed} elapsed, {outlook}; {news}")

    def fit_ended(self, fit: Fit, result: Result, history: History) -> None:
        for subject in result.warnings.keys() - self._warned_of:
            self._warned_of.add(subject)
            warnings.warn(result.warnings[subject], RuntimeWarning, stacklevel=2)
        self._n_fits += not fit.trial.rung
        if self._verbose > 1 and not self._stage:
            self._describe(fit, result)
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
