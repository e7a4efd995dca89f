"""A search's candidates, as the plots need them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from swarm_search._search import SwarmSearchCV
from swarm_search._space.axes import Axis


@dataclass(frozen=True)
class Trials:
    params: list[dict[str, Any]]
    grids: list[dict[str, Axis]]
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
        results, metric = search.cv_results_, search._steering
        scores = results[f"mean_test_{metric}"]
        scores = np.where(search._failed | np.isinf(scores), np.nan, scores)
        if metric == "score" and isinstance(search.scoring, str):
            metric = search.scoring
        return cls(
            results["params"],
            search._grids,
            scores,
            results["generation"],
            results["n_splits_run"] < search.n_splits_,
            getattr(search, "best_index_", None),
            f"mean test {metric}",
        )

    @property
    def varied(self) -> list[str]:
        """The parameters with more than one value, in one dict or across several."""
        names = dict.fromkeys(name for grid in self.grids for name in grid)
        return [name for name in names if sum(axis.size for axis in self.axes(name)) > 1]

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
