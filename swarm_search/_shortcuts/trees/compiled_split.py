"""Finds the best split of a tree's node without sorting.

Each value is known by its rank within its feature. A node's rows are summed by rank, and a
bitmap of the ranks that occur, with a second bitmap over its words, gives them in order.
"""

import math
from functools import partial

import numpy as np

from swarm_search._jit import lean, trailing_zeros
from swarm_search._shortcuts.trees.records import (
    AT_BINS,
    AT_RANDOM,
    GINI,
    LARGEST_DRAW,
    SQUARES,
    Labels,
    Rules,
    Scratch,
    Table,
)

# No fastmath: scikit-learn breaks ties between splits by rounding, so the sums must be its sums.
inlined = partial(lean, forceinline=True)
u64 = np.uint64
# The columns of a row of sums: rows, their weight, and from there on an amount for each slot.
COUNT, WEIGHT, AMOUNTS = 0, 1, 2
Node = tuple[float, float, float]  # the first three of them
LEFT, WHOLE = 0, 1
TO_RIGHT, TO_LEFT, LARGER = 0, 1, 2  # the side to which missing values go
SAME_VALUE = np.float32(1e-7)


@inlined
def _draw(state: np.ndarray) -> int:
    """Marsaglia's 32-bit xorshift, the generator of scikit-learn's trees."""
    x = max(state[0], 1)
    x = (x ^ x << 13) & 0xFFFFFFFF
    x ^= x >> 17
    state[0] = (x ^ x << 5) & 0xFFFFFFFF
    return state[0] & LARGEST_DRAW


@inlined
def _term(amount: float, weight: float, criterion: int) -> float:
    """One class's part in a node's purity."""
    if criterion == GINI:
        return amount * amount
    share = amount / weight
    return share * (math.log(share) / math.log(2.0)) if amount > 0 else 0.0


@inlined
def _weighed(terms: float, weight: float, criterion: int) -> float:
    return weight * (terms / (weight * weight) - 1.0 if criterion == GINI else terms)


@inlined
def _simple_merit(weight: float, amount: float, rules: Rules) -> float:
    """With one slot, for a target or for the second of two classes."""
    kind = rules.criterion
    if kind == SQUARES:
        return amount * amount / (weight + rules.penalty)
    return _weighed(
        _term(weight - amount, weight, kind) + _term(amount, weight, kind), weight, kind
    )


@inlined
def merit(sums: np.ndarray, at: int, rules: Rules) -> float:
    """A node's weight times its purity, give or take what no split can change."""
    if rules.n_slots == 1:
        return _simple_merit(sums[at, WEIGHT], sums[at, AMOUNTS], rules)
    terms = 0.0
    for k in range(AMOUNTS, sums.shape[1]):
        terms += _term(sums[at, k], sums[at, WEIGHT], rules.criterion)
    return _weighed(terms, sums[at, WEIGHT], rules.criterion)


@inlined
def _split_merit(
    count: float, weight: float, amount: float, node: Node, sides: np.ndarray, rules: Rules
) -> float:
    """From the left side's sums. With several slots, its amounts are in ``sides[LEFT]``."""
    other = node[WEIGHT] - weight
    if min(count, node[COUNT] - count) < rules.min_leaf or min(weight, other) < rules.min_weight:
        return -np.inf
    if rules.n_slots == 1:
        right = _simple_merit(other, node[AMOUNTS] - amount, rules)
        return right + _simple_merit(weight, amount, rules)
    left = right = 0.0
    for k in range(AMOUNTS, sides.shape[1]):
        left += _term(sides[LEFT, k], weight, rules.criterion)
        right += _term(sides[WHOLE, k] - sides[LEFT, k], other, rules.criterion)
    return _weighed(right, other, rules.criterion) + _weighed(left, weight, rules.criterion)


