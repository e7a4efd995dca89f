"""Swarms that maximise a score over the unit cube. They know nothing of estimators."""

from importlib import import_module
from inspect import isclass
from pkgutil import iter_modules

from swarm_search.swarms.base import Flock, Moves, Swarm
from swarm_search.swarms.bsa import BSA
from swarm_search.swarms.pso import PSO
from swarm_search.swarms.qpso import QPSO

# A swarm in this folder is known by its file, which has the name of its class in lower case.
ALGORITHMS: dict[str, type[Swarm]] = {
    module.name: member
    for module in iter_modules(__path__)
    for member in vars(import_module(f"{__name__}.{module.name}")).values()
    if isclass(member) and issubclass(member, Swarm) and member.__name__.lower() == module.name
}

__all__ = ["ALGORITHMS", "BSA", "PSO", "QPSO", "Flock", "Moves", "Swarm", "as_swarm"]


def as_swarm(algorithm: str | Swarm) -> Swarm:
    """The swarm that a name or an object stands for, with its settings checked."""
    swarm = ALGORITHMS[algorithm]() if isinstance(algorithm, str) else algorithm
    swarm.check()
    return swarm
