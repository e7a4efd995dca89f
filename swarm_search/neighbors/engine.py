"""Scores many values of ``n_neighbors`` and ``weights`` from one query of the user's estimator."""

import math
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from swarm_search._private import _safe_indexing, is_class
from swarm_search.evaluation.cache import bytes_in
from swarm_search.evaluation.engine_inputs import Targets, valid_settings
from swarm_search.evaluation.job import Job
from swarm_search.evaluation.records import FoldData, Request, configured
from swarm_search.evaluation.specialist import Outlook, Specialist, kept
from swarm_search.evaluation.stand_ins import Regressor, ShareClassifier

DEPTHS = (16, 64, 256)  # a query asks for the first of these that is above ``n_neighbors``
# A deep query pays only if it could serve this many candidates, and is likely to serve this many.
FEWEST_POSSIBLE, FEWEST_LIKELY = 10, 4
SAME = 1 + 1e-9


class _Neighbours:
    """The nearest ``depth`` training points of each query point."""

    def __init__(self, model: Any, data: FoldData, depth: int) -> None:
        self.targets = Targets(data, is_classifier(model))
        # From half of the rows on, the estimator would search by another algorithm.
        self.depth = min(depth, len(self.targets.y_train) // 2 - 1)
        self._model = model.set_params(n_neighbors=self.depth).fit(data.X_fit, data.y_train)
        parts = [X for X in (data.X_test, data.X_train) if X is not None]
        self._parts = [(X, *model.kneighbors(X)) for X in parts]
        distances = self._parts[0][1]
        if np.mean(distances[:, 1:] <= distances[:, :-1] * SAME) > 1 / 3:
            raise ValueError  # the estimator would be asked again for most points
        self.n_bytes = bytes_in(self)

    def nearest(self, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Distances and rows. Of equally distant last neighbours, the estimator picks."""
        found = []
        for X, all_distances, all_rows in self._parts:
            distances, rows = all_distances[:, :k].copy(), all_rows[:, :k].copy()
            tied = np.flatnonzero(all_distances[:, k] <= distances[:, -1] * SAME)
            if tied.size:
                distances[tied], rows[tied] = self._model.kneighbors(_safe_indexing(X, tied), k)
            found.append((distances, rows))
        all_distances, all_rows = map(np.vstack, zip(*found, strict=True))
        return all_distances, all_rows


def _vote(targets: Targets, distances: np.ndarray, rows: np.ndarray, by: str) -> np.ndarray:
    """Each class's share of the votes, or the mean target."""
    weights, labels = np.ones(rows.shape), targets.coded[rows]
    if by == "distance":
        same = distances == 0  # a point that is in the training set takes its own label
        weights = np.where(same.any(axis=1, keepdims=True), same, 1 / (distances + same))
    if not targets.n_classes:
        return ((weights * labels).sum(axis=1) / weights.sum(axis=1))[:, None]
    cells = labels + targets.n_classes * np.arange(len(rows))[:, None]
    votes = np.bincount(cells.ravel(), weights.ravel(), len(rows) * targets.n_classes)
    votes = votes.reshape(len(rows), -1)
    return votes / votes.sum(axis=1, keepdims=True)


class NeighborsEngine(Specialist):
    takes_sparse = True

    def covers(self, kind: type) -> bool:
        return is_class(kind, "sklearn.neighbors", "KNeighborsClassifier", "KNeighborsRegressor")

    def pays(self, job: Job, outlook: Outlook) -> bool:
        served = math.prod(outlook.n_values.get(name, 1) for name in ("n_neighbors", "weights"))
        n_queries = outlook.n_points / served
        return served >= FEWEST_POSSIBLE and outlook.n_candidates >= FEWEST_LIKELY * n_queries

    def fit(self, request: Request, job: Job) -> tuple[Any, FoldData] | None:
        settings = valid_settings(request)
        if settings is None or request.fit_params or request.data_key is None:
            return None
        k, weighting = settings.pop("n_neighbors"), settings.pop("weights")
        if k is None or k >= DEPTHS[-1] or callable(weighting):
            return None
        if settings["metric"] == "precomputed" or not isinstance(settings["metric"], str):
            return None
        depth = next(depth for depth in DEPTHS if depth > k)

        def query(data: FoldData) -> _Neighbours:
            return _Neighbours(configured(request.estimator, request.params), data, depth)

        found = kept(request, job, (type(request.estimator), depth, repr(settings)), query)
        if found is None or k >= found.depth:
            return None
        outputs = _vote(found.targets, *found.nearest(k), by=weighting)
        model = ShareClassifier(found.targets.classes) if found.targets.n_classes else Regressor()
        return model, found.targets.beside(outputs)
