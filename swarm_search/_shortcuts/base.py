"""The interface of a shortcut."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from swarm_search._cache import Cache
from swarm_search._compat import validate_parameter_constraints
from swarm_search._loading import Code
from swarm_search._records import FoldData, Kind, Unsupported, configured
from swarm_search._shortcuts.inputs import Targets

type Settings = dict[str, Any]  # all of an estimator's parameters
ANY = None  # in ``Shortcut.known``: any value that the estimator accepts


class Policy(NamedTuple):
    """Which kinds of shortcut a search may use."""

    exact_only: bool
    is_whole_grid: bool

    def objection(self, kind: Kind, is_seeded: bool) -> str | None:
        if kind is not Kind.EXACT and self.exact_only:
            return "it is not exact, and refit names no metric to choose by; name one"
        if kind is Kind.LIKE_ANOTHER_SEED and is_seeded and self.is_whole_grid:
            return (
                "its model would be like another seed's, and the estimator is seeded; "
                "leave random_state unset"
            )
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
    is_whole_grid: bool


class Prediction(NamedTuple):
    model: Any  # from ``stand_ins``: it takes the outputs in place of ``X``
    outputs: np.ndarray  # a row for each test row, and then for each row of ``X_train``, if any
    targets: Targets
    kind: Kind = Kind.EXACT
    errors: np.ndarray | None = None  # how far off each output of a bounded shortcut may be


class Fitted(NamedTuple):
    """The very model that the user's estimator would be after its fit."""

    model: Any
    is_own_fit: bool  # it was fitted with these settings, not derived from another


type Predict = Callable[[Settings], Prediction | Fitted]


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
    scorer_sees_model: bool  # and not only its predictions
    is_compiled: bool  # whether the shortcut's ``code`` may be used
    is_cancelled: Callable[[], bool]
    warnings: dict[str, str]
    loading_time: float = 0.0

    def prepared[T](self, name: tuple, prepare: Callable[[FoldData], T]) -> T:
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

    def stop_if_cancelled(self) -> None:
        """A shortcut calls this every second or so, as a thread does not hear Ctrl-C."""
        if self.is_cancelled():
            raise KeyboardInterrupt

    def configured(self, settings: Settings) -> Any:
        """The user's estimator with these settings, not yet fitted."""
        own = self.estimator.get_params(deep=False)
        changed = {name: v for name, v in settings.items() if name not in own or own[name] is not v}
        return configured(self.estimator, changed)

    def load_compiled(self, code: Code) -> None:
        """Off the clock, since no one trial should pay for it."""
        if not self.is_compiled:
            raise Unsupported("its code was still being compiled; warm_up() does that beforehand")
        start = time.perf_counter()
        if warning := code.load():
            self.warnings["compiled code"] = warning
        self.loading_time += time.perf_counter() - start


def is_valid(kind: type, name: str, value: Any) -> bool:
    """Whether an estimator of scikit-learn's accepts a value. Any other must say so in its fit."""
    is_plain = isinstance(value, str | int | float | None)
    check: Callable = _is_valid if is_plain else _is_valid.__wrapped__
    return name not in getattr(kind, "_parameter_constraints", ()) or check(kind, name, value)


@lru_cache(maxsize=4096, typed=True)
def _is_valid(kind: Any, name: str, value: Any) -> bool:
    constraints = kind._parameter_constraints
    if isinstance(value, bool):  # it passes for an int, but the estimator may yet fail on it
        return any(each in ("boolean", "verbose", bool) for each in constraints[name])
    try:
        validate_parameter_constraints(constraints, {name: value}, kind.__name__)
    except TypeError, ValueError:
        return False
    return True


class Shortcut(ABC):
    """A faster way to the predictions of some estimators.

    It declines by raising ``Unsupported``. Any other exception is a bug, and the user is warned,
    unless the estimator fails on that fit too.

    One that has no real model returns a ``Prediction``, as ``linear.py`` does. If smaller models
    are prefixes of a larger one, subclass ``paths.Path``: set ``name`` and ``sizes``, and write
    ``covers`` and ``cut``.
    """

    name: str  # completes "the shortcut for ..."
    # Each parameter that it knows, with the values that it can do. It declines any other.
    known: Mapping[str, tuple | None]
    fit_params: frozenset[str] | None = frozenset()  # those that it knows, or ANY
    # One fit serves trials that differ only in these, and costs what the largest size does.
    sizes: frozenset[str] = frozenset()
    default_size = 1
    is_ensemble = False  # its sizes are numbers of trees or rounds
    shared: frozenset[str] = frozenset()  # these too may differ, unless workers would be idle
    gives_models = False  # whether it gives a ``Fitted``, which suits any scorer
    code: Code | None = None  # any that it compiles
    needs_code = True  # if not, it gives the same results without
    needs_working_memory = False  # whether it uses the cache's ``working_bytes``

    def __eq__(self, other: object) -> bool:
        """A copy that was sent to a worker is the same shortcut."""
        return type(other) is type(self)

    def __hash__(self) -> int:
        return hash(type(self))

    @abstractmethod
    def covers(self, kind: type) -> bool:
        """Whether this very class is one that it knows. A subclass may do anything."""

    @abstractmethod
    def fit(self, family: list[Settings], context: FoldContext) -> Predict:
        """Do the work that the family shares. The result predicts for any one of its members.

        It is asked for each in turn, the largest first.
        """

    def best_kind(self, kind: type) -> Kind:
        """If some settings or data make it less exact, ``fit`` must ask the policy again."""
        return Kind.EXACT

    def pays(self, workload: Workload) -> bool:
        """Judged by sizes, never by a clock, so that runs repeat."""
        return True

    def seconds_a_fit(self, workload: Workload) -> float:
        """Roughly, by the estimator. It says whether ``code`` is worth loading or compiling."""
        return 0.0

    def most_threads(self, workload: Workload) -> float:
        """How many threads can share its work; 0 if that needs processes."""
        return 0

    def applies(self, settings: Settings, tuned: set[str], has_equivalents: bool) -> bool:
        """Whether it has anything to offer a trial with these tuned parameters."""
        return True

    def accept(self, estimator: Any, settings: Settings) -> None:
        """Decline whatever can be told without the data."""
        if hasattr(estimator, "_skl_callbacks"):
            raise Unsupported("the estimator has callbacks; set them on the search")
        for name, value in settings.items():
            allowed = self._allowed(type(estimator), name)
            is_known = allowed is ANY or (isinstance(value, Hashable) and value in allowed)
            if not (is_known and is_valid(type(estimator), name, value)):
                raise Unsupported(f"it cannot do {name}={value!r}; the default would do")

    def _allowed(self, kind: type, name: str) -> tuple | None:
        if name not in self.known:
            raise Unsupported(f"it does not know the parameter {name!r}; leave that out")
        return self.known[name]

    def size_of(self, settings: Settings) -> int:
        given = (settings.get(name) for name in self.sizes)
        return next((size for size in given if size is not None), self.default_size)

    def is_seeded(self, settings: Settings) -> bool:
        """Whether the estimator gives the same model each time."""
        return settings.get("random_state", 0) is not None

    def responses(self, estimator: Any) -> set[str]:
        """The methods that a scorer may call on the estimator's stand-in."""
        methods = ("predict", "predict_proba", "decision_function")
        return {name for name in methods if hasattr(estimator, name)}
