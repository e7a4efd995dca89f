"""What the compiled loops that grow a tree are given."""

from typing import NamedTuple, Self

import numpy as np

SQUARES, GINI, ENTROPY, OTHER = range(4)  # only scikit-learn can grow by the last
# Where a feature is cut: halfway between two values, anywhere, or just above a bin.
HALFWAY, AT_RANDOM, AT_BINS = range(3)
UNLIMITED = 2**31
LANES = 4
LARGEST_DRAW = 2**31 - 1


def _ranked(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's rank, and each rank's value.

    A very common value is spread over several ranks, since additions to one sum wait in line.
    """
    column = np.where(np.isnan(column), np.inf, column)  # so a missing value has the last rank
    values, ranks, counts = np.unique(column, return_inverse=True, return_counts=True)
    lanes = np.where((counts > len(column) / 4) & (values < np.inf), LANES, 1)
    spread = (lanes.cumsum() - lanes)[ranks] + np.arange(len(column)) % lanes[ranks]
    return spread, values.repeat(lanes)


class Table(NamedTuple):
    """A fold's features, one a row."""

    columns: np.ndarray  # float32: the training points, and then the query points
    ranks: np.ndarray  # of each training point's value within the feature
    values: np.ndarray  # of each rank
    n_ranks: np.ndarray  # of each feature

    @classmethod
    def of(cls, train: np.ndarray, queries: np.ndarray) -> Self:
        columns = np.ascontiguousarray(np.vstack([train, queries]).T, dtype=np.float32)
        ranks, distinct = zip(*(_ranked(column[: len(train)]) for column in columns), strict=True)
        values = np.zeros((len(columns), max(map(len, distinct))), np.float32)
        for feature, own in enumerate(distinct):
            values[feature, : len(own)] = own
        return cls(
            columns, np.array(ranks, np.uint32), values, np.array([len(own) for own in distinct])
        )


class Labels(NamedTuple):
    """Each training point adds its ``amount`` to one ``slot`` of its node's sums.

    That is its weight, to its class's slot. For a number, or for two classes coded 0 and 1,
    there is one slot, and it is the weighted target.
    """

    weight: np.ndarray
    amount: np.ndarray
    slot: np.ndarray


class Rules(NamedTuple):
    criterion: int
    cuts: int
    n_slots: int
    max_depth: int
    max_features: int
    max_leaves: int  # unless it is UNLIMITED, the leaf with the most to gain is split first
    min_split: int
    min_leaf: int
    min_weight: float
    least_gain: float  # of a split, as a share of the tree's weight
    penalty: float  # on a leaf's squared value


class Scratch(NamedTuple):
    bins: np.ndarray  # sums by rank; like the next two, all zero between uses
    words: np.ndarray  # a bit for each rank that occurs
    groups: np.ndarray  # a bit for each word that is not zero
    sides: np.ndarray  # the sums of a split's left side, and of the whole node
    order: np.ndarray  # of the features
    constants: np.ndarray  # the features that do not vary on the path to the node
    state: np.ndarray  # of the random generator
    n_log_n: np.ndarray  # for each sum of whole weights; empty unless the criterion is entropy


class Grown(NamedTuple):
    """Several trees, with their nodes numbered in one sequence. A root is its own parent."""

    values: np.ndarray  # of each node: its mean target, or each class's share
    parents: np.ndarray
    depths: np.ndarray
    counts: np.ndarray  # of the training rows
    roots: np.ndarray  # of each tree
    leaves: np.ndarray  # for each tree, the leaf of each query point
