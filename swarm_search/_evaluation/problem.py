"""What is searched: the estimator, its data and its scorer."""

from dataclasses import dataclass
from typing import Any

from swarm_search._compat import check_method_params, safe_split
from swarm_search._records import Fold, FoldData


@dataclass(frozen=True, eq=False)
class Problem:
    estimator: Any
    X: Any
    y: Any
    fit_params: dict[str, Any]
    scorer: Any
    score_params: dict[str, Any]
    error_score: Any
    return_train_score: bool

    def rows_of(self, params: dict[str, Any], rows: Any) -> dict[str, Any]:
        return check_method_params(self.X, params=params, indices=rows) if params else {}

    def split(self, estimator: Any, fold: Fold) -> FoldData:
        X_fit, y_train = safe_split(estimator, self.X, self.y, fold.train)
        X_test, y_test = safe_split(estimator, self.X, self.y, fold.test, fold.train)
        # The very same objects, as in GridSearchCV: only then is a row at no distance from itself.
        scored_too = (X_fit, y_train) if self.return_train_score else (None, None)
        return FoldData(X_fit, y_train, X_test, y_test, *scored_too)
