"""Scores scikit-learn's trees, forests and gradient boosting with compiled trees."""

import platform
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_random_state, compute_sample_weight

from swarm_search._compat import bin_mapper, is_class
from swarm_search._records import FoldData, Kind, Unsupported
from swarm_search._shortcuts import base
from swarm_search._shortcuts.base import FoldContext, Prediction, Settings, Shortcut, Workload
from swarm_search._shortcuts.inputs import Targets, dense_features, row_weights
from swarm_search._shortcuts.stand_ins import OddsClassifier, Regressor, ShareClassifier
from swarm_search._shortcuts.trees import settings as parameters
from swarm_search._shortcuts.trees.records import Table
from swarm_search._shortcuts.trees.settings import is_binned, rules_of, size_of

# Each estimator's module, the start of its name, and its counterpart in ``ensembles``.
COUNTERPARTS = [
    ("sklearn.tree", "DecisionTree", "SingleTree"),
    ("sklearn.ensemble", "RandomForest", "Forest"),
    ("sklearn.ensemble", "ExtraTrees", "Forest"),
    ("sklearn.ensemble", "GradientBoosting", "Boosting"),
    ("sklearn.ensemble", "HistGradientBoosting", "HistogramBoosting"),
]
# scikit-learn's rough cost in seconds for a tree, and for each of its rows.
PER_TREE, PER_ROW = 4e-4, 5e-7
# With fewer rows, too much of a fit holds the GIL.
ROWS_FOR_THREADS = 5000
# Of rows by features, and of rows by classes. On more, scikit-learn's histograms are as quick.
MAX_CELLS, BINNED_CELLS = 2**24, 60_000
MAX_FEATURES = 1000  # each is ranked beforehand, however few of them a tree tries
EXACT_SUMS = 2.0**49
# Elsewhere scikit-learn's compiler fuses operations, and so rounds in another way.
ROUNDS_ALIKE = platform.machine() in ("x86_64", "AMD64")


def _counterpart(kind: type) -> str:
    for module, stem, counterpart in COUNTERPARTS:
        if is_class(kind, module, stem + "Classifier", stem + "Regressor"):
            return counterpart
    return ""


class _Fold:
    """What all fits on a fold share."""

    def __init__(self, data: FoldData, estimator: Any, max_bins: int | None) -> None:
        self.targets = targets = Targets(data, is_classifier(estimator))
        n_rows, n_features = np.shape(data.X_fit)
        n_cells = n_rows * max(n_features, targets.n_classes)
        if n_features > MAX_FEATURES or n_cells > (BINNED_CELLS if max_bins else MAX_CELLS):
            raise Unsupported("scikit-learn is as quick on a table so large")
        X, queries = dense_features(data, estimator, np.float64 if max_bins else np.float32)
        if max_bins:
            X, queries = map(bin_mapper(max_bins).fit(X).transform, (X, queries))
        self.table = Table.of(X, queries)
        self.n_bytes = sum(array.nbytes for array in self.table) + targets.n_bytes


def _breaks_ties_alike(settings: Settings, y: np.ndarray, weights: np.ndarray | None) -> bool:
    """Small nodes often have equally good splits, which scikit-learn settles by rounding.

    The compiled trees round alike only where every sum is exact. A bootstrap turns any weights
    into whole counts.
    """
    if weights is None or settings.get("bootstrap"):
        weights = np.ones(len(y))
    return bool(
        ROUNDS_ALIKE
        and settings["max_leaf_nodes"] is None
        and not ((y % 1).any() or (weights % 1).any())
        and max((weights * y) @ y, weights.sum() ** 2) < EXACT_SUMS
    )


