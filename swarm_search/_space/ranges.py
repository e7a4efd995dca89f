"""Numeric ranges for a ``param_grid``."""

import math
from dataclasses import dataclass
from numbers import Real as RealNumber
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state


@dataclass(frozen=True)
class Range:
    """The numbers from ``low`` to ``high``, with the interface of a frozen distribution."""

    low: float
    high: float
    log: bool = False

    def check(self, name: str) -> None:
        """Raise if the range is unusable. Left to ``fit``, which knows the parameter's name."""
        prefix = f"The range for parameter {name!r}, {self!r},"
        if not all(isinstance(end, RealNumber) for end in (self.low, self.high)):
            raise TypeError(f"{prefix} needs numbers for low and high.")
        if not (math.isfinite(self.low) and math.isfinite(self.high)):
            raise ValueError(f"{prefix} needs finite low and high.")
        if self.log not in (True, False):
            raise TypeError(f"{prefix} needs True or False for log.")
        if self.low > self.high:
            raise ValueError(f"{prefix} has low > high.")
        if self.log and self.low <= 0:
            raise ValueError(f"{prefix} is on a log scale, so low must be above zero.")

    def ppf(self, q: ArrayLike) -> Any:
        """The values that lie the fractions ``q`` of the way along the range."""
        raise NotImplementedError

    def rvs(self, size: int | None = None, random_state: Any = None) -> Any:
        """Random values, so that ``RandomizedSearchCV`` takes the same space."""
        return self.ppf(check_random_state(random_state).uniform(size=size)).tolist()

    def _interpolate(self, low: float, high: float, q: ArrayLike) -> Any:
        q = np.asarray(q, dtype=float)
        # This form is exact at both ends.
        values = low ** (1 - q) * high**q if self.log else low * (1 - q) + high * q
        return np.clip(values, low, high)


@dataclass(frozen=True)
class Real(Range):
    """Real numbers from ``low`` to ``high``, both included.

    Parameters
    ----------
    low, high : float
        The ends of the range.
    log : bool, default=False
        Give each factor of ten the same room. Needs ``low > 0``.

    Examples
    --------
    >>> float(Real(1, 100, log=True).ppf(0.5))
    10.0
    """

    def ppf(self, q: ArrayLike) -> Any:
        return self._interpolate(self.low, self.high, q)


@dataclass(frozen=True)
class Integer(Range):
    """Whole numbers from ``low`` to ``high``, both included.

    Parameters
    ----------
    low, high : int
        The ends of the range.
    log : bool, default=False
        Give each factor of ten the same room. Needs ``low > 0``.

    Examples
    --------
    >>> Integer(1, 3).ppf([0, 0.5, 1]).tolist()
    [1, 2, 3]
    """

    def check(self, name: str) -> None:
        super().check(name)
        if self.low % 1 or self.high % 1 or max(-self.low, self.high) > 2**53:
            raise ValueError(
                f"The range for parameter {name!r}, {self!r}, needs whole numbers for low and "
                "high, of size 2**53 at most."
            )

    def ppf(self, q: ArrayLike) -> Any:
        # Half a step beyond each end gives the ends as much room as their neighbours.
        values = np.rint(self._interpolate(self.low - 0.5, self.high + 0.5, q))
        return np.clip(values, self.low, self.high).astype(np.int64)
