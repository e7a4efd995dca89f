"""The fast engine: chooses the specialists that will pay in a search, and hands them its fits."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import get_tags

from swarm_search.evaluation.job import Job
from swarm_search.evaluation.quick_scoring import quick
from swarm_search.evaluation.records import FoldData, Request
from swarm_search.evaluation.scoring import scorers_in, sees_only_predictions
from swarm_search.evaluation.specialist import Outlook, Specialist
from swarm_search.neighbors.engine import NeighborsEngine
from swarm_search.svm.engine import SVMEngine
from swarm_search.trees.engine import TreeEngine

SPECIALISTS: list[Specialist] = [SVMEngine(), TreeEngine(), NeighborsEngine()]


class FastEngine:
    def __init__(self, by_kind: dict[type, Specialist], scorer: Any, suits_threads: bool) -> None:
        self._by_kind, self.scorer, self.suits_threads = by_kind, scorer, suits_threads

    def warm_up(self) -> None:
        for specialist in self._by_kind.values():
            specialist.warm_up()

    def fit(self, request: Request, job: Job) -> tuple[Any, FoldData] | None:
        specialist = self._by_kind.get(type(request.estimator))
        return specialist.fit(request, job) if specialist else None


def choose_engine(
    job: Job, samples: Iterable[tuple[dict[str, Any], dict[str, float]]], n_candidates: float
) -> FastEngine | None:
    """The engine, if it will pay. A sample is a typical candidate and its numbers of values."""
    if job.y is None or not sees_only_predictions(job.scorer):
        return None
    # A scorer names the methods that it can do with.
    needs = [getattr(scorer, "_response_method", "predict") for scorer in scorers_in(job.scorer)]
    outlooks = [
        Outlook(
            *job.last_step(params), job.last_step(sizes)[1], math.prod(sizes.values()), n_candidates
        )
        for params, sizes in samples
    ]
    by_kind = {
        type(outlook.estimator): specialist
        for outlook in outlooks
        for specialist in SPECIALISTS
        if specialist.covers(type(outlook.estimator))
        and all(specialist.responses(outlook.estimator) & {*np.atleast_1d(n)} for n in needs)
        and specialist.pays(job, outlook)
        and (job.layers or specialist.takes_sparse or not sparse.issparse(job.X))
    }
    if not by_kind or (not job.layers and get_tags(job.estimator).input_tags.pairwise):
        return None
    suits_threads = not any(layer.is_tuned for layer in job.layers) and all(
        type(estimator) in by_kind and by_kind[type(estimator)].suits_threads(job, estimator)
        for estimator, *_ in outlooks
    )
    return FastEngine(by_kind, quick(job.scorer, bool(job.score_params)), suits_threads)
