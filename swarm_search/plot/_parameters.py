"""The score against each parameter."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, Self

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from swarm_search._records import OUTSIDE
from swarm_search._search import SwarmSearchCV
from swarm_search.plot import _style as style
from swarm_search.plot._scale import Scale
from swarm_search.plot._trials import Trials

N_COLUMNS, MAX_PANELS, N_COLOURS = 3, 60, 10


class ParameterDisplay:
    """A panel for each parameter, with the candidates' scores against its values.

    Estimates are hollow, and each dict of a list has its own colour. Failed candidates, and scores
    far below the rest, are marked along the bottom. Make one with :meth:`from_search`.

    Parameters
    ----------
    trials : object
        The candidates, as :meth:`from_search` gathers them.
    params : list of str
        The names of the parameters.
    importances : dict, default=None
        Their shares, for the panels' titles.

    Attributes
    ----------
    figure_ : matplotlib Figure
        Where it is drawn.
    axes_ : ndarray of matplotlib Axes
        One for each parameter.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from swarm_search import SwarmSearchCV
    >>> grid = {"criterion": ["gini", "entropy"], "max_depth": [1, 2, 3]}
    >>> search = SwarmSearchCV(DecisionTreeClassifier(), grid).fit(*load_iris(return_X_y=True))
    >>> [ax.get_xlabel() for ax in ParameterDisplay.from_search(search).axes_]
    ['max_depth', 'criterion']
    """

    def __init__(
        self, trials: Trials, params: list[str], importances: dict[str, float] | None = None
    ) -> None:
        self.trials, self.params, self.importances = trials, params, importances or {}

    @classmethod
    def from_search(
        cls, search: SwarmSearchCV, params: str | Sequence[str] | None = None, *, ax: Any = None
    ) -> Self:
        """Plot a fitted search.

        Parameters
        ----------
        search : SwarmSearchCV
            A fitted search.
        params : str or list of str, default=None
            Names from ``param_grid``, at most 60. By default, all that were tuned, by importance.
        ax : matplotlib Axes or array of them, default=None
            One for each parameter, or a single one to divide among them. By default, a new
            figure.

        Returns
        -------
        display : ParameterDisplay
        """
        trials = Trials.of(search)
        params = [params] if isinstance(params, str) else params
        shares = search.param_importances_
        return cls(trials, list(shares if params is None else params), shares).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on ``ax``, or in a new figure, and return the display."""
        if not 0 < len(self.params) <= MAX_PANELS:
            raise ValueError(
                f"There are {len(self.params)} parameters to plot. Name from 1 to {MAX_PANELS} "
                "in params."
            )
        scales = [Scale(self.trials, name) for name in self.params]
        self.axes_ = self._panels(ax)
        self.figure_ = self.axes_[0].figure
        keys: dict[str, Any] = {}
        for panel, scale, name in zip(self.axes_, scales, self.params, strict=True):
            keys |= self._draw(panel, scale)
            if len(self.importances) > 1 and name in self.importances:
                panel.set_title(f"importance {self.importances[name]:.2f}", fontsize="small")
        if 1 < len(self.trials.grids) <= N_COLOURS:
            labels = map(self.trials.dict_label, range(len(self.trials.grids)))
            keys |= {label: style.key("s", f"C{branch}") for branch, label in enumerate(labels)}
        if ax is None:
            self.figure_.supylabel(self.trials.score_label, fontsize="medium", **style.AS_TYPED)
        else:
            self.axes_[0].set_ylabel(self.trials.score_label, **style.AS_TYPED)
        owner, place = (self.figure_, "outside upper center") if ax is None else (panel, "best")
        n_columns = min(len(keys), 2 * len(scales), 5) if ax is None else 1
        style.legend(owner, [*keys.values()], [*keys], loc=place, ncols=n_columns, fontsize="small")
        return self

    def _panels(self, ax: Any) -> np.ndarray:
        n = len(self.params)
        if ax is not None and (n == 1 or not isinstance(ax, Axes)):
            if np.size(ax) != n:
                raise ValueError(f"ax has {np.size(ax)} axes, for {n} parameters.")
            return np.ravel(ax)
        n_columns = 2 if n == 4 else min(n, N_COLUMNS)
        n_rows = math.ceil(n / n_columns)
        if ax is None:
            size = (1 + 3.3 * n_columns, 0.6 + 2.9 * n_rows)
            place: Any = pyplot.figure(figsize=size, layout="constrained").add_gridspec(1, 1)[0]
        else:
            ax.set_axis_off()
            place = ax.get_subplotspec()
        panels = np.ravel(place.subgridspec(n_rows, n_columns).subplots(sharey=True))
        for spare in panels[n:]:
            spare.remove()
        return panels[:n]

    def _draw(self, ax: Axes, scale: Scale) -> dict[str, Any]:
        trials, x = self.trials, scale.spread("x")
        scores, shown, floor = trials.scores, np.isfinite(x), trials.floor or 0.0
        room = (np.fmax.reduce(scores, initial=floor) - floor) or 1.0
        in_view, too_low = shown & (scores >= floor), shown & (scores < floor)
        groups = [
            (in_view & ~trials.is_dropped, style.COMPLETE | {"s": 28}),
            (in_view & trials.is_dropped, style.DROPPED | {"s": 24}),
            (shown & np.isnan(scores), style.FAILED),
            (shown & (np.arange(len(x)) == trials.winner), style.WINNER),
            (too_low, {"marker": "|", "color": "0.4"}),
        ]
        heights = np.where(in_view, scores, floor - 0.06 * room)
        colours = to_rgba_array(["0.5" if b == OUTSIDE else f"C{b}" for b in trials.branches])
        for (rows, marks), part in zip_longest(groups, ("facecolors", "edgecolors")):
            ax.scatter(x[rows], heights[rows], **marks | ({part: colours[rows]} if part else {}))
        scale.set_up(ax, "x")
        ax.set_ylim(floor - 0.1 * room, floor + 1.1 * room)
        ax.grid(axis="y", alpha=0.3)
        keys = style.keys_for(
            *(bool(rows.any()) for rows, _ in groups[:4]),
            color="C0" if len(trials.grids) == 1 else "0.5",
        )
        return keys | ({"below the scale": style.key("|", "0.4")} if too_low.any() else {})
