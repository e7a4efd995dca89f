"""From the margins of pairs of classes to a classifier's answers, as in ``SVC``."""

import numpy as np

from swarm_search._compat import ovr_decision_function


def decision_values(margins: np.ndarray, n_classes: int, shape: str = "ovr") -> np.ndarray:
    if n_classes == 2:
        return -margins[:, 0]
    return margins if shape == "ovo" else ovr_decision_function(margins < 0, -margins, n_classes)


def winners(margins: np.ndarray, n_classes: int, break_ties: bool = False) -> np.ndarray:
    """The class with the most votes; of several, the first."""
    if n_classes == 2:
        return (margins[:, 0] <= 0).astype(np.intp)
    if break_ties:
        return decision_values(margins, n_classes).argmax(axis=1)
    votes, start = np.zeros((n_classes, len(margins)), dtype=np.intp), 0
    for first in range(n_classes - 1):
        wins = margins.T[start : start + n_classes - first - 1] > 0
        votes[first] += wins.sum(axis=0)
        votes[first + 1 :] += ~wins
        start += len(wins)
    return votes.argmax(axis=0)
