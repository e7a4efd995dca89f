"""Whether one fold's score can stand for those of all."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Any

import numpy as np

from swarm_search._records import Fold

LARGE_FOLD = 2000  # test rows, from which a score has little luck in it
N_STRETCHES = 20  # of consecutive rows
MOST_EXPLAINED = 0.01  # of a variance; on large folds, chance explains a fifth of that


class FoldKind(Enum):
    SMALL = auto()
    ALIKE = auto()  # large, so that one can stand for all
    DRIFTING = auto()  # large, but each may favour other settings


def kind_of(folds: list[Fold], y: Any) -> FoldKind:
    if not are_large(folds):
        return FoldKind.SMALL
    return FoldKind.ALIKE if are_alike(folds, y) else FoldKind.DRIFTING


def are_large(folds: list[Fold]) -> bool:
    return min(len(fold.test) for fold in folds) >= LARGE_FOLD


def are_alike(folds: list[Fold], y: Any) -> bool:
    """Not if the target shifts from fold to fold: the best settings may then shift as well."""
    tests = [fold.test for fold in folds]
    try:
        ranks = np.unique(np.reshape(y, (len(y), -1))[:, 0], return_inverse=True)[1]
    except TypeError, ValueError:  # there is no target, or none with an order
        return True
    if _differ([ranks[test] for test in tests]):
        return False
    # Stratified folds hide a shift along the rows. It shows there, unless they are sorted by class.
    is_sorted = np.count_nonzero(np.diff(ranks)) == int(ranks.max())
    return is_sorted or not (_differ(tests) and _differ(np.array_split(ranks, N_STRETCHES)))


def _differ(parts: Sequence[np.ndarray]) -> bool:
    between = np.repeat([part.mean() for part in parts], [len(part) for part in parts]).var()
    return bool(between > MOST_EXPLAINED * np.concatenate(parts).var())
