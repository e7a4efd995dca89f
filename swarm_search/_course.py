"""Reads a search's settings as the course that it will take: a whole grid, or a swarm's."""

import math
from collections.abc import Callable
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from swarm_search import _rounds
from swarm_search._checkpoint.checkpoint import Checkpoint
from swarm_search._evaluation.plan import Plan
from swarm_search._next_fits import Race, are_large
from swarm_search._proposals import Proposals
from swarm_search._records import Fold, Trial
from swarm_search._rounds import Ladder
from swarm_search._sampling.good_starts import good_starts
from swarm_search._sampling.sampler import Sampler
from swarm_search._space.axes import is_estimator
from swarm_search._space.candidates import Candidates
from swarm_search._space.space import Space
from swarm_search._stopping import Limits
from swarm_search.swarms import as_swarm

AUTO_BATCH_SIZE = 4
MOST_LEARNED = 4  # starts
WITH_MAX_TIME = 10  # times the usual budget
RETRIES = 300  # batches of 64 random points, among which to find one that ``constraint`` allows


class Course:
    """Raises for whatever is wrong with the settings."""

    def __init__(self, search: Any, candidates: Candidates) -> None:
        self._search, self._candidates, space = search, candidates, candidates.space
        self._swarm, self._is_auto = as_swarm(search.algorithm), search.n_candidates == "auto"
        budget = max(64, 40 + 20 * space.n_parameters) if self._is_auto else search.n_candidates
        self._grid = candidates.whole_grid(int(budget))
        self.is_whole_grid = self._grid is not None
        self.budget = self.usual_budget = len(self._grid) if self._grid else int(budget)
        if self.is_whole_grid:
            return
        space.check_searchable()
        if self._is_auto and search.max_time is not None:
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
        may_converge = self._is_auto and max_time is None
        return Limits(self.budget, may_converge, started, started + (max_time or math.inf))

    def race(self, folds: list[Fold], seed: int) -> Race | None:
        racing = self._search.racing
        races = racing == "always" or (racing and not self.is_whole_grid)
        return Race.of(folds, seed, self.is_whole_grid) if races else None

    def source(
        self, plan: Plan, folds: list[Fold], seed: int, checkpoint: Checkpoint
    ) -> list[Trial] | Callable[[bool], Proposals]:
        return self._grid or partial(self._proposals, plan, folds, seed, checkpoint)

    def _proposals(
        self, plan: Plan, folds: list[Fold], seed: int, checkpoint: Checkpoint, use_shortcuts: bool
    ) -> Proposals:
        search, candidates = self._search, self._candidates
        size = AUTO_BATCH_SIZE if search.batch_size == "auto" else int(search.batch_size)
        n_retries = 0 if candidates.constraint is None else RETRIES
        size_if_screened = size if search.screening else None
        sampler = partial(
            Sampler,
            self._swarm,
            size_if_screened,
            seed,
            partial(self._hints, plan, folds),
            n_retries,
        )
        ladders = self._ladders(plan, folds) if use_shortcuts and not plan.policy.exact_only else {}
        starts = candidates.starts or candidates.own_settings()
        return Proposals(candidates, starts, ladders, sampler, checkpoint)

    def _hints(self, plan: Plan, folds: list[Fold], space: Space) -> list[np.ndarray]:
        """The nearest points to the user's starts outside the space, and then to learned ones."""
        outside = [start.settings for start in self._candidates.starts if start.twin is None]
        nearest = [space.point_of(0, settings) for settings in outside if len(space.grids) == 1]
        learned = []
        for branch, typical in space.typical() if self._search.screening else ():
            grid = space.grids[branch]
            estimator, prefix = plan.layers.innermost(typical)[0], plan.layers.prefix
            models = {name: value for name, value in typical.items() if is_estimator(value)}
            for rank, own in enumerate(good_starts(estimator, are_large(folds))):
                if params := {prefix + n: value for n, value in own.items() if prefix + n in grid}:
                    learned.append((rank, space.point_of(branch, models | params)))
        learned.sort(key=lambda entry: entry[0])
        return nearest + [point for _, point in learned[:MOST_LEARNED]]

    def _ladders(self, plan: Plan, folds: list[Fold]) -> dict[int, Ladder]:
        space, ladders = self._candidates.space, {}
        settings = _rounds.LARGE_FOLDS if are_large(folds) else _rounds.SMALL_FOLDS
        for branch, typical in groupby(space.typical(), key=itemgetter(0)):
            name, *others = {plan.rounds_in(params) for _, params in typical}
            if name and not others and len(sizes := space.grids[branch][name].counts) > 1:
                ladders[branch] = Ladder(name, sizes, plan.learning_rate, settings)
        # An int must be spent, for which there must be enough that differ in more than their size.
        rest = space.with_fixed({branch: {each.name: 1} for branch, each in ladders.items()})
        return ladders if self._is_auto or rest.size >= self.budget else {}
