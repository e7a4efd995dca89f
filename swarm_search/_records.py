"""The records that pass between the parts of a search."""

import pickle
from collections.abc import Callable, Hashable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

OUTSIDE = -1  # the branch of a start that lies in none of the dicts


class Fold(NamedTuple):
    number: int
    train: Any
    test: Any


@dataclass(slots=True)
class FoldData:
    """A fold's rows as they reach an estimator, after the fitted ``steps``."""

    X_fit: Any
    y_train: Any
    X_test: Any
    y_test: Any
    # The training rows, for train scores. ``transform`` may differ from ``fit_transform``.
    X_train: Any
    y_given: Any  # their targets, before any step has transformed or resampled them
    steps: tuple[tuple[str, Any], ...] = ()  # from the outside in
    inverses: tuple[Callable[[Any], Any], ...] = ()  # of each transform of the targets

    def writable(self) -> FoldData:
        """For an estimator to write in. What has come through a step may lie in a cache."""
        names = ("X_fit", "y_train", "X_test", "y_test", "X_train", "y_given") if self.steps else ()
        return replace(self, **{name: _copy(getattr(self, name)) for name in names})


def _copy(data: Any) -> Any:
    """pandas' own copy may lay the numbers out otherwise, which changes how their sums round."""
    is_frame = type(data).__module__.startswith("pandas") and data.ndim == 2
    is_plain = is_frame and all(dtype.kind in "biuf" for dtype in data.dtypes)
    return pickle.loads(pickle.dumps(data, protocol=4)) if is_plain else deepcopy(data)


@dataclass(slots=True, eq=False)
class Trial:
    """One candidate of a search. Its results are in the ``History``."""

    params: dict[str, Any]
    # What identifies each value, also in another process. None for one from a continuous range,
    # which no other trial will have.
    value_ids: dict[str, Hashable]
    branch: int  # which of a list of dicts it comes from
    is_start: bool = False  # it runs every fold, and by no inexact shortcut
    twin: Trial | None = None  # for a start, the trial of the space that means the same
    rung: int = 0  # above 0 for a smaller version of an ensemble, which is read off its fit
    number: int = -1  # its place in the history, which its versions share
    generation: int = -1
    route: Any = None  # the ``Plan`` notes here how it can be scored


class Mode(Enum):
    FASTEST = auto()  # by a shortcut if one accepts, and otherwise by the estimator
    EXACT = auto()  # likewise, but only by an exact shortcut
    ESTIMATOR = auto()
    CHECK = auto()  # by both, and the two are compared


class Fit(NamedTuple):
    """One trial on one fold."""

    trial: Trial
    fold: int
    mode: Mode = Mode.FASTEST
    claim: float | None = None  # for a check, the ``signature`` of the result that is checked


@dataclass(slots=True, eq=False)
class Task:
    """What a worker is given: a family of trials, which can share their work, on one fold."""

    fits: list[Fit]
    fold: Fold
    mode: Mode
    callback_contexts: list[Any]  # one for each trial, or None in its place
    not_compiled: frozenset[str] = frozenset()  # the shortcuts whose code is not to be waited for

    @property
    def trials(self) -> list[Trial]:
        return [fit.trial for fit in self.fits]


class Kind(StrEnum):
    """How close a shortcut comes to the estimator."""

    EXACT = "exact"
    BOUNDED = "bounded"
    LIKE_ANOTHER_SEED = "like another seed"


class Unsupported(Exception):
    """A shortcut declines. The message follows "because", and ends with any remedy."""


@dataclass(slots=True)
class Result:
    """The result of a fit."""

    # By column, such as "test_score" or "train_f1". A score that failed is left out.
    scores: dict[str, float] = field(default_factory=dict)
    metric_names: list[str] | None = None  # if the scorer returned a dict
    fit_time: float = 0.0
    score_time: float = 0.0

    error: str | None = None  # why the fit failed
    timed_out_after: float | None = None
    killed_worker: bool = False

    shortcut: str | None = None  # the one that gave the scores
    kind: Kind = Kind.EXACT
    is_own_fit: bool = False  # the shortcut had the estimator make this very fit
    signature: float | None = None  # sums up the predictions, for a check to compare
    # The least and the most that the estimator would score, where that is not certain.
    bounds: dict[str, tuple[float, float]] = field(default_factory=dict)
    declined: dict[str, str] = field(default_factory=dict)  # each shortcut's reason
    warnings: dict[str, str] = field(default_factory=dict)  # by what they are about
    disagreement: str | None = None  # what a check found

    def is_sound(self, with_train_scores: bool) -> bool:
        """Whether the fit succeeded, and every metric gave a number."""
        n_expected = len(self.metric_names or [None]) * (1 + with_train_scores)
        return sum(score == score for score in self.scores.values()) == n_expected

    @property
    def is_derived(self) -> bool:
        """Whether it rests on a shortcut's being right."""
        return self.shortcut is not None and not self.is_own_fit

    @property
    def ends_trial(self) -> bool:
        """The fit hung or crashed, so the trial's other folds are skipped."""
        return self.killed_worker or self.timed_out_after is not None


def configured(estimator: Any, params: dict[str, Any]) -> Any:
    return clone(estimator).set_params(**clone(params, safe=False))


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and value == value


def identity(value: Any) -> Hashable:
    """Equal for values that mean the same to an estimator, which 1, 1.0 and True may not."""
    if is_number(value):
        return (int, int(value)) if isinstance(value, Integral) else (float, float(value))
    if isinstance(value, tuple | list):
        return type(value), *map(identity, value)
    if isinstance(value, dict):
        return dict, frozenset(map(identity, value.items()))
    if value is None or isinstance(value, str | bool | np.bool_):
        return value
    return id, id(value)
