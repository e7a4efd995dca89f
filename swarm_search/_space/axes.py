"""One parameter's values, laid along a coordinate from 0 to 1."""

import math
from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import compress
from numbers import Integral
from typing import Any

import numpy as np
from scipy import stats
from sklearn.model_selection import ParameterGrid

from swarm_search._records import identity, is_number
from swarm_search._space.distributions import RandomVariable, from_draws
from swarm_search._space.ranges import Integer, Range


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params")


class Axis:
    """A continuous range or a distribution. Subclasses have finitely many values."""

    size: float = math.inf
    n_unordered = 0
    as_given: Sequence = ()

    def __init__(self, source: Any) -> None:
        self.source = source

    @property
    def is_numeric(self) -> bool:
        return self.size > 1 and not self.n_unordered

    @property
    def bounds(self) -> list[Any]:
        """The ends of a numeric range, as far as it has any."""
        return [self.value(0), self.value(1)] if self.is_numeric else []

    @property
    def counts(self) -> Sequence[int]:
        """The values in rising order, if all are whole numbers above zero."""
        values = getattr(self, "values", self.as_given) if self.is_numeric else ()
        are_whole = isinstance(values, range) or all(isinstance(v, Integral) for v in values)
        return values if values and are_whole and values[0] > 0 else ()

    @property
    def is_log(self) -> bool:
        """Whether the values are spaced more by ratios than by differences."""
        if isinstance(self.source, Range):
            return self.source.log
        if not self.is_numeric:
            return False
        tail = 0.01 if self.size == math.inf else 0
        where = np.linspace(tail, 1 - tail, 3 if tail else int(min(self.size, 50)))
        values = np.array([float(self.value(q)) for q in where])
        if not 0 < values[0] < values[-1] < math.inf:
            return False
        if self.size == 2:
            return bool(values[1] >= 5 * values[0])
        by_ratio, by_difference = np.diff(np.log(values)), np.diff(values)
        return bool(by_ratio.std() / by_ratio.mean() < by_difference.std() / by_difference.mean())

    def snap(self, coordinates: np.ndarray) -> np.ndarray:
        """One coordinate for all those that give the same value."""
        return coordinates

    def value(self, coordinate: float) -> Any:
        return np.asarray(self.source.ppf(coordinate)).item()

    def coordinate(self, index: int) -> float:
        """Where the ``index``-th of finitely many values lies."""
        raise NotImplementedError

    def locate(self, value: Any) -> float | None:
        """The coordinate of a value; None if the axis does not have it."""
        ends = self.source.low, self.source.high
        if not (isinstance(value, float) and ends[0] <= value <= ends[1]):
            return None
        low, at, high = map(math.log if self.source.log else float, (ends[0], value, ends[1]))
        return (at - low) / (high - low)

    def nearest(self, value: Any) -> float:
        """The coordinate of a value or of the next above it; NaN if there is no telling."""
        if (found := self.locate(value)) is not None:
            return found
        return self._first_at_least(value) if self.is_numeric and is_number(value) else math.nan

    def _first_at_least(self, value: float) -> float:
        # Only ``value`` can be counted on, so halve the interval.
        low, high = 0.0, 1.0
        for _ in range(50):
            middle = (low + high) / 2
            low, high = (middle, high) if self.value(middle) < value else (low, middle)
        return high

    def own_form(self, value: Any) -> Any:
        """A value as the axis would give it: 10.0 for 10, or its own copy of an estimator."""
        if is_estimator(value):
            same = (each for each in self.as_given if repr(each) == repr(value))
            return next(same, value)
        is_whole = is_number(value) and isinstance(value, Integral) and self.locate(value) is None
        return float(value) if is_whole else value


class Distribution(Axis):
    def __init__(self, name: str, source: Any) -> None:
        super().__init__(source)
        with np.errstate(all="ignore"):
            low, middle, high = (np.asarray(source.ppf(q)) for q in (0.0, 0.5, 1.0))
        if middle.ndim or not np.isfinite(middle):
            raise ValueError(
                f"The distribution for parameter {name!r} has the median {middle}, not a number. "
                "Check its arguments: low must be below high, and above zero on a log scale."
            )
        # The exact ends are never drawn at random, and may be invalid or infinite.
        self._ends = (1e-9 if np.isfinite(low) else 1e-3, 1 - (1e-9 if np.isfinite(high) else 1e-3))
        is_frozen_discrete = isinstance(getattr(source, "dist", source), stats.rv_discrete)
        self._is_discrete = getattr(source, "is_discrete", is_frozen_discrete)
        self._is_bounded = np.isfinite([low, high])

    @property
    def bounds(self) -> list[Any]:
        return list(compress(super().bounds, self._is_bounded))

    def value(self, coordinate: float) -> Any:
        value = super().value(min(max(coordinate, self._ends[0]), self._ends[1]))
        return int(value) if self._is_discrete and value % 1 == 0 else value

    def locate(self, value: Any) -> float | None:
        if not is_number(value) or type(value) is not type(self.value(0.5)):
            return None
        high = self._first_at_least(value)
        return high if math.isclose(self.value(high), value, rel_tol=1e-6, abs_tol=1e-12) else None


