"""Turns a swarm's moves into generations of points that have not been tried."""

import threading
from collections.abc import Callable, Hashable, Iterable
from functools import cache
from itertools import chain

import numpy as np
from scipy.stats import qmc
from threadpoolctl import ThreadpoolController

from swarm_search._sampling.costs import Costs
from swarm_search._sampling.surrogate import Surrogate
from swarm_search._space.space import Space
from swarm_search.swarms import Flock, Moves, Swarm

DRAWS = 16  # moves that each particle draws; 64 screened no better
MAX_MOVES = 4096
FEWEST_STARTS = 8
# A move whose fit takes e times as long must promise this much more, in standard deviations.
PRICE_OF_TIME = 0.25

# The limit on BLAS threads is global, so searches in threads must take turns to set it.
_BLAS_LOCK = threading.Lock()
_thread_pools = cache(ThreadpoolController)


class Sampler:
    """``ask`` for a generation of points, and ``tell`` their scores.

    With ``batch_size=None`` every particle moves. Otherwise each draws many moves, and a
    surrogate picks ``batch_size`` of them.
    """

    def __init__(
        self,
        swarm: Swarm,
        batch_size: int | None,
        seed: int,
        hints: list[np.ndarray],
        n_retries: int,
        space: Space,
        costs: Costs,
    ) -> None:
        """``hints`` are points to start from, with NaN where they leave a coordinate open.

        Where no new point is near, ``n_retries`` batches of random ones are looked through.
        """
        self._swarm, self._space, self._batch_size = swarm, space, batch_size
        self._rng, self._hints, self._n_retries = np.random.default_rng(seed), hints, n_retries
        self._surrogate = Surrogate(space.levels, space.n_parameters)
        self._last_resort, self._costs = space.all_points(), costs
        self._n_starts = max(batch_size, FEWEST_STARTS) if batch_size else swarm.n_particles
        self._starts = np.empty((0, len(space.levels))), np.empty(0)  # positions and scores
        self._flock: Flock | None = None
        self._asked: Moves | None = None
        self._name_if_new: Callable[[np.ndarray], Hashable] = id
        self._chosen: set[Hashable] = set()
        self.expected_gains: list[float] = []  # in score, of each generation's best move

    def room_beside(self, n_given: int) -> int:
        """How many points to ask for first, if it will be told of so many others."""
        return max(self._n_starts - n_given, self._n_starts // 2)

    @np.errstate(all="ignore")
    def ask(
        self, at_most: int, progress: float, name_if_new: Callable[[np.ndarray], Hashable]
    ) -> np.ndarray:
        """Points with different names, none of which is None; no points if the space has run out.

        ``progress`` runs from 0 to 1 over the search.
        """
        self._name_if_new, self._chosen = name_if_new, set()
        if (flock := self._flock) is None:
            moves = self._starting_moves()
            rows = self._one_each(moves, min(at_most, len(moves.particle)), n_draws=1)
        else:
            flock.forget(np.isnan(self._space.snap(flock.own_best)))
            n_particles = len(flock.position)
            size = min(at_most, self._batch_size or n_particles)
            draws = min(DRAWS, MAX_MOVES // n_particles)
            draws = max(draws, 2 * (self._batch_size or 1) // n_particles + 1)
            moves = flock.ask(progress, draws, is_turbulent=bool(self._batch_size))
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
            # If there are more particles than points, the better points get two.
            fittest = np.resize(np.argsort(-scores, kind="stable"), self._swarm.n_particles)
            fittest.sort()
            self._flock = Flock(
                self._swarm, points[fittest], scores[fittest], self._rng, levels=self._space.levels
            )

    def _starting_moves(self) -> Moves:
        size = self._n_starts - len(self._starts[1])
        sobol = qmc.Sobol(len(self._space.levels), rng=self._rng)
        positions = sobol.random_base2((size - 1).bit_length())[:size]
        if self._batch_size:
            # Small models show which other settings matter, for a part of the cost.
            self._costs.cheapen(positions)
        for position, hint in zip(positions, self._hints, strict=False):
            np.copyto(position, hint, where=~np.isnan(hint))
        self._hints = []
        return Moves(np.arange(size), positions, np.zeros_like(positions))

    def _choose_first_new(self, positions: np.ndarray, rows: Iterable[int]) -> int | None:
        for row in rows:
            # Dicts may overlap, and a discrete distribution gives one value for many points.
            name = self._name_if_new(positions[row])
            if name is not None and name not in self._chosen:
                self._chosen.add(name)
                return row
        return None

    def _one_each(self, moves: Moves, size: int, n_draws: int) -> list[int]:
        """For each particle in turn, its first draw that is new."""
        points, chosen = moves.position, list[int]()
        for particle in range(size):
            draws = range(particle, len(points), len(points) // n_draws)
            row = self._choose_first_new(points, draws)
            if row is None and not self._displace(moves, particle):
                break
            chosen.append(particle if row is None else row)
        return chosen

    def _screen(self, moves: Moves, size: int) -> list[int]:
        if not self._surrogate.is_informed:
            # The best so far is a plateau, so look elsewhere.
            moves.position[:] = self._rng.random(moves.position.shape)
            return self._one_each(moves, size, n_draws=1)
        points, chosen = self._space.snap(moves.position), list[int]()
        with _BLAS_LOCK, _thread_pools().limit(limits=1, user_api="blas"):
            ranking = self._surrogate.rank(
                points, PRICE_OF_TIME * self._costs.logs(points), self._rng
            )
            while len(chosen) < size:
                if (row := self._choose_first_new(moves.position, ranking)) is None:
                    break
                if not chosen:
                    self.expected_gains.append(ranking.expected_gain(row))
                chosen.append(row)
                ranking.choose(row)
        for spare in range(size):
            if len(chosen) < size and spare not in chosen and self._displace(moves, spare):
                chosen.append(spare)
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
        retries = (self._rng.random(shape) for _ in range(self._n_retries))
        further = chain(retries, (point[None] for point in self._last_resort))
        while True:
            found = self._choose_first_new(positions, range(len(positions)))
            if found is not None:
                moves.position[row], moves.velocity[row] = positions[found], 0
                return True
            if not len(positions := next(further, positions[:0])):
                return False
