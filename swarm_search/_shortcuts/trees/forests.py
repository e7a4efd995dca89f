"""Scores decision trees and forests, and grows each tree once for all the trials that have it."""

import math
import platform
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from scipy import sparse
from sklearn.base import is_classifier

from swarm_search._cache import bytes_in
from swarm_search._compat import is_model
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
from swarm_search._shortcuts.inputs import MOST_CELLS, MOST_FEATURES, Targets, features
from swarm_search._shortcuts.stand_ins import Regressor, ShareClassifier
from swarm_search._shortcuts.trees import settings as parameters
from swarm_search._shortcuts.trees.draws import Draws
from swarm_search._shortcuts.trees.growers import CompiledGrower, ExactGrower
from swarm_search._shortcuts.trees.records import AT_RANDOM, OTHER, UNLIMITED, Rules
from swarm_search._shortcuts.trees.settings import rules_of, size_of
from swarm_search._shortcuts.trees.sharing import cut_back, regrown

# Elsewhere scikit-learn's compiler fuses operations, and so rounds in another way.
ROUNDS_ALIKE = platform.machine() in ("x86_64", "AMD64")
CELLS_IN_A_BATCH = 100_000  # of trees by rows: few calls, little memory, and Ctrl-C is heard


class _Fold:
    def __init__(self, data: FoldData, estimator: Any) -> None:
        self.targets = Targets(data, is_classifier(estimator))
        self.parts = features(data, estimator, np.float32, allow_nan=True)
        self.n_rows, self.n_features = self.parts[0].shape
        self.has_nan = not sparse.issparse(self.parts[0]) and np.isnan(self.parts[0]).any()
        self.n_bytes = bytes_in(self.parts) + self.targets.n_bytes


class Forests(Shortcut):
    name = "trees and forests"
    is_ensemble = True
    known = parameters.KNOWN | {"categorical_features": (None,)}
    fit_params = frozenset({"sample_weight"})
    sizes, shared = frozenset({"n_estimators"}), frozenset({"max_depth", "min_samples_split"})
    code, needs_code = TREE_CODE, False

    def covers(self, kind: type) -> bool:
        return is_model(kind, "sklearn.tree", "DecisionTree") or is_model(
            kind, "sklearn.ensemble", "RandomForest", "ExtraTrees"
        )

    def pays(self, workload: Workload) -> bool:
        return workload.n_trials > 1

    def seconds_a_fit(self, workload: Workload) -> float:
        return parameters.seconds_a_fit(workload)

    def most_threads(self, workload: Workload) -> float:
        is_slight = "n_estimators" not in workload.settings and workload.n_rows < 3000
        return 1 if is_slight else math.inf

    def accept(self, estimator: Any, settings: Settings) -> None:
        super().accept(estimator, settings)
        parameters.check_together(settings)

    def fit(self, family: list[Settings], context: FoldContext) -> Predict:
        estimator, settings = context.estimator, family[0]
        name = (self.name, is_classifier(estimator))
        fold = context.prepared(name, lambda data: _Fold(data, estimator))
        targets, is_extra = fold.targets, type(estimator).__name__.startswith("ExtraTrees")
        if (
            settings["criterion"] == "poisson"
            and not targets.coded.min() >= 0 < targets.coded.max()
        ):
            raise Unsupported("the targets do not suit the Poisson criterion")

        def rules(each: Settings) -> Rules:
            each = each | {"splitter": "random"} if is_extra else each
            return rules_of(each, fold.n_rows, fold.n_features, targets.n_classes)

        sizes: dict[Rules, set[int]] = {}
        for each in family:
            sizes.setdefault(rules(each), set()).add(size_of(each))
        first, draws = next(iter(sizes)), Draws(settings, targets, context.fit_params)
        # One tree differs too much from seed to seed for a check to mean anything.
        may_differ = "n_estimators" in settings and not context.policy.objection(
            Kind.LIKE_ANOTHER_SEED, context.is_seeded
        )
        is_exact = ROUNDS_ALIKE and first.max_leaves == UNLIMITED and draws.sum_exactly()
        # A seeded swarm's course must not depend on whether the code is at hand.
        scouts = may_differ and context.is_seeded and not is_exact
        compiles = (is_exact or may_differ) and (context.is_compiled or scouts)
        compiles = compiles and _suits_loops(fold, first)
        if compiles:
            context.is_compiled = True
            context.load_compiled(self.code)
        kind = CompiledGrower if compiles else ExactGrower
        grower = context.prepared((*name, compiles), lambda _: kind(fold.parts, targets))
        cuts_back = (
            may_differ
            and not context.is_seeded
            and len(sizes) > 1
            and first.max_leaves == UNLIMITED
        )
        grow = partial(
            cut_back if cuts_back else regrown, partial(grower.grow, settings["criterion"])
        )
        outputs = _averages(grow, sizes, draws, fold, settings.get("n_jobs"), context)
        model = ShareClassifier(targets.classes) if targets.n_classes else Regressor()
        closeness = (
            Kind.LIKE_ANOTHER_SEED if cuts_back or (compiles and not is_exact) else Kind.EXACT
        )
        return lambda each: Prediction(
            model, outputs[rules(each), size_of(each)], targets, closeness
        )


def _suits_loops(fold: _Fold, rules: Rules) -> bool:
    """Each feature is ranked beforehand, however few of them a tree tries."""
    n_cells = fold.n_rows * max(fold.n_features, fold.targets.n_classes)
    is_small = fold.n_features <= MOST_FEATURES and n_cells <= MOST_CELLS
    return is_small and rules.criterion != OTHER and not (fold.has_nan and rules.cuts == AT_RANDOM)


def _averages(
    grow: Any,
    sizes: dict[Rules, set[int]],
    draws: Draws,
    fold: _Fold,
    n_jobs: int | None,
    context: FoldContext,
) -> dict[tuple[Rules, int], np.ndarray]:
    """The mean prediction of the first trees, for each of the rules and each of their sizes."""
    n_trees, n_threads = max(map(max, sizes.values())), effective_n_jobs(n_jobs or 1)
    n_outputs = sum(part.shape[0] for part in fold.parts[1:]) * max(fold.targets.n_classes, 1)
    step = max(
        1,
        min(
            CELLS_IN_A_BATCH // max(fold.n_rows, n_outputs * len(sizes) // 8),
            math.ceil(n_trees / n_threads),
        ),
    )

    def batch(start: int, weights: np.ndarray, seeds: np.ndarray) -> dict[Rules, np.ndarray]:
        wanted = {rules: max(own) - start for rules, own in sizes.items() if max(own) > start}
        return grow(wanted, weights, seeds)

    def batches() -> Iterator[tuple[int, dict[Rules, np.ndarray]]]:
        with ThreadPoolExecutor(n_threads) as threads:
            for first in range(0, n_trees, step * n_threads):
                context.stop_if_cancelled()
                starts = range(first, min(first + step * n_threads, n_trees), step)
                drawn = zip(*(draws.next(min(step, n_trees - at)) for at in starts), strict=True)
                apply = threads.map if len(starts) > 1 else map
                yield from zip(starts, apply(batch, starts, *drawn), strict=True)

    sums: dict[Rules, Any] = dict.fromkeys(sizes, 0.0)
    averages = {}
    for start, predictions in batches():
        for rules, own in predictions.items():
            own[0] += sums[rules]
            totals = np.add.accumulate(own, out=own)  # one after another, as the estimator adds
            sums[rules] = totals[-1].copy()
            for size in sizes[rules].intersection(range(start + 1, start + 1 + len(own))):
                averages[rules, size] = totals[size - start - 1] / size
    return averages
