"""Builds ``cv_results_`` and ``history_`` from the history."""

import warnings
from collections import Counter
from itertools import islice
from typing import Any

import numpy as np
from scipy.stats import rankdata

from swarm_search import _racing
from swarm_search._compat import parameter_columns, report_fit_failures
from swarm_search._history import History
from swarm_search._records import Trial


class Table:
    """A row for each trial that has run at least one fold."""

    @np.errstate(all="ignore")
    def __init__(self, history: History) -> None:
        self._history, metrics = history, history.metrics
        self.rows = [trial for trial in history.trials if history.results[trial]]
        if metrics.has_winner and not metrics.best_mean_wins:
            # A callable refit would take the mean of a row that was cut short at face value.
            self.rows = [trial for trial in self.rows if not history.is_open(trial)]
        self._ran = history.has_run(self.rows)
        self._results = [r for t in self.rows for _, r in sorted(history.results[t].items())]
        self.is_complete = np.array([history.is_complete(t) for t in self.rows], dtype=bool)
        self.has_failed = self._by_fold([bool(r.error) for r in self._results], 0).any(axis=1)
        self.all_failed = all(result.error for result in self._results)

        params = [trial.params for trial in self.rows]
        self.columns: dict[str, Any] = {}
        for name in ("fit_time", "score_time"):
            self._summarise(name, self._by_fold([getattr(r, name) for r in self._results]))
        self.columns |= dict(parameter_columns(params)) | {"params": params}
        for metric in metrics.names:
            for part in metrics.parts:
                self._add_scores(part, metric)
        is_fast = self._by_fold([bool(r.shortcut) for r in self._results], 0).any(axis=1)
        self.columns |= {
            "generation": np.array([trial.generation for trial in self.rows], dtype=int),
            "n_splits_run": self._ran.sum(axis=1),
            "engine": np.where(is_fast, "fast", "estimator").astype(object),
        }
        self.means = self.columns[f"mean_test_{metrics.steering}"]

    def _by_fold(self, values: list, fill: float = np.nan) -> np.ndarray:
        table = np.full(self._ran.shape, fill, dtype=float)
        table[self._ran] = values
        return table

    def _mean(self, table: np.ndarray) -> np.ndarray:
        """Over the folds that were run. A NaN score there still gives NaN."""
        return np.where(self._ran, table, 0).sum(axis=1) / self._ran.sum(axis=1)

    def _summarise(self, name: str, table: np.ndarray) -> None:
        mean = self._mean(table)
        spread = np.sqrt(self._mean((table - mean[:, None]) ** 2))
        spread[(self._ran.sum(axis=1) == 1) & ~self.is_complete] = np.nan
        self.columns |= {f"mean_{name}": mean, f"std_{name}": spread}

    def _add_scores(self, part: str, metric: str) -> None:
        name, error_score = f"{part}_{metric}", self._history.error_score
        table = self._by_fold([result.scores.get(name, error_score) for result in self._results])
        self.columns |= {f"split{i}_{name}": column for i, column in enumerate(table.T)}
        self._summarise(name, table)
        means, steers = (
            self.columns[f"mean_{name}"],
            name == f"test_{self._history.metrics.steering}",
        )
        if not self.is_complete.all():
            self._estimate(means, table, steers)
        if part == "test":
            self.columns[f"rank_{name}"] = self._ranks(means, complete_first=not steers)

    def _estimate(self, means: np.ndarray, table: np.ndarray, steers: bool) -> None:
        """Replace the means of the rows that are not complete."""
        history, row_of = self._history, {trial: row for row, trial in enumerate(self.rows)}
        branches = np.array([trial.branch for trial in self.rows])
        is_open = ~self.is_complete & np.isfinite(means)
        lowest = np.fmin.reduce(table[np.isfinite(table)], initial=np.inf)
        for branch in np.unique(branches[is_open]):
            own = branches == branch
            leaders = table[[row_of[trial] for trial in history.leaders[branch]]]
            estimates = _racing.estimate(table[own & is_open], _racing.baseline(leaders).ease)
            means[own & is_open] = np.maximum(estimates, lowest)
            if steers:
                _keep_below(means, own & ~self.is_complete, own & self.is_complete)
        means[[trial in history.abandoned for trial in self.rows]] = history.error_score
        _keep_below(means, ~self.is_complete, self.is_complete)

    def _ranks(self, means: np.ndarray, complete_first: bool) -> np.ndarray:
        """As scikit-learn's: ties share the best rank, and NaN comes last."""
        known = ~np.isnan(means)
        tiers = [known & self.is_complete, known & ~self.is_complete] if complete_first else [known]
        ranks, n_above = np.full(len(means), known.sum() + 1, dtype=np.int32), 0
        for tier in tiers:
            ranks[tier] = n_above + rankdata(-means[tier], method="min")
            n_above += tier.sum()
        return ranks

    def best_complete_row(self) -> int | None:
        means = np.where(self.is_complete, self.means, np.nan)
        return None if np.isnan(means).all() else int(np.nanargmax(means))

    def finalists(self, winner: int, n: int) -> list[Trial]:
        """The winner, and then the best of the others."""
        others = (row for row in np.argsort(-self.means, kind="stable") if row != winner)
        return [self.rows[row] for row in (winner, *islice(others, n - 1))]

    def by_generation(self, n_fits: int) -> dict[str, np.ndarray]:
        """Each best score is that of this table, in which the estimator may have scored again."""
        history, n = self._history, len(self._history.generations)
        best = np.full(n, np.nan)
        for row in np.flatnonzero(self.is_complete):
            when = min(history.completed_in[self.rows[row]], n - 1)
            best[when] = np.fmax(best[when], self.means[row])
        counts = [generation.n_fits for generation in history.generations[:-1]] + [n_fits]
        return {
            "generation": np.arange(n),
            "elapsed": np.array([generation.elapsed for generation in history.generations]),
            "best_score": np.fmax.accumulate(best),
            "n_candidates": np.array([generation.n_trials for generation in history.generations]),
            "n_fits": np.array(counts[:n]),
        }

    def declined(self) -> dict[str, str]:
        """For each shortcut, its most common reason."""
        reasons = Counter(item for result in self._results for item in result.declined.items())
        return dict(item for item, _ in reversed(reasons.most_common()))

    def report_failures(self, error_score: Any) -> None:
        """Warn as ``GridSearchCV`` does, once for each cause; raise if every fit failed."""
        report_fit_failures([{"fit_error": result.error} for result in self._results], error_score)
        for name, means in self.columns.items():
            part = name.removeprefix("mean_").partition("_")[0]
            is_score = name.startswith(("mean_test_", "mean_train_"))
            if is_score and not np.isfinite(means[~self.has_failed]).all():
                message = f"One or more of the {part} scores are non-finite: {means}"
                warnings.warn(message, UserWarning, stacklevel=2)


def _keep_below(means: np.ndarray, estimated: np.ndarray, complete: np.ndarray) -> None:
    if not np.isnan(best := np.fmax.reduce(means[complete], initial=np.nan)):
        means[estimated] = np.minimum(means[estimated], np.nextafter(best, -np.inf))
