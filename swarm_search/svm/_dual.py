"""An SVM's quadratic programmes, and the kernel that they share.

Each programme maximises ``target @ u - u @ K @ u / 2 - epsilon * |u|.sum()`` over ``u`` in the
box from ``lower`` to ``upper``, with ``u.sum() == 0``. For a classifier ``u = y * alpha``.
"""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels

KERNELS = ("linear", "poly", "rbf")


class Kernel(NamedTuple):
    name: str
    gamma: float
    degree: int
    coef0: float

    @classmethod
    def of(cls, settings: dict[str, Any], n_features: int, variance: float) -> Kernel:
        """From the parameters of an SVM, and the variance of all its training values."""
        gamma = settings["gamma"]
        if isinstance(gamma, str):
            scale = variance if gamma == "scale" else 1.0
            gamma = 1 / (n_features * scale) if scale else 1.0
        name, degree, coef0 = settings["kernel"], settings["degree"], settings["coef0"]
        if name == "poly" and degree == 0:
            # A constant, which pairwise_kernels takes only in this form.
            return cls(name, 0.0, 1, 1.0)
        return cls(name, float(gamma), int(degree), float(coef0))

    def largest(self, squared_norm: float) -> float:
        """A bound on the kernel, over points whose squared norm is at most this."""
        if self.name == "poly":
            with np.errstate(over="ignore"):
                return np.float64(self.gamma * squared_norm + abs(self.coef0)) ** self.degree
        return 1.0 if self.name == "rbf" else squared_norm

    def between(self, A: Any, B: Any) -> np.ndarray:
        settings = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        return pairwise_kernels(A, B, metric=self.name, filter_params=True, n_jobs=1, **settings)


class Dual(NamedTuple):
    """Programmes laid end to end, so that one array operation serves them all."""

    starts: np.ndarray  # programme ``p`` has the variables from starts[p] to starts[p + 1]
    spans: np.ndarray  # ... which stand for the rows from spans[p, s, 0] to spans[p, s, 1]
    rows: np.ndarray  # each variable's training row
    target: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    epsilon: float


class Pairs:
    """One programme for each pair of classes, in libsvm's order. Rows must be sorted by class."""

    def __init__(self, class_sizes: np.ndarray) -> None:
        ends = np.cumsum(class_sizes)
        self.classes = np.array(list(combinations(range(len(ends)), 2)))
        self._spans = np.column_stack([ends - class_sizes, ends])[self.classes]
        sizes = class_sizes[self.classes]
        self._starts = np.append(0, sizes.sum(axis=1).cumsum())
        self._rows = np.concatenate([np.arange(*span) for span in self._spans.reshape(-1, 2)])
        self._signs = np.repeat(np.tile([1.0, -1.0], len(sizes)), sizes.ravel())

    def dual(self, costs: np.ndarray) -> Dual:
        """``costs`` holds ``C`` for each row."""
        reach = self._signs * costs[self._rows]
        lower, upper = np.minimum(reach, 0), np.maximum(reach, 0)
        return Dual(self._starts, self._spans, self._rows, self._signs, lower, upper, 0.0)


def regression_dual(y: np.ndarray, costs: np.ndarray, epsilon: float) -> Dual:
    n = len(y)
    spans = np.array([[[0, n], [n, n]]])
    return Dual(np.array([0, n]), spans, np.arange(n), y, -costs, costs, float(epsilon))
