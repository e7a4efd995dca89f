"""When a swarm search should stop proposing candidates."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from swarm_search import _next_fits
from swarm_search._history import History
from swarm_search._next_fits import Race

# A search has converged when, for two generations, no move has promised this share of the luck.
SMALL_GAIN = 0.1
LARGE_GENERATION = 8  # candidates, of which one generation counts for two
# Until it has tried so many, the surrogate is too sure of itself. Fewer will do for a forest, whose
# score is level over much of its space, and on a large fold, where there is little noise.
FEWEST, FEWEST_FORESTS, FEWEST_LARGE_FOLDS, FEWEST_AFTER_SCOUTS = 48, 32, 20, 12
PER_PARAMETER_WITH_DRIFT = 4  # where one large fold's score says little of the others'
MOST_FOR_CLOSING = 0.4  # of ``max_time``


class Limits(NamedTuple):
    budget: int
    may_converge: bool
    started: float  # as by ``time.time``, as is the next
    deadline: float
    fewest: int = FEWEST

    def is_late(self) -> bool:
        return time.time() > self.deadline

    def reason_to_stop(
        self, history: History, race: Race | None, gains: Sequence[float], n_workers: int
    ) -> str | None:
        """``gains`` has what the sampler expected of each generation's best move."""
        if self.deadline < math.inf and any(map(math.isfinite, map(history.mean, history.trials))):
            closing = _seconds_to_close(history) / n_workers if race else 0
            closing = min(closing, MOST_FOR_CLOSING * (self.deadline - self.started))
            if time.time() + closing > self.deadline:
                return "max_time"
        if len(history.trials) >= self.budget:
            return "budget"
        may_stop = self.may_converge and len(history.trials) >= self.fewest
        return "converged" if may_stop and has_converged(history, race, gains) else None


def has_converged(history: History, race: Race | None, gains: Sequence[float]) -> bool:
    """After Makarova et al. (2022): what is left to gain is small beside the score's own noise."""
    is_on_one_fold = race is not None and race.is_on_one_fold
    if len(gains) < (1 if is_on_one_fold else 2):
        return False
    if is_on_one_fold:  # which shows no luck, so go by what was gained over the first trials
        means = _next_fits.estimates(history, history.trials, race)[0]
        luck = (np.nanmax(means) - np.nanmedian(means[: history.generations[0].n_trials])) / 2
    elif history.leader is None:
        return False
    else:
        noise = _next_fits.baseline(history, history.leader.branch).noise
        luck = noise / math.sqrt(history.n_splits)
    n_latest = sum(trial.generation == history.trials[-1].generation for trial in history.trials)
    return max(gains[-1 if n_latest >= LARGE_GENERATION else -2 :]) < SMALL_GAIN * luck


def _seconds_to_close(history: History) -> float:
    """About two trials like the best so far have yet to run their folds."""
    best = history.trials[np.nanargmax([history.mean(trial) for trial in history.trials])]
    results = [r for each in history.versions[best.number] for r in history.results[each].values()]
    seconds = sum(result.fit_time + result.score_time for result in results)
    return 2 * history.n_splits * seconds / len(history.results[best])
