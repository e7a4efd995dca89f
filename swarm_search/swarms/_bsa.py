"""The bird swarm algorithm."""

from numbers import Integral

import numpy as np
from scipy.stats import rankdata

from swarm_search._compat import Interval
from swarm_search.swarms._base import NON_NEGATIVE, Flock, Moves, Swarm


class BSA(Swarm):
    """The bird swarm algorithm (Meng et al. 2015).

    In most generations a bird forages, towards its own best and the swarm's, or else keeps
    watch, towards the swarm's centre. Every ``FQ``-th generation the swarm flies: producers
    jump at random, and scroungers follow them.

    Parameters
    ----------
    n_particles : int, default=12
        The number of birds, from 2 to 10,000.
    C, S : float, default=1.5
        A forager's pull towards its own best, and towards the swarm's.
    a1, a2 : float, default=1.0
        A watcher's pull towards the centre, and towards or away from another bird's best.
    FQ : int, default=10
        The number of generations from one flight to the next.
    published : bool, default=False
        Use the equations as published. They depend on where zero lies, both for positions and
        for costs, so the default departs from them twice:

        - a bird's share of the cost, ``N*f / sum(f)``, becomes ``2*rank / (N + 1)``;
        - a producer's step, ``n*x``, becomes ``n`` times the swarm's standard deviation.

        The published cost must not be negative. It is ``-score`` while no score is above zero,
        and otherwise ``max(1, best score) - score``: the error rate, for accuracy.
    restart_after : int or None, default=8
        After this many generations with no new best, the worse half of the swarm scatters.

    Examples
    --------
    >>> BSA(n_particles=30, published=True)
    BSA(n_particles=30, published=True)
    """

    _parameter_constraints: dict = {
        **Swarm._parameter_constraints,
        **{name: [NON_NEGATIVE] for name in ("C", "S", "a1", "a2")},
        "FQ": [Interval(Integral, 1, None, closed="left")],
        "published": ["boolean"],
    }

    def __init__(
        self,
        n_particles: int = 12,
        *,
        C: float = 1.5,
        S: float = 1.5,
        a1: float = 1.0,
        a2: float = 1.0,
        FQ: int = 10,
        published: bool = False,
        restart_after: int | None = 8,
    ) -> None:
        self.n_particles = n_particles
        self.C = C
        self.S = S
        self.a1 = a1
        self.a2 = a2
        self.FQ = FQ
        self.published = published
        self.restart_after = restart_after

    def move(self, flock: Flock, who: np.ndarray, progress: float) -> Moves:
        if flock.generation % self.FQ == 0:
            step = self._fly(flock, who)
        else:
            forages = flock.rng.random(len(who)) < flock.rng.uniform(0.8, 1, len(who))
            step = np.where(forages[:, None], self._forage(flock, who), self._watch(flock, who))
        return Moves(who, flock.position[who] + step, np.zeros(step.shape))

    def _forage(self, flock: Flock, who: np.ndarray) -> np.ndarray:
        x = flock.position[who]
        r1, r2 = flock.rng.random((2, *x.shape))
        return self.C * r1 * (flock.own_best[who] - x) + self.S * r2 * (flock.best - x)

    def _watch(self, flock: Flock, who: np.ndarray) -> np.ndarray:
        x, rng, share = flock.position[who], flock.rng, self._cost_shares(flock.own_best_score)
        other = (who + rng.integers(1, len(share), len(who))) % len(share)
        A1 = self.a1 * np.exp(-share[who])
        # Past e**50 any step ends at a wall, and a large published swarm would overflow.
        A2 = self.a2 * np.exp(np.minimum(np.sign(share[who] - share[other]) * share[other], 50))
        to_centre = rng.random(x.shape) * (flock.position.mean(axis=0) - x)
        to_other = rng.uniform(-1, 1, x.shape) * (flock.own_best[other] - x)
        return A1[:, None] * to_centre + A2[:, None] * to_other

    def _cost_shares(self, scores: np.ndarray) -> np.ndarray:
        """``N*f / sum(f)`` for each bird, or what stands in for it."""
        if not self.published:
            return 2 * rankdata(-scores) / (len(scores) + 1)
        scored = np.isfinite(scores)
        best = scores[scored].max(initial=0)
        cost = (max(1, best) if best > 0 else 0) - scores
        cost[~scored] = cost[scored].max(initial=0)
        return len(cost) * cost / (cost.sum() + np.finfo(float).tiny)

    def _fly(self, flock: Flock, who: np.ndarray) -> np.ndarray:
        x, rng = flock.position[who], flock.rng
        produces = rng.random(len(flock.position)) < 0.5
        produces[flock.own_best_score.argmin()] = False
        produces[flock.leader] = True
        reach = x if self.published else flock.position.std(axis=0)
        produce = rng.standard_normal(x.shape) * reach
        followed = flock.position[rng.choice(np.flatnonzero(produces), len(who))]
        scrounge = rng.uniform(0.5, 0.9, (len(who), 1)) * rng.random(x.shape) * (followed - x)
        return np.where(produces[who, None], produce, scrounge)
