"""Reads scikit-learn's parameters of trees, forests and boosting as rules for growing a tree."""

import math
from functools import cache
from numbers import Integral
from typing import Any

from swarm_search.trees.records import (
    AT_BINS,
    AT_RANDOM,
    ENTROPY,
    GINI,
    HALFWAY,
    SQUARES,
    UNLIMITED,
    Rules,
)

CRITERIA = {
    "squared_error": SQUARES,
    "deprecated": SQUARES,  # gradient boosting's default
    "gini": GINI,
    "entropy": ENTROPY,
    "log_loss": ENTROPY,
}
# Any other parameter, such as one that a later scikit-learn adds, must have its default.
UNDERSTOOD = {
    *("criterion", "splitter", "max_depth", "max_features", "max_leaf_nodes", "class_weight"),
    *("min_samples_split", "min_samples_leaf", "min_impurity_decrease", "random_state"),
    *("n_estimators", "bootstrap", "max_samples", "n_jobs", "learning_rate", "subsample"),
    *("max_iter", "max_bins", "l2_regularization", "early_stopping"),
}
# From scikit-learn's histogram boosting: above so many rows it stops early by default, and a
# leaf needs so much curvature.
MOST_ROWS_UNSTOPPED, LEAST_CURVATURE = 10_000, 1e-3
MOST_LEAVES = 2048  # under a cap on leaves, each split searches them all


@cache
def _defaults(kind: type) -> dict[str, Any]:
    return {name: value for name, value in kind().get_params().items() if name not in UNDERSTOOD}


def is_binned(settings: dict[str, Any]) -> bool:
    return "max_bins" in settings


def size_name(settings: dict[str, Any]) -> str:
    return "max_iter" if is_binned(settings) else "n_estimators"


def is_covered(kind: type, settings: dict[str, Any], n_rows: int) -> bool:
    stopping = settings.get("early_stopping", False)
    return (
        all(settings[name] == value for name, value in _defaults(kind).items())
        and settings.get("criterion", "squared_error") in CRITERIA
        and settings.get("class_weight") != "balanced_subsample"
        and settings.get("n_jobs") != 0
        and (settings["max_leaf_nodes"] or 0) <= MOST_LEAVES
        and (settings.get("max_samples") is None or settings["bootstrap"])
        and not (n_rows > MOST_ROWS_UNSTOPPED if stopping == "auto" else stopping)
    )


def _count(value: float, n_rows: int) -> int:
    return int(value) if isinstance(value, Integral) else math.ceil(value * n_rows)


def _n_tried(settings: dict[str, Any], n_features: int) -> int:
    value = settings["max_features"]
    if value is None or isinstance(value, Integral):
        return int(value or n_features)
    if isinstance(value, str):
        return max(1, int(getattr(math, value)(n_features)))  # "sqrt" or "log2"
    return max(1, (math.ceil if is_binned(settings) else int)(value * n_features))


def rules_of(settings: dict[str, Any], n_rows: int, n_features: int, n_classes: int) -> Rules:
    criterion, binned = CRITERIA[settings.get("criterion", "squared_error")], is_binned(settings)
    min_leaf = _count(settings["min_samples_leaf"], n_rows)
    cuts = AT_RANDOM if settings.get("splitter") == "random" else HALFWAY
    return Rules(
        criterion=criterion,
        cuts=AT_BINS if binned else cuts,
        n_slots=1 if criterion == SQUARES or n_classes == 2 else n_classes,
        max_depth=int(settings["max_depth"] or UNLIMITED),
        max_features=_n_tried(settings, n_features),
        max_leaves=int(settings["max_leaf_nodes"] or UNLIMITED),
        min_split=max(_count(settings.get("min_samples_split", 2), n_rows), 2 * min_leaf),
        min_leaf=min_leaf,
        min_weight=LEAST_CURVATURE if binned else 0.0,
        # Other trees make even a split that gains nothing, whatever rounding makes of it.
        least_gain=0.0 if binned else float(settings["min_impurity_decrease"] or -math.inf),
        penalty=float(settings.get("l2_regularization", 0)),
    )
