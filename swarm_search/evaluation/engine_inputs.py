"""Checks and converts what an engine is given. Whatever raises here is left to the estimator."""

from copy import deepcopy
from functools import lru_cache
from typing import Any

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets

from swarm_search._private import _num_samples, validate_parameter_constraints
from swarm_search.evaluation.records import FoldData, Request


@lru_cache(maxsize=1024, typed=True)
def _is_valid(kind: Any, name: str, value: Any) -> bool:
    try:
        validate_parameter_constraints(kind._parameter_constraints, {name: value}, kind.__name__)
    except (TypeError, ValueError):
        return False
    return True


def valid_settings(request: Request) -> dict[str, Any] | None:
    """All the estimator's parameters; None if it must raise, or has more to do than to fit."""
    estimator = request.estimator
    kind: Any = type(estimator)
    if request.fit_params.keys() - {"sample_weight"} or hasattr(estimator, "_skl_callbacks"):
        return None
    settings = {name: getattr(estimator, name) for name in kind._parameter_constraints}
    if request.params.keys() - settings.keys():
        return None
    settings |= request.params
    # An unhashable value raises. No other value that an engine covers is one.
    is_valid = all(
        _is_valid(kind, name, value)
        for name, value in settings.items()
        if not (name == "class_weight" and isinstance(value, dict))
    )
    return settings if is_valid else None


def dense_features(data: FoldData, dtype: type) -> tuple[np.ndarray, np.ndarray]:
    """The training points, and the query points: those for testing, then any for train scores."""
    parts = [check_array(X, dtype=dtype) for X in (data.X_test, data.X_train) if X is not None]
    X, queries = check_array(data.X_fit, dtype=dtype, order="C"), np.vstack(parts)
    if X.shape[1] != queries.shape[1]:
        raise ValueError
    return X, queries


def row_weights(request: Request, n_rows: int) -> np.ndarray | None:
    """Raises unless they are all above zero."""
    if (given := request.fit_params.get("sample_weight")) is None:
        return None
    weights = np.array(given, dtype=np.float64)
    if weights.shape != (n_rows,) or not 0 < weights.min() <= weights.max() < np.inf:
        raise ValueError
    return weights


class Targets:
    """A fold's targets. Raises unless they are one column, with at least two classes if any."""

    def __init__(self, data: FoldData, classifies: bool) -> None:
        self._given = data.y_train, data.y_test
        self.y_train, y_test = (
            check_array(y, ensure_2d=False, dtype=None if classifies else np.float64)
            for y in (data.y_train, data.y_test)
        )
        self._undo, self.classes, self.coded = data.undo, np.empty(0), np.array(self.y_train)
        if classifies:
            check_classification_targets(self.y_train)
            self.classes, self.coded = np.unique(self.y_train, return_inverse=True)
        self.n_classes = len(self.classes)
        if self.y_train.shape != (_num_samples(data.X_fit),) or self.n_classes == 1:
            raise ValueError
        self.n_bytes = 3 * self.y_train.nbytes + y_test.nbytes

    def beside(self, outputs: np.ndarray) -> FoldData:
        """The data to score a stand-in on, from its input for each query point."""
        if not np.isfinite(outputs).all():
            raise ValueError
        (y_train, y_test), n_test = self._given, len(self._given[1])
        for undo in reversed(self._undo):
            y_train, outputs = undo.y_train, undo.predict(outputs[:, 0])[:, None]
        # A metric gets the targets as the user gave them, and may write in them.
        y_train = deepcopy(y_train) if len(outputs) > n_test else y_train
        return FoldData(None, y_train, outputs[:n_test], deepcopy(y_test), outputs[n_test:])