class CompiledTrees(Shortcut):
    name = "trees"
    known = parameters.KNOWN
    fit_params = frozenset({"sample_weight"})
    shared = frozenset({"n_estimators", "max_iter"})

    def covers(self, kind: type) -> bool:
        return bool(_counterpart(kind))

    def best_kind(self, kind: type) -> Kind:
        return Kind.LIKE_ANOTHER_SEED if "Boosting" in _counterpart(kind) else Kind.EXACT

    def is_seeded(self, settings: Settings) -> bool:
        # Histogram boosting leaves nothing to chance, unless it samples features.
        never_draws = is_binned(settings) and settings["max_features"] == 1
        return never_draws or settings["random_state"] is not None

    def pays(self, workload: Workload) -> bool:
        if not isinstance(size := size_of(workload.settings), int | np.integer):
            return False
        one_fit = (size + 2) * (PER_TREE + PER_ROW * workload.n_rows)
        return (workload.n_trials - 1.5) * workload.n_splits * one_fit >= base.LOADING

    def suits_threads(self, workload: Workload) -> bool:
        # Histogram boosting starts threads of its own, which joblib limits only in processes.
        return workload.n_rows >= ROWS_FOR_THREADS and not is_binned(workload.settings)

    def accept(self, estimator: Any, settings: Settings) -> None:
        super().accept(estimator, settings)
        parameters.check_together(settings)

    @staticmethod
    def exercise() -> None:
        from swarm_search._shortcuts.trees.ensembles import Boosting

        settings = {"max_depth": 1, "max_features": 1, "max_leaf_nodes": 2, "min_samples_leaf": 1}
        settings |= {"min_impurity_decrease": 0, "learning_rate": 1, "subsample": 0}
        rules, rng = rules_of(settings, 2, 2, 0), np.random.RandomState(0)
        boosting = Boosting(np.arange(2.0), 0, None, rules, settings, rng)
        list(boosting.extend(Table.of(np.eye(2), np.eye(2)), 1))

    @np.errstate(all="ignore")
    def fit(self, family: list[Settings], context: FoldContext) -> Callable[[Settings], Prediction]:
        """A smaller ensemble with the same settings is the start of a larger one."""
        estimator, settings, bins = context.estimator, family[0], family[0].get("max_bins")
        name = (self.name, type(estimator), bins)
        fold = context.prepared(name, lambda data: _Fold(data, estimator, bins))
        targets, weights = fold.targets, self._weights(settings, fold.targets, context)
        kind = self._kind(settings, targets, weights, context)
        context.load_compiled(self.exercise)
        ensemble, outputs = self._start(estimator, settings, fold, weights), {}
        for size in sorted(map(size_of, family)):
            for _ in ensemble.extend(fold.table, size):
                if context.is_cancelled():
                    raise KeyboardInterrupt
            outputs[size] = ensemble.outputs()
        model: Any = Regressor()
        if targets.n_classes:
            model = (OddsClassifier if "loss" in settings else ShareClassifier)(targets.classes)
        return lambda settings: Prediction(model, outputs[size_of(settings)], targets, kind)

    @staticmethod
    def _weights(settings: Settings, targets: Targets, context: FoldContext) -> np.ndarray | None:
        weights = row_weights(context.fit_params, len(targets.coded))
        if (class_weight := settings.get("class_weight")) is not None:
            if weights is not None:
                raise Unsupported("there are both class weights and sample weights")
            weights = compute_sample_weight(class_weight, targets.y_train)
        if weights is not None and (is_binned(settings) or not weights.min() > 0):
            raise Unsupported("it cannot do these weights")
        return weights

    def _kind(
        self, settings: Settings, targets: Targets, weights: np.ndarray | None, context: FoldContext
    ) -> Kind:
        counterpart = _counterpart(type(context.estimator))
        if "Boosting" in counterpart:
            return Kind.LIKE_ANOTHER_SEED
        if _breaks_ties_alike(settings, targets.coded, weights):
            return Kind.EXACT
        context.policy.require(Kind.LIKE_ANOTHER_SEED, context.is_seeded)
        # One tree differs too much from seed to seed. And a swarm gathers so many regression
        # forests within that noise of each other that confirming them would use up the gain.
        if counterpart == "SingleTree" or (context.is_seeded and not targets.n_classes):
            raise Unsupported("it would break ties between splits in another way")
        return Kind.LIKE_ANOTHER_SEED

    @staticmethod
    def _start(estimator: Any, settings: Settings, fold: _Fold, weights: np.ndarray | None) -> Any:
        from swarm_search._shortcuts.trees import ensembles

        targets, (n_features, n_rows) = fold.targets, fold.table.ranks.shape
        if type(estimator).__name__.startswith("ExtraTrees"):
            settings = settings | {"splitter": "random"}
        if n_rows < ROWS_FOR_THREADS or "n_jobs" not in settings:
            settings = settings | {"n_jobs": 1}
        rules = rules_of(settings, n_rows, n_features, targets.n_classes)
        # Without a seed this is NumPy's global generator, which the estimator would draw on too.
        rng = check_random_state(deepcopy(settings["random_state"]))
        kind = getattr(ensembles, _counterpart(type(estimator)))
        return kind(targets.coded, targets.n_classes, weights, rules, settings, rng)
