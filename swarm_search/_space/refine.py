"""Where a search's best lies in each range, and the ranges for a second stage."""

import math
import re
from bisect import bisect_left
from numbers import Integral
from numbers import Real as RealNumber
from typing import Any

import numpy as np

from swarm_search._compat import Interval, declared_intervals
from swarm_search._space.axes import Axis, Choices, Distribution
from swarm_search._space.ranges import Integer, Range, Real

# As shares of the first range: what counts as its end, what is kept on each side of the best,
# and what is added beyond an end.
END, KEPT, ADDED = 0.01, 0.15, 0.5
# LightGBM and XGBoost declare no limits, but these are at most 1.
SHARE = re.compile(r"subsample|colsample_by\w+|(bagging|feature)_fraction")
NOT_QUANTITIES = {"random_state", "seed", "n_jobs", "verbose", "cache_size"}


def _end_reached(axis: Axis, best: Any) -> int:
    """-1 at the low end of a numeric range, 1 at the high end, and otherwise 0."""
    if not axis.is_numeric:
        return 0
    margin = 0 if isinstance(axis, Choices) else END
    return int(best >= axis.value(1 - margin)) - int(best <= axis.value(margin))


def is_at_bound(axis: Axis, name: str, equally_good: list[Any], estimator: Any) -> bool:
    """Whether going beyond an end of the range is possible, and worth trying.

    ``equally_good`` has the parameter's value in the winner, and then in each row that ties.
    """
    best = equally_good[0]
    end = _end_reached(axis, best)
    if not end or axis.size <= 2 or name.rpartition("__")[2] in NOT_QUANTITIES:
        return False
    if any(_end_reached(axis, value) != end for value in equally_good):
        return False
    refined = refine(axis, name, best, estimator)
    if not isinstance(refined, Range):
        return False
    edge = axis.value((1 + end) / 2) if len(axis.bounds) == 2 else best
    further = refined.high if end > 0 else refined.low
    # A distribution's values stop just short of its ends.
    return end * (further - edge) > 1e-6 * abs(edge if axis.is_log else refined.high - refined.low)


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
        if len(values) > 1 and values[0] == -1 and values[1] > 1:  # -1 stands for no limit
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
    end = _end_reached(axis, best)
    low = back(forward(best) - ADDED * span) if end < 0 else low
    high = back(forward(best) + ADDED * span) if end > 0 else high

    allowed = _allowed(estimator, name, best)
    whole = all(isinstance(value, Integral) for value in (first, best, last))
    if allowed is not None and isinstance(axis, Choices):
        whole = allowed.type is Integral or (whole and allowed.type is not RealNumber)
    if allowed is None and first >= 0:
        low = max(low, 0)  # few parameters may be negative, and the user's values were not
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
