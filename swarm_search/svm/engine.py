"""Scores ``SVC`` and ``SVR`` candidates with the SMO solver, wherever it matches libsvm."""

from collections.abc import Iterable
from functools import lru_cache
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.svm import SVC, SVR
from sklearn.utils import check_array, compute_class_weight, get_tags
from sklearn.utils.multiclass import check_classification_targets

from swarm_search._private import _num_samples, validate_parameter_constraints
from swarm_search.evaluation.job import Job, Request
from swarm_search.evaluation.pipelines import FoldData
from swarm_search.evaluation.scoring import scorers_in, sees_only_predictions
from swarm_search.svm.decomposition import decompose
from swarm_search.svm.dual import KERNELS, Dual, Kernel, Pairs, regression_dual
from swarm_search.svm.stand_ins import MarginClassifier, MarginRegressor, lean

# Rough costs in seconds, which say from sizes alone whether loading numba will pay.
LOADING, LIBSVM_CALL, LIBSVM_ENTRY = 0.5, 1.5e-3, 1.5e-8
# Both solvers round the kernel to float32, but not alike. Once that could move a margin by this
# share of the targets' spread, they no longer agree.
MAX_ROUNDING = 0.05
FLOAT32_STEP, LARGEST_VALUE = 2.0**-24, 1e12


@lru_cache(maxsize=1024, typed=True)
def _is_valid(kind: type[SVC | SVR], name: str, value: Any) -> bool:
    try:
        validate_parameter_constraints(kind._parameter_constraints, {name: value}, kind.__name__)
    except (TypeError, ValueError):
        return False
    return True


def _settings(estimator: Any, params: dict[str, Any]) -> dict[str, Any] | None:
    """All the parameters of an SVM that the engine can stand in for."""
    kind: Any = type(estimator)
    if kind not in (SVC, SVR):
        return None
    settings = {name: getattr(estimator, name) for name in kind._parameter_constraints} | params
    try:
        is_valid = all(
            _is_valid(kind, name, value)
            for name, value in settings.items()
            if not (name == "class_weight" and isinstance(value, dict))
        )
    except TypeError:  # unhashable, which no other valid value is
        return None
    is_covered = (
        is_valid
        and settings["kernel"] in KERNELS
        and (settings["kernel"] != "poly" or settings["coef0"] >= 0)  # else it is not convex
        and settings["max_iter"] == -1
        and 1e-8 <= settings["tol"] <= 0.1
        and settings["C"] < np.inf
        and not settings["verbose"]
        and settings.get("probability", "deprecated") in ("deprecated", False)
        and not (settings.get("break_ties") and settings["decision_function_shape"] == "ovo")
    )
    return settings if is_covered else None


class _Fold:
    """What all fits on a fold share. Raises for data that is left to libsvm."""

    def __init__(
        self, data: FoldData, classifies: bool, by_distance: bool, keep_bytes: float
    ) -> None:
        from swarm_search.svm.smo import Points

        X = check_array(data.X_fit, dtype=np.float64, order="C")
        queries = [
            check_array(Q, dtype=np.float64) for Q in (data.X_test, data.X_train) if Q is not None
        ]
        y, y_test = (
            check_array(labels, ensure_2d=False, dtype=None if classifies else np.float64)
            for labels in (data.y_train, data.y_test)
        )
        self.squared_norm = max(np.square(part).sum(axis=1).max() for part in (X, *queries))
        if y.shape != (len(X),) or self.squared_norm > LARGEST_VALUE**2:
            raise ValueError
        self.y_train, self.y_test, self.n_test = y, y_test, len(queries[0])
        self.n_features, self.variance = X.shape[1], X.var()
        if classifies:
            check_classification_targets(y)
            self.classes, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
            self.order, self.class_sizes = np.argsort(codes, kind="stable"), sizes
            self.spread = float(len(sizes) > 1)
        else:
            self.order, self.spread = np.arange(len(y)), y.std()
        if not 0 < self.spread < LARGEST_VALUE:
            raise ValueError
        self.pairs = Pairs(sizes) if classifies else None
        self.points = Points(X[self.order], np.vstack(queries), by_distance, keep_bytes)

    def n_bytes(self) -> int:
        n_variables = len(self.order) * (len(self.classes) if self.pairs else 1)
        return self.points.n_bytes + 32 * n_variables

    def dual(self, settings: dict[str, Any], sample_weight: Any) -> Dual:
        costs = np.full(len(self.order), float(settings["C"]))
        if sample_weight is not None:
            weights = np.asarray(sample_weight, dtype=np.float64)
            if weights.shape != costs.shape:
                raise ValueError
            costs *= weights[self.order]
        if (class_weight := settings.get("class_weight")) is not None:
            weights = compute_class_weight(class_weight, classes=self.classes, y=self.y_train)
            costs *= weights.repeat(self.class_sizes)
        if not 0 < costs.min() <= costs.max() < np.inf:
            raise ValueError
        if self.pairs:
            return self.pairs.dual(costs)
        return regression_dual(np.array(self.y_train), costs, settings["epsilon"])


