"""The marks that the plots share."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

from matplotlib import pyplot
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

type Style = dict[str, Any]

# Users' text is never read as mathematics or as LaTeX.
AS_TYPED: Style = {"parse_math": False, "usetex": False}
BOUND: Style = {"color": "0.55", "linestyle": "--", "linewidth": 0.9, "zorder": 0}
COMPLETE: Style = {"marker": "o", "edgecolors": "0.15", "linewidths": 0.8, "zorder": 3}
DROPPED: Style = {"marker": "v", "facecolors": "none", "linewidths": 1.2, "zorder": 2}
FAILED: Style = {"marker": "x", "color": "crimson", "s": 30, "zorder": 2}
WINNER: Style = {"marker": "*", "color": "red", "edgecolors": "white", "s": 300, "zorder": 4}


def axes_or_new(ax: Axes | None, size: tuple[float, float]) -> Axes:
    return pyplot.subplots(figsize=size, layout="constrained")[1] if ax is None else ax


def whole_ticks() -> MaxNLocator:
    return MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10])


def key(marker: str, color: str = "0.7", size: float = 7, edge: str | None = None) -> Line2D:
    """A legend's sample."""
    return Line2D([], [], marker=marker, color=color, markersize=size, mec=edge, linestyle="")


def keys_for(*is_shown: bool, color: str = "0.7") -> dict[str, Artist]:
    """Samples of the complete, dropped and failed candidates and the winner, if they are shown."""
    keys = {
        "all folds": key(COMPLETE["marker"], color, edge=COMPLETE["edgecolors"]),
        "estimate": key(DROPPED["marker"], "none", edge=color),
        "failed": key(FAILED["marker"], FAILED["color"]),
        "winner": key(WINNER["marker"], WINNER["color"], 11),
    }
    return dict(compress(keys.items(), is_shown))


def legend(owner: Any, handles: Sequence[Artist], labels: Sequence[str], **style: Any) -> Legend:
    made = owner.legend(handles, ["-"] * len(labels), **style)  # it would hide a leading "_"
    for text, label in zip(made.get_texts(), labels, strict=True):
        text.set(text=label, **AS_TYPED)
    return made
