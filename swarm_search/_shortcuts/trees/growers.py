"""Two ways to grow a forest's trees on a fold: by compiled loops, or by scikit-learn's builder."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from swarm_search._cache import bytes_in
from swarm_search._shortcuts.inputs import Targets, as_dense
from swarm_search._shortcuts.trees.builder import TreeBuilder
from swarm_search._shortcuts.trees.records import (
    Grown,
    Labels,
    Rules,
    Table,
)


class CompiledGrower:
    def __init__(self, parts: list[Any], targets: Targets) -> None:
        self._table, self._targets = Table.of(*as_dense(parts)), targets
        self.n_bytes = sum(array.nbytes for array in self._table)

    def grow(self, criterion: str, rules: Rules, weights: np.ndarray, seeds: np.ndarray) -> Grown:
        """A tree for each row of ``weights``, with that seed for its splits."""
        from swarm_search._shortcuts.trees.compiled_split import AMOUNTS, COUNT, WEIGHT
        from swarm_search._shortcuts.trees.compiled_tree import grow_forest

        y, ones = self._targets.coded, np.ones(weights.shape[1])
        amounts, slots = (y, 0 * ones) if rules.n_slots == 1 else (ones, y)
        labels = Labels(ones, amounts.astype(float), slots.astype(np.uint32))
        sums, shape, roots, leaves = grow_forest(self._table, labels, rules, weights, seeds)
        totals, amounts = sums[:, WEIGHT, None], sums[:, AMOUNTS:]
        if self._targets.n_classes == 2:
            amounts = np.hstack([totals - amounts, amounts])
        return Grown(amounts / totals, shape[0], shape[1], sums[:, COUNT], roots, leaves)


class ExactGrower:
    """The same trees as the estimator's, without its checks of the same data for each."""

    def __init__(self, parts: list[Any], targets: Targets) -> None:
        X, queries = parts[0], parts[1:]
        self._queries = sparse.vstack(queries, "csr") if sparse.issparse(X) else np.vstack(queries)
        self._builder = TreeBuilder(X, targets.coded, targets.n_classes)
        self.n_bytes = bytes_in(parts)

    def grow(self, criterion: str, rules: Rules, weights: np.ndarray, seeds: np.ndarray) -> Grown:
        build = partial(self._builder.build, criterion, rules)
        trees = list(map(build, weights, seeds.tolist(), strict=True))
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        parents, offsets = np.arange(sum(sizes)), roots.repeat(sizes)
        for side in ("children_left", "children_right"):
            children = np.concatenate([getattr(tree, side) for tree in trees])
            inner = np.flatnonzero(children > 0)
            parents[(children + offsets)[inner]] = inner
        return Grown(
            np.concatenate([tree.value[:, 0] for tree in trees]),
            parents,
            np.concatenate([tree.compute_node_depths() for tree in trees]) - 1,
            np.concatenate([tree.n_node_samples for tree in trees]),
            roots,
            np.array([tree.apply(self._queries) for tree in trees]) + roots[:, None],
        )
