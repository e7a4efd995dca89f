"""Plots of a fitted search, in the manner of scikit-learn's displays. Needs the extra ``plot``."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError(
        "swarm_search.plot needs matplotlib. Install swarm-search with the extra 'plot' "
        '(in a clone: pip install ".[plot]"), or run: pip install matplotlib'
    ) from error

from swarm_search.plot._convergence import ConvergenceDisplay
from swarm_search.plot._landscape import LandscapeDisplay
from swarm_search.plot._parameters import ParameterDisplay

__all__ = ["ConvergenceDisplay", "LandscapeDisplay", "ParameterDisplay"]
