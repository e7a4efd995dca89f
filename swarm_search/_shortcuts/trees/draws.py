"""The rows and the seed of each tree of a forest."""

from copy import deepcopy
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state, compute_sample_weight

from swarm_search._records import Unsupported
from swarm_search._shortcuts.base import Settings
from swarm_search._shortcuts.inputs import Targets, row_weights
from swarm_search._shortcuts.trees.records import LARGEST_DRAW

EXACT_SUMS = 2.0**49


class Draws:
    """Each tree's weights and seed, from the same random numbers as the estimator takes."""

    def __init__(self, settings: Settings, targets: Targets, fit_params: dict[str, Any]) -> None:
        self._y, self._settings = targets.coded, settings
        weights, by_class = row_weights(fit_params, len(self._y)), settings.get("class_weight")
        self._rebalances = by_class == "balanced_subsample" and settings["bootstrap"]
        if by_class is not None and not self._rebalances:
            if weights is not None:
                raise Unsupported(
                    "there are both class weights and sample weights; multiply them into one"
                )
            by_class = "balanced" if by_class == "balanced_subsample" else by_class
            if not (weights := compute_sample_weight(by_class, targets.y_train)).min() > 0:
                raise Unsupported("a class has a weight of zero; drop its rows")
        self._given = weights
        self._weights = np.ones(len(self._y)) if weights is None else weights
        # Without a seed this is NumPy's global generator, which the estimator would draw on too.
        self._rng = check_random_state(deepcopy(settings["random_state"]))
        self._own = np.random.RandomState(0)  # seeded again for each use: far quicker than new

    def sum_exactly(self) -> bool:
        """Small nodes often have equally good splits, which scikit-learn settles by rounding.

        The compiled trees round alike only where every sum is exact.
        """
        y = self._y
        weights = np.ones(len(y)) if self._settings.get("bootstrap") else self._weights
        is_whole = not (self._rebalances or (y % 1).any() or (weights % 1).any())
        return is_whole and float(max((weights * y) @ y, weights.sum() ** 2)) < EXACT_SUMS

    def next(self, n_trees: int) -> tuple[np.ndarray, np.ndarray]:
        seeds = self._rng.randint(LARGEST_DRAW, size=n_trees, dtype=np.int64)
        weights = np.tile(self._weights, (n_trees, 1))
        for tree, seed in enumerate(seeds.tolist() if "bootstrap" in self._settings else ()):
            if self._settings["bootstrap"]:
                self._own.seed(seed)
                weights[tree] = self._bootstrap()
            self._own.seed(seed)
            seeds[tree] = self._own.randint(LARGEST_DRAW)
        return weights, seeds

    def _bootstrap(self) -> np.ndarray:
        n, size, weights = len(self._y), self._settings["max_samples"], self._given
        if not isinstance(size, Integral):
            size = n if size is None else max(int(size * self._weights.sum()), 1)
        if weights is None:
            drawn = self._own.randint(n, size=size)
        else:
            drawn = self._own.choice(n, size, p=weights / weights.sum())
        counts = np.bincount(drawn, minlength=n)
        if not self._rebalances:
            return counts
        by_class = np.bincount(self._y, counts)
        return counts * (size / (np.count_nonzero(by_class) * np.maximum(by_class, 1)))[self._y]