class WholeNumbers(Axis):
    def __init__(self, source: Integer) -> None:
        super().__init__(source)
        self.as_given = range(int(source.low), int(source.high) + 1)
        self.size = len(self.as_given)
        self._scale = np.log if source.log else np.asarray
        self._start, self._end = map(float, self._scale([source.low - 0.5, source.high + 0.5]))

    def _locate(self, values: Any) -> Any:
        return (self._scale(values) - self._start) / (self._end - self._start)

    def snap(self, coordinates: np.ndarray) -> np.ndarray:
        return self._locate(self.source.ppf(coordinates))

    def coordinate(self, index: int) -> float:
        return self._locate(self.as_given[index])

    def locate(self, value: Any) -> float | None:
        inside = is_number(value) and isinstance(value, Integral) and int(value) in self.as_given
        return self._locate(value) if inside else None


class Choices(Axis):
    """A list of values: in order of size if all are numbers, and otherwise in no order."""

    def __init__(self, source: Sequence) -> None:
        super().__init__(source)
        self.as_given = source
        self.values: Sequence
        if isinstance(source, range):
            self.values = source if source.step > 0 else source[::-1]
        else:
            # Listed once: an array makes a new object each time that it is indexed.
            self.as_given = list(source)
            self.values = list({identity(value): value for value in self.as_given}.values())
            if all(map(is_number, self.values)):
                self.values.sort()
            else:
                self.n_unordered = len(self.values)
        self.size = len(self.values)

    def index(self, coordinates: Any) -> Any:
        return np.minimum(np.floor(coordinates * self.size), self.size - 1)

    def snap(self, coordinates: np.ndarray) -> np.ndarray:
        return (self.index(coordinates) + 0.5) / self.size

    def value(self, coordinate: float) -> Any:
        return self.values[min(int(self.index(coordinate)), len(self.values) - 1)]

    def coordinate(self, index: int) -> float:
        return (index + 0.5) / self.size

    def locate(self, value: Any) -> float | None:
        if isinstance(self.values, range):
            inside = isinstance(value, Integral) and int(value) in self.values
            return self.coordinate(self.values.index(int(value))) if inside else None
        return self._coordinates.get(identity(value))

    @cached_property
    def _coordinates(self) -> dict[Hashable, float]:
        return {identity(value): self.coordinate(i) for i, value in enumerate(self.values)}

    def __getstate__(self) -> dict[str, Any]:
        # An object's identity does not survive pickling.
        return {name: value for name, value in vars(self).items() if name != "_coordinates"}


def make_axis(name: str, source: Any) -> Axis:
    """Check one entry of a ``param_grid``, and give its axis."""
    if not isinstance(name, str):
        raise TypeError(f"Parameter names must be strings, got {name!r}.")
    if isinstance(source, Range):
        source.check(name)
        if isinstance(source, Integer):
            return WholeNumbers(source)
        return Choices([float(source.low)]) if source.low == source.high else Axis(source)
    if isinstance(source, type):
        raise TypeError(f"Parameter {name!r} has the class {source.__name__}. Call it, or list it.")
    if hasattr(source, "ppf"):
        axis = Distribution(name, source)
        if isinstance(getattr(source, "dist", None), type(stats.randint)):
            low, high = source.support()
            return WholeNumbers(Integer(int(low), int(high)))
        return axis
    if hasattr(source, "icdf"):
        return make_axis(name, RandomVariable(source))
    if hasattr(source, "rvs"):
        return make_axis(name, from_draws(source))
    ParameterGrid({name: source})  # raises what GridSearchCV would
    if not isinstance(source, range) and any(isinstance(value, Range) for value in source):
        raise TypeError(
            f"The list for parameter {name!r} holds a range. Give the range itself, with no "
            "brackets. To mix it with other values, use a list of dicts."
        )
    return Choices(source)
