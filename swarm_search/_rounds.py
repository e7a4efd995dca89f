"""Takes the number of an ensemble's rounds out of the swarm's hands.

One fit gives the scores of all its smaller sizes. So each candidate is fitted a little past the
size that suited the best so far, and is scored on a ladder of sizes from there down.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from swarm_search._history import History
from swarm_search._records import Trial, identity

STEP = math.sqrt(2)  # from one rung to the next
# Of a lead over the median candidate. More rounds that gain less than this are not worth it.
LEAST_GAIN = 0.05


FIRST_REACH = 8.0  # the rounds times the learning rate


class Settings(NamedTuple):
    steps_down: tuple[int, ...]  # from the size that is fitted, to each that is read off it
    growth: float  # of the reach, when the best trials were still gaining at their largest size
    may_shorten: bool


# A large fold shows little luck for close rungs to find, and each takes long to predict. On a
# small one, a few rounds may look best by luck alone.
SMALL_FOLDS, LARGE_FOLDS = Settings((1, 2, 3, 4, 5), 2, False), Settings((1, 2, 4), 3, True)


class Ladder:
    """For one dict of the space. ``rate_of`` gives the learning rate of a trial's parameters."""

    def __init__(
        self,
        name: str,
        sizes: Sequence[int],
        rate_of: Callable[[dict[str, Any]], float],
        settings: Settings,
    ) -> None:
        self.name, self._rate_of, self._settings = name, rate_of, settings
        n_steps = math.ceil(math.log(sizes[-1] / sizes[0], STEP))
        wanted = (sizes[-1] / STEP**step for step in range(n_steps + 1))
        self.rungs = sorted({sizes[bisect_left(sizes, round(size))] for size in wanted})
        self._reach = FIRST_REACH
        self._tried: dict[Hashable, Trial] = {}  # the largest, by its other parameters

    def _at(self, trial: Trial, size: int, rung: int = 0) -> Trial:
        params, ids = {self.name: size}, {self.name: (identity(size),)}
        return replace(
            trial, params=trial.params | params, value_ids=trial.value_ids | ids, rung=rung
        )

    def _others(self, trial: Trial) -> Hashable:
        return identity(trial.params | {self.name: None})

    def size_for(self, params: dict[str, Any]) -> int:
        wanted = self._reach / self._rate_of(params) / math.sqrt(STEP)
        return self.rungs[min(bisect_left(self.rungs, wanted), len(self.rungs) - 1)]

    def sized(
        self, trial: Trial, history: History, allows: Callable[[dict[str, Any]], bool]
    ) -> Trial | None:
        """The trial at the size to fit; None if that would show nothing new, or is ruled out."""
        most, least = self.size_for(trial.params), 0
        if before := self._tried.get(self._others(trial)):
            is_rising = history.results[before] and history.trials[before.number] is before
            least = before.params[self.name] if is_rising else most
        options = (self._at(trial, size) for size in self.rungs[::-1] if least < size <= most)
        return next((each for each in options if allows(each.params)), None)

    def below(self, trial: Trial) -> list[Trial]:
        """The smaller versions that are read off its fit. It now counts as tried."""
        self._tried[self._others(trial)] = trial
        sizes = [size for size in self.rungs[::-1] if size < trial.params[self.name]]
        steps = (step for step in self._settings.steps_down if step <= len(sizes))
        return [self._at(trial, sizes[step - 1], step) for step in steps]

    def learn(self, history: History, trials: list[Trial], estimates: np.ndarray) -> None:
        """Reach further if the best trials were still gaining at their largest size."""
        if not (known := np.flatnonzero(np.isfinite(estimates))).size:
            return
        enough, reaches = LEAST_GAIN * (estimates[known].max() - np.median(estimates[known])), []
        for row in known[np.argsort(-estimates[known], kind="stable")[:3]]:
            best, n_run = history.mean(trials[row]), len(history.results[trials[row]])
            level = (
                each
                for each in history.versions[trials[row].number][::-1]
                if len(history.results[each]) == n_run and history.mean(each) >= best - enough
            )
            least = next(level)
            size = least.params[self.name] * (STEP if least.rung else self._settings.growth)
            reaches.append(size * self._rate_of(least.params))
        shortest = 0 if self._settings.may_shorten else self._reach
        self._reach = max(shortest, float(np.median(reaches)))
