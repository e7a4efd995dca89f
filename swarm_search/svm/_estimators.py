"""``SwarmSVC`` and ``SwarmSVR``."""

import math
import warnings
from inspect import cleandoc
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, SVR
from sklearn.utils import Tags, compute_class_weight, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from swarm_search._compat import Interval, StrOptions, check_sample_weight, fit_context
from swarm_search._loading import SMO_CODE
from swarm_search.svm._decomposition import Solution, Solver, decompose
from swarm_search.svm._dual import KERNELS, Dual, Kernel, Pairs, regression_dual
from swarm_search.svm._swarm_solver import KernelRows, SwarmSolver
from swarm_search.svm._voting import decision_values, winners
from swarm_search.swarms import ALGORITHMS, Swarm, as_swarm
from swarm_search.swarms._base import seed_from

SWARM_WORKING_SET, SWARM_SIZE = 10, 40

_PARAMETERS = """
    C : float, default=1.0
        The cost of an error, against the flatness of the model.
    kernel : {"linear", "poly", "rbf"}, default="rbf"
        The kernel.
    degree : int, default=3
        The degree of the polynomial kernel.
    gamma : {"scale", "auto"} or float, default="scale"
        The coefficient of the polynomial and RBF kernels, as in scikit-learn.
    coef0 : float, default=0.0
        The constant of the polynomial kernel.
    tol : float, default=1e-3
        How closely the optimality conditions must hold, as in libsvm.
    cache_size : float, default=200
        Megabytes for kernel rows.
    max_iter : int, default=-1
        The cap for each programme: on subproblems for a swarm, and on steps for "smo". With -1
        it is 100 subproblems, or 100,000 steps, for each training row.
    solver : {"qpso", "pso", "bsa", "smo"} or swarm object, default="qpso"
        What solves each subproblem. "smo" is much the fastest.
    working_set_size : int or "auto", default="auto"
        The most variables in a subproblem: an even number. "auto" is 10 for a swarm, and for
        "smo" up to 2,048, as ``cache_size`` allows. "smo" uses at most 4,096.
    random_state : int, RandomState instance or None, default=None
        Seeds the swarm."""

_ATTRIBUTES = """
    support_, support_vectors_, n_support_, dual_coef_, intercept_, n_iter_
        Laid out as in scikit-learn, but always dense. ``n_iter_`` counts as ``max_iter`` does.
    n_features_in_, feature_names_in_
        As in scikit-learn."""


def _documented(cls: Any) -> Any:
    shared = {"parameters": cleandoc(_PARAMETERS), "attributes": cleandoc(_ATTRIBUTES)}
    cls.__doc__ = cleandoc(cls.__doc__ or "") % shared
    return cls


