"""Faster ways to the predictions of some estimators. Each is tried in this order."""

from swarm_search._shortcuts.base import Shortcut
from swarm_search._shortcuts.neighbors import Neighbors
from swarm_search._shortcuts.svm import SupportVectors
from swarm_search._shortcuts.trees.shortcut import CompiledTrees

SHORTCUTS: list[Shortcut] = [SupportVectors(), CompiledTrees(), Neighbors()]
