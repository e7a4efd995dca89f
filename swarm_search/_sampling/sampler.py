"""Turns a swarm's moves into generations of points that have not been tried."""

import threading
from collections.abc import Container, Hashable, Iterable
from functools import cache

import numpy as np
from scipy.stats import qmc
from threadpoolctl import ThreadpoolController

from swarm_search._records import identity
from swarm_search._sampling.surrogate import Surrogate
from swarm_search._space.space import Space
from swarm_search.swarms import Flock, Moves, Swarm

DRAWS = 16  # moves that each particle draws; 64 screened no better
MAX_MOVES = 4096
FEWEST_STARTS = 10

# The limit on BLAS threads is global, so searches in threads must take turns to set it.
_BLAS_LOCK = threading.Lock()
_thread_pools = cache(ThreadpoolController)


class Sampler:
    """``ask`` for a generation of points, and ``tell`` their scores.

    With ``batch_size=None`` every particle moves. Otherwise each draws many moves, and a
    surrogate picks ``batch_size`` of them.
    """

    def __init__(self, swarm: Swarm, space: Space, batch_size: int | None, seed: int) -> None:
        self._swarm, self._space, self._batch_size = swarm, space, batch_size
        self._rng = np.random.default_rng(seed)
        self._surrogate = Surrogate(space.levels, space.n_parameters)
        self._last_resort = space.all_points()
        self._n_starts = max(swarm.n_particles, batch_size or 0, FEWEST_STARTS * bool(batch_size))
        self._starts = np.empty((0, len(space.levels))), np.empty(0)  # positions and scores
        self._flock: Flock | None = None
        self._asked: Moves | None = None
        self._identities: dict[bytes, Hashable] = {}  # spares decoding a point again
        self._tried: Container[Hashable] = ()
        self._chosen: set[Hashable] = set()

    @np.errstate(all="ignore")
    def ask(self, at_most: int, progress: float, tried: Container[Hashable]) -> np.ndarray:
        """Points whose parameters' ``identity`` is not in ``tried``; none if the space has run out.

        ``progress`` runs from 0 to 1 over the search.
        """
        self._tried, self._chosen = tried, set()
        if (flock := self._flock) is None:
            moves = self._starting_moves()
            rows = self._one_each(moves, min(at_most, len(moves.particle)), n_draws=1)
        else:
            flock.forget(np.isnan(self._space.snap(flock.own_best)))
            n_particles = len(flock.position)
            size = min(at_most, self._batch_size or n_particles)
            draws = min(DRAWS, MAX_MOVES // n_particles)
            draws = max(draws, 2 * (self._batch_size or 1) // n_particles + 1)
            moves = flock.ask(progress, draws)
            rows = (
                self._screen(moves, size)
                if self._batch_size
                else self._one_each(moves, size, draws)
            )
        self._asked = moves.take(rows)
        return self._asked.position

    @np.errstate(all="ignore")
    def tell(self, points: np.ndarray, scores: np.ndarray, variances: np.ndarray) -> None:
        """The points need not be those that ``ask`` gave. NaN is the worst score."""
        # Without their last digits, so that rounding errors break no ties.
        scores = np.array([float(f"{s:.12g}") if np.isfinite(s) else -np.inf for s in scores])
        self._surrogate.add(self._space.snap(points), scores, variances)
        if self._flock is None:
            self._add_starts(points, scores)
        elif self._asked is not None and points is self._asked.position:
            self._flock.tell(self._asked, scores)
        else:
            self._flock.adopt(points, scores)

    def _add_starts(self, points: np.ndarray, scores: np.ndarray) -> None:
        points, scores = np.vstack([self._starts[0], points]), np.append(self._starts[1], scores)
        self._starts = points, scores
        if len(scores) >= self._n_starts:
            fittest = np.sort(np.argsort(-scores, kind="stable")[: self._swarm.n_particles])
            self._flock = Flock(
                self._swarm, points[fittest], scores[fittest], self._rng, levels=self._space.levels
            )

    def _starting_moves(self) -> Moves:
        size = self._n_starts - len(self._starts[1])
        sobol = qmc.Sobol(len(self._space.levels), rng=self._rng)
        positions = sobol.random_base2((size - 1).bit_length())[:size]
        if self._batch_size:
            # Small models show which other settings matter, for a part of the cost.
            positions[:, self._space.costly] /= 2
        return Moves(np.arange(size), positions, np.zeros_like(positions))

    def _choose_first_new(self, points: np.ndarray, rows: Iterable[int]) -> int | None:
        for row in rows:
            # Dicts may overlap, and a discrete distribution gives one value for many points.
            if (key := self._identities.get(name := points[row].tobytes())) is None:
                key = self._identities[name] = identity(self._space.decode(points[row]).params)
            if key not in self._tried and key not in self._chosen:
                self._chosen.add(key)
                return row
        return None

    def _one_each(self, moves: Moves, size: int, n_draws: int) -> list[int]:
        """For each particle in turn, its first draw that is new."""
        points = self._space.snap(moves.position)
        chosen: list[int] = []
        for particle in range(size):
            draws = range(particle, len(points), len(points) // n_draws)
            row = self._choose_first_new(points, draws)
            if row is None and not self._displace(moves, particle):
                break
            chosen.append(particle if row is None else row)
        return chosen

    def _screen(self, moves: Moves, size: int) -> list[int]:
        if not self._surrogate.is_informed:
            # All is flat so far, so look elsewhere.
            moves.position[:] = self._rng.random(moves.position.shape)
            return self._one_each(moves, size, n_draws=1)
        points = self._space.snap(moves.position)
        chosen: list[int] = []
        with _BLAS_LOCK, _thread_pools().limit(limits=1, user_api="blas"):
            ranking = self._surrogate.rank(points, self._rng)
            while len(chosen) < size:
                if (row := self._choose_first_new(points, ranking)) is None:
                    break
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
        redrawn = (self._space.levels > 0) & (self._rng.random(shape) < reach)
        kept = np.where(self._space.levels > 0, moves.position[row], nearby)
        positions = np.vstack([np.where(redrawn, anywhere, kept), anywhere])
        while True:
            found = self._choose_first_new(self._space.snap(positions), range(len(positions)))
            if found is not None:
                moves.position[row], moves.velocity[row] = positions[found], 0
                return True
            if (point := next(self._last_resort, None)) is None:
                return False
            positions = point[None]
