"""A swarm of your own: each particle draws around the middle of its best and the swarm's."""

import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge

from swarm_search import Real, SwarmSearchCV
from swarm_search.swarms import Flock, Moves, Swarm


class BareBones(Swarm):
    def __init__(self, n_particles: int = 12, restart_after: int | None = 8) -> None:
        self.n_particles, self.restart_after = n_particles, restart_after

    def move(self, flock: Flock, who: np.ndarray, progress: float) -> Moves:
        p, g = flock.own_best[who], flock.best
        return Moves(who, flock.rng.normal((p + g) / 2, abs(p - g)), np.zeros(p.shape))


space = {"alpha": Real(1e-4, 10, log=True)}
search = SwarmSearchCV(Ridge(), space, algorithm=BareBones(), random_state=0)
print(search.fit(*load_diabetes(return_X_y=True)).best_params_)
