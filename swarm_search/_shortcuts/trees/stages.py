"""Boosted trees that keep only their predictions. Importing this imports numba.

They take the same random numbers in the same order as scikit-learn's estimators.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import logit

from swarm_search._shortcuts.stand_ins import shares_from_odds
from swarm_search._shortcuts.trees.compiled_split import AMOUNTS, WEIGHT
from swarm_search._shortcuts.trees.compiled_tree import grow, select_rows
from swarm_search._shortcuts.trees.records import LARGEST_DRAW, Labels, Rules, Table

TINY = 1e-150


class Boosting:
    """Friedman's (2001): each tree fits the residuals, and its leaves take a Newton step.

    ``y`` holds targets, or codes for ``n_classes`` classes. ``weights`` may be None.
    """

    def __init__(
        self,
        y: np.ndarray,
        n_classes: int,
        weights: np.ndarray | None,
        rules: Rules,
        settings: dict[str, Any],
        rng: np.random.RandomState,
    ) -> None:
        self._y, self._n_classes = y, n_classes
        self._weights = np.ones(len(y)) if weights is None else weights
        self._slots = np.zeros(len(y), np.uint32)
        self._rules, self._settings, self._rng = rules, settings, rng
        self._sum: Any = 0.0
        self.size = 0

    def extend(self, table: Table, size: int) -> Iterator[None]:
        """Grow to ``size`` stages, and yield after each."""
        n, truth = len(self._y), self._y[None]
        if self._n_classes:  # two classes need only the second's log odds
            truth = 1.0 * (truth == np.arange(self._n_classes == 2, self._n_classes)[:, None])
        if not self.size:
            prior = self._link(np.average(truth, axis=1, weights=self._weights))
            self._sum = np.repeat(prior[:, None], table.columns.shape[1], axis=1)
        while self.size < size:
            guess, rows = self._guess(self._sum[:, :n]), self._rows()
            curvatures = guess * (1 - guess) if self._n_classes else [self._weights]
            for total, *slopes in zip(self._sum, truth - guess, curvatures, strict=True):
                values, leaves = self._tree(table, rows, *slopes)
                total += (self._settings["learning_rate"] * values).take(leaves)
            self.size += 1
            yield

    def _link(self, means: np.ndarray) -> np.ndarray:
        if self._n_classes > 2:
            return np.log(means) - np.log(means).mean()
        return logit(means) if self._n_classes else means

    def _guess(self, scores: np.ndarray) -> np.ndarray:
        return shares_from_odds(scores, axis=0) if self._n_classes else scores

    def _rows(self) -> np.ndarray:
        n, share = len(self._y), self._settings.get("subsample", 1)
        if share < 1:
            return select_rows(self._rng.random_sample(n), max(int(share * n), 1))
        return np.arange(n, dtype=np.uint32)

    def _tree(
        self, table: Table, rows: np.ndarray, residuals: np.ndarray, curvatures: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The value of each node, and the leaf of each point."""
        labels = Labels(self._weights, self._weights * residuals, self._slots)
        _, sums, leaves = grow(table, labels, self._rules, rows, self._rng.randint(LARGEST_DRAW), 0)
        if not self._n_classes:
            return sums[:, AMOUNTS] / sums[:, WEIGHT], leaves
        bends = np.bincount(leaves.take(rows), (self._weights * curvatures).take(rows), len(sums))
        damping = 1 - 1 / self._n_classes if self._n_classes > 2 else 1
        return damping * sums[:, AMOUNTS] / np.where(bends < TINY, np.inf, bends), leaves

    def outputs(self) -> np.ndarray:
        return self._sum[:, len(self._y) :].T + TINY  # at even odds, the second class wins


class HistogramBoosting(Boosting):
    """The curvatures weigh the rows, so that splits too are chosen by a Newton step's gain."""

    def _tree(
        self, table: Table, rows: np.ndarray, residuals: np.ndarray, curvatures: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        # Rounded as scikit-learn keeps them. Their sums are then exact, and so are ties.
        weight, amount = (each.astype(np.float32).astype(float) for each in (curvatures, residuals))
        labels, seed = Labels(weight, amount, self._slots), self._rng.randint(LARGEST_DRAW)
        _, sums, leaves = grow(table, labels, self._rules, rows, seed, 0)
        values = sums[:, AMOUNTS] / (sums[:, WEIGHT] + self._rules.penalty + 1e-15)
        return values * (len(sums) > 1), leaves

    def outputs(self) -> np.ndarray:
        return self._sum[:, len(self._y) :].T.copy()
