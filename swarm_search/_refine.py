"""Where a search's best lies in each range, and the ranges for a second stage."""

import math
import re
from bisect import bisect_left
from numbers import Integral
from numbers import Real as RealNumber
from typing import Any

import numpy as np

from swarm_search._axes import Axis, Choices, Distribution
from swarm_search._private import Interval, declared_intervals
from swarm_search._ranges import Integer, Real

# As shares of the first range: what counts as its end, what is kept on each side of the best,
# and what is added beyond an end.
END, KEPT, ADDED = 0.01, 0.15, 0.5
# LightGBM and XGBoost declare no limits, but these are at most 1.
SHARE = re.compile(r"subsample|colsample_by\w+|(bagging|feature)_fraction")


def end_reached(axis: Axis, best: Any) -> int:
    """-1 at the low end of a numeric range, 1 at the high end, and otherwise 0."""
    if not axis.is_numeric:
        return 0
    margin = 0 if isinstance(axis, Choices) else END
    return int(best >= axis.value(1 - margin)) - int(best <= axis.value(margin))


def _allowed(estimator: Any, name: str, best: Any) -> Any:
    """The interval that holds the best value, of those that the estimator declares."""
    declared = declared_intervals(estimator, name)
    if SHARE.fullmatch(name.rpartition("__")[2]):
        declared.append(Interval(RealNumber, 0, 1, closed="right"))
    return next((each for each in declared if each.is_satisfied_by(best)), None)


def refine(axis: Axis, name: str, best: Any, estimator: Any) -> Any:
    """One parameter's values for a second stage. ``estimator`` has the best parameters set."""
    if not axis.is_numeric or not math.isfinite(best):
        return [best]
    log = axis.is_log
    forward, back = (math.log, math.exp) if log else (float, float)
    if isinstance(axis, Choices):
        values = (
            axis.values if isinstance(axis.values, range) else [*filter(math.isfinite, axis.values)]
        )
        if (
            len(values) > 1 and values[0] == -1 and values[1] > 1
        ):  # in such a list, -1 stands for no limit
            if best == -1 or len(values) == 2:
                return [best]
            return refine(Choices(values[1:]), name, best, estimator)
        first, last, at = values[0], values[-1], bisect_left(values, best)
        low, high = values[max(at - 1, 0)], values[min(at + 1, len(values) - 1)]
    else:
        margin = END if isinstance(axis, Distribution) else 0
        first, last = axis.value(margin), axis.value(1 - margin)
    span = forward(last) - forward(first) if math.isfinite(last) else 0
    if not isinstance(axis, Choices):
        low = max(back(forward(best) - KEPT * span), min(first, best))
        high = min(back(forward(best) + KEPT * span), max(last, best))
    end = end_reached(axis, best)
    low = back(forward(best) - ADDED * span) if end < 0 else low
    high = back(forward(best) + ADDED * span) if end > 0 else high

    allowed = _allowed(estimator, name, best)
    whole = all(isinstance(value, Integral) for value in (first, best, last))
    if allowed is not None and isinstance(axis, Choices):
        whole = allowed.type is Integral or (whole and allowed.type is not RealNumber)
    if whole:
        low, high = (
            max(math.floor(low), min(first, 1) if first >= 0 else -math.inf),
            math.ceil(high),
        )
    if allowed is not None:
        low, high = (_inside(allowed, end, best, whole) for end in (low, high))
    return Integer(int(low), int(high), log) if whole else Real(float(low), float(high), log)


def _inside(allowed: Any, value: float, best: float, whole: bool) -> float:
    """``value`` if it is allowed, or else the nearest that is."""
    bounds = (
        -np.inf if allowed.left is None else allowed.left,
        np.inf if allowed.right is None else allowed.right,
    )
    value = min(max(value, bounds[0]), bounds[1])
    if value in allowed:
        return value
    return value + (np.sign(best - value) if whole else 0.01 * (best - value))
