"""What is asked of a worker, and what comes back."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Scores = float | dict[str, float]


class Fold(NamedTuple):
    number: int
    train: Any
    test: Any


@dataclass(slots=True)
class Fit:
    """One candidate on one fold."""

    params: dict[str, Any]
    # For each parameter, what identifies its value in a cache; None if it cannot recur.
    keys: dict[str, Hashable]
    fold: Fold
    confirming: bool = False
    not_after: float = math.inf  # a ``time.time()`` after which the fit is not to start
    callback_context: Any = None


@dataclass(slots=True)
class Outcome:
    """The result of a fit. A failed one has an ``error`` and no scores."""

    test: Scores | None = None
    train: Scores | None = None
    fit_time: float = 0.0
    score_time: float = 0.0
    error: str | None = None
    by_engine: bool = False
    timed_out_after: float | None = None
    killed_worker: bool = False

    @property
    def ends_candidate(self) -> bool:
        return self.killed_worker or self.timed_out_after is not None


@dataclass(slots=True, eq=False)
class Candidate:
    """One setting of the parameters, and its outcomes so far, by fold."""

    index: int
    branch: int  # which of a list of dicts it comes from
    params: dict[str, Any]
    keys: dict[str, Hashable]
    generation: int = 0
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    rival: "Candidate | None" = None  # whom it lost a race to
    abandoned: bool = False  # a fit hung or crashed, so the other folds are skipped

    @property
    def by_engine(self) -> bool:
        return any(outcome.by_engine for outcome in self.outcomes.values())


class Task(NamedTuple):
    """A fit, as the search refers to it."""

    candidate: Candidate
    fold: int
    confirming: bool = False
