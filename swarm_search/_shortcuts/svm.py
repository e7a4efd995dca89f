"""Scores ``SVC`` and ``SVR`` with the SMO solver, within bounds of libsvm."""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np
from sklearn.svm import SVC, SVR
from sklearn.utils import compute_class_weight

from swarm_search._loading import SMO_CODE, Code
from swarm_search._records import FoldData, Kind, Unsupported
from swarm_search._shortcuts import svm_errors
from swarm_search._shortcuts.base import (
    ANY,
    FoldContext,
    Predict,
    Prediction,
    Settings,
    Shortcut,
    Workload,
)
from swarm_search._shortcuts.inputs import Targets, as_dense, features, row_weights
from swarm_search._shortcuts.stand_ins import Classifier, Regressor
from swarm_search.svm._decomposition import decompose
from swarm_search.svm._dual import KERNELS, Dual, Kernel, Pairs, regression_dual
from swarm_search.svm._voting import decision_values, winners

# libsvm's rough cost in seconds for a call, and for each entry of the kernel.
LIBSVM_CALL, LIBSVM_ENTRY = 1.5e-3, 1.5e-8
# The solver gives up once rounding could move a margin by this share of the targets' spread.
MAX_ROUNDING = 0.05
LARGEST_VALUE = 1e12
MAX_MARGINS = 2**21  # of the rows that are scored, by the pairs of classes


class MarginClassifier(Classifier):
    """Is given the margin of each pair of classes."""

    def __init__(self, classes: np.ndarray, pairs: Pairs, shape: str, break_ties: bool) -> None:
        self.classes_, self._pairs = classes, pairs
        self._shape, self._break_ties = shape, break_ties

    def predict(self, outputs: np.ndarray) -> np.ndarray:
        return self.classes_[winners(outputs, len(self.classes_), self._break_ties)]

    def decision_function(self, outputs: np.ndarray) -> np.ndarray:
        return decision_values(outputs, len(self.classes_), self._shape)

    def outputs_of(self, fitted: SVC, X: Any) -> np.ndarray:
        margins = copy(fitted).set_params(decision_function_shape="ovo").decision_function(X)
        return -margins[:, None] if margins.ndim == 1 else margins

    def extremes(
        self, outputs: np.ndarray, errors: np.ndarray, truth: np.ndarray, predict: Callable
    ) -> list[np.ndarray]:
        """A pair's margin favours its first class. Pairs of two wrong classes go each way once."""
        is_second = (truth[:, None] == self.classes_)[:, self._pairs.classes[:, 1]]
        towards_truth = np.where(is_second, -errors, errors)
        return [outputs + towards_truth, outputs - towards_truth]


class _Fold:
    """What all fits on a fold share."""

    def __init__(self, data: FoldData, context: FoldContext, by_distance: bool) -> None:
        classifies = type(context.estimator) is SVC
        self.targets = targets = Targets(data, classifies)
        X, queries = as_dense(features(data, context.estimator, np.float64))
        n_classes = targets.n_classes
        if n_classes * (n_classes * len(queries) / 2 + len(X)) > MAX_MARGINS:
            raise Unsupported("there are too many classes for so many rows")
        self.extent = svm_errors.Extent.of(X, queries)
        self.n_features, self.variance = X.shape[1], X.var()
        self.spread = 1.0 if classifies else targets.coded.std()
        if not (self.extent.largest < LARGEST_VALUE**2 and 0 < self.spread < LARGEST_VALUE):
            raise Unsupported("the values are too large, or the target is constant; scale them")
        self.order = np.argsort(targets.coded, kind="stable") if classifies else np.arange(len(X))
        self.pairs = Pairs(np.bincount(targets.coded)) if classifies else None
        from swarm_search.svm._smo import Points

        # Folds are used in turn, so keeping distances helps only if there is room for all.
        room = 0.8 * context.cache.max_bytes / context.n_splits
        self.points = Points(
            X[self.order], queries, by_distance, room * (context.data_key is not None)
        )
        self.n_bytes = self.points.n_bytes + 32 * len(X) * max(n_classes, 1)

    def dual(self, settings: Settings, weights: np.ndarray | None) -> Dual:
        targets, costs = self.targets, np.full(len(self.order), float(settings["C"]))
        if weights is not None:
            costs *= weights
        if (by_class := settings.get("class_weight")) is not None:
            by_class = compute_class_weight(by_class, classes=targets.classes, y=targets.y_train)
            costs *= by_class[targets.coded]
        if not 0 < costs.min() <= costs.max() < np.inf:
            raise Unsupported("C times a weight is zero or infinite")
        if self.pairs:
            return self.pairs.dual(costs[self.order])
        return regression_dual(targets.coded, costs, settings["epsilon"])


