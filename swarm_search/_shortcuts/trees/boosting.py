"""Scores scikit-learn's gradient boosting with compiled trees, as another seed would."""

import math
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from swarm_search._compat import bin_mapper, is_model
from swarm_search._loading import TREE_CODE
from swarm_search._records import FoldData, Kind, Unsupported
from swarm_search._shortcuts.base import (
    FoldContext,
    Predict,
    Prediction,
    Settings,
    Shortcut,
    Workload,
)
from swarm_search._shortcuts.inputs import (
    MOST_CELLS,
    MOST_FEATURES,
    Targets,
    as_dense,
    features,
    row_weights,
)
from swarm_search._shortcuts.stand_ins import OddsClassifier, Regressor
from swarm_search._shortcuts.trees import settings as parameters
from swarm_search._shortcuts.trees.records import Table
from swarm_search._shortcuts.trees.settings import is_binned, rules_of, size_of

ROWS_FOR_THREADS = 5000  # with fewer, too much of a fit holds the GIL
# Of rows by features, and of rows by classes. On more, scikit-learn's histograms are as quick.
BINNED_CELLS = 60_000


class _Fold:
    def __init__(self, data: FoldData, estimator: Any, max_bins: int | None) -> None:
        self.targets = targets = Targets(data, is_classifier(estimator))
        n_rows, n_features = np.shape(data.X_fit)
        n_cells = n_rows * max(n_features, targets.n_classes)
        if n_features > MOST_FEATURES or n_cells > (BINNED_CELLS if max_bins else MOST_CELLS):
            raise Unsupported("scikit-learn is as quick on a table so large")
        X, queries = as_dense(features(data, estimator, np.float64 if max_bins else np.float32))
        if max_bins:
            X, queries = map(bin_mapper(max_bins).fit(X).transform, (X, queries))
        self.table = Table.of(X, queries)
        self.n_bytes = sum(array.nbytes for array in self.table) + targets.n_bytes


class CompiledBoosting(Shortcut):
    name = "compiled boosting"
    is_ensemble = True
    known = parameters.KNOWN | {
        "class_weight": (None,),
        "criterion": ("deprecated", "squared_error"),
    }
    fit_params = frozenset({"sample_weight"})
    sizes = frozenset({"n_estimators", "max_iter"})
    code = TREE_CODE

    def covers(self, kind: type) -> bool:
        return is_model(kind, "sklearn.ensemble", "GradientBoosting", "HistGradientBoosting")

    def best_kind(self, kind: type) -> Kind:
        """Equally good splits are common, and scikit-learn's choice rests on how its sums round."""
        return Kind.LIKE_ANOTHER_SEED

    def is_seeded(self, settings: Settings) -> bool:
        # Histogram boosting leaves nothing to chance, unless it samples features.
        never_draws = is_binned(settings) and settings["max_features"] == 1
        return never_draws or settings["random_state"] is not None

    def seconds_a_fit(self, workload: Workload) -> float:
        return parameters.seconds_a_fit(workload)

    def most_threads(self, workload: Workload) -> float:
        # Histogram boosting starts threads of its own, which joblib limits only in processes.
        is_fit = workload.n_rows >= ROWS_FOR_THREADS and not is_binned(workload.settings)
        return math.inf if is_fit else 0

    def accept(self, estimator: Any, settings: Settings) -> None:
        super().accept(estimator, settings)
        parameters.check_together(settings)

    @np.errstate(all="ignore")
    def fit(self, family: list[Settings], context: FoldContext) -> Predict:
        estimator, settings, bins = context.estimator, family[0], family[0].get("max_bins")
        name = (self.name, type(estimator), bins)
        fold = context.prepared(name, lambda data: _Fold(data, estimator, bins))
        targets, (n_features, n_rows) = fold.targets, fold.table.ranks.shape
        if (weights := row_weights(context.fit_params, n_rows)) is not None and bins:
            raise Unsupported("it cannot do weights; leave out sample_weight")
        context.load_compiled(self.code)
        from swarm_search._shortcuts.trees.stages import Boosting, HistogramBoosting

        rules = rules_of(settings, n_rows, n_features, targets.n_classes)
        # Without a seed this is NumPy's global generator, which the estimator would draw on too.
        rng = check_random_state(deepcopy(settings["random_state"]))
        kind, outputs = HistogramBoosting if bins else Boosting, {}
        stages = kind(targets.coded, targets.n_classes, weights, rules, settings, rng)
        for size in sorted(map(size_of, family)):
            for _ in stages.extend(fold.table, size):
                context.stop_if_cancelled()
            outputs[size] = stages.outputs()
        model = OddsClassifier(targets.classes) if targets.n_classes else Regressor()
        return lambda each: Prediction(
            model, outputs[size_of(each)], targets, Kind.LIKE_ANOTHER_SEED
        )
