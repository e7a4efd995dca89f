"""How the time of a fit grows with an estimator's parameters, going by their usual names.

No clock is read, so that one seed gives one search.
"""

import math
from collections.abc import Container

import numpy as np

from swarm_search._space.space import Space

# The time grows about as the value to this power.
POWERS = {
    **dict.fromkeys(("n_estimators", "iterations", "max_iter"), 1.0),
    **dict.fromkeys(("num_leaves", "max_leaf_nodes", "max_leaves", "max_features"), 0.5),
    **dict.fromkeys(("max_depth", "depth"), 0.8),
    **dict.fromkeys(("min_child_samples", "min_child_weight", "min_samples_leaf"), -0.15),
}
# Where the rounds are not searched, they follow from these.
RATES = dict.fromkeys(("learning_rate", "eta"), -0.7)
# On a small table, an SVM's best is often at its largest C, and its fits are quick in any case.
ON_LARGE_FOLDS = {"C": 0.3}
KNOTS = np.linspace(0, 1, 9)
QUICK_PART = 0.7  # of a range, in which the first generation lies


class Costs:
    def __init__(
        self, space: Space, with_free_rounds: Container[int], has_large_folds: bool
    ) -> None:
        self._curves: dict[int, np.ndarray] = {}  # by coordinate
        usual = POWERS | ON_LARGE_FOLDS if has_large_folds else POWERS
        for branch, name, column, axis in space.coordinates():
            powers = usual | RATES if branch in with_free_rounds else usual
            if (power := powers.get(name.rpartition("__")[2])) and axis.is_numeric:
                values = [axis.value(knot) for knot in KNOTS]
                if 0 < values[0] <= values[-1] < math.inf:
                    logs = power * np.log(np.array(values, dtype=float))
                    self._curves[column] = logs - logs.mean()

    def logs(self, points: np.ndarray) -> np.ndarray:
        """Of each point's time, over that of a typical point of its dict."""
        parts = (np.interp(points[:, at], KNOTS, curve) for at, curve in self._curves.items())
        return sum(map(np.nan_to_num, parts), np.zeros(len(points)))

    def cheapen(self, positions: np.ndarray) -> None:
        """Lean towards the quick end of each range that makes a great difference."""
        for column, curve in self._curves.items():
            if abs(rise := curve[-1] - curve[0]) > 1:
                own = positions[:, column] * QUICK_PART
                positions[:, column] = own if rise > 0 else 1 - own
