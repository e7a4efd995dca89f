"""The interface of a shortcut."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from swarm_search._cache import Cache
from swarm_search._compat import validate_parameter_constraints
from swarm_search._loading import load_compiled
from swarm_search._records import FoldData, Kind, Unsupported
from swarm_search._shortcuts.inputs import Targets

Settings = dict[str, Any]  # all of an estimator's parameters
ANY = None  # in ``Shortcut.known``: any value that the estimator accepts
LOADING = 0.5  # seconds, roughly, for each process to load numba
T = TypeVar("T")


class Policy(NamedTuple):
    """Which kinds of shortcut a search may use."""

    exact_only: bool
    is_whole_grid: bool

    def objection(self, kind: Kind, is_seeded: bool) -> str | None:
        if kind is not Kind.EXACT and self.exact_only:
            return "it is not exact, and refit names no metric to choose by"
        if kind is Kind.LIKE_ANOTHER_SEED and is_seeded and self.is_whole_grid:
            return "its model would be like another seed's, and the estimator is seeded"
        return None

    def require(self, kind: Kind, is_seeded: bool) -> None:
        if objection := self.objection(kind, is_seeded):
            raise Unsupported(objection)


class Workload(NamedTuple):
    """One dict of a ``param_grid``, as it reaches the estimator that predicts."""

    settings: Settings  # of a typical trial
    n_values: dict[str, float]  # of each tuned parameter
    n_points: float  # in the whole dict
    n_trials: int  # in the whole search
    n_splits: int
    n_rows: int


class Prediction(NamedTuple):
    model: Any  # from ``stand_ins``: it takes the outputs in place of ``X``
    outputs: np.ndarray  # a row for each test row, and then for each row of ``X_train``, if any
    targets: Targets
    kind: Kind = Kind.EXACT
    errors: np.ndarray | None = None  # how far off each output of a bounded shortcut may be


@dataclass
class FoldContext:
    """What a shortcut is given of a fold."""

    estimator: Any  # not configured
    fit_params: dict[str, Any]
    load: Callable[[], FoldData]  # not to be written in
    data_key: Hashable  # what identifies the data in a cache; None if it cannot recur
    cache: Cache
    n_splits: int
    policy: Policy
    is_seeded: bool
    is_cancelled: Callable[[], bool]
    warnings: dict[str, str]
    loading_time: float = 0.0

    def prepared(self, name: tuple, prepare: Callable[[FoldData], T]) -> T:
        """What ``prepare`` makes of the data, kept for other fits. It must have ``n_bytes``."""

        def attempt() -> Any:
            try:
                return prepare(self.load())
            except Unsupported as reason:
                return str(reason)

        key = None if self.data_key is None else (name, self.data_key)
        made = self.cache.get(key, attempt, lambda made: getattr(made, "n_bytes", 1))
        if isinstance(made, str):
            raise Unsupported(made)
        return made

    def load_compiled(self, exercise: Callable[[], object]) -> None:
        """Compile what ``exercise`` calls, off the clock, since no one trial should pay for it."""
        start = time.perf_counter()
        if warning := load_compiled(exercise):
            self.warnings["compiled code"] = warning
        self.loading_time += time.perf_counter() - start


@lru_cache(maxsize=1024, typed=True)
def _is_valid(kind: Any, name: str, value: Any) -> bool:
    if isinstance(value, bool):  # it passes for an int, but the estimator may yet fail on it
        return any(
            each in ("boolean", "verbose", bool) for each in kind._parameter_constraints[name]
        )
    try:
        validate_parameter_constraints(kind._parameter_constraints, {name: value}, kind.__name__)
    except (TypeError, ValueError):
        return False
    return True


class Shortcut(ABC):
    """A faster way to the predictions of a family of estimators.

    It declines by raising ``Unsupported``. Any other exception is a bug, and the user is warned,
    unless the estimator fails on that fit too.
    """

    name: str  # completes "the shortcut for ..."
    # Each parameter that it knows, with the values that it can do. It declines any other.
    known: Mapping[str, tuple | None]
    fit_params: frozenset[str] = frozenset()
    shared: frozenset[str] = frozenset()  # one fit serves trials that differ only in these
    exercise: Callable[[], None] | None = None  # calls each of its compiled functions once
    needs_working_memory = False  # whether it uses the cache's ``working_bytes``

    @abstractmethod
    def covers(self, kind: type) -> bool:
        """Whether this very class is of the family. A subclass may do anything."""

    @abstractmethod
    def pays(self, workload: Workload) -> bool:
        """Judged by sizes, never by a clock, so that runs repeat."""

    @abstractmethod
    def fit(self, family: list[Settings], context: FoldContext) -> Callable[[Settings], Prediction]:
        """Do the work that the family shares. The result predicts for any one of its members."""

    def best_kind(self, kind: type) -> Kind:
        """If some settings or data make it less exact, ``fit`` must ask the policy again."""
        return Kind.EXACT

    def accept(self, estimator: Any, settings: Settings) -> None:
        if hasattr(estimator, "_skl_callbacks"):
            raise Unsupported("the estimator has callbacks")
        for name, value in settings.items():
            if name not in self.known:
                raise Unsupported(f"it does not know the parameter {name!r}")
            allowed, is_plain = self.known[name], isinstance(value, str | int | float | None)
            is_valid: Callable = _is_valid if is_plain else _is_valid.__wrapped__
            is_known = allowed is ANY or (isinstance(value, Hashable) and value in allowed)
            if not (is_known and is_valid(type(estimator), name, value)):
                raise Unsupported(f"it cannot do {name}={value!r}")

    def is_seeded(self, settings: Settings) -> bool:
        """Whether the estimator gives the same model each time."""
        return True

    def responses(self, estimator: Any) -> set[str]:
        """The methods that a scorer may call on the estimator's stand-in."""
        methods = ("predict", "predict_proba", "decision_function")
        return {name for name in methods if hasattr(estimator, name)}

    def suits_threads(self, workload: Workload) -> bool:
        """Whether it frees the GIL, and the estimator is as safe in threads as in processes."""
        return False