@inlined
def _surely_below(
    best: float, weight: float, amount: float, node: Node, rules: Rules, scratch: Scratch
) -> bool:
    """Most cuts by entropy can be ruled out from a table, which spares their logarithms."""
    terms, sides = scratch.n_log_n, scratch.sides
    if not len(terms):
        return False
    other, rest = node[WEIGHT] - weight, node[AMOUNTS] - amount
    rough = -terms[u64(weight)] - terms[u64(other)]
    if rules.n_slots == 1:
        rough += terms[u64(amount)] + terms[u64(weight - amount)]
        rough += terms[u64(rest)] + terms[u64(other - rest)]
    else:
        for k in range(AMOUNTS, sides.shape[1]):
            rough += terms[u64(sides[LEFT, k])] + terms[u64(sides[WHOLE, k] - sides[LEFT, k])]
    return rough < best - 1e-9 * node[WEIGHT]


@inlined
def _sum_by_rank(
    table: Table, labels: Labels, scratch: Scratch, rows: np.ndarray, feature: int
) -> None:
    ranks, n_ranks = table.ranks[feature], table.n_ranks[feature]
    bins, words, groups = scratch.bins, scratch.words, scratch.groups
    is_sparse = 2 * len(rows) < n_ranks
    for row in rows:
        rank = u64(ranks[row])
        bins[rank, COUNT] += 1
        bins[rank, WEIGHT] += labels.weight[row]
        bins[rank, u64(AMOUNTS) + labels.slot[row]] += labels.amount[row]
        if is_sparse:
            words[rank >> u64(6)] |= u64(1) << (rank & u64(63))
            groups[rank >> u64(12)] |= u64(1) << (rank >> u64(6) & u64(63))
    for first in range(0, 0 if is_sparse else n_ranks, 64):
        word = u64(0)
        for bit in range(min(64, n_ranks - first)):
            word |= u64(bins[u64(first + bit), COUNT] > 0) << u64(bit)
        words[u64(first >> 6)] = word
        groups[u64(first >> 12)] |= u64(1) << u64(first >> 6 & 63)


@inlined
def _best_cut(
    table: Table,
    rules: Rules,
    scratch: Scratch,
    node: Node,
    feature: int,
    missing_left: bool,
    best: float,
) -> tuple[float, float, bool]:
    """From the sums by rank: any merit above ``best``, its threshold, and if the feature varies."""
    values = table.values[feature]
    bins, words, groups, sides = scratch.bins, scratch.words, scratch.groups, scratch.sides
    sides[LEFT, :] = count = weight = amount = 0.0
    if missing_left:
        last = table.n_ranks[feature] - 1
        count, weight, amount = bins[last, COUNT], bins[last, WEIGHT], bins[last, AMOUNTS]
        for k in range(AMOUNTS, bins.shape[1]):
            sides[LEFT, k] = bins[last, k]
    below = above = np.float32(0)
    lowest = previous = np.float32(np.inf)
    for g in range((table.n_ranks[feature] >> 12) + 1):
        group, groups[g] = groups[g], 0
        while group:
            w = u64(g) << u64(6) | trailing_zeros(group)
            group &= group - u64(1)
            word, words[w] = words[w], 0
            while word:
                rank = w << u64(6) | trailing_zeros(word)
                word &= word - u64(1)
                value = values[rank]
                if value > previous + SAME_VALUE and not _surely_below(
                    best, weight, amount, node, rules, scratch
                ):
                    found = _split_merit(count, weight, amount, node, sides, rules)
                    if found > best:
                        best, below, above = found, previous, value
                lowest, previous = min(lowest, value), value
                count, weight = count + bins[rank, COUNT], weight + bins[rank, WEIGHT]
                bins[rank, COUNT] = bins[rank, WEIGHT] = 0
                if rules.n_slots == 1:
                    amount, bins[rank, AMOUNTS] = amount + bins[rank, AMOUNTS], 0
                else:
                    for k in range(AMOUNTS, bins.shape[1]):
                        sides[LEFT, k], bins[rank, k] = sides[LEFT, k] + bins[rank, k], 0
    threshold = np.float64(below) if rules.cuts == AT_BINS else (np.float64(below) + above) / 2
    return best, threshold, bool(previous > lowest + SAME_VALUE)


