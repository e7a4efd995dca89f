"""Solves each subproblem of the decomposition with a swarm. Needs NumPy alone."""

from typing import Any

import numpy as np
from cachetools import LRUCache
from sklearn import config_context

from swarm_search.svm._decomposition import Round
from swarm_search.svm._dual import Dual, Kernel
from swarm_search.swarms import Flock, Swarm

# A rough answer is enough, since the next round goes on from it.
GENERATIONS = 4


class KernelRows:
    """Rows of the kernel matrix: all at once if they fit in ``max_bytes``, else on demand."""

    def __init__(self, X: Any, kernel: Kernel, max_bytes: float) -> None:
        self._X, self._kernel, n = X, kernel, X.shape[0]
        # Computing a block takes as much memory again as holding it.
        self._whole = kernel.between(X, X) if 16 * n * n <= max_bytes else None
        self._recent: LRUCache = LRUCache(max(1, max_bytes // (8 * n)))

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        if self._whole is not None:
            return self._whole[rows]
        found = {row: self._recent.get(row) for row in rows.tolist()}
        if missing := [row for row, values in found.items() if values is None]:
            with config_context(assume_finite=True, skip_parameter_validation=True):
                block = self._kernel.between(self._X[missing], self._X)
            for row, values in zip(missing, block, strict=True):
                found[row] = self._recent[row] = values.copy()
        return np.array(list(found.values()))


class Projection:
    """The nearest points with ``0 <= x <= width`` and ``x.sum() == total``.

    Each is ``clip(z - shift, 0, width)``. The sum falls piecewise linearly with the shift, with
    a bend wherever a coordinate meets a bound, so sorting the bends gives the shift exactly.
    """

    def __init__(self, width: np.ndarray, total: float) -> None:
        self._width, self._excess = width, max(width.sum() - total, 0)
        self._turns = np.repeat([1.0, -1.0], len(width))

    def __call__(self, z: np.ndarray) -> np.ndarray:
        bends = np.concatenate([z - self._width, z], axis=1)
        n_moving = self._turns[bends.argsort(axis=1)].cumsum(axis=1)[:, :-1]
        bends.sort(axis=1)
        lengths = bends[:, 1:] - bends[:, :-1]
        falls = n_moving * lengths
        # How much of each stretch between bends is needed, after those before it.
        needed = (self._excess - falls.cumsum(axis=1) + falls) / np.maximum(n_moving, 1e-30)
        shift = bends[:, 0] + np.minimum(np.maximum(needed, 0), lengths).sum(axis=1)
        return np.minimum(np.maximum(z - shift[:, None], 0), self._width)


class SwarmSolver:
    def __init__(
        self, rows: KernelRows, swarm: Swarm, working_set_size: int, rng: np.random.Generator
    ) -> None:
        self._rows, self._swarm, self._rng = rows, swarm, rng
        self.working_set_size = working_set_size

    def improve(
        self, dual: Dual, u: np.ndarray, gradient: np.ndarray, work: Round, tol: float
    ) -> np.ndarray:
        is_open = work.starts[1:] > work.starts[:-1]
        for p in is_open.nonzero()[0]:
            members = work.members[work.starts[p] : work.starts[p + 1]]
            own, rows = slice(*dual.starts[p : p + 2]), dual.rows[members]
            block, before = self._rows[rows], u[members]
            slope, lower, upper = (
                gradient[members] - work.level[p],
                dual.lower[members],
                dual.upper[members],
            )
            if dual.epsilon:
                # A swarm would never land exactly on the kink at zero, so make it a wall.
                side = np.where(before != 0, np.sign(before), np.copysign(1, slope))
                slope -= side * dual.epsilon
                lower, upper = np.where(side > 0, 0, lower), np.where(side > 0, upper, 0)
            u[members] = self._solve(block[:, rows], slope, before, lower, upper)
            gradient[own] -= ((u[members] - before) @ block)[dual.rows[own]]
        return is_open.astype(np.int64)

    def _solve(
        self, K: np.ndarray, slope: np.ndarray, u: np.ndarray, lower: np.ndarray, upper: np.ndarray
    ) -> np.ndarray:
        """Maximise ``slope @ d - d @ K @ d / 2`` over feasible steps ``d``; return ``u + d``."""
        i = np.where(u < upper, slope, -np.inf).argmax()
        j = np.where(u > lower, slope, np.inf).argmin()
        curvature = max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)
        scale = min((upper - lower).max(), (slope[i] - slope[j]) / curvature)
        if not scale > 0:
            return u
        # The swarm's unit cube is the part of the box within reach, which keeps small steps exact.
        low, high = np.maximum(lower - u, -1e3 * scale), np.minimum(upper - u, 1e3 * scale)
        unit = (high - low).max()
        width, origin = (high - low) / unit, -low / unit
        project, half_K = Projection(width, origin.sum()), K * (unit / 2)

        def gain(x: np.ndarray) -> np.ndarray:
            step = x - origin
            return (step * (slope - step @ half_K)).sum(axis=1)

        # That scale suits one pair. If the two are nearly alike or a hair from a bound, only
        # shorter steps gain, so some particles start closer.
        spread = np.full((self._swarm.n_particles, 1), scale)
        cautious = (slope[i] - slope[j]) / max(4 * K.diagonal().max(), 1e-12)
        spread[1::4] = min(scale, cautious, 2 * (upper[i] - u[i]), 2 * (u[j] - lower[j]))
        start = project(origin + spread / unit * self._rng.standard_normal((len(spread), len(u))))
        start[0] = origin  # so that no step loses
        flock = Flock(self._swarm, start, gain(start), self._rng, repair=project)
        for generation in range(GENERATIONS):
            moves = flock.ask(generation / GENERATIONS)
            flock.tell(moves, gain(moves.position))
        result, sliver = u + (flock.best - origin) * unit, 1e-12 * unit
        return np.where(
            result <= lower + sliver, lower, np.where(result >= upper - sliver, upper, result)
        )
