"""Settings that differ, but give the same model."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

from swarm_search._compat import is_model
from swarm_search._shortcuts.base import Settings, is_valid


def _kernels(settings: Settings) -> Settings:
    unused: dict[str, Settings] = {
        "linear": {"gamma": "auto", "degree": 3, "coef0": 0.0},
        "rbf": {"degree": 3, "coef0": 0.0},
        "sigmoid": {"degree": 3},
    }
    return unused.get(settings["kernel"], {})


def _trees(settings: Settings) -> Settings:
    split, leaf = settings["min_samples_split"], settings["min_samples_leaf"]
    is_idle = isinstance(split, Integral) and isinstance(leaf, Integral) and split <= 2 * leaf
    same: Settings = {"min_samples_split": 2} if is_idle else {}
    return same | ({"criterion": "entropy"} if settings["criterion"] == "log_loss" else {})


def _neighbors(settings: Settings) -> Settings:
    metric, p = settings["metric"], settings["p"]
    if settings["metric_params"] or metric not in ("minkowski", "euclidean", "manhattan"):
        return {}
    if metric != "minkowski":
        return {"metric": metric, "p": 2}
    return {"metric": {1: "manhattan", 2: "euclidean"}[p]} if p in (1, 2) else {}


def _logistic(settings: Settings) -> Settings:
    if (penalty := settings.get("penalty", "deprecated")) is None:
        return {"C": 1.0, "l1_ratio": 0.0}
    return {"l1_ratio": float(penalty == "l1")} if penalty in ("l1", "l2") else {}


def _perceptron(settings: Settings) -> Settings:
    only_for_sgd = {"learning_rate": "constant", "momentum": 0.9, "power_t": 0.5}
    return {} if settings["solver"] == "sgd" else only_for_sgd


def _lightgbm(settings: Settings) -> Settings:
    same: Settings = {}
    share, depth, leaves = settings["subsample"], settings["max_depth"], settings["num_leaves"]
    # Any further parameter could be another name for one of these.
    if settings.keys() - {"verbose", "verbosity"} - _LIGHTGBM or settings["boosting_type"] == "rf":
        return same
    if settings["subsample_freq"] == 0 and isinstance(share, Real) and 0 < float(share) <= 1:
        same["subsample"] = 1.0
    if isinstance(depth, int) and isinstance(leaves, int) and 0 < depth < 17:
        same["num_leaves"] = min(leaves, 2**depth) if leaves <= 2**17 else leaves
    return same


_LIGHTGBM = {
    *("boosting_type", "class_weight", "colsample_bytree", "importance_type", "learning_rate"),
    *("max_depth", "min_child_samples", "min_child_weight", "min_split_gain", "n_estimators"),
    *("n_jobs", "num_leaves", "objective", "random_state", "reg_alpha", "reg_lambda"),
    *("subsample", "subsample_for_bin", "subsample_freq"),
}
# The module and the start of the classes' names.
_RULES: dict[tuple[str, str], Callable[[Settings], Settings]] = {
    ("sklearn.svm", "SVC"): _kernels,
    ("sklearn.svm", "SVR"): _kernels,
    ("sklearn.svm", "NuSVC"): _kernels,
    ("sklearn.svm", "NuSVR"): _kernels,
    ("sklearn.tree", "DecisionTree"): _trees,
    ("sklearn.ensemble", "RandomForest"): _trees,
    ("sklearn.ensemble", "ExtraTrees"): _trees,
    ("sklearn.ensemble", "GradientBoosting"): _trees,
    ("sklearn.neighbors", "KNeighbors"): _neighbors,
    ("sklearn.linear_model", "LogisticRegression"): _logistic,
    ("sklearn.neural_network", "MLP"): _perceptron,
    ("lightgbm", "LGBM"): _lightgbm,
}


def rule_for(kind: type) -> Callable[[Settings], Settings] | None:
    return next((rule for where, rule in _RULES.items() if is_model(kind, *where)), None)


def standard_values(
    estimator: Any, settings: Settings, tuned: set[str], needs_probabilities: bool
) -> Settings:
    """Values for some parameters that give the same model, and that equivalent settings share."""
    kind = type(estimator)
    rule = rule_for(kind)
    if rule is None or not all(is_valid(kind, name, value) for name, value in settings.items()):
        return {}  # an invalid value must fail, even if it would have no effect
    same = {name: value for name, value in rule(settings).items() if name in tuned}
    if settings.get("probability") is True and not needs_probabilities:
        same["probability"] = "deprecated"  # libsvm would make five more fits for them
    return same
