"""The records that pass between the parts of a search."""

from collections.abc import Callable, Collection, Hashable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from typing import Any, NamedTuple

from sklearn.base import clone


class Fold(NamedTuple):
    number: int
    train: Any
    test: Any


class TargetTransform(NamedTuple):
    original: Any  # the training targets before it
    inverse: Callable[[Any], Any]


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
    target_transforms: tuple[TargetTransform, ...] = ()

    def copy(self) -> "FoldData":
        """A copy that an estimator may write in."""
        names = ("X_fit", "y_train", "X_test", "y_test", "X_train")
        return replace(self, **{name: deepcopy(getattr(self, name)) for name in names})


@dataclass(slots=True, eq=False)
class Trial:
    """One candidate of a search. Its results are in the ``History``."""

    params: dict[str, Any]
    # What identifies each value, also in another process. None for one from a continuous range,
    # which no other trial will have.
    value_ids: dict[str, Hashable]
    branch: int  # which of a list of dicts it comes from
    number: int = -1  # its place in the history
    generation: int = -1

    def apart_from(self, names: Collection[str]) -> Hashable:
        """Equal for trials that differ only in these parameters."""
        others = tuple(item for item in self.value_ids.items() if item[0] not in names)
        return self if any(value_id is None for _, value_id in others) else others


class Mode(Enum):
    FASTEST = auto()  # by a shortcut if one accepts, and otherwise by the estimator
    ESTIMATOR = auto()
    CHECK = auto()  # by both, and the two are compared


class Fit(NamedTuple):
    """One trial on one fold."""

    trial: Trial
    fold: int
    mode: Mode = Mode.FASTEST


@dataclass(slots=True, eq=False)
class Task:
    """What a worker is given: a family of trials, which can share their work, on one fold."""

    fits: list[Fit]
    fold: Fold
    mode: Mode
    callback_contexts: list[Any]  # one for each trial, or None in its place

    @property
    def trials(self) -> list[Trial]:
        return [fit.trial for fit in self.fits]


class Kind(StrEnum):
    """How close a shortcut comes to the estimator."""

    EXACT = "exact"
    BOUNDED = "bounded"
    LIKE_ANOTHER_SEED = "like another seed"


class Unsupported(Exception):
    """A shortcut declines. The message is for the user, and follows "because"."""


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
    def ends_trial(self) -> bool:
        """The fit hung or crashed, so the trial's other folds are skipped."""
        return self.killed_worker or self.timed_out_after is not None


def configured(estimator: Any, params: dict[str, Any]) -> Any:
    return clone(estimator).set_params(**clone(params, safe=False))
