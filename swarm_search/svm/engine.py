"""Scores ``SVC`` and ``SVR`` candidates with the SMO solver, wherever it matches libsvm."""

from typing import Any

import numpy as np
from sklearn.svm import SVC, SVR
from sklearn.utils import compute_class_weight

from swarm_search._private import _num_samples
from swarm_search.evaluation.engine_inputs import (
    Targets,
    dense_features,
    row_weights,
    valid_settings,
)
from swarm_search.evaluation.job import Job
from swarm_search.evaluation.records import FoldData, Request
from swarm_search.evaluation.specialist import Outlook, Specialist, kept, pays_for_numba
from swarm_search.evaluation.stand_ins import Classifier, Regressor
from swarm_search.svm.decomposition import decompose
from swarm_search.svm.dual import KERNELS, Dual, Kernel, Pairs, regression_dual
from swarm_search.svm.voting import decision_values, winners

# libsvm's rough cost in seconds for a call, and for each entry of the kernel.
LIBSVM_CALL, LIBSVM_ENTRY = 1.5e-3, 1.5e-8
# Both solvers round the kernel to float32, but not alike. Once that could move a margin by this
# share of the targets' spread, they no longer agree.
MAX_ROUNDING = 0.05
FLOAT32_STEP, LARGEST_VALUE = 2.0**-24, 1e12


def _is_covered(settings: dict[str, Any]) -> bool:
    return (
        settings["kernel"] in KERNELS
        and (settings["kernel"] != "poly" or settings["coef0"] >= 0)  # else it is not convex
        and settings["max_iter"] == -1
        and 1e-8 <= settings["tol"] <= 0.1
        and settings["C"] < np.inf
        and not settings["verbose"]
        and settings.get("probability", "deprecated") in ("deprecated", False)
        and not (settings.get("break_ties") and settings["decision_function_shape"] == "ovo")
    )


class MarginClassifier(Classifier):
    """Is given the margin of each pair of classes."""

    def __init__(self, classes: np.ndarray, shape: str, break_ties: bool) -> None:
        self.classes_, self._shape, self._break_ties = classes, shape, break_ties

    def predict(self, outputs: np.ndarray) -> np.ndarray:
        return self.classes_[winners(outputs, len(self.classes_), self._break_ties)]

    def decision_function(self, outputs: np.ndarray) -> np.ndarray:
        return decision_values(outputs, len(self.classes_), self._shape)


class _Fold:
    """What all fits on a fold share. Raises for data that is left to libsvm."""

    def __init__(
        self, data: FoldData, classifies: bool, by_distance: bool, keep_bytes: float
    ) -> None:
        from swarm_search.svm.smo import Points

        self.targets = targets = Targets(data, classifies)
        X, queries = dense_features(data, np.float64)
        self.squared_norm = max(np.square(part).sum(axis=1).max() for part in (X, queries))
        self.n_features, self.variance = X.shape[1], X.var()
        self.spread = 1.0 if classifies else targets.coded.std()
        if self.squared_norm > LARGEST_VALUE**2 or not 0 < self.spread < LARGEST_VALUE:
            raise ValueError
        self.order = np.argsort(targets.coded, kind="stable") if classifies else np.arange(len(X))
        self.pairs = Pairs(np.bincount(targets.coded)) if classifies else None
        self.points = Points(X[self.order], queries, by_distance, keep_bytes)
        self.n_bytes = self.points.n_bytes + 32 * len(X) * max(targets.n_classes, 1)

    def dual(self, settings: dict[str, Any], weights: np.ndarray | None) -> Dual:
        targets, costs = self.targets, np.full(len(self.order), float(settings["C"]))
        if weights is not None:
            costs *= weights
        if (by_class := settings.get("class_weight")) is not None:
            by_class = compute_class_weight(by_class, classes=targets.classes, y=targets.y_train)
            costs *= by_class[targets.coded]
        if not 0 < costs.min() <= costs.max() < np.inf:
            raise ValueError
        if self.pairs:
            return self.pairs.dual(costs[self.order])
        return regression_dual(targets.coded, costs, settings["epsilon"])


class SVMEngine(Specialist):
    def covers(self, kind: type) -> bool:
        return kind in (SVC, SVR)

    def responses(self, estimator: Any) -> set[str]:
        return {"predict", "decision_function"}

    def pays(self, job: Job, outlook: Outlook) -> bool:
        one_fit = LIBSVM_CALL + LIBSVM_ENTRY * _num_samples(job.X) ** 2
        # The winner is fitted by libsvm in any case, so its fits by the engine are extra.
        return pays_for_numba((outlook.n_candidates - 1.5) * job.n_splits * one_fit)

    def suits_threads(self, job: Job, estimator: Any) -> bool:
        return True

    def warm_up(self) -> None:
        from swarm_search.svm.smo import SMO, Points

        X = np.eye(2, 64)
        dual = regression_dual(np.arange(2.0), np.ones(2), 0)
        solver = SMO(Points(X, X, True, keep_bytes=np.inf), Kernel("rbf", 1.0, 1, 0.0), 0)
        solver.margins(dual, decompose(dual, solver, tol=0.1))

    def fit(self, request: Request, job: Job) -> tuple[Any, FoldData] | None:
        if (settings := valid_settings(request)) is None or not _is_covered(settings):
            return None
        if (fold := self._fold(request, job, settings["kernel"] == "rbf")) is None:
            return None
        dual = fold.dual(settings, row_weights(request, len(fold.order)))
        if (margins := self._margins(fold, dual, settings, job)) is None:
            return None
        model: Any = Regressor()
        if fold.pairs:
            shape = settings["decision_function_shape"]
            model = MarginClassifier(fold.targets.classes, shape, settings["break_ties"])
        return model, fold.targets.beside(margins)

    @staticmethod
    def _fold(request: Request, job: Job, by_distance: bool) -> _Fold | None:
        classifies = type(request.estimator) is SVC
        # Folds are used in turn, so keeping distances helps only if there is room for all.
        room = 0 if request.data_key is None else 0.8 * job.cache.max_bytes / job.n_splits
        name = ("svm", classifies, by_distance)
        return kept(request, job, name, lambda data: _Fold(data, classifies, by_distance, room))

    @staticmethod
    def _margins(fold: _Fold, dual: Dual, settings: dict[str, Any], job: Job) -> np.ndarray | None:
        from swarm_search.svm.smo import SMO

        kernel = Kernel.of(settings, fold.n_features, fold.variance)
        largest = kernel.largest(fold.squared_norm)
        if not (largest < LARGEST_VALUE**2 and kernel.gamma < LARGEST_VALUE**2):
            return None
        limit = (MAX_ROUNDING * fold.spread / FLOAT32_STEP) ** 2

        def give_up(u: np.ndarray) -> bool:
            return (
                job.cancelled or np.add.reduceat(u * u, dual.starts[:-1]).max() * largest**2 > limit
            )

        solver = SMO(fold.points, kernel, job.working_bytes, allocate=job.cache.workspace)
        solution = decompose(dual, solver, settings["tol"], give_up=give_up)
        if job.cancelled:
            raise KeyboardInterrupt
        return solver.margins(dual, solution) if solution.converged else None
