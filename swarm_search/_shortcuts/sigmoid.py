"""Gives libsvm a sigmoid kernel that is computed once for every ``C``.

That kernel's problem is not convex, so no other solver would end where libsvm does.
"""

import math

import numpy as np
from scipy import sparse
from scipy.linalg.blas import ddot
from sklearn.svm import SVC

from swarm_search._records import Kind, Unsupported
from swarm_search._shortcuts.base import FoldContext, Predict, Prediction, Settings, Workload
from swarm_search._shortcuts.inputs import Targets, as_dense, features, row_weights
from swarm_search._shortcuts.stand_ins import Regressor
from swarm_search._shortcuts.svm import MAX_MARGINS, MarginClassifier, SupportVectors
from swarm_search.svm._dual import Kernel, Pairs

EPSILON = np.finfo(float).eps
ROWS_AT_ONCE = 64


def _as_libsvm_rounds_it(X: np.ndarray, gamma: float, coef0: float) -> np.ndarray:
    """libsvm keeps the diagonal as it is, and the rest as float32. Both are the same here."""
    kernel, sizes = X @ X.T, np.abs(X)
    n_left = 20 * len(X)
    for first in range(0, len(X), ROWS_AT_ONCE):
        rows = kernel[first : first + ROWS_AT_ONCE]
        np.tanh(gamma * rows + coef0, out=rows)
        error = sizes[first : first + ROWS_AT_ONCE] @ sizes.T
        error *= (len(X.T) + 8) * EPSILON * gamma
        error += 8 * EPSILON * abs(coef0)
        in_doubt = (rows - error).astype(np.float32) != (rows + error).astype(np.float32)
        np.fill_diagonal(in_doubt[:, first:], True)
        if (n_left := n_left - int(in_doubt.sum())) < 0:
            raise Unsupported("rounding would decide the kernel; scale X")
        for i, j in np.argwhere(in_doubt).tolist():
            rows[i, j] = math.tanh(gamma * ddot(X[first + i], X[j]) + coef0)
    return kernel


class SigmoidKernel(SupportVectors):
    name = "the sigmoid kernel"
    known = SupportVectors.known | {"kernel": ("sigmoid",)}
    sizes = frozenset({"C", "epsilon", "class_weight"})
    code = None

    def size_of(self, settings: Settings) -> int:
        return 1

    def applies(self, settings: Settings, tuned: set[str], has_equivalents: bool) -> bool:
        return settings["kernel"] == "sigmoid"

    def pays(self, workload: Workload) -> bool:
        return (
            workload.is_whole_grid and workload.n_values.get("C", 1) > 1 and workload.n_rows > 300
        )

    def fit(self, family: list[Settings], context: FoldContext) -> Predict:
        data, classifies = context.load(), type(context.estimator) is SVC
        targets, parts = Targets(data, classifies), features(data, context.estimator, np.float64)
        if sparse.issparse(parts[0]):
            raise Unsupported("X is sparse; make it dense")
        X, queries = as_dense(parts)
        n_bytes, n_pairs = 8 * len(X) * (len(X) + len(queries)), targets.n_classes**2 // 2
        if n_bytes > context.cache.working_bytes or n_pairs * len(queries) > MAX_MARGINS:
            raise Unsupported("the kernel would not fit in cache_size; raise that")
        row_weights(context.fit_params, len(X))  # a weight of zero would drop a row of the kernel
        form = Kernel.of(family[0], len(X.T), X.var())
        kernel, across = _as_libsvm_rounds_it(X, form.gamma, form.coef0), queries @ X.T
        np.tanh(
            np.add(np.multiply(across, form.gamma, out=across), form.coef0, out=across), out=across
        )

        def predict(settings: Settings) -> Prediction:
            fitted = context.configured(settings | {"kernel": "precomputed"})
            fitted.fit(kernel, data.y_train, **context.fit_params)
            model: Regressor | MarginClassifier = Regressor()
            if classifies:
                voting = settings["decision_function_shape"], settings["break_ties"]
                model = MarginClassifier(
                    targets.classes, Pairs(np.bincount(targets.coded)), *voting
                )
            # The model is libsvm's own. Only the kernel of the query points rounds otherwise.
            error = np.array([1e-11 * (1 + np.abs(fitted.dual_coef_).sum())])
            return Prediction(model, model.outputs_of(fitted, across), targets, Kind.BOUNDED, error)

        return predict
