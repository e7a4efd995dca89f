"""What is asked of a worker, and what comes back."""

import math
from collections.abc import Callable, Hashable, Iterable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from sklearn.base import clone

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


class Undo(NamedTuple):
    """For targets that were transformed: what they were, and what turns predictions back."""

    y_train: Any
    predict: Callable[[Any], Any]


@dataclass(slots=True)
class FoldData:
    """A fold's rows as they reach an estimator, after the fitted ``steps``."""

    X_fit: Any
    y_train: Any
    X_test: Any
    y_test: Any
    # The training rows, for train scores. ``transform`` may differ from ``fit_transform``.
    X_train: Any
    steps: tuple[tuple[str, Any], ...] = ()
    undo: tuple[Undo, ...] = ()

    def copy(self) -> "FoldData":
        """A copy that an estimator may write in."""
        names = ("X_fit", "y_train", "X_test", "y_test", "X_train")
        return replace(self, **{name: deepcopy(getattr(self, name)) for name in names})


@dataclass(slots=True)
class Request:
    """A fit as it reaches the user's estimator, or an estimator inside that."""

    estimator: Any  # not yet configured
    params: dict[str, Any]
    keys: dict[str, Hashable]
    fit_params: dict[str, Any]
    load: Callable[[], FoldData]
    data_key: Hashable  # what identifies the data in a cache; None if it cannot recur

    def key_after(self, names: Iterable[str]) -> Hashable:
        """What identifies the data after a step that these parameters bear on."""
        keys = tuple((name, self.keys[name]) for name in names)
        recurs = self.data_key is not None and all(key is not None for _, key in keys)
        return (self.data_key, keys) if recurs else None


def configured(estimator: Any, params: dict[str, Any]) -> Any:
    return clone(estimator).set_params(**clone(params, safe=False))


def params_of(step: str, params: dict[str, Any]) -> dict[str, Any]:
    """The entries addressed to a step, without its name."""
    prefix = step + "__"
    return {name[len(prefix) :]: value for name, value in params.items() if name.startswith(prefix)}


def step_of(name: str) -> str:
    return name.partition("__")[0]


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
