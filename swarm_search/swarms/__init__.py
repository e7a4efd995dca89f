"""Swarms that maximise a score over the unit cube. They know nothing of estimators."""

from swarm_search.swarms._base import Flock, Moves, Swarm
from swarm_search.swarms._bsa import BSA
from swarm_search.swarms._pso import PSO
from swarm_search.swarms._qpso import QPSO

ALGORITHMS: dict[str, type[Swarm]] = {"pso": PSO, "bsa": BSA, "qpso": QPSO}

__all__ = ["ALGORITHMS", "BSA", "PSO", "QPSO", "Flock", "Moves", "Swarm", "as_swarm"]


def as_swarm(algorithm: str | Swarm) -> Swarm:
    """The swarm that a name or an object stands for, with its settings checked."""
    swarm = ALGORITHMS[algorithm]() if isinstance(algorithm, str) else algorithm
    swarm.check()
    return swarm