@inlined
def _random_cut(
    table: Table,
    labels: Labels,
    rules: Rules,
    scratch: Scratch,
    rows: np.ndarray,
    node: Node,
    feature: int,
) -> tuple[float, float, bool]:
    """As ``_best_cut``, for one threshold drawn between the least and the greatest value."""
    ranks, column, sides = table.ranks[feature], table.columns[feature], scratch.sides
    least = greatest = ranks[rows[0]]
    for row in rows:
        least, greatest = min(least, ranks[row]), max(greatest, ranks[row])
    low, high = table.values[feature, least], table.values[feature, greatest]
    if high <= low + SAME_VALUE:
        return -np.inf, 0.0, False
    threshold = (np.float64(high) - low) * _draw(scratch.state) / LARGEST_DRAW + low
    threshold = np.float64(low) if threshold == high else threshold
    sides[LEFT, :] = count = weight = amount = 0.0
    for row in rows:
        goes_left = np.float64(np.int32(column[row] <= threshold))
        count, weight = count + goes_left, weight + goes_left * labels.weight[row]
        if rules.n_slots == 1:
            amount += goes_left * labels.amount[row]
        else:
            sides[LEFT, u64(AMOUNTS) + labels.slot[row]] += goes_left * labels.amount[row]
    return _split_merit(count, weight, amount, node, sides, rules), threshold, True


@inlined
def best_split(
    table: Table, labels: Labels, rules: Rules, scratch: Scratch, rows: np.ndarray, n_known: int
) -> tuple[float, int, float, int, int]:
    """The best merit, its feature and threshold, the side for missing values, and how many
    features are now known to be constant.

    ``scratch.sides[WHOLE]`` has the node's sums. Features are drawn as scikit-learn draws them:
    ``order`` starts with the constants that ancestors found, then has those found here, then
    the undrawn features, and from ``end`` on those that were tried.
    """
    order, constants = scratch.order, scratch.constants
    best, best_feature, best_threshold, best_side = -np.inf, -1, 0.0, LARGER
    end, n_drawn, n_redrawn, n_found = len(order), 0, 0, 0
    node = scratch.sides[WHOLE, COUNT], scratch.sides[WHOLE, WEIGHT], scratch.sides[WHOLE, AMOUNTS]
    in_turn = rules.cuts == AT_BINS and rules.max_features >= len(order)
    while end > n_known + n_found and (n_drawn < rules.max_features or end == len(order)):
        at = n_drawn
        if not in_turn:
            at = n_redrawn + _draw(scratch.state) % (end - n_found - n_redrawn)
        n_drawn += 1
        if at < n_known:
            order[at], order[n_redrawn] = order[n_redrawn], order[at]
            n_redrawn += 1
            continue
        at += n_found
        feature = order[at]
        side, varies, last = LARGER, False, table.n_ranks[feature] - 1
        while True:  # again with the missing values on the left, if the node has any
            if rules.cuts == AT_RANDOM:
                cut = _random_cut(table, labels, rules, scratch, rows, node, feature)
            else:
                _sum_by_rank(table, labels, scratch, rows, feature)
                if table.values[feature, last] == np.inf and scratch.bins[last, COUNT]:
                    side = TO_LEFT if side == TO_RIGHT else TO_RIGHT
                cut = _best_cut(table, rules, scratch, node, feature, side == TO_LEFT, best)
            found, threshold, varies = cut
            if found > best:
                best, best_feature, best_threshold, best_side = found, feature, threshold, side
            if side != TO_RIGHT:
                break
        if varies or rules.cuts == AT_BINS:
            end -= 1
            place = end
        else:
            place = n_known + n_found
            n_found += 1
        if not in_turn:
            order[at], order[place] = order[place], feature
    for k in range(n_known):
        order[k] = constants[k]
    for k in range(n_known, n_known + n_found):
        constants[k] = order[k]
    return best, best_feature, best_threshold, best_side, n_known + n_found