class _SwarmSVM(BaseEstimator):
    _parameter_constraints: dict = {
        **{
            name: SVC._parameter_constraints[name]
            for name in (
                "degree",
                "gamma",
                "coef0",
                "tol",
                "cache_size",
                "max_iter",
                "random_state",
            )
        },
        "C": [Interval(Real, 0, None, closed="neither")],
        "kernel": [StrOptions(set(KERNELS))],
        "solver": [StrOptions({*ALGORITHMS, "smo"}), Swarm],
        "working_set_size": [Interval(Integral, 2, None, closed="left"), StrOptions({"auto"})],
    }
    support_vectors_: np.ndarray

    def __init__(
        self,
        C: float,
        kernel: str,
        degree: int,
        gamma: float | str,
        coef0: float,
        tol: float,
        cache_size: float,
        max_iter: int,
        solver: str | Swarm,
        working_set_size: int | str,
        random_state: Any,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.cache_size = cache_size
        self.max_iter = max_iter
        self.solver = solver
        self.working_set_size = working_set_size
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The checked data, and each row's cost."""
        if self.working_set_size != "auto" and int(self.working_set_size) % 2:
            raise ValueError(
                "working_set_size must be even, since half of the set rises and half falls. "
                f"Got {self.working_set_size}."
            )
        X, y = validate_data(self, X, y, dtype=np.float64, accept_sparse="csr")
        X = X.toarray() if sparse.issparse(X) else X
        weights = check_sample_weight(sample_weight, X, dtype=np.float64)
        if not (weights > 0).any():
            raise ValueError("Invalid input - all samples have zero or negative weights.")
        self._kernel = Kernel.of(self.get_params(deep=False), X.shape[1], X.var())
        if not self._kernel.largest(np.square(X).sum(axis=1).max()) < 1e30:
            raise ValueError("The kernel's values are too large. Scale the features.")
        return X, y, self.C * weights

    def _make_solver(self, X: np.ndarray) -> Solver:
        max_bytes = self.cache_size * 2**20
        size = None if self.working_set_size == "auto" else int(self.working_set_size)
        if self.solver == "smo":
            from swarm_search.svm._smo import SMO, WORKING_SET_SIZE, Points

            if warning := SMO_CODE.load():
                warnings.warn(warning, RuntimeWarning, stacklevel=5)
            # The working set's own kernel takes at most a quarter of the cache.
            size = size or min(WORKING_SET_SIZE, max(16, math.isqrt(int(max_bytes / 64)) * 2))
            return SMO(Points(X, X[:0], self.kernel == "rbf"), self._kernel, max_bytes, size)
        named = isinstance(self.solver, str) and ALGORITHMS[self.solver]
        swarm = as_swarm(named(n_particles=SWARM_SIZE) if named else self.solver)
        rng = np.random.default_rng(seed_from(self.random_state))
        rows = KernelRows(self._centred(X, X), self._kernel, max_bytes)
        return SwarmSolver(rows, swarm, size or SWARM_WORKING_SET, rng)

    def _centred(self, X: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Distances come from products, which lose precision far from the origin."""
        return X - reference.mean(axis=0) if self._kernel.name == "rbf" else X

    def _solve(self, X: np.ndarray, dual: Dual) -> Solution:
        cap = self.max_iter
        if cap == -1:
            cap = len(X) * (100_000 if self.solver == "smo" else 100)
        solution = decompose(dual, self._make_solver(X), self.tol, cap)
        if not solution.converged:
            warnings.warn(
                f"The solver stopped short of tol={self.tol}, after {solution.n_steps.max()} "
                f"iterations (max_iter={self.max_iter}). Scale the features, lower C, or raise "
                "max_iter.",
                ConvergenceWarning,
                stacklevel=4,
            )
        return solution

    def _margins(self, X: Any) -> np.ndarray:
        """A column for each programme."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, accept_sparse="csr", reset=False)
        margins, vectors = np.tile(self._intercepts, (X.shape[0], 1)), self.support_vectors_
        if len(vectors):
            centred = self._centred(vectors, vectors)
            block_bytes = min(self.cache_size, 16) * 2**20 / 2
            for rows in gen_batches(X.shape[0], max(1, int(block_bytes / (8 * len(vectors))))):
                block = X[rows].toarray() if sparse.issparse(X) else X[rows]
                K = self._kernel.between(centred, self._centred(block, vectors))
                margins[rows] += (self._weights @ K).T
        return margins

    def _keep(
        self, X: np.ndarray, order: np.ndarray, dual: Dual, solution: Solution
    ) -> sparse.coo_array:
        """Store the model. The result has a row for each programme, a column for each vector."""
        used = np.flatnonzero(solution.u)
        rows, columns = np.unique(dual.rows[used], return_inverse=True)
        programmes = dual.starts.searchsorted(used, side="right") - 1
        shape = (len(solution.intercept), len(rows))
        weights = sparse.coo_array((solution.u[used], (programmes, columns)), shape)
        self.support_ = order[rows].astype(np.int32)
        self.support_vectors_ = X[self.support_]
        self._weights, self._intercepts = weights.tocsr(), solution.intercept
        return weights


@_documented
class SwarmSVC(ClassifierMixin, _SwarmSVM):
    """A support vector classifier, trained by a swarm or by SMO.

    It solves the same programme as ``SVC``, one against one for many classes, by working-set
    decomposition. Sparse training data is made dense.

    Parameters
    ----------
    %(parameters)s
    class_weight : dict or "balanced", default=None
        Multiplies ``C`` for each class.

    Attributes
    ----------
    classes_, class_weight_
        As in scikit-learn.
    %(attributes)s

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> SwarmSVC(random_state=0).fit(X, y).predict(X[[0, 75, 149]]).tolist()
    [0, 1, 2]
    """

    _parameter_constraints: dict = {
        **_SwarmSVM._parameter_constraints,
        "class_weight": SVC._parameter_constraints["class_weight"],
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict | str | None = None,
        max_iter: int = -1,
        solver: str | Swarm = "qpso",
        working_set_size: int | str = "auto",
        random_state: Any = None,
    ) -> None:
        super().__init__(
            C,
            kernel,
            degree,
            gamma,
            coef0,
            tol,
            cache_size,
            max_iter,
            solver,
            working_set_size,
            random_state,
        )
        self.class_weight = class_weight

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. ``sample_weight`` multiplies ``C`` for each row; 0 leaves a row out."""
        X, y, costs = self._prepare(X, y, sample_weight)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        class_weight = compute_class_weight(self.class_weight, classes=classes, y=y)
        costs = costs * class_weight[codes]
        order = np.argsort(codes, kind="stable")
        order = order[costs[order] > 0]
        present, sizes = np.unique(codes[order], return_counts=True)
        if len(present) < 2:
            raise ValueError(
                "The number of classes with positive weights has to be greater than one; got "
                f"{len(present)} class."
            )
        self.classes_, self.class_weight_ = classes[present], class_weight[present]
        codes, pairs = present.searchsorted(codes), Pairs(sizes)
        dual = pairs.dual(costs[order])
        solution = self._solve(X[order], dual)
        weights = self._keep(X, order, dual, solution)

        # A vector's coefficients stand in a column, with a row for each of the other classes.
        own = codes[self.support_][weights.col]
        other = pairs.classes[weights.row].sum(axis=1) - own
        sign = -1 if len(sizes) == 2 else 1
        self.dual_coef_ = np.zeros((len(sizes) - 1, len(self.support_)))
        self.dual_coef_[other - (other > own), weights.col] = sign * weights.data
        self.intercept_, self.n_iter_ = sign * solution.intercept, solution.n_steps
        self.n_support_ = np.bincount(codes[self.support_], minlength=len(sizes)).astype(np.int32)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """One value a row for two classes; for more, one for each class, as ``SVC`` gives."""
        return decision_values(self._margins(X), len(self.classes_))

    def predict(self, X: Any) -> np.ndarray:
        """The class that wins the most pairings."""
        indices = winners(self._margins(X), len(self.classes_))
        return self.classes_[indices]


@_documented
class SwarmSVR(RegressorMixin, _SwarmSVM):
    """A support vector regressor, trained by a swarm or by SMO.

    It solves the same programme as ``SVR``, by working-set decomposition. Sparse training data
    is made dense.

    Parameters
    ----------
    %(parameters)s
    epsilon : float, default=0.1
        Errors up to this size cost nothing.

    Attributes
    ----------
    %(attributes)s

    Examples
    --------
    >>> model = SwarmSVR(kernel="linear", C=10, epsilon=0, random_state=0)
    >>> model.fit([[0], [1], [2]], [1, 3, 5]).predict([[3]]).round(1).tolist()
    [7.0]
    """

    _parameter_constraints: dict = {
        **_SwarmSVM._parameter_constraints,
        "epsilon": SVR._parameter_constraints["epsilon"],
    }

    def __init__(
        self,
        *,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        cache_size: float = 200,
        max_iter: int = -1,
        solver: str | Swarm = "qpso",
        working_set_size: int | str = "auto",
        random_state: Any = None,
    ) -> None:
        super().__init__(
            C,
            kernel,
            degree,
            gamma,
            coef0,
            tol,
            cache_size,
            max_iter,
            solver,
            working_set_size,
            random_state,
        )
        self.epsilon = epsilon

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model. ``sample_weight`` multiplies ``C`` for each row; 0 leaves a row out."""
        X, y, costs = self._prepare(X, y, sample_weight)
        order = np.flatnonzero(costs > 0)
        dual = regression_dual(y[order].astype(np.float64), costs[order], self.epsilon)
        solution = self._solve(X[order], dual)
        self.dual_coef_ = self._keep(X, order, dual, solution).toarray()
        self.intercept_, self.n_iter_ = solution.intercept, int(solution.n_steps[0])
        self.n_support_ = np.array([len(self.support_)], dtype=np.int32)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The predicted targets."""
        return self._margins(X)[:, 0]
