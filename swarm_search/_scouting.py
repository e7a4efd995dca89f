"""On a very large table, a first search on a sample of rows finds where to start.

Its scores only steer: a candidate gets no row, and costs no budget, until it has run a full fold.
"""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.multiclass import type_of_target

from swarm_search._records import Fold

SHARE = 1 / 8  # of a fold's training rows
# A smaller sample misleads, and is little quicker; but a kernel's time grows as the rows squared.
FEWEST_ROWS, FEWEST_FOR_A_KERNEL = 8000, 1500
FEWEST_TEST_ROWS = 4000
FEWEST_OF_A_CLASS = 10


class Rows(NamedTuple):
    """What a sample must respect. Each has an entry for every row of the table, or is None."""

    labels: Any
    groups: Any


def sample_of(
    folds: list[Fold], number: int, rows: Rows, has_kernel: bool, seed: int
) -> Fold | None:
    """A part of one fold, numbered after the last; None if that would not pay."""
    fold, rng = folds[number], np.random.default_rng(seed)
    n_train = int(SHARE * len(fold.train))
    if n_train < (FEWEST_FOR_A_KERNEL if has_kernel else FEWEST_ROWS):
        return None
    is_in_time_order = all(each.train.max() < each.test.min() for each in folds)
    train = _some(fold.train, n_train, rows, None if is_in_time_order else rng)
    test = _some(fold.test, max(n_train // 4, FEWEST_TEST_ROWS), rows, rng)
    # A few huge groups, or very many classes, leave little out.
    return Fold(len(folds), train, test) if len(train) <= 2 * n_train else None


def _some(part: np.ndarray, n: int, rows: Rows, rng: np.random.Generator | None) -> np.ndarray:
    """About ``n`` rows, with whole groups and every class. With no ``rng``, the latest."""
    units = part if rows.groups is None else np.asarray(rows.groups)[part]
    _, first, unit_of = np.unique(units, return_index=True, return_inverse=True)
    turns = (rng.permutation(len(first)) if rng else -part[first])[unit_of]
    order = turns.argsort(kind="stable")
    wanted = [order[:n]]
    if rows.labels is not None and type_of_target(rows.labels) in ("binary", "multiclass"):
        labels = np.ravel(rows.labels)[part[order]]
        wanted += [order[labels == each][:FEWEST_OF_A_CLASS] for each in np.unique(labels)]
    return part[np.isin(turns, turns[np.concatenate(wanted)])]
