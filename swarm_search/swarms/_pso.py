"""Particle swarm optimisation."""

from numbers import Real

import numpy as np

from swarm_search._compat import Interval
from swarm_search.swarms._base import NON_NEGATIVE, Flock, Moves, Schedule, Swarm, value_at


class PSO(Swarm):
    """Particle swarm optimisation (Kennedy and Eberhart 1995; Clerc and Kennedy 2002).

    With ``p`` a particle's best position, ``g`` the swarm's and each ``r`` uniform on (0, 1):
    ``v = w*v + c1*r*(p - x) + c2*r*(g - x)``, then ``x = x + v``. A particle that hits a wall
    stops there, and rebounds at half its speed.

    Parameters
    ----------
    n_particles : int, default=12
        The size of the swarm, from 2 to 10,000.
    w : float or (float, float), default=0.7298
        Inertia. A pair, such as ``(0.9, 0.4)``, changes linearly over the search.
    c1, c2 : float, default=1.4962
        The pull towards the particle's own best, and towards the swarm's.
    max_velocity : float, default=0.3
        The longest step along one coordinate, as a share of its range.
    restart_after : int or None, default=8
        After this many generations with no new best, the worse half of the swarm scatters.

    Examples
    --------
    >>> PSO(n_particles=25, w=(0.9, 0.4))
    PSO(n_particles=25, w=(0.9, 0.4))
    """

    _parameter_constraints: dict = {
        **Swarm._parameter_constraints,
        "w": [NON_NEGATIVE, tuple, list],
        "c1": [NON_NEGATIVE],
        "c2": [NON_NEGATIVE],
        "max_velocity": [Interval(Real, 0, None, closed="neither")],
    }

    def __init__(
        self,
        n_particles: int = 12,
        *,
        w: Schedule = 0.7298,
        c1: float = 1.4962,
        c2: float = 1.4962,
        max_velocity: float = 0.3,
        restart_after: int | None = 8,
    ) -> None:
        self.n_particles = n_particles
        self.w = w
        self.c1 = c1
        self.c2 = c2
        self.max_velocity = max_velocity
        self.restart_after = restart_after

    def move(self, flock: Flock, who: np.ndarray, progress: float) -> Moves:
        x = flock.position[who]
        r1, r2 = flock.rng.random((2, *x.shape))
        v = (
            value_at(self.w, progress) * flock.velocity[who]
            + self.c1 * r1 * (flock.own_best[who] - x)
            + self.c2 * r2 * (flock.best - x)
        ).clip(-self.max_velocity, self.max_velocity)
        x += v
        v[(x < 0) | (x > 1)] *= -0.5
        return Moves(who, x, v)
