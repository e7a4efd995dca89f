"""Stores each finished fit, and finds it again.

A search is a function of its seed, its folds and the scores, so to resume is to replay.
"""

from dataclasses import asdict
from typing import Any

import numpy as np
import scipy
import sklearn
from sklearn import get_config

from swarm_search.evaluation.fingerprint import fingerprint
from swarm_search.evaluation.job import Job
from swarm_search.evaluation.records import Candidate, Fold, Outcome, Task
from swarm_search.evaluation.store import Store


def problem_of(job: Job) -> str:
    """A fingerprint of all that a score rests on, besides the candidate and the fold."""
    return fingerprint(
        (job.estimator, job.X, job.y, job.fit_params),
        (job.scorer, job.score_params, job.error_score, job.return_train_score),
        [get_config()[name] for name in ("enable_metadata_routing", "transform_output")],
        [library.__version__ for library in (np, scipy, sklearn)],
    )


class Checkpoint:
    """The part of a store that belongs to one job."""

    def __init__(self, store: Store, job: Job, fit_timeout: float | None) -> None:
        self._store, self._problem, self._fit_timeout = store, problem_of(job), fit_timeout
        self._has_engine = job.engine is not None
        self._fits = store.read(f"fits {self._problem}")
        # Version 0.1 wrote no such entry, and left to the estimator fits that the engine now makes.
        self._is_from_0_1 = store.first(f"start {self._problem}", "from 0.1", bool(self._fits))
        self._folds: list[str] = []
        self._candidates: dict[Candidate, str] = {}

    def seed(self, fresh: int) -> int:
        """For a search that was given no seed."""
        return self._store.first(f"start {self._problem}", "seed", fresh)

    def use_folds(self, folds: list[Fold], cv: Any, split_params: dict[str, Any]) -> list[Fold]:
        """The folds to use: those of the first run, if ``cv`` draws new ones each time."""
        if getattr(cv, "random_state", 0) is None and getattr(cv, "shuffle", True):
            key = f"folds {fingerprint(cv, split_params)}"
            fresh = [[np.asarray(rows).tolist() for rows in fold[1:]] for fold in folds]
            stored = self._store.first(f"start {self._problem}", key, fresh)
            folds = [
                Fold(i, np.array(train), np.array(test)) for i, (train, test) in enumerate(stored)
            ]
        self._folds = [fingerprint(np.asarray(fold.train), np.asarray(fold.test)) for fold in folds]
        return folds

    def _key(self, task: Task) -> str:
        if task.candidate not in self._candidates:
            self._candidates[task.candidate] = fingerprint(task.candidate.params)
        maker = "fast" if self._has_engine and not task.confirming else "estimator"
        return f"{self._candidates[task.candidate]} {self._folds[task.fold]} {maker}"

    def get(self, task: Task) -> Outcome | None:
        stored = self._fits.get(self._key(task))
        if stored is None and self._is_from_0_1:
            stored = self._fits.get(self._key(task._replace(confirming=True)))
        if stored is None:
            return None
        outcome = Outcome(**stored)
        limit = outcome.timed_out_after
        has_more_time = limit is not None and (
            self._fit_timeout is None or self._fit_timeout > limit
        )
        return None if has_more_time else outcome

    def put(self, task: Task, outcome: Outcome) -> None:
        # What killed a worker may well run on a larger machine.
        if not outcome.killed_worker:
            self._store.write(f"fits {self._problem}", self._key(task), asdict(outcome))
