"""Every private name and detail that this package takes from scikit-learn and joblib."""

import sys
from collections.abc import Callable
from typing import Any

from joblib import Parallel
from joblib._parallel_backends import LokyBackend, SequentialBackend
from joblib._utils import eval_expr
from joblib.parallel import BatchedCalls
from sklearn.base import _fit_context
from sklearn.metrics._scorer import _MultimetricScorer, _PassthroughScorer, _Scorer
from sklearn.model_selection._search import BaseSearchCV, _yield_masked_array_for_each_param
from sklearn.model_selection._validation import _score, _warn_or_raise_about_fit_failures
from sklearn.utils import _safe_indexing
from sklearn.utils._array_api import get_namespace_and_device
from sklearn.utils._param_validation import (
    Interval,
    InvalidParameterError,
    StrOptions,
    validate_parameter_constraints,
)
from sklearn.utils.metadata_routing import _routing_enabled
from sklearn.utils.metaestimators import _safe_split
from sklearn.utils.multiclass import _ovr_decision_function
from sklearn.utils.parallel import _FuncWrapper, _get_threadpool_controller
from sklearn.utils.validation import _check_method_params, _check_sample_weight, _num_samples

__all__ = [
    "BaseSearchCV",
    "Interval",
    "InvalidParameterError",
    "LokyBackend",
    "SequentialBackend",
    "StrOptions",
    "_FuncWrapper",
    "_MultimetricScorer",
    "_PassthroughScorer",
    "_Scorer",
    "_check_method_params",
    "_check_sample_weight",
    "_fit_context",
    "_get_threadpool_controller",
    "_num_samples",
    "_ovr_decision_function",
    "_routing_enabled",
    "_safe_indexing",
    "_safe_split",
    "_score",
    "_warn_or_raise_about_fit_failures",
    "_yield_masked_array_for_each_param",
    "eval_expr",
    "get_namespace_and_device",
    "validate_parameter_constraints",
]


def is_class(kind: type, module: str, *names: str) -> bool:
    """Whether it is one of these very classes. Their module, slow to load, is loaded if so."""
    return any(kind is getattr(sys.modules.get(module), name, None) for name in names)


def declared_intervals(estimator: Any, name: str) -> list[Interval]:
    """Those that an estimator, or the one inside it that ``name`` is for, allows a parameter."""
    path, _, leaf = name.rpartition("__")
    owner = estimator.get_params().get(path) if path else estimator
    constraints = getattr(owner, "_parameter_constraints", {}).get(leaf, [])
    return [constraint for constraint in constraints if isinstance(constraint, Interval)]


def callback_metadata(routed: Any, params: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """For each hook. scikit-learn routes it from version 1.10, and before passes the weights."""
    weights = params.get("sample_weight")
    unrouted = {} if weights is None else {"sample_weight": weights}
    hooks = ("on_fit_task_begin", "on_fit_task_end")
    return {hook: dict(routed.get("callback", {}).get(hook, unrouted)) for hook in hooks}


def bin_mapper(max_bins: int) -> Any:
    """The transformer with which histogram boosting bins its features."""
    from sklearn.ensemble._hist_gradient_boosting.binning import _BinMapper

    return _BinMapper(n_bins=max_bins + 1, random_state=0)


def backend_of(parallel: Parallel) -> Any:
    return parallel._backend


def as_batch(parallel: Parallel, function: Callable, *args: Any) -> BatchedCalls:
    """One call, wrapped as ``Parallel`` wraps what it submits to its backend."""
    backend = backend_of(parallel)

    def own_the_memory_maps() -> None:
        backend._workers._temp_folder_manager.set_current_context(parallel._id)

    before_pickling = own_the_memory_maps if isinstance(backend, LokyBackend) else None
    return BatchedCalls([(function, args, {})], backend.get_nested_backend(), before_pickling)


def worker_environment(backend: Any, n_workers: int) -> dict[str, str]:
    """The variables by which joblib stops its workers from using more threads than cores."""
    return backend._prepare_worker_env(n_workers)
