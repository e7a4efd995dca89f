"""The SMO solver: sets up memory for the compiled loops. Importing it imports numba."""

from collections.abc import Callable

import numpy as np

from swarm_search.svm import _compiled_kernel, _compiled_smo
from swarm_search.svm._compiled_kernel import LINEAR, RBF, Columns, Form, Held, padded
from swarm_search.svm._decomposition import Round, Solution, decompose
from swarm_search.svm._dual import KERNELS, Dual, Kernel, regression_dual

WORKING_SET_SIZE = 2048
# With fewer features, computing a distance is as quick as reading it from memory.
FEATURES_WORTH_KEEPING = 24
STEPS_PER_VARIABLE = 6


def _fresh(n_bytes: int) -> np.ndarray:
    return np.empty(n_bytes, np.uint8)


def _aligned(
    n_rows: int,
    n_columns: int,
    dtype: type = np.float32,
    allocate: Callable[[int], np.ndarray] = _fresh,
) -> np.ndarray:
    """An empty array whose rows start on cache lines."""
    n_columns = padded.py_func(n_columns)
    n_bytes = n_rows * n_columns * np.dtype(dtype).itemsize
    memory = allocate(n_bytes + 64)
    start = -memory.ctypes.data % 64
    return memory[start : start + n_bytes].view(dtype).reshape(n_rows, n_columns)


class Points:
    """Training and query points, laid out for kernels of distances or for those of products."""

    def __init__(
        self, train: np.ndarray, queries: np.ndarray, by_distance: bool, keep_bytes: float = 0
    ) -> None:
        self.n_train, self.n_queries, n_features = len(train), len(queries), train.shape[1]
        points, needs_float64 = np.vstack([train, queries]), False
        if by_distance:
            points -= train.mean(axis=0)
            # Rounding must stay small beside the narrowest feature.
            spreads = train.std(axis=0)
            needs_float64 = np.abs(points).max() > 1e3 * spreads[spreads > 0].min(initial=np.inf)
        layout = _aligned(
            -(-n_features // 4) * 4, len(points), np.float64 if needs_float64 else np.float32
        )
        layout[:] = 0
        layout[:n_features, : len(points)] = points.T
        nothing = np.empty((0, 0), np.float32)
        narrow, wide = (nothing, layout) if needs_float64 else (layout, np.empty((0, 0)))
        keeps = len(narrow) >= FEATURES_WORTH_KEEPING and 4 * len(train) * len(points) <= keep_bytes
        base = _aligned(padded.py_func(len(train)), len(points)) if keeps else nothing
        self.columns = Columns(narrow, wide, base)
        step = 4 * max(1, 2**28 // layout.size)  # short calls, between which Ctrl-C is heard
        for first in range(0, len(self.columns.base), step):
            last = min(first + step, len(train))
            _compiled_kernel.fill_base(self.columns, RBF if by_distance else LINEAR, first, last)

    @property
    def n_bytes(self) -> int:
        return sum(array.nbytes for array in self.columns)


class SMO:
    """Holds as many kernel rows as ``max_bytes`` allows. The result does not depend on that."""

    def __init__(
        self,
        points: Points,
        kernel: Kernel,
        max_bytes: float,
        working_set_size: int = WORKING_SET_SIZE,
        allocate: Callable[[int], np.ndarray] = _fresh,
    ) -> None:
        self._points, n = points, points.n_train
        self.working_set_size = size = min(working_set_size, _compiled_smo.MAX_WORKING_SET)
        self._form = Form(KERNELS.index(kernel.name), *kernel[1:])
        n_scratch = padded.py_func(min(n, size)) ** 2 // n + 1
        n_held = int(min(max(max_bytes / (4 * n) - n_scratch, 0), padded.py_func(n)))
        rows = _aligned(n_scratch + n_held + 1, n, allocate=allocate)
        self._scratch = rows[:n_scratch].ravel()
        self._held = Held(rows[n_scratch:], np.append(np.full(n, -1), 0))
        self._diagonal = np.empty(n, np.float32)
        _compiled_kernel.fill_diagonal(points.columns, self._form, self._diagonal)

    def improve(
        self, dual: Dual, u: np.ndarray, gradient: np.ndarray, work: Round, tol: float
    ) -> np.ndarray:
        # A round ends early so that the next can drop the variables that have settled. If some
        # had no room, polishing those that did would be wasted.
        n_steps = np.minimum(work.steps_left, (STEPS_PER_VARIABLE * np.diff(dual.starts)) + 100)
        tols = np.maximum(0.95 * tol, np.where(work.is_cut, 0.1, 1e-5) * work.gap)
        _compiled_smo.improve(
            self._points.columns,
            self._form,
            self._held,
            self._diagonal,
            dual,
            u,
            gradient,
            work,
            tols,
            n_steps,
            self._scratch,
        )
        return n_steps

    def margins(self, dual: Dual, solution: Solution) -> np.ndarray:
        """The decision values of the query points, with a column for each programme."""
        points = self._points
        support = solution.u.nonzero()[0]
        support = support[dual.rows[support].argsort(kind="stable")]
        programmes = dual.starts.searchsorted(support, side="right") - 1
        margins = np.repeat(solution.intercept[:, None], points.n_queries, axis=1)
        _compiled_kernel.add_margins(
            points.columns,
            self._form,
            points.n_train,
            dual.rows[support],
            programmes,
            solution.u[support],
            margins,
        )
        return margins.T


def exercise() -> None:
    """Call each of the compiled functions once."""
    X, dual = np.eye(2, 64), regression_dual(np.arange(2.0), np.ones(2), 0)
    solver = SMO(Points(X, X, True, keep_bytes=np.inf), Kernel("rbf", 1.0, 1, 0.0), 0)
    solver.margins(dual, decompose(dual, solver, tol=0.1))
