"""The best score, as searches go on."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.lines import Line2D

from swarm_search._search import SwarmSearchCV
from swarm_search.plot._style import AS_TYPED, axes_or_new, legend, whole_ticks
from swarm_search.plot._trials import Trials

X_LABELS = {"candidates": "candidates", "time": "seconds"}


def _curve(search: SwarmSearchCV, trials: Trials, x: str) -> tuple[np.ndarray, np.ndarray]:
    history, results = search.history_, search.cv_results_
    best = np.fmax.accumulate(np.where(trials.is_dropped, np.nan, trials.scores))
    if x == "candidates":
        return np.arange(1, len(best) + 1), best
    if not (search._findings.is_whole_grid and len(best)):
        return history["elapsed"], history["best_score"]
    # A whole grid is one generation, so its time is shared out by the candidates' own.
    spent = np.cumsum(results["mean_fit_time"] + results["mean_score_time"])
    return history["elapsed"][-1] * spent / spent[-1], best


def _in_turn(n_drawn: int) -> dict[str, Any]:
    """Searches often run level, and then each must show through the others."""
    return {"linestyle": ("-", "--", "-.", ":")[n_drawn % 4]}


def _name(search: SwarmSearchCV) -> str:
    algorithm = search.algorithm
    if search._findings.is_whole_grid:
        return "whole grid"
    return algorithm.upper() if isinstance(algorithm, str) else type(algorithm).__name__


class ConvergenceDisplay:
    """The best fully scored candidate so far, for one search or several.

    Make one with :meth:`from_search`.

    Parameters
    ----------
    curves : dict
        For each name, the x values and the best scores.
    x_label, score_label : str
        The labels of the axes.

    Attributes
    ----------
    figure_, ax_ : matplotlib Figure and Axes
        Where it is drawn.
    lines_ : list of matplotlib Line2D
        One for each search.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from swarm_search import Real, SwarmSearchCV
    >>> search = SwarmSearchCV(Ridge(), {"alpha": Real(1e-4, 10, log=True)}, n_candidates=16)
    >>> display = ConvergenceDisplay.from_search(search.fit(*load_diabetes(return_X_y=True)))
    >>> display.ax_.get_xlabel()
    'candidates'
    """

    def __init__(
        self, curves: dict[str, tuple[np.ndarray, np.ndarray]], x_label: str, score_label: str
    ) -> None:
        self.curves, self.x_label, self.score_label = curves, x_label, score_label

    @classmethod
    def from_search(
        cls,
        search: SwarmSearchCV | Sequence[SwarmSearchCV] | Mapping[str, SwarmSearchCV],
        *,
        x: str = "candidates",
        name: str | None = None,
        ax: Axes | None = None,
        **line_style: Any,
    ) -> Self:
        """Plot fitted searches.

        Parameters
        ----------
        search : SwarmSearchCV, or a list or dict of them
            A dict's keys name the lines.
        x : {"candidates", "time"}, default="candidates"
            Time has one point for each of a swarm's generations, and leaves
            out the winner's confirmation.
        name : str, default=None
            For the legend. By default, the search's algorithm.
        ax : matplotlib Axes, default=None
            By default, those of a new figure. Lines already there stay in the legend.
        **line_style : dict
            Passed to ``Axes.step``.

        Returns
        -------
        display : ConvergenceDisplay
        """
        if x not in X_LABELS:
            raise ValueError(f"x must be 'candidates' or 'time', got {x!r}.")
        searches: Any = search.values() if isinstance(search, Mapping) else search
        searches = list(searches) if isinstance(search, Mapping | Sequence) else [search]
        if not (trials := [Trials.of(each) for each in searches]):
            raise ValueError("There is no search to plot.")
        names = [name or _name(each) for each in searches]
        if isinstance(search, Mapping):
            names = [str(key) for key in search]
        if len(set(names)) < len(names):
            names = [f"{each} {number}" for number, each in enumerate(names, 1)]
        curves = (_curve(*pair, x) for pair in zip(searches, trials, strict=True))
        label = " / ".join(dict.fromkeys(each.score_label for each in trials))
        display = cls(dict(zip(names, curves, strict=True)), X_LABELS[x], f"best {label}")
        return display.plot(ax, **line_style)

    def plot(self, ax: Axes | None = None, **line_style: Any) -> Self:
        """Draw on ``ax``, or in a new figure, and return the display."""
        self.ax_ = ax = axes_or_new(ax, (6.4, 4))
        self.figure_ = ax.figure
        style: dict[str, Any] = {"where": "post", "marker": "o", "markevery": [-1]}
        style |= normalize_kwargs(line_style, Line2D)
        earlier = ax.get_legend_handles_labels()
        self.lines_ = [
            ax.step(*curve, label=name, **_in_turn(len(ax.lines)) | style)[0]
            for name, curve in self.curves.items()
        ]
        ax.set_xlabel(self.x_label)
        ax.set_ylabel(self.score_label, **AS_TYPED)
        ax.set_xlim(left=0, auto=None)
        if self.x_label == "candidates":
            ax.xaxis.set_major_locator(whole_ticks())
        ax.grid(alpha=0.3)
        legend(ax, earlier[0] + self.lines_, [*earlier[1], *self.curves], loc="lower right")
        return self
