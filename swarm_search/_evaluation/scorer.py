"""Scores fitted models, and shortcuts' predictions, on one fold."""

import time
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from swarm_search._compat import num_samples
from swarm_search._evaluation.plan import Plan
from swarm_search._evaluation.problem import Problem
from swarm_search._evaluation.scoring import is_built_in, score_into, sees_only_predictions
from swarm_search._evaluation.target_wrapper import InOriginalUnits
from swarm_search._records import Fold, FoldData, Result
from swarm_search._shortcuts.base import Prediction

ROWS_IN_A_SIGNATURE = 50


class FoldScorer:
    def __init__(self, problem: Problem, plan: Plan, fold: Fold) -> None:
        self.problem, self.fold, self._plan = problem, fold, plan
        self.sees_model = not sees_only_predictions(problem.scorer)
        self.is_built_in = is_built_in(problem.scorer)

    def of_model(
        self, model: Any, data: FoldData, depth: int | None, error_score: Any = "raise"
    ) -> Result:
        """For a model that was fitted on ``data``, inside so many of the estimator's layers."""
        if self.sees_model and depth != 0:  # it gets the whole estimator, and the rows as given
            model = self._plan.layers.assemble(model, data, depth)
            data = self.problem.split(self.problem.estimator, self.fold)
        parts = {"test": (data.X_test, data.y_test), "train": (data.X_train, data.y_given)}
        return self._score(in_original_units(model, data.inverses), parts, error_score)

    def of_outputs(self, prediction: Prediction, outputs: np.ndarray) -> Result:
        targets = prediction.targets
        parts = {part: (X, targets.given[part]) for part, X in targets.by_part(outputs).items()}
        return self._score(in_original_units(prediction.model, targets.inverses), parts, "raise")

    def _score(self, model: Any, parts: dict[str, tuple], error_score: Any) -> Result:
        problem, result, start = self.problem, Result(), time.perf_counter()
        scorer = self._plan.quick_scorer or problem.scorer
        for part in ("test", "train")[: 1 + problem.return_train_score]:
            (X, y), params = (
                parts[part],
                problem.rows_of(problem.score_params, getattr(self.fold, part)),
            )
            y = y if self.is_built_in else deepcopy(y)  # a metric of the user's own may write in it
            score_into(result, part, scorer, (model, X, y), params, error_score)
            result.score_time = result.score_time or time.perf_counter() - start
        return result


def in_original_units(model: Any, inverses: tuple) -> Any:
    return InOriginalUnits(model, inverses) if inverses else model


def response(model: Any, X: Any) -> np.ndarray:
    """The finest output that a model has."""
    methods = ("decision_function", "predict_proba", "predict")
    return np.asarray(getattr(model, next(name for name in methods if hasattr(model, name)))(X))


def signature(result: Result, model: Any, X_test: Any) -> float | None:
    """One number, which any change in the scores or in the first predictions would change."""
    rows = np.arange(min(num_samples(X_test), ROWS_IN_A_SIGNATURE))
    outputs = response(model, _safe_indexing(X_test, rows))
    if outputs.dtype.kind not in "biuf":
        return None
    values = np.append(outputs, list(result.scores.values()))
    return float(np.nan_to_num(values) @ (2 + np.cos(np.arange(len(values)))))
