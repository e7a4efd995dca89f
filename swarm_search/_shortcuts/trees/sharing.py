"""What forests with other limits on depth and on the size of a split have in common.

Each function gives, for each of the ``wanted`` rules, the predictions of that many of the trees.
"""

from collections.abc import Callable

import numpy as np

from swarm_search._shortcuts.trees.records import Grown, Rules

type Grow = Callable[[Rules, np.ndarray, np.ndarray], Grown]


def regrown(
    grow: Grow, wanted: dict[Rules, int], weights: np.ndarray, seeds: np.ndarray
) -> dict[Rules, np.ndarray]:
    """Exact. A tree that never reached a depth is the same under that limit."""
    predictions = {}
    for min_split in {rules.min_split for rules in wanted}:
        reached, trees = np.full(len(seeds), np.inf), np.empty(0)
        for rules in sorted(
            (r for r in wanted if r.min_split == min_split), key=lambda r: -r.max_depth
        ):
            if (new := np.flatnonzero(reached[: wanted[rules]] >= rules.max_depth)).size:
                grown = grow(rules, weights[new], seeds[new])
                if not trees.size:
                    trees = np.empty((len(seeds), grown.leaves.shape[1], grown.values.shape[1]))
                trees[new] = grown.values.take(grown.leaves, axis=0)
                reached[new] = np.maximum.reduceat(grown.depths, grown.roots)
            predictions[rules] = trees[: wanted[rules]].copy()
    return predictions


def cut_back(
    grow: Grow, wanted: dict[Rules, int], weights: np.ndarray, seeds: np.ndarray
) -> dict[Rules, np.ndarray]:
    """Like another seed: a tree that is cut short takes other random numbers from there on."""
    loosest = max(wanted, key=lambda rules: rules.max_depth)
    loosest = loosest._replace(min_split=min(rules.min_split for rules in wanted))
    grown, predictions = grow(loosest, weights, seeds), {}
    nodes = np.arange(len(grown.parents))
    for rules, n_trees in wanted.items():
        is_leaf = (grown.depths >= rules.max_depth) | (grown.counts < rules.min_split)
        ends = np.where(is_leaf.take(grown.parents), grown.parents, nodes)
        for _ in range(int(grown.depths.max()).bit_length()):  # each pass doubles the way up
            ends = ends.take(ends)
        predictions[rules] = grown.values.take(ends.take(grown.leaves[:n_trees]), axis=0)
    return predictions
