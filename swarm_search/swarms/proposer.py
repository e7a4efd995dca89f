"""Turns a swarm's moves into generations of points that have not been tried."""

import threading
from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np
from scipy.stats import qmc

from swarm_search._private import _get_threadpool_controller
from swarm_search.swarms.base import Flock, Moves, Swarm
from swarm_search.swarms.surrogate import Surrogate

DRAWS = 16  # moves that each particle draws; 64 screened no better
MAX_MOVES = 4096
FEWEST_STARTS = 10

# The limit on BLAS threads is global, so searches in threads must take turns to set it.
_BLAS_LOCK = threading.Lock()


class Domain(Protocol):
    """What a search must know of the space that the unit cube stands for."""

    levels: np.ndarray  # as in ``Flock``
    n_parameters: int  # the most coordinates that one point uses
    costly: list[int]  # the coordinates along which scoring grows dearer

    def snap(self, positions: np.ndarray) -> np.ndarray:
        """The same point for all positions that mean the same; NaN in unused coordinates."""

    def claim(self, point: np.ndarray) -> bool:
        """Take a snapped point as the next candidate, unless it has been taken before."""

    def leftovers(self) -> Iterator[np.ndarray]:
        """Positions that between them reach every point of a finite space."""


class Proposer:
    """Ask for a generation, which is claimed from the domain; then tell its scores.

    With ``batch_size=None`` every particle moves. Otherwise each draws many moves, and a
    surrogate picks ``batch_size`` of them.
    """

    def __init__(
        self, swarm: Swarm, domain: Domain, batch_size: int | None, rng: np.random.Generator
    ) -> None:
        self._swarm, self._domain, self._batch_size, self._rng = swarm, domain, batch_size, rng
        self._surrogate = Surrogate(domain.levels, domain.n_parameters)
        self._leftovers = domain.leftovers()
        self._flock: Flock | None = None
        self._asked: Moves

    def ask(self, at_most: int, progress: float) -> int:
        """Claim a generation and return its size, which is 0 once the space has run out."""
        flock = self._flock
        if flock is None:
            moves = self._starting_moves()
            chosen = self._claim_each(moves, min(at_most, len(moves.particle)), n_draws=1)
        else:
            flock.forget(np.isnan(self._domain.snap(flock.own_best)))
            n_particles = len(flock.position)
            size = min(at_most, self._batch_size or n_particles)
            draws = min(DRAWS, MAX_MOVES // n_particles)
            draws = max(draws, 2 * (self._batch_size or 1) // n_particles + 1)
            moves = flock.ask(progress, draws)
            if self._batch_size:
                chosen = self._screen(moves, size)
            else:
                chosen = self._claim_each(moves, size, draws)
        self._asked = moves.take(chosen)
        return len(chosen)

    def tell(self, scores: np.ndarray, doubts: np.ndarray) -> None:
        positions = self._asked.position
        self._surrogate.add(self._domain.snap(positions), scores, doubts)
        if self._flock is not None:
            self._flock.tell(self._asked, scores)
            return
        fittest = np.sort(np.argsort(-scores, kind="stable")[: self._swarm.n_particles])
        self._flock = Flock(
            self._swarm, positions[fittest], scores[fittest], self._rng, levels=self._domain.levels
        )

    def _starting_moves(self) -> Moves:
        size = self._swarm.n_particles
        if self._batch_size:
            size = max(size, self._batch_size, FEWEST_STARTS)
        sobol = qmc.Sobol(len(self._domain.levels), rng=self._rng)
        positions = sobol.random_base2((size - 1).bit_length())[:size]
        if self._batch_size:
            # Small models show which other settings matter, for a part of the cost.
            positions[:, self._domain.costly] /= 2
        return Moves(np.arange(size), positions, np.zeros_like(positions))

    def _first_new(self, points: np.ndarray, rows: Iterable[int]) -> int | None:
        return next((row for row in rows if self._domain.claim(points[row])), None)

    def _claim_each(self, moves: Moves, size: int, n_draws: int) -> list[int]:
        """For each particle in turn, its first draw that is new."""
        points = self._domain.snap(moves.position)
        chosen: list[int] = []
        for particle in range(size):
            row = self._first_new(points, range(particle, len(points), len(points) // n_draws))
            if row is None and not self._displace(moves, particle):
                break
            chosen.append(particle if row is None else row)
        return chosen

    def _screen(self, moves: Moves, size: int) -> list[int]:
        if not self._surrogate.is_informed:
            # All is flat so far, so look elsewhere.
            moves.position[:] = self._rng.random(moves.position.shape)
            return self._claim_each(moves, size, n_draws=1)
        points = self._domain.snap(moves.position)
        chosen: list[int] = []
        with _BLAS_LOCK, _get_threadpool_controller().limit(limits=1, user_api="blas"):
            ranking = self._surrogate.rank(points, self._rng)
            while len(chosen) < size and (row := self._first_new(points, ranking)) is not None:
                chosen.append(row)
                ranking.choose(row)
        for row in range(size):
            if len(chosen) < size and row not in chosen and self._displace(moves, row):
                chosen.append(row)
        return chosen

    def _displace(self, moves: Moves, row: int) -> bool:
        """Redirect a move that leads nowhere new: to a point nearby, or failing that to any."""
        shape = (64, moves.position.shape[1])
        reach = np.geomspace(0.02, 2, shape[0])[:, None]
        nearby = (moves.position[row] + reach * self._rng.standard_normal(shape)).clip(0, 1)
        anywhere = self._rng.random(shape)
        redrawn = (self._domain.levels > 0) & (self._rng.random(shape) < reach)
        kept = np.where(self._domain.levels > 0, moves.position[row], nearby)
        positions = np.vstack([np.where(redrawn, anywhere, kept), anywhere])
        while (
            found := self._first_new(self._domain.snap(positions), range(len(positions)))
        ) is None:
            if (leftover := next(self._leftovers, None)) is None:
                return False
            positions = leftover[None]
        moves.position[row], moves.velocity[row] = positions[found], 0
        return True
