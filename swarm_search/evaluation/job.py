"""Everything that a worker needs in order to score a candidate on a fold."""

import time
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from traceback import format_exc
from typing import Any, Protocol

from sklearn.pipeline import Pipeline

from swarm_search._private import _check_method_params, _routing_enabled, _safe_split, _score
from swarm_search.evaluation.cache import Cache
from swarm_search.evaluation.callbacks import announced
from swarm_search.evaluation.pipelines import Head
from swarm_search.evaluation.records import (
    Fit,
    Fold,
    FoldData,
    Outcome,
    Request,
    configured,
    params_of,
)
from swarm_search.evaluation.scoring import sees_only_predictions
from swarm_search.evaluation.target_wrapper import TargetWrapper

Layer = Head | TargetWrapper


class Engine(Protocol):
    """A faster way to get nearly the same predictions as some estimators."""

    scorer: Any  # the job's scorer, for the models that ``fit`` returns
    suits_threads: bool  # whether it makes nearly all of the fits, and frees the GIL in them

    def warm_up(self) -> None:
        """Do the work of a first fit that no other will need."""

    def fit(self, request: Request, job: "Job") -> tuple[Any, FoldData] | None:
        """A model and the data to score it on, or None to leave the fit to the estimator."""


@dataclass(eq=False)
class Job:
    estimator: Any
    X: Any
    y: Any
    fit_params: dict[str, Any]
    scorer: Any
    score_params: dict[str, Any]
    error_score: Any
    return_train_score: bool
    n_splits: int
    tuned: set[str]
    is_whole_grid: bool = False
    engine: Engine | None = None
    caller: Any = None  # the search, only if it has callbacks
    callback_params: dict[str, dict] = field(default_factory=dict)
    cache: Cache = field(default_factory=lambda: Cache(0))
    working_bytes: float = 0  # what one fit by the engine may use
    cancelled: bool = False
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __post_init__(self) -> None:
        # Routed metadata may be meant for any step and method, so the Pipeline must route it.
        routed = _routing_enabled() and (self.fit_params or self.score_params)
        # Square data may be a precomputed kernel, which is split as each candidate's tags say.
        shape = getattr(self.X, "shape", ())
        may_be_kernel = len(shape) == 2 and len(set(shape)) == 1
        self.layers: list[Layer] = []
        if not (routed or may_be_kernel):
            self.layers = _layers(self.estimator, self.tuned, self.fit_params)
        self.head = self.layers[0] if self.layers and isinstance(self.layers[0], Head) else None

    def last_step(self, params: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """The estimator that predicts, not yet configured, and the parameters meant for it."""
        estimator = self.estimator
        for layer in self.layers:
            estimator = params.get(layer.last_name, layer.last_step)
            params = params_of(layer.last_name, params)
        return estimator, params

    def run(self, fit: Fit) -> Outcome | None:
        """Fit and score, or return None if it is too late to start."""
        if time.time() > fit.not_after:
            return None
        fit_params = self._rows_of(self.fit_params, fit.fold.train)
        if self.engine is not None and not fit.confirming:
            # The estimator will do better, or fail just as it would under GridSearchCV.
            with suppress(Exception):
                if outcome := self._by_engine(self.engine, fit, fit_params):
                    return outcome
        return self._by_estimator(fit, fit_params)

    def _by_engine(self, engine: Engine, fit: Fit, fit_params: dict[str, Any]) -> Outcome | None:
        start = time.perf_counter()
        if (fitted := engine.fit(self._request(fit, fit_params, self.layers), self)) is None:
            return None
        outcome = self._scored(*fitted, fit.fold, start, engine.scorer, "raise")
        outcome.by_engine = True
        with self._announced(fit, None, fitted[1]):
            return outcome  # announced only now, as the engine might have declined

    def _by_estimator(self, fit: Fit, fit_params: dict[str, Any]) -> Outcome:
        start = time.perf_counter()
        model, data, fit_params, finish = self._prepare(fit, fit_params)
        with self._announced(fit, model, data):
            try:
                has_y = data.y_train is not None or finish is not None
                model.fit(data.X_fit, *[data.y_train] * has_y, **fit_params)
            except Exception:
                if self.error_score == "raise":
                    raise
                return Outcome(fit_time=time.perf_counter() - start, error=format_exc())
        model, data = finish(model, data) if finish else (model, data)
        return self._scored(model, data, fit.fold, start, self.scorer, self.error_score)

    def _scored(
        self, model: Any, data: FoldData, fold: Fold, start: float, scorer: Any, error_score: Any
    ) -> Outcome:
        def score(X: Any, y: Any, rows: Any) -> Any:
            return _score(model, X, y, scorer, self._rows_of(self.score_params, rows), error_score)

        outcome = Outcome(fit_time=time.perf_counter() - start)
        outcome.test = score(data.X_test, data.y_test, fold.test)
        outcome.score_time = time.perf_counter() - start - outcome.fit_time
        if self.return_train_score:
            outcome.train = score(data.X_train, data.y_train, fold.train)
        return outcome

    def _rows_of(self, params: dict[str, Any], rows: Any) -> dict[str, Any]:
        return _check_method_params(self.X, params=params, indices=rows) if params else {}

    def _split(self, estimator: Any, fold: Fold) -> FoldData:
        X_fit, y_train = _safe_split(estimator, self.X, self.y, fold.train)
        X_test, y_test = _safe_split(estimator, self.X, self.y, fold.test, fold.train)
        X_train = None
        if self.return_train_score:
            X_train, _ = _safe_split(estimator, self.X, None, fold.train)
        return FoldData(X_fit, y_train, X_test, y_test, X_train)

    def _request(self, fit: Fit, fit_params: dict[str, Any], layers: list[Layer]) -> Request:
        split = partial(self._split, self.estimator, fit.fold)
        request = Request(self.estimator, fit.params, fit.keys, fit_params, split, fit.fold.number)
        for layer in layers:
            request = layer.enter(request, self.cache)
        return request

    def _prepare(
        self, fit: Fit, fit_params: dict[str, Any]
    ) -> tuple[Any, FoldData, dict[str, Any], Callable | None]:
        """What is left to fit, on what, and how to make of it something to score."""
        if self.head is not None and self.caller is None:
            request = self._request(fit, fit_params, [self.head])
            try:
                model, data = configured(request.estimator, request.params), request.load().copy()
                if hasattr(model, "fit"):
                    return model, data, request.fit_params, partial(self._reassemble, fit)
            except Exception:
                pass  # the whole Pipeline will fail where and how GridSearchCV's would
        model = configured(self.estimator, fit.params)
        return model, self._split(model, fit.fold), fit_params, None

    def _reassemble(self, fit: Fit, model: Any, data: FoldData) -> tuple[Any, FoldData]:
        """A scorer of the user's own gets the whole Pipeline, and the rows as they were given."""
        if self.head is None or sees_only_predictions(self.scorer):
            return model, data
        whole = Pipeline([*data.steps, (self.head.last_name, model)], memory=self.estimator.memory)
        return whole, self._split(self.estimator, fit.fold)

    def _announced(self, fit: Fit, model: Any, data: FoldData) -> AbstractContextManager:
        if fit.callback_context is None:
            return nullcontext()
        rows = fit.fold.train
        metadata = {hook: self._rows_of(own, rows) for hook, own in self.callback_params.items()}
        return announced(
            fit.callback_context, self.caller, data.X_fit, data.y_train, metadata, model
        )


def _layers(estimator: Any, tuned: set[str], fit_params: dict[str, Any]) -> list[Layer]:
    """The wrappers round the estimator that predicts, as far in as they can be run apart."""
    for kind in (Head, TargetWrapper):
        if kind.can_split(estimator, tuned, fit_params):
            layer = kind(estimator, tuned)
            if layer.last_name in tuned:
                return [layer]
            inner = set(params_of(layer.last_name, dict.fromkeys(tuned)))
            return [layer, *_layers(layer.last_step, inner, layer.passed_on(fit_params))]
    return []
