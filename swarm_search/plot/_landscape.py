"""The candidates, in the plane of two parameters."""

from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D

from swarm_search._search import SwarmSearchCV
from swarm_search.plot import _style as style
from swarm_search.plot._scale import Scale
from swarm_search.plot._trials import Trials

SMALLEST, LARGEST = 28, 120  # the areas of the first generation's marks, and of the last's
MOST_UNSPREAD = 50  # so few marks, if no two coincide, stand right on their labels


class LandscapeDisplay:
    """The candidates in the plane of two parameters.

    Colour gives the score, and size the generation. Estimates are hollow. Failed candidates, the
    winner and the ends of the ranges are marked. Make one with :meth:`from_search`.

    Parameters
    ----------
    trials : object
        The candidates, as :meth:`from_search` gathers them.
    x, y : str
        The names of the two parameters.

    Attributes
    ----------
    figure_, ax_ : matplotlib Figure and Axes
        Where it is drawn.
    scatters_ : dict of matplotlib PathCollection
        The "complete", "dropped" and "failed" candidates, and the "winner".
    colorbar_ : matplotlib Colorbar
        The key to the scores.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from swarm_search import Real, SwarmSearchCV
    >>> space = {"C": Real(0.01, 100, log=True), "kernel": ["linear", "rbf"]}
    >>> search = SwarmSearchCV(SVC(), space, n_candidates=16).fit(*load_iris(return_X_y=True))
    >>> LandscapeDisplay.from_search(search, "C", "kernel").ax_.get_xscale()
    'log'
    """

    def __init__(self, trials: Trials, x: str, y: str) -> None:
        self.trials, self.x, self.y = trials, x, y

    @classmethod
    def from_search(
        cls,
        search: SwarmSearchCV,
        x: str | None = None,
        y: str | None = None,
        *,
        ax: Axes | None = None,
        cmap: Any = "viridis",
    ) -> Self:
        """Plot the candidates of a fitted search that have both parameters.

        Parameters
        ----------
        search : SwarmSearchCV
            A fitted search.
        x, y : str, default=None
            Names from ``param_grid``. By default, the two of the winner's that matter most.
        ax : matplotlib Axes, default=None
            By default, those of a new figure.
        cmap : str or matplotlib Colormap, default="viridis"
            For the scores.

        Returns
        -------
        display : LandscapeDisplay
        """
        trials = Trials.of(search)
        if x is None or y is None:
            own = trials.grids[search._findings.branches[search._findings.centre or 0]]
            # What its dict fixes comes last, as no other dict may have the second parameter.
            names = [name for name in search.param_importances_ if name in own]
            names.sort(key=lambda name: own[name].size == 1)
            spare = (name for name in names if name not in (x, y))
            x, y = x or next(spare, None), y or next(spare, None)
        if x is None or y is None:
            raise ValueError(
                "A landscape needs two tuned parameters. Use ParameterDisplay for one."
            )
        return cls(trials, x, y).plot(ax, cmap=cmap)

    def plot(self, ax: Axes | None = None, *, cmap: Any = "viridis") -> Self:
        """Draw on ``ax``, or in a new figure, and return the display."""
        trials, scores = self.trials, self.trials.scores
        across, up = Scale(trials, self.x), Scale(trials, self.y)
        x, y = across.positions, up.positions
        if not (shown := np.isfinite(x + y)).any():
            raise ValueError(f"No candidate has both {self.x!r} and {self.y!r}.")
        if (
            len(set(zip(x[shown], y[shown], strict=True))) < shown.sum()
            or shown.sum() > MOST_UNSPREAD
        ):
            x, y = across.spread("x"), up.spread("y")
        self.ax_ = ax = style.axes_or_new(ax, (7.2, 5.4))
        self.figure_ = ax.figure

        scored, last = shown & ~np.isnan(scores), trials.generations.max()
        areas = np.interp(trials.generations, [0 if last else -1, last], [SMALLEST, LARGEST])
        norm = Normalize(trials.floor, np.fmax.reduce(scores) if scored.any() else None)
        best_last = np.argsort(scores)

        def draw(chosen: np.ndarray, marks: style.Style) -> Any:
            rows = best_last[chosen[best_last]]
            if marks is style.DROPPED:
                colours = ScalarMappable(norm, cmap).to_rgba(scores[rows])
                marks = marks | {"edgecolors": colours, "s": areas[rows]}
            elif marks is style.COMPLETE:
                marks = marks | {"c": scores[rows], "s": areas[rows], "norm": norm, "cmap": cmap}
            return ax.scatter(x[rows], y[rows], **marks)

        groups = {
            "complete": (scored & ~trials.is_dropped, style.COMPLETE),
            "dropped": (scored & trials.is_dropped, style.DROPPED),
            "failed": (shown & ~scored, style.FAILED),
            "winner": (shown & (np.arange(len(x)) == trials.winner), style.WINNER),
        }
        self.scatters_ = {name: draw(*group) for name, group in groups.items()}
        across.set_up(ax, "x")
        up.set_up(ax, "y")

        extend = "min" if (scores[scored] < (trials.floor or 0)).any() else "neither"
        self.colorbar_ = ax.figure.colorbar(ScalarMappable(norm, cmap), ax=ax, extend=extend)
        self.colorbar_.set_label(trials.score_label, **style.AS_TYPED)
        keys = style.keys_for(*(rows.any() for rows, _ in groups.values()))
        if last:
            keys["generation 0"] = style.key("o", size=SMALLEST**0.5)
            keys[f"generation {last}"] = style.key("o", size=LARGEST**0.5)
        if not (across.labels and up.labels):
            keys["bounds"] = Line2D([], [], **style.BOUND)
        place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 4, "frameon": False}
        style.legend(ax, [*keys.values()], [*keys], fontsize="small", **place)
        return self
