"""Tune scikit-learn models with a swarm, in a small part of a grid's time."""

from swarm_search._search import SwarmSearchCV
from swarm_search._shortcuts import warm_up
from swarm_search._space.ranges import Integer, Real
from swarm_search.svm import SwarmSVC, SwarmSVR
from swarm_search.swarms import BSA, PSO, QPSO

__version__ = "0.2.0"
__all__ = [
    "BSA",
    "PSO",
    "QPSO",
    "Integer",
    "Real",
    "SwarmSVC",
    "SwarmSVR",
    "SwarmSearchCV",
    "warm_up",
]