class SVMEngine:
    def __init__(self, scorer: Any, suits_threads: bool) -> None:
        self.scorer, self.suits_threads = scorer, suits_threads

    def warm_up(self) -> None:
        from swarm_search.svm.smo import SMO, Points

        X = np.eye(2, 64)
        dual = regression_dual(np.arange(2.0), np.ones(2), 0)
        solver = SMO(Points(X, X, True, keep_bytes=np.inf), Kernel("rbf", 1.0, 1, 0.0), 0)
        solver.margins(dual, decompose(dual, solver, tol=0.1))

    def fit(self, request: Request, job: Job) -> tuple[Any, FoldData] | None:
        settings = _settings(request.estimator, request.params)
        if settings is None or request.fit_params.keys() - {"sample_weight"}:
            return None
        if (fold := self._fold(request, job, settings["kernel"] == "rbf")) is None:
            return None
        try:
            dual = fold.dual(settings, request.fit_params.get("sample_weight"))
        except (TypeError, ValueError):
            return None
        if (margins := self._margins(fold, dual, settings, job)) is None:
            return None
        model: Any = MarginRegressor()
        if fold.pairs:
            shape = settings["decision_function_shape"]
            model = MarginClassifier(fold.classes, shape, settings["break_ties"])
        test, train = margins[: fold.n_test], margins[fold.n_test :]
        return model, FoldData(None, fold.y_train, test, fold.y_test, train)

    @staticmethod
    def _fold(request: Request, job: Job, by_distance: bool) -> _Fold | None:
        classifies = type(request.estimator) is SVC
        key = (
            None if request.data_key is None else ("svm", request.data_key, classifies, by_distance)
        )
        # Folds are used in turn, so keeping distances helps only if there is room for all.
        keep_bytes = 0 if key is None else 0.8 * job.cache.max_bytes / job.n_splits

        def prepare() -> _Fold | None:
            try:
                return _Fold(request.load(), classifies, by_distance, keep_bytes)
            except Exception:  # the estimator will do the fit, or raise its own error
                return None

        return job.cache.get(key, prepare, lambda fold: fold.n_bytes() if fold else 1)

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


def choose_engine(
    job: Job, samples: Iterable[dict[str, Any]], n_candidates: float
) -> SVMEngine | None:
    """The engine, if some candidates are SVMs and there is enough work for it to pay."""
    is_svm = [type(job.last_step(params)[0]) in (SVC, SVR) for params in samples]
    if not any(is_svm) or job.y is None or not sees_only_predictions(job.scorer):
        return None
    if job.head is None and (sparse.issparse(job.X) or get_tags(job.estimator).input_tags.pairwise):
        return None
    methods = [getattr(scorer, "_response_method", "predict") for scorer in scorers_in(job.scorer)]
    if not all({"predict", "decision_function"} & {*np.atleast_1d(each)} for each in methods):
        return None
    one_fit = LIBSVM_CALL + LIBSVM_ENTRY * _num_samples(job.X) ** 2
    # The winner is fitted by libsvm in any case, so its fits by the engine are extra.
    if (n_candidates - 1.5) * job.n_splits * one_fit < LOADING or not find_spec("numba"):
        return None
    scorer = job.scorer if job.score_params else lean(job.scorer)
    return SVMEngine(scorer, suits_threads=all(is_svm) and not (job.head and job.head.is_tuned))
