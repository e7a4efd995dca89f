"""Support vector machines that are trained by a swarm, or by SMO."""

from swarm_search.svm._estimators import SwarmSVC, SwarmSVR

__all__ = ["SwarmSVC", "SwarmSVR"]
