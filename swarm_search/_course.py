"""Reads a search's settings as the course that it will take: a whole grid, or a swarm's."""

import math
from typing import Any

from swarm_search._next_fits import Race
from swarm_search._records import Fold
from swarm_search._space.candidates import Candidates
from swarm_search._stopping import Limits
from swarm_search.swarms import as_swarm

AUTO_BATCH_SIZE = 4
WITH_MAX_TIME = 10  # times the usual budget
RETRIES = 300  # batches of 64 random points, among which to find one that ``constraint`` allows


class Course:
    """Raises for whatever is wrong with the settings."""

    def __init__(self, search: Any, candidates: Candidates) -> None:
        self._search, self.candidates, space = search, candidates, candidates.space
        self.swarm, self.is_auto = as_swarm(search.algorithm), search.n_candidates == "auto"
        size = AUTO_BATCH_SIZE if search.batch_size == "auto" else int(search.batch_size)
        self.batch_size = size if search.screening else None
        self.n_retries = 0 if candidates.constraint is None else RETRIES
        budget = max(64, 40 + 20 * space.n_parameters) if self.is_auto else search.n_candidates
        self.grid = candidates.whole_grid(int(budget))
        self.is_whole_grid = self.grid is not None
        self.budget = self.usual_budget = len(self.grid) if self.grid else int(budget)
        if self.is_whole_grid:
            return
        space.check_searchable()
        if self.is_auto and search.max_time is not None:
            self.budget *= WITH_MAX_TIME
        if len(candidates.starts) > self.budget:
            raise ValueError(
                f"start_from has {len(candidates.starts)} candidates, more than the budget of "
                f"{self.budget}. Raise n_candidates."
            )
        if candidates.constraint is not None:
            candidates.check_any_allowed(64 * RETRIES)

    def limits(self, started: float) -> Limits:
        max_time = self._search.max_time
        may_converge = self.is_auto and max_time is None
        return Limits(self.budget, may_converge, started, started + (max_time or math.inf))

    def race(self, folds: list[Fold], y: Any, seed: int) -> Race | None:
        racing = self._search.racing
        races = racing == "always" or (racing and not self.is_whole_grid)
        return Race.of(folds, y, seed, self.is_whole_grid) if races else None
