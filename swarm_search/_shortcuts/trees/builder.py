"""scikit-learn's own tree builder, called as its estimators call it."""

from functools import cache, partial
from typing import Any

import numpy as np
from scipy import sparse

from swarm_search._compat import private
from swarm_search._shortcuts.trees.records import AT_RANDOM, LARGEST_DRAW, UNLIMITED, Rules

_part = cache(partial(private, "sklearn.tree._classes"))


class _FirstDraw:
    """A splitter takes one number from its ``random_state``, and this is it."""

    def __init__(self, number: int) -> None:
        self.randint = lambda *bounds: number


class TreeBuilder:
    def __init__(self, X: Any, y: np.ndarray, n_classes: int) -> None:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        self._is_sparse = sparse.issparse(X)
        self._X, self._y = (
            X.tocsc().sorted_indices() if self._is_sparse else np.asfortranarray(X),
            y[:, None].astype(float),
        )
        has_nan = None if self._is_sparse else np.isnan(X).any(axis=0)
        self._has_nan = has_nan if np.any(has_nan) else None
        # An empty tree takes other arguments in each release, so a small one shows them.
        labels = np.arange(max(n_classes, 1)).repeat(3)
        small = (
            DecisionTreeClassifier(random_state=0)
            if n_classes
            else DecisionTreeRegressor(random_state=0)
        )
        small.fit(sparse.csc_array((len(labels), X.shape[1])), labels)
        kind, arguments, _ = small.tree_.__reduce__()
        self._new_tree = partial(kind, *arguments)
        self._criteria = "CRITERIA_CLF" if n_classes else "CRITERIA_REG"
        self._extent = np.array([n_classes], np.intp) if n_classes else len(y)

    def build(self, criterion: str, rules: Rules, weights: np.ndarray, seed: int) -> Any:
        splitters = _part("SPARSE_SPLITTERS" if self._is_sparse else "DENSE_SPLITTERS")
        splitter = splitters["random" if rules.cuts == AT_RANDOM else "best"](
            _part(self._criteria)[criterion](1, self._extent),
            rules.max_features,
            rules.min_leaf,
            0.0,  # the least weight of a leaf
            _FirstDraw(seed),
            None,  # monotonic constraints
        )
        common = splitter, rules.min_split, rules.min_leaf, 0.0, min(rules.max_depth, LARGEST_DRAW)
        if rules.max_leaves == UNLIMITED:
            builder = _part("DepthFirstTreeBuilder")(*common, rules.least_gain)
        else:
            builder = _part("BestFirstTreeBuilder")(*common, rules.max_leaves, rules.least_gain)
        builder.build(tree := self._new_tree(), self._X, self._y, weights, self._has_nan)
        return tree
