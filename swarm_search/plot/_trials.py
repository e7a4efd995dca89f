"""A search's candidates, as the plots need them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from swarm_search._report.importances import tuned_names
from swarm_search._report.summary import metric_of
from swarm_search._report.text import short
from swarm_search._search import SwarmSearchCV
from swarm_search._space.axes import Axis, is_estimator


@dataclass(frozen=True)
class Trials:
    params: list[dict[str, Any]]
    grids: list[dict[str, Axis]]
    branches: np.ndarray  # each candidate's dict; OUTSIDE for a start that is in none
    scores: np.ndarray  # NaN for a candidate that failed
    generations: np.ndarray
    is_dropped: np.ndarray
    winner: int | None
    score_label: str

    @classmethod
    def of(cls, search: SwarmSearchCV) -> Self:
        if not isinstance(search, SwarmSearchCV):
            raise TypeError(f"Expected a fitted SwarmSearchCV, got {type(search).__name__}.")
        check_is_fitted(search, "cv_results_")
        results, findings = search.cv_results_, search._findings
        if not findings.params:
            raise ValueError("There is nothing to plot: the search stopped before any result.")
        return cls(
            findings.params,
            findings.grids,
            findings.branches,
            findings.scores,
            results["generation"],
            results["n_splits_run"] < search.n_splits_,
            getattr(search, "best_index_", None),
            f"mean test {metric_of(search)}",
        )

    def dict_label(self, branch: int) -> str:
        """By the values that only it fixes, or else by its place in the list."""
        tuned = tuned_names(self.grids)
        own = (
            (name, axis.value(0.5))
            for name, axis in self.grids[branch].items()
            if axis.size == 1 and name in tuned
        )
        parts = [type(v).__name__ if is_estimator(v) else f"{name}={short(v)}" for name, v in own]
        return f"{branch}: {', '.join(parts[:2])}" if parts else f"dict {branch}"

    def axes(self, name: str) -> list[Axis]:
        if axes := [grid[name] for grid in self.grids if name in grid]:
            return axes
        known = sorted({name for grid in self.grids for name in grid})
        raise ValueError(f"The search has no parameter {name!r}. Its parameters are {known}.")

    @property
    def floor(self) -> float | None:
        """The lowest score worth showing. A few disasters would squeeze the rest together."""
        if not (scores := self.scores[~np.isnan(self.scores)]).size:
            return None
        best, usual = scores.max(), np.quantile(scores, 0.3)
        return float(scores.min() if usual == best else max(scores.min(), 3 * usual - 2 * best))
