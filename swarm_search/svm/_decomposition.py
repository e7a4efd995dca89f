"""Working-set decomposition (after Joachims 1999): the loop around every solver."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from swarm_search.svm._dual import Dual

# A swarm may fail to improve a subproblem by chance, but not this often in a row.
MAX_FRUITLESS_ROUNDS = 200


class Round(NamedTuple):
    """A subproblem for each programme that is not yet solved."""

    members: np.ndarray  # the variables in the working sets, in ascending order
    starts: np.ndarray  # programme ``p`` has members[starts[p]:starts[p + 1]], perhaps none
    level: np.ndarray  # for each programme, the value at which its gradients should meet
    gap: np.ndarray  # ... how far apart they still are
    is_cut: np.ndarray  # ... whether its working set had no room for all that wanted in
    steps_left: np.ndarray


class Solver(Protocol):
    working_set_size: int

    def improve(
        self, dual: Dual, u: np.ndarray, gradient: np.ndarray, work: Round, tol: float
    ) -> np.ndarray:
        """Move the members in ``u``, update ``gradient``, and count each programme's steps."""


class Solution(NamedTuple):
    u: np.ndarray
    gradient: np.ndarray
    intercept: np.ndarray
    n_steps: np.ndarray
    converged: bool


def one_sided(dual: Dual, u: np.ndarray, gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gain from raising each variable and the loss from lowering it; infinite at a bound."""
    up = down = gradient
    if dual.epsilon:
        below, above = gradient - dual.epsilon, gradient + dual.epsilon
        up, down = np.where(u >= 0, below, above), np.where(u <= 0, above, below)
    return np.where(u < dual.upper, up, -np.inf), np.where(u > dual.lower, down, np.inf)


def _working_set(up: np.ndarray, down: np.ndarray, age: np.ndarray, size: int) -> np.ndarray:
    """A mask of the highest in ``up``, as many of the lowest in ``down``, and some that stay on.

    Free variables that joined lately stay, in up to half of the places. Without them the next
    round would undo much of the last.
    """
    chosen = np.zeros(len(up), dtype=bool)
    recent = ((age > 0) & (up == down)).nonzero()[0]
    staying = recent[age[recent].argsort(kind="stable")[: size // 4 * 2]]
    half = (size - len(staying)) // 2
    chosen[staying] = True
    chosen[np.argpartition(-up, half)[:half]] = True
    chosen[np.argpartition(down, half)[:half]] = True
    return chosen


def decompose(
    dual: Dual,
    solver: Solver,
    tol: float,
    max_steps: int = -1,
    give_up: Callable[[np.ndarray], bool] | None = None,
) -> Solution:
    """Solve every programme, until its optimality conditions hold within ``tol``."""
    u, gradient = np.zeros(len(dual.rows)), dual.target.copy()
    firsts, sizes = dual.starts[:-1], np.diff(dual.starts)
    n_steps = np.zeros(len(sizes), dtype=np.int64)
    max_steps = np.iinfo(np.int64).max if max_steps < 0 else max_steps
    age = np.zeros(len(u), dtype=np.int64)  # rounds in a row in the working set
    n_fruitless = 0
    while True:
        up, down = one_sided(dual, u, gradient)
        top, bottom = np.maximum.reduceat(up, firsts), np.minimum.reduceat(down, firsts)
        gap, level = top - bottom, (top + bottom) / 2
        is_open = (gap >= tol) & (n_steps < max_steps)
        abandoned = n_fruitless == MAX_FRUITLESS_ROUNDS or (give_up is not None and give_up(u))
        if abandoned or not is_open.any():
            break
        # A variable that no other could be paired with to any gain is left out.
        floor, ceiling = np.where(is_open, bottom, np.inf), np.where(is_open, top, -np.inf)
        wanted = (up > floor.repeat(sizes)) | (down < ceiling.repeat(sizes))
        is_cut = np.add.reduceat(wanted, firsts, dtype=np.intp) > solver.working_set_size
        for programme in is_cut.nonzero()[0]:
            own = slice(*dual.starts[programme : programme + 2])
            wanted[own] &= _working_set(up[own], down[own], age[own], solver.working_set_size)
        age = (age + 1) * wanted
        members = wanted.nonzero()[0]
        before = u[members]
        work = Round(
            members, members.searchsorted(dual.starts), level, gap, is_cut, max_steps - n_steps
        )
        n_steps += solver.improve(dual, u, gradient, work, tol)
        n_fruitless = n_fruitless + 1 if (u[members] == before).all() else 0

    # As in libsvm: the mean over the free variables, or with none, the middle of what is allowed.
    is_free = up == down
    n_free = np.add.reduceat(is_free, firsts, dtype=np.intp)
    mean = np.add.reduceat(np.where(is_free, up, 0), firsts) / np.maximum(n_free, 1)
    converged = not abandoned and bool((gap < tol).all())
    return Solution(u, gradient, np.where(n_free > 0, mean, level), n_steps, converged)
