"""Checks and converts a fold's data for the shortcuts."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from swarm_search._compat import num_samples
from swarm_search._records import FoldData, Unsupported


def _holds_plain_numbers(X: Any) -> bool:
    library = type(X).__module__.partition(".")[0]
    if library == "pandas" and X.ndim == 2:
        return all(dtype.kind in "biuf" for dtype in X.dtypes)
    if library == "polars":
        return all(dtype.is_numeric() for dtype in getattr(X, "dtypes", ()))
    return type(X) in (np.ndarray, np.memmap, list) and np.asarray(X).dtype.kind in "biuf"


def dense_features(data: FoldData, estimator: Any, dtype: type) -> tuple[np.ndarray, np.ndarray]:
    """The training points, and the query points: those for testing, then any for train scores."""
    parts, checker = list[np.ndarray](), clone(estimator)
    for X in (data.X_fit, data.X_test, data.X_train)[: 2 + (data.X_train is not None)]:
        if not sparse.issparse(X):
            if not _holds_plain_numbers(X):
                raise Unsupported("X is not an array or a DataFrame of plain numbers")
            options = {"dtype": dtype, "accept_sparse": True, "ensure_all_finite": False}
            X = validate_data(checker, X, reset=not parts, order="C", **options)
        if sparse.issparse(X):
            raise Unsupported("X is sparse")
        # Not left to scikit-learn, whose check the user can switch off.
        if not np.isfinite(X).all():
            raise Unsupported("X has missing or infinite values")
        parts.append(X)
    return parts[0], np.vstack(parts[1:])


def row_weights(fit_params: dict[str, Any], n_rows: int) -> np.ndarray | None:
    if (given := fit_params.get("sample_weight")) is None:
        return None
    weights = np.array(given, dtype=np.float64)
    if weights.shape != (n_rows,) or not 0 < weights.min() <= weights.max() < np.inf:
        raise Unsupported("sample_weight is not a number above zero for each row")
    return weights


class Targets:
    """A fold's targets, for a shortcut to learn from and for the scorer."""

    def __init__(self, data: FoldData, classifies: bool) -> None:
        if np.shape(data.y_train) != (num_samples(data.X_fit),):
            raise Unsupported("y is not one-dimensional")
        self.y_train = check_array(data.y_train, ensure_2d=False, dtype=None)
        self.classes, self.coded = np.empty(0), self.y_train
        if classifies:
            check_classification_targets(self.y_train)
            self.classes, self.coded = np.unique(self.y_train, return_inverse=True)
        else:
            self.coded = self.y_train.astype(np.float64)
        self.n_classes, self.transforms = len(self.classes), data.target_transforms
        if self.n_classes == 1 or not np.isfinite(self.coded).all():
            raise Unsupported("y has only one class, or has missing values")
        # As the user gave them, for each part that is scored.
        self.given = {"test": data.y_test}
        if data.X_train is not None:
            self.given["train"] = self.transforms[0].original if self.transforms else data.y_train
        self.n_bytes = 3 * self.y_train.nbytes + 8 * num_samples(data.y_test)

    def by_part(self, outputs: np.ndarray) -> dict[str, np.ndarray]:
        n_test = num_samples(self.given["test"])
        return dict(zip(self.given, (outputs[:n_test], outputs[n_test:]), strict=False))
