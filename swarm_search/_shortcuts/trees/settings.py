"""Reads scikit-learn's parameters of trees, forests and boosting as rules for growing a tree."""

import math
from numbers import Integral
from typing import Any

from swarm_search._records import Unsupported
from swarm_search._shortcuts.base import ANY, Workload
from swarm_search._shortcuts.trees.records import (
    AT_BINS,
    AT_RANDOM,
    ENTROPY,
    GINI,
    HALFWAY,
    OTHER,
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
    **dict.fromkeys(("absolute_error", "poisson"), OTHER),
}
KNOWN: dict[str, tuple | None] = {
    **dict.fromkeys(("max_depth", "max_features", "max_leaf_nodes", "class_weight"), ANY),
    **dict.fromkeys(("min_samples_split", "min_samples_leaf", "min_impurity_decrease"), ANY),
    **dict.fromkeys(("n_estimators", "bootstrap", "max_samples", "n_jobs", "random_state"), ANY),
    **dict.fromkeys(("learning_rate", "subsample", "max_iter", "max_bins"), ANY),
    "l2_regularization": ANY,
    # These bear only on early stopping, and on other losses.
    **dict.fromkeys(("validation_fraction", "n_iter_no_change", "tol", "alpha"), ANY),
    **dict.fromkeys(("init", "monotonic_cst", "interaction_cst", "quantile"), (None,)),
    **dict.fromkeys(("ccp_alpha", "min_weight_fraction_leaf"), (0,)),
    **dict.fromkeys(("oob_score", "warm_start"), (False, True)),
    "verbose": ANY,
    "criterion": tuple(CRITERIA),
    "splitter": ("best", "random"),
    "loss": ("squared_error", "log_loss"),
    "early_stopping": ("auto", False),
    "scoring": ("loss",),
    "categorical_features": (None, "from_dtype"),  # no column is categorical if it gets here
}
LEAST_CURVATURE = 1e-3  # in a leaf of scikit-learn's histogram boosting
MOST_ROWS_UNSTOPPED = 10_000  # above which it stops early by default
MOST_LEAVES = 2048  # under a cap on leaves, each split searches them all


def is_binned(settings: dict[str, Any]) -> bool:
    return "max_bins" in settings


def size_of(settings: dict[str, Any]) -> int:
    return settings.get("max_iter", settings.get("n_estimators", 1))


def seconds_a_fit(workload: Workload) -> float:
    """By scikit-learn, from its rough cost for a tree and for each of its rows."""
    size = size_of(workload.settings)
    return (size + 2) * (4e-4 + 5e-7 * workload.n_rows) if isinstance(size, Integral) else 0


def check_together(settings: dict[str, Any]) -> None:
    """Decline what ``KNOWN`` cannot say."""
    refused = {
        "oob_score": settings.get("oob_score") and not settings["bootstrap"],
        "n_jobs": settings.get("n_jobs") == 0,
        "max_leaf_nodes": (settings["max_leaf_nodes"] or 0) > MOST_LEAVES,
        "max_samples": settings.get("max_samples") is not None and not settings["bootstrap"],
        "n_iter_no_change": settings.get("n_iter_no_change") and not is_binned(settings),
        **{
            name: isinstance(settings.get(name), Integral) and settings[name] >= UNLIMITED // 2
            for name in ("max_depth", "max_features", "min_samples_leaf", "min_samples_split")
        },
    }
    for name in filter(refused.get, refused):
        raise Unsupported(f"it cannot do {name}={settings[name]!r}; the default would do")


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
    if settings.get("early_stopping") and n_rows > MOST_ROWS_UNSTOPPED:
        raise Unsupported("on so many rows the estimator stops early; set early_stopping=False")
    min_leaf = _count(settings["min_samples_leaf"], n_rows)
    cuts = AT_RANDOM if settings.get("splitter") == "random" else HALFWAY
    return Rules(
        criterion=criterion,
        cuts=AT_BINS if binned else cuts,
        n_slots=1 if criterion in (SQUARES, OTHER) or n_classes == 2 else n_classes,
        max_depth=int(settings["max_depth"] or UNLIMITED),
        max_features=_n_tried(settings, n_features),
        max_leaves=int(settings["max_leaf_nodes"] or UNLIMITED),
        min_split=max(_count(settings.get("min_samples_split", 2), n_rows), 2 * min_leaf),
        min_leaf=min_leaf,
        min_weight=LEAST_CURVATURE if binned else 0.0,
        least_gain=float(settings.get("min_impurity_decrease", 0)),
        penalty=float(settings.get("l2_regularization", 0)),
    )
