"""Grows one decision tree, and sends points down it."""

import numpy as np

from swarm_search._jit import compiled
from swarm_search._shortcuts.trees.compiled_split import (
    AMOUNTS,
    COUNT,
    LARGER,
    TO_LEFT,
    WEIGHT,
    WHOLE,
    best_split,
    inlined,
    merit,
    u64,
)
from swarm_search._shortcuts.trees.records import (
    AT_BINS,
    ENTROPY,
    SQUARES,
    UNLIMITED,
    Labels,
    Rules,
    Scratch,
    Table,
)

# A node has rows[start:end]. Its children are ``child`` and the next; a leaf is its own child.
NODE = np.dtype(
    [(name, np.int64) for name in ("start", "end", "depth", "n_constants", "feature", "child")]
    + [("parent", np.int64), ("missing", np.int64), ("threshold", np.float64), ("gain", np.float64)]
)
EPSILON = float(np.finfo(float).eps)


@inlined
def _goes_left(value: float, threshold: float, missing: int) -> bool:
    return (value <= threshold) | ((value != value) & (missing == TO_LEFT))


@inlined
def _add_up(labels: Labels, rules: Rules, rows: np.ndarray, sums: np.ndarray) -> None:
    sums[WHOLE, :] = weight = amount = 0.0
    for row in rows:
        weight += labels.weight[row]
        if rules.n_slots == 1:
            amount += labels.amount[row]
        else:
            sums[WHOLE, u64(AMOUNTS) + labels.slot[row]] += labels.amount[row]
    sums[WHOLE, COUNT], sums[WHOLE, WEIGHT] = len(rows), weight
    sums[WHOLE, AMOUNTS] += amount


@inlined
def _is_pure(labels: Labels, rules: Rules, rows: np.ndarray, sums: np.ndarray) -> bool:
    weight = sums[WHOLE, WEIGHT]
    if rules.cuts == AT_BINS:
        return False
    if rules.criterion != SQUARES:
        return -merit(sums, WHOLE, rules) <= EPSILON * weight
    squares = 0.0
    for row in rows:
        squares += labels.amount[row] * (labels.amount[row] / labels.weight[row])
    return _impurity(weight, sums[WHOLE, AMOUNTS], squares) <= EPSILON


@inlined
def _impurity(weight: float, amount: float, squares: float) -> float:
    return squares / weight - (amount / weight) ** 2


@inlined
def _gains_enough(
    table: Table,
    labels: Labels,
    rules: Rules,
    rows: np.ndarray,
    split: tuple[float, float, int, float, int],
    total: float,
) -> bool:
    """A gain that is at the limit is worked out as scikit-learn does it, rounding and all."""
    best, gain, feature, threshold, missing = split
    if rules.cuts == AT_BINS or gain == -np.inf:
        return gain > 0
    if rules.criterion != SQUARES:
        return gain / total + 1e-14 >= rules.least_gain
    if gain - rules.least_gain * total > 1e-6 * best:
        return True
    weight = amount = squares = left = left_amount = left_squares = 0.0
    for row in rows:
        w, a = labels.weight[row], labels.amount[row]
        weight, amount, squares = weight + w, amount + a, squares + a * (a / w)
        if _goes_left(table.columns[feature, row], threshold, missing):
            left, left_amount, left_squares = left + w, left_amount + a, left_squares + a * (a / w)
    right = weight - left
    decrease = (
        _impurity(weight, amount, squares)
        - right / weight * _impurity(right, amount - left_amount, squares - left_squares)
        - left / weight * _impurity(left, left_amount, left_squares)
    )
    return weight / total * decrease + EPSILON >= rules.least_gain


