"""What is safe in threads, and how many threads of its own an estimator may start."""

from numbers import Integral
from typing import Any

from swarm_search._compat import is_class, is_model
from swarm_search._evaluation.layers import Layers

# Any other step may keep state in its process, as liblinear does its random generator.
_SAFE = {
    "sklearn.preprocessing": (
        *("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "Normalizer"),
        *("OneHotEncoder", "OrdinalEncoder", "PolynomialFeatures"),
    ),
    "sklearn.impute": ("SimpleImputer",),
    "sklearn.compose": ("ColumnTransformer",),
    "sklearn.pipeline": ("Pipeline",),
}


def _is_safe(step: Any) -> bool:
    if not hasattr(step, "get_params"):  # such as "passthrough"
        return True
    parts = [step, *(each for each in step.get_params().values() if hasattr(each, "fit"))]
    return all(
        any(is_class(type(part), module, *_SAFE[module]) for module in _SAFE) for part in parts
    )


def are_safe_in_threads(layers: Layers) -> bool:
    return not any(layer.is_tuned for layer in layers.all) and all(
        _is_safe(step) for layer in layers.all for _, step in layer.steps
    )


def thread_limit(estimator: Any, params: dict[str, Any], most: int | None) -> dict[str, int]:
    """joblib limits OpenMP and BLAS in its workers, but these estimators count the cores."""
    kind, name, default = type(estimator), "n_jobs", 1
    if most is None:
        return {}
    if is_model(kind, "catboost", "CatBoost"):
        name, default = "thread_count", -1
    elif is_model(kind, "lightgbm", "LGBM"):
        default = -1
    elif not (
        is_model(kind, "xgboost", "XGB", "XGBRF")
        or is_model(kind, "sklearn.ensemble", "RandomForest", "ExtraTrees")
    ):
        return {}
    asked = (estimator.get_params(deep=False) | params).get(name)
    asked = default if asked is None else asked
    return {name: most} if isinstance(asked, Integral) and not 0 <= int(asked) <= most else {}
