"""What the engines for different kinds of estimator have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from typing import Any, TypeVar

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets

from swarm_search._private import _num_samples, validate_parameter_constraints
from swarm_search.evaluation.job import Job
from swarm_search.evaluation.records import FoldData, Request

LOADING = 0.5  # seconds, roughly, for each process to load numba
T = TypeVar("T")


class Specialist(ABC):
    """A faster way to get nearly the same predictions as one family of estimators."""

    takes_sparse = False

    @abstractmethod
    def covers(self, kind: type) -> bool:
        """Whether this very class is of the family. A subclass may do anything."""

    @abstractmethod
    def responses(self, estimator: Any) -> set[str]:
        """The methods that a scorer may call on the estimator's stand-in."""

    @abstractmethod
    def pays(self, job: Job, estimator: Any, params: dict[str, Any], n_candidates: float) -> bool:
        """Judged from a typical candidate by sizes, never by a clock, so that runs repeat."""

    def suits_threads(self, job: Job) -> bool:
        """Whether nearly all of a fit is spent without the GIL."""
        return False

    def warm_up(self) -> None:  # noqa: B027
        """Do the work of a first fit that no other will need."""

    @abstractmethod
    def fit(self, request: Request, job: Job) -> tuple[Any, FoldData] | None:
        """A stand-in and the data to score it on, or None to leave the fit to the estimator."""


def pays_for_numba(seconds_saved: float) -> bool:
    return seconds_saved >= LOADING and find_spec("numba") is not None


@lru_cache(maxsize=1024, typed=True)
def _is_valid(kind: Any, name: str, value: Any) -> bool:
    try:
        validate_parameter_constraints(kind._parameter_constraints, {name: value}, kind.__name__)
    except (TypeError, ValueError):
        return False
    return True


def valid_settings(request: Request) -> dict[str, Any] | None:
    """All the estimator's parameters; None if it must raise, or has more to do than to fit."""
    estimator = request.estimator
    kind: Any = type(estimator)
    if request.fit_params.keys() - {"sample_weight"} or hasattr(estimator, "_skl_callbacks"):
        return None
    settings = {name: getattr(estimator, name) for name in kind._parameter_constraints}
    if request.params.keys() - settings.keys():
        return None
    settings |= request.params
    try:
        is_valid = all(
            _is_valid(kind, name, value)
            for name, value in settings.items()
            if not (name == "class_weight" and isinstance(value, dict))
        )
    except TypeError:  # unhashable, which no other value that an engine covers is
        return None
    return settings if is_valid else None


def kept(request: Request, job: Job, name: Any, prepare: Callable[[FoldData], T]) -> T | None:
    """What ``prepare`` makes of a fold, for many fits; None if it raises. It has ``n_bytes``."""

    def attempt() -> Any:
        try:
            return prepare(request.load())
        except Exception:  # the estimator will do the fit, or raise its own error
            return None

    key = None if request.data_key is None else (name, request.data_key)
    return job.cache.get(key, attempt, lambda made: made.n_bytes if made else 1)


def dense_features(data: FoldData, dtype: type) -> tuple[np.ndarray, np.ndarray]:
    """The training points, and the query points: those for testing, then any for train scores."""
    parts = [check_array(X, dtype=dtype) for X in (data.X_test, data.X_train) if X is not None]
    X, queries = check_array(data.X_fit, dtype=dtype, order="C"), np.vstack(parts)
    if X.shape[1] != queries.shape[1]:
        raise ValueError
    return X, queries


def row_weights(request: Request, n_rows: int) -> np.ndarray | None:
    """Raises unless they are all above zero."""
    if (given := request.fit_params.get("sample_weight")) is None:
        return None
    weights = np.array(given, dtype=np.float64)
    if weights.shape != (n_rows,) or not 0 < weights.min() <= weights.max() < np.inf:
        raise ValueError
    return weights


class Targets:
    """A fold's targets. Raises unless they are one column, with at least two classes if any."""

    def __init__(self, data: FoldData, classifies: bool) -> None:
        self.y_train, self._y_test = (
            check_array(y, ensure_2d=False, dtype=None if classifies else np.float64)
            for y in (data.y_train, data.y_test)
        )
        self._undo, self.classes, self.coded = data.undo, np.empty(0), np.array(self.y_train)
        if classifies:
            check_classification_targets(self.y_train)
            self.classes, self.coded = np.unique(self.y_train, return_inverse=True)
        self.n_classes = len(self.classes)
        if self.y_train.shape != (_num_samples(data.X_fit),) or self.n_classes == 1:
            raise ValueError
        self.n_bytes = 2 * self.y_train.nbytes + self._y_test.nbytes

    def beside(self, outputs: np.ndarray) -> FoldData:
        """The data to score a stand-in on, from its input for each query point."""
        y_train, n_test = self.y_train, len(self._y_test)
        for undo in reversed(self._undo):
            y_train, outputs = undo.y_train, undo.predict(outputs[:, 0])[:, None]
        return FoldData(None, y_train, outputs[:n_test], self._y_test, outputs[n_test:])
