"""Scores scikit-learn's trees, forests and gradient boosting with compiled trees."""

from copy import deepcopy
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import check_random_state, compute_sample_weight

from swarm_search._private import _num_samples, bin_mapper, is_class
from swarm_search.evaluation.engine_inputs import (
    Targets,
    dense_features,
    row_weights,
    valid_settings,
)
from swarm_search.evaluation.job import Job
from swarm_search.evaluation.records import FoldData, Request
from swarm_search.evaluation.specialist import Outlook, Specialist, kept, pays_for_numba
from swarm_search.evaluation.stand_ins import OddsClassifier, Regressor, ShareClassifier
from swarm_search.trees.records import Table
from swarm_search.trees.settings import is_binned, is_covered, rules_of, size_name

if TYPE_CHECKING:
    from swarm_search.trees.ensembles import Ensemble

# Each estimator's module, the start of its name, and its counterpart in ``ensembles``.
FAMILIES = [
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
EXACT_SUMS = 2.0**50


def _counterpart(kind: type) -> str:
    for module, stem, counterpart in FAMILIES:
        if is_class(kind, module, stem + "Classifier", stem + "Regressor"):
            return counterpart
    return ""


class _Fold:
    """What all fits on a fold share. Raises for data that is left to the estimator."""

    def __init__(self, data: FoldData, estimator: Any, max_bins: int | None, job: Job) -> None:
        self.targets = targets = Targets(data, is_classifier(estimator))
        family, (n_rows, n_features) = _counterpart(type(estimator)), np.shape(data.X_fit)
        if n_rows * max(n_features, targets.n_classes) > (BINNED_CELLS if max_bins else MAX_CELLS):
            raise ValueError
        if _strays_too_far(family, targets, job):
            raise ValueError
        dtypes = map(str, getattr(data.X_fit, "dtypes", ()))
        if any(name.lower().startswith(("categor", "enum")) for name in dtypes):
            raise ValueError
        X, queries = dense_features(data, np.float64 if max_bins else np.float32)
        if max_bins:
            X, queries = map(bin_mapper(max_bins).fit(X).transform, (X, queries))
        self.table = Table.of(X, queries)
        self.n_bytes = sum(array.nbytes for array in self.table) + targets.n_bytes
        self.family = getattr(import_module("swarm_search.trees.ensembles"), family)


def _strays_too_far(family: str, targets: Targets, job: Job) -> bool:
    """Deep regression trees have many tied splits, which scikit-learn settles by rounding.

    Unless sums of the targets are exact, the engine's are then like those of another seed. That
    is too rough for one tree. A swarm gathers many forests within that noise of each other, and
    confirming one after another would use up the gain.
    """
    y = targets.coded.astype(float)
    if family.endswith("Boosting") or (not (y % 1).any() and y @ y < EXACT_SUMS):
        return False
    return not (job.is_whole_grid and family == "Forest")


class TreeEngine(Specialist):
    def covers(self, kind: type) -> bool:
        return bool(_counterpart(kind))

    def pays(self, job: Job, outlook: Outlook) -> bool:
        settings = outlook.estimator.get_params() | outlook.params
        size = settings.get(size_name(settings), 1)
        if not isinstance(size, int | np.integer):
            return False
        one_fit = (size + 2) * (PER_TREE + PER_ROW * _num_samples(job.X))
        # The estimator fits the winner in any case, and often a close second.
        return pays_for_numba((outlook.n_candidates - 2.5) * job.n_splits * one_fit)

    def suits_threads(self, job: Job, estimator: Any) -> bool:
        # Histogram boosting starts threads of its own, which joblib limits only in processes.
        return _num_samples(job.X) >= ROWS_FOR_THREADS and not is_binned(estimator.get_params())

    def warm_up(self) -> None:
        from swarm_search.trees.ensembles import Boosting

        settings = {"max_depth": 1, "max_features": 1, "max_leaf_nodes": 2, "min_samples_leaf": 1}
        settings |= {"min_impurity_decrease": 0, "learning_rate": 1, "subsample": 0}
        rules, rng = rules_of(settings, 2, 2, 0), np.random.RandomState(0)
        boosting = Boosting(np.arange(2.0), 0, None, rules, settings, rng)
        list(boosting.extend(Table.of(np.eye(2), np.eye(2)), 1))

    def fit(self, request: Request, job: Job) -> tuple[Any, FoldData] | None:
        estimator, kind = request.estimator, type(request.estimator)
        if (settings := valid_settings(request)) is None:
            return None
        if not is_covered(kind, settings, _num_samples(job.X)):
            return None
        bins = settings.get("max_bins")
        fold = kept(request, job, (kind, bins), lambda data: _Fold(data, estimator, bins, job))
        if fold is None:
            return None
        outputs = self._outputs(request, job, settings, fold)
        model: Any = Regressor()
        if fold.targets.n_classes:
            stand_in = OddsClassifier if "learning_rate" in settings else ShareClassifier
            model = stand_in(fold.targets.classes)
        return model, fold.targets.beside(outputs)

    def _outputs(
        self, request: Request, job: Job, settings: dict[str, Any], fold: _Fold
    ) -> np.ndarray:
        """A smaller ensemble with the same settings is the start of this one, so it is kept."""
        name = size_name(settings)
        key: Any = None
        size, seed = settings.get(name, 1), settings["random_state"]
        if name in request.params and request.data_key is not None and not hasattr(seed, "seed"):
            key = (
                "ensemble",
                request.data_key,
                type(request.estimator),
                repr(settings | {name: 0}),
            )
        ensemble = job.cache.take(key)
        if ensemble is None or ensemble.size > size:
            ensemble = self._start(request, settings, fold)
        with np.errstate(all="ignore"):
            for _ in ensemble.extend(fold.table, size):
                if job.cancelled:
                    raise KeyboardInterrupt
        outputs = ensemble.outputs()
        job.cache.put(key, ensemble, ensemble.n_bytes)
        return outputs

    @staticmethod
    def _start(request: Request, settings: dict[str, Any], fold: _Fold) -> "Ensemble":
        kind, targets = type(request.estimator), fold.targets
        n_features, n_rows = fold.table.ranks.shape
        weights = row_weights(request, n_rows)
        if (class_weight := settings.get("class_weight")) is not None:
            if weights is not None:
                raise ValueError
            weights = compute_sample_weight(class_weight, targets.y_train)
        if weights is not None and (is_binned(settings) or not weights.min() > 0):
            raise ValueError
        if weights is not None and _counterpart(kind) == "SingleTree" and (weights % 1).any():
            raise ValueError  # as in ``_strays_too_far``
        if kind.__name__.startswith("ExtraTrees"):
            settings = settings | {"splitter": "random"}
        if n_rows < ROWS_FOR_THREADS or "n_jobs" not in settings:
            settings = settings | {"n_jobs": 1}
        rules = rules_of(settings, n_rows, n_features, targets.n_classes)
        # Without a seed this is NumPy's global generator, which the estimator would draw on too.
        rng = check_random_state(deepcopy(settings["random_state"]))
        return fold.family(targets.coded, targets.n_classes, weights, rules, settings, rng)
