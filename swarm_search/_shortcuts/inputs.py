"""Checks and converts a fold's data for the shortcuts."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import check_array, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from swarm_search._compat import num_samples
from swarm_search._records import FoldData, Unsupported

MOST_FEATURES, MOST_CELLS = 1000, 2**24  # of a table that is copied in a dense layout


def _holds_plain_numbers(X: Any) -> bool:
    library = type(X).__module__.partition(".")[0]
    if library == "pandas" and X.ndim == 2:
        return all(dtype.kind in "biuf" for dtype in X.dtypes)
    if library == "polars":
        return all(dtype.is_numeric() for dtype in getattr(X, "dtypes", ()))
    return type(X) in (np.ndarray, np.memmap, list) and np.asarray(X).dtype.kind in "biuf"


def features(data: FoldData, estimator: Any, dtype: Any, allow_nan: bool = False) -> list[Any]:
    """The training points, those for testing, and any for train scores. They may be sparse."""
    parts, checker = list[Any](), clone(estimator)
    for X in (data.X_fit, data.X_test, data.X_train)[: 2 + (data.X_train is not None)]:
        if not (sparse.issparse(X) or _holds_plain_numbers(X)):
            raise Unsupported(
                "X is not an array or a DataFrame of plain numbers; "
                "encode its other columns in a Pipeline"
            )
        options = {"dtype": dtype, "accept_sparse": "csr", "ensure_all_finite": False}
        X = validate_data(checker, X, reset=not parts, **options)
        if sparse.issparse(X) and not (X.indices.dtype == np.int32 and _takes_sparse(estimator)):
            raise Unsupported(
                "the estimator does not take such sparse data; use CSR with 32-bit indices"
            )
        values = X.data if sparse.issparse(X) else X
        # Not left to scikit-learn, whose check the user can switch off.
        if (np.isinf(values) if allow_nan and values is X else ~np.isfinite(values)).any():
            raise Unsupported(
                "X has missing or infinite values; impute them, as by a SimpleImputer in a Pipeline"
            )
        parts.append(X)
    if len(set(map(sparse.issparse, parts))) > 1:
        raise Unsupported("only a part of X is sparse")
    return parts


def _takes_sparse(estimator: Any) -> bool:
    return get_tags(estimator).input_tags.sparse


def as_dense(parts: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    """The training points, and all the others."""
    n_rows, n_features = parts[0].shape
    if sparse.issparse(parts[0]):
        if n_features > MOST_FEATURES or n_rows * n_features > MOST_CELLS:
            raise Unsupported(
                "X is sparse, and too large to be made dense; "
                "reduce its features, as by TruncatedSVD"
            )
        parts = [part.toarray() for part in parts]
    return np.ascontiguousarray(parts[0]), np.ascontiguousarray(np.vstack(parts[1:]))


def row_weights(fit_params: dict[str, Any], n_rows: int) -> np.ndarray | None:
    if (given := fit_params.get("sample_weight")) is None:
        return None
    weights = np.array(given, dtype=np.float64)
    if weights.shape != (n_rows,) or not 0 < weights.min() <= weights.max() < np.inf:
        raise Unsupported(
            "sample_weight is not a number above zero for each row; drop the rows of weight zero"
        )
    return weights


class Targets:
    """A fold's targets, for a shortcut to learn from and for the scorer."""

    def __init__(self, data: FoldData, classifies: bool) -> None:
        if np.shape(data.y_train) != (num_samples(data.X_fit),):
            raise Unsupported("y is not one-dimensional; for one target, pass y.ravel()")
        self.y_train = check_array(data.y_train, ensure_2d=False, dtype=None)
        self.classes, self.coded = np.empty(0), self.y_train
        if classifies:
            check_classification_targets(self.y_train)
            self.classes, self.coded = np.unique(self.y_train, return_inverse=True)
        else:
            self.coded = self.y_train.astype(np.float64)
        self.n_classes, self.inverses = len(self.classes), data.inverses
        if self.n_classes == 1 or not np.isfinite(self.coded).all():
            raise Unsupported("y has only one class, or has missing values")
        # As the user gave them, for each part that is scored.
        self.given = {"test": data.y_test}
        if data.X_train is not None:
            self.given["train"] = data.y_given
        self.n_bytes = 3 * self.y_train.nbytes + 8 * num_samples(data.y_test)

    def by_part(self, outputs: np.ndarray) -> dict[str, np.ndarray]:
        n_test = num_samples(self.given["test"])
        return dict(zip(self.given, (outputs[:n_test], outputs[n_test:]), strict=False))
