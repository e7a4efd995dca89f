"""Scores ``Ridge``, ``Lasso`` and ``ElasticNet`` on data that is checked and centred only once."""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from sklearn import config_context

from swarm_search._compat import is_class
from swarm_search._records import FoldData, Unsupported
from swarm_search._shortcuts.base import (
    ANY,
    FoldContext,
    Predict,
    Prediction,
    Settings,
    Shortcut,
    Workload,
)
from swarm_search._shortcuts.inputs import Targets, features
from swarm_search._shortcuts.stand_ins import Regressor


class _Fold:
    """Laid out in memory as the estimator lays it out, so that every sum rounds alike."""

    def __init__(self, data: FoldData, estimator: Any, is_ridge: bool, centre: bool) -> None:
        self.targets = Targets(data, classifies=False)
        X, *self.queries = features(data, estimator, [np.float64, np.float32])
        if any(sparse.issparse(each) or each.dtype != np.float64 for each in (X, *self.queries)):
            raise Unsupported("X is sparse, or is float32; make it dense float64")
        if is_ridge and X.shape[1] > len(X):
            raise Unsupported("there are more features than rows")
        X, y = np.array(X, order="K" if is_ridge else "F"), self.targets.coded
        self.X_mean, self.y_mean = centre * X.mean(axis=0), centre * y.mean()
        X -= self.X_mean
        y = y - self.y_mean
        self.problem = (X.T @ X, X.T @ y[:, None]) if is_ridge else (X, y)
        self.n_bytes = sum(each.nbytes for each in (*self.problem, *self.queries))


def _ridge(gram: np.ndarray, moments: np.ndarray, settings: Settings) -> np.ndarray:
    gram = gram.copy()
    gram.flat[:: len(gram) + 1] += settings["alpha"]
    try:
        return linalg.solve(gram, moments, assume_a="pos", overwrite_a=True)[:, 0]
    except linalg.LinAlgError as error:
        raise Unsupported("the problem is singular") from error


def _descend(X: np.ndarray, y: np.ndarray, settings: Settings, estimator: Any) -> np.ndarray:
    """From zero, as the estimator does. A warm start would stop somewhere else."""
    options = {name: settings[name] for name in ("positive", "tol", "max_iter")}
    options |= {"l1_ratio": settings.get("l1_ratio", 1.0), "alphas": [settings["alpha"]]}
    with config_context(skip_parameter_validation=True):
        return estimator.path(X, y, precompute=False, check_input=False, **options)[1][:, 0]


class LeastSquares(Shortcut):
    name = "linear models"
    known = {
        **dict.fromkeys(("alpha", "l1_ratio", "fit_intercept", "positive", "tol", "max_iter"), ANY),
        **dict.fromkeys(("copy_X", "warm_start", "random_state"), ANY),
        "solver": ("auto", "cholesky"),
        "precompute": (False,),
        "selection": ("cyclic",),
    }
    shared = frozenset({"alpha", "l1_ratio"})

    def covers(self, kind: type) -> bool:
        return is_class(kind, "sklearn.linear_model", "Ridge", "Lasso", "ElasticNet")

    def pays(self, workload: Workload) -> bool:
        return workload.n_trials >= 3

    def most_threads(self, workload: Workload) -> float:
        # BLAS has threads of its own, which Ridge's one product can use.
        return 1 if "solver" in workload.settings or workload.n_rows < 2000 else 0

    def is_seeded(self, settings: Settings) -> bool:
        return True

    def accept(self, estimator: Any, settings: Settings) -> None:
        super().accept(estimator, settings)
        if np.ndim(settings["alpha"]) or ("solver" in settings and settings["positive"]):
            raise Unsupported("it cannot do several alphas, nor a positive Ridge")

    def fit(self, family: list[Settings], context: FoldContext) -> Predict:
        estimator, is_ridge, centre = (
            context.estimator,
            "solver" in family[0],
            family[0]["fit_intercept"],
        )
        fold = context.prepared(
            (self.name, is_ridge, centre), lambda data: _Fold(data, estimator, is_ridge, centre)
        )
        model = Regressor()

        def predict(settings: Settings) -> Prediction:
            X, y = fold.problem
            weights = _ridge(X, y, settings) if is_ridge else _descend(X, y, settings, estimator)
            weights = np.ascontiguousarray(weights)
            intercept = fold.y_mean - fold.X_mean @ weights
            outputs = np.concatenate([X @ weights + intercept for X in fold.queries])
            return Prediction(model, outputs[:, None], fold.targets)

        return predict
