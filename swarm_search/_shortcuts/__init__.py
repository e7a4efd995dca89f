"""Faster ways to the predictions of some estimators. Each is tried in this order."""

from swarm_search._shortcuts import boosters, paths
from swarm_search._shortcuts.base import Shortcut
from swarm_search._shortcuts.linear import LeastSquares
from swarm_search._shortcuts.neighbors import Neighbors
from swarm_search._shortcuts.sigmoid import SigmoidKernel
from swarm_search._shortcuts.svm import SupportVectors
from swarm_search._shortcuts.trees.boosting import CompiledBoosting
from swarm_search._shortcuts.trees.forests import Forests

SHORTCUTS: list[Shortcut] = [
    SupportVectors(),
    SigmoidKernel(),
    Forests(),
    CompiledBoosting(),
    Neighbors(),
    LeastSquares(),
    boosters.XGBoost(),
    boosters.LightGBM(),
    boosters.CatBoost(),
    paths.Ensembles(),
    paths.HistogramBoosting(),
    paths.IterationLimits(),
    paths.Equivalents(),
]


def warm_up() -> None:
    """Compile the shortcuts for SVMs and trees now, or load them if that has been done.

    Compiling takes about 20 seconds, once for each installation. A search that comes first does
    not wait for it, but is slower until it is done. So call this when you build a container
    image, or before you time a search.
    """
    for code in filter(None, (shortcut.code for shortcut in SHORTCUTS)):
        code.load(ahead_of_need=True)
