"""Sets a swarm off: where it starts, and which of its parameters are read off its fits."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from swarm_search import _next_fits, _rounds, _scouting, _stopping
from swarm_search._checkpoint.checkpoint import Checkpoint
from swarm_search._compat import is_model
from swarm_search._course import Course
from swarm_search._evaluation.plan import Plan
from swarm_search._folds import FoldKind, are_large
from swarm_search._history import History
from swarm_search._loop import Loop
from swarm_search._next_fits import Race
from swarm_search._proposals import Proposals
from swarm_search._records import Fold, Trial
from swarm_search._rounds import Ladder
from swarm_search._sampling.costs import Costs
from swarm_search._sampling.good_starts import good_starts
from swarm_search._sampling.sampler import FEWEST_STARTS, Sampler
from swarm_search._space.axes import is_estimator
from swarm_search._space.candidates import Start
from swarm_search._space.space import Space

MOST_LEARNED = 4  # starts
N_SCOUTS = 24
MOST_FOR_SCOUTS = 0.25  # of ``max_time``


@dataclass
class Launch:
    course: Course
    plan: Plan
    folds: list[Fold]
    rows: _scouting.Rows | None  # None if every fit must be of a whole fold
    seed: int
    checkpoint: Checkpoint

    def __call__(self, loop: Loop) -> Proposals:
        candidates = self.course.candidates
        starts, scouted = candidates.starts or candidates.own_settings(), self._scouted(loop)
        loop.limits = loop.limits._replace(fewest=self._fewest(loop.race, bool(scouted)))
        return self._proposals(loop, starts, scouted, self.checkpoint)

    def _fewest(self, race: Race | None, is_scouted: bool) -> int:
        """The number of trials before which the search cannot have converged."""
        if race and are_large(self.folds):
            fewest = _stopping.FEWEST_AFTER_SCOUTS if is_scouted else _stopping.FEWEST_LARGE_FOLDS
            if race.kind is FoldKind.DRIFTING:
                wanted = _stopping.PER_PARAMETER_WITH_DRIFT * self._space.n_parameters
                return max(fewest, min(wanted, _stopping.FEWEST))
            return fewest
        forests = ("sklearn.ensemble", "RandomForest", "ExtraTrees")
        are_forests = all(is_model(type(model), *forests) for model in self._models())
        return _stopping.FEWEST_FORESTS if are_forests else _stopping.FEWEST

    def _models(self) -> list[Any]:
        return [self.plan.layers.innermost(each)[0] for _, each in self._space.typical()]

    def _proposals(
        self, loop: Loop, starts: list[Start], scouted: list[Trial], checkpoint: Checkpoint
    ) -> Proposals:
        reads_off = loop.workers.use_shortcuts and not self.plan.policy.exact_only
        course, ladders = self.course, self._ladders() if reads_off else {}

        def sampler(space: Space) -> Sampler:
            hints, costs = self._hints(scouted, space), Costs(space, ladders, are_large(self.folds))
            return Sampler(
                course.swarm, course.batch_size, self.seed, hints, course.n_retries, space, costs
            )

        return Proposals(course.candidates, starts, ladders, sampler, checkpoint)

    def _scouted(self, loop: Loop) -> list[Trial]:
        """The best trials of a search on a sample of rows, if one pays."""
        if (sample := self._sample(loop.race)) is None:
            return []
        limits, metrics = loop.limits, loop.history.metrics
        deadline = limits.started + MOST_FOR_SCOUTS * (limits.deadline - limits.started)
        scouts = replace(
            loop,
            history=History(1, metrics, math.nan),
            workers=loop.workers.on(sample),
            race=None,
            limits=limits._replace(budget=N_SCOUTS, may_converge=False, deadline=deadline),
        )
        # What fails on a sample may not on a fold; if it does, it is raised there.
        with suppress(Exception), loop.progress.scouting(len(sample.train)):
            scouts.search(self._proposals(loop, [], [], Checkpoint()))
        scouts.workers.drain()
        loop.workers.stored_seconds += scouts.workers.stored_seconds
        if not (scored := [t for t in scouts.history.trials if scouts.history.mean(t) > -math.inf]):
            return []
        return _next_fits.by_estimate(scouts.history, scored, None)

    def _sample(self, race: Race | None) -> Fold | None:
        course = self.course
        if not (race and are_large(self.folds) and self.rows and course.batch_size):
            return None
        has_kernel = all(hasattr(model, "kernel") for model in self._models())
        return _scouting.sample_of(self.folds, race.order[0], self.rows, has_kernel, self.seed)

    @property
    def _space(self) -> Space:
        return self.course.candidates.space

    def _hints(self, scouted: list[Trial], space: Space) -> list[np.ndarray]:
        """The nearest points to the user's starts outside the space; scouted and learned ones."""
        outside = [start.settings for start in self.course.candidates.starts if start.twin is None]
        nearest = [space.point_of(0, settings) for settings in outside if len(space.grids) == 1]
        learned = self._learned(space) if self.course.batch_size else []
        found = [space.point_of(trial.branch, trial.params) for trial in scouted]
        return nearest + found[: FEWEST_STARTS - len(learned)] + learned

    def _learned(self, space: Space) -> list[np.ndarray]:
        learned, layers = [], self.plan.layers
        for branch, typical in space.typical():
            models = {name: value for name, value in typical.items() if is_estimator(value)}
            starts = good_starts(layers.innermost(typical)[0], are_large(self.folds))
            for rank, own in enumerate(starts):
                params = {layers.prefix + name: value for name, value in own.items()}
                if params.keys() & typical.keys():
                    learned.append((rank, space.point_of(branch, models | params)))
        return [point for _, point in sorted(learned, key=itemgetter(0))[:MOST_LEARNED]]

    def _ladders(self) -> dict[int, Ladder]:
        space, plan, ladders = self._space, self.plan, {}
        settings = _rounds.LARGE_FOLDS if are_large(self.folds) else _rounds.SMALL_FOLDS
        for branch, typical in groupby(space.typical(), key=itemgetter(0)):
            name, *others = {plan.rounds_in(params) for _, params in typical}
            if name and not others and len(sizes := space.grids[branch][name].counts) > 1:
                ladders[branch] = Ladder(name, sizes, plan.learning_rate, settings)
        # An int must be spent, for which there must be enough that differ in more than their size.
        rest = space.with_fixed({branch: {each.name: 1} for branch, each in ladders.items()})
        return ladders if self.course.is_auto or rest.size >= self.course.budget else {}
