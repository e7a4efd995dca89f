"""The interface of the engine's part for one family of estimators, and what all such parts use."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, NamedTuple, TypeVar

from swarm_search.evaluation.job import Job
from swarm_search.evaluation.records import FoldData, Request

LOADING = 0.5  # seconds, roughly, for each process to load numba
T = TypeVar("T")


class Outlook(NamedTuple):
    """One dict of a ``param_grid``, as it reaches the estimator that predicts."""

    estimator: Any
    params: dict[str, Any]  # of a typical candidate
    n_values: dict[str, float]
    n_points: float  # in the whole dict
    n_candidates: float  # in the whole search


class Specialist(ABC):
    """A faster way to get nearly the same predictions as one family of estimators."""

    takes_sparse = False

    @abstractmethod
    def covers(self, kind: type) -> bool:
        """Whether this very class is of the family. A subclass may do anything."""

    def responses(self, estimator: Any) -> set[str]:
        """The methods that a scorer may call on the estimator's stand-in."""
        methods = ("predict", "predict_proba", "decision_function")
        return {name for name in methods if hasattr(estimator, name)}

    @abstractmethod
    def pays(self, job: Job, outlook: Outlook) -> bool:
        """Judged by sizes, never by a clock, so that runs repeat."""

    def suits_threads(self, job: Job, estimator: Any) -> bool:
        """Whether nearly all of a fit is spent without the GIL."""
        return False

    def warm_up(self) -> None:  # noqa: B027
        """Do the work of a first fit that no other will need."""

    @abstractmethod
    def fit(self, request: Request, job: Job) -> tuple[Any, FoldData] | None:
        """A stand-in and the data to score it on. On None or an error, the estimator fits."""


def pays_for_numba(seconds_saved: float) -> bool:
    return seconds_saved >= LOADING and find_spec("numba") is not None


def kept(request: Request, job: Job, name: Any, prepare: Callable[[FoldData], T]) -> T | None:
    """What ``prepare`` makes of a fold, for many fits; None if it raises. It has ``n_bytes``."""

    def attempt() -> Any:
        try:
            return prepare(request.load())
        except Exception:  # the estimator will do the fit, or raise its own error
            return None

    key = None if request.data_key is None else (name, request.data_key)
    return job.cache.get(key, attempt, lambda made: made.n_bytes if made else 1)