@compiled
def _examine(
    table: Table,
    labels: Labels,
    rules: Rules,
    scratch: Scratch,
    rows: np.ndarray,
    nodes: np.ndarray,
    sums: np.ndarray,
    number: int,
    may_split: bool,
) -> None:
    """Sum a leaf's rows, and note its best split, with a gain of -inf if it has none."""
    node = nodes[number]
    own = rows[node.start : node.end]
    node.child, node.feature, node.gain = number, 0, -np.inf
    _add_up(labels, rules, own, scratch.sides)
    for k in range(sums.shape[1]):
        sums[number, k] = scratch.sides[WHOLE, k]
    may_split = may_split and node.depth < rules.max_depth and len(own) >= rules.min_split
    if may_split and not _is_pure(labels, rules, own, scratch.sides):
        best, feature, node.threshold, node.missing, node.n_constants = best_split(
            table, labels, rules, scratch, own, node.n_constants
        )
        gain = best - merit(scratch.sides, WHOLE, rules)
        split = best, gain, feature, node.threshold, node.missing
        if _gains_enough(table, labels, rules, own, split, sums[0, WEIGHT]):
            node.feature, node.gain = feature, gain


@inlined
def _split(table: Table, rows: np.ndarray, nodes: np.ndarray, number: int, child: int) -> None:
    node = nodes[number]
    column, middle = table.columns[node.feature], u64(node.start)
    for k in range(node.start, node.end):
        row = rows[k]
        rows[k], rows[middle] = rows[middle], row
        middle += u64(_goes_left(column[row], node.threshold, node.missing))
    if node.missing == LARGER:
        node.missing = np.int64(2 * np.int64(middle) > node.start + node.end)
    left, right, node.child = nodes[child], nodes[child + 1], child
    left.start, left.end, right.start, right.end = node.start, middle, middle, node.end
    left.parent = right.parent = number
    left.depth = right.depth = node.depth + 1
    left.n_constants = right.n_constants = node.n_constants


