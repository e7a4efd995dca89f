"""Scores many values of ``n_neighbors`` and ``weights`` from one query of the user's estimator."""

import math
from copy import copy
from functools import lru_cache, partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import _safe_indexing

from swarm_search._cache import bytes_in
from swarm_search._compat import is_class, searches_row_by_row
from swarm_search._records import FoldData, Unsupported
from swarm_search._shortcuts.base import (
    ANY,
    FoldContext,
    Predict,
    Prediction,
    Settings,
    Shortcut,
    Workload,
)
from swarm_search._shortcuts.inputs import Targets
from swarm_search._shortcuts.stand_ins import Regressor, ShareClassifier

# For a swarm's later trials, a query goes to the first of these depths that is deep enough.
DEPTHS = (16, 64, 256)
# A query that serves fewer trials, on average, gains less than its depth costs.
FEWEST_SERVED = 2


class _Query:
    """The nearest ``depth`` training points of each query point."""

    def __init__(self, model: Any, data: FoldData, depth: int) -> None:
        self.targets = Targets(data, is_classifier(model))
        if self.targets.y_train.dtype.kind not in "iuf" and not self.targets.n_classes:
            raise Unsupported("y does not hold plain numbers")
        # From half of the rows on, the estimator would search by another algorithm.
        self.depth = min(depth, len(self.targets.y_train) // 2 - 1)
        if self.depth < 2:
            raise Unsupported("there are too few rows")
        self._model = model.set_params(n_neighbors=self.depth).fit(data.X_fit, data.y_train)
        parts = [X for X in (data.X_test, data.X_train) if X is not None]
        self._parts = [(X, *model.kneighbors(X)) for X in parts]
        if not all(np.isfinite(distances).all() for _, distances, _ in self._parts):
            raise Unsupported("some distances are not finite")
        self._parts = [(*part, self._in_doubt(*part[1:])) for part in self._parts]
        self.n_bytes = bytes_in(self)

    def _in_doubt(self, distances: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Column ``k - 1`` says whether the answer for ``k`` rests on how ties are broken."""
        labels, tied = self.targets.coded[rows], distances[:, 1:] == distances[:, :-1]
        matters = tied & (labels[:, 1:] != labels[:, :-1])
        matters[:, -1] |= tied[:, -1]  # the tie may go on, out of sight
        for columns, step in ((range(1, self.depth - 1), -1), (range(self.depth - 2)[::-1], 1)):
            for column in columns:  # spread it over each run of equal distances
                matters[:, column] |= tied[:, column] & matters[:, column + step]
        # The order of a sum changes its last digit, so for numbers any nearer tie matters too.
        return matters if self.targets.n_classes else np.logical_or.accumulate(matters, axis=1)

    def nearest(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Distances and rows. Among equally distant neighbours, the estimator picks."""
        if k >= self.depth:
            raise Unsupported("n_neighbors is about half of the rows, or more")
        found = []
        for X, all_distances, all_rows, in_doubt in self._parts:
            distances, rows = all_distances[:, :k].copy(), all_rows[:, :k].copy()
            tied = np.flatnonzero(in_doubt[:, k - 1])
            if tied.size and searches_row_by_row(self._model):
                distances[tied], rows[tied] = self._model.kneighbors(_safe_indexing(X, tied), k)
            elif tied.size:
                distances, rows = self._model.kneighbors(X, k)
            found.append((distances, rows))
        all_distances, all_rows = map(np.vstack, zip(*found, strict=True))
        return all_distances, all_rows

    def average(self, distances: np.ndarray, rows: np.ndarray, by: str | None) -> np.ndarray:
        """By the estimator's own ``predict``, whose sums round in another way in each release."""
        model = copy(self._model)
        model.weights = by
        model.kneighbors = lambda X, return_distance=True: (
            (distances, rows) if return_distance else rows
        )
        return model.predict(None)[:, None]


@np.errstate(all="ignore")
def _vote(targets: Targets, distances: np.ndarray, rows: np.ndarray, by: str | None) -> np.ndarray:
    """Each class's share of the votes."""
    weights = np.ones(rows.shape)
    if by == "distance":
        weights = 1 / distances
        same = np.isinf(weights)  # a point that is in the training set takes its own label
        weights = np.where(same.any(axis=1, keepdims=True), same, weights)
    cells = targets.coded[rows] + targets.n_classes * np.arange(len(rows))[:, None]
    sums = np.bincount(cells.ravel(), weights.ravel(), len(rows) * targets.n_classes)
    votes = sums.reshape(len(rows), -1)
    if by == "distance":
        second, first = np.partition(votes, -2, axis=1)[:, -2:].T
        if ((second > first * (1 - 1e-5)) & ~same.any(axis=1)).any():
            raise Unsupported("rounding would settle a tied vote")
    return votes / votes.sum(axis=1, keepdims=True)


class Neighbors(Shortcut):
    name = "nearest neighbours"
    known = {
        **dict.fromkeys(("n_neighbors", "algorithm", "leaf_size", "metric", "p", "n_jobs"), ANY),
        "metric_params": (None,),
        "weights": ("uniform", "distance", None),
    }
    sizes, shared = frozenset({"n_neighbors"}), frozenset({"weights"})

    def covers(self, kind: type) -> bool:
        return is_class(kind, "sklearn.neighbors", "KNeighborsClassifier", "KNeighborsRegressor")

    def pays(self, workload: Workload) -> bool:
        served = math.prod(workload.n_values.get(name, 1) for name in self.sizes | self.shared)
        n_queries = min(workload.n_points / served, workload.n_trials)
        return served >= FEWEST_SERVED and workload.n_trials >= FEWEST_SERVED * n_queries

    def most_threads(self, workload: Workload) -> float:
        # It would be done before processes had started.
        return int(workload.is_whole_grid and workload.n_rows <= 3000)

    def accept(self, estimator: Any, settings: Settings) -> None:
        super().accept(estimator, settings)
        if settings["metric"] == "precomputed" or not isinstance(settings["metric"], str):
            raise Unsupported(
                "the metric is precomputed, or is the user's own; name one of scikit-learn's"
            )
        if not (settings["n_neighbors"] or math.inf) < DEPTHS[-1]:
            raise Unsupported(f"n_neighbors is not below {DEPTHS[-1]}")

    def fit(self, family: list[Settings], context: FoldContext) -> Predict:
        most = max(settings["n_neighbors"] for settings in family)
        depth = next(depth for depth in DEPTHS if depth > most)
        depth = most + 1 + most // 8 if context.policy.is_whole_grid else depth
        fixed = {
            name: value for name, value in family[0].items() if name not in self.sizes | self.shared
        }
        query = context.prepared(
            (self.name, type(context.estimator), depth, repr(fixed)),
            lambda data: _Query(context.configured(fixed), data, depth),
        )
        targets = query.targets
        model = ShareClassifier(targets.classes) if targets.n_classes else Regressor()
        combine = partial(_vote, targets) if targets.n_classes else query.average
        nearest = lru_cache(maxsize=1)(query.nearest)  # both weights come in turn

        def predict(settings: Settings) -> Prediction:
            outputs = combine(*nearest(settings["n_neighbors"]), settings["weights"])
            return Prediction(model, outputs, targets)

        return predict
