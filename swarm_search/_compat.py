"""Every private name and detail that this package takes from another library.

A name that has gone does not break the import: the feature that uses it raises a clear error.
"""

import sys
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

from joblib import Parallel
from joblib.externals.loky import process_executor
from sklearn import get_config
from sklearn.model_selection import GridSearchCV


def private(module: str, name: str, substitute: Any = None) -> Any:
    try:
        return getattr(import_module(module), name)
    except ImportError, AttributeError:
        library = module.partition(".")[0]

    def refuse(*args: Any, **kwargs: Any) -> None:
        raise ImportError(
            f"swarm_search needs {module}.{name}, which {library} "
            f"{sys.modules[library].__version__} does not have. Upgrade swarm_search, or install "
            f"an earlier {library}."
        )

    # A class, so that it can be called and can also stand in ``isinstance``.
    return substitute or type(name, (), {"__new__": refuse})


def _unchecked(*args: Any, **kwargs: Any) -> type:
    """A constraint that every value meets."""
    return object


BaseSearchCV: Any = GridSearchCV.__base__
_VALIDATION = "sklearn.utils._param_validation"
Interval = private(_VALIDATION, "Interval", _unchecked)
StrOptions = private(_VALIDATION, "StrOptions", _unchecked)
InvalidParameterError = private(_VALIDATION, "InvalidParameterError", ValueError)
validate_parameter_constraints = private(_VALIDATION, "validate_parameter_constraints")
fit_context = private("sklearn.base", "_fit_context", lambda **options: lambda fit: fit)
MultimetricScorer = private("sklearn.metrics._scorer", "_MultimetricScorer")
PassthroughScorer = private("sklearn.metrics._scorer", "_PassthroughScorer")
Scorer = private("sklearn.metrics._scorer", "_Scorer")
apply_scorer = private("sklearn.model_selection._validation", "_score")
report_fit_failures = private(
    "sklearn.model_selection._validation", "_warn_or_raise_about_fit_failures"
)
parameter_columns = private("sklearn.model_selection._search", "_yield_masked_array_for_each_param")
safe_split = private("sklearn.utils.metaestimators", "_safe_split")
ovr_decision_function = private("sklearn.utils.multiclass", "_ovr_decision_function")
check_method_params = private("sklearn.utils.validation", "_check_method_params")
check_sample_weight = private("sklearn.utils.validation", "_check_sample_weight")
num_samples = private("sklearn.utils.validation", "_num_samples")
eval_expr = private("joblib._utils", "eval_expr")


def is_class(kind: type, module: str, *names: str) -> bool:
    """Whether it is one of these very classes. If it is, their module has been imported."""
    return any(kind is getattr(sys.modules.get(module), name, None) for name in names)


def is_model(kind: type, module: str, *stems: str) -> bool:
    """Likewise, for the classifiers and the regressors whose names begin with these."""
    endings = ("", "Classifier", "Regressor")
    return is_class(kind, module, *(stem + ending for stem in stems for ending in endings))


def declared_intervals(estimator: Any, name: str) -> list[Any]:
    """Those that an estimator, or the one inside it that ``name`` is for, allows a parameter."""
    path, _, leaf = name.rpartition("__")
    owner = estimator.get_params().get(path) if path else estimator
    constraints = getattr(owner, "_parameter_constraints", {}).get(leaf, [])
    return [constraint for constraint in constraints if type(constraint) is Interval]


def callback_metadata(routed: Any, params: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """For each hook. scikit-learn routes it from version 1.10, and before passes the weights."""
    weights = params.get("sample_weight")
    unrouted = {} if weights is None else {"sample_weight": weights}
    hooks = ("on_fit_task_begin", "on_fit_task_end")
    return {hook: dict(routed.get("callback", {}).get(hook, unrouted)) for hook in hooks}


def bin_mapper(max_bins: int) -> Any:
    """The transformer with which histogram boosting bins its features."""
    kind = private("sklearn.ensemble._hist_gradient_boosting.binning", "_BinMapper")
    return kind(n_bins=max_bins + 1, random_state=0)


def searches_row_by_row(neighbors: Any) -> bool:
    """Whether a fitted model finds a row's neighbours the same, whatever rows come with it."""
    return getattr(neighbors, "_fit_method", None) in ("kd_tree", "ball_tree")


def with_callers_settings(function: Callable) -> Callable:
    """``function``, to run elsewhere under this thread's configuration and warning filters."""
    filters = private("warnings", "_get_filters", lambda: warnings.filters)()  # of this context
    wrapper = private("sklearn.utils.parallel", "_FuncWrapper")(function)
    return wrapper.with_config_and_warning_filters(get_config(), filters)


def backend_of(parallel: Parallel) -> Any:
    return parallel._backend


def as_batch(parallel: Parallel, function: Callable, *args: Any) -> Any:
    """One call, wrapped as ``Parallel`` wraps what it submits to its backend."""
    backend = backend_of(parallel)
    folders = getattr(getattr(backend, "_workers", None), "_temp_folder_manager", None)

    def own_the_memory_maps() -> None:
        if folders is not None:
            folders.set_current_context(parallel._id)

    batch = private("joblib.parallel", "BatchedCalls")
    return batch([(function, args, {})], backend.get_nested_backend(), own_the_memory_maps)


def worker_environment(backend: Any, n_workers: int) -> dict[str, str]:
    """The variables by which joblib stops its workers from using more threads than cores."""
    return backend._prepare_worker_env(n_workers)


def let_worker_grow(n_bytes: float) -> None:
    """loky replaces a worker that has grown by 300 MB, taking that for a leak."""
    if hasattr(process_executor, "_MAX_MEMORY_LEAK_SIZE"):
        process_executor._MAX_MEMORY_LEAK_SIZE += int(n_bytes)
