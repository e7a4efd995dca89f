"""Forests and boosted trees that keep only their predictions. Importing this imports numba.

They take the same random numbers in the same order as scikit-learn's estimators.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy.special import logit

from swarm_search._shortcuts.stand_ins import shares_from_odds
from swarm_search._shortcuts.trees.compiled_split import AMOUNTS, LARGEST_DRAW, WEIGHT
from swarm_search._shortcuts.trees.compiled_tree import grow, select_rows
from swarm_search._shortcuts.trees.records import Labels, Rules, Table

TINY = 1e-150


class Ensemble(ABC):
    """``y`` holds targets, or codes for ``n_classes`` classes. ``weights`` may be None."""

    def __init__(
        self,
        y: np.ndarray,
        n_classes: int,
        weights: np.ndarray | None,
        rules: Rules,
        settings: dict[str, Any],
        rng: np.random.RandomState,
    ) -> None:
        self._y, self._n_classes, self._given_weights = y, n_classes, weights
        self._weights = np.ones(len(y)) if weights is None else weights
        self._slots = (np.zeros(len(y)) if rules.n_slots == 1 else y).astype(np.uint32)
        self._rules, self._settings, self._rng = rules, settings, rng
        self._sum: Any = 0.0
        self.size = 0

    @abstractmethod
    def extend(self, table: Table, size: int) -> Iterator[None]:
        """Grow to ``size`` trees or stages, and yield after each."""

    @abstractmethod
    def outputs(self) -> np.ndarray:
        """A row for each query point: its prediction, probabilities or log odds."""


class Forest(Ensemble):
    def _draws(self, n_trees: int) -> Iterator[tuple[np.ndarray, int]]:
        """Each tree's weights, and the seed of its splits."""
        own = np.random.RandomState(0)  # seeded again for each use, which is far quicker than new
        for seed in self._rng.randint(LARGEST_DRAW, size=n_trees).tolist():
            own.seed(seed)
            weights = self._bootstrap(own) if self._settings["bootstrap"] else self._weights
            own.seed(seed)
            yield weights, own.randint(LARGEST_DRAW)

    def _bootstrap(self, rng: np.random.RandomState) -> np.ndarray:
        n, size, weights = len(self._y), self._settings["max_samples"], self._given_weights
        if not isinstance(size, Integral):
            size = n if size is None else max(int(size * self._weights.sum()), 1)
        if weights is None:
            drawn = rng.randint(n, size=size)
        else:
            drawn = rng.choice(n, size, p=weights / weights.sum())
        return np.bincount(drawn, minlength=n).astype(float)

    def _predict(self, table: Table, weights: np.ndarray, seed: int) -> np.ndarray:
        amounts = weights * self._y if self._rules.n_slots == 1 else weights
        labels = Labels(weights, amounts, self._slots)
        rows = weights.nonzero()[0].astype(np.uint32)
        sums, leaves = grow(table, labels, self._rules, rows, seed, len(weights))
        totals, amounts = sums[:, WEIGHT, None], sums[:, AMOUNTS:]
        if self._n_classes == 2:
            amounts = np.concatenate([totals - amounts, amounts], axis=1)
        return (amounts / totals).take(leaves, axis=0)

    def extend(self, table: Table, size: int) -> Iterator[None]:
        threads = Parallel(self._settings["n_jobs"], require="sharedmem", return_as="generator")
        draws = self._draws(size - self.size)
        for prediction in threads(delayed(self._predict)(table, *draw) for draw in draws):
            self._sum += prediction
            self.size += 1
            yield

    def outputs(self) -> np.ndarray:
        return self._sum / self.size


class SingleTree(Forest):
    def _draws(self, n_trees: int) -> Iterator[tuple[np.ndarray, int]]:
        yield self._weights, self._rng.randint(LARGEST_DRAW)


class Boosting(Ensemble):
    """Friedman's (2001): each tree fits the residuals, and its leaves take a Newton step."""

    def extend(self, table: Table, size: int) -> Iterator[None]:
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
        sums, leaves = grow(table, labels, self._rules, rows, self._rng.randint(LARGEST_DRAW), 0)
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
        sums, leaves = grow(table, labels, self._rules, rows, seed, 0)
        values = sums[:, AMOUNTS] / (sums[:, WEIGHT] + self._rules.penalty + 1e-15)
        return values * (len(sums) > 1), leaves

    def outputs(self) -> np.ndarray:
        return self._sum[:, len(self._y) :].T.copy()
