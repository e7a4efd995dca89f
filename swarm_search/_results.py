"""Builds ``cv_results_`` from the candidates' outcomes."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from swarm_search._private import (
    _warn_or_raise_about_fit_failures,
    _yield_masked_array_for_each_param,
)
from swarm_search.evaluation.job import Job
from swarm_search.evaluation.records import Candidate, Outcome
from swarm_search.evaluation.scoring import Metrics


class GridTable(dict):
    """The results of a search that did just what ``GridSearchCV`` does.

    It lists the same columns, as scikit-learn's tests of a grid search demand. The columns that
    a swarm search adds are constant here, and can still be looked up by name.
    """

    def __init__(self, listed: dict[str, Any], unlisted: dict[str, Any]) -> None:
        super().__init__(listed)
        self._unlisted = unlisted

    def __missing__(self, name: str) -> Any:
        return self._unlisted[name]

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or name in self._unlisted

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(name, self._unlisted.get(name, default))


class Results:
    """A row for each candidate that has run at least one fold."""

    def __init__(self, candidates: Sequence[Candidate], job: Job, metrics: Metrics) -> None:
        self.rows = [candidate for candidate in candidates if candidate.outcomes]
        self._job, self._metrics = job, metrics
        self._ran = np.zeros((len(self.rows), job.n_splits), dtype=bool)
        self._outcomes: list[Outcome] = []
        for row, candidate in enumerate(self.rows):
            folds = sorted(candidate.outcomes)
            self._ran[row, folds] = True
            self._outcomes += [candidate.outcomes[fold] for fold in folds]
        abandoned = np.array([candidate.abandoned for candidate in self.rows], dtype=bool)
        self.complete = self._ran.all(axis=1) & ~abandoned
        self._abandoned = abandoned
        self.failed = self._by_fold(lambda outcome: outcome.error is not None, fill=0).any(axis=1)
        self.all_failed = all(outcome.error for outcome in self._outcomes)
        self.estimates = self._estimates()
        self.table = self._columns(job.is_whole_grid and job.engine is None and self.complete.all())
        self.means = self.table[f"mean_test_{metrics.steering}"]

    def _by_fold(self, value: Callable[[Outcome], Any], fill: float = np.nan) -> np.ndarray:
        table = np.full(self._ran.shape, fill, dtype=float)
        table[self._ran] = [value(outcome) for outcome in self._outcomes]
        return table

    def _mean(self, table: np.ndarray) -> np.ndarray:
        """Over the folds that were run. A NaN score there still gives NaN."""
        return np.where(self._ran, table, 0).sum(axis=1) / self._ran.sum(axis=1)

    def _summary(self, name: str, table: np.ndarray, splits: bool = False) -> dict[str, Any]:
        columns = {f"split{i}_{name}": column for i, column in enumerate(table.T) if splits}
        with np.errstate(invalid="ignore", over="ignore"):
            mean = self._mean(table)
            spread = np.sqrt(self._mean((table - mean[:, None]) ** 2))
        return {**columns, f"mean_{name}": mean, f"std_{name}": spread}

    def _estimates(self) -> np.ndarray:
        """Means on the steering metric. A dropped row's comes from comparing it with its rival."""
        table = self._by_fold(self._metrics.value)
        with np.errstate(invalid="ignore"):
            means = self._mean(table)
        scored = np.flatnonzero(self.complete & np.isfinite(means))
        if scored.size:
            row_of = {candidate: row for row, candidate in enumerate(self.rows)}
            winner, usable = scored[means[scored].argmax()], set(scored.tolist())
            for row in np.flatnonzero(~self.complete & np.isfinite(means)):
                rival = row_of.get(self.rows[row].rival or self.rows[winner])
                rival = rival if rival in usable else winner
                means[row] = means[rival] + (table[row] - table[rival])[self._ran[row]].mean()
        means[self._abandoned] = self._metrics.value(Outcome())
        return means

    def _steering_means(self) -> np.ndarray:
        """Estimates, held below the winner's mean even if time ran out on a promising row."""
        means = self.estimates.copy()
        if (scored := means[self.complete & ~np.isnan(means)]).size:
            ceiling = np.nextafter(scored.max(), -np.inf)
            means[~self.complete] = np.minimum(means[~self.complete], ceiling)
        return means

    def best_so_far(self) -> int | None:
        means = np.where(self.complete, self.estimates, np.nan)
        return None if np.isnan(means).all() else int(np.nanargmax(means))

    def _ranks(self, means: np.ndarray, complete_first: bool) -> np.ndarray:
        """As scikit-learn's: ties share the best rank, and NaN comes last."""
        known = ~np.isnan(means)
        tiers = [known & self.complete, known & ~self.complete] if complete_first else [known]
        ranks, n_above = np.full(len(means), known.sum() + 1, dtype=np.int32), 0
        for tier in tiers:
            ranks[tier] = n_above + rankdata(-means[tier], method="min")
            n_above += tier.sum()
        return ranks

    def _columns(self, is_plain_grid: bool) -> dict[str, Any]:
        params = [candidate.params for candidate in self.rows]
        results = {
            **self._summary("fit_time", self._by_fold(lambda outcome: outcome.fit_time)),
            **self._summary("score_time", self._by_fold(lambda outcome: outcome.score_time)),
            **dict(_yield_masked_array_for_each_param(params)),
            "params": params,
        }
        for metric in self._metrics.names:
            for part in ("test", "train")[: 1 + self._job.return_train_score]:
                name = f"{part}_{metric}"
                table = self._by_fold(lambda o, m=metric, p=part: self._metrics.value(o, m, p))  # type: ignore[misc]
                results |= self._summary(name, table, splits=True)
                if part == "test":
                    steers = metric == self._metrics.steering
                    if steers:
                        results[f"mean_{name}"] = self._steering_means()
                    results[f"rank_{name}"] = self._ranks(results[f"mean_{name}"], not steers)
        engines = ["fast" if candidate.by_engine else "estimator" for candidate in self.rows]
        added = {
            "generation": np.array([candidate.generation for candidate in self.rows], dtype=int),
            "n_splits_run": self._ran.sum(axis=1),
            "engine": np.array(engines, dtype=object),
        }
        return GridTable(results, added) if is_plain_grid else results | added

    def report_failures(self) -> None:
        """Warn as ``GridSearchCV`` does, once for each cause; raise if every fit failed."""
        errors = [{"fit_error": outcome.error} for outcome in self._outcomes]
        _warn_or_raise_about_fit_failures(errors, self._job.error_score)
        for name, means in self.table.items():
            if (
                name.startswith(("mean_test_", "mean_train_"))
                and not np.isfinite(means[~self.failed]).all()
            ):
                part = name.split("_")[1]
                message = f"One or more of the {part} scores are non-finite: {means}"
                warnings.warn(message, UserWarning, stacklevel=2)
