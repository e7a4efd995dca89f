"""Quantum-behaved particle swarm optimisation."""

import numpy as np

from swarm_search.swarms._base import NON_NEGATIVE, Flock, Moves, Schedule, Swarm, value_at


class QPSO(Swarm):
    """Quantum-behaved particle swarm optimisation (Sun, Feng and Xu 2004).

    With ``p`` a particle's best position, ``g`` the swarm's, ``m`` the mean of all ``p`` and
    each ``r`` uniform on (0, 1): ``a = r*p + (1 - r)*g``, then
    ``x = a ± beta*|m - x|*ln(1/r)``, with either sign equally likely.

    Parameters
    ----------
    n_particles : int, default=12
        The size of the swarm, from 2 to 10,000.
    beta : float or (float, float), default=(1.0, 0.5)
        The contraction-expansion coefficient. A pair changes linearly over the search.
    restart_after : int or None, default=8
        After this many generations with no new best, the worse half of the swarm scatters.

    Examples
    --------
    >>> QPSO(beta=0.75)
    QPSO(beta=0.75)
    """

    _parameter_constraints: dict = {
        **Swarm._parameter_constraints,
        "beta": [NON_NEGATIVE, tuple, list],
    }

    def __init__(
        self, n_particles: int = 12, *, beta: Schedule = (1.0, 0.5), restart_after: int | None = 8
    ) -> None:
        self.n_particles = n_particles
        self.beta = beta
        self.restart_after = restart_after

    def move(self, flock: Flock, who: np.ndarray, progress: float) -> Moves:
        x, g = flock.position[who], flock.best
        attractor = g + flock.rng.random(x.shape) * (flock.own_best[who] - g)
        mean_best = flock.own_best.sum(axis=0) / len(flock.own_best)
        # ±ln(1/r) is the standard Laplace distribution.
        jump = flock.rng.laplace(0, value_at(self.beta, progress), x.shape)
        return Moves(who, attractor + jump * np.abs(mean_best - x), np.zeros(x.shape))