@compiled
def _scratch(table: Table, labels: Labels, rules: Rules, seed: int) -> Scratch:
    n_features, n_ranks = table.values.shape
    total, has_table = 0.0, rules.criterion == ENTROPY
    for row in range(len(labels.weight) * has_table):
        total += labels.weight[row]
        has_table &= labels.weight[row] % 1 == 0 and total <= 8 * len(labels.weight)
    n_log_n = np.zeros(int(total) + 1 if has_table else 0)
    for n in range(1, len(n_log_n)):
        n_log_n[n] = n * np.log2(n)
    return Scratch(
        np.zeros((n_ranks, AMOUNTS + rules.n_slots)),
        np.zeros(n_ranks // 64 + 1, np.uint64),
        np.zeros(n_ranks // 4096 + 1, np.uint64),
        np.zeros((2, AMOUNTS + rules.n_slots)),
        np.arange(n_features),
        np.zeros(n_features, np.int64),
        np.full(1, seed),
        n_log_n,
    )


@inlined
def _descend(table: Table, nodes: np.ndarray, first: int, leaves: np.ndarray) -> None:
    """All points go down one level at a time, so that no step waits for the one before."""
    depth = 0
    for number in range(len(nodes)):
        depth = max(depth, nodes[number].depth)
        if nodes[number].child == number:
            nodes[number].threshold, nodes[number].missing = np.inf, TO_LEFT
    for _ in range(depth):
        for point in range(len(leaves)):
            node = nodes[u64(leaves[point])]
            value = table.columns[u64(node.feature), u64(first + point)]
            leaves[point] = node.child + (not _goes_left(value, node.threshold, node.missing))


@compiled
def grow(
    table: Table, labels: Labels, rules: Rules, rows: np.ndarray, seed: int, first: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Grow a tree on ``rows``, which get shuffled.

    Returns the nodes, their sums, and the leaf of each point from ``first`` on.
    """
    capacity = 2 * min(len(rows), rules.max_leaves, 1 << min(rules.max_depth, 32))
    nodes, sums = np.empty(capacity, NODE), np.empty((capacity, AMOUNTS + rules.n_slots))
    scratch, waiting = _scratch(table, labels, rules, seed), np.zeros(capacity, np.int64)
    root = nodes[0]
    root.start, root.end, root.depth, root.n_constants, root.parent = 0, len(rows), 0, 0, 0
    n_nodes, n_waiting, n_examined = np.int64(1), 1, np.int64(0)
    while n_waiting:
        has_room = n_nodes // 2 + 1 < rules.max_leaves
        if rules.max_leaves == UNLIMITED:
            number = waiting[n_waiting - 1]
            _examine(table, labels, rules, scratch, rows, nodes, sums, number, has_room)
        else:
            for number in range(n_examined, n_nodes):
                nodes[number].n_constants = 0
                _examine(table, labels, rules, scratch, rows, nodes, sums, number, has_room)
            n_examined, top = n_nodes, 0
            if not has_room:
                break
            for k in range(n_waiting):
                top = k if nodes[waiting[k]].gain > nodes[waiting[top]].gain else top
            number, waiting[top] = waiting[top], waiting[n_waiting - 1]
        n_waiting -= 1
        if nodes[number].gain > -np.inf:
            _split(table, rows, nodes, number, n_nodes)
            waiting[n_waiting], waiting[n_waiting + 1] = n_nodes + 1, n_nodes
            n_nodes, n_waiting = n_nodes + 2, n_waiting + 2
    leaves = np.zeros(table.columns.shape[1] - first, np.int64)
    _descend(table, nodes[:n_nodes], first, leaves)
    return nodes[:n_nodes], sums[:n_nodes], leaves


@compiled
def grow_forest(
    table: Table, labels: Labels, rules: Rules, weights: np.ndarray, seeds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A tree for each row of ``weights``. The ``labels`` are those of a weight of 1.

    Returns each node's sums, its parent and depth, each tree's root, and the query points' leaves.
    """
    n_trees, n_rows = weights.shape
    all_sums = np.empty((2 * n_rows * n_trees, AMOUNTS + rules.n_slots))
    shape, roots = np.empty((2, len(all_sums)), np.int64), np.empty(n_trees, np.int64)
    all_leaves = np.empty((n_trees, table.columns.shape[1] - n_rows), np.int64)
    rows, amounts, root = np.empty(n_rows + 1, np.uint32), np.empty(n_rows), 0
    for tree in range(n_trees):
        n_drawn = 0
        for row in range(n_rows):
            rows[n_drawn], amounts[row] = row, weights[tree, row] * labels.amount[row]
            n_drawn += weights[tree, row] > 0
        own = Labels(weights[tree], amounts, labels.slot)
        nodes, sums, leaves = grow(table, own, rules, rows[:n_drawn], seeds[tree], n_rows)
        for node in range(len(nodes)):
            shape[0, root + node], shape[1, root + node] = (
                root + nodes[node].parent,
                nodes[node].depth,
            )
            for k in range(sums.shape[1]):
                all_sums[root + node, k] = sums[node, k]
        for point in range(len(leaves)):
            all_leaves[tree, point] = root + leaves[point]
        roots[tree], root = root, root + len(nodes)
    return all_sums[:root], shape[:, :root], roots, all_leaves


@compiled
def select_rows(uniform: np.ndarray, n_wanted: int) -> np.ndarray:
    """Knuth's selection sampling, with one draw for each row."""
    rows, n_taken = np.empty(n_wanted + 1, np.uint32), 0
    for row in range(len(uniform)):
        rows[n_taken] = row
        n_taken += uniform[row] * (len(uniform) - row) < n_wanted - n_taken
    return rows[:n_taken]


def exercise() -> None:
    rules = Rules(SQUARES, AT_BINS, 1, 1, 1, 2, 2, 1, 0.0, 0.0, 0.0)
    table, ones = Table.of(np.eye(2), np.eye(2)), np.ones(2)
    labels = Labels(ones, ones, np.zeros(2, np.uint32))
    grow(table, labels, rules, select_rows(ones / 2, 2), 1, 0)
    grow_forest(table, labels, rules, np.ones((1, 2)), np.ones(1, np.int64))
