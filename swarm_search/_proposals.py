"""Makes the trials of each generation of a swarm search, and tells the sampler how they did."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple

import numpy as np

from swarm_search import _next_fits
from swarm_search._checkpoint.checkpoint import Checkpoint
from swarm_search._history import History
from swarm_search._records import Trial, identity
from swarm_search._rounds import Ladder
from swarm_search._sampling.sampler import Sampler
from swarm_search._space.candidates import Candidates, Start
from swarm_search._space.space import Space


class Generation(NamedTuple):
    trials: list[Trial]  # each followed by the smaller versions that are read off it
    points: np.ndarray  # one for each trial that has a place in the space
    placed: list[Trial]
    is_stored: bool = False


class Proposals:
    def __init__(
        self,
        candidates: Candidates,
        starts: list[Start],
        ladders: dict[int, Ladder],
        new_sampler: Callable[[Space], Sampler],
        checkpoint: Checkpoint,
    ) -> None:
        """``ladders`` has an entry for each dict of the space whose rounds are not searched."""
        self._candidates, self._ladders, self._checkpoint = candidates, ladders, checkpoint
        self._fixed = {branch: {each.name: each.rungs[-1]} for branch, each in ladders.items()}
        self._space = candidates.space.with_fixed(self._fixed)
        self.sampler, self._starts = new_sampler(self._space), starts
        self._twins = {identity(start.twin.params) for start in starts if start.twin}

    @property
    def why_none_are_left(self) -> str:
        return "converged" if self._ladders else "exhausted"

    def next(self, history: History, n_left: int, progress: float) -> Generation:
        """Stored work comes first, even if ``n_left`` is 0."""
        starts, self._starts = self._starts, []
        points, n_left = np.empty((0, len(self._space.levels))), n_left - len(starts)
        if starts:
            n_left = min(n_left, self.sampler.room_beside(sum(bool(s.twin) for s in starts)))
        if n_left > 0:
            points = self.sampler.ask(n_left, progress, partial(self._name_if_new, history))
        placed = [trial for point in points if (trial := self._decode(history, point))]
        # With the same settings, it is just what the sampler has asked for.
        if stored := self._checkpoint.instead_of(placed, history.tried | self._twins):
            placed, points = stored, np.array([self._point(trial) for trial in stored])
        elif placed:
            self._checkpoint.note_generation(placed)
        first = [start.trial() for start in starts]
        trials = first + [each for trial in placed for each in self._versions(history, trial)]
        if inside := [trial for trial in first if trial.twin]:
            points, placed = np.vstack([*map(self._point, inside), points]), inside + placed
        return Generation(trials, points, placed, bool(stored))

    def _decode(self, history: History, point: np.ndarray) -> Trial | None:
        trial, allows = self._space.decode(point), self._candidates.allows
        if ladder := self._ladders.get(trial.branch):
            return ladder.sized(trial, history, allows)
        return trial if allows(trial.params) else None

    def _name_if_new(self, history: History, point: np.ndarray) -> Hashable:
        name = (trial := self._decode(history, point)) and identity(trial.params)
        return None if name in history.tried or name in self._twins else name

    def _point(self, trial: Trial) -> np.ndarray:
        params = (trial.twin or trial).params
        return self._space.point_of(trial.branch, params | self._fixed.get(trial.branch, {}))

    def _versions(self, history: History, trial: Trial) -> list[Trial]:
        smaller = ladder.below(trial) if (ladder := self._ladders.get(trial.branch)) else []
        new = (each for each in smaller if identity(each.params) not in history.tried)
        return [trial, *(each for each in new if self._candidates.allows(each.params))]

    def learn(self, history: History, generation: Generation, race: _next_fits.Race | None) -> None:
        if generation.placed:
            placed = history.best_versions(generation.placed)
            self.sampler.tell(generation.points, *_next_fits.estimates(history, placed, race))
        for branch, ladder in self._ladders.items():
            if own := [t for t in history.trials if t.branch == branch and not t.is_start]:
                ladder.learn(history, own, _next_fits.estimates(history, own, race)[0])
