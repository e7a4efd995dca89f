"""What all swarms share: settings in a ``Swarm``, and the state of one run in a ``Flock``."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from swarm_search._compat import Interval, InvalidParameterError

MAX_PARTICLES = 10_000
NON_NEGATIVE = Interval(Real, 0, None, closed="left")

# A coefficient that is constant, or that changes linearly from a first value to a last.
Schedule = float | tuple[float, float]


def seed_from(random_state: Any) -> int:
    """None gives a new seed, and leaves NumPy's global generator alone."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**31))
    return check_random_state(random_state).randint(2**31 - 1)


def value_at(schedule: Schedule, progress: float) -> float:
    if isinstance(schedule, tuple | list):
        return schedule[0] + (schedule[1] - schedule[0]) * progress
    return schedule


class Moves(NamedTuple):
    """Possible moves, one a row: who would move, to where, and at what velocity."""

    particle: np.ndarray
    position: np.ndarray
    velocity: np.ndarray

    def take(self, rows: np.ndarray | list[int]) -> Moves:
        return Moves(self.particle[rows], self.position[rows], self.velocity[rows])


class Swarm(BaseEstimator, ABC):
    """The settings and the equations of an algorithm. A subclass implements ``move``."""

    _parameter_constraints: dict = {
        "n_particles": [Interval(Integral, 2, MAX_PARTICLES, closed="both")],
        "restart_after": [Interval(Integral, 1, None, closed="left"), None],
    }
    n_particles: int
    restart_after: int | None

    def check(self) -> None:
        """Raise if a setting is invalid."""
        self._validate_params()
        for name, value in self.get_params(deep=False).items():
            if isinstance(value, tuple | list) and not (
                len(value) == 2 and all(map(NON_NEGATIVE.is_satisfied_by, value))
            ):
                raise InvalidParameterError(
                    f"The {name!r} parameter of {type(self).__name__} must be a number or a "
                    f"pair (first, last) of numbers, none below 0. Got {value!r} instead."
                )

    @abstractmethod
    def move(self, flock: Flock, who: np.ndarray, progress: float) -> Moves:
        """Draw one move for each entry of ``who``, and leave ``flock`` as it is.

        ``progress`` runs from 0 to 1 over the search.
        """


class Flock:
    """A swarm in flight: ``ask`` for moves, score some or all of them, and ``tell`` the scores.

    Higher scores are better, and NaN is the worst. ``levels`` gives each coordinate's number
    of unordered choices, or 0 if it is ordered. ``repair`` maps positions to feasible ones; by
    default they are clipped to the unit cube.
    """

    # The odds that an unordered choice is kept, is the particle's best, is the swarm's, is new.
    CHOICE_ODDS = (0.2, 0.25, 0.35, 0.2)

    def __init__(
        self,
        swarm: Swarm,
        positions: np.ndarray,
        scores: np.ndarray,
        rng: np.random.Generator,
        *,
        levels: np.ndarray | None = None,
        repair: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> None:
        self.swarm, self.rng, self._repair = swarm, rng, repair
        self.position, self.velocity = positions.copy(), np.zeros_like(positions)
        self.own_best, self.own_best_score = positions.copy(), np.fmax(scores, -np.inf)
        self.leader = int(self.own_best_score.argmax())
        self.generation = 1
        self._everyone = np.arange(len(positions))
        self._unordered = np.flatnonzero([] if levels is None else levels)
        self._stagnant = 0
        # A particle with no score yet has nothing to be drawn to, so it may go anywhere.
        self._scattered = np.flatnonzero(self.own_best_score == -np.inf)

    @property
    def best(self) -> np.ndarray:
        return self.own_best[self.leader]

    def ask(self, progress: float, n_draws: int = 1, is_turbulent: bool = False) -> Moves:
        """``n_draws`` possible moves for each particle; row ``i`` is for particle ``i % n``.

        Turbulence draws one coordinate of a move anew, on average. Without it, a swarm that has
        few generations stays among the values from which it started.
        """
        who = self._everyone if n_draws == 1 else np.tile(self._everyone, n_draws)
        _, position, velocity = self.swarm.move(self, who, progress)
        if self._unordered.size:
            position[:, self._unordered] = self._choose(who)
        if is_turbulent:
            redrawn = self.rng.random(position.shape) < 1 / max(position.shape[1], 2)
            position[redrawn], velocity[redrawn] = self.rng.random(np.count_nonzero(redrawn)), 0
        if self._scattered.size:
            rows = np.flatnonzero(np.isin(who, self._scattered))
            position[rows] = self.rng.random((len(rows), position.shape[1]))
            velocity[rows] = 0
        position = self._repair(position) if self._repair else position.clip(0, 1)
        return Moves(who, position, velocity)

    def _choose(self, who: np.ndarray) -> np.ndarray:
        columns = self._unordered
        shape = (len(who), len(columns))
        sources = (
            self.position[np.ix_(who, columns)],
            self.own_best[np.ix_(who, columns)],
            self.best[columns],
            self.rng.random(shape),
        )
        return np.choose(self.rng.choice(len(sources), shape, p=self.CHOICE_ODDS), sources)

    def tell(self, moves: Moves, scores: np.ndarray) -> None:
        """Make the moves that were scored. A particle with several makes the best of them."""
        scores, record = np.fmax(scores, -np.inf), self.own_best_score[self.leader]
        if moves.particle is not self._everyone:
            order = np.argsort(-scores, kind="stable")
            rows = order[np.unique(moves.particle[order], return_index=True)[1]]
            moves, scores = moves.take(rows), scores[rows]
        who = moves.particle
        self.position[who], self.velocity[who] = moves.position, moves.velocity
        better = (scores > self.own_best_score[who]).nonzero()[0]
        improved = who[better]
        self.own_best[improved] = moves.position[better]
        self.own_best_score[improved] = scores[better]
        self.generation += 1
        self._stagnant += 1
        top = int(self.own_best_score.argmax())
        if self.own_best_score[top] > record:
            self.leader, self._stagnant = top, 0
        if self._stagnant == self.swarm.restart_after:
            self._restart()
        elif self._scattered.size:
            self._scattered = np.flatnonzero(self.own_best_score == -np.inf)

    def _restart(self) -> None:
        """The worse half of the swarm forgets its bests and scatters."""
        order = np.argsort(self.own_best_score, kind="stable")
        self.own_best_score[order[order != self.leader][: len(order) // 2]] = -np.inf
        self._scattered = np.flatnonzero(self.own_best_score == -np.inf)
        self._stagnant = 0

    def adopt(self, positions: np.ndarray, scores: np.ndarray) -> None:
        """Put the worst particles at positions that were found elsewhere, if those are better."""
        for position, score in zip(positions, scores, strict=True):
            if score > self.own_best_score[worst := self.own_best_score.argmin()]:
                self.position[worst] = self.own_best[worst] = position
                self.velocity[worst], self.own_best_score[worst] = 0, score
        self.leader = int(self.own_best_score.argmax())
        self._scattered = np.flatnonzero(self.own_best_score == -np.inf)

    def forget(self, unused: np.ndarray) -> None:
        """Redraw the coordinates of ``own_best`` that had no bearing on its score."""
        self.own_best[unused] = self.rng.random(np.count_nonzero(unused))
