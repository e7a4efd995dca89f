"""How far libsvm's margins may lie from those of the SMO solver.

Each solver stops somewhere within ``tol`` of the optimum, and rounds the kernel to float32. The
factors here are measured, not proved: tests/shortcuts/test_svm.py and the fuzzer hold them to it.
"""

from typing import NamedTuple, Self

import numpy as np

from swarm_search.svm._decomposition import Solution, one_sided
from swarm_search.svm._dual import Dual, Kernel

# In multiples of ``tol``, for a linear kernel and for the others. A label turns on the error at
# one row, and a regression metric on the mean over the rows.
AT_ONE_ROW, OVER_THE_ROWS = {True: 10, False: 4}, {True: 3, False: 1}
FLOAT32_STEP, FLOAT64_STEP = 2.0**-24, 2.0**-52


class Extent(NamedTuple):
    """Squared lengths of a fold's points."""

    largest: float
    high: float  # only a few outliers are longer
    widest: float  # a bound on the distance between two training points

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, X: np.ndarray, queries: np.ndarray) -> Self:
        lengths = np.concatenate([np.einsum("ij,ij->i", part, part) for part in (X, queries)])
        widest = 4 * np.square(X - X.mean(axis=0)).sum(axis=1).max()
        return cls(lengths.max(), np.quantile(lengths, 0.99), widest)


def rounding(dual: Dual, u: np.ndarray, kernel: Kernel, extent: Extent) -> np.ndarray:
    """For each programme, about how much the rounding of the kernel moves a margin."""
    step = FLOAT32_STEP * kernel.largest(extent.high)
    if kernel.name == "rbf":  # libsvm takes distances from products, which may cancel
        step += FLOAT64_STEP * kernel.gamma * extent.largest
    return step * np.sqrt(np.add.reduceat(u * u, dual.starts[:-1]))


def of_margins(
    dual: Dual, solution: Solution, kernel: Kernel, extent: Extent, tol: float, classifies: bool
) -> np.ndarray:
    """An error for each programme."""
    firsts, u = dual.starts[:-1], solution.u
    costs = np.maximum(dual.upper, -dual.lower)
    # With no variable between its bounds, a whole interval of intercepts is optimal. libsvm
    # takes its middle, or either end if rounding has left a variable a hair short of a bound.
    shares = u / costs
    nearest = shares.round()
    snapped = np.where(np.abs(shares - nearest) < 1e-9, nearest * costs, u)
    up, down = one_sided(dual, snapped, solution.gradient)
    lowest, highest = np.maximum.reduceat(up, firsts), np.minimum.reduceat(down, firsts)
    width = highest - lowest
    leeway = np.maximum(highest - solution.intercept, solution.intercept - lowest) * (width > 0)
    factor = (AT_ONE_ROW if classifies else OVER_THE_ROWS)[kernel.name == "linear"]
    noise = 2 * factor * rounding(dual, u, kernel, extent)
    if not (width > 2 * tol).any():
        return noise + factor * tol + leeway

    # Nothing is left short if the costs are equal and every step runs from bound to bound. Both
    # solvers then end at the very same corner.
    cost = np.maximum.reduceat(costs, firsts)
    steps_are_whole = width > cost * _most_curvature(kernel, extent)
    if classifies:
        steps_are_whole |= np.logical_and.reduceat(u != 0, firsts)
    is_same = (width > 2 * tol) & (np.minimum.reduceat(costs, firsts) == cost) & steps_are_whole
    return noise + 1e-12 + np.where(is_same, 0, factor * tol + leeway)


def _most_curvature(kernel: Kernel, extent: Extent) -> float:
    """The squared distance between two training points in the kernel's space, at most."""
    if kernel.name == "rbf":
        return -2 * np.expm1(-kernel.gamma * extent.widest)
    return extent.widest if kernel.name == "linear" else 4 * kernel.largest(extent.largest)
