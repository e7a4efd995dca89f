"""What a fitted search keeps beyond ``cv_results_``, for its summary, plots and next stage."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from swarm_search._history import History
from swarm_search._records import OUTSIDE, configured
from swarm_search._report.table import Table
from swarm_search._space.axes import Axis
from swarm_search._space.refine import is_at_bound
from swarm_search._space.space import Space


@dataclass
class Findings:
    grids: list[dict[str, Axis]]
    n_points: float  # in the space, or on the grid that was run whole
    is_whole_grid: bool
    steering: str  # the metric
    # For each row: its dict, or OUTSIDE; its parameters there, which a start may not spell out;
    # and its mean, or NaN if a fit failed.
    branches: np.ndarray
    params: list[dict[str, Any]]
    scores: np.ndarray
    starts: list[int]
    n_own_fits: int  # by the user's estimator
    used: dict[str, int]  # the folds that each shortcut scored
    declined: dict[str, str]  # why each left fits to the estimator
    n_sampled_rows: int = 0
    n_stored_fits: int = 0
    centre: int | None = None  # the best row inside the space
    at_bounds: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, history: History, table: Table, space: Space, is_whole_grid: bool) -> Findings:
        placed = [trial.twin or trial for trial in table.rows]
        results = (result for trial in table.rows for result in history.results[trial].values())
        return cls(
            space.grids,
            len(history.trials) if is_whole_grid else space.size,
            is_whole_grid,
            history.metrics.steering,
            np.array([trial.branch for trial in placed], dtype=int),
            [trial.params for trial in placed],
            np.where(table.has_failed | np.isinf(table.means), np.nan, table.means),
            [row for row, trial in enumerate(table.rows) if trial.is_start],
            history.n_own_fits,
            dict(Counter(result.shortcut for result in results if result.shortcut)),
            table.declined(),
        )

    def centre_on(self, winner: int, estimator: Any) -> None:
        """A start may have won from outside the space, which says nothing of its ranges."""
        rows = (winner, *np.argsort(-self.scores, kind="stable"))
        self.centre = centre = next((i for i in rows if self.branches[i] != OUTSIDE), None)
        if centre is None:
            return
        best, branch = self.params[centre], self.branches[centre]
        tied = np.flatnonzero((self.scores == self.scores[centre]) & (self.branches == branch))
        equals, model = [self.params[row] for row in {centre, *tied}], configured(estimator, best)
        self.at_bounds = {
            name: best[name]
            for name, axis in self.grids[branch].items()
            if is_at_bound(axis, name, [params[name] for params in equals], model)
        }