class SupportVectors(Shortcut):
    name = "support vector machines"
    known: dict[str, tuple | None] = {
        **dict.fromkeys(("C", "gamma", "degree", "coef0", "epsilon", "tol", "class_weight"), ANY),
        **dict.fromkeys(("break_ties", "shrinking", "cache_size", "random_state"), ANY),
        "kernel": KERNELS,
        "decision_function_shape": ("ovo", "ovr"),
        "probability": ("deprecated", False),
        "max_iter": (-1,),
        "verbose": (False,),
    }
    fit_params = frozenset({"sample_weight"})
    code: Code | None = SMO_CODE
    needs_working_memory = True

    def covers(self, kind: type) -> bool:
        return kind in (SVC, SVR)

    def best_kind(self, kind: type) -> Kind:
        return Kind.BOUNDED

    def responses(self, estimator: Any) -> set[str]:
        return super().responses(estimator) - {"predict_proba"}

    def seconds_a_fit(self, workload: Workload) -> float:
        return LIBSVM_CALL + LIBSVM_ENTRY * workload.n_rows**2

    def most_threads(self, workload: Workload) -> float:
        return np.inf

    def is_seeded(self, settings: Settings) -> bool:
        return True

    def accept(self, estimator: Any, settings: Settings) -> None:
        super().accept(estimator, settings)
        if settings["kernel"] == "poly" and settings["coef0"] < 0:
            raise Unsupported("a polynomial kernel with coef0 below zero is not convex")
        if not 1e-8 <= settings["tol"] <= 0.1:
            raise Unsupported("tol is not between 1e-8 and 0.1")
        if settings.get("break_ties") and settings["decision_function_shape"] == "ovo":
            raise Unsupported('break_ties does not go with decision_function_shape="ovo"')

    def fit(self, family: list[Settings], context: FoldContext) -> Predict:
        context.load_compiled(SMO_CODE)
        by_distance = family[0]["kernel"] == "rbf"
        name = (self.name, type(context.estimator), by_distance)
        fold = context.prepared(name, lambda data: _Fold(data, context, by_distance))
        return lambda settings: self._predict(fold, settings, context)

    @staticmethod
    @np.errstate(all="ignore")
    def _predict(fold: _Fold, settings: Settings, context: FoldContext) -> Prediction:
        from swarm_search.svm._smo import SMO

        dual = fold.dual(settings, row_weights(context.fit_params, len(fold.order)))
        kernel = Kernel.of(settings, fold.n_features, fold.variance)
        if not max(kernel.largest(fold.extent.largest), kernel.gamma) < LARGEST_VALUE**2:
            raise Unsupported("the kernel's values are too large; scale X")

        def give_up(u: np.ndarray) -> bool:
            context.stop_if_cancelled()
            rounding = svm_errors.rounding(dual, u, kernel, fold.extent)
            return rounding.max() > MAX_ROUNDING * fold.spread

        solver = SMO(
            fold.points, kernel, context.cache.working_bytes, allocate=context.cache.workspace
        )
        solution = decompose(dual, solver, settings["tol"], give_up=give_up)
        if not solution.converged:
            raise Unsupported(
                "rounding would decide the model, as with a huge C and a tiny gamma; "
                "scale X, or lower C"
            )
        model: Any = Regressor()
        if fold.pairs:
            voting = settings["decision_function_shape"], settings["break_ties"]
            model = MarginClassifier(fold.targets.classes, fold.pairs, *voting)
        errors = svm_errors.of_margins(
            dual, solution, kernel, fold.extent, settings["tol"], classifies=bool(fold.pairs)
        )
        margins = solver.margins(dual, solution)
        return Prediction(model, margins, fold.targets, Kind.BOUNDED, errors)
