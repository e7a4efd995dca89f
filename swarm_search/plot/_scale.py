"""Lays a parameter's values along an axis of a plot."""

import math
import textwrap
from collections import Counter
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from swarm_search._records import identity, is_number
from swarm_search._space.axes import is_estimator
from swarm_search.plot._style import AS_TYPED, BOUND, whole_ticks
from swarm_search.plot._trials import Trials

JITTER = 0.25  # how far from its label a point may stand, so that it does not hide the others
GOLDEN_RATIO, SILVER_RATIO = (5**0.5 - 1) / 2, 2**0.5 - 1


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    text = getattr(value, "__name__", None) or str(value)
    return textwrap.fill(text, 36, max_lines=2, placeholder=" …", break_long_words=False)


def _labels(values: list[Any]) -> list[str]:
    """An estimator goes by its class's name, unless it shares that."""
    kinds = Counter(map(type, values))
    return [
        type(value).__name__ if is_estimator(value) and kinds[type(value)] == 1 else _text(value)
        for value in values
    ]


class Scale:
    """``positions`` has a place for each candidate, and NaN if it lacks the parameter."""

    def __init__(self, trials: Trials, name: str) -> None:
        self._name, axes = name, trials.axes(name)
        values = [params[name] for params in trials.params if name in params]
        listed = [value for axis in axes for value in getattr(axis, "values", [])[:10_000]]
        self._bounds = [end for axis in axes for end in axis.bounds]
        self._is_log = False
        self._is_whole = all(isinstance(value, int | np.integer) for value in values)
        self.labels: list[str] = []
        if all(is_number(value) and math.isfinite(value) for value in (*listed, *values)):
            # As of boosting rounds, where only the start of a generous range is tried.
            is_squeezed = bool(values) and max(values) < max(self._bounds, default=0) / 5
            is_log = is_squeezed or any(axis.is_log for axis in axes)
            self._is_log = is_log and min(values + self._bounds) > 0
        else:
            ordered = sorted((*listed, *values), key=lambda v: (1, v) if is_number(v) else (0, 0))
            choices = {identity(value): value for value in ordered}
            places = {key: place for place, key in enumerate(choices)}
            self.labels = _labels([*choices.values()])
            values = [places[identity(value)] for value in values]
        self.positions = np.full(len(trials.params), np.nan)
        self.positions[[name in params for params in trials.params]] = values

    def spread(self, along: Literal["x", "y"]) -> np.ndarray:
        steps = np.arange(len(self.positions)) * (GOLDEN_RATIO if along == "x" else SILVER_RATIO)
        return self.positions + JITTER * (2 * (steps % 1) - 1) * bool(self.labels)

    def set_up(self, ax: Axes, along: Literal["x", "y"]) -> None:
        """Scale and label one axis, and mark the ends of the range on it."""
        axis, line = (ax.xaxis, ax.axvline) if along == "x" else (ax.yaxis, ax.axhline)
        axis.set_label_text(self._name, **AS_TYPED)
        if self.labels:
            is_crowded = along == "x" and max(map(len, self.labels)) * len(self.labels) > 30
            slant: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
            style = AS_TYPED | (slant if is_crowded else {})
            axis.set_ticks(range(len(self.labels)), self.labels, **style)
            for between in np.arange(0.5, len(self.labels) - 1):
                line(between, color="0.9", linewidth=0.8, zorder=0)
            ax.set(**{f"{along}lim": (-0.5, len(self.labels) - 0.5)})
            return
        if self._is_log:
            ax.set(**{f"{along}scale": "log"})
            if max(self._bounds, default=np.inf) < 300 * min(self._bounds, default=0):
                axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
                axis.set_major_formatter(StrMethodFormatter("{x:g}"))
                axis.set_minor_formatter(NullFormatter())
        elif self._is_whole:
            axis.set_major_locator(whole_ticks())
        for end in {min(self._bounds), max(self._bounds)} if self._bounds else ():
            line(end, **BOUND)
